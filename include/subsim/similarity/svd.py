"""A randomised truncated SVD of unit-length vectors, read one feature block at a time.

The left singular vectors of X are the eigenvectors of X X', and X X' Q is a sum over blocks. So
subspace iteration (Halko, Martinsson and Tropp) needs no array larger than subreddits by
dimensions, however many features there are.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from subsim.hashing.keys import compiled
from subsim.similarity.gram import Compressed, Factor
from subsim.similarity.scores import ratio

PASSES = 5  # over the feature blocks
SPARE_DIMENSIONS = 16
NEGLIGIBLE = 1e-6  # of a unit length: what is left below it is rounding, and has no direction


@dataclass(frozen=True)
class Embedding:
    vectors: np.ndarray  # a row for each subreddit: of unit length, or all 0

    def scores(self, rows: np.ndarray) -> np.ndarray:
        cosines = self.vectors[rows] @ self.vectors.T
        return np.where(abs(cosines) > NEGLIGIBLE, cosines, 0)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return ratio(vectors, norms * (norms > NEGLIGIBLE))


def first_basis(n: int, dimensions: int) -> np.ndarray:
    width = dimensions + SPARE_DIMENSIONS
    if n <= width:
        return np.eye(n)
    return np.random.default_rng(0).standard_normal((n, width)) / np.sqrt(n)


@compiled
def _add_sparse(out: np.ndarray, basis: np.ndarray, by_column: Compressed) -> None:
    starts, rows, weights = by_column
    loading = np.empty(basis.shape[1])
    for column in range(len(starts) - 1):
        loading[:] = 0
        for entry in range(starts[column], starts[column + 1]):
            weight, vector = weights[entry], basis[rows[entry]]
            for n in range(len(loading)):
                loading[n] += weight * vector[n]
        for entry in range(starts[column], starts[column + 1]):
            weight, sums = weights[entry], out[rows[entry]]
            for n in range(len(loading)):
                sums[n] += weight * loading[n]


def _add_image(out: np.ndarray, basis: np.ndarray, part: Factor | np.ndarray) -> None:
    if isinstance(part, Factor):
        out += part.dense @ (part.dense.T @ basis)
        _add_sparse(out, basis, part.by_column)
    else:
        top = len(basis) - part.shape[1]
        bottom = top + len(part)
        out[top:bottom] += part @ basis[top:]
        out[bottom:] += part[:, len(part) :].T @ basis[top:bottom]


def image(parts: Iterable[Factor | np.ndarray], norms: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """These parts' share of X X' Q, where each row of X is divided by its norm.

    They are feature blocks of X or, which is quicker if they exist, upper row blocks of X X'.
    """
    inverse = ratio(1, norms)[:, None]
    scaled, out = np.ascontiguousarray(basis * inverse), np.zeros(basis.shape)
    for part in parts:
        _add_image(out, scaled, part)
    return out * inverse


def next_basis(basis: np.ndarray, whole_image: np.ndarray) -> np.ndarray:
    """The shift, by half the smallest eigenvalue so far, makes the iteration converge sooner."""
    shift = np.linalg.eigvalsh(basis.T @ whole_image)[0] / 2
    return linalg.qr(whole_image - shift * basis, mode="economic")[0]


def embedding(basis: np.ndarray, whole_image: np.ndarray, dimensions: int) -> Embedding:
    """The rows of U S, by Nystrom's formula, which gets a last power step out of the last pass."""
    values, axes = np.linalg.eigh(basis.T @ whole_image)
    real = values > NEGLIGIBLE**2 * len(basis)
    root = whole_image @ (axes[:, real] / np.sqrt(values[real]))
    vectors = root @ np.linalg.eigh(root.T @ root)[1][:, ::-1][:, :dimensions]
    # An axis's sign is arbitrary. Fix it, so that rounding cannot flip it.
    vectors *= np.sign(np.random.default_rng(0).standard_normal(len(basis)) @ vectors)
    return Embedding(unit_rows(vectors))
