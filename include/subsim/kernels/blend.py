"""`blend`: every signal of likeness, each weighted by the evidence behind it.

Whatever needs all pairs is cut down to a short list for each subreddit, so the fitted model is
subreddits by dimensions plus a few sparse matrices, and any strip can be scored from it.
docs/analysis.md describes the method.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from subsim.kernels import gram
from subsim.kernels.lsa import NEGLIGIBLE, unit_rows
from subsim.kernels.measures import Feature, ratio
from subsim.kernels.tfidf import Slab

DIMENSIONS = 150
LISTED = 100  # others that a subreddit keeps for each signal
LINKS = 10  # nearest others that the walk may step to
STEPS = 4
CIRCLE = 200  # nearest others whose overlap is measured
CHANCE_OVERLAP = 0.05
STAYING = 0.1  # the weight of taking no link, which stops a walk where all links are weak
FAINT_WALK = 3e-4  # a walk's chance counts by its logarithm from about here

# The voices at which a feature is half trusted; and the trust that halves a subreddit's scores.
HALF_TRUST: dict[Feature, float] = {"term": 300, "author": 400}
DOUBT = 0.1

# The weight of each signal, beside 1 for the cosine of embeddings.
STANDOUT: dict[Feature, float] = {"term": 0.05, "author": 0.15}
SPELLING = 1.3
NAMING = 1.4
WALK = 0.075
OVERLAP = 1.2  # of circles
OWN_COSINE = 0.2  # where the cosine stands beside the circles that it shaped, or chooses links


def voices(slab: Slab) -> np.ndarray:
    """Each subreddit's voices in the slab: all, and those on features that pass the df filter."""
    counts = slab.voices, slab.voices * slab.kept[slab.column]
    return np.stack([gram.weighted(slab, count).sum(axis=1) for count in counts])


@dataclass(frozen=True, eq=False)
class Surprise:
    """A weight: the root of the Poisson deviance, where voices exceed those expected by chance."""

    totals: np.ndarray  # each subreddit's voices in all slabs

    def unfiltered(self, slab: Slab) -> np.ndarray:
        shares = ratio(self.totals, np.asarray(self.totals.sum()))
        by_feature = np.bincount(slab.column, slab.voices, len(slab.keys))
        expected = slab.by_entry(shares) * by_feature[slab.column]
        excess = np.maximum(ratio(slab.voices, expected), 1)
        deviance = 2 * expected * (excess * np.log(excess) - excess + 1)
        return np.sqrt(deviance * (deviance > NEGLIGIBLE))

    def __call__(self, slab: Slab) -> np.ndarray:
        return self.unfiltered(slab) * slab.kept[slab.column]


def shortlist(scores: np.ndarray, rows: np.ndarray, k: int = LISTED) -> sparse.csr_array:
    """Each row's `k` highest positive scores, but for its own, which is zeroed in place."""
    scores[np.arange(len(rows)), rows] = 0
    best = gram.top_k(scores, k)
    row, column, score = (best[name].to_numpy() for name in ("row", "column", "score"))
    return sparse.csr_array((score, (row.astype(np.int32), column.astype(np.int32))), scores.shape)


def standouts(cosines: np.ndarray, rows: np.ndarray) -> sparse.csr_array:
    """Cosines as standard scores within their row: a giant, which is like everyone, has few."""
    cosines[np.arange(len(rows)), rows] = 0
    spread = cosines.std(axis=1, keepdims=True)
    cosines -= cosines.mean(axis=1, keepdims=True)
    return shortlist(ratio(cosines, spread * (spread > NEGLIGIBLE)), rows)


def mutual(listed: sparse.csr_array) -> sparse.csr_array:
    return (listed + listed.T).tocsr() / 2


def _scaled(matrix: sparse.csr_array, scale: np.ndarray) -> sparse.csr_array:
    return (matrix * scale[:, None] * scale).tocsr()


@dataclass(frozen=True)
class View:
    """What one feature says of the subreddits."""

    voices: np.ndarray
    trust: np.ndarray  # from 0 towards 1, by the voices that pass the df filter
    vectors: np.ndarray  # of unit length, or all 0
    standout: sparse.csr_array

    @classmethod
    def of(
        cls, feature: Feature, counted: np.ndarray, vectors: np.ndarray, listed: sparse.csr_array
    ) -> Self:
        total, usable = counted
        placed = vectors.any(axis=1, keepdims=True)
        # What all subreddits have in common tells none apart.
        centred = unit_rows((vectors - vectors.sum(axis=0) / max(1, placed.sum())) * placed)
        return cls(total, usable / (usable + HALF_TRUST[feature]), centred, mutual(listed))


@dataclass(frozen=True)
class Likeness:
    """The signals that compare two subreddits directly."""

    sure: np.ndarray  # what a subreddit's scores are shrunk by, for want of evidence
    vectors: np.ndarray
    standout: sparse.csr_array
    by_name: sparse.csr_array

    @classmethod
    def of(
        cls, views: Mapping[Feature, View], spelling: sparse.csr_array, naming: sparse.csr_array
    ) -> Self:
        """A subreddit splits its weight between the views by its trust in each."""
        trust = np.sum([view.trust for view in views.values()], axis=0)
        sure = np.sqrt(trust / (trust + DOUBT))
        shares = {f: np.sqrt(ratio(view.trust, trust)) * sure for f, view in views.items()}
        term, author = (STANDOUT[f] * _scaled(views[f].standout, shares[f]) for f in views)
        return cls(
            sure,
            np.hstack([view.vectors * shares[f][:, None] for f, view in views.items()]),
            term + author,
            _scaled(SPELLING * mutual(spelling) + NAMING * naming, sure),
        )

    def scores(self, rows: np.ndarray, cosine_weight: float = 1) -> np.ndarray:
        cosines = self.vectors[rows] @ self.vectors.T
        # Names mislead, as meteorology and futurology do, unless something else agrees.
        by_name = self.by_name[rows] * np.clip(0.5 + cosines, 0, 1)
        # Being unalike always counts in full.
        return np.minimum(cosines, cosine_weight * cosines) + (self.standout[rows] + by_name)


def links(direct: Likeness, rows: np.ndarray) -> sparse.csr_array:
    """Cubed, so that a walk mostly takes the strongest."""
    return shortlist(direct.scores(rows, OWN_COSINE), rows, LINKS).power(3)


def walk_steps(nearest: sparse.csr_array) -> sparse.csr_array:
    """Links go both ways, and those of a subreddit that many link to count for less."""
    both_ways = mutual(nearest)
    return _scaled(both_ways, (both_ways.sum(axis=1) + STAYING) ** -0.5)


@dataclass(frozen=True)
class Closeness:
    """Direct likeness, and the walks between two subreddits over their links."""

    direct: Likeness
    steps: sparse.csr_array

    def scores(self, rows: np.ndarray, cosine_weight: float = 1) -> np.ndarray:
        # Two steps reach few subreddits, and four reach most.
        walks, sure = (self.steps[rows] @ self.steps).T.toarray(order="C"), self.direct.sure
        for _ in range(STEPS - 2):
            walks = self.steps @ walks
        total = self.direct.scores(rows, cosine_weight)
        total += np.log1p(walks / FAINT_WALK).T * (WALK * sure[rows, None]) * sure
        return total


def circles(close: Closeness, rows: np.ndarray) -> sparse.csr_array:
    """Whom each is close to. A small subreddit's circle is steadier than any one of its scores."""
    circle = shortlist(close.scores(rows), rows, CIRCLE).power(2)
    # Each is in its own, as much as its nearest is, or a lone pair's circles would not meet.
    circle += sparse.csr_array(
        (circle.max(axis=1).toarray(), (range(len(rows)), rows)), circle.shape
    )
    length = np.sqrt(circle.power(2).sum(axis=1))
    return (circle * ratio(close.direct.sure[rows], length)[:, None]).tocsr()


@dataclass(frozen=True)
class Blend:
    views: Mapping[Feature, View]
    close: Closeness
    circles: gram.Factor

    def scores(self, rows: np.ndarray) -> np.ndarray:
        sure = self.close.direct.sure
        total = self.close.scores(rows, OWN_COSINE)
        overlap = gram.product([(self.circles, self.circles)], rows, len(sure))
        total += OVERLAP * np.maximum(overlap - CHANCE_OVERLAP, 0)
        scores = np.tanh(np.where(total > NEGLIGIBLE, total / 3, 0))
        scores[np.arange(len(rows)), rows] = sure[rows] > 0
        return scores
