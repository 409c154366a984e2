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
from subsim.kernels.measures import Feature, Signals, ratio
from subsim.kernels.tfidf import Slab

SIGNALS = ("text", "authors", "names", "mentions", "walks", "circles")
VIEWS: dict[Feature, str] = {"term": "text", "author": "authors"}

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

FULL_AGREEMENT = 2.0  # the standard score, in text or authors, from which names count in full

# The weight of each signal, beside 1 for the cosine of embeddings.
STANDOUT: dict[Feature, float] = {"term": 0.05, "author": 0.15}
SPELLING = 1.3
NAME_WORDS = 1.4
MENTIONS = 2.5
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
        every, usable = counted
        placed = vectors.any(axis=1, keepdims=True)
        # What all subreddits have in common tells none apart.
        centred = unit_rows((vectors - vectors.sum(axis=0) / max(1, placed.sum())) * placed)
        return cls(every, usable / (usable + HALF_TRUST[feature]), centred, mutual(listed))


def total(signals: Signals) -> np.ndarray:
    """The first signal is dense."""
    whole = signals[0][1].copy()
    for _, part in signals[1:]:
        if sparse.issparse(part):
            entries = part.tocoo()
            whole[entries.coords] += entries.data
        else:
            whole += part
    return whole


def shares(signals: Signals, row: np.ndarray, column: np.ndarray) -> dict[str, np.ndarray]:
    """Each signal's share of the sum, for these pairs. One against a pair is negative."""
    parts = {name: np.zeros(len(row)) for name in SIGNALS}
    for name, part in signals if len(row) else ():
        parts[name] += (part.tocsr() if sparse.issparse(part) else part)[row, column]
    whole = np.sum(list(parts.values()), axis=0)
    return {name: (part / whole).round(4) + 0 for name, part in parts.items()}


@dataclass(frozen=True)
class Likeness:
    """The signals that compare two subreddits directly."""

    sure: np.ndarray  # what a subreddit's scores are shrunk by, for want of evidence
    vectors: dict[Feature, np.ndarray]
    standout: dict[Feature, sparse.csr_array]
    by_name: dict[str, sparse.csr_array]

    @classmethod
    def of(cls, views: Mapping[Feature, View], by_name: Mapping[str, sparse.csr_array]) -> Self:
        """A subreddit splits its weight between the views by its trust in each."""
        trust = np.sum([view.trust for view in views.values()], axis=0)
        sure = np.sqrt(trust / (trust + DOUBT))
        shares = {f: np.sqrt(ratio(view.trust, trust)) * sure for f, view in views.items()}
        # Names mislead, as india and indiana do, so they count only where text or authors agree.
        agreement = views["term"].standout.maximum(views["author"].standout) / FULL_AGREEMENT
        return cls(
            sure,
            {f: view.vectors * shares[f][:, None] for f, view in views.items()},
            {f: STANDOUT[f] * _scaled(view.standout, shares[f]) for f, view in views.items()},
            {
                name: _scaled(signal * agreement.minimum(1), sure)
                for name, signal in by_name.items()
            },
        )

    def signals(self, rows: np.ndarray, cosine_weight: float = 1) -> Signals:
        cosines = [(VIEWS[f], vectors[rows] @ vectors.T) for f, vectors in self.vectors.items()]
        cosine = total(cosines)
        alike = np.clip(0.5 + cosine, 0, 1)  # sharing the word in the names is not enough
        weight = np.where(cosine > 0, cosine_weight, 1)  # being unalike always counts in full
        return [
            *((name, part * weight) for name, part in cosines),
            *((VIEWS[f], standout[rows]) for f, standout in self.standout.items()),
            *((name, signal[rows] * alike) for name, signal in self.by_name.items()),
        ]


def name_signals(
    spelling: sparse.csr_array, uses: sparse.csr_array, mentions: sparse.csr_array
) -> dict[str, sparse.csr_array]:
    return {
        "names": SPELLING * mutual(spelling) + NAME_WORDS * uses,
        "mentions": MENTIONS * mentions,
    }


def links(direct: Likeness, rows: np.ndarray) -> sparse.csr_array:
    """Cubed, so that a walk mostly takes the strongest."""
    return shortlist(total(direct.signals(rows, OWN_COSINE)), rows, LINKS).power(3)


def walk_steps(nearest: sparse.csr_array) -> sparse.csr_array:
    """Links go both ways, and those of a subreddit that many link to count for less."""
    both_ways = mutual(nearest)
    return _scaled(both_ways, (both_ways.sum(axis=1) + STAYING) ** -0.5)


@dataclass(frozen=True)
class Closeness:
    """Direct likeness, and the walks between two subreddits over their links."""

    direct: Likeness
    steps: sparse.csr_array

    def signals(self, rows: np.ndarray, cosine_weight: float = 1) -> Signals:
        # Two steps reach few subreddits, and four reach most.
        walks, sure = (self.steps[rows] @ self.steps).T.toarray(order="C"), self.direct.sure
        for _ in range(STEPS - 2):
            walks = self.steps @ walks
        walked = np.log1p(walks / FAINT_WALK).T * (WALK * sure[rows, None]) * sure
        return [*self.direct.signals(rows, cosine_weight), ("walks", walked)]


def circles(close: Closeness, rows: np.ndarray) -> sparse.csr_array:
    """Whom each is close to. A small subreddit's circle is steadier than any one of its scores."""
    circle = shortlist(total(close.signals(rows)), rows, CIRCLE).power(2)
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

    def signals(self, rows: np.ndarray) -> Signals:
        overlap = gram.product([(self.circles, self.circles)], rows, len(self.close.direct.sure))
        circles = OVERLAP * np.maximum(overlap - CHANCE_OVERLAP, 0)
        return [*self.close.signals(rows, OWN_COSINE), ("circles", circles)]

    def scores(self, rows: np.ndarray, signals: Signals | None = None) -> np.ndarray:
        summed = total(signals or self.signals(rows))
        scores = np.tanh(np.where(summed > NEGLIGIBLE, summed / 3, 0))
        scores[np.arange(len(rows)), rows] = self.close.direct.sure[rows] > 0
        return scores
