"""Writing a dump's rows into the files of a source."""

from collections import Counter
from concurrent.futures import Future
from pathlib import Path

import polars as pl

from subsim.dump_names import month_in_name
from subsim.ingest import validation
from subsim.ingest.accounting import month_text
from subsim.ingest.comments import GROUP_ROWS, SMALL_MONTHS, write_comments
from subsim.ingest.rows import Batch, Stripe
from subsim.runtime.tasks import TaskSizes
from subsim.store.files import part, scan, write_frame
from subsim.store.sources import source_number


class SourceWriter:
    """Gives files of its own to the month that the dump is named for, and to any with enough rows.

    The other months share one file at each flush, so the number of files follows the dump's size.
    """

    def __init__(
        self, name: str, sha256: Future[str], folder: Path, sizes: TaskSizes, stripe: Stripe
    ) -> None:
        self.stripe = stripe
        self.sha256, self.folder, self.sizes = sha256, folder, sizes
        self.unnumbered: list[Path] = []  # files written before the dump's hash was known
        self.written: list[Path] = []
        self.own_rows = Counter({month: 0} if (month := month_in_name(name)) else {})
        self.held: list[pl.DataFrame] = []
        self.held_bytes = self.all_bytes = 0

    def _path(self, name: str) -> Path:
        number = len(self.written) * self.stripe.count + self.stripe.number
        self.written.append(part(self.folder, name, number))
        return self.written[-1]

    def add(self, batch: Batch) -> None:
        rows, share = batch.rows, batch.share_read
        if rows["reason"].null_count() < len(rows):
            set_aside = rows.select("line", "reason").drop_nulls()
            if (set_aside["reason"] != "blank").any():
                write_frame(set_aside, self._path("set_aside"))
            rows = rows.filter(pl.col("reason").is_null())
        self.held.append(rows)
        self.held_bytes += int(rows.estimated_size())
        self.all_bytes += int(rows.estimated_size())
        # Write smaller files near the end, since no parsing overlaps with writing the last one.
        near_end = self.held_bytes * share >= self.all_bytes * (1 - share)
        if self.held_bytes >= self.sizes.text_bytes // (8 if near_end else 1):
            self._flush()

    def finish(self) -> None:
        source = pl.lit(source_number(self.sha256.result()), pl.Int64)
        self._flush()
        for path in self.unnumbered:
            write_frame(scan(path).with_columns(source=source).collect(), path, GROUP_ROWS)

    def _flush(self) -> None:
        held, held_bytes, self.held, self.held_bytes = self.held, self.held_bytes, [], 0
        if not sum(map(len, held)):
            return
        valid = pl.concat(held)
        source = source_number(self.sha256.result()) if self.sha256.done() else None
        rows, months, first = validation.stored(valid, source), valid["month"], len(self.written)
        enough = len(rows) * self.sizes.text_bytes / 32 / held_bytes
        sizes = dict(months.value_counts().sort("month").rows())
        own = [m for m, n in sizes.items() if n >= enough or month_text(m) in self.own_rows]
        for month in own:
            its_rows = rows.filter(months == month) if len(sizes) > 1 else rows
            write_comments(its_rows, self._path(month_text(month)), by="subreddit_key")
            self.own_rows[month_text(month)] += len(its_rows)
        if len(own) < len(sizes):
            rest = rows.filter(~months.is_in(own)) if own else rows
            write_comments(rest, self._path(SMALL_MONTHS), by="created")
        if source is None:
            self.unnumbered += self.written[first:]
