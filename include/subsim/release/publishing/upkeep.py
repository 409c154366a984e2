"""Withdraw and prune releases."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from subsim.release import layout
from subsim.release.catalog import Withdrawal, read_catalog
from subsim.release.layout import RELEASES, read_manifest, release_folder
from subsim.release.links import unlink
from subsim.release.publishing.output import SCRATCH, commit, writing
from subsim.release.publishing.stage import add_to_catalog


def withdraw(output: Path, name_or_id: str, reason: str) -> tuple[str, list[str]]:
    """Mark a release as not to be used, and move links off it. Returns its id and what moved.

    Its files stay, for those who have cited it.
    """
    folder = layout.resolve(output, name_or_id)
    _refuse_newer(folder)
    with writing(output) as catalog:
        entry = add_to_catalog(catalog, folder, "command")
        if not entry.withdrawn:
            entry.withdrawn = Withdrawal(at=datetime.now(UTC).replace(microsecond=0), reason=reason)
        for link in catalog.links.values():
            link.earlier = [held for held in link.earlier if release_folder(output, held).exists()]
        notes = unlink(catalog, entry.id)
        commit(output, catalog)
    return entry.id, notes


def prunable(output: Path, keep: int | None) -> list[Path]:
    """The blocked release and, given `keep`, all releases but the newest that are not withdrawn.

    A release is never among them while a link names it, even a link made by hand.
    """
    catalog = read_catalog(output)
    blocked = [output / layout.BLOCKED] if (output / layout.BLOCKED).exists() else []
    if keep is None or not catalog.releases:
        return blocked
    good = [entry.id for entry in reversed(catalog.releases) if not entry.withdrawn]
    spared = {*good[:keep], *(link.id for link in catalog.links.values())}
    spared |= {path.resolve().name for path in output.iterdir() if path.is_symlink()}
    folders = [release_folder(output, e.id) for e in catalog.releases if e.id not in spared]
    folders = [folder for folder in folders if folder.exists()]
    for folder in folders:
        _refuse_newer(folder)
    return blocked + folders


def _refuse_newer(folder: Path) -> None:
    """A damaged release may be withdrawn or pruned, but one of a newer format may not."""
    with suppress(layout.DamagedError):
        read_manifest(folder)


def prune(output: Path, keep: int | None) -> tuple[list[Path], int]:
    """Remove what is prunable. Returns that, and the bytes freed."""
    if not (output / RELEASES).exists():
        return [], 0
    with writing(output) as catalog:
        doomed = prunable(output, keep)
        freed = bytes_held_only_by(doomed)
        for folder in doomed:
            folder.rename(output / SCRATCH / folder.name)
        for entry in list(catalog.releases):
            if not release_folder(output, entry.id).exists() and not catalog.links_to(entry.id):
                unlink(catalog, entry.id)
                entry.pruned = True
                if not entry.withdrawn:
                    catalog.releases.remove(entry)
        commit(output, catalog)
    return doomed, freed


def bytes_held_only_by(paths: Iterable[Path]) -> int:
    """The space that removing these would free. A file hard-linked from elsewhere frees none."""
    files = [file for path in paths for file in _files(path)]
    names = Counter((file.st_dev, file.st_ino) for file in files)
    distinct = {(file.st_dev, file.st_ino): file for file in files}
    return sum(file.st_size for inode, file in distinct.items() if names[inode] == file.st_nlink)


def _files(path: Path) -> Iterator[os.stat_result]:
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file():
            yield file.lstat()
