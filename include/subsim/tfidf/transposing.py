"""Laying out a wide sparse matrix by column.

SciPy's `tocsc` sends each entry straight to its place, and among 500,000 columns nearly every such
write misses the processor's cache. Sorting by band of columns first, and then within each band, is
several times quicker.
"""

import numpy as np
from scipy import sparse

from subsim.hashing.keys import compiled

BAND = 2048  # columns
WIDE = 32 * BAND  # with fewer columns, SciPy's writes stay in the cache


@compiled
def _transpose(
    row_starts: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    band_starts = np.zeros(width // BAND + 2, np.int64)
    for column in columns:
        band_starts[column // BAND + 1] += 1
    band_starts = np.cumsum(band_starts)

    moved, rows = np.empty_like(values), np.empty(len(values), np.int32)
    within, free = np.empty(len(values), np.uint16), band_starts.copy()
    for row in range(len(row_starts) - 1):
        for entry in range(row_starts[row], row_starts[row + 1]):
            band, offset = divmod(columns[entry], BAND)
            place = free[band]
            moved[place], rows[place], within[place] = values[entry], row, offset
            free[band] += 1

    starts = np.empty((len(band_starts) - 1, BAND), np.int32)
    for band in range(len(starts)):
        low, high = band_starts[band], band_starts[band + 1]
        sizes = np.zeros(BAND, np.int64)
        for offset in within[low:high]:
            sizes[offset] += 1
        free = low + np.cumsum(sizes) - sizes
        starts[band] = free
        its_values, its_rows = moved[low:high].copy(), rows[low:high].copy()
        for n, offset in enumerate(within[low:high]):
            moved[free[offset]], rows[free[offset]] = its_values[n], its_rows[n]
            free[offset] += 1
    return moved, rows, starts.ravel()[: width + 1]


def by_column(matrix: sparse.csr_array | sparse.csc_array) -> sparse.csc_array:
    """As `matrix.tocsc()`."""
    if isinstance(matrix, sparse.csc_array) or matrix.shape[1] < WIDE:
        return matrix.tocsc()
    row_starts, columns = (np.asarray(a, np.int32) for a in (matrix.indptr, matrix.indices))
    entries = _transpose(row_starts, columns, np.asarray(matrix.data), matrix.shape[1])
    return sparse.csc_array(entries, matrix.shape)
