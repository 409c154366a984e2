"""Reading a month's comments, without duplicates, one shard at a time."""

import calendar
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from subsim.hashing.keys import KeyRange, bucket_ranges, key_of, keys_of, parts_for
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
SMALL_MONTHS = "small-months"  # the name of the files that a source's small months share
STORED = {
    **dict.fromkeys(["subreddit_key", "created", "body_key", "source", "line"], pl.Int64),
    **dict.fromkeys(["subreddit", "id", "author", "body"], pl.String),
    "body_bytes": pl.UInt32,
    "over_18": pl.Boolean,
    "official": pl.Boolean,  # made as a moderator or admin; a source of format 1 does not say
}


def write_comments(rows: pl.DataFrame, path: Path, by: str, group_rows: int = 8192) -> Path:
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


@dataclass(frozen=True)
class MonthShard:
    """One task's part of a month: whole subreddits, or some authors of a very large one."""

    subreddits: KeyRange = KeyRange()  # noqa: RUF009
    share: int = 0
    shares: int = 1


def shards(bytes_by_bucket: np.ndarray, limit: int) -> list[MonthShard]:
    return [
        MonthShard(subreddits, share, shares)
        for subreddits, weight in bucket_ranges(bytes_by_bucket, limit)
        for shares in [parts_for(weight / 1.25, limit)]
        for share in range(shares)
    ]


@dataclass(frozen=True)
class MonthComments:
    name: str
    files: list[Path]  # from every source
    repeats: list[Path]

    def read(self, shard: MonthShard, anonymous_key: pl.Expr, sample: float) -> pl.LazyFrame:
        """The stored columns, plus `week_index`, `speaker_key` and `is_copied_text`."""
        inside = shard.subreddits.holds("subreddit_key")
        repeats = scan(self.repeats).filter(inside).group_by("source", "line")
        speaker = pl.when(IS_AUTHORLESS).then(anonymous_key).otherwise(key_of("author"))
        comments = scan_comments(self.files).filter(inside)
        if sample < 1:  # first, so that no work goes on the others
            draw = pl.col("id_key").reinterpret(signed=False).cast(pl.Float64)
            comments = comments.filter(draw <= sample * 2.0**64)
        comments = comments.with_columns(week_index=week_index(self.name), speaker_key=speaker)
        if shard.shares > 1:
            comments = comments.filter(pl.col("speaker_key") % shard.shares == shard.share)
        return (
            comments.join(repeats.agg(pl.col("duplicate").any()), ["source", "line"], "left")
            .filter(~pl.col("duplicate").fill_null(False))
            .with_columns(is_copied_text=pl.col("duplicate").is_not_null())
        )
