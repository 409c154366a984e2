"""The `term` cosines of some subreddits in several samples, each cut down to the same size."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from subsim.measures import MEASURES, Weighting
from subsim.runtime.tasks import Runner
from subsim.similarity.scores import RowBlock, Spaces, admissible, ratio, score_rows
from subsim.similarity.spaces import prepare, row_blocks
from subsim.store.arrays import save_arrays
from subsim.studies.change_statistics import thinned
from subsim.tfidf.count_matrix import largest_counts
from subsim.tfidf.counts import PeriodCounts
from subsim.tfidf.vectors import block_files, build_vectors, load_block
from subsim.tfidf.weights import FeatureBlock

TERM = cast(Weighting, MEASURES["term"].cosine_of)


def matched_cosines(
    samples: list[PeriodCounts], members: pl.DataFrame, scratch: Path, run: Runner
) -> np.ndarray:
    """A square matrix for each sample. A subreddit's size is its speakers, summed over terms."""
    folders, sizes = [scratch / f"sample{n}" for n in range(len(samples))], []
    for counts, folder in zip(samples, folders, strict=True):
        folder.mkdir()
        # A floor on the full counts would keep more terms where there is more text.
        unfiltered = replace(counts, features=("term",), min_speakers=1, speakers_once=False)
        build_vectors(unfiltered, members, folder, run)
        sizes.append(sum(load_block(path).speaker_totals for path in block_files(folder, "term")))

    cosines, n = [], len(members)
    for number, (counts, folder) in enumerate(zip(samples, folders, strict=True)):
        shares = ratio(np.min(sizes, axis=0), np.asarray(sizes[number]))
        _thin_blocks(counts, folder, shares, members["subreddit_key"].to_numpy() + number, run)
        spaces = prepare([TERM], folder, folder / "spaces", "preparing", run)
        cut = row_blocks(np.arange(n), n, counts.sizes)
        cosines.append(np.vstack(run("scoring", [partial(_score, spaces, rows) for rows in cut])))
    return np.array(cosines)


def _thin_blocks(
    counts: PeriodCounts, folder: Path, shares: np.ndarray, seeds: np.ndarray, run: Runner
) -> None:
    """In place. A row's largest count is known only when all blocks have been thinned once."""

    def largest_in(path: Path) -> np.ndarray:
        return largest_counts(thinned(load_block(path), shares, seeds))

    def rewrite(path: Path) -> None:
        matrix = thinned(load_block(path), shares, seeds)
        save_arrays(FeatureBlock.of(matrix, largest, counts.min_df, counts.max_df), path)

    paths = block_files(folder, "term")
    largest = np.max(run("thinning", [partial(largest_in, path) for path in paths]), axis=0)
    run("thinning", [partial(rewrite, path) for path in paths])


def _score(spaces: Spaces, rows: np.ndarray) -> np.ndarray:
    block = RowBlock(spaces, rows)
    return admissible(score_rows("term", block), block, 0)
