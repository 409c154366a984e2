"""Scoring a set of vectors, strip by strip. The whole period and each week go through here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from subsim.kernels import blend, dimsum, gram
from subsim.kernels.keys import parts_for
from subsim.kernels.measures import (
    AUTHORS,
    MEASURES,
    VISITS,
    Space,
    Strip,
    Vectors,
    admissible,
    cosine,
)
from subsim.release.measures import traits
from subsim.settings import Settings
from subsim.stages.blend import MODEL, fit_blend
from subsim.stages.lsa import embed, write_embeddings
from subsim.stages.spaces import is_large, multiply_ahead, prepare, strips
from subsim.stages.vectors import members_file
from subsim.store.files import map_arrays, scan, write_arrays, write_table
from subsim.tasks import Runner, Sizes, run_plans

RECALL_SAMPLE = 200  # subreddits whose exact neighbours DIMSUM's are compared with


@dataclass(frozen=True)
class Scoring:
    """What to score, and where the vectors are read from and the results go."""

    settings: Settings
    sizes: Sizes
    measures: Sequence[str]
    vectors: Path
    scratch: Path
    out: Path
    matrices: list[str] = field(default_factory=list)
    week: date | None = None

    @property
    def with_density(self) -> bool:
        return bool(self.week) or self.settings.analysis

    def strip_file(self, measure: str, start: int) -> Path:
        return self.scratch / f"{measure}.{start:07}.strip"


@dataclass(frozen=True)
class Scored:
    """One measure's outcome, on a strip or on them all."""

    neighbors: int
    density: np.ndarray | None  # each row's summed cosine with every other; NaN if undefined
    found: int = 0  # by DIMSUM, of the sample's exact neighbours
    sought: int = 0


def make_ready(
    job: Scoring, also: list[Vectors], run: Runner
) -> tuple[dict[Vectors, Space], dict[str, Path]]:
    """The spaces that the job's measures multiply, and the files of the models that they need."""
    measures = {name: MEASURES[name] for name in job.measures}
    wanted = [of for measure in measures.values() if (of := measure.cosine_of or measure.svd_of)]
    if any(traits(name).floored() for name in measures):
        wanted.append(AUTHORS)
    if "relevancy" in measures:
        wanted.append(VISITS[job.settings.relevancy_visits])
    spaces = prepare(
        wanted + also, job.vectors, job.scratch / "exact", "Similarity: preparing", run
    )

    reduced = {name: spaces[m.svd_of] for name, m in measures.items() if m.svd_of}
    models = {name: job.scratch / f"{name}.embedding" for name in reduced}
    dimensions = job.settings.lsa_dimensions
    fits = [partial(embed, {models[name]: reduced[name]}, dimensions, "LSA") for name in reduced]
    if "blend" in measures:
        models["blend"] = job.out / MODEL
        folders = job.vectors, job.scratch / "blend", job.out
        fits.append(partial(fit_blend, *folders, job.settings.blend_names, job.sizes))
    run_plans(run, "Similarity: fitting", fits, spread=is_large(job.vectors))
    return spaces, models


def open_strip(
    job: Scoring, spaces: dict[Vectors, Space], models: dict[str, Path], rows: np.ndarray
) -> Strip:
    opened = {name: map_arrays(path) for name, path in models.items()}
    return Strip(spaces, rows, VISITS[job.settings.relevancy_visits], opened)


def floor_of(name: str, settings: Settings) -> int:
    return settings.min_shared_authors if traits(name).floored() else 0


def _recall(
    job: Scoring, name: str, strip: Strip, floor: int, best: pl.DataFrame, n: int
) -> tuple[int, int]:
    sampled = np.flatnonzero(strip.rows % parts_for(n, RECALL_SAMPLE) == 0)
    sample = Strip(strip.spaces, strip.rows[sampled], strip.visits_by)
    scores = admissible(MEASURES[name].score(sample), sample, floor)
    exact = gram.top_k(
        dimsum.reaching(scores, job.settings.similarity_threshold), job.settings.top_k
    )
    exact = exact.with_columns(row=sampled[exact["row"].to_numpy()])
    return len(exact.join(best, ["row", "column"], "semi")), len(exact)


def _needs_every_score(job: Scoring, name: str) -> bool:
    """DIMSUM spares the exact product only if neither a matrix nor density needs it."""
    sampled = job.settings.similarity_threshold and MEASURES[name].cosine_of
    return not sampled or name in job.matrices or job.with_density


def _write_signals(strip: Strip, best: pl.DataFrame, names: pl.Series, out: Path) -> Path:
    row, column = best["row"].to_numpy(), best["column"].to_numpy()
    pairs = {"subreddit": names.gather(strip.rows[row]), "neighbor": names.gather(column)}
    table = pl.DataFrame(pairs | blend.shares(strip.signals, row, column))
    return write_table(table, "blend_signals", out, f"{strip.rows[0]:07}")


def _score_strip(
    job: Scoring, shared: Path, rows: np.ndarray
) -> tuple[dict[str, Scored], list[Path]]:
    settings, start = job.settings, int(rows[0])
    spaces, models, estimates, names = map_arrays(shared)
    strip = open_strip(job, spaces, models, rows)
    outcomes, tables, files = {}, [], []
    for name in sorted(job.measures):
        measure, density, recall = MEASURES[name], None, (0, 0)
        floor = floor_of(name, settings)
        if _needs_every_score(job, name):
            scores = measure.score(strip)
            if name in job.matrices:
                write_arrays(scores.astype(np.float32), job.strip_file(name, start))
            if job.with_density and measure.cosine_of:
                density = admissible(scores, strip, 0).sum(axis=1).round(gram.DECIMALS)
                has_vector = spaces[measure.cosine_of].norms > 0
                density[~has_vector[rows] | (has_vector.sum() < 2)] = np.nan
        if name in estimates and measure.cosine_of:
            guesses = admissible(cosine(measure.cosine_of, strip, estimates[name]), strip, floor)
            space, threshold = spaces[measure.cosine_of], settings.similarity_threshold
            scores = dimsum.verified(guesses, space, strip.rows, threshold, settings.top_k)
        best = gram.top_k(admissible(scores, strip, floor), settings.top_k)
        if name in estimates:
            recall = _recall(job, name, strip, floor, best, len(names))
        if name == "blend":
            files.append(_write_signals(strip, best, names, job.out))
        outcomes[name] = Scored(len(best), density, *recall)
        tables.append(best.with_columns(measure=pl.lit(name)))

    table = pl.concat(tables)
    row, column = table["row"].to_numpy(), table["column"].to_numpy()
    table = table.with_columns(subreddit=names.gather(row + start), neighbor=names.gather(column))
    if job.week:
        name, table = "weekly_neighbors", table.with_columns(week=job.week)
    else:
        lift = pl.Series(strip.lift(row, column).round(gram.DECIMALS), nan_to_null=True)
        table = table.with_columns(shared_authors=strip.shared_authors[row, column], lift=lift)
        name = "neighbors"
    return outcomes, [*files, write_table(table, name, job.out, f"{start:07}")]


def score(job: Scoring, run: Runner) -> tuple[dict[str, Scored], list[Path]]:
    """Write the neighbours, and the strips of each matrix. Return the files in `job.out` too."""
    settings = job.settings
    members = scan(members_file(job.vectors)).collect()
    names = members["subreddit"]
    cosines = {name: of for name in job.measures if (of := MEASURES[name].cosine_of)}
    evidence = [] if job.week else [AUTHORS, VISITS[settings.relevancy_visits]]
    spaces, models = make_ready(job, evidence, run)
    embedded = [name for name in job.measures if MEASURES[name].svd_of]
    files = run(
        "Writing embeddings",
        [partial(write_embeddings, m, models[m], names, job.out) for m in embedded],
    )

    estimates = {}
    for name, vectors in cosines.items() if settings.similarity_threshold else ():
        probability = dimsum.keep_probability(spaces[vectors], settings.similarity_threshold)
        sampled = dimsum.Sampled(vectors.weigh, members["subreddit_key"].to_numpy(), probability)
        estimates[name] = Vectors(vectors.feature, sampled)
    samples = list(estimates.values())
    spaces |= prepare(samples, job.vectors, job.scratch / "sampled", "Similarity: sampling", run)

    exact = [of for name, of in cosines.items() if _needs_every_score(job, name)] + evidence[:1]
    spaces = multiply_ahead(spaces, exact, job.sizes, "Similarity: multiplying", run)

    shared = write_arrays((spaces, models, estimates, names), job.scratch / "spaces")
    cut = strips(np.arange(len(names)), len(names), job.sizes)
    results = run("Similarity: scoring", [partial(_score_strip, job, shared, r) for r in cut])
    by_strip, tables = zip(*results, strict=True)
    files += [*chain(*tables), *(path for path in models.values() if path.parent == job.out)]

    def joined(parts: list[Scored]) -> Scored:
        densities = [part.density for part in parts if part.density is not None]
        return Scored(
            sum(part.neighbors for part in parts),
            np.concatenate(densities) if densities else None,
            sum(part.found for part in parts),
            sum(part.sought for part in parts),
        )

    return {name: joined([strip[name] for strip in by_strip]) for name in job.measures}, files
