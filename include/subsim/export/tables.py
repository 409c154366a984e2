"""A release's tables as CSV, in files that a spreadsheet can open whole."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from subsim.export.folders import exporting
from subsim.reader.files import reading
from subsim.reader.snapshot import Snapshot
from subsim.spreadsheets import save_csv

SHEET_ROWS = 1_000_000  # Excel and LibreOffice stop at 1,048,576


def _numbered_batches(files: list[Path]) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Each with the number of the file that it belongs in. The first is empty, for the header."""
    with reading(files[0]):
        yield 0, pa.RecordBatch.from_pylist([], pq.read_schema(files[0]))
    written = 0
    for file in files:
        with reading(file), pq.ParquetFile(file) as parquet:
            for batch in parquet.iter_batches():
                while len(batch):
                    number, used = divmod(written, SHEET_ROWS)
                    part, batch = batch[: SHEET_ROWS - used], batch[SHEET_ROWS - used :]
                    written += len(part)
                    yield number, part


def export_csv(release: Snapshot, folder: Path, tables: Sequence[str]) -> int:
    """Return the number of files."""
    files = {table: release.files(table) for table in tables or release.tables}
    with exporting(folder, "csv", release) as out:
        for table, paths in files.items():
            is_split = release.manifest.rows[table] > SHEET_ROWS
            for number, batches in groupby(_numbered_batches(paths), itemgetter(0)):
                name = f"{table}-{number + 1:03}.csv" if is_split else f"{table}.csv"
                save_csv(out / name, map(itemgetter(1), batches))
        return len(list(out.iterdir()))
