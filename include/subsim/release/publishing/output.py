"""Every change to an output directory: its lock, its scratch space, its catalog and its links.

The catalog is the record, and the links follow it. Each step is one rename, so a writer can be
killed anywhere; the next one clears the scratch space and brings the links up to date.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from subsim.errors import SubsimError, raise_if_transient
from subsim.release.candidate import RELEASE_FORMAT
from subsim.release.catalog import Catalog, read_catalog
from subsim.release.layout import CATALOG, RELEASES
from subsim.store.durable import PRIVATE_MODE, flush, make_folder

LOCK = ".lock"
SCRATCH = ".scratch"

FILE_MODE = 0o444


@contextmanager
def writing(output: Path) -> Iterator[Catalog]:
    """Take the output directory's lock. Yields the catalog, and keeps a private scratch folder."""
    read_catalog(output)  # A newer format is refused before anything is created.
    try:
        make_folder(output / RELEASES)
        with FileLock(output / LOCK, mode=0o600):
            catalog = read_catalog(output)
            discard(output / SCRATCH)
            make_folder(output / SCRATCH, PRIVATE_MODE)
            try:
                yield catalog
            finally:
                discard(output / SCRATCH)
    except OSError as error:
        raise_if_transient(error, error.filename or output)
        raise SubsimError(
            f"Cannot write to {output}: {error.strerror or error}"
            + (f" ({error.filename})" if error.filename else "")
            + ". Make it a writable folder with free space, or choose another output, and run "
            "again. Published releases are whole."
        ) from error


def discard(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def make_read_only(file: Path) -> None:
    """Make a file read-only, readable by all, and safe from a power cut."""
    file.chmod(FILE_MODE)
    flush(file)


def link_changes(output: Path, catalog: Catalog) -> dict[str, Path | None]:
    """The links that are not as the catalog says: their right target, or None if they should go."""
    found = {path.name: path.readlink() for path in output.iterdir() if path.is_symlink()}
    wanted = {name: Path(RELEASES, link.id) for name, link in catalog.links.items()}
    withdrawn = {Path(RELEASES, entry.id) for entry in catalog.releases if entry.withdrawn}
    return {
        **{name: None for name, target in found.items() if target in withdrawn},
        **{name: target for name, target in wanted.items() if found.get(name) != target},
    }


def require_free(output: Path, link: str) -> None:
    if (output / link).exists() and not (output / link).is_symlink():
        raise SubsimError(
            f"{output / link} is in the way of the link of that name. "
            "Move it elsewhere, or choose another `name`."
        )


def commit(output: Path, catalog: Catalog) -> None:
    """Write the catalog, then make the links agree with it. Only within `writing`."""
    changes = link_changes(output, catalog)
    for name in changes:
        require_free(output, name)
    if catalog != read_catalog(output):
        catalog.format_version = RELEASE_FORMAT
        draft = output / SCRATCH / CATALOG
        draft.write_text(catalog.model_dump_json(indent=2) + "\n", encoding="utf-8")
        make_read_only(draft)
        draft.replace(output / CATALOG)
    for name, target in changes.items():
        if target is None:
            (output / name).unlink()
        else:
            draft = output / SCRATCH / "link.new"
            draft.symlink_to(target)
            draft.replace(output / name)
    flush(output)
