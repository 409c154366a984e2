"""DIMSUM's jobs: sample the vectors, nominate pairs, and score those exactly."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from subsim.measures import Weighting
from subsim.runtime.tasks import Runner, TaskSizes
from subsim.similarity import dimsum
from subsim.similarity.scores import RowBlock, Spaces, admissible, cosine
from subsim.similarity.spaces import multiply_ahead, prepare, row_blocks
from subsim.store.arrays import load_scratch, save_scratch
from subsim.store.files import scan
from subsim.tfidf.vectors import members_file


@dataclass(frozen=True)
class PairSearch:
    """The pairs that one cosine measure wants."""

    threshold: float
    top_k: int
    min_shared_authors: int
    scratch: Path


def _nominate(search: PairSearch, rows: np.ndarray) -> Path:
    spaces, vectors, sampled = load_scratch(search.scratch / "spaces")
    block = RowBlock(spaces, rows)
    estimates = admissible(cosine(vectors, block, sampled), block, search.min_shared_authors)
    found = dimsum.nominees(estimates, search.threshold, search.top_k)
    return save_scratch(found, search.scratch / f"{rows[0]}.nominees")


def _score(scratch: Path, rows: np.ndarray) -> Path:
    spaces, vectors, _ = load_scratch(scratch / "spaces")
    cosines = dimsum.exact_cosines(load_scratch(scratch / "nominees"), spaces[vectors], rows)
    return save_scratch(cosines, scratch / f"{rows[0]}.cosines")


def _write_symmetric(row_block_files: list[Path], out: Path) -> Path:
    pairs = sparse.vstack(list(map(load_scratch, row_block_files)), "csr")
    return save_scratch((pairs + pairs.T).tocsr(), out)


def find_pairs(
    search: PairSearch,
    vectors: Weighting,
    spaces: Spaces,
    folder: Path,
    sizes: TaskSizes,
    run: Runner,
) -> Path:
    """The file of a sparse matrix that has the exact cosine of each nominated pair."""
    scratch, norms = search.scratch, spaces[vectors].norms
    keys = scan(members_file(folder)).collect()["subreddit_key"].to_numpy()
    sampled = Weighting(
        vectors.feature, dimsum.Sampled(vectors.weigh, keys, norms, search.threshold)
    )
    sample = prepare([sampled], folder, scratch, "sampling", run)
    sample = multiply_ahead(sample, [sampled], [], sizes, run)
    save_scratch((spaces | sample, vectors, sampled), scratch / "spaces")

    cut = row_blocks(np.arange(len(keys)), len(keys), sizes)
    nominees = run("nominating pairs", [partial(_nominate, search, rows) for rows in cut])
    run("nominating pairs", [partial(_write_symmetric, nominees, scratch / "nominees")])
    cosines = run("scoring nominees", [partial(_score, scratch, rows) for rows in cut])
    return run("scoring nominees", [partial(_write_symmetric, cosines, scratch / "cosines")])[0]
