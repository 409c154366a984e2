"""Adding up the counts of `ngram_pass2` for a period: the whole one, half of it, or one week."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Self

import numpy as np
import polars as pl

from subsim.hashing.keys import KeyRange, bucket_ranges, sum_by_key, weight_by_bucket
from subsim.measures import FEATURES, Feature
from subsim.periods import WeekInMonth
from subsim.runtime.tasks import TaskSizes
from subsim.store.plan import Plan
from subsim.tfidf.count_files import CountFile, month_files, repeated_speakers
from subsim.tfidf.count_matrix import CountMatrix, add_up

ENTRIES_PER_COMMENT = 4  # distinct terms that a comment adds to its subreddit, roughly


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
        months = [file for file in self.files if not file.is_sum]
        if not (feature == "term" and self.speakers_once and months):
            return matrix
        repeats = repeated_speakers(months, self.summed, keys, subreddits)
        return matrix.with_fewer_speakers(repeats.filter(self.feature_keys.holds("key")))

    def vocabulary(self, feature: Feature, keys: np.ndarray) -> pl.DataFrame:
        """The `string` of each `key`, in key order."""
        wanted = pl.LazyFrame({"key": keys})
        parts = (f.vocabulary(feature).join(wanted, "key", "semi").collect() for f in self.files)
        return sum_by_key(parts, self.sizes.entries).sort("key")
