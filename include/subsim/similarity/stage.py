"""The `similarity` stage: the whole period's neighbours and full matrices."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from subsim.hashing.keys import cut_evenly
from subsim.measures import MEASURES, tf_idf
from subsim.ngrams import adult
from subsim.runtime.tasks import Runner
from subsim.similarity import spaces
from subsim.similarity.neighbors import MeasureResult, ScoringJob, floor_of, score
from subsim.store.arrays import load_scratch
from subsim.store.durable import replacing
from subsim.store.files import scan, write_table
from subsim.store.plan import Plan
from subsim.tfidf.selection import selection_file
from subsim.tfidf.vectors import members_file


def _write_matrix(job: ScoringJob, measure: str) -> Path:
    names = scan(members_file(job.vectors)).collect()["subreddit"].to_list()
    cut = spaces.row_blocks(np.arange(len(names)), len(names), job.sizes)
    row_blocks = [job.row_block_file(measure, int(rows[0])) for rows in cut]
    cells = np.array([load_scratch(row_block).size for row_block in row_blocks])
    schema = pa.schema([("_subreddit", pa.string()), *((name, pa.float32()) for name in names)])
    with (
        replacing(path := job.out / f"{measure}.feather") as unfinished,
        pa.ipc.new_file(unfinished, schema) as file,
    ):
        top = 0
        for start, stop in cut_evenly(cells, job.sizes.matrix_cells):
            height = cells[start:stop].sum() // len(names)
            columns = np.empty((len(names), height), np.float32)
            np.concatenate(
                [load_scratch(row_block).T for row_block in row_blocks[start:stop]], 1, out=columns
            )
            file.write(pa.record_batch([pa.array(names[top : top + height]), *columns], schema))
            top += height
    return path


def _write_density(job: ScoringJob, scored: dict[str, MeasureResult]) -> Path:
    names = scan(members_file(job.vectors)).select("subreddit").collect()
    sums = {name: result.density for name, result in scored.items() if result.density is not None}
    table = names.with_columns(**sums).fill_nan(None)
    table = table.unpivot(index="subreddit", variable_name="measure", value_name="density")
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
    if not measure.feature:
        return "no two subreddits have a distinguishing term or author in common"
    if not held[f"{measure.feature} counts"]:
        lacking = "a known author" if measure.feature == "author" else "any text"
        return f"no comment in the included subreddits has {lacking}"
    vectors = measure.cosine_of or measure.svd_of
    if held["included"] < 3 and vectors and vectors.weigh is tf_idf:
        return "with under three subreddits, every shared feature has an idf of 0"
    needs = ["a positive score"]
    if measure.feature == "term" and settings.min_speakers > 1:
        needs = [f"a distinguishing term that {settings.min_speakers} people used (min_speakers)"]
    if measure.cosine_of and settings.similarity_threshold:
        needs = [f"a score of {settings.similarity_threshold} (similarity_threshold)"]
    if floor := floor_of(name, settings):
        needs.append(f"{floor} shared authors (min_shared_authors)")
    return f"no pair of subreddits has {' and '.join(needs)}"


def build_similarity(plan: Plan, run: Runner) -> dict[str, int]:
    draft, matrices = plan.store.draft(), plan.public_settings["matrices"]
    measures = list(plan.settings.measures)
    job = ScoringJob(
        plan.settings, plan.sizes, measures, plan.tfidf.path, plan.store.draft(), draft, matrices
    )
    scored, files = score(job, run)
    neighbors = [file for file in files if file.name.startswith("neighbors.")]
    writes = [partial(_write_matrix, job, measure) for measure in matrices]
    writes.append(partial(_write_subreddits, selection_file(plan.tfidf.path), neighbors, draft))
    files += run("writing results", writes)
    plan.store.discard(job.scratch)
    if plan.settings.analysis:
        files.append(_write_density(job, scored))
    found = sum(result.neighbors for result in scored.values())
    empty = {m: _why_empty(plan, m) for m in scored if not scored[m].neighbors}
    recall = {m: result.found / result.sought for m, result in scored.items() if result.sought}
    summary = {"neighbors": found, "provenance": {"empty_measures": empty, "dimsum_recall": recall}}
    plan.similarity.commit(draft, summary, files)
    return {"neighbours": found, "matrices": len(matrices)}
