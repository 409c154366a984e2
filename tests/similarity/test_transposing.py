import numpy as np
import pytest
from scipy import sparse

from subsim.tfidf.transposing import BAND, WIDE, by_column


@pytest.mark.parametrize("width", [0, WIDE - 1, WIDE, WIDE + 1, WIDE + BAND - 1, 100_000])
@pytest.mark.parametrize("dtype", [np.uint64, np.float64])
def test_it_gives_what_scipy_gives(width, dtype):
    rng = np.random.default_rng(width)
    for height, share in [(0, 0.5), (1, 1), (7, 0), (7, 0.001), (40, 0.2)]:
        values = rng.integers(1, 2**62, (height, width)) * (rng.random((height, width)) < share)
        matrix = sparse.csr_array(values.astype(dtype))
        ours, theirs = by_column(matrix), matrix.tocsc()
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        for name in ("indptr", "indices", "data"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
