"""Counting a month's comments by subreddit, by source and by day.

All stored rows are counted while their ids are listed. Duplicates are counted once they are found,
as negative, so that the month need not be read again.
"""

from pathlib import Path

import polars as pl

from subsim.ingest.comments import IS_AUTHORLESS, IS_PROFILE, ROW_BYTES, is_placeholder, week_index
from subsim.ingest.completeness import DAY_SECONDS
from subsim.store.files import part, scan, write_frame

BY_SOURCE = ["source", "week_index", "profile"]


def _by_source(counted: Path) -> Path:
    return counted.with_suffix(".by-source")


def traits() -> list[pl.Expr]:
    """What is counted of a stored row, besides its subreddit, source and time."""
    has_null = pl.any_horizontal(pl.col("id", "subreddit", "author", "created").is_null())
    return [
        pl.col("body_bytes"),
        pl.col("over_18"),
        IS_PROFILE.alias("profile"),
        is_placeholder().alias("is_placeholder"),
        IS_AUTHORLESS.alias("is_authorless"),
        has_null.alias("has_null"),
    ]


def count_activity(rows: pl.DataFrame, month: str, sign: int, out: Path) -> pl.DataFrame:
    """Write each week's counts by subreddit, and beside them by source. Return those by day."""

    def total(values: pl.Expr) -> pl.Expr:
        return sign * values.cast(pl.Int64).sum()

    rows, n = rows.with_columns(week_index=week_index(month)), sign * pl.len().cast(pl.Int64)
    by_week = rows.lazy().filter(~pl.col("profile")).group_by("subreddit_key", "week_index")
    by_subreddit = by_week.agg(
        pl.col("subreddit").first(),
        over_18=total(pl.col("over_18")),
        rated=total(pl.col("over_18").is_not_null()),
        n=n,
        bytes=total(pl.col("body_bytes") + ROW_BYTES),
    )
    write_frame(by_subreddit.collect(), out)
    write_frame(rows.group_by(BY_SOURCE).agg(n=n), _by_source(out))
    day = pl.col("created") // DAY_SECONDS
    return rows.group_by("week_index", "profile", day=day).agg(
        kept=n,
        placeholders=total(pl.col("is_placeholder")),
        authorless=total(pl.col("is_authorless")),
        null_fields=total(pl.col("has_null")),
        first_time=pl.col("created").min(),
        last_time=pl.col("created").max(),
    )


def write_activity(counted: list[Path], folder: Path) -> list[Path]:
    """Add up the counts of all of a month's tasks."""
    by_week = scan(counted).group_by("subreddit_key", "week_index")
    by_source = scan(list(map(_by_source, counted))).group_by(BY_SOURCE)
    tables = {
        "activity": by_week.agg(pl.max("subreddit"), pl.sum("over_18", "rated", "n", "bytes")),
        "kept": by_source.agg(pl.sum("n")).filter(pl.col("n") > 0),
    }
    return [
        write_frame(sums.collect(engine="streaming"), part(folder, name))
        for name, sums in tables.items()
    ]
