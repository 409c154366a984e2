"""Reliability: neighbours are found anew in each half of the period, and compared."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from subsim.periods import in_halves
from subsim.runtime.tasks import Runner, run_multi_job
from subsim.similarity import gram
from subsim.similarity.neighbors import ScoringJob, floor_of, open_row_block, prepare_measures
from subsim.similarity.scores import admissible, score_rows
from subsim.similarity.spaces import is_large, row_blocks
from subsim.store.arrays import load_scratch, save_scratch
from subsim.store.files import write_table
from subsim.store.plan import Plan
from subsim.tfidf.counts import PeriodCounts
from subsim.tfidf.running_sums import summed_period
from subsim.tfidf.vectors import build_vectors

TESTED = ("blend", "term", "author")
BANDS = np.array([1, *(step * 10**power for power in range(1, 12) for step in (1, 3))])
PER_BAND = 100  # subreddits compared
TOP = 10


def _nearest(job: ScoringJob, shared: Path, rows: np.ndarray, k: int) -> pl.DataFrame:
    spaces, models = load_scratch(shared)
    block, tables = open_row_block(job, spaces, models, rows), []
    for name in job.measures:
        scores = admissible(score_rows(name, block), block, floor_of(name, job.settings))
        best = gram.top_k(scores, k)
        tables.append(best.select("column", row=rows[best["row"].to_numpy()], measure=pl.lit(name)))
    return pl.concat(tables)


def _half(
    job: ScoringJob, period: PeriodCounts, members: pl.DataFrame, k: int, run: Runner
) -> pl.DataFrame:
    job.scratch.mkdir(exist_ok=True)  # an earlier try of this task may have removed it
    build_vectors(period, members, job.vectors, run)
    shared = save_scratch(prepare_measures(job, [], [], run), job.scratch / "spaces")
    cut = row_blocks(members.filter("is_sampled")["row"].to_numpy(), len(members), job.sizes)
    nearest = run("reliability", [partial(_nearest, job, shared, rows, k) for rows in cut])
    shutil.rmtree(job.scratch)
    return pl.concat(nearest)


def write_reliability(plan: Plan, members: pl.DataFrame, out: Path, run: Runner) -> None:
    computed = plan.settings.measures
    empty = plan.similarity.summary()["provenance"]["empty_measures"]
    filled = [name for name in computed if name not in empty]
    measures = [name for name in TESTED if name in filled] or filled[:1] or computed[:1]
    band = np.searchsorted(BANDS, members["n_comments"].to_numpy(), "right")
    sized = members.with_columns(
        row=np.arange(len(members)), min_comments=BANDS[band - 1], max_comments=BANDS[band] - 1
    ).with_columns(n_subreddits=pl.len().over("min_comments"))
    # Keys are hashes of names, so this is a random sample, and much the same one next month.
    is_sampled = pl.col("subreddit_key").rank("ordinal").over("min_comments") <= PER_BAND
    sized = sized.with_columns(is_sampled=is_sampled)
    # Among few subreddits, ten neighbours would agree by chance.
    k = min(TOP, max(1, len(members) // 10))

    weeks = in_halves(plan.active_weeks)
    table = sized.filter("is_sampled").join(pl.DataFrame({"measure": measures}), how="cross")
    agreement = pl.lit(None, pl.Float64)
    if all(weeks):
        halves = []
        for half in weeks:
            folder = plan.store.draft()
            job = ScoringJob(plan.settings, plan.sizes, measures, folder, folder, folder)
            halves.append(partial(_half, job, summed_period(plan, half, run), sized, k))
        first, second = run_multi_job(run, "reliability", halves, is_large(plan.tfidf.path))
        both = first.join(second, first.columns).group_by("measure", "row").len("agreed")
        table = table.join(both, ["measure", "row"], "left")
        agreement = pl.col("agreed").fill_null(0).mean() / k
    bands = table.group_by("measure", "min_comments", "max_comments", "n_subreddits").agg(
        n_compared=pl.len(), k=pl.lit(k), agreement=agreement
    )
    write_table(bands.sort("measure", "min_comments"), "reliability", out)
