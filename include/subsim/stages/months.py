"""Resolve each month's repeats, count its subreddits, and check it."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from subsim.kernels.counting import DELETED
from subsim.kernels.keys import key_of, keys_of, parts_for
from subsim.kernels.text import PLACEHOLDERS
from subsim.quality.months import MonthFacts, check_months
from subsim.stages.plan import Plan
from subsim.store.comments import IS_PROFILE, ROW_BYTES, Month, Piece, pieces, weight_by_bucket
from subsim.store.files import part, scan, write_frame
from subsim.store.ledger import Kind
from subsim.tasks import Runner, run_grouped

SHORTEST_ECHO = 40  # bytes; people do write the same few words independently


def _is_placeholder() -> pl.Expr:
    return pl.col("body_key").is_in(keys_of(pl.Series(PLACEHOLDERS)).tolist())


def _later_copies(rows: pl.DataFrame, same: str, order: list[str]) -> pl.DataFrame:
    copies = rows.filter(pl.col(same).is_duplicated()).sort(*order)
    return copies.filter(~pl.col(same).is_first_distinct())


def _find_repeats(
    files: list[Path], share: int, shares: int, folder: Path
) -> tuple[np.ndarray, pl.DataFrame]:
    """Among one share of the ids and of the bodies, list the duplicates and the echoes.

    Of the rows with one id, the one kept has text, then an author, then the lowest source hash and
    line: the order of ingest plays no part. An echo copies an earlier comment's whole body.
    """
    place = ["subreddit_key", "source", "line"]
    rows = scan(files).with_columns(id_key=key_of("id"))
    ids = (
        rows.filter(pl.col("id_key") % shares == share)
        .select(
            *place, "id_key", "body_bytes", mute=_is_placeholder(), anon=pl.col("author") == DELETED
        )
        .collect()
    )
    duplicates = _later_copies(ids, "id_key", ["mute", "anon", "source", "line"]).select(place)
    weights = weight_by_bucket(ids["subreddit_key"], ids["body_bytes"] + ROW_BYTES)
    del ids
    bodies = (
        rows.filter(pl.col("body_key") % shares == share, pl.col("body_bytes") >= SHORTEST_ECHO)
        .select(*place, "body_key", "id_key", "created")
        .collect()
        .filter(pl.col("body_key").is_duplicated())
    )
    original = pl.col("id_key").sort_by("created", "id_key").first().over("body_key")
    echoes = bodies.filter(pl.col("id_key") != original).select(place)
    repeats = [duplicates.with_columns(duplicate=True), echoes.with_columns(duplicate=False)]
    write_frame(pl.concat(repeats).sort("subreddit_key"), part(folder, "repeats", share))
    return weights, duplicates.group_by("source").len("duplicates")


def _census(month: Month, piece: Piece, path: Path) -> pl.DataFrame:
    """Write the piece's activity by subreddit and cell. Return its totals by source and day."""
    rows = (
        month.read(piece)
        .select(
            *("subreddit_key", "subreddit", "cell", "source", "created", "body_bytes", "over_18"),
            placeholders=_is_placeholder(),
            authorless=pl.col("author") == DELETED,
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
    return [path for source in sources for path in plan.store.source(source.sha256).files(name)]


def month_in_pieces(plan: Plan, name: str) -> tuple[Month, list[Piece]]:
    held = plan.months["comments"][name]
    activity = scan(held.files("activity")).select("subreddit_key", "bytes").collect()
    month = Month(name, _source_files(plan, "comments", name), held.files("repeats"))
    weights, most = weight_by_bucket(*activity), plan.sizes.text_bytes
    # Two pieces at least, unless it is small, so that one new month keeps two cores busy.
    cut = pieces(weights, int(np.clip(weights.sum() // 2 + 1, most // 4, most)))
    return month, cut or [Piece()]  # a month of nothing but profile pages is one empty piece


def resolve_months(plan: Plan, run: Runner) -> dict[str, int]:
    drafts = {
        (kind, name): plan.store.draft()
        for kind, months in plan.months.items()
        for name, partition in months.items()
        if not partition.done
    }
    months, searches = {}, {}
    for (kind, name), draft in drafts.items():
        files = _source_files(plan, kind, name)
        rows = sum(source.rows[name] for source in plan.sources[kind][name])
        shares = range(parts_for(rows, plan.sizes.ids))
        months[kind, name] = Month(name, files, [part(draft, "repeats", n) for n in shares])
        searches[kind, name] = [
            partial(_find_repeats, files, n, len(shares), draft) for n in shares
        ]
    found = run_grouped(run, "Finding repeats", searches)

    censuses = {
        key: [
            partial(_census, months[key], piece, part(draft, "activity", n))
            for n, piece in enumerate(
                pieces(np.sum([weights for weights, _ in found[key]], 0), 4 * plan.sizes.text_bytes)
            )
        ]
        for key, draft in drafts.items()
    }
    summaries = {
        key: _summary(plan, *key, pl.concat(totals), pl.concat(d for _, d in found[key]))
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
        plan.months[kind][name].commit(draft, summaries[kind, name])
    facts = [summary["facts"] for summary in summaries.values()]
    return {
        "months of comments": len(new),
        "months of submissions": len(drafts) - len(new),
        "rows kept": sum(month["kept"] for month in facts),
        "duplicates": sum(month["duplicates"] for month in facts),
    }
