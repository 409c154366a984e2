"""Adding up counts by subreddit and feature, in linear time and with no sort of the entries."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from subsim.kernels.lookup import ABSENT, build_table, find_all

_HALF = np.uint64(32)


def pack(tf: np.ndarray, voices: np.ndarray) -> np.ndarray:
    """Both counts in one number, so that one addition serves both. Neither nears 2**32."""
    return tf.astype(np.uint64) << _HALF | voices.astype(np.uint64)


def unpack(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (packed >> _HALF).astype(np.uint32), packed.astype(np.uint32)


@dataclass(frozen=True)
class Tally:
    """Packed counts, with the key of each row's subreddit and of each column's feature."""

    subreddits: np.ndarray
    features: np.ndarray
    counts: sparse.csr_array | sparse.csc_array

    def by_feature(self) -> Self:
        """Laid out by column, without the features that have no count."""
        columns = self.counts.tocsc()
        used = np.diff(columns.indptr) > 0
        starts = np.append(columns.indptr[:-1][used], columns.indptr[-1])
        shape = len(self.subreddits), len(starts) - 1
        counts = sparse.csc_array((columns.data, columns.indices, starts), shape)
        return type(self)(self.subreddits, self.features[used], counts)


def _add(tallies: list[Tally], subreddits: np.ndarray) -> Tally:
    features = np.sort(np.concatenate([tally.features for tally in tallies]))
    features = np.append(features[:1], features[1:][features[1:] != features[:-1]])
    table, blocks = build_table(features), []
    for tally in tallies:
        own, column = tally.counts.tocsr(), find_all(table, np.array(tally.features))
        shape = len(tally.subreddits), len(features)
        blocks.append(sparse.csr_array((own.data, column[own.indices], own.indptr), shape))
    # A product with a matrix of ones sends each row to its place, and sums those that meet.
    row = find_all(build_table(subreddits), np.concatenate([t.subreddits for t in tallies]))
    (wanted,) = np.nonzero(row != ABSENT)
    ones = np.ones(len(wanted), np.uint64), (row[wanted], wanted.astype(np.int32))
    router = sparse.csr_array(ones, (len(subreddits), len(row)))
    return Tally(subreddits, features, router @ sparse.vstack(blocks, "csr"))


def add_up(tallies: Iterable[Tally], subreddits: np.ndarray, limit: int) -> Tally:
    """One row for each of `subreddits`, features in key order. It holds little more than that."""
    held: list[Tally] = []
    for tally in tallies:
        sizes = [max(each.counts.nnz, len(each.features)) for each in held]
        if held and sum(sizes[1:]) > max(limit, sizes[0]):
            held = [_add(held, subreddits)]
        held.append(tally)
    return _add(held, subreddits).by_feature()
