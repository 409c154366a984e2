"""Which subreddits a period includes, and why each other one is left out."""

from functools import lru_cache

import polars as pl

from subsim.errors import SubsimError
from subsim.periods import Cell, by_month
from subsim.stages.limits import check_release
from subsim.stages.plan import Plan
from subsim.store.files import scan


def activity(plan: Plan, cells: dict[str, list[int]]) -> pl.DataFrame:
    """Every subreddit in these months, with its comments in the given cells of each."""
    months = [
        scan(plan.months["comments"][month].files("activity")).select(
            "subreddit_key", "subreddit", n_comments=pl.col("n") * pl.col("cell").is_in(indexes)
        )
        for month, indexes in cells.items()
    ]
    return pl.concat(months).group_by("subreddit", "subreddit_key").sum().collect()


def nsfw_flags(plan: Plan) -> pl.DataFrame:
    files = [f for month in plan.months["submissions"].values() for f in month.files("activity")]
    if not files:
        return pl.DataFrame(schema={"subreddit": pl.String, "nsfw": pl.Boolean})
    mostly_adult = 2 * pl.col("over_18").sum() >= pl.col("n").sum()
    return scan(files).group_by("subreddit").agg(nsfw=mostly_adult).collect()


def choose(plan: Plan, seen: pl.DataFrame, nsfw: pl.DataFrame, top_n: int) -> pl.DataFrame:
    """`seen` in name order, with each subreddit's rank and the first reason that leaves it out."""
    n, reason = pl.col("n_comments"), pl.col("excluded_reason")
    by_size = plan.cohort is None
    first_reason = (
        pl.when(n == 0)
        .then(pl.lit("outside_period"))
        .when(~pl.col("subreddit").is_in(plan.cohort or []) & (not by_size))
        .then(pl.lit("not_in_list"))
        .when(pl.col("nsfw") & plan.settings.exclude_nsfw)
        .then(pl.lit("nsfw"))
        .when((n < plan.settings.min_comments) & by_size)
        .then(pl.lit("too_few_comments"))
    )
    past_top_n = (reason.is_null().cum_sum() > top_n) & by_size
    return (
        seen.join(nsfw, "subreddit", "left")
        .sort(-n, "subreddit")
        .with_row_index("comments_rank", 1)
        .with_columns(excluded_reason=first_reason)
        .with_columns(reason.fill_null(pl.when(past_top_n).then(pl.lit("below_top_n"))))
        .with_columns(included=reason.is_null())
        .sort("subreddit")
    )


def active_cells(plan: Plan) -> list[Cell]:
    """The period's cells that hold a comment."""
    active = {
        (month, cell)
        for month, partition in plan.months["comments"].items()
        for _, cell, profile, _ in partition.summary()["kept"]
        if not profile
    }
    return [cell for cell in plan.cells if (cell.month, cell.index) in active]


@lru_cache(maxsize=1)
def select_subreddits(plan: Plan) -> pl.DataFrame:
    settings, months = plan.settings, list(plan.months["comments"])
    if not active_cells(plan):
        raise plan.empty_period()
    period = by_month(plan.cells)
    cells = {month: period.get(month, []) for month in months}
    subreddits = choose(plan, activity(plan, cells), nsfw_flags(plan), settings.top_n)
    if not subreddits["included"].any():
        raise SubsimError(
            f"None of the {len(plan.cohort):,} names in {settings.included_subreddits} is a "
            "subreddit with comments in the period. Check the list."
            if plan.cohort is not None
            else f"No subreddit is left to include: the largest has "
            f"{subreddits['n_comments'].max()!s} comments. Lower min_comments, which is "
            f"{settings.min_comments}, or add dumps."
        )
    check_release(plan, int(subreddits["included"].sum()))
    return subreddits
