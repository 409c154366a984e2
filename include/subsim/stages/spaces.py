"""Slabs, weighted and laid out for products; and the strips that products are made in."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from subsim.kernels import gram
from subsim.kernels.keys import parts_for
from subsim.kernels.measures import Space, Vectors
from subsim.stages.vectors import slab_files
from subsim.store.files import map_arrays, write_arrays
from subsim.tasks import Runner, Sizes, run_grouped


@dataclass(frozen=True)
class Factors:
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
        factors = Factors(list(paths[vectors].values()))
        spaces[vectors] = Space(factors, sums.sum(0), np.sqrt(squares.sum(0)), peaks.max(0))
    return spaces


def is_large(folder: Path) -> bool:
    """Whether work on these vectors is worth the fixed cost of many jobs."""
    return len(slab_files(folder, "term")) + len(slab_files(folder, "author")) > 3


def strips(rows: np.ndarray, n: int, sizes: Sizes) -> list[np.ndarray]:
    """`rows` in runs that one task can score against all `n` subreddits."""
    return np.array_split(rows, min(len(rows), parts_for(len(rows) * n, sizes.strip_cells)))
