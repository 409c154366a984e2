"""Writing an export into a folder, without harm to anything else that is there."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from subsim.errors import SubsimError
from subsim.messages import counted, log
from subsim.reader.snapshot import Snapshot
from subsim.store.durable import write_durably


def _earlier_files(record: Path) -> set[str]:
    try:
        listed = json.loads(record.read_bytes())["files"]
        return {
            name for name in listed if not (Path(name).is_absolute() or ".." in Path(name).parts)
        }
    except FileNotFoundError:
        return set()
    except ValueError, KeyError, TypeError:
        raise SubsimError(f"{record} is damaged. Export to a new folder.") from None


def _remove(folder: Path, name: str) -> None:
    """The file, and the folders that this leaves empty."""
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


@contextmanager
def exporting(folder: Path, kind: str, release: Snapshot) -> Iterator[Path]:
    """Give a place to write. Its files then replace those of the last export of this kind."""
    if folder.resolve().is_relative_to(release.path):
        raise SubsimError(f"{folder} is inside the release, which never changes. Choose another.")
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _earlier_files(record := folder / f"subsim-{kind}.json")
    with tempfile.TemporaryDirectory(prefix=".subsim-", dir=folder) as scratch:
        yield (new := Path(scratch))
        files = {path.relative_to(new).as_posix() for path in new.rglob("*") if path.is_file()}
        if foreign := sorted(name for name in files - earlier if (folder / name).exists()):
            raise SubsimError(
                f"{folder / foreign[0]} is not from an export, and would be overwritten. Move it, "
                "or export to a new folder."
            )
        # Both sets are listed meanwhile, so that an export that is cut short can be run again.
        write_durably(record, json.dumps({"files": sorted(files | earlier)}))
        for name in earlier - files:
            _remove(folder, name)
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).replace(folder / name)
        write_durably(record, json.dumps(release.source | {"files": sorted(files)}, indent=1))
    if gone := earlier - files:
        log.warning("Removed %s of the earlier export.", counted(len(gone), "file"))
