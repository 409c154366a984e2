"""Reading Parquet files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from subsim.errors import raise_if_transient
from subsim.ingest.decoding import CHUNK, COPY_AGAIN, BadDump
from subsim.ingest.layouts.layout import Contents, OtherContent

BATCH_ROWS = 16_384


@contextmanager
def _opened(file: BinaryIO) -> Iterator[pq.ParquetFile]:
    file.seek(-4, os.SEEK_END)
    if file.read() != b"PAR1":
        raise BadDump(f"is cut short. {COPY_AGAIN}")
    try:
        # With a buffer and no read-ahead, memory does not depend on the size of row groups.
        yield pq.ParquetFile(
            file,
            buffer_size=CHUNK,
            pre_buffer=False,
            page_checksum_verification=True,
            arrow_extensions_enabled=False,
        )
    except (pa.ArrowException, OSError) as error:
        raise_if_transient(error, file.name)
        cause = str(error).splitlines()[0].rstrip(".")
        raise BadDump(f"is damaged ({cause}). {COPY_AGAIN}") from None


def describe(file: BinaryIO) -> Contents:
    """A struct stands for its fields."""
    with _opened(file) as parquet:
        if not parquet.metadata.num_rows:
            raise OtherContent("has no rows.")
        fields = (f.flatten() if pa.types.is_struct(f.type) else [f] for f in parquet.schema_arrow)
        return Contents("Parquet", [field.name for field in chain.from_iterable(fields)], {})


def _in_utc(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars does not know every zone that Arrow does, such as +05:30."""
    zoned = pa.types.is_timestamp(column.type) and column.type.tz
    return column.cast(pa.timestamp(column.type.unit, "UTC")) if zoned else column


def batches(file: BinaryIO, names: list[str]) -> Iterator[tuple[dict[str, pa.ChunkedArray], float]]:
    """The named columns, each time with the share of the file that has been read."""
    with _opened(file) as parquet:
        rows = 0
        for batch in parquet.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
            batch.validate(full=True)
            rows += len(batch)
            table = pa.table(batch).flatten()
            yield {name: _in_utc(table[name]) for name in names}, rows / parquet.metadata.num_rows
        if rows != parquet.metadata.num_rows:
            raise BadDump(f"is damaged: only {rows:,} of its rows can be read. {COPY_AGAIN}")
