"""Reading a month's comments, each once, a piece at a time."""

import calendar
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from subsim.kernels.counting import DELETED
from subsim.kernels.keys import (
    BUCKETS,
    KeyRange,
    bucket_of,
    bucket_ranges,
    key_of,
    keys_of,
    parts_for,
)
from subsim.kernels.speakers import NOBODY, footer_keys
from subsim.kernels.text import PLACEHOLDERS
from subsim.periods import cells_of
from subsim.store.files import scan

ROW_BYTES = 60  # what a comment weighs in memory, besides its body
IS_PROFILE = pl.col("subreddit").str.starts_with("u_")
IS_AUTHORLESS = pl.col("author") == DELETED
WEEK_SECONDS = 7 * 86_400
# Rows are copies of one comment if all three agree. Extracts may number their own rows from 0.
IDENTITY = ["id_key", "subreddit_key", "created"]
NO_AUTHOR = ["none", "[removed]"]  # what scripts write for a deleted account
SHARED_ACCOUNT = r"^automoderator$|-modteam$"
STORED = {
    **dict.fromkeys(["subreddit_key", "created", "body_key", "source", "line"], pl.Int64),
    **dict.fromkeys(["subreddit", "id", "author", "body"], pl.String),
    "body_bytes": pl.UInt32,
    "over_18": pl.Boolean,
    "official": pl.Boolean,  # made as a moderator or admin; a source of format 1 does not say
}


def scan_comments(files: list[Path]) -> pl.LazyFrame:
    """Stored rows, with the several ways of writing an id or a missing author made one."""
    author = pl.col("author")
    return (
        scan(files, schema=STORED, missing_columns="insert")
        .with_columns(
            pl.col("id").str.strip_prefix("t1_").str.strip_prefix("t3_"),
            author=pl.when(author.is_in(NO_AUTHOR)).then(pl.lit(DELETED)).otherwise(author),
        )
        .with_columns(id_key=key_of("id"))
    )


def is_placeholder() -> pl.Expr:
    return pl.col("body_key").is_in(keys_of(pl.Series(PLACEHOLDERS)).tolist())


def _template_key() -> pl.Expr:
    """Who wrote a comment with no author: copies, and bots' comments with one footer, are alike."""
    anonymous = pl.when(IS_AUTHORLESS).then("body")
    return anonymous.map_batches(footer_keys, pl.Int64, is_elementwise=True).fill_null(
        pl.col("body_key")
    )


def weight_by_bucket(subreddit_keys: pl.Series, weights: pl.Series) -> np.ndarray:
    return np.bincount(bucket_of(subreddit_keys.to_numpy()), weights.to_numpy(), BUCKETS)


@dataclass(frozen=True)
class Piece:
    """Whole subreddits or, where one is too large, some of its authors."""

    subreddits: KeyRange = KeyRange()  # noqa: RUF009
    share: int = 0
    shares: int = 1


def pieces(bytes_by_bucket: np.ndarray, limit: int) -> list[Piece]:
    return [
        Piece(subreddits, share, shares)
        for subreddits, weight in bucket_ranges(bytes_by_bucket, limit)
        for shares in [parts_for(weight / 1.25, limit)]
        for share in range(shares)
    ]


@dataclass(frozen=True)
class Month:
    name: str
    files: list[Path]  # from every source
    repeats: list[Path]

    def read(self, piece: Piece, anonymous_voice: pl.Expr) -> pl.LazyFrame:
        """The stored columns, with each comment's `cell`, `voice` and whether it is an `echo`."""
        inside = piece.subreddits.holds("subreddit_key")
        repeats = scan(self.repeats).filter(inside).group_by("source", "line")
        start = calendar.timegm(cells_of(self.name)[0].week.timetuple())
        comments = (
            scan_comments(self.files)
            .filter(inside)
            .with_columns(
                cell=(pl.col("created") - start) // WEEK_SECONDS,
                voice=pl.when(IS_AUTHORLESS).then(anonymous_voice).otherwise(key_of("author")),
            )
        )
        if piece.shares > 1:
            comments = comments.filter(pl.col("voice") % piece.shares == piece.share)
        return (
            comments.join(repeats.agg(pl.col("duplicate").any()), ["source", "line"], "left")
            .filter(~pl.col("duplicate").fill_null(False))
            .with_columns(echo=pl.col("duplicate").is_not_null())
        )

    def speech(self, piece: Piece, excluded_authors: list[str]) -> pl.LazyFrame:
        """The comments that give terms and authorship, each with its `speaker`."""
        author = pl.col("author")
        excluded = author.is_in(excluded_authors) | author.str.contains(SHARED_ACCOUNT)
        # Half of the key is plenty to tell a term's few speakers apart. It is never NOBODY.
        speaker = pl.col("voice").cast(pl.Int32, wrap_numerical=True) | 1
        return (
            self.read(piece, _template_key())
            .filter(~excluded, ~IS_PROFILE)
            .with_columns(
                body=pl.when("official").then(pl.lit("")).otherwise("body"),
                speaker=pl.when(IS_AUTHORLESS & pl.col("echo")).then(NOBODY).otherwise(speaker),
            )
        )
