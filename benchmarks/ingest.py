"""Dumps to Parquet grouped by subreddit. The peers refuse long windows, so `zstd` feeds them."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import duckdb
import polars as pl
from timing import job_seconds, report, timed

FIELDS = ("id", "subreddit", "author", "body", "created_utc")


def unpacked(dumps: Path) -> Iterator[tuple[str, IO[bytes]]]:
    for path in sorted(dumps.glob("RC_*.zst")):
        with subprocess.Popen(["zstd", "-dc", "--long=31", path], stdout=subprocess.PIPE) as zstd:
            assert zstd.stdout
            yield path.stem, zstd.stdout


def unpacking_seconds(dumps: Path) -> float:
    """The floor for one dump, which cannot be unpacked from its middle."""
    command = ["zstd", "-dc", "--long=31", *dumps.glob("RC_*.zst")]
    return timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))[0]


def unpacking(dumps: Path, scratch: Path) -> None:
    print(f"zstd -dc: {unpacking_seconds(dumps):.1f} s")


def with_duckdb(dumps: Path, out: Path) -> None:
    columns = dict.fromkeys(FIELDS, "VARCHAR") | {"created_utc": "DOUBLE"}
    for name, pipe in unpacked(dumps):
        duckdb.sql(
            f"""SELECT id, lower(subreddit) AS subreddit, lower(author) AS author, body,
                       created_utc::BIGINT AS created
                FROM read_ndjson('/dev/fd/{pipe.fileno()}', columns = {columns}) ORDER BY 2"""
        ).write_parquet(str(out / f"{name}.parquet"), compression="zstd")


def with_polars(dumps: Path, out: Path) -> None:
    for name, pipe in unpacked(dumps):
        held: list[pl.DataFrame] = []
        while block := pipe.read(32 << 20):
            schema = dict.fromkeys(FIELDS, pl.String)
            held.append(pl.read_ndjson(block + pipe.readline(), schema=schema))
        pl.concat(held).select(
            "id",
            pl.col("subreddit", "author").str.to_lowercase(),
            "body",
            created=pl.col("created_utc").cast(pl.Float64).cast(pl.Int64),
        ).sort("subreddit").write_parquet(out / f"{name}.parquet", compression_level=1)


def digest(files: list[Path]) -> int:
    row = pl.struct("id", "subreddit", "author", "body", "created").hash()
    return pl.scan_parquet(files).select(row.bitwise_xor()).collect().item()


def compare(dumps: Path, scratch: Path) -> None:
    comments = scratch / "comments"  # the peers read no submissions, so neither does subsim
    comments.mkdir()
    for path in dumps.glob("RC_*.zst"):
        (comments / path.name).symlink_to(path)
    ours = job_seconds(comments, scratch / "ingest", "ingest")["ingest: reading dumps"]
    stored = scratch.glob("ingest/store/sources/*/*.parquet")
    expected = digest([path for path in stored if not path.name.startswith("set_aside")])
    shutil.rmtree(scratch / "ingest")
    report("subsim", ours, ours)
    report("zstd -dc", unpacking_seconds(dumps), ours)
    for name, peer in {"DuckDB": with_duckdb, "Polars": with_polars}.items():
        (out := scratch / name).mkdir()
        seconds, _ = timed(peer, dumps, out)
        assert digest(list(out.iterdir())) == expected
        report(name, seconds, ours, "same rows")
        shutil.rmtree(out)
