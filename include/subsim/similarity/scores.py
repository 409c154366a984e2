"""Computing any measure for a block of subreddits, against all of the others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from subsim.measures import MEASURES, Overlap, Weighting
from subsim.similarity import gram
from subsim.tfidf.weights import FeatureBlock

Signals = list[tuple[str, Any]]  # names, which may repeat, and dense or sparse arrays to be summed


def presence(block: FeatureBlock) -> np.ndarray:
    return np.ones(len(block.tf))


def count(block: FeatureBlock) -> np.ndarray:
    return block.tf


AUTHORS = Weighting("author", presence)
VISITS = {"authors": AUTHORS, "comments": Weighting("author", count)}


@dataclass(frozen=True)
class VectorSpace:
    """One set of vectors, ready to multiply."""

    factors: Iterable[gram.Factor]
    sums: np.ndarray  # of each vector's entries
    norms: np.ndarray
    pairs: float = 0  # multiplications in the product with itself
    entries: int = 0
    upper_blocks: Iterable[np.ndarray] | None = None  # of that product, if they were made ahead


Spaces = dict[Weighting, VectorSpace]


def ratio(numerator: np.ndarray | float, denominator: np.ndarray) -> np.ndarray:
    """0, never NaN, where the denominator is 0."""
    out = np.zeros(np.broadcast_shapes(np.shape(numerator), denominator.shape))
    return np.divide(numerator, denominator, out=out, where=denominator != 0)


@dataclass
class RowBlock:
    """Some subreddits against all. It is an `Overlap`, and computes each product only once."""

    spaces: Mapping[Weighting, VectorSpace]
    rows: np.ndarray
    visits_by: Weighting = AUTHORS
    models: Mapping[str, Any] = field(default_factory=dict)  # what LSA and blend have fitted
    _products: dict[tuple[Weighting, Weighting], np.ndarray] = field(default_factory=dict)

    def product(self, left: Weighting, right: Weighting) -> np.ndarray:
        if (left, right) not in self._products:
            self._products[left, right] = self._multiply(self.spaces[left], self.spaces[right])
        return self._products[left, right]

    def _multiply(self, left: VectorSpace, right: VectorSpace) -> np.ndarray:
        n = len(right.sums)
        if left is not right:
            return gram.product(zip(left.factors, right.factors, strict=True), self.rows, n)
        if left.upper_blocks:
            return gram.mirrored(left.upper_blocks, self.rows, n)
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

    @property
    def authors_of_a(self) -> np.ndarray:
        return self.authors_of_b[self.rows, None]

    @property
    def authors_of_b(self) -> np.ndarray:
        return self.spaces[AUTHORS].sums

    @cached_property
    def total_visits(self) -> np.ndarray:
        return self.visits.sum(axis=1, keepdims=True)

    @cached_property
    def visit_share(self) -> np.ndarray:
        n = self.spaces[self.visits_by].sums
        return ratio(n, np.asarray(n.sum()))

    def lift(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """NaN where no visit is expected."""
        expected = self.total_visits[row, 0] * self.visit_share[column]
        return np.where(expected > 0, ratio(self.visits[row, column], expected), np.nan)


def cosine(
    vectors: Weighting, row_block: RowBlock, estimate: Weighting | None = None
) -> np.ndarray:
    inverse = ratio(1, row_block.spaces[vectors].norms)
    scores = row_block.product(estimate or vectors, estimate or vectors) * inverse
    scores *= inverse[row_block.rows, None]
    return scores


def score_rows(name: str, row_block: RowBlock) -> np.ndarray:
    """A new array, which the caller may overwrite."""
    measure = MEASURES[name]
    if measure.cosine_of:
        return cosine(measure.cosine_of, row_block)
    if measure.svd_of:
        return row_block.models[name].scores(row_block.rows)
    if measure.formula:
        with np.errstate(all="ignore"):
            scores = measure.formula(cast(Overlap, row_block))
        return np.where(np.isfinite(scores), scores, 0)
    return row_block.models["blend"].scores(row_block.rows, row_block.signals)


def admissible(scores: np.ndarray, row_block: RowBlock, min_shared_authors: int) -> np.ndarray:
    """Zero, in place, the scores of pairs that cannot be neighbours."""
    scores[np.arange(len(row_block.rows)), row_block.rows] = 0
    if min_shared_authors:
        scores *= row_block.shared_authors >= min_shared_authors
    return scores


def density(
    scores: np.ndarray, row_block: RowBlock, vectors: Weighting, among: np.ndarray | bool = True
) -> np.ndarray:
    """Each row's summed cosine with the others. NaN if its vector is empty, or all of theirs."""
    sums = admissible(scores, row_block, 0).sum(axis=1, where=among).round(gram.DECIMALS)
    has_vector, rows = row_block.spaces[vectors].norms > 0, row_block.rows
    counted = has_vector & among
    return np.where(has_vector[rows] & (counted.sum() > counted[rows]), sums, np.nan)
