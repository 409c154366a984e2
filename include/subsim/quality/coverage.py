"""The tables that say what a release was made from: `coverage` and `completeness`."""

from collections.abc import Iterator
from datetime import date

import polars as pl

from subsim.ingest.days import Day
from subsim.periods import by_month
from subsim.release.contracts import DROPPED
from subsim.store.files import empty_table, scan
from subsim.store.plan import Plan
from subsim.store.sources import source_number

COUNTS = ["lines_read", "kept", "kept_on_profiles", "kept_outside_period"]
COUNTS += [column.name for column in DROPPED]


def _counted_in_store(plan: Plan) -> Iterator[pl.DataFrame]:
    period, n, profile = by_month(plan.period), pl.col("n"), pl.col("profile")
    for kind, months in plan.months.items():
        for month, held in months.items():
            outside = ~pl.col("week_index").is_in(period.get(month, [])) & (kind == "comments")
            kept = scan(held.files("kept")).group_by("source")
            repeats = scan(held.files("repeats")).filter("duplicate").group_by("source")
            counts = [
                kept.agg(
                    kept=n.sum(),
                    kept_on_profiles=(n * profile).sum(),
                    kept_outside_period=(n * (outside & ~profile)).sum(),
                ),
                repeats.agg(dropped_duplicate=pl.len().cast(pl.Int64)),
            ]
            yield pl.concat(counts, how="diagonal").with_columns(month=pl.lit(month)).collect()


def _counted_in_reading(plan: Plan) -> Iterator[pl.DataFrame]:
    sources = {source_number(sha256): source for sha256, source in plan.ledger.sources.items()}
    valid = {
        "source": list(sources),
        "month": [list(source.rows) for source in sources.values()],
        "lines_read": [list(source.rows.values()) for source in sources.values()],
    }
    yield pl.DataFrame(valid).explode("month", "lines_read")
    for column in DROPPED:
        reason = column.name.removeprefix("dropped_")
        lines = [
            (number, month or None, reasons[reason], reasons[reason])
            for number, source in sources.items()
            for month, reasons in source.dropped.items()
            if reason in reasons
        ]
        schema = {"source": int, "month": str, "lines_read": int, column.name: int}
        yield pl.DataFrame(lines, schema, orient="row")


def coverage(plan: Plan) -> pl.DataFrame:
    """Lines read come from reading the dumps; what was kept, from counting the store."""
    sources = pl.DataFrame(
        [(source_number(sha), s.name, sha, s.kind) for sha, s in plan.ledger.sources.items()],
        ["source", "name", "source_sha256", "kind"],
        orient="row",
    )
    counts = pl.concat([*_counted_in_reading(plan), *_counted_in_store(plan)], how="diagonal")
    month = pl.when(pl.col("kind") != "subreddits").then("month")
    return (
        counts.lazy()
        .join(sources.lazy(), "source")
        .group_by("source_sha256", "kind", source="name", month=month)
        .agg(pl.sum(*COUNTS))
        .sort("source", "source_sha256", "month")
        .collect(engine="streaming")
    )


def completeness(days: dict[date, Day]) -> pl.DataFrame:
    rows = [(day, its.held, its.share) for day, its in days.items()]
    return pl.DataFrame(rows, empty_table("completeness").schema, orient="row")
