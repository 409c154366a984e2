"""`subsim forget`: dropping what came from a path, or passing over a file that failed."""

from pathlib import Path

from subsim.errors import SubsimError
from subsim.ingest.discovery import located, stamp_now
from subsim.ingest.intake import is_unchanged
from subsim.messages import some
from subsim.store.ledger import Ledger, Skipped
from subsim.store.sources import Source


def forget(ledger: Ledger, typed: Path) -> str:
    """Drop what came from a path, and say what that was."""
    ledger.save()
    path = _known_path(ledger, typed)
    held, file = ledger.holders().get(path, []), ledger.skipped.get(path)
    lost = [sha256 for sha256, paths in ledger.lost.items() if path in paths]
    if file and file.failure and not file.refused and (is_unchanged(path, file) or not held):
        ledger.skipped[path] = Skipped(stamp=stamp_now(Path(path)) or "gone", sha256=file.sha256)
        told = [f"{path} is passed over until it changes."]
        if held:
            told.append("The rows of its earlier content are kept; forget it again to drop them.")
    else:
        told = [_drop(ledger, source, path) for source in held]
        for sha256 in lost:
            ledger.delete(sha256, forgotten=False)
            told.append(f"The next build publishes without the lost rows of {path}.")
        if file and file.refused:
            del ledger.skipped[path]
            told.append("The next build reads the file that is there now.")
    ledger.save()
    return " ".join(told)


def _known_path(ledger: Ledger, typed: Path) -> str:
    failed = [path for path, file in ledger.skipped.items() if file.failure]
    known = {*ledger.holders(), *failed, *(path for ps in ledger.lost.values() for path in ps)}
    if (path := str(located(typed))) in known:
        return path
    named = sorted(path for path in known if Path(path).name == str(typed))
    if len(named) > 1:
        raise SubsimError(f"Several files are named {typed}. Give one of: {', '.join(named)}.")
    if not named:
        raise SubsimError(f"Nothing is held from {typed}. `subsim status` lists the sources.")
    return named[0]


def _drop(ledger: Ledger, source: Source, path: str) -> str:
    ledger.skipped.setdefault(path, Skipped(stamp=source.paths[path], sha256=source.sha256))
    if others := {other: stamp for other, stamp in source.paths.items() if other != path}:
        names = [Path(other).name for other in others]
        ledger.update(source, paths=others, name=source.name if source.name in names else names[0])
        return (
            f"Forgot {path}. Its {source.n_rows:,} rows stay, because the same content is held "
            f"from {some(sorted(others))}. Forget that too to drop them."
        )
    for sha256 in [*sorted(set(source.replaced) - ledger.sources.keys()), source.sha256]:
        ledger.delete(sha256, forgotten=True)
    return f"Dropped the {source.n_rows:,} rows of {path}. The next build publishes without them."
