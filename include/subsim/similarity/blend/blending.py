"""The arithmetic of `blend`: a sum of signals, each weighted by the evidence behind it.

Signals that need all pairs are cut to a short list for each subreddit. The model is then only an
embedding and a few sparse matrices, and any row can be scored from it. See docs/analysis.md.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from subsim.hashing.keys import compiled
from subsim.measures import Feature
from subsim.similarity import gram
from subsim.similarity.blend.walks import walk
from subsim.similarity.scores import Signals, ratio
from subsim.similarity.svd import NEGLIGIBLE, unit_rows
from subsim.tfidf.weights import FeatureBlock

SIGNALS = ("text", "authors", "names", "mentions", "walks", "circles")
VIEWS: dict[Feature, str] = {"term": "text", "author": "authors"}

DIMENSIONS = 150
SHORTLIST_LENGTH = 100  # others that a subreddit keeps for each signal
LINKS = 10  # nearest others that the walk may step to
STEPS = 4
CIRCLE = 200  # the size of a circle: the nearest others, whose overlap is a signal
CHANCE_OVERLAP = 0.05
SELF_LOOP_WEIGHT = 0.1  # the weight of staying put, which ends a walk where all links are weak
WALK_FLOOR = 3e-4  # a walk's probability counts by its logarithm from about here

# The summed speaker count at which terms, or authors, get half of their full weight; and the
# evidence at which a subreddit's scores are halved.
HALF_WEIGHT_COUNT: dict[Feature, float] = {"term": 300, "author": 400}
SHRINKAGE_PRIOR = 0.1

FULL_AGREEMENT = 2.0  # the z-score in text or authors from which names count in full

# The weight of each signal, beside 1 for the cosine of embeddings.
Z_SCORE_WEIGHT: dict[Feature, float] = {"term": 0.05, "author": 0.15}
SPELLING = 1.3
NAME_WORDS = 1.4
MENTIONS = 2.5
WALK = 0.075
OVERLAP = 1.2  # of circles
OWN_COSINE = 0.2  # the cosine's weight in the final sum, and in choosing links


def speaker_counts(block: FeatureBlock) -> np.ndarray:
    """Each subreddit's summed speaker counts: of all features, and of those that are kept."""
    kept = gram.weighted(block, block.speaker_counts * block.kept[block.column])
    return np.stack([block.speaker_totals, kept.sum(axis=1)])


@dataclass(frozen=True, eq=False)
class DevianceWeight:
    """The root of the Poisson deviance where a speaker count exceeds chance, and otherwise 0."""

    totals: np.ndarray  # each subreddit's speaker counts, summed over all blocks

    def unfiltered(self, block: FeatureBlock) -> np.ndarray:
        shares = ratio(self.totals, np.asarray(self.totals.sum()))
        by_feature = np.bincount(block.column, block.speaker_counts, len(block.keys))
        expected = block.by_entry(shares) * by_feature[block.column]
        excess = np.maximum(ratio(block.speaker_counts, expected), 1)
        deviance = 2 * expected * (excess * np.log(excess) - excess + 1)
        return np.sqrt(deviance * (deviance > NEGLIGIBLE))

    def __call__(self, block: FeatureBlock) -> np.ndarray:
        return self.unfiltered(block) * block.kept[block.column]


def shortlist(scores: np.ndarray, rows: np.ndarray, k: int = SHORTLIST_LENGTH) -> sparse.csr_array:
    """Each row's `k` highest positive scores, but for its own, which is zeroed in place."""
    scores[np.arange(len(rows)), rows] = 0
    return as_matrix(gram.top_k(scores, k), scores.shape)


def as_matrix(best: pl.DataFrame, shape: tuple[int, ...]) -> sparse.csr_array:
    row, column, score = (best[name].to_numpy() for name in ("row", "column", "score"))
    return sparse.csr_array((score, (row.astype(np.int32), column.astype(np.int32))), shape)


def top_z_scores(cosines: np.ndarray, rows: np.ndarray) -> sparse.csr_array:
    """Cosines as z-scores within their row. A giant, which is like everyone, has no high ones."""
    cosines[np.arange(len(rows)), rows] = 0
    spread = cosines.std(axis=1, keepdims=True)
    cosines -= cosines.mean(axis=1, keepdims=True)
    return shortlist(ratio(cosines, spread * (spread > NEGLIGIBLE)), rows)


def mutual(listed: sparse.csr_array) -> sparse.csr_array:
    return (listed + listed.T).tocsr() / 2


def _scaled(matrix: sparse.csr_array, scale: np.ndarray) -> sparse.csr_array:
    return (matrix * scale[:, None] * scale).tocsr()


@dataclass(frozen=True)
class FeatureView:
    """The subreddits as seen by terms alone, or by authors alone."""

    speaker_counts: np.ndarray
    evidence: np.ndarray  # from 0 towards 1, by the speaker counts of the kept features
    vectors: np.ndarray  # of unit length, or all 0
    z_scores: sparse.csr_array

    @classmethod
    def of(
        cls, feature: Feature, counted: np.ndarray, vectors: np.ndarray, listed: sparse.csr_array
    ) -> Self:
        every, usable = counted
        placed = vectors.any(axis=1, keepdims=True)
        # Subtract the mean vector: what all subreddits share does not tell them apart.
        centred = unit_rows((vectors - vectors.sum(axis=0) / max(1, placed.sum())) * placed)
        return cls(every, usable / (usable + HALF_WEIGHT_COUNT[feature]), centred, mutual(listed))


def total(signals: Signals) -> np.ndarray:
    """At least two of the signals are dense."""
    first, second, *dense = (part for _, part in signals if not sparse.issparse(part))
    whole = first + second
    for part in dense:
        whole += part
    for entries in (part.tocoo() for _, part in signals if sparse.issparse(part)):
        whole[entries.coords] += entries.data
    return whole


def shares(signals: Signals, row: np.ndarray, column: np.ndarray) -> dict[str, np.ndarray]:
    """Each signal's share of the sum, for these pairs. One against a pair is negative."""
    parts = {name: np.zeros(len(row)) for name in SIGNALS}
    for name, part in signals if len(row) else ():
        parts[name] += (part.tocsr() if sparse.issparse(part) else part)[row, column]
    whole = np.sum(list(parts.values()), axis=0)
    return {name: (part / whole).round(4) + 0 for name, part in parts.items()}


@dataclass(frozen=True)
class DirectSignals:
    """The signals that compare two subreddits directly."""

    confidence: np.ndarray  # from 0 to 1; shrinks the scores of a subreddit with little evidence
    vectors: dict[Feature, np.ndarray]
    z_scores: dict[Feature, sparse.csr_array]
    by_name: dict[str, sparse.csr_array]

    @classmethod
    def of(
        cls, views: Mapping[Feature, FeatureView], by_name: Mapping[str, sparse.csr_array]
    ) -> Self:
        """A subreddit splits its weight between terms and authors by its evidence of each."""
        evidence = np.sum([view.evidence for view in views.values()], axis=0)
        confidence = np.sqrt(evidence / (evidence + SHRINKAGE_PRIOR))
        shares = {
            f: np.sqrt(ratio(view.evidence, evidence)) * confidence for f, view in views.items()
        }
        # Names mislead, as india and indiana do, so they count only where text or authors agree.
        agreement = views["term"].z_scores.maximum(views["author"].z_scores) / FULL_AGREEMENT
        vectors = {f: view.vectors * shares[f][:, None] for f, view in views.items()}
        z = {f: Z_SCORE_WEIGHT[f] * _scaled(view.z_scores, shares[f]) for f, view in views.items()}
        names = {n: _scaled(each * agreement.minimum(1), confidence) for n, each in by_name.items()}
        return cls(confidence, vectors, z, names)

    def signals(self, rows: np.ndarray, cosine_weight: float = 1) -> Signals:
        text, authors = (self.vectors[f][rows] @ self.vectors[f].T for f in VIEWS)
        names = [(name, signal[rows].tocoo()) for name, signal in self.by_name.items()]
        for _, pairs in names:  # sharing the word in the names is not enough
            pairs.data *= np.clip(0.5 + text[pairs.coords] + authors[pairs.coords], 0, 1)
        if cosine_weight != 1:
            _weigh_where_alike(text.ravel(), authors.ravel(), cosine_weight)
        z_scores = [(VIEWS[f], z_scores[rows]) for f, z_scores in self.z_scores.items()]
        return [("text", text), ("authors", authors), *z_scores, *names]


@compiled
def _weigh_where_alike(text: np.ndarray, authors: np.ndarray, weight: float) -> None:
    """In place. Being unalike always counts in full."""
    for pair in range(len(text)):
        factor = weight if text[pair] + authors[pair] > 0 else 1.0
        text[pair] *= factor
        authors[pair] *= factor


def name_weights(
    spelling: sparse.csr_array, uses: sparse.csr_array, mentions: sparse.csr_array
) -> dict[str, sparse.csr_array]:
    return {
        "names": SPELLING * mutual(spelling) + NAME_WORDS * uses,
        "mentions": MENTIONS * mentions,
    }


def links(direct: DirectSignals, rows: np.ndarray) -> sparse.csr_array:
    """The nearest others, with their scores cubed so that a walk mostly takes the strongest."""
    return shortlist(total(direct.signals(rows, OWN_COSINE)), rows, LINKS).power(3)


def walk_steps(nearest: sparse.csr_array) -> sparse.csr_array:
    """Links go both ways, and those of a subreddit that many link to count for less."""
    both_ways = mutual(nearest)
    return _scaled(both_ways, (both_ways.sum(axis=1) + SELF_LOOP_WEIGHT) ** -0.5)


@dataclass(frozen=True)
class NearbySignals:
    """The direct signals, plus short random walks over the links."""

    direct: DirectSignals
    steps: sparse.csr_array

    def signals(self, rows: np.ndarray, cosine_weight: float = 1) -> Signals:
        walked, confidence = walk(self.steps, rows, STEPS), self.direct.confidence
        walked *= 1 / WALK_FLOOR
        np.log1p(walked, out=walked)
        walked *= WALK * confidence[rows, None]
        walked *= confidence
        return [*self.direct.signals(rows, cosine_weight), ("walks", walked)]


def circles(nearby: NearbySignals, rows: np.ndarray) -> sparse.csr_array:
    """Each row's nearest others, as a vector. For a small subreddit it is steadier than a score."""
    circle = shortlist(total(nearby.signals(rows)), rows, CIRCLE).power(2)
    # A subreddit is in its own circle, or the circles of an isolated pair would not overlap.
    circle += sparse.csr_array(
        (circle.max(axis=1).toarray(), (range(len(rows)), rows)), circle.shape
    )
    length = np.sqrt(circle.power(2).sum(axis=1))
    return (circle * ratio(nearby.direct.confidence[rows], length)[:, None]).tocsr()


@dataclass(frozen=True)
class Blend:
    views: Mapping[Feature, FeatureView]
    nearby: NearbySignals
    circles: gram.Factor

    def signals(self, rows: np.ndarray) -> Signals:
        overlap = gram.product(
            [(self.circles, self.circles)], rows, len(self.nearby.direct.confidence)
        )
        overlap -= CHANCE_OVERLAP
        np.maximum(overlap, 0, out=overlap)
        overlap *= OVERLAP
        return [*self.nearby.signals(rows, OWN_COSINE), ("circles", overlap)]

    def scores(self, rows: np.ndarray, signals: Signals | None = None) -> np.ndarray:
        summed = total(signals or self.signals(rows))
        scores = np.tanh(np.where(summed > NEGLIGIBLE, summed / 3, 0))
        scores[np.arange(len(rows)), rows] = self.nearby.direct.confidence[rows] > 0
        return scores
