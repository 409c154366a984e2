"""A weekly table, regrouped so that one subreddit's weeks come back in milliseconds.

A release has a file for each week, and opening hundreds for every chart takes seconds. So the
table is read once, into plain records in an unnamed temporary file that goes when the index does.
Memory holds only where each subreddit starts in each week: 8 bytes for each.
"""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from subsim.reader.files import reading

TEXT_COLUMNS = ("subreddit", "measure", "neighbor")


class _Week(NamedTuple):
    monday: np.datetime64
    offset: int  # of its first record in the file
    subreddits: np.ndarray  # sorted codes
    starts: np.ndarray  # of each one's records, and then the end


class WeekIndex:
    def __init__(self, paths: Iterable[Path], fields: dict[str, str]) -> None:
        """Index the columns in `fields` under their NumPy types. Text is kept as a `code`."""
        self._record = np.dtype(list(fields.items()))
        self._codes: dict[str, dict[str, int]] = {name: {} for name in ("subreddit", *fields)}
        self._file = tempfile.TemporaryFile(prefix="subsim-weeks-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._weeks = [
            self._append(monday, rows) for path in paths for monday, rows in self._read(path)
        ]
        self._weeks.sort(key=lambda week: week.monday)
        self._file.flush()

    def code(self, column: str, text: str) -> int:
        """What stands for the text in that column's records; -1 if it never occurs."""
        return self._codes[column].get(text, -1)

    def sizes(self, mondays: np.ndarray) -> np.ndarray:
        """How many subreddits each of these weeks has."""
        by_week = {week.monday: len(week.subreddits) for week in self._weeks}
        return np.array([by_week[monday] for monday in mondays], int)

    def records(self, subreddit: str) -> tuple[np.ndarray, np.ndarray]:
        """All the subreddit's records, in order of week, after the Monday of each."""
        code, size = np.int32(self.code("subreddit", subreddit)), self._record.itemsize
        mondays, parts = [], []
        for week in self._weeks:
            at = week.subreddits.searchsorted(code)
            if at < len(week.subreddits) and week.subreddits[at] == code:
                start, end = (size * place for place in week.starts[at : at + 2].tolist())
                mondays.append(week.monday)
                parts.append(os.pread(self._file.fileno(), end - start, week.offset + start))
        counts = [len(part) // size for part in parts]
        records = np.frombuffer(b"".join(parts), self._record)
        return np.array(mondays, "datetime64[D]").repeat(counts), records

    def _read(self, path: Path) -> Iterator[tuple[date, pa.Table]]:
        text = [name for name in self._codes if name in TEXT_COLUMNS]
        with reading(path), pq.ParquetFile(path, read_dictionary=text) as parquet:
            rows = parquet.read(["week", *self._codes])
        mondays = pc.unique(rows["week"])
        for monday in mondays:
            own = rows if len(mondays) == 1 else rows.filter(pc.equal(rows["week"], monday))
            yield monday.as_py(), own

    def _numbers(self, rows: pa.Table, name: str) -> np.ndarray:
        if name not in TEXT_COLUMNS:
            return rows[name].to_numpy()
        column, codes = rows[name].combine_chunks(), self._codes[name]
        known = [codes.setdefault(text, len(codes)) for text in column.dictionary.to_pylist()]
        return np.array(known, np.int32)[column.indices.to_numpy()]

    def _append(self, monday: date, rows: pa.Table) -> _Week:
        owners = self._numbers(rows, "subreddit")
        order = np.argsort(owners, kind="stable")
        records = np.empty(len(rows), self._record)
        for name in self._record.names or ():
            records[name] = self._numbers(rows, name)[order]
        offset = self._file.tell()
        self._file.write(records.data)
        owners = owners[order]
        starts = np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).astype(np.int32)
        return _Week(np.datetime64(monday), offset, owners[starts[:-1]], starts)
