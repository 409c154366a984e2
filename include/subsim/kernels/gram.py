"""The one similarity kernel: a Gram product in tiles, and the top k of each row.

A tile is a strip of rows by one slab of features. Features that many subreddits have go through
dense BLAS, and the long tail through a sparse loop. Sums are in float64, so that the way in which
the work is cut up does not show in a score.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.linalg.blas import dgemm

from subsim.kernels.keys import compiled
from subsim.kernels.tfidf import Slab

DENSE_SHARE = 0.15  # of subreddits; above it, BLAS on the zeros too beats the sparse loop
DECIMALS = 9  # scores that agree this far are tied

Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]  # starts, indexes, values


def _compressed(matrix: sparse.csr_array | sparse.csc_array) -> Compressed:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


@dataclass(frozen=True)
class Factor:
    """A weighted slab, laid out to be either side of a product."""

    dense: np.ndarray
    by_row: Compressed
    by_column: Compressed

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        columns = matrix.tocsc()
        common = np.diff(columns.indptr) > max(1, DENSE_SHARE * matrix.shape[0])
        rare = columns[:, ~common]
        dense = columns[:, common].toarray(order="C")
        return cls(dense, _compressed(rare.tocsr()), _compressed(rare))


def weighted(slab: Slab, weights: np.ndarray) -> sparse.csr_array:
    shape = len(slab.largest), len(slab.keys)
    matrix = sparse.csr_array((weights, slab.column, slab.starts), shape, np.float64, copy=True)
    matrix.eliminate_zeros()
    return matrix


@compiled
def _add_sparse(out: np.ndarray, rows: np.ndarray, left: Compressed, right: Compressed) -> None:
    row_starts, columns, weights = left
    column_starts, others, other_weights = right
    for n in range(len(rows)):
        sums = out[n]
        for entry in range(row_starts[rows[n]], row_starts[rows[n] + 1]):
            weight, column = weights[entry], columns[entry]
            # Unsigned, so that no time goes on checking for an index from the end.
            for other in range(
                np.uint64(column_starts[column]), np.uint64(column_starts[column + 1])
            ):
                sums[others[other]] += weight * other_weights[other]


def product(slabs: Iterable[tuple[Factor, Factor]], rows: np.ndarray, n: int) -> np.ndarray:
    """The dot product of each of `rows` on the left with all `n` rows on the right."""
    out = np.zeros((len(rows), n))
    for left, right in slabs:
        if left.dense.size and len(rows):  # out += left.dense[rows] @ right.dense.T, in place
            dgemm(1, right.dense.T, left.dense[rows].T, 1, out.T, trans_a=True, overwrite_c=True)
        _add_sparse(out, rows, left.by_row, right.by_column)
    return out


@compiled
def _add_pairs(
    out: np.ndarray, a: np.ndarray, b: np.ndarray, dense: np.ndarray, rare: Compressed, width: int
) -> None:
    starts, columns, weights = rare
    spread = np.zeros(width)
    for n in range(len(out)):
        if n == 0 or a[n] != a[n - 1]:
            if n:
                for entry in range(starts[a[n - 1]], starts[a[n - 1] + 1]):
                    spread[columns[entry]] = 0
            for entry in range(starts[a[n]], starts[a[n] + 1]):
                spread[columns[entry]] = weights[entry]
        total = 0.0
        for column in range(dense.shape[1]):
            total += dense[a[n], column] * dense[b[n], column]
        for entry in range(starts[b[n]], starts[b[n] + 1]):
            total += spread[columns[entry]] * weights[entry]
        out[n] += total


def pair_products(slabs: Iterable[Factor], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The dot products of rows a[0] and b[0], a[1] and b[1], and so on. Fastest with `a` sorted."""
    out = np.zeros(len(a))
    for factor in slabs:
        _add_pairs(out, a, b, factor.dense, factor.by_row, len(factor.by_column[0]))
    return out


def top_k(scores: np.ndarray, k: int) -> pl.DataFrame:
    """Each row's `k` highest positive scores, ranked, with ties going to the lower column."""
    tie = 10.0**-DECIMALS
    floor = np.full((len(scores), 1), tie)
    for n, its_scores in enumerate(scores):
        if len(positive := its_scores[its_scores >= tie]) > k:
            positive.partition(-k)
            floor[n] = max(tie, positive[-k] - tie)
    row, column = np.divmod(np.flatnonzero(scores >= floor), scores.shape[1])
    score = scores[row, column].round(DECIMALS)
    order = np.lexsort((-score, row))
    rank = np.arange(1, len(row) + 1) - np.searchsorted(row, row)
    ranked = {"row": row, "column": column[order], "score": score[order], "rank": rank}
    return pl.DataFrame(ranked).filter(rank <= k)
