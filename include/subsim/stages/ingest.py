"""Which dumps are new, and what reading them changes in the ledger."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from subsim.dumps.decoding import BadDump
from subsim.dumps.discovery import Dump, located, sha256_of
from subsim.errors import SubsimError
from subsim.stages.limits import check_ingest
from subsim.stages.plan import Plan
from subsim.store.layout import Store
from subsim.store.ledger import File, Ledger, Source
from subsim.tasks import Runner

SMALLEST_REISSUE = 0.9  # of the rows held


def changed(ledger: Ledger, dumps: Sequence[Dump]) -> dict[Dump, str]:
    """The dumps that are new or have been written to, with their stamps."""
    stamps = {dump: dump.stamp() for dump in dumps}
    return {
        dump: stamp
        for dump, stamp in stamps.items()
        if (known := ledger.files.get(str(dump.path))) is None or known.stamp != stamp
    }


def _stands(path: str, file: File) -> bool:
    """Whether the file is still there, as it was last seen."""
    return Path(path).is_file() and Dump(Path(path)).stamp() == file.stamp


def failures(ledger: Ledger, given: Sequence[Dump] = (), others: bool = True) -> dict[str, str]:
    """Why each of the given dumps failed; and each other failed file that is still as it was."""
    paths = {str(dump.path) for dump in given}
    return {
        path: file.failure
        for path, file in ledger.files.items()
        if file.failure and (path in paths or (others and _stands(path, file)))
    }


def refuse(failed: dict[str, str]) -> None:
    if failed:
        raise SubsimError(
            "\n".join(f"{path} {failure}" for path, failure in failed.items())
            + "\nNothing is published until each such file changes, leaves the folder or is "
            "dropped with `subsim forget PATH`. The work on other files is kept."
        )


def _recognise(ledger: Ledger, dump: Dump) -> str | None:
    """The SHA-256 of a held or forgotten file that was only moved, copied or touched."""
    sizes = {sha: source.bytes for sha, source in ledger.sources.items()} | ledger.forgotten
    if dump.path.stat().st_size not in sizes.values():
        return None
    sha256 = sha256_of(dump.path)
    return sha256 if sha256 in sizes and dump.listed_checksum() in (None, sha256) else None


def _refuse_mixing(ledger: Ledger, arriving: list[Source]) -> None:
    named = {source.synthetic: source.name for source in (*ledger.sources.values(), *arriving)}
    if len(named) > 1:
        raise SubsimError(
            f"A home cannot hold both synthetic dumps ({named[True]}) and real ones "
            f"({named[False]}), so nothing was added. Give each kind a home of its own: --home."
        )


def _objection(ledger: Ledger, file: File, source: Source, arriving: set[str]) -> str | None:
    if file.held is None or file.held in arriving:
        return None
    old, new = (sum(s.rows.values()) for s in (ledger.sources[file.held], source))
    file.too_small = new < SMALLEST_REISSUE * old
    if file.too_small:
        return (
            f"has {new:,} rows, over 10% fewer than the {old:,} held from the same path. If the "
            "new file is right, `subsim forget` the path and build again."
        )
    return None


def _hold(ledger: Ledger, dump: Dump, file: File, source: Source) -> None:
    source = ledger.sources.setdefault(source.sha256, source)
    # A file's name promises days only if it has rows of that month.
    if not source.days and dump.month in source.rows:
        source.name, source.days = dump.path.name, dump.days
    for path, other in list(ledger.files.items()):
        if other.held == source.sha256 and not Path(path).exists():
            del ledger.files[path]  # it moved here, so a reissue here must replace it
    file.held = source.sha256


def ingest(plan: Plan, dumps: Sequence[Dump], asked_for: Sequence[Path], run: Runner) -> int:
    """Read what is new, and count it. Files in `asked_for` are read even if failed or forgotten."""
    ledger = plan.ledger
    asked = {str(located(path)) for path in asked_for}
    for path in asked & set(ledger.files):
        if ledger.files[path].failure or ledger.files[path].forgotten:
            ledger.files[path].stamp = ""
    stamps = changed(ledger, dumps)
    if not stamps:
        return 0

    known = {dump: _recognise(ledger, dump) for dump in stamps}
    outcomes: dict[Dump, Source | BadDump | None] = {
        dump: ledger.sources.get(sha256)
        for dump, sha256 in known.items()
        if sha256 in ledger.sources or (sha256 and str(dump.path) not in asked)
    }
    # The largest first, so that the last task to finish is a short one.
    unread = sorted(set(stamps) - set(outcomes), key=lambda dump: -dump.path.stat().st_size)
    if unread:
        from subsim.dumps.reading import read_dump

        check_ingest(plan, unread)
        tasks = [partial(read_dump, dump, stamps[dump], plan.store, plan.sizes) for dump in unread]
        outcomes |= zip(unread, run("Reading dumps", tasks), strict=True)

    sources = [source for source in outcomes.values() if isinstance(source, Source)]
    _refuse_mixing(ledger, sources)
    arriving = {source.sha256 for source in sources}
    for dump in stamps:
        outcome, before = outcomes[dump], ledger.files.get(str(dump.path), File(stamp=""))
        file = File(stamp=stamps[dump], held=before.held, forgotten=outcome is None)
        ledger.files[str(dump.path)] = file
        if isinstance(outcome, BadDump):
            file.failure = str(outcome)
        elif outcome is not None:
            file.failure = _objection(ledger, file, outcome, arriving)
            if not file.failure:
                ledger.forgotten.pop(outcome.sha256, None)
                _hold(ledger, dump, file, outcome)
                if dump in unread and (aside := outcome.set_aside()):
                    told = ", ".join(f"{why.replace('_', ' ')}: {n:,}" for why, n in aside.items())
                    plan.warnings.append(f"Lines of {dump.path.name} were set aside ({told}).")
    ledger.save(plan.store)
    return len(unread)


def forget(store: Store, path: Path) -> str:
    """Drop what came from `path`, and say what that was."""
    ledger = Ledger.read(store)
    key = str(located(path))
    if key not in ledger.files and len(path.parts) == 1:
        named = [known for known in ledger.files if Path(known).name == path.name]
        if len(named) > 1:
            raise SubsimError(f"Several files are named {path}. Give one of: {', '.join(named)}.")
        key = named[0] if named else key
    file = ledger.files.get(key)
    if file is None or not (file.held or file.failure):
        raise SubsimError(f"Nothing is held from {path}. `subsim status` lists the sources.")

    if file.failure and not file.too_small and (_stands(key, file) or not file.held):
        file.failure, file.forgotten = None, True
        told = f"{key} is passed over until it changes."
        if file.held:
            told += " The rows of its earlier content are kept; forget it again to drop them."
    else:
        source = ledger.sources[str(file.held)]
        ledger.forgotten[source.sha256] = source.bytes
        for other in ledger.files.values():
            if other.held == source.sha256:
                other.held, other.forgotten = None, True
        if file.too_small:
            del ledger.files[key]
        told = f"Dropped the {sum(source.rows.values()):,} rows of {key}."
        told += " The next build publishes without them."
    ledger.save(store)
    return told
