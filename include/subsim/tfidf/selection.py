"""Which subreddits a period includes, and why each other one is left out."""

from pathlib import Path

import polars as pl

from subsim.dump_names import DumpKind
from subsim.errors import SubsimError
from subsim.periods import by_month, by_period
from subsim.store.files import part, scan
from subsim.store.plan import Plan
from subsim.tfidf.limits import check_panel, check_release


def activity(plan: Plan, weeks: dict[str, list[int]]) -> pl.DataFrame:
    """Every subreddit in these months, with its comments in the given weeks of each."""

    def in_month(month: str) -> pl.LazyFrame:
        n = pl.col("n") * pl.col("week_index").is_in(weeks[month])
        rows = scan(plan.months["comments"][month].files("activity"))
        return rows.select("subreddit_key", "subreddit", n_comments=n, n_comments_held="n")

    return pl.concat(map(in_month, weeks)).group_by("subreddit", "subreddit_key").sum().collect()


def _rated(plan: Plan, kind: DumpKind, seen: pl.DataFrame) -> pl.DataFrame:
    """Each subreddit's rows that say whether they are over_18, and how many are."""
    files = [file for month in plan.months[kind].values() for file in month.files("activity")]
    none = pl.LazyFrame(schema={"subreddit": pl.String, "rated": pl.Int64, "over_18": pl.Int64})
    rows = (scan(files) if files else none).filter(pl.col("rated") > 0)
    rows = rows.join(seen.lazy(), "subreddit", "semi")
    return rows.group_by("subreddit").agg(pl.sum("rated", "over_18")).collect(engine="streaming")


def with_reddits_marks(plan: Plan, seen: pl.DataFrame) -> pl.DataFrame:
    """Add `n_submissions`, `nsfw` by those, and `over18` by the subreddit's own metadata."""
    rated, over_18 = pl.col("rated"), pl.col("over_18")
    submissions = _rated(plan, "submissions", seen).select(
        "subreddit", n_submissions=rated, nsfw=2 * over_18 >= rated
    )
    metadata = _rated(plan, "subreddits", seen).select("subreddit", over18=over_18 > 0)
    return seen.join(submissions, "subreddit", "left").join(metadata, "subreddit", "left")


def choose(plan: Plan, seen: pl.DataFrame, top_n: int) -> pl.DataFrame:
    """Add each subreddit's rank and the first reason, if any, to leave it out. Sort by name."""
    n, reason, settings = pl.col("n_comments"), pl.col("excluded_reason"), plan.settings
    by_size = plan.cohort is None
    reasons = {
        "outside_period": n == 0,
        "not_in_list": ~pl.col("subreddit").is_in(plan.cohort or []) & (not by_size),
        "nsfw": pl.col("adult") if settings.exclude_nsfw else False,
        "too_few_comments": (n < settings.min_comments) & by_size,
        "too_few_authors": pl.col("n_authors") < settings.min_authors,
    }
    first_reason = pl.coalesce(pl.when(holds).then(pl.lit(why)) for why, holds in reasons.items())
    past_top_n = (reason.is_null().cum_sum() > top_n) & by_size
    return (
        seen.sort(-n, "subreddit")
        .with_row_index("comments_rank", 1)
        .with_columns(excluded_reason=first_reason)
        .with_columns(reason.fill_null(pl.when(past_top_n).then(pl.lit("below_top_n"))))
        .with_columns(included=reason.is_null())
        .sort("subreddit")
    )


def seen_subreddits(plan: Plan) -> pl.DataFrame:
    """Every subreddit held, with its comments in the period."""
    if not plan.active_weeks:
        raise plan.empty_period()
    period = by_month(plan.period)
    return activity(plan, {month: period.get(month, []) for month in plan.months["comments"]})


def select_subreddits(plan: Plan, seen: pl.DataFrame) -> pl.DataFrame:
    subreddits = choose(plan, seen, plan.settings.top_n)
    if not subreddits["included"].any():
        raise SubsimError(_why_none(plan, subreddits))
    n_included = int(subreddits["included"].sum())
    check_release(plan, n_included, int(subreddits.filter("included")["n_comments"].sum()))
    if unit := plan.settings.panel_by:
        check_panel(n_included, len(by_period(plan.active_weeks, unit)))
    return subreddits


def refuse_impossible(plan: Plan) -> None:
    """Raise now if no subreddit can be included, or if the release cannot fit."""
    unknown = {"adult": pl.lit(None, pl.Boolean), "n_authors": pl.lit(None, pl.Int64)}
    select_subreddits(plan, seen_subreddits(plan).with_columns(**unknown))


def _why_none(plan: Plan, subreddits: pl.DataFrame) -> str:
    settings, reasons = plan.settings, set(subreddits["excluded_reason"])
    none = "No subreddit is left to include"
    if "too_few_authors" in reasons:
        return f"{none}: none has {settings.min_authors:,} known authors. Lower min_authors."
    if "nsfw" in reasons:
        return f"{none}: all that qualify are adult. Turn exclude_nsfw off."
    if plan.cohort is not None:
        return (
            f"None of the {len(plan.cohort):,} names in {settings.included_subreddits} is a "
            "subreddit with comments in the period. Check the list."
        )
    return (
        f"{none}: the largest has {subreddits['n_comments'].max()!s} comments. Lower "
        f"min_comments, which is {settings.min_comments}, or add dumps."
    )


def lasting_facts(selection: pl.DataFrame) -> pl.DataFrame:
    """In a part of the period, language, adult marks and min_authors still go by the whole."""
    return selection.select("subreddit", "^.*language$", "n_authors", "^adult$")


def selection_file(folder: Path) -> Path:
    """Every subreddit seen, with all that the TF-IDF stage knows of it."""
    return part(folder, "selection")
