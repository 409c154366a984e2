"""The one path that the rows of every layout take: numbered, standardised and judged."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from subsim.ingest import validation
from subsim.ingest.decoding import COPY_AGAIN, BadDump
from subsim.ingest.layouts.layout import Layout
from subsim.ingest.layouts.readers import READERS, Piece, ahead
from subsim.ingest.times import to_seconds, with_time_of_day

MOST_ROWS = 100_000  # in a batch, however short they are
WRITE_TIMES_AS = "Save times as Unix seconds, or like 2021-03-06 14:05:00."


class Fault(NamedTuple):
    line: int
    reason: str
    shown: str  # the value at fault, if that helps

    def __str__(self) -> str:
        return f"line {self.line:,}: {self.reason.replace('_', ' ')}{self.shown}"


@dataclass(frozen=True)
class Batch:
    rows: pl.DataFrame  # with `line`, `month`, and the `reason` for dropping it, if any
    times_given: pl.Series
    zoneless: bool
    made_ids: bool
    share_read: float

    def fault(self, row: int) -> Fault:
        line, reason = self.rows.select("line", "reason").row(row)
        shown = f" {str(self.times_given[row])[:40]!r}" if reason == "bad_time" else ""
        return Fault(line, reason, shown)


@dataclass(frozen=True)
class Stripe:
    """One task's part of a file that several read: every `count`th run of rows."""

    number: int = 0
    count: int = 1
    run_rows: int = MOST_ROWS

    def rows(self, pieces: Iterable[Piece]) -> Iterator[tuple[pl.DataFrame, float]]:
        """Each with its `line` in the whole file."""
        start = 0
        for piece in pieces:
            first, start = start, start + piece.n_rows
            runs = range(first // self.run_rows, (start - 1) // self.run_rows + 1)
            are_own = [run % self.count == self.number for run in runs]
            if any(are_own):
                rows = piece.parse().hstack([pl.Series("line", np.arange(first, start) + 1)])
                is_own = (pl.col("line") - 1) // self.run_rows % self.count == self.number
                yield rows if all(are_own) else rows.filter(is_own), piece.share_read


EVERY_ROW = Stripe()


def _joined(
    pieces: Iterable[tuple[pl.DataFrame, float]], batch_bytes: int
) -> Iterator[tuple[pl.DataFrame, float]]:
    held: list[pl.DataFrame] = []
    size = rows = 0.0
    for piece, share in pieces:
        held.append(piece)
        size, rows = size + piece.estimated_size(), rows + len(piece)
        if size >= batch_bytes or rows >= MOST_ROWS:
            yield pl.concat(held, how="vertical_relaxed", rechunk=True), share
            held, size, rows = [], 0, 0
    if held:
        yield pl.concat(held, how="vertical_relaxed", rechunk=True), 1


def _judge(given: pl.DataFrame, layout: Layout, share: float) -> Batch:
    if layout.kind == "subreddits":
        # A subreddit's record has no place in time, so all of them go in Reddit's first month.
        given = given.with_columns(id="subreddit", created_utc=pl.lit(validation.REDDIT_BEGAN))
    try:
        if "time_of_day" in given.columns:
            given = given.with_columns(created_utc=with_time_of_day("created_utc", "time_of_day"))
        times = to_seconds(given["created_utc"])
        rows = validation.standardise(given, layout.from_path)
    except pl.exceptions.PolarsError as error:
        raise BadDump(
            f"has a column of the wrong type ({str(error).splitlines()[0]}). Name the right one "
            "in the `columns` setting."
        ) from None
    if times.unclear:
        raise BadDump(f"has the time {times.unclear}. {WRITE_TIMES_AS}")
    makes_ids = layout.makes_ids and (rows["id"].is_null() & rows["fault"].is_null()).any()
    rows = validation.with_content_ids(rows) if makes_ids else rows
    rows = rows.with_columns(created=times.seconds)
    rows = validation.classify_rows(rows, layout.kind, layout.has("author"), time.time())
    if len(zeroed := rows.filter(reason="zeroed")["line"]):
        raise BadDump(f"has a zeroed stretch at line {zeroed[0]:,}. {COPY_AGAIN}")
    return Batch(rows, given["created_utc"], times.zoneless, makes_ids, share)


def batches(
    file: BinaryIO, layout: Layout, batch_bytes: int, depth: int, stripe: Stripe = EVERY_ROW
) -> Generator[Batch]:
    """Another thread reads up to `depth` batches ahead."""
    pieces = READERS[layout.contents.format](file, layout)
    joined = ahead(_joined(stripe.rows(pieces), batch_bytes), depth)
    # Closed here, so that no thread is still reading when the caller closes the file.
    with closing(pieces), closing(joined):
        for given, share in joined:
            yield _judge(given, layout, share)
