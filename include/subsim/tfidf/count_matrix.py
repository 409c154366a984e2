"""Adding up counts by subreddit and feature, in linear time and with no sort of the entries."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from subsim.hashing.table import ABSENT, build_table, find_all
from subsim.tfidf.transposing import by_column

_HALF = np.uint64(32)


def pack(tf: np.ndarray, speaker_counts: np.ndarray) -> np.ndarray:
    """Both counts in one number, so that one addition serves both. Neither nears 2**31."""
    return tf.astype(np.uint64) << _HALF | speaker_counts.astype(np.uint64)


def unpack(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (packed >> _HALF).astype(np.uint32), packed.astype(np.uint32)


@dataclass(frozen=True)
class CountMatrix:
    """Packed counts, with the key of each row's subreddit and of each column's feature."""

    subreddits: np.ndarray
    features: np.ndarray
    counts: sparse.csr_array | sparse.csc_array

    def by_feature(self) -> Self:
        """Laid out by column, without the features that have no count."""
        columns = by_column(self.counts)
        used = np.diff(columns.indptr) > 0
        starts = np.append(columns.indptr[:-1][used], columns.indptr[-1])
        shape = len(self.subreddits), len(starts) - 1
        counts = sparse.csc_array((columns.data, columns.indices, starts), shape)
        return type(self)(self.subreddits, self.features[used], counts)

    def with_fewer_speakers(self, repeats: pl.DataFrame) -> Self:
        """Less the `repeats` of each `subreddit_key` and feature `key`. All must be entries."""
        row = find_all(build_table(self.subreddits), np.array(repeats["subreddit_key"]))
        column = np.searchsorted(self.features, repeats["key"].to_numpy())
        cells = row, column.astype(np.int32)
        fewer = sparse.csc_array(
            (repeats["repeats"].to_numpy(), cells), self.counts.shape, np.uint64
        )
        return type(self)(self.subreddits, self.features, self.counts - fewer)

    def without(self, unwanted: Iterable[tuple[np.ndarray, np.ndarray]]) -> Self:
        """Each pair marks some rows, and gives the keys of the features that they are to lose."""
        counts = self.counts.tocsc(copy=True)
        for rows, keys in unwanted:
            for column in np.flatnonzero(find_all(build_table(keys), self.features) != ABSENT):
                entries = slice(counts.indptr[column], counts.indptr[column + 1])
                counts.data[entries] *= ~rows[counts.indices[entries]]
        counts.eliminate_zeros()
        return type(self)(self.subreddits, self.features, counts).by_feature()


def largest_counts(matrix: CountMatrix) -> np.ndarray:
    """Each row's largest tf. The matrix is laid out by feature."""
    largest = np.zeros(len(matrix.subreddits), np.uint32)
    np.maximum.at(largest, matrix.counts.indices, unpack(matrix.counts.data)[0])
    return largest


def _add(matrices: list[CountMatrix], subreddits: np.ndarray) -> CountMatrix:
    features = np.sort(np.concatenate([matrix.features for matrix in matrices]))
    features = np.append(features[:1], features[1:][features[1:] != features[:-1]])
    table, blocks = build_table(features), []
    for matrix in matrices:
        own, column = matrix.counts.tocsr(), find_all(table, np.array(matrix.features))
        shape = len(matrix.subreddits), len(features)
        blocks.append(sparse.csr_array((own.data, column[own.indices], own.indptr), shape))
    # A product with a matrix of ones sends each row to its place, and sums those that meet.
    row = find_all(build_table(subreddits), np.concatenate([t.subreddits for t in matrices]))
    (wanted,) = np.nonzero(row != ABSENT)
    ones = np.ones(len(wanted), np.uint64), (row[wanted], wanted.astype(np.int32))
    router = sparse.csr_array(ones, (len(subreddits), len(row)))
    return CountMatrix(subreddits, features, router @ sparse.vstack(blocks, "csr"))


def add_up(matrices: Iterable[CountMatrix], subreddits: np.ndarray, limit: int) -> CountMatrix:
    """One row for each of `subreddits`, features in key order. It holds little more than that."""
    held: list[CountMatrix] = []
    for matrix in matrices:
        sizes = [max(each.counts.nnz, len(each.features)) for each in held]
        if held and sum(sizes[1:]) > max(limit, sizes[0]):
            held = [_add(held, subreddits)]
        held.append(matrix)
    none = np.empty(0, np.int64)
    nothing = CountMatrix(none, none, sparse.csr_array((0, 0), dtype=np.uint64))
    return _add(held or [nothing], subreddits).by_feature()
