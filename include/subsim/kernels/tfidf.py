"""TF-IDF, on one slab of the subreddit-by-feature matrix at a time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from subsim.kernels.keys import strings_from
from subsim.kernels.tallies import Tally, unpack


@dataclass(frozen=True)
class Slab:
    """Every included subreddit's counts of the features in one range of keys, row by row.

    A feature is whole in its slab, so its df needs no other; and every product of two vectors
    is a sum over slabs.
    """

    keys: np.ndarray  # by column, ascending
    df: np.ndarray  # by column: the subreddits that have it
    kept: np.ndarray  # by column: whether it passes min_df, max_df and min_speakers
    largest: np.ndarray  # by row: its largest count in any slab
    starts: np.ndarray  # by row: where its entries start
    column: np.ndarray  # by entry
    tf: np.ndarray
    voices: np.ndarray
    n_subreddits: int
    spellings: tuple[np.ndarray, np.ndarray] | None = None  # by column, as offsets and UTF-8

    @classmethod
    def of(cls, tally: Tally, largest: np.ndarray, min_df: int, max_df: int | None) -> Self:
        """`tally` is laid out by feature, and has a row for every included subreddit."""
        df, rows = np.diff(tally.counts.indptr), tally.counts.tocsr()
        kept = (df >= min_df) & (df <= (max_df or len(largest)))
        tf, voices = (count.astype(np.int64) for count in unpack(rows.data))
        starts = rows.indptr.astype(np.int64)
        return cls(
            tally.features, df, kept, largest, starts, rows.indices, tf, voices, len(largest)
        )

    def rows(self, start: int, stop: int) -> Self:
        entries = slice(self.starts[start], self.starts[stop])
        return replace(
            self,
            largest=self.largest[start:stop],
            starts=self.starts[start : stop + 1] - self.starts[start],
            column=self.column[entries],
            tf=self.tf[entries],
            voices=self.voices[entries],
        )

    def by_entry(self, by_row: np.ndarray) -> np.ndarray:
        return np.repeat(by_row, np.diff(self.starts))


def relative_tf(slab: Slab) -> np.ndarray:
    return slab.tf / slab.by_entry(slab.largest) * slab.kept[slab.column]


def idf(slab: Slab) -> np.ndarray:
    return np.log(slab.n_subreddits / slab.df[slab.column]) * slab.kept[slab.column]


def tf_idf(slab: Slab) -> np.ndarray:
    return (0.5 + 0.5 * relative_tf(slab)) * idf(slab)


def weighted_entries(slab: Slab) -> pl.DataFrame:
    """The entries that pass the filters, spelt out."""
    assert slab.spellings is not None
    return pl.DataFrame(
        {
            "row": slab.by_entry(np.arange(len(slab.largest), dtype=np.int32)),
            "spelling": strings_from(*slab.spellings).take(np.asarray(slab.column)),
            "tf": slab.tf,
            "speakers": slab.voices,
            **{weight.__name__: weight(slab) for weight in (relative_tf, idf, tf_idf)},
        }
    ).filter(slab.kept[slab.column])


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
        entries.select("row", "speakers", term="spelling", score=score)
        .filter(best)
        .sort("row", "score", "term", descending=[False, True, False])
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("row"))
        .filter(pl.col("rank") <= k)
    )
