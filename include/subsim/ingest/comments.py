"""Comments as the store keeps them."""

import calendar
from pathlib import Path

import polars as pl

from subsim.hashing.keys import key_of, keys_of
from subsim.names import DELETED
from subsim.periods import DAY, month_days, weeks_in_month
from subsim.store.files import scan, write_frame

PLACEHOLDERS = ("[deleted]", "[removed]", "[ Removed by Reddit ]", "")
ROW_BYTES = 60  # memory for each comment, besides its body
IS_PROFILE = pl.col("subreddit").str.starts_with("u_")
IS_AUTHORLESS = pl.col("author") == DELETED
WEEK_SECONDS = 7 * 86_400
# Rows are copies of one comment if all three agree. Extracts may number their own rows from 0.
IDENTITY = ["id_key", "subreddit_key", "created"]
NO_AUTHOR = ["none", "[removed]"]  # what scripts write for a deleted account
GROUP_ROWS = 8192
SMALL_MONTHS = "small-months"  # the name of the files that a source's small months share
STORED = {
    **dict.fromkeys(["subreddit_key", "created", "body_key", "source", "line"], pl.Int64),
    **dict.fromkeys(["subreddit", "id", "author", "body"], pl.String),
    "body_bytes": pl.UInt32,
    "over_18": pl.Boolean,
    "official": pl.Boolean,  # made as a moderator or admin; a source of format 1 does not say
}


def write_comments(rows: pl.DataFrame, path: Path, by: str, group_rows: int = GROUP_ROWS) -> Path:
    return write_frame(rows.rechunk()[rows[by].arg_sort()], path, group_rows)


def in_months(first: str, last: str) -> pl.Expr:
    days = month_days(first)[0], month_days(last)[-1] + DAY
    start, end = (calendar.timegm(day.timetuple()) for day in days)
    return pl.col("created").is_between(start, end, closed="left")


def week_index(month: str) -> pl.Expr:
    start = calendar.timegm(weeks_in_month(month)[0].monday.timetuple())
    return (pl.col("created") - start) // WEEK_SECONDS


def scan_comments(files: list[Path]) -> pl.LazyFrame:
    """Stored rows, with the several ways of writing an id or a missing author made one."""
    author = pl.col("author")
    rows = scan(files, schema=STORED, missing_columns="insert").with_columns(
        pl.col("id").str.strip_prefix("t1_").str.strip_prefix("t3_"),
        author=pl.when(author.is_in(NO_AUTHOR)).then(pl.lit(DELETED)).otherwise(author),
    )
    return rows.with_columns(id_key=key_of("id"))


def is_placeholder() -> pl.Expr:
    return pl.col("body_key").is_in(keys_of(pl.Series(PLACEHOLDERS)).tolist())
