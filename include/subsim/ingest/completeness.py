"""Estimating what share of Reddit's comments a day holds, from the gaps in their ids.

Reddit numbers comments one after another, across the whole site. So the comments made in a day are
the difference between the ids at its two midnights, each of which is interpolated between the
comments held on either side.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import polars as pl

DAY_SECONDS = 86_400
# Reddit's first ids changed form, and left gaps where no comment is missing.
SERIAL_SINCE = datetime(2008, 1, 1, tzinfo=UTC).timestamp()
FEWEST_MARKS = 12
IN_ORDER = 0.95  # of the hours, if ids are serial
# Reddit has sometimes skipped a range of ids. A leap is this many times the usual ids in an hour,
# and in a quiet month, whose hours differ more, at least this many ids.
LEAP, LEAST_LEAP = 5, 200

Mark = tuple[int, str]  # a comment's time and id


def hourly_marks(rows: pl.DataFrame) -> pl.DataFrame:
    """The `created` and `id` of each hour's first and last comment. Marks of marks are marks."""
    time, hour = pl.col("created"), pl.col("created") // 3600
    ends = rows.filter((time == time.min().over(hour)) | (time == time.max().over(hour)))
    ids = pl.concat_list(pl.col("id").min(), pl.col("id").max()).list.unique()
    return ends.group_by("created").agg(ids).explode("id").sort("created", "id")


def _serial_numbers(ids: Sequence[str]) -> np.ndarray | None:
    """Reddit's ids are in base 36, so numbers from an export or a hash are none of them."""
    if not any(re.search(r"[g-z]$", each) for each in ids):
        return None
    return np.array([int(i, 36) if re.fullmatch(r"[0-9a-z]{1,10}", i) else np.nan for i in ids])


def comments_made(marks: Sequence[Mark], days: Sequence[int]) -> list[float | None]:
    """How many ids Reddit gave out on each day. Days count from 1970, and marks are in order."""
    unknown: list[float | None] = [None] * len(days)
    numbers = _serial_numbers([comment_id for _, comment_id in marks])
    if numbers is None or marks[0][0] < SERIAL_SINCE:
        return unknown
    times = np.array([time for time, _ in marks], float)
    hours = np.flatnonzero(np.diff(times // 3600, prepend=-1))  # each one's first mark
    if len(hours) < FEWEST_MARKS or np.mean(np.diff(numbers[hours]) > 0) < IN_ORDER:
        return unknown
    hourly = np.nanmedian(np.diff(numbers[hours]) / np.diff(times[hours] // 3600))
    usable = np.isfinite(numbers)
    times, numbers, starts = times[usable], numbers[usable], np.array(days) * DAY_SECONDS
    made = np.diff(_ids_at(np.array([starts, starts + DAY_SECONDS]), times, numbers), axis=0)[0]
    most = LEAP * hourly * np.ceil(np.diff(times) / 3600).clip(1) + LEAST_LEAP
    leaps = np.flatnonzero(np.abs(np.diff(numbers)) > most)
    leapt = (times[leaps] < starts[:, None] + DAY_SECONDS) & (times[leaps + 1] >= starts[:, None])
    return [
        float(n) if n > 0 and not any(leap) else None for n, leap in zip(made, leapt, strict=True)
    ]


def _ids_at(instants: np.ndarray, times: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Beyond the marks, ids are taken to run as they did at the same hours of the nearest day."""
    span = min(DAY_SECONDS, times[-1] - times[0])
    before = np.ceil((times[0] - instants) / span).clip(0)
    after = np.ceil((instants - times[-1]) / span).clip(0)
    first_day, last_day = (
        np.interp(end, times, numbers) - np.interp(end - span, times, numbers)
        for end in (times[0] + span, times[-1])
    )
    inside = np.interp(instants + span * (before - after), times, numbers)
    return inside - before * first_day + after * last_day
