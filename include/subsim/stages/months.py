"""Resolve each month's repeats, count its subreddits, and check it."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from subsim.dump_names import Kind
from subsim.quality.months import MonthFacts, check_months
from subsim.stages.plan import Plan
from subsim.stages.repeats import Search, find_repeats
from subsim.store.comments import (
    IS_AUTHORLESS,
    IS_PROFILE,
    ROW_BYTES,
    Month,
    Piece,
    is_placeholder,
    pieces,
    weight_by_bucket,
)
from subsim.store.files import part, scan, write_frame
from subsim.tasks import Runner, run_grouped


def _census(month: Month, piece: Piece, path: Path) -> pl.DataFrame:
    """Write the piece's activity by subreddit and cell. Return its totals by source and day."""
    rows = (
        month.read(piece, anonymous_voice=pl.col("id_key"))
        .select(
            *("subreddit_key", "subreddit", "cell", "source", "created", "body_bytes", "over_18"),
            placeholders=is_placeholder(),
            authorless=IS_AUTHORLESS,
            null_fields=pl.any_horizontal(pl.col("id", "subreddit", "author", "created").is_null()),
        )
        .collect()
    )
    activity = (
        rows.filter(~IS_PROFILE)
        .group_by("subreddit_key", "cell")
        .agg(
            pl.col("subreddit").first(),
            pl.col("over_18").sum().cast(pl.Int64),
            n=pl.len().cast(pl.Int64),
            bytes=(pl.col("body_bytes").cast(pl.Int64) + ROW_BYTES).sum(),
        )
    )
    write_frame(activity, path)
    return rows.group_by("source", "cell", profile=IS_PROFILE, day=pl.col("created") // 86_400).agg(
        pl.col("placeholders", "authorless", "null_fields").sum().cast(pl.Int64),
        kept=pl.len().cast(pl.Int64),
        first_time=pl.col("created").min(),
        last_time=pl.col("created").max(),
    )


def _summary(
    plan: Plan, kind: Kind, name: str, totals: pl.DataFrame, duplicates: pl.DataFrame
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
        "kept": totals.group_by("source", "cell", "profile").agg(pl.col("kept").sum()).rows(),
    }


def _source_files(plan: Plan, kind: Kind, name: str) -> list[Path]:
    sources = plan.sources[kind][name]
    return [path for source in sources for path in plan.store.source(source.id).files(name)]


def month_in_pieces(plan: Plan, name: str, share: float = 1) -> tuple[Month, list[Piece]]:
    """For tasks that each hold `share` of their piece's text."""
    held = plan.months["comments"][name]
    activity = scan(held.files("activity")).select("subreddit_key", "bytes").collect()
    month = Month(name, _source_files(plan, "comments", name), held.files("repeats"))
    weights, usual = weight_by_bucket(*activity), plan.sizes.text_bytes
    # Two pieces at least, unless it is small, so that one new month keeps two cores busy.
    limit = np.clip(weights.sum() // 2 + 1, usual // 4, usual)
    # Every piece opens every file, and a large month has hundreds, so its pieces are larger.
    limit = max(limit, min(weights.sum() // 16, usual * min(8, 2 / share)))
    cut = pieces(weights, int(limit))
    return month, cut or [Piece()]  # a month of nothing but profile pages is one empty piece


def resolve_months(plan: Plan, run: Runner) -> dict[str, int]:
    drafts = {
        (kind, name): plan.store.draft()
        for kind, months in plan.months.items()
        for name, partition in months.items()
        if not partition.done
    }
    searches = {
        draft: Search(
            _source_files(plan, kind, name),
            sum(source.rows[name] for source in plan.sources[kind][name]),
        )
        for (kind, name), draft in drafts.items()
    }
    found = find_repeats(searches, scratch := plan.store.draft(), plan.sizes, run)
    plan.store.discard(scratch)

    censuses, written = {}, {}
    for (kind, name), draft in drafts.items():
        month = Month(name, searches[draft].files, found[draft].files)
        cut = pieces(found[draft].weights, 4 * plan.sizes.text_bytes)
        outs = {part(draft, "activity", n): piece for n, piece in enumerate(cut)}
        censuses[kind, name] = [partial(_census, month, piece, out) for out, piece in outs.items()]
        written[kind, name] = [*outs, *found[draft].files]
    summaries = {
        key: _summary(plan, *key, pl.concat(totals), found[drafts[key]].duplicates)
        for key, totals in run_grouped(run, "Counting comments", censuses).items()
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
