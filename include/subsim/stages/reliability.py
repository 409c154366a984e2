"""Reliability: neighbours are found anew in each half of the period, and compared."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from subsim.kernels import gram
from subsim.kernels.measures import MEASURES, admissible
from subsim.stages.neighbors import Scoring, floor_of, make_ready, open_strip
from subsim.stages.plan import Plan
from subsim.stages.selection import active_cells
from subsim.stages.spaces import is_large, strips
from subsim.stages.vectors import Scope, build_vectors
from subsim.store.files import map_arrays, write_arrays, write_table
from subsim.tasks import Result, Runner, Task, run_plans

TESTED = ("blend", "term", "author")
BANDS = np.array([1, *(step * 10**power for power in range(1, 12) for step in (1, 3))])
PER_BAND = 100  # subreddits compared
TOP = 10


def _nearest(job: Scoring, shared: Path, rows: np.ndarray, k: int) -> pl.DataFrame:
    spaces, models = map_arrays(shared)
    strip, tables = open_strip(job, spaces, models, rows), []
    for name in job.measures:
        scores = admissible(MEASURES[name].score(strip), strip, floor_of(name, job.settings))
        best = gram.top_k(scores, k)
        tables.append(best.select("column", row=rows[best["row"].to_numpy()], measure=pl.lit(name)))
    return pl.concat(tables)


def _half(
    job: Scoring, scope: Scope, members: pl.DataFrame, rows: np.ndarray, k: int, run: Runner
) -> pl.DataFrame:
    build_vectors(scope, members, {"term": False, "author": False}, job.vectors, job.scratch, run)
    shared = write_arrays(make_ready(job, [], run), job.scratch / "spaces")
    cut = strips(rows, len(members), job.sizes)
    return pl.concat(run("", [partial(_nearest, job, shared, strip, k) for strip in cut]))


def _relabelled(run: Runner, label: str, tasks: Sequence[Task[Result]]) -> list[Result]:
    return run("Reliability", tasks)


def write_reliability(plan: Plan, members: pl.DataFrame, out: Path, run: Runner) -> None:
    chosen = [
        m for m in plan.settings.measures if m not in plan.similarity.summary()["empty_measures"]
    ]
    measures = (
        [name for name in TESTED if name in chosen] or chosen[:1] or plan.settings.measures[:1]
    )
    band = np.searchsorted(BANDS, members["n_comments"].to_numpy(), "right")
    sized = members.with_columns(
        row=np.arange(len(members)), min_comments=BANDS[band - 1], max_comments=BANDS[band] - 1
    ).with_columns(n_subreddits=pl.len().over("min_comments"))
    # Keys are hashes of names, so this is a random sample, and much the same one next month.
    sample = sized.filter(pl.col("subreddit_key").rank("ordinal").over("min_comments") <= PER_BAND)
    # Among few subreddits, ten neighbours would agree by chance.
    k = min(TOP, max(1, len(members) // 10))

    # Whole weeks, since the words of one comment or thread would agree with each other.
    cells = active_cells(plan)
    weeks = sorted({cell.week for cell in cells})
    table = sample.join(pl.DataFrame({"measure": measures}), how="cross")
    agreement = pl.lit(None, pl.Float64)
    if len(weeks) > 1:
        folders = [plan.store.draft(), plan.store.draft()]
        halves = [
            partial(
                _half,
                Scoring(plan.settings, plan.sizes, measures, folder, folder, folder),
                Scope.of(plan, [cell for cell in cells if cell.week in weeks[half::2]]),
                members,
                sample["row"].to_numpy(),
                k,
            )
            for half, folder in enumerate(folders)
        ]
        labelled = partial(_relabelled, run)
        first, second = run_plans(labelled, "", halves, spread=is_large(plan.tfidf.path))
        for folder in folders:
            plan.store.discard(folder)
        both = first.join(second, first.columns).group_by("measure", "row").len("agreed")
        table = table.join(both, ["measure", "row"], "left")
        agreement = pl.col("agreed").fill_null(0).mean() / k
    bands = table.group_by("measure", "min_comments", "max_comments", "n_subreddits").agg(
        n_compared=pl.len(), k=pl.lit(k), agreement=agreement
    )
    write_table(bands.sort("measure", "min_comments"), "reliability", out)
