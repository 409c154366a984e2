"""Scoring vectors, a block of rows at a time. The whole period and each week go through here."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from subsim.hashing.keys import parts_for
from subsim.measures import MEASURES, Weighting
from subsim.runtime.tasks import Runner, TaskSizes, run_multi_job
from subsim.settings import Settings
from subsim.similarity import dimsum, gram
from subsim.similarity.blend import blending
from subsim.similarity.blend.fitting import MODEL, fit_blend, load_blend
from subsim.similarity.lsa import embed, write_embeddings
from subsim.similarity.sampled_pairs import PairSearch, find_pairs
from subsim.similarity.scores import (
    AUTHORS,
    VISITS,
    RowBlock,
    Spaces,
    admissible,
    density,
    score_rows,
)
from subsim.similarity.spaces import free_factors, is_large, multiply_ahead, prepare, row_blocks
from subsim.store.arrays import load_scratch, save_scratch
from subsim.store.files import file_number, part, scan, write_frame, write_table
from subsim.tfidf.vectors import members_file

RECALL_SAMPLE = 200  # subreddits whose exact neighbours DIMSUM's are compared with
NEAREST = "nearest"  # files of each row's first few by blend, for the analysis, whatever top_k is
GRAPH_NEIGHBORS = 12
EXACT = "exact"  # the scratch folder of the weighted vectors and their products


@dataclass(frozen=True)
class ScoringJob:
    """What to score, and where the vectors are read from and the results go."""

    settings: Settings
    sizes: TaskSizes
    measures: Sequence[str]
    vectors: Path
    scratch: Path
    out: Path
    matrices: list[str] = field(default_factory=list)
    week: date | None = None

    @property
    def with_density(self) -> bool:
        return bool(self.week) or self.settings.analysis

    def row_block_file(self, measure: str, start: int) -> Path:
        return self.scratch / f"{measure}.{start:07}.rows"


@dataclass(frozen=True)
class MeasureResult:
    """One measure's outcome, on a row block or on them all."""

    neighbors: int
    density: np.ndarray | None  # each row's summed cosine with every other; NaN if undefined
    found: int = 0  # by DIMSUM, of the sample's exact neighbours
    sought: int = 0


def prepare_measures(
    job: ScoringJob, also: list[Weighting], whole: list[Weighting], run: Runner
) -> tuple[Spaces, dict[str, Path]]:
    """The spaces that the job's measures multiply, and the files of the models that they need.

    Those in `whole` will be multiplied for every row.
    """
    measures, is_spread = {name: MEASURES[name] for name in job.measures}, is_large(job.vectors)
    models = {}
    if "blend" in measures:  # first, so that its scratch files are gone before the others come
        models["blend"], folders = job.out / MODEL, (job.vectors, job.scratch / "blend", job.out)
        fit = partial(fit_blend, *folders, job.settings.blend_names, job.sizes)
        run_multi_job(run, "fitting", [fit], is_spread)

    wanted = [of for measure in measures.values() if (of := measure.cosine_of or measure.svd_of)]
    if any(measure.needs_shared_authors() for measure in measures.values()):
        wanted.append(AUTHORS)
    if any(measure.formula for measure in measures.values()):
        wanted.append(VISITS[job.settings.relevancy_visits])
    reduced = {name: measure.svd_of for name, measure in measures.items() if measure.svd_of}
    spaces = prepare(wanted + also, job.vectors, job.scratch / EXACT, "preparing", run)
    spaces = multiply_ahead(spaces, whole, list(reduced.values()), job.sizes, run)

    models |= {name: job.scratch / f"{name}.embedding" for name in reduced}
    dimensions = job.settings.lsa_dimensions
    fits = [partial(embed, {models[m]: spaces[of]}, dimensions, "LSA") for m, of in reduced.items()]
    run_multi_job(run, "fitting", fits, is_spread)
    return spaces, models


def open_row_block(
    job: ScoringJob, spaces: Spaces, models: dict[str, Path], rows: np.ndarray
) -> RowBlock:
    opened = {m: (load_blend if m == "blend" else load_scratch)(file) for m, file in models.items()}
    return RowBlock(spaces, rows, VISITS[job.settings.relevancy_visits], opened)


def floor_of(name: str, settings: Settings) -> int:
    return settings.min_shared_authors if MEASURES[name].needs_shared_authors() else 0


def _recall(
    job: ScoringJob, name: str, block: RowBlock, floor: int, best: pl.DataFrame, n: int
) -> tuple[int, int]:
    sampled = np.flatnonzero(block.rows % parts_for(n, RECALL_SAMPLE) == 0)
    sample = RowBlock(block.spaces, block.rows[sampled], block.visits_by)
    scores = admissible(score_rows(name, sample), sample, floor)
    reaching = dimsum.reaching(scores, job.settings.similarity_threshold)
    exact = gram.top_k(reaching, job.settings.top_k)
    exact = exact.with_columns(row=sampled[exact["row"].to_numpy()])
    return len(exact.join(best, ["row", "column"], "semi")), len(exact)


def _needs_every_score(job: ScoringJob, name: str) -> bool:
    """DIMSUM can spare the exact product only if neither a matrix nor density needs it."""
    return not job.settings.similarity_threshold or name in job.matrices or job.with_density


def _sample_where_it_pays(
    job: ScoringJob, cosines: dict[str, Weighting], spaces: Spaces, run: Runner
) -> tuple[Spaces, dict[str, Path]]:
    """The spaces, ready for the exact products that are left; and DIMSUM's pairs for the others."""
    threshold, top_k = job.settings.similarity_threshold, job.settings.top_k
    found, exact = {}, []
    for name, vectors in cosines.items():
        if dimsum.saves_work(spaces[vectors], threshold):
            search = PairSearch(threshold, top_k, floor_of(name, job.settings), job.scratch / name)
            found[name] = find_pairs(search, vectors, spaces, job.vectors, job.sizes, run)
        elif not spaces[vectors].upper_blocks:
            exact.append(vectors)
    return multiply_ahead(spaces, exact, [], job.sizes, run), found


def _write_signals(block: RowBlock, best: pl.DataFrame, names: pl.Series, out: Path) -> Path:
    row, column = best["row"].to_numpy(), best["column"].to_numpy()
    pairs = {"subreddit": names.gather(block.rows[row]), "neighbor": names.gather(column)}
    table = pl.DataFrame(pairs | blending.shares(block.signals, row, column))
    return write_table(table, "blend_signals", out, f"{block.rows[0]:07}")


def _write_nearest(scores: np.ndarray, rows: np.ndarray, out: Path) -> Path:
    best = gram.top_k(scores, GRAPH_NEIGHBORS).with_columns(pl.col("row") + rows[0])
    return write_frame(best, part(out, NEAREST, f"{rows[0]:07}"))


def _score_row_block(
    job: ScoringJob, shared: Path, rows: np.ndarray
) -> tuple[dict[str, MeasureResult], list[Path]]:
    settings, start = job.settings, int(rows[0])
    spaces, models, sampled, names = load_scratch(shared)
    block = open_row_block(job, spaces, models, rows)
    measured, tables, files = {}, [], []
    for name in sorted(job.measures):
        measure, summed, recall = MEASURES[name], None, (0, 0)
        floor = floor_of(name, settings)
        if name in sampled:
            scores = load_scratch(sampled[name])[rows].toarray()
        else:
            scores = score_rows(name, block)
        if name in job.matrices:
            save_scratch(scores.astype(np.float32), job.row_block_file(name, start))
        if job.with_density and measure.cosine_of:
            summed = density(scores, block, measure.cosine_of)
        threshold = settings.similarity_threshold if measure.cosine_of else 0
        scores = dimsum.reaching(scores, threshold) if threshold else scores
        scores = admissible(scores, block, floor)
        best = gram.top_k(scores, settings.top_k)
        if name in sampled:
            recall = _recall(job, name, block, floor, best, len(names))
        elif threshold:
            recall = len(best), len(best)
        if name == "blend":
            files.append(_write_signals(block, best, names, job.out))
        if name == "blend" and settings.analysis:
            files.append(_write_nearest(scores, rows, job.out))
        measured[name] = MeasureResult(len(best), summed, *recall)
        tables.append(best.with_columns(measure=pl.lit(name)))

    table = pl.concat(tables)
    row, column = table["row"].to_numpy(), table["column"].to_numpy()
    table = table.with_columns(subreddit=names.gather(row + start), neighbor=names.gather(column))
    if job.week:
        name, table = "weekly_neighbors", table.with_columns(week=job.week)
    else:
        lift = pl.Series(block.lift(row, column).round(gram.DECIMALS), nan_to_null=True)
        table = table.with_columns(shared_authors=block.shared_authors[row, column], lift=lift)
        name = "neighbors"
    return measured, [*files, write_table(table, name, job.out, file_number(start, job.week))]


def score(job: ScoringJob, run: Runner) -> tuple[dict[str, MeasureResult], list[Path]]:
    """Write the neighbours, and the rows of each matrix. Also return the files in `job.out`."""
    settings = job.settings
    names = scan(members_file(job.vectors)).collect()["subreddit"]
    cosines = {name: of for name in job.measures if (of := MEASURES[name].cosine_of)}
    evidence = [] if job.week else [AUTHORS, VISITS[settings.relevancy_visits]]
    exact = [of for name, of in cosines.items() if _needs_every_score(job, name)] + evidence[:1]
    spaces, models = prepare_measures(job, evidence, exact, run)
    embedded = [name for name in job.measures if MEASURES[name].svd_of]
    writes = [partial(write_embeddings, m, models[m], names, job.out) for m in embedded]
    files = run("writing embeddings", writes)

    optional = {name: of for name, of in cosines.items() if of not in exact}
    spaces, sampled = _sample_where_it_pays(job, optional, spaces, run)
    free_factors(spaces, keep=evidence)  # those two may be multiplied by each other
    shared = save_scratch((spaces, models, sampled, names), job.scratch / "spaces")
    cut = row_blocks(np.arange(len(names)), len(names), job.sizes)
    results = run("scoring", [partial(_score_row_block, job, shared, r) for r in cut])
    shutil.rmtree(job.scratch / EXACT)
    by_block, tables = zip(*results, strict=True)
    files += [*chain(*tables), *(path for path in models.values() if path.parent == job.out)]

    def joined(parts: list[MeasureResult]) -> MeasureResult:
        densities = [part.density for part in parts if part.density is not None]
        found, sought = sum(part.found for part in parts), sum(part.sought for part in parts)
        summed = np.concatenate(densities) if densities else None
        return MeasureResult(sum(part.neighbors for part in parts), summed, found, sought)

    return {name: joined([block[name] for block in by_block]) for name in job.measures}, files
