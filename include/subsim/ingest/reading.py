"""The tasks that turn a dump into a source: Parquet by month, with every line accounted for.

A packed file can only be unpacked from its start. So the tasks that share a large dump each unpack
all of it, and each parses, judges and writes only its own stripe of the rows. Another thread hashes
the dump meanwhile: in every task, so that none waits for one that Spark has yet to start.
"""

import shutil
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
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
    layout: Layout
    draft: Path

    def partition(self, sha256: str) -> Partition:
        choices = self.layout.chosen, self.layout.from_path
        return self.reading.store.source(source_id(sha256, STORE_FORMAT, *choices))


class _Converted(NamedTuple):
    sha256: str
    counts: LineCounts
    own_rows: Counter[str]
    files: list[Path]


def _verified_sha256(dump: Dump) -> str:
    if not dump.matches_checksum(sha256 := dump.sha256()):
        raise BadDump("does not match the checksum listed for it. Download it again.", sha256)
    return sha256


def _true_cause(problem: BadDump, sha256: Callable[[], str]) -> BadDump:
    """A file that cannot be read, or that fails its checksum, explains any other fault."""
    try:
        return BadDump(str(problem), sha256())
    except BadDump as cause:
        return cause


def _open(reading: Reading) -> _Opened | BadDump:
    try:
        layout = recognise(reading.dump.path, reading.columns)
        if layout.refusal:
            raise BadDump(layout.refusal)
    except BadDump as problem:
        return _true_cause(problem, partial(_verified_sha256, reading.dump))
    return _Opened(reading, layout, reading.store.draft())


def _write_stripe(opened: _Opened, stripe: Stripe, sha256: Future[str]) -> _Converted | str:
    path, sizes, refused = opened.reading.dump.path, opened.reading.sizes, opened.draft / REFUSED
    counts = LineCounts(opened.layout)
    writer = SourceWriter(path.name, sha256, opened.draft, sizes, stripe)
    with path.open("rb") as file:
        for batch in batches(file, opened.layout, sizes.text_bytes // 16, 8, stripe):
            if sha256.done() and (partition := opened.partition(sha256.result())).done:
                return partition.id  # a copy of it was read first
            counts.add(batch)
            if stripe.number == 0 and counts.is_hopeless:
                counts.check()
            if refused.exists():
                raise BadDump(refused.read_text(encoding="utf-8"))
            writer.add(batch)
            report_share.get()(batch.share_read)
    writer.finish()
    return _Converted(sha256.result(), counts, writer.own_rows, writer.written)


def _convert(opened: _Opened, stripe: Stripe) -> _Converted | Outcome:
    # Unpacking, parsing and writing overlap, so one task keeps two cores busy. Parsing holds the
    # GIL; the other two need it only for moments, and must not queue long for it.
    sys.setswitchinterval(0.0002)
    with ThreadPoolExecutor(1) as thread:
        sha256 = thread.submit(_verified_sha256, opened.reading.dump)
        try:
            return _write_stripe(opened, stripe, sha256)
        except BadDump as problem:
            write_durably(opened.draft / REFUSED, str(problem))
            return _true_cause(problem, sha256.result)


def _commit(opened: _Opened, stripes: Sequence[_Converted | Outcome]) -> Outcome:
    dump, layout = opened.reading.dump, opened.layout
    counts, own_rows, files = LineCounts(layout), Counter[str](), list[Path]()
    for stripe in stripes:
        if not isinstance(stripe, _Converted):
            return stripe
        counts.include(stripe.counts)
        sha256, own_rows, files = stripe.sha256, own_rows + stripe.own_rows, files + stripe.files
    if (partition := opened.partition(sha256)).done:  # a copy, or an earlier try, was first
        return partition.id
    name = dump.path.name
    if counts.has_bodies and layout.may_hide_comments and kind_in_name(name) != layout.kind:
        for file in files:  # only its first rows were submissions
            file.unlink(missing_ok=True)
        again = opened._replace(layout=replace(layout, kind="comments"))
        return _commit(again, [_convert(again, EVERY_ROW)])
    try:
        counts.check()
        if not dump.path.exists() or dump.stamp() != opened.reading.stamp:
            raise BadDump("changed while it was read. Run again once it is complete.")
    except BadDump as problem:
        return BadDump(str(problem), sha256)
    source = Source(
        format_version=STORE_FORMAT,
        held=False,
        name=name,
        sha256=sha256,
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
    partition.commit(opened.draft, source.model_dump(mode="json"), files)
    return partition.id


def _finish(opened: _Opened | BadDump, stripes: list[_Converted | Outcome]) -> Outcome:
    if isinstance(opened, BadDump):
        return opened
    outcome = _commit(opened, stripes)
    shutil.rmtree(opened.draft, ignore_errors=True)
    return outcome


def _read_alone(reading: Reading) -> Outcome:
    if isinstance(opened := _open(reading), BadDump):
        return opened
    try:
        return _commit(opened, [_convert(opened, EVERY_ROW)])
    finally:  # after a fault, Spark's next try starts a draft of its own
        shutil.rmtree(opened.draft, ignore_errors=True)


def read_dumps(
    readings: list[Reading], n_stripes: Mapping[Dump, int], run: Runner
) -> list[Outcome]:
    """A dump that one task reads is committed by it, so a later fault cannot lose that work."""
    opened = {n: _open(each) for n, each in enumerate(readings) if n_stripes.get(each.dump, 1) > 1}

    def tasks(n: int, reading: Reading) -> list[Task[Any]]:
        if n not in opened:
            return [partial(_read_alone, reading)]
        if isinstance(found := opened[n], BadDump):
            return []
        count, run_rows = n_stripes[reading.dump], reading.sizes.stripe_rows
        return [partial(_convert, found, Stripe(s, count, run_rows)) for s in range(count)]

    read = run_grouped(run, "reading dumps", {n: tasks(n, r) for n, r in enumerate(readings)})
    finishing = {n: [partial(_finish, opened[n], read[n])] for n in opened}
    return [outcome for (outcome,) in (read | run_grouped(run, "saving dumps", finishing)).values()]
