"""Embedding sets of vectors. Each pass of the SVD is two jobs, however many sets there are."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from subsim.kernels import lsa
from subsim.kernels.measures import Space
from subsim.stages.spaces import Mapped
from subsim.store.files import empty_table, map_arrays, write_arrays, write_table
from subsim.tasks import Runner

MOST_SHARES = 32  # tasks in a pass: each leaves subreddits by dimensions on disk


def _basis(path: Path, number: int, n: int, dimensions: int) -> np.ndarray:
    return map_arrays(path.with_suffix(f".{number}")) if number else lsa.first_basis(n, dimensions)


def _multiply(
    factors: Mapped, norms: np.ndarray, dimensions: int, path: Path, number: int, out: Path
) -> None:
    write_arrays(lsa.image(factors, norms, _basis(path, number, len(norms), dimensions)), out)


def _combine(images: list[Path], dimensions: int, path: Path, number: int) -> None:
    whole = np.array(map_arrays(images[0]))
    for image in images[1:]:
        whole += map_arrays(image)
    basis = _basis(path, number, len(whole), dimensions)
    if number + 1 < lsa.PASSES:
        write_arrays(lsa.next_basis(basis, whole), path.with_suffix(f".{number + 1}"))
    else:
        write_arrays(lsa.embedding(basis, whole, dimensions), path)


def embed(spaces: Mapping[Path, Space], dimensions: int, label: str, run: Runner) -> None:
    """Write each space's `Embedding` to its path."""
    for number in range(lsa.PASSES):
        multiply, combine = [], []
        for path, space in spaces.items():
            assert isinstance(space.factors, Mapped)
            slabs = space.factors.paths
            images = [path.with_suffix(f".image{n}") for n in range(min(len(slabs), MOST_SHARES))]
            for n, image in enumerate(images):
                share = Mapped(slabs[n :: len(images)])
                multiply.append(
                    partial(_multiply, share, space.norms, dimensions, path, number, image)
                )
            combine.append(partial(_combine, images, dimensions, path, number))
        run(label, multiply)
        run(label, combine)


def write_embeddings(measure: str, embedding: Path, names: pl.Series, out: Path) -> Path:
    vectors = map_arrays(embedding).vectors
    table = empty_table("embeddings")
    if vectors.any():
        table = pl.DataFrame({"subreddit": names, "vector": vectors.astype(np.float32)})
        table = table.filter(vectors.any(axis=1)).with_columns(measure=pl.lit(measure))
    return write_table(table, "embeddings", out, measure)
