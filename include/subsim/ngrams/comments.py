"""The comments that both n-gram passes read: without duplicates, a shard of a month at a time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from subsim.hashing.keys import KeyRange, bucket_ranges, key_of, parts_for, weight_by_bucket
from subsim.ingest.comments import IS_AUTHORLESS, IS_PROFILE, scan_comments, week_index
from subsim.ingest.months import own_files
from subsim.ngrams.speakers import NOBODY, footer_keys
from subsim.store.files import scan
from subsim.store.home import GATHERED
from subsim.store.plan import Plan

SHARED_ACCOUNT = r"^automoderator$|-modteam$"


def _anonymous_key() -> pl.Expr:
    """Comments with no author count as one speaker if they share a body or a bot's footer."""
    footers = (
        pl.when(IS_AUTHORLESS).then("body").map_batches(footer_keys, pl.Int64, is_elementwise=True)
    )
    return footers.fill_null(pl.col("body_key"))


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


def _speaker_key() -> pl.Expr:
    return pl.when(IS_AUTHORLESS).then(_anonymous_key()).otherwise(key_of("author"))


def _read(month: MonthComments, shard: MonthShard, sample: float) -> pl.LazyFrame:
    comments = scan_comments(month.files).filter(shard.subreddits.holds("subreddit_key"))
    if sample < 1:
        draw = pl.col("id_key").reinterpret(signed=False).cast(pl.Float64)
        comments = comments.filter(draw <= sample * 2.0**64)
    if shard.shares > 1:
        comments = comments.filter(_speaker_key() % shard.shares == shard.share)
    comments = comments.filter(~IS_PROFILE).drop("subreddit", "id", "over_18", "body_bytes")
    # In one piece, or each later step would pay its fixed cost for every row group.
    return comments.collect().rechunk().lazy()


def countable_comments(
    month: MonthComments, shard: MonthShard, excluded: list[str], sample: float = 1
) -> pl.DataFrame:
    """The comments that give terms and authorship.

    Each gains `week_index`, `is_copied_text`, `speaker_key` and a shorter `speaker`.
    """
    repeats = scan(month.repeats).filter(shard.subreddits.holds("subreddit_key"))
    repeated = repeats.group_by("source", "line").agg(pl.col("duplicate").any())
    is_excluded = pl.col("author").is_in(excluded) | pl.col("author").str.contains(SHARED_ACCOUNT)
    is_nobody = IS_AUTHORLESS & pl.col("is_copied_text")
    # 32 bits are plenty to tell a term's few speakers apart. An odd number is never NOBODY.
    speaker = pl.col("speaker_key").cast(pl.Int32, wrap_numerical=True) | 1
    return (
        _read(month, shard, sample)
        .join(repeated, ["source", "line"], "left", maintain_order="left")
        .filter(~pl.col("duplicate").fill_null(False), ~is_excluded)
        .with_columns(
            week_index=week_index(month.name),
            is_copied_text=pl.col("duplicate").is_not_null(),
            speaker_key=_speaker_key(),
        )
        .with_columns(
            body=pl.when("official").then(pl.lit("")).otherwise("body"),
            speaker=pl.when(is_nobody).then(NOBODY).otherwise(speaker),
        )
        .drop("source", "line", "duplicate", "official", "body_key")
        .collect()
    )


def month_in_shards(
    plan: Plan, name: str, share: float = 1
) -> tuple[MonthComments, list[MonthShard]]:
    """Shards of a size that suits tasks which each keep `share` of the text."""
    held = plan.months["comments"][name]
    activity = scan(held.files("activity")).select("subreddit_key", "bytes").collect()
    files = [*own_files(plan, "comments", name), *held.files(GATHERED)]
    month = MonthComments(name, files, held.files("repeats"))
    weights, usual = weight_by_bucket(*activity), plan.sizes.text_bytes
    # At least two shards unless the month is small, so that it keeps two cores busy.
    limit = np.clip(weights.sum() // 2 + 1, usual // 4, usual)
    # Every shard opens every file. A large month has hundreds, so it gets larger shards.
    limit = max(limit, min(weights.sum() // 16, usual * min(4, 2 / share)))
    cut = shards(weights, int(limit))
    return month, cut or [MonthShard()]  # a month may hold nothing but profile pages
