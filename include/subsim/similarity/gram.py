"""The one similarity kernel: a Gram product, and the top k of each row.

A block of rows is multiplied by one block of features at a time. Features that many subreddits have
go through dense BLAS, and the rest through a sparse loop. Sums are in float64, so that scores do
not depend on how the work is divided.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from subsim.hashing.keys import compiled
from subsim.tfidf.transposing import by_column
from subsim.tfidf.weights import FeatureBlock

DENSE_SHARE = 0.2  # of subreddits; above it, BLAS on the zeros too beats the sparse loop
DENSE_PAIRS = 2  # products for each output cell; with fewer, a dense pass is not worth it
BLOCK_ROWS = 200  # rows whose sums fit in the processor's cache together
PAIR_ROWS = 500  # rows that stay in that cache while single pairs are multiplied
DECIMALS = 9  # scores that agree this far are tied

Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]  # starts, indexes, values


def compressed(matrix: sparse.csr_array | sparse.csc_array) -> Compressed:
    indexes = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return matrix.indptr.astype(np.int64), indexes, matrix.data


@dataclass(frozen=True)
class Factor:
    """A weighted feature block without its empty columns, laid out as either side of a product."""

    dense: np.ndarray
    by_row: sparse.csr_array
    by_column: Compressed

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        share = np.bincount(matrix.indices, minlength=matrix.shape[1]) / matrix.shape[0]
        common = share > DENSE_SHARE
        common &= np.square(share[common]).sum() > DENSE_PAIRS
        rare = matrix[:, ~common & (share > 0)]
        return cls(matrix[:, common].toarray(), rare, compressed(by_column(rare)))


def weighted(block: FeatureBlock, weights: np.ndarray) -> sparse.csr_array:
    shape = len(block.largest), len(block.keys)
    entries = weights, block.column.astype(np.int32, copy=False), block.starts.astype(np.int32)
    matrix = sparse.csr_array(entries, shape, np.float64, copy=True)
    matrix.eliminate_zeros()
    return matrix


@compiled
def _add_sparse(out: np.ndarray, left: Compressed, right: Compressed, first: int) -> None:
    """Column by column, so that a column's entries on the right are fetched once for all rows."""
    left_starts, rows, weights = left
    starts, others, other_weights = right
    for column in range(len(starts) - 1):
        entry, end = left_starts[column], left_starts[column + 1]
        if entry == end:
            continue
        # Unsigned, so that no time goes on checking for an index from the end.
        start, stop = np.uint64(starts[column]), np.uint64(starts[column + 1])
        while start < stop and others[start] < first:
            start += np.uint64(1)
        while entry + 4 <= end:  # four rows at a time, so the right side is read less often
            a, b, c, d = rows[entry], rows[entry + 1], rows[entry + 2], rows[entry + 3]
            p, q, r, s = weights[entry], weights[entry + 1], weights[entry + 2], weights[entry + 3]
            for n in range(start, stop):
                other, weight = np.uint64(others[n] - first), other_weights[n]
                out[a, other] += p * weight
                out[b, other] += q * weight
                out[c, other] += r * weight
                out[d, other] += s * weight
            entry += 4
        for last in range(entry, end):
            a, p = rows[last], weights[last]
            for n in range(start, stop):
                out[a, np.uint64(others[n] - first)] += p * other_weights[n]


def product(
    blocks: Iterable[tuple[Factor, Factor]], rows: np.ndarray, n: int, first: int = 0
) -> np.ndarray:
    """The dot product of each of `rows` on the left with the rows `first` to `n` on the right."""
    out = np.empty((len(rows), n - first))
    for number, (left, right) in enumerate(blocks):
        if not number:  # with no dense column, this fills it with zeros
            np.matmul(left.dense[rows], right.dense[first:].T, out=out)
        elif left.dense.size:
            out += left.dense[rows] @ right.dense[first:].T
        for top in range(0, len(rows), BLOCK_ROWS):
            these = compressed(by_column(left.by_row[rows[top : top + BLOCK_ROWS]]))
            _add_sparse(out[top:], these, right.by_column, first)
    return out


def upper_rows(blocks: Iterable[Factor], rows: np.ndarray, n: int) -> np.ndarray:
    """A run of rows of a symmetric product, from the diagonal on: half of the work, on average."""
    return product(((factor, factor) for factor in blocks), rows, n, int(rows[0]))


@compiled
def _mirror(out: np.ndarray, rows: np.ndarray, row_block: np.ndarray) -> None:
    first = out.shape[1] - row_block.shape[1]
    for n, row in enumerate(rows - first):
        whole = out[n, first:]
        if row >= len(row_block):
            for other in range(len(row_block)):
                whole[other] = row_block[other, row]
        elif row >= 0:
            for other in range(len(whole)):
                whole[other] = row_block[row, other]


def mirrored(upper_blocks: Iterable[np.ndarray], rows: np.ndarray, n: int) -> np.ndarray:
    """Whole rows of a product whose upper row blocks are all made."""
    out = np.empty((len(rows), n))
    for row_block in upper_blocks:
        _mirror(out, rows, row_block)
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
        total = np.dot(dense[a[n]], dense[b[n]])
        for entry in range(np.uint64(starts[b[n]]), np.uint64(starts[b[n] + 1])):
            total += spread[columns[entry]] * weights[entry]
        out[n] += total


def pair_products(blocks: Iterable[Factor], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The dot products of rows a[0] and b[0], a[1] and b[1], and so on."""
    order = np.lexsort((a, b // PAIR_ROWS))
    a, b, out = a[order], b[order], np.zeros(len(a))
    for factor in blocks:
        _add_pairs(out, a, b, factor.dense, compressed(factor.by_row), factor.by_row.shape[1])
    return out[np.argsort(order)]


def top_k(scores: np.ndarray, k: int) -> pl.DataFrame:
    """Each row's `k` highest positive scores, ranked, with ties going to the lower column."""
    tie = 10.0**-DECIMALS
    floor = np.full((len(scores), 1), tie)
    if (groups := min(scores.shape[1], 4 * k)) > k:
        # At least k scores reach the kth highest of the groups' peaks, and few more do.
        depth = scores.shape[1] // groups
        peaks = scores[:, : depth * groups].reshape(-1, depth, groups).max(axis=1)
        floor = np.maximum(floor, np.sort(peaks)[:, [-k]] - tie)
    row, column = np.divmod(np.flatnonzero(scores >= floor), scores.shape[1])
    score = scores[row, column].round(DECIMALS)
    rank = np.arange(1, len(row) + 1) - np.searchsorted(row, np.arange(len(scores)))[row]
    found = pl.DataFrame({"row": row, "column": column, "score": score})
    ranked = found.sort("row", "score", descending=[False, True], maintain_order=True)
    return ranked.with_columns(rank=rank).filter(rank <= k)
