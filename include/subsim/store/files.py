"""Reading and writing the files inside a partition.

Tables are sorted by a 64-bit key and cut into small row groups. A task that wants one range of
keys then reads little else, so the files themselves do the work of a shuffle.
"""

import io
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from subsim.release.contracts import CONTRACTS
from subsim.release.parquet import ROW_GROUP, SORTED_BY, SORTED_ROW_GROUP, writer_options
from subsim.store.durable import replacing


def part(folder: Path, name: str, number: int | str = 0) -> Path:
    return folder / f"{name}.{number:0>5}.parquet"


def file_number(first_row: int, week: date | None = None) -> str:
    """What tells apart the files of one published table."""
    return f"{week}.{first_row:07}" if week else f"{first_row:07}"


def write_frame(frame: pl.DataFrame, path: Path, group_rows: int = 32_768) -> Path:
    # Through memory, so that a full disk is an OSError, which Polars would hide in one of its own.
    packed = io.BytesIO()
    frame.write_parquet(packed, compression_level=1, row_group_size=group_rows)
    with replacing(path) as unfinished:
        unfinished.write_bytes(packed.getbuffer())
    return path


def scan(paths: Path | Sequence[Path], file_column: str | None = None, **how: Any) -> pl.LazyFrame:
    listed = [paths] if isinstance(paths, Path) else list(paths)
    return pl.scan_parquet(
        listed, glob=False, hive_partitioning=False, include_file_paths=file_column, **how
    )


def write_table(
    rows: pl.DataFrame, name: str, folder: Path, number: int | str = 0, sort_by: str | None = None
) -> Path:
    """Write one file of a published table, in its contract's schema."""
    schema = CONTRACTS[name].schema
    if sort_by:
        rows = rows.sort(sort_by, maintain_order=True)
        schema = schema.with_metadata({SORTED_BY: sort_by})
    table = rows.select(schema.names).to_arrow().cast(schema)
    path = part(folder, name, number)
    with replacing(path) as unfinished:
        pq.write_table(
            table,
            unfinished,
            SORTED_ROW_GROUP if sort_by else ROW_GROUP,
            **writer_options(name, schema.names),
        )
    return path


def empty_table(name: str) -> pl.DataFrame:
    return pl.DataFrame(pa.Table.from_batches([], CONTRACTS[name].schema))
