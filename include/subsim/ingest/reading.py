"""The task that turns one dump into a source: Parquet by month, with every line accounted for."""

import shutil
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl

from subsim.dump_names import kind_in_name, month_in_name
from subsim.ingest import validation
from subsim.ingest.accounting import LineCounts, month_text
from subsim.ingest.comments import SMALL_MONTHS, write_comments
from subsim.ingest.decoding import BadDump
from subsim.ingest.discovery import Dump
from subsim.ingest.layouts.layout import Layout
from subsim.ingest.layouts.recognition import recognise
from subsim.ingest.rows import Batch, batches
from subsim.runtime.tasks import TaskSizes, report_share
from subsim.store.files import part, write_frame
from subsim.store.home import Store
from subsim.store.sources import STORE_FORMAT, Source, source_id, source_number


class _Writer:
    """Gives files of its own to the month that the dump is named for, and to any with enough rows.

    The other months share one file at each flush, so the number of files follows the dump's size.
    """

    def __init__(self, name: str, sha256: str, folder: Path, sizes: TaskSizes) -> None:
        self.source, self.folder, self.sizes = source_number(sha256), folder, sizes
        self.written: list[Path] = []
        self.own_rows = Counter({month: 0} if (month := month_in_name(name)) else {})
        self.held: list[pl.DataFrame] = []
        self.held_bytes = self.all_bytes = 0

    def _path(self, name: str) -> Path:
        self.written.append(part(self.folder, name, len(self.written)))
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
            self.flush()

    def flush(self) -> None:
        held, held_bytes, self.held, self.held_bytes = self.held, self.held_bytes, [], 0
        if not sum(map(len, held)):
            return
        valid = pl.concat(held)
        rows, months = validation.stored(valid, self.source), valid["month"]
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


def _convert(
    path: Path, layout: Layout, sha256: str, folder: Path, sizes: TaskSizes
) -> tuple[Source, list[Path]]:
    # Unpacking, parsing and writing overlap, so one large dump keeps two cores busy. Parsing
    # holds the GIL; the other two need it only for moments, and must not queue long for it.
    sys.setswitchinterval(0.0002)
    counts, writer = LineCounts(layout), _Writer(path.name, sha256, folder, sizes)
    with path.open("rb") as file:
        for batch in batches(file, layout, sizes.text_bytes // 16, depth=8):
            counts.add(batch)
            writer.add(batch)
            report_share.get()(batch.share_read)
    if counts.has_bodies and layout.may_hide_comments and kind_in_name(path.name) != layout.kind:
        for written in writer.written:  # only its first rows were submissions
            written.unlink()
        return _convert(path, replace(layout, kind="comments"), sha256, folder, sizes)
    counts.check()
    writer.flush()
    source = Source(
        format_version=STORE_FORMAT,
        held=False,
        name=path.name,
        sha256=sha256,
        bytes=path.stat().st_size,
        kind=layout.kind,
        columns=layout.chosen,
        synthetic=counts.synthetic,
        from_path=layout.from_path,
        remarks=counts.remarks(path.name),
        rows=dict(sorted(counts.valid.items())),
        own_rows=dict(+writer.own_rows),
        dropped={month: dict(reasons) for month, reasons in sorted(counts.dropped.items())},
    )
    return source, writer.written


def read_dump(
    dump: Dump, stamp: str, columns: dict[str, str], store: Store, sizes: TaskSizes
) -> str | BadDump:
    """Commit the dump's rows and return the source's id, or say what is wrong with the dump."""
    draft, sha256 = store.draft(), None
    try:
        if not dump.matches_checksum(sha256 := dump.sha256()):
            raise BadDump("does not match the checksum listed for it. Download it again.")
        layout = recognise(dump.path, columns)
        if layout.refusal:
            raise BadDump(layout.refusal)
        partition = store.source(source_id(sha256, STORE_FORMAT, layout.chosen, layout.from_path))
        if not partition.done:  # else a copy of it was read first
            source, files = _convert(dump.path, layout, sha256, draft, sizes)
            if not dump.path.exists() or dump.stamp() != stamp:
                raise BadDump("changed while it was read. Run again once it is complete.")
            partition.commit(draft, source.model_dump(mode="json"), files)
        return partition.id
    except BadDump as problem:
        problem.sha256 = sha256
        return problem
    finally:
        shutil.rmtree(draft, ignore_errors=True)
