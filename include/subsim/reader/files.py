"""One subreddit's share of a release's large files, found without scanning them.

pyarrow imports pandas as soon as it converts a Python value or opens a dataset, which would
double the start-up time of `subsim similar`. Nothing here does either.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from subsim.errors import SubsimError

KEYS = ("measure", "subreddit", "term")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file if it is damaged or gone; Arrow's own messages often do not."""
    try:
        yield
    except (pa.ArrowInvalid, OSError) as error:
        raise SubsimError(
            f"Cannot read {path}: {str(error).strip().rstrip('.')}. "
            "`subsim verify` checks a release's files."
        ) from None


def as_numpy(column: pa.ChunkedArray | pa.Array) -> np.ndarray:
    """A numeric column with no nulls, without the import of pandas that `to_numpy` brings."""
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    return np.concatenate([np.from_dlpack(chunk) for chunk in chunks])


def _text_scalar(text: str) -> pa.Scalar:
    data = text.encode(errors="replace")
    offsets = np.array([0, len(data)], np.int32)
    return pa.StringArray.from_buffers(1, pa.py_buffer(offsets), pa.py_buffer(data))[0]


@dataclass(frozen=True)
class _ParquetFooter:
    path: Path
    metadata: pq.FileMetaData
    bounds: dict[str, list[tuple[str, str]]]  # by key, its least and greatest in each row group

    @classmethod
    def describe(cls, path: Path) -> _ParquetFooter:
        with reading(path):
            metadata = pq.read_metadata(path)
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        bounds = {}
        for at in range(metadata.num_columns):
            if (key := metadata.schema.column(at).path) in KEYS:
                found = [group.column(at).statistics for group in groups]
                if all(each and each.has_min_max for each in found):
                    bounds[key] = [(each.min, each.max) for each in found]
        return cls(path, metadata, bounds)

    def groups_with(self, wanted: dict[str, str]) -> list[int]:
        groups = list(range(self.metadata.num_row_groups))
        for key in wanted.keys() & self.bounds.keys():
            value, bounds = wanted[key], self.bounds[key]
            groups = [at for at in groups if bounds[at][0] <= value <= bounds[at][1]]
        return groups


class KeyedTable:
    """A table whose footers are read once, so that a look-up decodes only its own row groups."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._files = [_ParquetFooter.describe(path) for path in paths]

    def rows(self, columns: list[str] | None = None, **wanted: str) -> pa.Table:
        """The rows whose text columns have the wanted values."""
        read = columns and [*columns, *(key for key in wanted if key not in columns)]
        matches = [(file, groups) for file in self._files if (groups := file.groups_with(wanted))]
        parts = []
        # With no match, the first file still gives the schema.
        for file, groups in matches or [(self._files[0], [])]:
            with reading(file.path), pq.ParquetFile(file.path, metadata=file.metadata) as parquet:
                part = parquet.read_row_groups(groups, read, use_threads=len(groups) > 2)
            if wanted:
                tests = (pc.equal(part[key], _text_scalar(value)) for key, value in wanted.items())
                part = part.filter(reduce(pc.and_, tests))
            parts.append(part.select(columns) if columns else part)
        return pa.concat_tables(parts)


class MappedMatrix:
    """A published matrix, mapped into memory. Only the columns asked for are read from disk."""

    def __init__(self, path: Path) -> None:
        with reading(path), pa.memory_map(str(path)) as file:
            whole = file.read_buffer()
            reader = pa.ipc.open_file(whole)
        self.names: list[str] = reader.schema.names[1:]
        self.position = {name: at for at, name in enumerate(self.names)}
        batches = map(reader.get_batch, range(reader.num_record_batches))
        self._bands = [self._view(whole, batch) for batch in batches if batch.num_rows]

    def _view(self, whole: pa.Buffer, batch: pa.RecordBatch) -> np.ndarray:
        # A batch's columns are equally long and lie one after another, so one strided view
        # covers them all. Arrow would keep an object for each column of each batch.
        size = len(self.names)
        first, last = (batch.column(at).buffers()[1].address for at in (1, size))
        stride = (last - first) // max(size - 1, 1)
        return np.ndarray(
            (batch.num_rows, size), np.float32, whole, first - whole.address, (4, stride)
        )

    def take(self, columns: Sequence[str], rows: Sequence[str] | None = None) -> np.ndarray:
        """A copy of those columns, with those rows or all of them."""
        across = np.array([self.position[name] for name in columns], np.intp)
        down = np.array([self.position[name] for name in rows or ()], np.intp)
        if rows is None:
            down = np.arange(len(self.names))
        values = np.empty((len(down), len(across)), np.float32)
        start = 0
        for band in self._bands:
            inside = (start <= down) & (down < start + len(band))
            values[inside] = band[np.ix_(down[inside] - start, across)]
            start += len(band)
        return values
