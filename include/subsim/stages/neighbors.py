"""Scoring a set of vectors, strip by strip. The whole period and each week go through here."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from subsim.kernels import dimsum, gram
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
from subsim.settings import Settings
from subsim.stages.vectors import members_file, slab_files
from subsim.store.files import map_arrays, scan, write_arrays, write_table
from subsim.tasks import Runner, Sizes, run_grouped

RECALL_SAMPLE = 200  # subreddits whose exact neighbours DIMSUM's are compared with


@dataclass(frozen=True)
class Scoring:
    """What to score, and where the vectors are read from and the results go."""

    settings: Settings
    sizes: Sizes
    measures: list[str]
    vectors: Path
    scratch: Path
    out: Path
    matrices: list[str] = field(default_factory=list)
    week: date | None = None

    def strip_file(self, measure: str, start: int) -> Path:
        return self.scratch / f"{measure}.{start:07}.strip"


@dataclass(frozen=True)
class Scored:
    """One measure's outcome, on a strip or on them all."""

    neighbors: int
    density: np.ndarray | None  # each row's summed cosine with every other
    found: int = 0  # by DIMSUM, of the sample's exact neighbours
    sought: int = 0


@dataclass(frozen=True)
class _Factors:
    """Opened one at a time, however many there are."""

    paths: list[Path]

    def __iter__(self) -> Iterator[gram.Factor]:
        return map(map_arrays, self.paths)


def _write_factor(slab_file: Path, vectors: Vectors, path: Path) -> np.ndarray:
    slab = map_arrays(slab_file)
    matrix = gram.weighted(slab, vectors.weigh(slab))
    write_arrays(gram.Factor.of(matrix), path)
    peaks = matrix.max(axis=1).toarray() if matrix.nnz else np.zeros(matrix.shape[0])
    return np.stack([matrix.sum(axis=1), matrix.power(2).sum(axis=1), peaks])


def prepare(
    wanted: list[Vectors], folder: Path, scratch: Path, label: str, run: Runner
) -> dict[Vectors, Space]:
    """Weigh every slab in each of the wanted ways."""
    scratch.mkdir()
    paths = {
        vectors: {
            slab: scratch / f"{n}.{slab.name}" for slab in slab_files(folder, vectors.feature)
        }
        for n, vectors in enumerate(dict.fromkeys(wanted))
    }
    tasks = {
        vectors: [partial(_write_factor, slab, vectors, path) for slab, path in slabs.items()]
        for vectors, slabs in paths.items()
    }
    spaces = {}
    for vectors, by_slab in run_grouped(run, label, tasks).items():
        sums, squares, peaks = np.stack(by_slab, axis=1)
        factors = _Factors(list(paths[vectors].values()))
        spaces[vectors] = Space(factors, sums.sum(0), np.sqrt(squares.sum(0)), peaks.max(0))
    return spaces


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


def _score_strip(job: Scoring, shared: Path, start: int, stop: int) -> dict[str, Scored]:
    settings = job.settings
    spaces, estimates, names = map_arrays(shared)
    strip = Strip(spaces, np.arange(start, stop), VISITS[settings.relevancy_visits])
    outcomes, tables = {}, []
    for name in sorted(job.measures):
        measure, density, recall = MEASURES[name], None, (0, 0)
        floor = settings.min_shared_authors if measure.floored else 0
        dense = settings.analysis and measure.cosine_of
        if name not in estimates or name in job.matrices or dense:
            scores = measure.score(strip)
            if name in job.matrices:
                write_arrays(scores.astype(np.float32), job.strip_file(name, start))
            if dense:
                density = admissible(scores, strip, 0).sum(axis=1).round(gram.DECIMALS)
        if name in estimates and measure.cosine_of:
            guesses = admissible(cosine(measure.cosine_of, strip, estimates[name]), strip, floor)
            space, threshold = spaces[measure.cosine_of], settings.similarity_threshold
            scores = dimsum.verified(guesses, space, strip.rows, threshold, settings.top_k)
        best = gram.top_k(admissible(scores, strip, floor), settings.top_k)
        if name in estimates:
            recall = _recall(job, name, strip, floor, best, len(names))
        outcomes[name] = Scored(len(best), density, *recall)
        tables.append(best.with_columns(measure=pl.lit(name)))

    table = pl.concat(tables)
    row, column = table["row"].to_numpy(), table["column"].to_numpy()
    table = table.with_columns(subreddit=names.gather(row + start), neighbor=names.gather(column))
    if job.week:
        write_table(table.with_columns(week=job.week), "weekly_neighbors", job.out, f"{start:07}")
    else:
        lift = pl.Series(strip.lift(row, column).round(gram.DECIMALS), nan_to_null=True)
        table = table.with_columns(shared_authors=strip.shared_authors[row, column], lift=lift)
        write_table(table, "neighbors", job.out, f"{start:07}")
    return outcomes


def score(job: Scoring, run: Runner) -> dict[str, Scored]:
    """Write the neighbours, and the strips of each matrix."""
    settings = job.settings
    members = scan(members_file(job.vectors)).collect()
    cosines = {name: of for name in job.measures if (of := MEASURES[name].cosine_of)}
    wanted = list(cosines.values())
    if not job.week:
        wanted += [AUTHORS, VISITS[settings.relevancy_visits]]
    elif any(MEASURES[name].floored for name in job.measures):
        wanted += [AUTHORS]
    spaces = prepare(wanted, job.vectors, job.scratch / "exact", "Similarity: preparing", run)

    estimates = {}
    for name, vectors in cosines.items() if settings.similarity_threshold else ():
        probability = dimsum.keep_probability(spaces[vectors], settings.similarity_threshold)
        sampled = dimsum.Sampled(vectors.weigh, members["subreddit_key"].to_numpy(), probability)
        estimates[name] = Vectors(vectors.feature, sampled)
    samples = list(estimates.values())
    spaces |= prepare(samples, job.vectors, job.scratch / "sampled", "Similarity: sampling", run)

    shared = write_arrays((spaces, estimates, members["subreddit"]), job.scratch / "spaces")
    n = len(members)
    height = -(-n // parts_for(n * n, job.sizes.strip_cells))
    tasks = [
        partial(_score_strip, job, shared, top, min(n, top + height)) for top in range(0, n, height)
    ]
    strips = run("Similarity: scoring", tasks)

    def joined(parts: list[Scored]) -> Scored:
        densities = [part.density for part in parts if part.density is not None]
        return Scored(
            sum(part.neighbors for part in parts),
            np.concatenate(densities) if densities else None,
            sum(part.found for part in parts),
            sum(part.sought for part in parts),
        )

    return {name: joined([strip[name] for strip in strips]) for name in job.measures}
