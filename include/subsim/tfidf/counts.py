"""Reading the counts of `ngram_pass2` for a period: the whole one, half of it, or one week."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from subsim.hashing.keys import KeyRange, bucket_ranges, weight_by_bucket
from subsim.measures import FEATURES, Feature
from subsim.periods import WeekInMonth, by_month
from subsim.runtime.tasks import TaskSizes
from subsim.store.files import part, scan
from subsim.store.plan import Plan
from subsim.tfidf.count_matrix import CountMatrix, add_up, pack

ENTRIES_PER_COMMENT = 4  # distinct terms that a comment adds to its subreddit, roughly


@dataclass(frozen=True)
class CountFile:
    folder: Path
    number: int
    subreddits: KeyRange
    weeks: list[int]

    def vocabulary(self, feature: Feature) -> pl.LazyFrame:
        return scan(part(self.folder, f"{feature}-vocabulary", self.number))

    def in_weeks(self, name: str, key: str, keys: KeyRange) -> pl.LazyFrame:
        rows = scan(part(self.folder, name, self.number))
        return rows.filter(keys.holds(key), pl.col("week_index").is_in(self.weeks))

    def read(self, feature: Feature, subreddits: KeyRange) -> CountMatrix:
        """With only the features that these subreddits used in these weeks."""

        def total(count: str) -> pl.Expr:
            return pl.sum_horizontal(f"{count}{week}" for week in self.weeks).alias(count)

        rows = scan(part(self.folder, feature, self.number))
        rows = rows.filter(subreddits.holds("subreddit_key"))
        counts = rows.select("subreddit_key", "feature", total("tf"), total("speaker_counts"))
        used = counts.collect().filter(pl.col("tf") > 0)
        subreddit, number, tf, speaker_counts = (series.to_numpy() for series in used)
        keys = self.vocabulary(feature).select("key").collect()["key"].to_numpy()
        is_used = np.zeros(len(keys), bool)
        is_used[number] = True
        column = (np.cumsum(is_used, dtype=np.int32) - 1)[number]
        starts = np.flatnonzero(np.append(len(tf) > 0, subreddit[1:] != subreddit[:-1]))
        entries = pack(tf, speaker_counts), column, np.append(starts, len(tf)).astype(np.int32)
        matrix = sparse.csr_array(entries, (len(starts), is_used.sum()))
        return CountMatrix(subreddit[starts], keys[is_used], matrix)


@dataclass(frozen=True)
class PeriodCounts:
    """The count files of a period, and the settings that turn them into vectors."""

    files: list[CountFile]
    min_df: int
    max_df: int | None
    min_speakers: int
    sizes: TaskSizes
    pseudonym_key: bytes | None
    features: tuple[Feature, ...] = FEATURES  # to build vectors of
    published: tuple[Feature, ...] = ()  # those of them that get a table, and so keep their strings
    week: date | None = None
    speakers_once: bool = True  # or else a person counts again in each week, which is quicker
    reference: np.ndarray | None = None  # marks the rows that idf goes by, if not all

    @classmethod
    def of(cls, plan: Plan, weeks: list[WeekInMonth], **choices: Any) -> Self:
        files = [
            CountFile(plan.counts[month].path, number, KeyRange(*subreddits), indexes)
            for month, indexes in by_month(weeks).items()
            for number, subreddits in enumerate(plan.counts[month].summary())
        ]
        settings = plan.settings
        floors = settings.min_df, settings.max_df, settings.min_speakers
        return cls(files, *floors, plan.sizes, plan.pseudonym_key, **choices)

    def is_large(self, subreddits: pl.DataFrame) -> bool:
        """Whether building their vectors is too much for one task."""
        return bool(subreddits["n_comments"].sum() * ENTRIES_PER_COMMENT > 2 * self.sizes.entries)

    def split(self, subreddits: pl.DataFrame) -> Iterator[tuple[KeyRange, Self]]:
        """A task's worth of subreddits at a time, with the files that they are in."""
        weights = weight_by_bucket(subreddits["subreddit_key"], subreddits["n_comments"].clip(1))
        for keys, _ in bucket_ranges(weights * ENTRIES_PER_COMMENT, self.sizes.entries):
            yield keys, replace(self, files=[f for f in self.files if f.subreddits.meets(keys)])

    def add_up(self, feature: Feature, keys: KeyRange, subreddits: np.ndarray) -> CountMatrix:
        matrices = (file.read(feature, keys) for file in self.files)
        return add_up(matrices, subreddits, self.sizes.entries)

    def repeated_speakers(self, keys: KeyRange, subreddits: np.ndarray) -> pl.DataFrame:
        """By subreddit and term, how many speakers were counted again in a later week."""
        person, wanted = ["subreddit_key", "speaker_key"], pl.col("subreddit_key").is_in(subreddits)
        uses = [file.in_weeks("uses", "subreddit_key", keys) for file in self.files]
        # Rows come person by person, so each one's first is where either column changes.
        run_key = pl.col(*person, "week_index")
        starts = pl.any_horizontal(run_key.ne_missing(run_key.shift()))
        firsts = (rows.filter(starts).filter(wanted).select(person) for rows in uses)
        visits = pl.concat(rows.collect() for rows in firsts)
        returning = visits.filter(visits.is_duplicated()).unique()
        repeated = [pl.DataFrame(schema=dict.fromkeys([*person, "key"], pl.Int64))]
        for file, each in zip(self.files, uses, strict=True) if len(returning) else ():
            theirs = each.join(returning.lazy(), person, "semi").collect()
            terms = file.vocabulary("term").select("key").collect()["key"]
            repeated.append(theirs.select(*person, key=terms.gather(theirs["feature"])))
        by_term = pl.concat(repeated).group_by("subreddit_key", "key")
        repeats = by_term.agg(repeats=pl.len() - pl.col("speaker_key").n_unique())
        return repeats.filter(pl.col("repeats") > 0)
