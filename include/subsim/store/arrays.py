"""Files of NumPy arrays, which are memory-mapped so that only the pages in use are read."""

import os
from pathlib import Path
from typing import Any

import joblib
import msgspec
import numpy as np
from scipy import sparse

from subsim.store.durable import replacing


def save_scratch(value: Any, path: Path) -> Path:
    """A pickle names Python classes, so use this only for files that die with the run."""
    with replacing(path) as unfinished:
        joblib.dump(value, unfinished)
    return path


def load_scratch(path: Path) -> Any:
    return joblib.load(path, mmap_mode="c")


def save_arrays(value: Any, path: Path) -> None:
    """Write a dataclass of arrays: their bytes, JSON that says where each lies, and its length."""
    with replacing(path) as unfinished, unfinished.open("wb") as file:

        def describe(array: Any) -> Any:
            if isinstance(array, sparse.csr_array):
                return [array.shape, array.data, array.indices, array.indptr]
            order: Any = "F" if np.isfortran(array) else "C"
            offset = file.seek(-file.tell() % 64, os.SEEK_CUR)
            file.write(np.ravel(array, order).data)
            return [array.shape, array.dtype.str, offset, order]

        description = msgspec.json.encode(value, enc_hook=describe)
        file.write(description + len(description).to_bytes(8))


def load_arrays[Value](path: Path, kind: type[Value]) -> Value:
    file = np.memmap(path, mode="c")

    def restore(array_type: type, described: Any) -> Any:
        if array_type is sparse.csr_array:
            shape, *parts = described
            return sparse.csr_array(tuple(restore(np.ndarray, p) for p in parts), tuple(shape))
        shape, dtype, offset, order = described
        return np.ndarray(shape, dtype, file, offset, order=order)

    description = file[-8 - int.from_bytes(file[-8:].tobytes()) : -8].tobytes()
    return msgspec.json.decode(description, type=kind, dec_hook=restore)
