"""Resolve each month's repeats, count its subreddits, and check it."""

from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from subsim.dump_names import DumpKind
from subsim.ingest.comments import (
    IS_AUTHORLESS,
    IS_PROFILE,
    ROW_BYTES,
    MonthComments,
    MonthShard,
    is_placeholder,
    shards,
)
from subsim.ingest.repeats import Search, find_repeats
from subsim.quality.months import MonthFacts, check_months
from subsim.runtime.tasks import Runner, run_grouped
from subsim.store.files import part, write_frame
from subsim.store.plan import Plan


def _count_activity(month: MonthComments, shard: MonthShard, path: Path) -> pl.DataFrame:
    """Write the shard's comments by subreddit and week. Return its totals by source and day."""
    rows = month.read(shard, anonymous_key=pl.col("id_key")).select(
        *("subreddit_key", "subreddit", "week_index", "source", "created", "body_bytes", "over_18"),
        placeholders=is_placeholder(),
        authorless=IS_AUTHORLESS,
        null_fields=pl.any_horizontal(pl.col("id", "subreddit", "author", "created").is_null()),
    )
    comments, day = rows.collect(), pl.col("created") // 86_400
    by_subreddit = comments.filter(~IS_PROFILE).group_by("subreddit_key", "week_index")
    activity = by_subreddit.agg(
        pl.col("subreddit").first(),
        pl.col("over_18").sum().cast(pl.Int64),
        n=pl.len().cast(pl.Int64),
        bytes=(pl.col("body_bytes").cast(pl.Int64) + ROW_BYTES).sum(),
    )
    write_frame(activity, path)
    return comments.group_by("source", "week_index", profile=IS_PROFILE, day=day).agg(
        pl.col("placeholders", "authorless", "null_fields").sum().cast(pl.Int64),
        kept=pl.len().cast(pl.Int64),
        first_time=pl.col("created").min(),
        last_time=pl.col("created").max(),
    )


def _summary(
    plan: Plan, kind: DumpKind, name: str, totals: pl.DataFrame, duplicates: pl.DataFrame
) -> dict[str, Any]:
    kept, repeated = int(totals["kept"].sum()), int(duplicates["duplicates"].sum())
    facts = totals.select(
        pl.col("kept", "placeholders", "authorless", "null_fields").sum(),
        pl.col("first_time").min(),
        pl.col("last_time").max(),
        days_with_comments=pl.col("day").n_unique(),
        month=pl.lit(name),
        rows_ingested=sum(source.rows[name] for source in plan.sources[kind][name]),
        rows_stored=kept + repeated,
        duplicates=repeated,
    )
    return {
        "facts": facts.row(0, named=True),
        "duplicates": duplicates.group_by("source").sum().rows(),
        "kept": totals.group_by("source", "week_index", "profile").agg(pl.col("kept").sum()).rows(),
    }


def source_files(plan: Plan, kind: DumpKind, name: str) -> list[Path]:
    sources = plan.sources[kind][name]
    return [path for source in sources for path in plan.store.source(source.id).files(name)]


def resolve_months(plan: Plan, run: Runner) -> dict[str, int]:
    drafts = {
        (kind, name): plan.store.draft()
        for kind, months in plan.months.items()
        for name, partition in months.items()
        if not partition.done
    }
    searches = {
        draft: Search(
            source_files(plan, kind, name),
            sum(source.rows[name] for source in plan.sources[kind][name]),
        )
        for (kind, name), draft in drafts.items()
    }
    found = find_repeats(searches, scratch := plan.store.draft(), plan.sizes, run)
    plan.store.discard(scratch)

    tasks, written = {}, {}
    for (kind, name), draft in drafts.items():
        month = MonthComments(name, searches[draft].files, found[draft].files)
        cut = shards(found[draft].weights, 4 * plan.sizes.text_bytes)
        outs = {part(draft, "activity", n): shard for n, shard in enumerate(cut)}
        tasks[kind, name] = [
            partial(_count_activity, month, shard, out) for out, shard in outs.items()
        ]
        written[kind, name] = [*outs, *found[draft].files]
    summaries = {
        key: _summary(plan, *key, pl.concat(totals), found[drafts[key]].duplicates)
        for key, totals in run_grouped(run, "counting comments", tasks).items()
    }

    new: list[MonthFacts] = []
    held: list[MonthFacts] = []
    for name, partition in plan.months["comments"].items():
        known = (summaries.get(("comments", name)) or partition.summary())["facts"]
        (held if partition.done else new).append(
            MonthFacts(**known, complete=plan.is_complete(name))
        )
    if new:
        plan.warnings += check_months(new, held)
    for (kind, name), draft in drafts.items():
        plan.months[kind][name].commit(draft, summaries[kind, name], written[kind, name])
    facts = [summary["facts"] for summary in summaries.values()]
    return {
        "months of comments": len(new),
        "months of submissions": len(drafts) - len(new),
        "rows kept": sum(month["kept"] for month in facts),
        "duplicates": sum(month["duplicates"] for month in facts),
    }
