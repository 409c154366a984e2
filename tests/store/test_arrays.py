from dataclasses import dataclass

import numpy as np
from hypothesis import given
from hypothesis.extra import numpy as arrays
from scipy import sparse

from subsim.store.arrays import load_arrays, save_arrays

ARRAYS = arrays.arrays(
    arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes(),
    arrays.array_shapes(min_side=0, max_dims=2),
)


@dataclass
class Model:
    by_name: dict[str, np.ndarray]
    links: sparse.csr_array
    optional: tuple[np.ndarray, int] | None


@given(ARRAYS, ARRAYS)
def test_arrays_come_back_as_they_were(tmp_path_factory, first, second):
    links = sparse.random_array((len(first), 4), density=0.5, format="csr", rng=0)
    saved = Model({"plain": first, "turned": second.T, "strided": first[::2]}, links, (second, 7))
    save_arrays(saved, path := tmp_path_factory.mktemp("arrays") / "model")
    loaded = load_arrays(path, Model)
    for name, array in saved.by_name.items():
        np.testing.assert_array_equal(loaded.by_name[name], array, strict=True)
    np.testing.assert_array_equal(loaded.optional[0], second, strict=True)
    assert loaded.optional[1] == 7 and (loaded.links != links).nnz == 0


def test_nothing_in_the_store_names_a_python_class(sample_output):
    files = [path for path in sample_output.parent.glob("store/**/*") if path.is_file()]
    assert {".block", ".model"} <= {file.suffix for file in files}
    for file in files:
        assert not any(name in file.read_bytes() for name in (b"subsim.", b"numpy", b"scipy")), file
