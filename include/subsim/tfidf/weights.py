"""TF-IDF, on one feature block of the subreddit-by-feature matrix at a time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from subsim.hashing.keys import strings_from
from subsim.tfidf.count_matrix import CountMatrix, unpack


@dataclass(frozen=True)
class FeatureBlock:
    """Every included subreddit's counts of the features in one range of keys, row by row.

    A feature lies in only one block, so its df can be found there. The dot product of two vectors
    is a sum over blocks.
    """

    keys: np.ndarray  # by column, ascending
    df: np.ndarray  # by column: the subreddits that have it
    kept: np.ndarray  # by column: whether it passes min_df, max_df and min_speakers
    largest: np.ndarray  # by row: its largest count in any feature block
    starts: np.ndarray  # by row: where its entries start
    column: np.ndarray  # by entry
    tf: np.ndarray
    speaker_counts: np.ndarray
    n_subreddits: int
    vocabulary: tuple[np.ndarray, np.ndarray] | None = None  # by column, as offsets and UTF-8
    spoken: np.ndarray | None = None  # by column, if it has a vocabulary: passes min_speakers

    @classmethod
    def of(
        cls,
        matrix: CountMatrix,
        largest: np.ndarray,
        min_df: int,
        max_df: int | None,
        reference: np.ndarray | None = None,
    ) -> Self:
        """`matrix` is laid out by feature. Idf goes by its `reference` rows, or else by all."""
        counted = matrix.counts if reference is None else matrix.counts[np.asarray(reference)]
        df, n, rows = np.diff(counted.indptr), counted.shape[0], matrix.counts.tocsr()
        kept = (df >= min_df) & (df <= (max_df or n))
        tf, speaker_counts = (count.astype(np.int32) for count in unpack(rows.data))
        starts = rows.indptr.astype(np.int64)
        by_column, by_entry = (matrix.features, df, kept), (rows.indices, tf, speaker_counts)
        return cls(*by_column, largest, starts, *by_entry, n)

    def rows(self, start: int, stop: int) -> Self:
        entries = slice(self.starts[start], self.starts[stop])
        by_entry = {n: getattr(self, n)[entries] for n in ("column", "tf", "speaker_counts")}
        starts = self.starts[start : stop + 1] - self.starts[start]
        return replace(self, largest=self.largest[start:stop], starts=starts, **by_entry)

    def by_entry(self, by_row: np.ndarray) -> np.ndarray:
        return np.repeat(by_row, np.diff(self.starts))

    @property
    def speaker_totals(self) -> np.ndarray:
        """By row, over all of the block's features."""
        return np.diff(np.append(0, self.speaker_counts.cumsum())[self.starts])

    @property
    def relative_tf(self) -> np.ndarray:
        return self.tf / self.by_entry(self.largest) * self.kept[self.column]

    @property
    def idf(self) -> np.ndarray:
        return (np.log(max(self.n_subreddits, 1) / np.maximum(self.df, 1)) * self.kept)[self.column]

    @property
    def tf_idf(self) -> np.ndarray:
        return (0.5 + 0.5 * self.relative_tf) * self.idf


def weighted_entries(block: FeatureBlock) -> pl.DataFrame:
    """The entries that pass the filters, spelt out."""
    assert block.vocabulary is not None
    row = block.by_entry(np.arange(len(block.largest), dtype=np.int32))
    string = strings_from(*block.vocabulary).take(np.asarray(block.column))
    weights = {name: getattr(block, name) for name in ("tf", "relative_tf", "idf", "tf_idf")}
    entries = {"row": row, "string": string, "speakers": block.speaker_counts, **weights}
    return pl.DataFrame(entries).filter(block.kept[block.column])


def top_terms(entries: pl.DataFrame, k: int, fewest_speakers: int) -> pl.DataFrame:
    """By the people who use a term there, times its idf. `entries` is sorted by row."""
    score = (entries["speakers"] * entries["idf"]).to_numpy()
    score = score * (entries["speakers"].to_numpy() >= fewest_speakers)
    best = score > 0
    stops = entries["row"].rle().struct.field("len").cum_sum().to_list()
    for start, stop in zip([0, *stops], stops, strict=False):
        if stop - start > k:
            best[start:stop] &= score[start:stop] >= np.partition(score[start:stop], -k)[-k]
    return (
        entries.select("row", "speakers", term="string", score=score)
        .filter(best)
        .sort("row", "score", "term", descending=[False, True, False])
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("row"))
        .filter(pl.col("rank") <= k)
    )


def speakers_by_term(block: FeatureBlock, fewest: int) -> pl.DataFrame:
    """The entries with enough speakers. Their df does not matter."""
    assert block.vocabulary is not None and block.spoken is not None
    (chosen,) = np.nonzero((block.speaker_counts >= fewest) & block.spoken[block.column])
    totals = np.bincount(block.column, block.speaker_counts, len(block.keys)).astype(np.int64)
    column = block.column[chosen]
    entries = {
        "term": strings_from(*block.vocabulary).take(column),
        "row": np.searchsorted(block.starts, chosen, "right") - 1,
        "speakers": block.speaker_counts[chosen],
        "all_speakers": totals[column],
    }
    return pl.DataFrame(entries)
