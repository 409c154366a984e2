"""Reading the counts of `ngram_pass2` for a period: the whole one, half of it, or one week."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from subsim.hashing.keys import KeyRange, bucket_ranges, sum_by_key, weight_by_bucket
from subsim.measures import FEATURES, Feature
from subsim.periods import WeekInMonth, by_month
from subsim.runtime.tasks import TaskSizes
from subsim.store.files import part, scan
from subsim.store.plan import Plan
from subsim.tfidf.count_matrix import CountMatrix, add_up, pack

ENTRIES_PER_COMMENT = 4  # distinct terms that a comment adds to its subreddit, roughly


@dataclass(frozen=True)
class CountFile:
    """One shard of a month's counts, or of a running sum."""

    folder: Path
    number: int
    subreddits: KeyRange
    weeks: list[int]
    feature_keys: KeyRange = KeyRange()  # noqa: RUF009
    is_sum: bool = False

    def vocabulary(self, feature: Feature) -> pl.LazyFrame:
        return scan(part(self.folder, f"{feature}-vocabulary", self.number))

    def in_weeks(self, name: str, key: str, keys: KeyRange) -> pl.LazyFrame:
        rows = scan(part(self.folder, name, self.number))
        return rows.filter(keys.holds(key), pl.col("week_index").is_in(self.weeks))

    def read(self, feature: Feature, subreddits: KeyRange, feature_keys: KeyRange) -> CountMatrix:
        """With only the features that these subreddits used in these weeks."""

        def total(count: str) -> pl.Expr:
            return pl.sum_horizontal(f"{count}{week}" for week in self.weeks).alias(count)

        rows = scan(part(self.folder, feature, self.number))
        rows = rows.filter(subreddits.holds("subreddit_key"))
        counts = rows.select("subreddit_key", "feature", total("tf"), total("speaker_counts"))
        known = self.vocabulary(feature).select("key", wanted=feature_keys.holds("key")).collect()
        is_wanted = pl.lit(known["wanted"]).gather(pl.col("feature"))
        used = counts.collect().filter(is_wanted & (pl.col("tf") > 0))
        subreddit, number, tf, speaker_counts = (series.to_numpy() for series in used)
        keys = known["key"].to_numpy()
        is_used = np.zeros(len(keys), bool)
        is_used[number] = True
        column = (np.cumsum(is_used, dtype=np.int32) - 1)[number]
        starts = np.flatnonzero(np.append(len(tf) > 0, subreddit[1:] != subreddit[:-1]))
        entries = pack(tf, speaker_counts), column, np.append(starts, len(tf)).astype(np.int32)
        matrix = sparse.csr_array(entries, (len(starts), is_used.sum()))
        return CountMatrix(subreddit[starts], keys[is_used], matrix)


def month_files(plan: Plan, weeks: list[WeekInMonth]) -> list[CountFile]:
    return [
        CountFile(plan.counts[month].path, number, KeyRange(*subreddits), indexes)
        for month, indexes in by_month(weeks).items()
        for number, subreddits in enumerate(plan.counts[month].summary())
    ]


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
    feature_keys: KeyRange = KeyRange()  # noqa: RUF009
    summed: list[CountFile] = field(default_factory=list)  # those that a sum in `files` stands for

    @classmethod
    def of(cls, plan: Plan, weeks: list[WeekInMonth], **choices: Any) -> Self:
        settings = plan.settings
        floors = settings.min_df, settings.max_df, settings.min_speakers
        return cls(month_files(plan, weeks), *floors, plan.sizes, plan.pseudonym_key, **choices)

    def is_large(self, subreddits: pl.DataFrame) -> bool:
        """Whether building their vectors is too much for one task."""
        return bool(subreddits["n_comments"].sum() * ENTRIES_PER_COMMENT > 2 * self.sizes.entries)

    def split(self, subreddits: pl.DataFrame) -> Iterator[tuple[KeyRange, Self]]:
        """A task's worth of subreddits at a time, with the files that they are in."""
        weights = weight_by_bucket(subreddits["subreddit_key"], subreddits["n_comments"].clip(1))
        for keys, weight in bucket_ranges(weights * ENTRIES_PER_COMMENT, self.sizes.entries):
            files = [file for file in self.files if file.subreddits.meets(keys)]
            summed = [file for file in self.summed if file.subreddits.meets(keys)]
            # A giant is shared out by feature. Its vocabulary grows about as the root of its text.
            shares = max(1, math.isqrt(int(weight // self.sizes.entries)))
            for share in KeyRange().split(shares):
                own = [file for file in files if file.feature_keys.meets(share)]
                yield keys, replace(self, files=own, summed=summed, feature_keys=share)

    def add_up(self, feature: Feature, keys: KeyRange, subreddits: np.ndarray) -> CountMatrix:
        matrices = (file.read(feature, keys, self.feature_keys) for file in self.files)
        matrix = add_up(matrices, subreddits, self.sizes.entries)
        if feature == "term" and self.speakers_once:
            return matrix.with_fewer_speakers(self._repeated_speakers(keys, subreddits))
        return matrix

    def vocabulary(self, feature: Feature, keys: np.ndarray) -> pl.DataFrame:
        """The `string` of each `key`, in key order."""
        wanted = pl.LazyFrame({"key": keys})
        parts = (f.vocabulary(feature).join(wanted, "key", "semi").collect() for f in self.files)
        return sum_by_key(parts, self.sizes.entries).sort("key")

    def _repeated_speakers(self, keys: KeyRange, subreddits: np.ndarray) -> pl.DataFrame:
        """By subreddit and term, how many speakers were counted again in a later week.

        A running sum has none left within it, so only people who have spoken since are looked up.
        """
        person, wanted = ["subreddit_key", "speaker_key"], pl.col("subreddit_key").is_in(subreddits)
        since = [file for file in self.files if not file.is_sum]
        # Rows come person by person, so each one's first is where either column changes.
        run_key = pl.col(*person, "week_index")
        starts = pl.any_horizontal(run_key.ne_missing(run_key.shift()))
        uses = (file.in_weeks("uses", "subreddit_key", keys) for file in since)
        nobody = pl.DataFrame(schema=dict.fromkeys(person, pl.Int64))
        firsts = (rows.filter(starts).filter(wanted).select(person).collect() for rows in uses)
        visits = pl.concat([nobody, *firsts])
        people = (visits if self.summed else visits.filter(visits.is_duplicated())).unique()

        def uses_in(files: list[CountFile]) -> Iterator[pl.DataFrame]:
            for file in files if len(people) else ():
                rows = file.in_weeks("uses", "subreddit_key", keys)
                theirs = rows.join(people.lazy(), person, "semi").collect()
                terms = file.vocabulary("term").select("key").collect()["key"]
                yield theirs.select(*person, key=terms.gather(theirs["feature"]))

        new = pl.concat([nobody.with_columns(key=pl.lit(0, pl.Int64)), *uses_in(since)])
        new = new.filter(self.feature_keys.holds("key"))
        first_times = new.unique()
        for earlier in uses_in(self.summed):
            first_times = first_times.join(earlier, new.columns, "anti")
        signed = pl.concat([new.with_columns(repeats=1), first_times.with_columns(repeats=-1)])
        repeats = signed.group_by("subreddit_key", "key").agg(pl.sum("repeats"))
        return repeats.filter(pl.col("repeats") > 0)
