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


def pair_changes(cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Before, after and z, as square matrices. Each diagonal must be 0.

    Two pairs of halves say little of one pair's noise. So it is mostly taken to be the pair's
    level times a factor for each of its subreddits, which all of their pairs help to estimate.
    """
    before, after, own = _means_and_noise(cosines)
    level = (before + after) / 2
    factors = np.ones(len(level))
    for _ in range(20):
        factors = np.sqrt(factors * ratio(own.sum(axis=1), level @ factors))
    noise = OWN_WEIGHT * own + (1 - OWN_WEIGHT) * level * np.outer(factors, factors)
    # The noise is itself an estimate, by Satterthwaite's formula on this many degrees of freedom.
    n, pooled = len(level), 1 - OWN_WEIGHT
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

    The noise is that of counts, or that between the halves where it is more.
    """
    before, after, own = _means_and_noise(counts / totals[:, None])
    of_counts = counts.sum(axis=0) / totals.sum() * (1 / totals).sum() / 4
    return before, after, ratio(after - before, np.sqrt(np.maximum(own, of_counts)))
