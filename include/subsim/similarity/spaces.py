"""Weighted vectors, laid out for multiplying; and the blocks of rows that one task multiplies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from subsim.hashing.keys import parts_for
from subsim.measures import Weighting
from subsim.runtime.tasks import Runner, TaskSizes, run_grouped
from subsim.similarity import gram
from subsim.similarity.scores import Spaces, VectorSpace
from subsim.store.arrays import load_scratch, save_scratch
from subsim.store.files import scan
from subsim.tfidf.vectors import block_files, load_block, members_file

PAIRS_PER_CELL = 15  # products for each cell; from here, reading a cell beats recomputing it
PAIRS_PER_ENTRY = 150  # the products that an SVD's passes over one entry are worth
MOST_MIRRORED = 20_000  # subreddits: 1.6 GB of scratch
MANY = 5000  # subreddits: above this, their pairs are too much work for one task


@dataclass(frozen=True)
class MappedFiles:
    """Files of arrays, opened one at a time, however many there are."""

    paths: list[Path]

    def __iter__(self) -> Iterator[Any]:
        return map(load_scratch, self.paths)


def _write_factor(
    block_file: Path, vectors: Weighting, path: Path
) -> tuple[np.ndarray, float, int]:
    block = load_block(block_file)
    matrix = gram.weighted(block, vectors.weigh(block))
    save_scratch(gram.Factor.of(matrix), path)
    pairs = np.square(np.bincount(matrix.indices), dtype=float).sum()
    return np.stack([matrix.sum(axis=1), matrix.power(2).sum(axis=1)]), pairs, matrix.nnz


def prepare(
    wanted: list[Weighting], folder: Path, scratch: Path, label: str, run: Runner
) -> Spaces:
    """Weigh every feature block in each of the wanted ways."""
    scratch.mkdir(exist_ok=True)
    paths = {}
    for n, vectors in enumerate(dict.fromkeys(wanted)):
        blocks = block_files(folder, vectors.feature)
        paths[vectors] = {block: scratch / f"{n}.{block.name}" for block in blocks}
    tasks = {
        vectors: [partial(_write_factor, block, vectors, path) for block, path in blocks.items()]
        for vectors, blocks in paths.items()
    }
    spaces = {}
    for vectors, by_block in run_grouped(run, label, tasks).items():
        by_row, pairs, entries = zip(*by_block, strict=True)
        sums, squares = np.stack(by_row, axis=1)
        factors = MappedFiles(list(paths[vectors].values()))
        norms = np.sqrt(squares.sum(0))
        spaces[vectors] = VectorSpace(factors, sums.sum(0), norms, sum(pairs), sum(entries))
    return spaces


def _write_upper(factors: MappedFiles, rows: np.ndarray, n: int) -> Path:
    path = factors.paths[0].with_suffix(f".{rows[0]}.upper")
    return save_scratch(gram.upper_rows(factors, rows, n), path)


def multiply_ahead(
    spaces: Spaces, whole: list[Weighting], embedded: list[Weighting], sizes: TaskSizes, run: Runner
) -> Spaces:
    """A space's product with itself is symmetric. Compute its upper half where that saves work.

    It does if all of a costly product is needed, or if an SVD would pass over many entries.
    """
    tasks = {}
    for vectors, space in spaces.items():
        cut = row_blocks(np.arange(n := len(space.norms)), n, sizes)
        saved = space.pairs * (vectors in whole) + PAIRS_PER_ENTRY * space.entries * (
            vectors in embedded
        )
        if len(cut) > 1 and n <= MOST_MIRRORED and saved > PAIRS_PER_CELL * n**2:
            assert isinstance(space.factors, MappedFiles)
            tasks[vectors] = [partial(_write_upper, space.factors, rows, n) for rows in cut]
    return spaces | {
        vectors: replace(spaces[vectors], upper_blocks=MappedFiles(paths))
        for vectors, paths in run_grouped(run, "multiplying", tasks).items()
    }


def free_factors(spaces: Spaces, keep: list[Weighting]) -> None:
    """Delete the factors of products that were made ahead, which are most of the scratch files."""
    for vectors, space in spaces.items():
        if space.upper_blocks and vectors not in keep:
            assert isinstance(space.factors, MappedFiles)
            for path in space.factors.paths:
                path.unlink()


def is_large(folder: Path) -> bool:
    """Whether there is enough work on these vectors to repay the fixed cost of many jobs."""
    blocks = len(block_files(folder, "term")) + len(block_files(folder, "author"))
    return blocks > 3 or scan(members_file(folder)).select(pl.len()).collect().item() > MANY


def row_blocks(rows: np.ndarray, n: int, sizes: TaskSizes) -> list[np.ndarray]:
    """`rows` in runs that one task can score against all `n` subreddits."""
    return np.array_split(rows, min(len(rows), parts_for(len(rows) * n, sizes.row_block_cells)))
