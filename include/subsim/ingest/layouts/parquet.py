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


def column_names(file: BinaryIO) -> list[str]:
    """A struct stands for its fields. A file with no rows has no columns."""
    with _opened(file) as parquet:
        fields = (f.flatten() if pa.types.is_struct(f.type) else [f] for f in parquet.schema_arrow)
        names = [field.name for field in chain.from_iterable(fields)]
        return names if parquet.metadata.num_rows else []


def batches(file: BinaryIO, names: list[str]) -> Iterator[tuple[pa.Table, float]]:
    """The named columns, each time with the share of the file that has been read."""
    with _opened(file) as parquet:
        rows = 0
        for batch in parquet.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
            batch.validate(full=True)
            rows += len(batch)
            yield pa.table(batch).flatten(), rows / parquet.metadata.num_rows
        if rows != parquet.metadata.num_rows:
            raise BadDump(f"is damaged: only {rows:,} of its rows can be read. {COPY_AGAIN}")
