"""DIMSUM (Zadeh and Carlsson): sampled cosines nominate pairs, whose scores are then made exact."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from subsim.hashing.keys import compiled, mix, uniform
from subsim.similarity import gram
from subsim.similarity.scores import VectorSpace, ratio
from subsim.tfidf.weights import FeatureBlock

DEVIATIONS = 2  # by which an estimate may fall short, and its pair still be nominated
PAIRS_PER_ENTRY = 1000  # the products that sampling an entry, and scoring the nominees, are worth


def gamma(n: int, threshold: float) -> float:
    return 10 * math.log(max(2, n)) / threshold


def saves_work(space: VectorSpace, threshold: float) -> bool:
    """It does on long vectors whose features many subreddits have, if no exact product is made."""
    kept = math.sqrt(gamma(len(space.norms), threshold)) * ratio(space.sums, space.norms).sum()
    spared = space.pairs * (1 - (kept / max(1, space.entries)) ** 2)
    return not space.upper_blocks and spared > PAIRS_PER_ENTRY * space.entries


@compiled
def _draws(subreddit_keys: np.ndarray, feature_keys: np.ndarray, seed: int) -> np.ndarray:
    draws = np.empty(len(feature_keys), np.int64)
    for n in range(len(draws)):
        draws[n] = mix(mix(subreddit_keys[n] + seed) ^ feature_keys[n])
    return draws


@dataclass(frozen=True, eq=False)
class Sampled:
    """A weighting whose light entries are each dropped, or raised to a floor, without bias.

    An entry's fate is a hash of the seed, its subreddit and its feature, so neither the
    partitioning nor the other subreddits' order can change it.
    """

    weigh: Callable[[FeatureBlock], np.ndarray]
    subreddit_keys: np.ndarray
    norms: np.ndarray
    threshold: float
    seed: int = 0

    def __call__(self, block: FeatureBlock) -> np.ndarray:
        draws = _draws(block.by_entry(self.subreddit_keys), block.keys[block.column], self.seed)
        floor = block.by_entry(self.norms / math.sqrt(gamma(len(self.norms), self.threshold)))
        weights = self.weigh(block)
        return np.maximum(weights, floor) * (uniform(draws) * floor < weights)


def nominees(estimates: np.ndarray, threshold: float, k: int) -> sparse.csr_array:
    """The pairs that may both reach the threshold and be among their row's best `k`."""
    needed, kth = np.full((len(estimates), 1), threshold), gram.top_k(estimates, k).filter(rank=k)
    needed[kth["row"].to_numpy(), 0] = kth["score"].clip(threshold)
    # An estimate of a cosine c has a variance of about c / gamma.
    margin = DEVIATIONS * np.sqrt(needed / gamma(estimates.shape[1], threshold))
    return sparse.csr_array(estimates > np.maximum(0, needed - margin))


def exact_cosines(
    nominated: sparse.csr_array, space: VectorSpace, rows: np.ndarray
) -> sparse.csr_array:
    """Each nominated pair once: in the row of its longer vector, since the shorter sets the cost.

    `nominated` is symmetric.
    """
    by_length = np.argsort(ratio(space.sums, space.norms), kind="stable").argsort()
    row, b = nominated[rows].nonzero()
    is_longer = by_length[rows[row]] > by_length[b]
    row, b = row[is_longer], b[is_longer]
    cosines = gram.pair_products(space.factors, rows[row], b) / space.norms[rows[row]]
    return sparse.csr_array((cosines / space.norms[b], (row, b)), (len(rows), len(by_length)))


def reaching(scores: np.ndarray, threshold: float) -> np.ndarray:
    """Zero, in place, the scores that round to less than the threshold."""
    scores *= scores >= threshold - 0.5 * 10.0**-gram.DECIMALS
    return scores
