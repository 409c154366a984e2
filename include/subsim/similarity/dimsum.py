"""DIMSUM (Zadeh and Carlsson): sampled cosines nominate pairs, whose scores are then made exact."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from subsim.hashing.keys import compiled, mix, uniform
from subsim.similarity import gram
from subsim.similarity.scores import VectorSpace, ratio
from subsim.tfidf.weights import FeatureBlock

NOMINEES_PER_NEIGHBOR = 4


def gamma(n: int, threshold: float) -> float:
    return 10 * math.log(n) / threshold


def keep_probability(space: VectorSpace, threshold: float) -> np.ndarray:
    """The bound assumes entries within 0..1, so each vector is first divided by its largest."""
    norms = ratio(space.norms, space.peaks)
    return np.minimum(1, ratio(math.sqrt(gamma(len(norms), threshold)), norms))


@compiled
def _draws(subreddit_keys: np.ndarray, feature_keys: np.ndarray, seed: int) -> np.ndarray:
    draws = np.empty(len(feature_keys), np.int64)
    for n in range(len(draws)):
        draws[n] = mix(mix(subreddit_keys[n] + seed) ^ feature_keys[n])
    return draws


@dataclass(frozen=True, eq=False)
class Sampled:
    """A weighting with entries dropped at random, and the rest scaled up to stay unbiased.

    An entry's fate is a hash of the seed, its subreddit and its feature, so neither the
    partitioning nor the other subreddits' order can change it.
    """

    weigh: Callable[[FeatureBlock], np.ndarray]
    subreddit_keys: np.ndarray
    probability: np.ndarray
    seed: int = 0

    def __call__(self, block: FeatureBlock) -> np.ndarray:
        draws = _draws(block.by_entry(self.subreddit_keys), block.keys[block.column], self.seed)
        p = block.by_entry(self.probability)
        return ratio(self.weigh(block) * (uniform(draws) < p), p)


def verified(
    estimates: np.ndarray, space: VectorSpace, rows: np.ndarray, threshold: float, k: int
) -> np.ndarray:
    """Exact cosines of the nominated pairs that reach the threshold, and 0 for every other."""
    # An estimate of a cosine c has variance at most c / gamma. Allow three deviations.
    spread = math.sqrt(threshold / gamma(max(2, len(space.norms)), threshold))
    likely = estimates * (estimates >= threshold - 3 * spread)
    nominees = gram.top_k(likely, NOMINEES_PER_NEIGHBOR * k)
    row, other = (np.array(nominees[name]) for name in ("row", "column"))
    exact = gram.pair_products(space.factors, rows[row], other)
    scores = np.zeros_like(estimates)
    scores[row, other] = exact / space.norms[rows[row]] / space.norms[other]
    return reaching(scores, threshold)


def reaching(scores: np.ndarray, threshold: float) -> np.ndarray:
    return scores * (scores.round(gram.DECIMALS) >= threshold)
