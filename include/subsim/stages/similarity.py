"""The period's neighbours and full matrices."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from subsim.kernels import adult
from subsim.kernels.keys import cut_evenly
from subsim.kernels.measures import MEASURES
from subsim.stages import spaces
from subsim.stages.neighbors import Scored, Scoring, floor_of, score
from subsim.stages.plan import Plan
from subsim.stages.selection import selection_file
from subsim.stages.vectors import members_file
from subsim.stages.weekly import build_weeks
from subsim.store.files import empty_table, map_arrays, scan, write_table
from subsim.store.layout import replacing
from subsim.tasks import Runner


def _write_matrix(job: Scoring, measure: str) -> Path:
    names = scan(members_file(job.vectors)).collect()["subreddit"].to_list()
    cut = spaces.strips(np.arange(len(names)), len(names), job.sizes)
    strips = [job.strip_file(measure, int(rows[0])) for rows in cut]
    cells = np.array([map_arrays(strip).size for strip in strips])
    schema = pa.schema([("_subreddit", pa.string()), *((name, pa.float32()) for name in names)])
    with (
        replacing(path := job.out / f"{measure}.feather") as unfinished,
        pa.ipc.new_file(unfinished, schema) as file,
    ):
        top = 0
        for start, stop in cut_evenly(cells, job.sizes.matrix_cells):
            height = cells[start:stop].sum() // len(names)
            columns = np.empty((len(names), height), np.float32)
            np.concatenate([map_arrays(strip).T for strip in strips[start:stop]], 1, out=columns)
            file.write(pa.record_batch([pa.array(names[top : top + height]), *columns], schema))
            top += height
    return path


def _write_density(job: Scoring, scored: dict[str, Scored]) -> Path:
    members = scan(members_file(job.vectors)).select("subreddit").collect()
    tables = [
        members.with_columns(
            measure=pl.lit(name), density=pl.Series(outcome.density).fill_nan(None)
        )
        for name, outcome in scored.items()
        if outcome.density is not None
    ]
    table = pl.concat(tables) if tables else empty_table("density")
    return write_table(table.sort("subreddit", "measure"), "density", job.out)


def _write_subreddits(selection: Path, neighbors: list[Path], out: Path) -> Path:
    subreddits = scan(selection).collect()
    if "adult" not in subreddits:  # else they were marked before the adult ones were left out
        nearest = scan(neighbors).filter(pl.col("rank") <= adult.NEAREST, measure="blend")
        subreddits = adult.mark(subreddits, nearest.select("subreddit", "neighbor").collect())
    return write_table(subreddits, "subreddits", out)


def _why_empty(plan: Plan, name: str) -> str:
    settings, measure, held = plan.settings, MEASURES[name], plan.tfidf.summary()
    if held["included"] < 2:
        return "only one subreddit is included"
    if name == "blend":
        return "no two subreddits have a distinguishing term or author in common"
    if not held["entries"][measure.feature]:
        lacking = "a known author" if measure.feature == "author" else "any text"
        return f"no comment in the included subreddits has {lacking}"
    if held["included"] < 3 and name in ("term", "author", "term_lsa", "author_lsa"):
        return "with under three subreddits, every shared feature has an idf of 0"
    needs = ["a positive score"]
    if measure.feature == "term" and settings.min_speakers > 1:
        needs = [f"a distinguishing term that {settings.min_speakers} people used (min_speakers)"]
    if measure.cosine_of and settings.similarity_threshold:
        needs = [f"a score of {settings.similarity_threshold} (similarity_threshold)"]
    if floor := floor_of(name, settings):
        needs.append(f"{floor} shared authors (min_shared_authors)")
    return f"no pair of subreddits has {' and '.join(needs)}"


def _build_period(plan: Plan, run: Runner) -> dict[str, int]:
    draft, matrices = plan.store.draft(), plan.public_settings["matrices"]
    measures = list(plan.settings.measures)
    job = Scoring(
        plan.settings, plan.sizes, measures, plan.tfidf.path, plan.store.draft(), draft, matrices
    )
    scored, files = score(job, run)
    neighbors = [file for file in files if file.name.startswith("neighbors.")]
    writes = [partial(_write_matrix, job, measure) for measure in matrices]
    writes.append(partial(_write_subreddits, selection_file(plan.tfidf.path), neighbors, draft))
    files += run("Writing results", writes)
    plan.store.discard(job.scratch)
    if plan.settings.analysis:
        files.append(_write_density(job, scored))
    summary: dict[str, Any] = {
        "neighbors": sum(outcome.neighbors for outcome in scored.values()),
        "empty_measures": {m: _why_empty(plan, m) for m in scored if not scored[m].neighbors},
        "dimsum_recall": {m: s.found / s.sought for m, s in scored.items() if s.sought},
    }
    plan.similarity.commit(draft, summary, files)
    return {"neighbours": summary["neighbors"], "matrices": len(matrices)}


def build_similarity(plan: Plan, run: Runner) -> dict[str, int]:
    counts = {} if plan.similarity.done else _build_period(plan, run)
    return counts | {"weeks": build_weeks(plan, run)}
