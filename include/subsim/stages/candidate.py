"""Gathering a run's tables, and what it says about itself, to be checked and published."""

from collections import Counter
from pathlib import Path

import polars as pl

from subsim import __version__
from subsim.contracts import CONTRACTS, COVERAGE, DROPPED
from subsim.periods import DAY, by_month
from subsim.release.candidate import Candidate, Input, Month, Provenance
from subsim.stages.clusters import with_lasting_ids
from subsim.stages.plan import Plan
from subsim.stages.selection import active_cells
from subsim.stages.weekly import weekly_tables, weeks
from subsim.store.files import empty_table, write_table
from subsim.store.sources import Source, source_number


def _coverage(plan: Plan) -> pl.DataFrame:
    """Lines read come from reading the dumps; what was kept, from counting the store."""
    period = by_month(plan.cells)
    tallies: dict[tuple[int, str], Counter[str]] = {}
    for kind, months in plan.months.items():
        for month, partition in months.items():
            summary = partition.summary()
            for source, duplicates in summary["duplicates"]:
                tallies.setdefault((source, month), Counter())["dropped_duplicate"] = duplicates
            for source, cell, profile, kept in summary["kept"]:
                tally = tallies.setdefault((source, month), Counter())
                tally["kept"] += kept
                if profile:
                    tally["kept_on_profiles"] += kept
                elif kind == "comments" and cell not in period.get(month, ()):
                    tally["kept_outside_period"] += kept
    counts = ["kept", "kept_on_profiles", "kept_outside_period", *(c.name for c in DROPPED)]
    rows = []
    for source in plan.ledger.sources.values():
        for month in {*source.rows, *source.dropped}:
            dropped = source.dropped.get(month, {})
            tally = tallies.get((source_number(source.sha256), month), Counter())
            tally.update({f"dropped_{reason}": lines for reason, lines in dropped.items()})
            rows.append(
                {"source": source.name, "source_sha256": source.sha256, "kind": source.kind}
                | {"month": month or None}
                | {"lines_read": source.rows.get(month, 0) + sum(dropped.values())}
                | {name: tally[name] for name in counts}
            )
    coverage = pl.DataFrame(rows, empty_table(COVERAGE.name).schema)
    return coverage.sort("source", "source_sha256", "month")


def _input(source: Source) -> Input:
    dropped = source.lacking.rows if source.lacking else 0
    return Input(**source.model_dump(include=set(Input.model_fields)), dropped_rows=dropped)


def _planned_rows(plan: Plan) -> dict[str, int]:
    """From the plan and from what the tasks reported, never from the files."""
    planned = {
        "subreddits": plan.tfidf.summary()["seen"],
        "neighbors": plan.similarity.summary()["neighbors"],
    }
    if plan.settings.weekly:
        planned["weekly_subreddits"] = sum(len(week.members) for week in weeks(plan))
        planned["weekly_neighbors"] = sum(w.partition.summary()["neighbors"] for w in weeks(plan))
    return planned


def _provenance(plan: Plan, coverage: pl.DataFrame) -> Provenance:
    assert plan.phrase_list is not None
    sources = sorted(plan.ledger.sources.values(), key=lambda source: source.name)
    cells = active_cells(plan)
    counted = pl.col("kept") - pl.col("kept_on_profiles") - pl.col("kept_outside_period")
    comments = dict(coverage.filter(kind="comments").group_by("month").agg(counted.sum()).rows())
    whole = {cell.month for cell in plan.cells if cell.first.day == 1} & {
        cell.month for cell in plan.cells if (cell.last + DAY).day == 1
    }
    return Provenance(
        fingerprint=plan.fingerprint,
        code_version=__version__,
        synthetic=any(source.synthetic for source in sources),
        settings=plan.public_settings,
        inputs=list(map(_input, sources)),
        first_day=cells[0].first,
        last_day=cells[-1].last,
        months=[
            Month(
                month=m,
                n_comments=comments[m],
                complete=m in whole and plan.is_complete(m),
                days_with_comments=plan.months["comments"][m].summary()["facts"][
                    "days_with_comments"
                ],
            )
            for m in by_month(cells)
        ],
        phrase_list=plan.phrase_list.summary(),
        names_not_found=plan.tfidf.summary()["names_not_found"],
        names_left_out=plan.tfidf.summary()["names_left_out"],
        has_authors=plan.tfidf.summary()["entries"]["author"] > 0,
        empty_measures=plan.similarity.summary()["empty_measures"],
        dimsum_recall=plan.similarity.summary()["dimsum_recall"],
        planned_rows=_planned_rows(plan),
    )


def _weekly_files(plan: Plan, table: str, folder: Path) -> list[Path]:
    """Each week's files, under names that say which week they are."""
    named = {
        folder / path.name.replace(table, f"{table}.{week.monday}"): path
        for week in weeks(plan)
        for path in week.partition.files(table)
    }
    for link, path in named.items():
        link.hardlink_to(path)
    return list(named) or [write_table(empty_table(table), table, folder)]


def make_candidate(plan: Plan) -> Candidate:
    assert plan.phrase_list is not None
    folder, coverage = plan.store.draft(), _coverage(plan)
    tables = {"coverage": [write_table(coverage, "coverage", folder)]}
    for partition in filter(None, (plan.phrase_list, plan.tfidf, plan.similarity, plan.analysis)):
        tables |= {table: files for table in CONTRACTS if (files := partition.files(table))}
    tables |= {table: _weekly_files(plan, table, folder) for table in weekly_tables(plan.settings)}
    if plan.analysis:
        tables["clusters"] = [with_lasting_ids(tables["clusters"], plan.settings, folder)]
    matrices = {
        m: plan.similarity.path / f"{m}.feather" for m in sorted(plan.public_settings["matrices"])
    }
    return Candidate(_provenance(plan, coverage), tables, matrices)
