"""One subreddit's share of a release's large files, found without scanning them.

pyarrow imports pandas as soon as it converts a Python value or opens a dataset, which would
double the start-up time of `subsim similar`. Nothing here does either.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial, reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from subsim.errors import SubsimError
from subsim.release.parquet import SORTED_BY

KEYS = ("subreddit", "measure", "term")
ANY = ("", chr(0x10FFFF))  # the bounds of a column that has no statistics
FEW = 4  # files or row groups, which are not worth threads
RECENT = 8  # small reads that are kept, since the next look-up is often of the same row group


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


def _within(
    groups: Sequence[int], value: str, bounds: Callable[[int], tuple[str, str]], is_sorted: bool
) -> Sequence[int]:
    """The row groups whose least and greatest values allow this one."""
    if not is_sorted:
        return [at for at in groups if bounds(at)[0] <= value <= bounds(at)[1]]
    start = bisect_left(groups, value, key=lambda at: bounds(at)[1])
    return groups[start : bisect_right(groups, value, start, key=lambda at: bounds(at)[0])]


def _for_each[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) <= FEW:
        return list(map(work, items))
    with ThreadPoolExecutor(FEW) as threads:
        return list(threads.map(work, items))


class _ParquetFile:
    def __init__(self, path: Path) -> None:
        with reading(path):
            self.path, self.metadata = path, pq.read_metadata(path)
        self._columns = {column.path: at for at, column in enumerate(self.metadata.schema)}
        self._bounds: dict[tuple[str, int], tuple[str, str]] = {}
        self._sorted_by = (self.metadata.metadata or {}).get(SORTED_BY, b"").decode()

    def _bounds_of(self, key: str, group: int) -> tuple[str, str]:
        if (key, group) not in self._bounds:
            found = self.metadata.row_group(group).column(self._columns[key]).statistics
            self._bounds[key, group] = (
                (found.min, found.max) if found and found.has_min_max else ANY
            )
        return self._bounds[key, group]

    def groups_with(self, wanted: dict[str, str]) -> Sequence[int]:
        groups: Sequence[int] = range(self.metadata.num_row_groups)
        for key in (key for key in KEYS if key in wanted):
            bounds = partial(self._bounds_of, key)
            groups = _within(groups, wanted[key], bounds, is_sorted=key == self._sorted_by)
        return groups

    def read(self, groups: tuple[int, ...], columns: tuple[str, ...] | None) -> pa.Table:
        with reading(self.path), pq.ParquetFile(self.path, metadata=self.metadata) as parquet:
            return parquet.read_row_groups(groups, columns, use_threads=len(groups) > FEW)


class KeyedTable:
    """A table whose footers are read once, so that a look-up decodes only its own row groups."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._files = _for_each(_ParquetFile, paths)
        self._read_few = lru_cache(RECENT)(_ParquetFile.read)

    def rows(self, columns: list[str] | None = None, **wanted: str) -> pa.Table:
        """The rows whose text columns have the wanted values."""
        read = tuple(dict.fromkeys([*columns, *wanted])) if columns else None
        matches = [(file, groups) for file in self._files if (groups := file.groups_with(wanted))]

        def matching(match: tuple[_ParquetFile, Sequence[int]]) -> pa.Table:
            file, groups = match
            part = (self._read_few if len(groups) <= FEW else _ParquetFile.read)(
                file, tuple(groups), read
            )
            if wanted:
                tests = (pc.equal(part[key], _text_scalar(value)) for key, value in wanted.items())
                part = part.filter(reduce(pc.and_, tests))
            return part.select(columns) if columns else part

        # With no match, the first file still gives the schema.
        return pa.concat_tables(_for_each(matching, matches or [(self._files[0], [])]))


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
