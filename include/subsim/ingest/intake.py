"""Which dumps are new, and what reading them changes in what the home holds."""

import shutil
from functools import lru_cache
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

from subsim import quality
from subsim.errors import SubsimError
from subsim.ingest.checksums import Checksums
from subsim.ingest.decoding import BadDump
from subsim.ingest.discovery import DiscoveredFiles, Dump, discover, located, stamp_now
from subsim.ingest.layouts.recognition import recognise
from subsim.ingest.limits import check_ingest, count_stripes, unpacked_size
from subsim.ingest.remarks import remarks
from subsim.release.methods import replacement_note
from subsim.runtime.tasks import Runner
from subsim.store.ledger import Ledger, Skipped
from subsim.store.plan import Plan
from subsim.store.sources import STORE_FORMAT, Source

if TYPE_CHECKING:
    from subsim.ingest.replacements import Replacement

SMALL_HOME = 128 << 20  # bytes of dumps, unpacked; at about twice this, Spark is as quick
LOST = (
    "has lost its rows: their folder is missing from the store. Restore the store's `sources` "
    "from a backup, build with the dump again, or give the rows up with `subsim forget`."
)


@lru_cache(maxsize=1)
def files_given(plan: Plan) -> DiscoveredFiles:
    return discover(plan.request.paths, plan.settings.columns, plan.ledger.holders())


def _named_outright(plan: Plan) -> set[str]:
    """Files that are read even if they failed or were forgotten. Only a person can ask for that."""
    by_person = plan.request.origin == "command"
    return {str(located(path)) for path in plan.request.paths if by_person}


def _reads_alike(source: Source, path: Path, setting: dict[str, str]) -> bool:
    """Whether the file, at this path and under this setting, would give the source's rows."""
    try:
        layout = recognise(path, source.columns | setting)
    except BadDump:
        return True
    return (layout.chosen, layout.from_path) == (source.columns, source.from_path)


def new_dumps(plan: Plan) -> dict[Dump, str]:
    """The dumps that are new or have been written to, with their stamps."""
    holders, skipped, named = plan.ledger.holders(), plan.ledger.skipped, _named_outright(plan)
    columns = plan.settings.columns

    def is_known(path: str, stamp: str) -> bool:
        if file := skipped.get(path):
            may_be_mended = file.failure and columns != file.columns
            return file.stamp == stamp and path not in named and not may_be_mended
        return path in holders and all(
            source.is_current(path, stamp)
            and (not columns or _reads_alike(source, Path(path), columns))
            for source in holders[path]
        )

    stamps = {dump: dump.stamp() for dump in files_given(plan).dumps}
    return {dump: stamp for dump, stamp in stamps.items() if not is_known(str(dump.path), stamp)}


def is_small(plan: Plan) -> bool:
    """Whether all that the home holds, and is about to, is too little to repay starting Spark."""
    held = [(source.name, source.bytes) for source in plan.ledger.sources.values()]
    new = [(dump.path.name, dump.path.stat().st_size) for dump in new_dumps(plan)]
    return sum(starmap(unpacked_size, held + new)) <= SMALL_HOME


def is_unchanged(path: str, file: Skipped, checksums: Checksums | None = None) -> bool:
    stamp = stamp_now(Path(path), checksums)
    return stamp is not None and file.stamp in (stamp, "")


def blocking_failures(plan: Plan) -> dict[str, str]:
    """By path. A monthly run fails on its own bad dumps; a release fails on any."""
    ledger, every, checksums = plan.ledger, plan.request.for_release, Checksums()
    given = {str(dump.path) for dump in files_given(plan).dumps}
    lost = {path: LOST for paths in ledger.lost.values() for path in paths if every}
    return lost | {
        path: file.failure
        for path, file in ledger.skipped.items()
        if file.failure and (path in given or (every and is_unchanged(path, file, checksums)))
    }


def skipped_as_forgotten(ledger: Ledger) -> list[Path]:
    forgotten = sorted(path for path, file in ledger.skipped.items() if not file.failure)
    checksums = Checksums()
    return [Path(path) for path in forgotten if is_unchanged(path, ledger.skipped[path], checksums)]


def read_new_dumps(plan: Plan, run: Runner) -> int:
    """Update the ledger. Return how many dumps had to be read."""
    ledger, stamps, asked = plan.ledger, new_dumps(plan), _named_outright(plan)
    columns = plan.settings.columns
    arriving, unread = _split_known(ledger, stamps, asked, columns)
    for dump, outcome in _read(plan, unread, stamps, run).items():
        if isinstance(outcome, BadDump):
            # A file that could not be opened gets no stamp, so every run tries it again.
            stamp = stamps[dump] if outcome.sha256 else ""
            ledger.skipped[str(dump.path)] = Skipped(
                stamp=stamp, sha256=outcome.sha256, failure=str(outcome), columns=columns
            )
        else:
            arriving[dump] = outcome
    # The shortest name first, so that a source is named after its original and not a copy.
    arriving = dict(sorted(arriving.items(), key=lambda item: len(item[0].path.name)))
    _refuse_mixing([*ledger.sources.values(), *arriving.values()])
    _accept(plan, arriving, stamps, run)
    ledger.save()
    return len(unread)


def _split_known(
    ledger: Ledger, stamps: dict[Dump, str], asked: set[str], columns: dict[str, str]
) -> tuple[dict[Dump, Source], list[Dump]]:
    """Return the dumps whose rows are already here, and those to read. Skip forgotten ones."""
    forgotten = ledger.forgotten
    read = {sha: s for sha, s in ledger.readings.items() if s.format_version == STORE_FORMAT}
    sizes = {s.bytes for s in read.values()} | {ledger.tombstones[sha].bytes for sha in forgotten}
    known, unread = {}, []
    for dump, stamp in stamps.items():
        before = ledger.skipped.pop(str(dump.path), None)
        forgotten_here = before.sha256 if before and not before.failure else None
        try:
            may_be_known = forgotten_here or dump.path.stat().st_size in sizes
            sha256 = dump.sha256() if may_be_known else ""
        except BadDump:
            sha256 = ""  # reading it will say why
        if str(dump.path) not in asked and (sha256 in forgotten or sha256 == forgotten_here):
            ledger.skipped[str(dump.path)] = Skipped(stamp=stamp, sha256=sha256)
        elif (
            sha256 in read
            and dump.matches_checksum(sha256)
            and _reads_alike(read[sha256], dump.path, columns)
        ):
            known[dump] = read[sha256]
        else:
            unread.append(dump)
    return known, unread


def _read(
    plan: Plan, dumps: list[Dump], stamps: dict[Dump, str], run: Runner
) -> dict[Dump, Source | BadDump]:
    if not dumps:
        return {}
    from subsim.ingest.reading import Reading, read_dumps

    check_ingest(plan, dumps)
    quality.preload()
    # The largest first, so that the last task to finish is a short one.
    dumps = sorted(dumps, key=lambda dump: -dump.path.stat().st_size)
    holders = plan.ledger.holders()

    def reading(dump: Dump) -> Reading:
        """The columns that were chosen for a path hold until the setting names others."""
        earlier = next((source.columns for source in holders.get(str(dump.path), ())), {})
        columns = earlier | plan.settings.columns
        return Reading(dump, stamps[dump], columns, plan.store, plan.sizes)

    outcomes = read_dumps(list(map(reading, dumps)), count_stripes(plan, dumps), run)

    def source(source_id: str) -> Source:
        (partition := plan.store.source(source_id)).wait_until_visible()
        return Source.model_validate(partition.summary())

    return {
        dump: outcome if isinstance(outcome, BadDump) else source(outcome)
        for dump, outcome in zip(dumps, outcomes, strict=True)
    }


def _refuse_mixing(sources: list[Source]) -> None:
    named = {source.synthetic: source.name for source in sources}
    if len(named) > 1:
        raise SubsimError(
            f"A home cannot hold both synthetic dumps ({named[True]}) and real ones "
            f"({named[False]}), so nothing was added. Give each kind a `home` of its own, "
            "or drop one with `subsim forget`."
        )


def _accept(plan: Plan, arriving: dict[Dump, Source], stamps: dict[Dump, str], run: Runner) -> None:
    """Record each arriving source at its path, unless it lacks too much of what it replaces."""
    ledger = plan.ledger
    revision, was_held = ledger.next_revision(), {source.id for source in ledger.sources.values()}
    arriving = {dump: _ledger_entry(ledger, source, revision) for dump, source in arriving.items()}
    holders, replacements = ledger.holders(), _compare_with_held(plan, arriving, run)
    for dump, new in arriving.items():
        path, replaced = str(dump.path), replacements.get(dump, [])
        if refusal := next(filter(None, (each.refusal for each in replaced)), None):
            refused = Skipped(stamp=stamps[dump], sha256=new.sha256, failure=refusal, refused=True)
            ledger.skipped[path] = refused
            continue
        _register_source(ledger, dump, stamps[dump], new, revision)
        for old in holders.get(path, ()):
            if old is not new:
                ledger.update(old, paths={p: s for p, s in old.paths.items() if p != path})
        for replacement in replaced:
            old = replacement.old
            # Another path keeps the old rows if its own replacement is refused, or still to come.
            if not any(Path(other).exists() for other in old.paths):
                ledger.update(old, held=False, paths={}, revision=revision)
            lacking = replacement.record(plan.store, new)
            history = sorted({*new.replaced, old.sha256, *old.replaced} - {new.sha256})
            ledger.update(new, lacking=lacking, replaced=history, revision=revision)
            if lacking:
                plan.warnings.append(replacement_note(new.name, lacking.rows))
    for path, sources in holders.items():
        for source in sources:
            if source.held and not source.paths:  # its file moved to a path that refused it
                ledger.update(source, paths={path: ""})
    added = [source for source in ledger.sources.values() if source.id not in was_held]
    plan.warnings += remarks(added, ledger.sources.values(), plan.settings)


def _ledger_entry(ledger: Ledger, arriving: Source, revision: int) -> Source:
    """The ledger's record of this content. If it was read in another way, this replaces it."""
    known = ledger.readings.setdefault(arriving.sha256, arriving)
    if known.id == arriving.id:
        return known
    history = known.model_dump(include={"name", "held", "days", "paths", "replaced"})
    if known.lacking:
        old, new = (
            ledger.store.source(s.id).path / known.lacking.folder for s in (known, arriving)
        )
        shutil.copytree(old, new, dirs_exist_ok=True)
    ledger.update(arriving, **history, lacking=known.lacking, revision=revision)
    return arriving


def _compare_with_held(
    plan: Plan, arriving: dict[Dump, Source], run: Runner
) -> dict[Dump, list[Replacement]]:
    """For each dump that has overwritten the last file of a held source, what it would lose."""
    holders, contents = plan.ledger.holders(), {source.sha256 for source in arriving.values()}
    checksums = Checksums()
    overwritten = [
        (dump, old)
        for dump in arriving
        for old in holders.get(str(dump.path), ())
        if old.sha256 not in contents
        if not any(stamp_now(Path(p), checksums) == stamp for p, stamp in old.paths.items())
    ]
    if not overwritten:
        return {}
    from subsim.ingest.replacements import compare

    pairs = [(old, arriving[dump]) for dump, old in overwritten]
    found: dict[Dump, list[Replacement]] = {}
    replacements = compare(pairs, plan.store, plan.sizes, run)
    for (dump, _), replacement in zip(overwritten, replacements, strict=True):
        found.setdefault(dump, []).append(replacement)
    return found


def _register_source(ledger: Ledger, dump: Dump, stamp: str, source: Source, revision: int) -> None:
    path, paths = str(dump.path), source.paths
    if not source.held:
        ledger.update(source, held=True, name=dump.path.name, lacking=None, revision=revision)
    if path not in paths:
        # Paths whose files are gone are dropped: the file has moved, and can be replaced here.
        paths = {other: its_stamp for other, its_stamp in paths.items() if Path(other).exists()}
    ledger.update(source, paths=paths | {path: stamp})
    if not source.days and (days := source.days_covered(dump.path.name)):
        ledger.update(source, name=dump.path.name, days=days, revision=revision)
