"""Counting features (terms or authors) by subreddit and cell.

Each count has a twin, its *voices*: the number of different people who used the feature there in
that cell. Comments that copy another add none, and a deleted author's each add one. Where it is
asked for, each voice is also listed as a *use*, so that a person can be known again in other cells.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from subsim.kernels.keys import compiled, keys_of
from subsim.kernels.text import BREAK, Words

DELETED = "[deleted]"


@compiled
def _count(
    stream: np.ndarray, ends: np.ndarray, comments: np.ndarray, features: int, cells: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    # Room for the worst case costs nothing: untouched pages are never given memory.
    feature_of = np.empty(len(stream), np.int32)
    subreddit_of = np.empty(len(stream), np.int64)
    counts = np.empty((len(stream), 2 * cells), np.uint32)
    seen = np.full((features, 2), -1, np.int32)  # its latest output row, and its latest speaker
    uses = np.empty((len(stream), 2), np.int32)  # comment, feature
    rows = first_row = at = speaker = n_uses = 0
    for n in range(len(ends)):
        subreddit, cell, voice, echo, listed = comments[n]
        if n and subreddit != comments[n - 1, 0]:
            first_row = rows
            speaker += 1
        elif n and (cell != comments[n - 1, 1] or voice != comments[n - 1, 2]):
            speaker += 1
        while at < ends[n]:
            feature = stream[at]
            at += 1
            if feature == BREAK:
                continue
            if seen[feature, 0] < first_row:
                seen[feature, 0], feature_of[rows], subreddit_of[rows] = rows, feature, subreddit
                for column in range(2 * cells):
                    counts[rows, column] = 0
                rows += 1
            counts[seen[feature, 0], cell] += 1
            if not echo and seen[feature, 1] != speaker:
                seen[feature, 1] = speaker
                counts[seen[feature, 0], cells + cell] += 1
                if listed:
                    uses[n_uses, 0], uses[n_uses, 1] = n, feature
                    n_uses += 1
    return subreddit_of[:rows], feature_of[:rows], counts[:rows], uses[:n_uses]


def in_counting_order(comments: pl.DataFrame) -> pl.DataFrame:
    return comments.sort("subreddit_key", "cell", "voice")


def authors_as_words(authors: pl.Series) -> Words:
    encoded = authors.replace(DELETED, None).to_arrow().dictionary_encode()
    stream = np.array(encoded.indices.fill_null(BREAK), np.int32)
    return Words(stream, np.arange(1, len(stream) + 1), pl.Series(encoded.dictionary))


class Counted(NamedTuple):
    counts: pl.DataFrame  # a row for each subreddit and feature, with columns for each cell
    spellings: pl.DataFrame  # a row for each feature
    uses: pl.DataFrame  # a row for each voice of the listed comments


def count_features(
    comments: pl.DataFrame, features: Words, cells: int, listed: pl.Expr | bool = False
) -> Counted:
    facts = comments.select("subreddit_key", "cell", "voice", "echo", listed=listed).cast(pl.Int64)
    subreddit, feature, counts, uses = _count(
        features.stream,
        features.ends,
        np.array(facts.to_numpy(), np.int64, order="C"),
        len(features.vocabulary),
        cells,
    )
    used = np.bincount(feature, minlength=len(features.vocabulary)) > 0
    number = np.cumsum(used, dtype=np.int32) - 1
    names = [f"{count}{cell}" for count in ("tf", "voices") for cell in range(cells)]
    table = {"subreddit_key": subreddit, "feature": number[feature]}
    spellings = features.vocabulary.filter(used)
    by = facts.select("subreddit_key", "voice", pl.col("cell").cast(pl.Int8))
    return Counted(
        pl.DataFrame(table | dict(zip(names, counts.T, strict=True))),
        pl.DataFrame({"key": keys_of(spellings), "spelling": spellings}),
        by[uses[:, 0]].with_columns(feature=number[uses[:, 1]]),
    )
