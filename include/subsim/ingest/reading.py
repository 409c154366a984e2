"""The task that turns one dump into a source: Parquet by month, with every line accounted for."""

import shutil
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, TypeVar

import polars as pl

from subsim.ingest import parsing
from subsim.ingest.decoding import BadDump, unpack, whole_lines
from subsim.ingest.discovery import Dump
from subsim.runtime.tasks import TaskSizes, report_share
from subsim.store.files import part, write_frame
from subsim.store.home import Store
from subsim.store.sources import STORE_FORMAT, Source, source_id, source_number

Item = TypeVar("Item")

UNREADABLE = {
    ".zst_blocks": "is in the .zst_blocks format. Download the .zst file of the same month.",
    ".csv": "is CSV. subsim reads JSON Lines, one comment a line, as in RC_2019-10.zst.",
}
BAD_SHARE, BAD_LINES = 0.01, 10
GIVE_UP_AFTER = 100_000  # lines, if not one of them is usable
ROWS_IN_GROUP = 8192


def _ahead(items: Iterator[Item], depth: int) -> Iterator[Item]:
    """Make the items in another thread, up to `depth` before they are needed."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item


def _batches(file: BinaryIO, suffix: str, batch_bytes: int) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    size = rows = 0.0
    for block in _ahead(whole_lines(unpack(file, suffix)), 4):
        held.append(parsing.parse(block))
        unfinished = block.startswith(b"{") and not block.endswith(b"\n")
        if unfinished and held[-1]["fault"][0] == "bad_json":
            raise BadDump("is cut short in its last line. Download or copy it again.")
        size, rows = size + held[-1].estimated_size(), rows + len(held[-1])
        if size >= batch_bytes or rows >= GIVE_UP_AFTER:
            yield pl.concat(held, rechunk=True)
            held, size, rows = [], 0, 0
    if held:
        yield pl.concat(held, rechunk=True)


class _Writer:
    def __init__(self, dump: Dump, sha256: str, folder: Path, sizes: TaskSizes) -> None:
        self.source = source_number(sha256)
        self.dump, self.folder, self.sizes = dump, folder, sizes
        self.now = time.time()
        self.lines = self.files = self.bad = 0
        self.first_bad = ""
        self.synthetic = self.has_bodies = False
        self.written: list[Path] = []
        self.rows: Counter[str] = Counter()
        self.dropped: dict[str, Counter[str]] = {}
        self.held: list[pl.DataFrame] = []
        self.held_bytes = self.all_bytes = 0

    @staticmethod
    def _month(number: int | None) -> str:
        return f"{number // 100}-{number % 100:02}" if number else ""

    def add(self, batch: pl.DataFrame, share_read: float) -> None:
        rows = batch.with_row_index("line")
        rows = rows.with_columns(pl.col("line").cast(pl.Int64) + self.lines + 1)
        rows = parsing.classify_rows(rows, self.dump.kind == "submissions", self.now)
        self._set_aside(rows.select("line", "month", "reason").drop_nulls("reason"))
        self.lines += len(rows)
        self.synthetic |= rows["synthetic"].any()
        self.has_bodies |= rows["body"].null_count() < len(rows)
        self.held.append(rows.filter(pl.col("reason").is_null()))
        self.held_bytes += int(batch.estimated_size())
        self.all_bytes += int(batch.estimated_size())
        if self.bad >= GIVE_UP_AFTER and self.bad == self.lines:
            self.check()
        # Write smaller files near the end, since no parsing overlaps with writing the last one.
        near_end = self.held_bytes * share_read >= self.all_bytes * (1 - share_read)
        if self.held_bytes >= self.sizes.text_bytes // (8 if near_end else 1):
            self.flush()

    def _set_aside(self, dropped: pl.DataFrame) -> None:
        if dropped.is_empty():
            return
        if zeroed := dropped.filter(reason="zeroed")["line"].to_list():
            raise BadDump(f"has a zeroed stretch at line {zeroed[0]:,}. Download or copy it again.")
        for month, reason, count in dropped.group_by("month", "reason").len().iter_rows():
            self.dropped.setdefault(self._month(month), Counter())[reason] += count
        path = part(self.folder, "set_aside", self.lines)
        self.written.append(write_frame(dropped.drop("month"), path))
        harmless = ["blank", "wrong_kind"]
        if self.dump.kind == "submissions":  # adverts have neither
            harmless += ["no_subreddit", "no_author"]
        bad = dropped.filter(~pl.col("reason").is_in(harmless))
        if len(bad) and not self.bad:
            self.first_bad = f"line {bad['line'][0]:,}: {bad['reason'][0].replace('_', ' ')}"
        self.bad += len(bad)

    def flush(self) -> None:
        held, self.held, self.held_bytes = self.held, [], 0
        if not held:
            return
        every = pl.concat(held)
        one_month = every["month"].n_unique() == 1  # the usual case, which needs no copy
        for rows in [every] if one_month else every.partition_by("month"):
            month = self._month(rows["month"][0])
            path = part(self.folder, month, self.files)
            self.written.append(write_frame(parsing.stored(rows, self.source), path, ROWS_IN_GROUP))
            self.rows[month] += len(rows)
        self.files += 1

    def check(self) -> None:
        fix = (
            "subsim reads UTF-8 JSON Lines, not CSV, with id, subreddit, author, body and "
            "created_utc in Unix seconds."
        )
        only_others = not self.rows and any("wrong_kind" in why for why in self.dropped.values())
        if self.dump.kind == "submissions" and only_others:
            raise BadDump("is named as submissions but holds comments. Name it name_comments.")
        if self.dump.kind == "comments" and (only_others or (self.rows and not self.has_bodies)):
            raise BadDump(
                "has no row with a body. If it holds submissions, give it a name like "
                "RS_2019-10.zst or name_submissions.zst."
            )
        if self.bad and not self.rows:
            raise BadDump(f"has no usable line ({self.first_bad}). {fix}")
        if not self.rows:
            raise BadDump("is empty. Download or copy it again.")
        if self.bad > max(BAD_LINES, BAD_SHARE * self.lines):
            raise BadDump(
                f"has {self.bad:,} unusable lines of {self.lines:,}, which is over "
                f"{BAD_SHARE:.0%}. The first is {self.first_bad}. {fix}"
            )


def _convert(dump: Dump, sha256: str, folder: Path, sizes: TaskSizes) -> tuple[Source, list[Path]]:
    # Unpacking, parsing and writing overlap, so one large dump keeps two cores busy. Parsing
    # holds the GIL; the other two need it only for moments, and must not queue long for it.
    sys.setswitchinterval(0.0002)
    size = dump.path.stat().st_size
    writer = _Writer(dump, sha256, folder, sizes)
    with dump.path.open("rb") as file:
        for batch in _ahead(_batches(file, dump.codec, sizes.text_bytes // 16), 8):
            writer.add(batch, share_read := file.tell() / size)
            report_share.get()(share_read)
    writer.flush()
    writer.check()
    source = Source(
        format_version=STORE_FORMAT,
        held=False,
        name=dump.path.name,
        sha256=sha256,
        bytes=size,
        kind=dump.kind,
        synthetic=writer.synthetic,
        rows=dict(sorted(writer.rows.items())),
        dropped={month: dict(reasons) for month, reasons in sorted(writer.dropped.items())},
    )
    return source, writer.written


def read_dump(dump: Dump, stamp: str, store: Store, sizes: TaskSizes) -> Source | BadDump:
    """Commit the dump's rows under its SHA-256, or say what is wrong with it."""
    draft, sha256 = store.draft(), None
    try:
        for suffix in set(dump.path.suffixes) & set(UNREADABLE):
            raise BadDump(UNREADABLE[suffix])
        if not dump.matches_checksum(sha256 := dump.sha256()):
            raise BadDump("does not match the checksum listed for it. Download it again.")
        partition = store.source(source_id(sha256))
        if not partition.done:  # else a copy of it was read first
            source, files = _convert(dump, sha256, draft, sizes)
            if not dump.path.exists() or dump.stamp() != stamp:
                raise BadDump("changed while it was read. Run again once it is complete.")
            partition.commit(draft, source.model_dump(mode="json"), files)
        return Source.model_validate(partition.summary())
    except BadDump as problem:
        problem.sha256 = sha256
        return problem
    finally:
        shutil.rmtree(draft, ignore_errors=True)
