"""Gathering a run's tables, and what it says about itself, to be checked and published."""

from collections import Counter
from pathlib import Path

import polars as pl

from subsim import __version__
from subsim.analysis.clusters import with_lasting_ids
from subsim.periods import DAY, by_month
from subsim.release.candidate import Candidate, Input, MonthCoverage, Provenance
from subsim.release.contracts import CONTRACTS, DROPPED
from subsim.similarity.weeks import weekly_tables, weeks
from subsim.store.files import empty_table, write_table
from subsim.store.plan import Plan
from subsim.store.sources import Source, source_number
from subsim.tfidf.selection import active_weeks


def _coverage(plan: Plan) -> pl.DataFrame:
    """Lines read come from reading the dumps; what was kept, from counting the store."""
    period = by_month(plan.period)
    line_counts: dict[tuple[int, str], Counter[str]] = {}
    for kind, months in plan.months.items():
        for month, partition in months.items():
            summary = partition.summary()
            for source, duplicates in summary["duplicates"]:
                line_counts.setdefault((source, month), Counter())["dropped_duplicate"] = duplicates
            for source, week, profile, kept in summary["kept"]:
                counter = line_counts.setdefault((source, month), Counter())
                counter["kept"] += kept
                if profile:
                    counter["kept_on_profiles"] += kept
                elif kind == "comments" and week not in period.get(month, ()):
                    counter["kept_outside_period"] += kept
    counts = ["kept", "kept_on_profiles", "kept_outside_period", *(c.name for c in DROPPED)]
    rows = []
    for source in plan.ledger.sources.values():
        for month in {*source.rows, *source.dropped}:
            dropped = source.dropped.get(month, {})
            counter = line_counts.get((source_number(source.sha256), month), Counter())
            counter.update({f"dropped_{reason}": lines for reason, lines in dropped.items()})
            rows.append(
                {"source": source.name, "source_sha256": source.sha256, "kind": source.kind}
                | {"month": month or None}
                | {"lines_read": source.rows.get(month, 0) + sum(dropped.values())}
                | {name: counter[name] for name in counts}
            )
    coverage = pl.DataFrame(rows, empty_table("coverage").schema)
    return coverage.sort("source", "source_sha256", "month")


def _input(source: Source) -> Input:
    dropped = source.lacking.rows if source.lacking else 0
    return Input(**source.model_dump(include=set(Input.model_fields)), dropped_rows=dropped)


def _planned_rows(plan: Plan) -> dict[str, int]:
    """From the plan and from what the tasks reported, never from the files."""
    planned = {
        "subreddits": plan.tfidf.summary()["subreddits seen"],
        "neighbors": plan.similarity.summary()["neighbors"],
    }
    if plan.settings.weekly:
        planned["weekly_subreddits"] = sum(len(week.members) for week in weeks(plan))
        planned["weekly_neighbors"] = sum(w.partition.summary()["neighbors"] for w in weeks(plan))
    return planned


def _provenance(plan: Plan, coverage: pl.DataFrame) -> Provenance:
    assert plan.phrase_list is not None
    sources = sorted(plan.ledger.sources.values(), key=lambda source: source.name)
    active = active_weeks(plan)
    counted = pl.col("kept") - pl.col("kept_on_profiles") - pl.col("kept_outside_period")
    comments = dict(coverage.filter(kind="comments").group_by("month").agg(counted.sum()).rows())
    whole = {week.month for week in plan.period if week.first.day == 1}
    whole &= {week.month for week in plan.period if (week.last + DAY).day == 1}
    facts = {month: held.summary()["facts"] for month, held in plan.months["comments"].items()}
    return Provenance(
        fingerprint=plan.fingerprint,
        code_version=__version__,
        synthetic=any(source.synthetic for source in sources),
        settings=plan.public_settings,
        inputs=list(map(_input, sources)),
        first_day=active[0].first,
        last_day=active[-1].last,
        months=[
            MonthCoverage(
                month=m,
                n_comments=comments[m],
                complete=m in whole and plan.is_complete(m),
                days_with_comments=facts[m]["days_with_comments"],
            )
            for m in by_month(active)
        ],
        phrase_list=plan.phrase_list.summary(),
        **plan.tfidf.summary()["provenance"],
        **plan.similarity.summary()["provenance"],
        planned_rows=_planned_rows(plan),
    )


def make_candidate(plan: Plan, folder: Path) -> Candidate:
    assert plan.phrase_list is not None
    coverage = _coverage(plan)
    tables = {"coverage": [write_table(coverage, "coverage", folder)]}
    for partition in filter(None, (plan.phrase_list, plan.tfidf, plan.similarity, plan.analysis)):
        tables |= {table: files for table in CONTRACTS if (files := partition.files(table))}
    for table in weekly_tables(plan.settings):
        files = [file for week in weeks(plan) for file in week.partition.files(table)]
        tables[table] = files or [write_table(empty_table(table), table, folder)]
    if plan.analysis:
        tables["clusters"] = [with_lasting_ids(tables["clusters"], plan.earlier_releases, folder)]
    matrices = {
        m: plan.similarity.path / f"{m}.feather" for m in sorted(plan.public_settings["matrices"])
    }
    return Candidate(_provenance(plan, coverage), tables, matrices)
