"""The measures. Each says which vectors it multiplies, and how products become scores."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from subsim.kernels import gram, tfidf
from subsim.kernels.tfidf import Slab

Feature = Literal["term", "author"]
Signals = list[tuple[str, Any]]  # names, which may repeat, and dense or sparse arrays to be summed
FEATURES: tuple[Feature, ...] = ("term", "author")


class Vectors(NamedTuple):
    feature: Feature
    weigh: Callable[[Slab], np.ndarray]


def presence(slab: Slab) -> np.ndarray:
    return np.ones(len(slab.tf))


def count(slab: Slab) -> np.ndarray:
    return slab.tf


AUTHORS = Vectors("author", presence)
VISITS = {"authors": AUTHORS, "comments": Vectors("author", count)}


@dataclass(frozen=True)
class Space:
    """One set of vectors, ready to multiply."""

    factors: Iterable[gram.Factor]
    sums: np.ndarray  # of each vector's entries
    norms: np.ndarray
    peaks: np.ndarray  # each vector's largest entry
    pairs: float = 0  # of entries that meet in the product with itself
    upper_strips: Iterable[np.ndarray] | None = None  # of that product, if they were made ahead


def ratio(numerator: np.ndarray | float, denominator: np.ndarray) -> np.ndarray:
    """0, never NaN, where the denominator is 0."""
    out = np.zeros(np.broadcast_shapes(np.shape(numerator), denominator.shape))
    return np.divide(numerator, denominator, out=out, where=denominator != 0)


@dataclass
class Strip:
    """Some subreddits against all. Each product is made once, however many measures use it."""

    spaces: Mapping[Vectors, Space]
    rows: np.ndarray
    visits_by: Vectors = AUTHORS
    models: Mapping[str, Any] = field(default_factory=dict)  # what LSA and blend have fitted
    _products: dict[tuple[Vectors, Vectors], np.ndarray] = field(default_factory=dict)

    def product(self, left: Vectors, right: Vectors) -> np.ndarray:
        if (left, right) not in self._products:
            self._products[left, right] = self._multiply(self.spaces[left], self.spaces[right])
        return self._products[left, right]

    def _multiply(self, left: Space, right: Space) -> np.ndarray:
        n = len(right.sums)
        if left is not right:
            return gram.product(zip(left.factors, right.factors, strict=True), self.rows, n)
        if left.upper_strips:
            return gram.mirrored(left.upper_strips, self.rows, n)
        return gram.product(((factor, factor) for factor in left.factors), self.rows, n)

    @cached_property
    def signals(self) -> Signals:
        """The parts of blend's sum."""
        return self.models["blend"].signals(self.rows)

    @property
    def shared_authors(self) -> np.ndarray:
        return self.product(AUTHORS, AUTHORS)

    @property
    def visits(self) -> np.ndarray:
        return self.product(AUTHORS, self.visits_by)

    @cached_property
    def total_visits(self) -> np.ndarray:
        """V: each row's visits to every included subreddit, itself too."""
        return self.visits.sum(axis=1)

    @cached_property
    def visit_share(self) -> np.ndarray:
        """p: each subreddit's share of all visits."""
        n = self.spaces[self.visits_by].sums
        return ratio(n, np.asarray(n.sum()))

    def lift(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """NaN where no visit is expected."""
        expected = self.total_visits[row] * self.visit_share[column]
        return np.where(expected > 0, ratio(self.visits[row, column], expected), np.nan)


def cosine(vectors: Vectors, strip: Strip, estimate: Vectors | None = None) -> np.ndarray:
    inverse = ratio(1, strip.spaces[vectors].norms)
    scores = strip.product(estimate or vectors, estimate or vectors) * inverse
    scores *= inverse[strip.rows, None]
    return scores


def wang(strip: Strip) -> np.ndarray:
    return strip.shared_authors.copy()


def jaccard(strip: Strip) -> np.ndarray:
    o, n = strip.shared_authors, strip.spaces[AUTHORS].sums
    return ratio(o, n[strip.rows, None] + n - o)


def relevancy(strip: Strip) -> np.ndarray:
    o, v, p = strip.visits, strip.total_visits[:, None], strip.visit_share
    return (o - v * p) * ratio(1, np.sqrt(v)) * ratio(1, np.sqrt(p * (1 - p)))


def fitted(name: str, strip: Strip) -> np.ndarray:
    return strip.models[name].scores(strip.rows)


def blend(strip: Strip) -> np.ndarray:
    return strip.models["blend"].scores(strip.rows, strip.signals)


@dataclass(frozen=True)
class Measure:
    feature: Feature
    score: Callable[[Strip], np.ndarray]  # a new array, which the caller may overwrite
    cosine_of: Vectors | None = None
    svd_of: Vectors | None = None


def _cosine_measure(feature: Feature, weigh: Callable[[Slab], np.ndarray]) -> Measure:
    vectors = Vectors(feature, weigh)
    return Measure(feature, partial(cosine, vectors), vectors)


def _lsa_measure(feature: Feature) -> Measure:
    vectors = Vectors(feature, tfidf.tf_idf)
    return Measure(feature, partial(fitted, f"{feature}_lsa"), svd_of=vectors)


MEASURES = {
    "term": _cosine_measure("term", tfidf.tf_idf),
    "author": _cosine_measure("author", tfidf.tf_idf),
    "author_tf": _cosine_measure("author", tfidf.relative_tf),
    "wang": Measure("author", wang),
    "jaccard": Measure("author", jaccard),
    "relevancy": Measure("author", relevancy),
    "term_lsa": _lsa_measure("term"),
    "author_lsa": _lsa_measure("author"),
    "blend": Measure("term", blend),  # and authors, where there are any
}


def admissible(scores: np.ndarray, strip: Strip, min_shared_authors: int) -> np.ndarray:
    """Zero, in place, the scores of pairs that cannot be neighbours."""
    scores[np.arange(len(strip.rows)), strip.rows] = 0
    if min_shared_authors:
        scores *= strip.shared_authors >= min_shared_authors
    return scores
