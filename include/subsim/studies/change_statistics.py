"""Comparing two periods at matched sizes, against the noise between the halves of each.

Arrays of samples have four in their first axis: the halves of before, then those of after.
"""

import numpy as np
from scipy import sparse

from subsim.hashing.keys import compiled, mix
from subsim.similarity.scores import ratio
from subsim.tfidf.count_matrix import CountMatrix, pack
from subsim.tfidf.weights import FeatureBlock

OWN_WEIGHT = 0.25  # of a pair's own halves in its noise, beside what other pairs' suggest
POWERS = (0, 0.25, 0.5, 0.75, 1)


@compiled
def _thin(counts: np.ndarray, shares: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    kept = np.zeros(len(counts), np.int64)
    for entry in range(len(counts)):
        start = mix(seeds[entry])
        for use in range(counts[entry]):
            kept[entry] += (mix(start + use) & 0xFFFFFFFF) < shares[entry] * 2**32
    return kept


def thinned(block: FeatureBlock, shares: np.ndarray, seeds: np.ndarray) -> CountMatrix:
    """Each speaker of each term is kept with its row's share as the chance, and is one use.

    The draws are hashes of the row's seed and the term, so partitioning cannot change them.
    """
    by_entry = block.by_entry(seeds) ^ block.keys[block.column]
    kept = _thin(np.array(block.speaker_counts), block.by_entry(shares), by_entry)
    entries = pack(kept, kept), block.column, block.starts
    counts = sparse.csr_array(entries, (len(seeds), len(block.keys)), copy=True)
    counts.eliminate_zeros()
    return CountMatrix(seeds, np.array(block.keys), counts).by_feature()


def _means_and_noise(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Before, after, and the variance of their difference as the halves alone estimate it."""
    noise = ((samples[0] - samples[1]) ** 2 + (samples[2] - samples[3]) ** 2) / 4
    return samples[:2].mean(axis=0), samples[2:].mean(axis=0), noise


def _pooled_noise(own: np.ndarray, level: np.ndarray) -> np.ndarray:
    """A power of each pair's level, times a factor for each of its two subreddits."""

    def fitted(power: float) -> np.ndarray:
        shape = level**power * (level > 0)
        relative, factors = ratio(own, shape), np.ones(len(level))
        for _ in range(10):
            found = ratio(relative @ ratio(1, factors), (level > 0).sum(axis=1))
            factors = np.sqrt(factors * found)
        return shape * np.outer(factors, factors)

    def misfit(noise: np.ndarray) -> float:
        """Less the log-likelihood."""
        return (np.log(noise[noise > 0]) + own[noise > 0] / noise[noise > 0]).sum()

    return min(map(fitted, POWERS), key=misfit)


def pair_changes(cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Before, after and z, as square matrices. Each diagonal must be 0.

    Two pairs of halves say little of one pair's noise, so most of it is pooled from other pairs.
    """
    before, after, own = _means_and_noise(cosines)
    noise = OWN_WEIGHT * own + (1 - OWN_WEIGHT) * _pooled_noise(own, (before + after) / 2)
    # The noise is itself an estimate, by Satterthwaite's formula on this many degrees of freedom.
    n, pooled = len(own), 1 - OWN_WEIGHT
    freedom = 1 / ((OWN_WEIGHT + 2 * pooled / n) ** 2 / 2 + pooled**2 / n)
    return before, after, _as_normal(ratio(after - before, np.sqrt(noise)), freedom)


def _as_normal(t: np.ndarray, freedom: float) -> np.ndarray:
    """The z that is as rare as this value of Student's t, by Wallace's approximation."""
    size = np.sqrt(freedom * np.log1p(t**2 / freedom))
    return np.sign(t) * size * (8 * freedom + 1) / (8 * freedom + 3)


def term_changes(
    counts: np.ndarray, totals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each term's share of a subreddit's terms before and after, and z.

    The noise is pooled from all terms as a multiple of that of counts, and is never less than it.
    """
    before, after, own = _means_and_noise(counts / totals[:, None])
    of_counts = counts.sum(axis=0) / totals.sum() * (1 / totals).sum() / 4
    pooled = of_counts * ratio(own, of_counts).sum() / max(len(own), 1)
    noise = np.maximum(OWN_WEIGHT * own + (1 - OWN_WEIGHT) * pooled, of_counts)
    return before, after, ratio(after - before, np.sqrt(noise))
