"""The weekly series as it is published: a few files a year, each sorted by subreddit.

One subreddit's weeks are then in a row group or two of each year. A refresh rewrites only the
years whose weeks have changed.
"""

from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import polars as pl

from subsim.hashing.keys import cut_evenly
from subsim.runtime.tasks import Runner, Task, run_in_waves
from subsim.similarity.weeks import Week, weekly_measures, weeks
from subsim.store.files import scan, write_table
from subsim.store.home import Partition
from subsim.store.plan import Plan

BY_YEAR = ("weekly_subreddits", "weekly_neighbors")


@dataclass(frozen=True)
class Year:
    number: int
    weeks: list[Week]
    partition: Partition


def years(plan: Plan) -> list[Year]:
    by_year = {n: list(its) for n, its in groupby(weeks(plan), lambda week: week.monday.year)}
    return [
        Year(n, its, plan.derived("weekly_similarity", [week.partition.id for week in its]))
        for n, its in by_year.items()
    ]


def is_stale(plan: Plan) -> bool:
    partitions = [plan.panel, *(week.partition for week in weeks(plan))]
    partitions += [year.partition for year in years(plan)]
    return not all(partition.done for partition in partitions if partition)


def _gather(table: str, files: list[Path], names: list[str], out: Path, number: str) -> Path:
    rows = scan(files).filter(pl.col("subreddit").is_between(pl.lit(names[0]), pl.lit(names[-1])))
    return write_table(rows.collect(), table, out, number, sort_by="subreddit")


def _tasks(plan: Plan, year: Year, out: Path) -> list[Task[Path]]:
    members = pl.concat(week.members["subreddit"] for week in year.weeks)
    names, n_weeks = members.value_counts().sort("subreddit")
    listed = min(plan.settings.top_k, len(names)) * len(weekly_measures(plan.settings))
    tasks: list[Task[Path]] = []
    for table, rows_a_week in zip(BY_YEAR, (1, listed), strict=True):
        if files := [file for week in year.weeks for file in week.partition.files(table)]:
            for start, stop in cut_evenly(
                n_weeks.to_numpy().astype(int) * rows_a_week, plan.sizes.entries
            ):
                ends, number = [names[start], names[stop - 1]], f"{year.number}.{start:07}"
                tasks.append(partial(_gather, table, files, ends, out, number))
    return tasks


def gather_years(plan: Plan, run: Runner) -> None:
    stale = {year.number: year for year in years(plan) if not year.partition.done}
    drafts = {number: plan.store.draft() for number in stale}
    tasks = {number: _tasks(plan, year, drafts[number]) for number, year in stale.items()}
    for number, files in run_in_waves(run, "sorting by subreddit", tasks):
        stale[number].partition.commit(drafts[number], {}, files)
