"""Resolve each month's repeats, count its subreddits, and check it."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from subsim.dump_names import DumpKind
from subsim.ingest.activity import write_activity
from subsim.ingest.completeness import comments_made
from subsim.ingest.gathering import gather
from subsim.ingest.repeats import Repeats, Search, find_repeats
from subsim.periods import month_days
from subsim.quality.months import MonthFacts, check_months
from subsim.runtime.tasks import Runner
from subsim.store.plan import Plan
from subsim.store.sources import source_number


def _summary(search: Search, repeats: Repeats) -> dict[str, Any]:
    name, totals = search.month, repeats.totals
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


def _searches(plan: Plan, kind: DumpKind, run: Runner) -> Iterator[tuple[Path, Search]]:
    """Each unresolved month, with its draft."""
    drafts = {name: plan.store.draft() for name, held in plan.months[kind].items() if not held.done}
    for name, gathered in gather(plan, kind, drafts, run).items():
        sources = plan.sources[kind][name]
        rows = sum(source.rows[name] for source in sources)
        dated = [source_number(s.sha256) for s in sources if s.days and kind == "comments"]
        files = [*own_files(plan, kind, name), *gathered]
        yield drafts[name], Search(name, files, rows, dated)


def resolve_months(plan: Plan, run: Runner) -> dict[str, int]:
    drafts, searches = {}, {}
    for kind in plan.months:
        for draft, search in _searches(plan, kind, run):
            drafts[kind, search.month], searches[draft] = draft, search
    found = find_repeats(searches, scratch := plan.store.draft(), plan.sizes, run)
    adding = [partial(write_activity, its.activity, draft) for draft, its in found.items()]
    counted = dict(zip(found, run("counting comments", adding), strict=True))
    plan.store.discard(scratch)
    summaries = {key: _summary(searches[draft], found[draft]) for key, draft in drafts.items()}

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
        gathered = [file for file in searches[draft].files if file.parent == draft]
        written = [*gathered, *counted[draft], *found[draft].files]
        plan.months[kind][name].commit(draft, summaries[kind, name], written)
    facts = [summary["facts"] for summary in summaries.values()]
    return {
        "months of comments": len(new),
        "months of submissions": sum(kind == "submissions" for kind, _ in drafts),
        "rows kept": sum(month["kept"] for month in facts),
        "duplicates": sum(month["duplicates"] for month in facts),
    }
