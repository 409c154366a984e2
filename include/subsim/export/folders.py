"""Writing an export into a folder, without harm to anything else that is there."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from subsim.errors import SubsimError
from subsim.reader.snapshot import Snapshot
from subsim.store.durable import write_durably

RECORD = "subsim-export.json"


def _own_entries(folder: Path) -> set[str]:
    """The files and folders that an earlier export put there."""
    try:
        return set(json.loads((folder / RECORD).read_bytes())["entries"]) | {RECORD}
    except FileNotFoundError:
        return set()
    except ValueError, KeyError, TypeError:
        raise SubsimError(f"{folder / RECORD} is damaged. Export to a new folder.") from None


@contextmanager
def exporting(folder: Path, release: Snapshot) -> Iterator[Path]:
    """Give a place to write. Its content then replaces the earlier export, and nothing else."""
    if folder.resolve().is_relative_to(release.path):
        raise SubsimError(f"{folder} is inside the release, which never changes. Choose another.")
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _own_entries(folder)
    with tempfile.TemporaryDirectory(prefix=".subsim-", dir=folder) as scratch:
        (new := Path(scratch, "new")).mkdir()
        yield new
        entries, present = {path.name for path in new.iterdir()}, {p.name for p in folder.iterdir()}
        if foreign := sorted(entries & present - earlier):
            raise SubsimError(
                f"{folder / foreign[0]} is not from an export, and would be overwritten. Move it, "
                "or export to a new folder."
            )
        record = {"entries": sorted(entries | earlier & present - {RECORD})} | release.source
        write_durably(folder / RECORD, json.dumps(record, indent=2))
        for name in earlier & present - {RECORD}:
            (folder / name).rename(Path(scratch, f"old-{name}"))
        for name in entries:
            (new / name).rename(folder / name)
        write_durably(folder / RECORD, json.dumps(record | {"entries": sorted(entries)}, indent=2))
