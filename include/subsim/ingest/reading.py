"""The tasks that turn a dump into a source: Parquet by month, with every line accounted for.

A packed file can only be unpacked from its start. So the tasks that share a large dump each unpack
all of it, and each parses, judges and writes only its own stripe of the rows.
"""

import shutil
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from subsim.dump_names import kind_in_name
from subsim.ingest.accounting import LineCounts
from subsim.ingest.decoding import BadDump
from subsim.ingest.discovery import Dump
from subsim.ingest.layouts.layout import Layout
from subsim.ingest.layouts.recognition import recognise
from subsim.ingest.rows import EVERY_ROW, Stripe, batches
from subsim.ingest.writing import SourceWriter
from subsim.runtime.tasks import Runner, Task, TaskSizes, report_share, run_grouped
from subsim.store.durable import write_durably
from subsim.store.home import Partition, Store
from subsim.store.sources import STORE_FORMAT, Source, source_id

type Outcome = str | BadDump  # the id of the source, or what is wrong with the dump

REFUSED = "refused"  # a file in the draft, by which one stripe tells the others why to stop


@dataclass(frozen=True)
class Reading:
    dump: Dump
    stamp: str
    columns: dict[str, str]
    store: Store
    sizes: TaskSizes


class _Opened(NamedTuple):
    reading: Reading
    sha256: str
    layout: Layout
    partition: Partition
    draft: Path


class _Converted(NamedTuple):
    counts: LineCounts
    own_rows: Counter[str]
    files: list[Path]


def _open(reading: Reading) -> _Opened | Outcome:
    dump, store, sha256 = reading.dump, reading.store, None
    try:
        if not dump.matches_checksum(sha256 := dump.sha256()):
            raise BadDump("does not match the checksum listed for it. Download it again.")
        layout = recognise(dump.path, reading.columns)
        if layout.refusal:
            raise BadDump(layout.refusal)
    except BadDump as problem:
        problem.sha256 = sha256
        return problem
    partition = store.source(source_id(sha256, STORE_FORMAT, layout.chosen, layout.from_path))
    if partition.done:  # a copy of it was read first
        return partition.id
    return _Opened(reading, sha256, layout, partition, store.draft())


def _convert(opened: _Opened, stripe: Stripe) -> _Converted | BadDump:
    # Unpacking, parsing and writing overlap, so one task keeps two cores busy. Parsing holds the
    # GIL; the other two need it only for moments, and must not queue long for it.
    sys.setswitchinterval(0.0002)
    path, sizes, refused = opened.reading.dump.path, opened.reading.sizes, opened.draft / REFUSED
    counts = LineCounts(opened.layout)
    writer = SourceWriter(path.name, opened.sha256, opened.draft, sizes, stripe)
    try:
        with path.open("rb") as file:
            for batch in batches(file, opened.layout, sizes.text_bytes // 16, 8, stripe):
                counts.add(batch)
                if stripe.number == 0 and counts.is_hopeless:
                    counts.check()
                if refused.exists():
                    return BadDump(refused.read_text(encoding="utf-8"))
                writer.add(batch)
                report_share.get()(batch.share_read)
    except BadDump as problem:
        write_durably(refused, str(problem))
        return problem
    writer.flush()
    return _Converted(counts, writer.own_rows, writer.written)


def _commit(opened: _Opened, stripes: list[_Converted | BadDump]) -> None:
    dump, layout = opened.reading.dump, opened.layout
    counts, own_rows, files = LineCounts(layout), Counter[str](), list[Path]()
    for stripe in stripes:
        if isinstance(stripe, BadDump):
            raise stripe
        counts.include(stripe.counts)
        own_rows, files = own_rows + stripe.own_rows, files + stripe.files
    name = dump.path.name
    if counts.has_bodies and layout.may_hide_comments and kind_in_name(name) != layout.kind:
        for file in files:  # only its first rows were submissions
            file.unlink(missing_ok=True)
        again = opened._replace(layout=replace(layout, kind="comments"))
        return _commit(again, [_convert(again, EVERY_ROW)])
    counts.check()
    if not dump.path.exists() or dump.stamp() != opened.reading.stamp:
        raise BadDump("changed while it was read. Run again once it is complete.")
    source = Source(
        format_version=STORE_FORMAT,
        held=False,
        name=name,
        sha256=opened.sha256,
        bytes=dump.path.stat().st_size,
        kind=layout.kind,
        columns=layout.chosen,
        synthetic=counts.synthetic,
        from_path=layout.from_path,
        remarks=counts.remarks(name),
        rows=dict(sorted(counts.valid.items())),
        own_rows=dict(sorted(own_rows.items())),
        dropped={month: dict(reasons) for month, reasons in sorted(counts.dropped.items())},
    )
    opened.partition.commit(opened.draft, source.model_dump(mode="json"), files)


def _finish(opened: _Opened | Outcome, stripes: list[_Converted | BadDump]) -> Outcome:
    if not isinstance(opened, _Opened):
        return opened
    outcome: Outcome = opened.partition.id
    try:
        if not opened.partition.done:  # else a copy, or an earlier try of this task, was first
            _commit(opened, stripes)
    except BadDump as problem:
        problem.sha256, outcome = opened.sha256, problem
    shutil.rmtree(opened.draft, ignore_errors=True)
    return outcome


def _read_alone(reading: Reading) -> Outcome:
    if not isinstance(opened := _open(reading), _Opened):
        return opened
    try:
        return _finish(opened, [_convert(opened, EVERY_ROW)])
    finally:  # after a fault, Spark's next try starts a draft of its own
        shutil.rmtree(opened.draft, ignore_errors=True)


def read_dumps(
    readings: list[Reading], n_stripes: Mapping[Dump, int], run: Runner
) -> list[Outcome]:
    """A dump that one task reads is committed by it, so a later fault cannot lose that work."""
    shared = {n: each for n, each in enumerate(readings) if n_stripes.get(each.dump, 1) > 1}
    hashing = [partial(_open, reading) for reading in shared.values()]
    opened = dict(zip(shared, run("hashing dumps", hashing), strict=True))

    def tasks(n: int, reading: Reading) -> list[Task[Any]]:
        if n not in opened:
            return [partial(_read_alone, reading)]
        if not isinstance(found := opened[n], _Opened):
            return []
        count, run_rows = n_stripes[reading.dump], reading.sizes.stripe_rows
        return [partial(_convert, found, Stripe(s, count, run_rows)) for s in range(count)]

    read = run_grouped(run, "reading dumps", {n: tasks(n, r) for n, r in enumerate(readings)})
    finishing = {n: [partial(_finish, opened[n], read[n])] for n in opened}
    return [outcome for (outcome,) in (read | run_grouped(run, "saving dumps", finishing)).values()]
