"""Embedding sets of vectors. Each pass of the SVD is two jobs, however many sets there are."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from subsim.hashing.keys import parts_for
from subsim.runtime.tasks import Runner
from subsim.similarity import svd
from subsim.similarity.scores import VectorSpace
from subsim.similarity.spaces import MappedFiles
from subsim.store.arrays import load_scratch, save_scratch
from subsim.store.files import empty_table, write_table

MOST_SHARES = 32  # tasks in a pass; each writes an array of subreddits by dimensions
LEAST_SHARE = 6  # blocks for each task, to repay that


def _basis(path: Path, number: int, n: int, dimensions: int) -> np.ndarray:
    return (
        load_scratch(path.with_suffix(f".{number}")) if number else svd.first_basis(n, dimensions)
    )


def _multiply(
    parts: MappedFiles, norms: np.ndarray, dimensions: int, path: Path, number: int, out: Path
) -> None:
    save_scratch(svd.image(parts, norms, _basis(path, number, len(norms), dimensions)), out)


def _combine(images: list[Path], dimensions: int, path: Path, number: int) -> None:
    whole = np.array(load_scratch(images[0]))
    for image in images[1:]:
        whole += load_scratch(image)
    basis = _basis(path, number, len(whole), dimensions)
    if number + 1 < svd.PASSES:
        save_scratch(svd.next_basis(basis, whole), path.with_suffix(f".{number + 1}"))
    else:
        save_scratch(svd.embedding(basis, whole, dimensions), path)


def embed(spaces: Mapping[Path, VectorSpace], dimensions: int, label: str, run: Runner) -> None:
    """Write each space's `Embedding` to its path."""
    for number in range(svd.PASSES):
        multiply, combine = [], []
        for path, space in spaces.items():
            parts = space.upper_blocks or space.factors
            assert isinstance(parts, MappedFiles)
            blocks = parts.paths
            shares = min(parts_for(len(blocks), LEAST_SHARE), MOST_SHARES)
            images = [path.with_suffix(f".image{n}") for n in range(shares)]
            for n, image in enumerate(images):
                share = MappedFiles(blocks[n :: len(images)])
                multiply.append(
                    partial(_multiply, share, space.norms, dimensions, path, number, image)
                )
            combine.append(partial(_combine, images, dimensions, path, number))
        run(label, multiply)
        run(label, combine)


def write_embeddings(measure: str, embedding: Path, names: pl.Series, out: Path) -> Path:
    vectors = load_scratch(embedding).vectors
    table = empty_table("embeddings")
    if vectors.any():
        table = pl.DataFrame({"subreddit": names, "vector": vectors.astype(np.float32)})
        table = table.filter(vectors.any(axis=1)).with_columns(measure=pl.lit(measure))
    return write_table(table, "embeddings", out, measure)
