"""Resolve each month's repeats, count its subreddits, and check it."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from itertools import chain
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
from subsim.ingest.completeness import DAY_SECONDS, comments_made
from subsim.ingest.gathering import gather
from subsim.ingest.repeats import Repeats, Search, find_repeats
from subsim.periods import month_days
from subsim.quality.months import MonthFacts, check_months
from subsim.runtime.tasks import Runner, run_grouped
from subsim.store.files import part, write_frame
from subsim.store.plan import Plan
from subsim.store.sources import source_number


def _count_activity(
    month: MonthComments, shard: MonthShard, by_subreddit: Path, by_source: Path
) -> pl.DataFrame:
    """Write the shard's comments in each week. Return its totals by day."""
    rows = month.read(shard, anonymous_key=pl.col("id_key")).select(
        *("subreddit_key", "subreddit", "week_index", "source", "created", "body_bytes", "over_18"),
        placeholders=is_placeholder(),
        authorless=IS_AUTHORLESS,
        null_fields=pl.any_horizontal(pl.col("id", "subreddit", "author", "created").is_null()),
    )
    comments, n = rows.collect(), pl.len().cast(pl.Int64)
    by_week = comments.filter(~IS_PROFILE).group_by("subreddit_key", "week_index")
    activity = by_week.agg(
        pl.col("subreddit").first(),
        pl.col("over_18").sum().cast(pl.Int64),
        rated=pl.col("over_18").count().cast(pl.Int64),
        n=n,
        bytes=(pl.col("body_bytes").cast(pl.Int64) + ROW_BYTES).sum(),
    )
    write_frame(activity, by_subreddit)
    write_frame(comments.group_by("source", "week_index", profile=IS_PROFILE).agg(n=n), by_source)
    day = pl.col("created") // DAY_SECONDS
    return comments.group_by("week_index", profile=IS_PROFILE, day=day).agg(
        pl.col("placeholders", "authorless", "null_fields").sum().cast(pl.Int64),
        kept=n,
        first_time=pl.col("created").min(),
        last_time=pl.col("created").max(),
    )


def _summary(name: str, search: Search, repeats: Repeats, totals: pl.DataFrame) -> dict[str, Any]:
    facts = totals.select(
        pl.col("kept", "placeholders", "authorless", "null_fields").sum(),
        pl.col("first_time").min(),
        pl.col("last_time").max(),
        days_with_comments=pl.col("day").n_unique(),
        month=pl.lit(name),
        rows_ingested=search.rows,
        rows_stored=pl.col("kept").sum() + repeats.duplicates,
        duplicates=repeats.duplicates,
    )
    by_day = dict(totals.group_by("day").agg(pl.col("kept").sum()).rows())
    days = [(day - date(1970, 1, 1)).days for day in month_days(name)]
    return {
        "facts": facts.row(0, named=True),
        "active_weeks": sorted(set(totals.filter(~pl.col("profile"))["week_index"])),
        "held_by_day": [by_day.get(day, 0) for day in days],
        "made_by_day": comments_made(repeats.marks, days),
    }


def own_files(plan: Plan, kind: DumpKind, name: str) -> list[Path]:
    """The sources' files that hold this month alone. The rest of it is gathered."""
    sources = [source for source in plan.sources[kind][name] if source.has_own_files(name)]
    return [path for source in sources for path in plan.store.source(source.id).files(name)]


def _searches(plan: Plan, kind: DumpKind, run: Runner) -> Iterator[tuple[str, Path, Search]]:
    """Each unresolved month, with its draft."""
    drafts = {name: plan.store.draft() for name, held in plan.months[kind].items() if not held.done}
    for name, gathered in gather(plan, kind, drafts, run).items():
        sources = plan.sources[kind][name]
        rows = sum(source.rows[name] for source in sources)
        dated = [source_number(s.sha256) for s in sources if s.days and kind == "comments"]
        yield name, drafts[name], Search([*own_files(plan, kind, name), *gathered], rows, dated)


def resolve_months(plan: Plan, run: Runner) -> dict[str, int]:
    drafts, searches = {}, {}
    for kind in plan.months:
        for name, draft, search in _searches(plan, kind, run):
            drafts[kind, name], searches[draft] = draft, search
    found = find_repeats(searches, scratch := plan.store.draft(), plan.sizes, run)
    plan.store.discard(scratch)

    tasks, written = {}, {}
    for (kind, name), draft in drafts.items():
        month = MonthComments(name, searches[draft].files, found[draft].files)
        cut = shards(found[draft].weights, 4 * plan.sizes.text_bytes)
        outs = [(part(draft, "activity", n), part(draft, "kept", n)) for n in range(len(cut))]
        tasks[kind, name] = [
            partial(_count_activity, month, shard, *out)
            for shard, out in zip(cut, outs, strict=True)
        ]
        gathered = [file for file in month.files if file.parent == draft]
        written[kind, name] = [*gathered, *chain(*outs), *found[draft].files]
    summaries = {
        key: _summary(key[1], searches[drafts[key]], found[drafts[key]], pl.concat(totals))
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
        "months of submissions": sum(kind == "submissions" for kind, _ in drafts),
        "rows kept": sum(month["kept"] for month in facts),
        "duplicates": sum(month["duplicates"] for month in facts),
    }
