"""The same comments in other layouts, and in thousands of files."""

import shutil
import sys
from compression import zstd
from pathlib import Path

import builds
import duckdb
import numpy as np
import polars as pl
from timing import timed

from ingest import FIELDS, unpacked
from subsim.periods import month_name, month_number

INGEST = Path(__file__).parent.parent / "jobs" / "ingest.py"
MONTHS = 120


def _ingest(name: str, dumps: Path, scratch: Path) -> None:
    command = [sys.executable, INGEST, dumps, "--home", scratch / "home"]
    seconds, samples = timed(builds.watch, command, log := scratch / "ingest.log")
    held = next(line for line in log.read_text().splitlines() if line.startswith("Comments held"))
    peak = max(use.memory for use in samples) / 2**30
    print(f"{name:<22}{seconds:8.1f} s {peak:6.2f} GiB   {held}", flush=True)
    shutil.rmtree(scratch / "home")


def convert(dumps: Path, folder: Path, suffix: str, columns: str) -> Path:
    folder.mkdir()
    for name, pipe in unpacked(dumps):
        rows = f"SELECT {columns} FROM read_ndjson('/dev/fd/{pipe.fileno()}')"
        duckdb.connect().execute(f"COPY ({rows}) TO '{folder / name}.{suffix}'")
    return folder


def formats(dumps: Path, scratch: Path) -> None:
    """The whole `ingest` stage, with start-up."""
    _ingest("zstd", dumps, scratch)
    for suffix, width, columns in [
        ("parquet", "every field", "*"),
        ("csv", "every field", "*"),
        ("csv", "5 fields", ", ".join(FIELDS)),
    ]:
        folder = convert(dumps, scratch / "converted", suffix, columns)
        _ingest(f"{suffix}, {width}", folder, scratch)
        shutil.rmtree(folder)


def spread_over_months(dumps: Path) -> pl.DataFrame:
    schema = dict.fromkeys(FIELDS, pl.String)
    rows = pl.concat(pl.read_ndjson(pipe.read(), schema=schema) for _, pipe in unpacked(dumps))
    months = [month_name(month_number("2013-01") + n) for n in range(MONTHS)]
    rng = np.random.default_rng(0)
    month = pl.Series(months)[rng.integers(MONTHS, size=len(rows))]
    start = month.str.to_datetime("%Y-%m").dt.epoch("s")
    created = start + rng.integers(28 * 86_400, size=len(rows))
    return rows.with_columns(month=month, created_utc=created).sort("created_utc")


def write_files(rows: pl.DataFrame, names: pl.Expr, folder: Path) -> Path:
    folder.mkdir()
    for (name,), its_rows in rows.with_columns(file=names).group_by("file"):
        (folder / str(name)).write_bytes(zstd.compress(its_rows[FIELDS].write_ndjson().encode()))
    return folder


def by_subreddit(rows: pl.DataFrame, files: int) -> pl.Expr:
    """Files alike in size, each of a few subreddits or a part of one, and each spanning years."""
    place = pl.col("subreddit").rank("ordinal").cast(pl.Int64) - 1
    return pl.format("part{}_comments.zst", place * files // len(rows))


def many_files(dumps: Path, scratch: Path) -> None:
    rows = spread_over_months(dumps)
    layouts = {f"{MONTHS} monthly dumps": pl.format("RC_{}.zst", "month")}
    layouts |= {f"{files:,} files": by_subreddit(rows, files) for files in (5_000, 50_000)}
    for name, names in layouts.items():
        print(f"-- {name}")
        builds.build(write_files(rows, names, scratch / "files"), scratch / "home", builds.CORE)
        print(f"files in the store: {sum(p.is_file() for p in scratch.glob('home/store/**/*')):,}")
        shutil.rmtree(scratch / "files")
        shutil.rmtree(scratch / "home")
