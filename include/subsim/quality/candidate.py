"""Gathering a run's tables, and what it says about itself, to be checked and published."""

from datetime import date
from math import comb
from pathlib import Path
from typing import Any

import polars as pl

from subsim import __version__
from subsim.analysis.clusters import with_lasting_ids
from subsim.ingest.days import Day, dumped_days
from subsim.periods import DAY, by_month, by_period, month_days
from subsim.quality.coverage import completeness, coverage
from subsim.release.candidate import Candidate, Input, MonthCoverage, Provenance
from subsim.release.contracts import CONTRACTS
from subsim.similarity.weeks import weekly_tables, weeks
from subsim.similarity.years import BY_YEAR, years
from subsim.store.files import empty_table, write_table
from subsim.store.plan import Plan
from subsim.store.sources import Source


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
    if unit := plan.settings.panel_by:
        n, periods = plan.tfidf.summary()["included"], len(by_period(plan.active_weeks, unit))
        planned |= {"panel": comb(n, 2) * periods, "panel_density": n * periods}
    return planned


def _estimates(month: str, days: dict[date, Day]) -> dict[str, Any]:
    known = [days[day] for day in month_days(month) if day in days and days[day].share is not None]
    made = sum(day.made or 0 for day in known)
    share = Day(sum(day.held for day in known), made).share
    return {"share_held": share, "thin_days": sum(day.is_thin for day in known)}


def _provenance(plan: Plan, lines: pl.DataFrame, days: dict[date, Day]) -> Provenance:
    assert plan.phrase_list is not None
    sources = sorted(plan.ledger.sources.values(), key=lambda source: source.name)
    active = plan.active_weeks
    counted = pl.col("kept") - pl.col("kept_on_profiles") - pl.col("kept_outside_period")
    comments = dict(lines.filter(kind="comments").group_by("month").agg(counted.sum()).rows())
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
                **_estimates(m, days),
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
    lines, days = coverage(plan), dumped_days(plan)
    own = {"coverage": lines, "completeness": completeness(days)}
    tables = {name: [write_table(rows, name, folder)] for name, rows in own.items()}
    partitions = plan.phrase_list, plan.tfidf, plan.similarity, plan.panel, plan.analysis
    for partition in filter(None, partitions):
        tables |= {table: files for table in CONTRACTS if (files := partition.files(table))}
    for table in weekly_tables(plan.settings):
        parts = years(plan) if table in BY_YEAR else weeks(plan)
        files = [file for part in parts for file in part.partition.files(table)]
        tables[table] = files or [write_table(empty_table(table), table, folder)]
    if plan.analysis:
        tables["clusters"] = [with_lasting_ids(tables["clusters"], plan.earlier_releases, folder)]
    matrices = {
        m: plan.similarity.path / f"{m}.feather" for m in sorted(plan.public_settings["matrices"])
    }
    return Candidate(_provenance(plan, lines, days), tables, matrices)
