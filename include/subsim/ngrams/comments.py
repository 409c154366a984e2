"""The comments that both n-gram passes read."""

import numpy as np
import polars as pl

from subsim.hashing.keys import weight_by_bucket
from subsim.ingest.comments import IS_AUTHORLESS, IS_PROFILE, MonthComments, MonthShard, shards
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


def countable_comments(
    month: MonthComments, shard: MonthShard, excluded: list[str], sample: float = 1
) -> pl.LazyFrame:
    """The comments that give terms and authorship, each with its `speaker`."""
    is_excluded = pl.col("author").is_in(excluded) | pl.col("author").str.contains(SHARED_ACCOUNT)
    is_nobody = IS_AUTHORLESS & pl.col("is_copied_text")
    # 32 bits are plenty to tell a term's few speakers apart. An odd number is never NOBODY.
    speaker = pl.col("speaker_key").cast(pl.Int32, wrap_numerical=True) | 1
    comments = month.read(shard, _anonymous_key(), sample).filter(~is_excluded, ~IS_PROFILE)
    return comments.with_columns(
        body=pl.when("official").then(pl.lit("")).otherwise("body"),
        speaker=pl.when(is_nobody).then(NOBODY).otherwise(speaker),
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
