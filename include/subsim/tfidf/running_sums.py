"""Running sums of a period's earlier months, so that a refresh adds up only the newest.

A sum has the files of a counted month with one week, and covers every subreddit, since the choice
of them changes. Each sum is the one before it plus the months since.
"""

from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from subsim.hashing.keys import KeyRange
from subsim.measures import FEATURES
from subsim.ngrams import speakers
from subsim.periods import WeekInMonth, by_month
from subsim.runtime.tasks import Runner
from subsim.store.files import part, write_frame
from subsim.store.plan import Plan, RunningSum
from subsim.tfidf.count_files import CountFile, month_files
from subsim.tfidf.count_matrix import unpack
from subsim.tfidf.counts import PeriodCounts
from subsim.tfidf.selection import activity


def _write_counts(
    period: PeriodCounts, keys: KeyRange, subreddits: np.ndarray, out: Path, number: int
) -> list[Path]:
    files = []
    for feature in FEATURES:
        matrix = period.add_up(feature, keys, subreddits)
        entries = matrix.counts.tocsr().tocoo()
        tf, speaker_counts = unpack(entries.data)
        cells = {"subreddit_key": subreddits[entries.row], "feature": entries.col}
        counts = pl.DataFrame(cells | {"tf0": tf, "speaker_counts0": speaker_counts})
        vocabulary = period.vocabulary(feature, matrix.features)
        files.append(write_frame(counts, part(out, feature, number), 131_072))
        files.append(write_frame(vocabulary, part(out, f"{feature}-vocabulary", number)))
    return files


def _write_speakers(period: PeriodCounts, terms: KeyRange, out: Path, number: int) -> list[Path]:
    lists = (file.in_weeks("speakers", "key", terms).collect() for file in period.files)
    rows = speakers.merged(lists, period.min_speakers, period.sizes.entries).sort("key")
    rows = rows.with_columns(week_index=pl.lit(0, pl.Int8))
    return [write_frame(rows, part(out, "speakers", number))]


def _with_longest_sum(plan: Plan, weeks: list[WeekInMonth], sums: list[RunningSum]) -> PeriodCounts:
    stored = next((each for each in sums if each.partition.done), None)
    if not stored:
        return PeriodCounts.of(plan, weeks)
    files = [
        CountFile(stored.partition.path, n, KeyRange(*keys), [0], KeyRange(*features), is_sum=True)
        for n, (keys, features) in enumerate(stored.partition.summary())
    ]
    since = PeriodCounts.of(plan, weeks[len(stored.weeks) :])
    return replace(since, files=files + since.files, summed=month_files(plan, stored.weeks))


def _write_sum(plan: Plan, wanted: RunningSum, shorter: list[RunningSum], run: Runner) -> None:
    period, draft = _with_longest_sum(plan, wanted.weeks, shorter), plan.store.draft()
    seen = activity(plan, by_month(wanted.weeks)).sort("subreddit_key")
    shares, tasks = list(period.split(seen)), []
    for n, (keys, share) in enumerate(shares):
        subreddits = seen.filter(keys.holds("subreddit_key"))["subreddit_key"].to_numpy()
        tasks.append(partial(_write_counts, share, keys, subreddits, draft, n))
    if period.min_speakers > 1 and shares:
        # These lists cover all subreddits, so each shard takes a range of terms instead.
        terms, whole = KeyRange().split(len(shares)), replace(period, summed=[])
        tasks += [partial(_write_speakers, whole, keys, draft, n) for n, keys in enumerate(terms)]
    ranges = [(keys, share.feature_keys) for keys, share in shares]
    wanted.partition.commit(draft, ranges, chain(*run("adding to the running sum", tasks)))


def summed_period(plan: Plan, weeks: list[WeekInMonth], run: Runner) -> PeriodCounts:
    """The counts of these weeks, with their running sum brought up to date."""
    sums = plan.running_sums(weeks)
    # A cohort needs few subreddits, so it is not made to sum them all.
    if sums and not sums[0].partition.done and plan.cohort is None:
        _write_sum(plan, sums[0], sums[1:], run)
    return _with_longest_sum(plan, weeks, sums)
