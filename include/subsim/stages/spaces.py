"""Slabs, weighted and laid out for products; and the strips that products are made in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from subsim.kernels import gram
from subsim.kernels.keys import parts_for
from subsim.kernels.measures import Space, Vectors
from subsim.stages.vectors import members_file, slab_files
from subsim.store.files import map_arrays, scan, write_arrays
from subsim.tasks import Runner, Sizes, run_grouped

PAIRS_PER_CELL = 15  # from here, passing a cell through a file is cheaper than making it twice
MOST_MIRRORED = 20_000  # subreddits: 1.6 GB of scratch
MANY = 5000  # subreddits: their pairs are long work for one task, however short the vectors


@dataclass(frozen=True)
class Mapped:
    """Files of arrays, opened one at a time, however many there are."""

    paths: list[Path]

    def __iter__(self) -> Iterator[Any]:
        return map(map_arrays, self.paths)


def _write_factor(slab_file: Path, vectors: Vectors, path: Path) -> tuple[np.ndarray, float]:
    slab = map_arrays(slab_file)
    matrix = gram.weighted(slab, vectors.weigh(slab))
    write_arrays(gram.Factor.of(matrix), path)
    peaks = matrix.max(axis=1).toarray() if matrix.nnz else np.zeros(matrix.shape[0])
    pairs = np.square(np.bincount(matrix.indices), dtype=float).sum()
    return np.stack([matrix.sum(axis=1), matrix.power(2).sum(axis=1), peaks]), pairs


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
        by_row, pairs = zip(*by_slab, strict=True)
        sums, squares, peaks = np.stack(by_row, axis=1)
        factors = Mapped(list(paths[vectors].values()))
        norms = np.sqrt(squares.sum(0))
        spaces[vectors] = Space(factors, sums.sum(0), norms, peaks.max(0), sum(pairs))
    return spaces


def _write_upper(factors: Mapped, rows: np.ndarray, n: int) -> Path:
    path = factors.paths[0].with_suffix(f".{rows[0]}.upper")
    return write_arrays(gram.upper_strip(factors, rows, n), path)


def multiply_ahead(
    spaces: dict[Vectors, Space], wanted: list[Vectors], sizes: Sizes, label: str, run: Runner
) -> dict[Vectors, Space]:
    """Of the wanted spaces' products with themselves, make the upper half of each costly one."""
    tasks = {}
    for vectors in wanted:
        space = spaces[vectors]
        cut = strips(np.arange(n := len(space.norms)), n, sizes)
        if len(cut) > 1 and n <= MOST_MIRRORED and space.pairs > PAIRS_PER_CELL * n**2:
            assert isinstance(space.factors, Mapped)
            tasks[vectors] = [partial(_write_upper, space.factors, rows, n) for rows in cut]
    return spaces | {
        vectors: replace(spaces[vectors], upper_strips=Mapped(paths))
        for vectors, paths in run_grouped(run, label, tasks).items()
    }


def is_large(folder: Path) -> bool:
    """Whether work on these vectors is worth the fixed cost of many jobs."""
    slabs = len(slab_files(folder, "term")) + len(slab_files(folder, "author"))
    return slabs > 3 or scan(members_file(folder)).select(pl.len()).collect().item() > MANY


def strips(rows: np.ndarray, n: int, sizes: Sizes) -> list[np.ndarray]:
    """`rows` in runs that one task can score against all `n` subreddits."""
    return np.array_split(rows, min(len(rows), parts_for(len(rows) * n, sizes.strip_cells)))
