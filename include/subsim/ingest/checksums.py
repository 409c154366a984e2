"""Finding the checksum lists that cover a dump, and reading their usual forms."""

import os
import re
from pathlib import Path

from subsim.dump_names import is_dump_name

LIST_NAME = re.compile(r"(?i)sha-?256|hashes|checksum")
LARGEST_LIST = 256 << 20
FOLDERS_ABOVE = 2  # a torrent's list can lie above its folders of comments and submissions

Listed = dict[str, set[str]]  # digests, by the path in a list

_SHA256 = r"(?P<sha256>[0-9a-fA-F]{64})"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?i:sha2?-?256) ?\((?P<name>.+)\) ?= ?{_SHA256}",  # BSD, `sha256sum --tag`, OpenSSL
        rf"{_SHA256}(?:[\s,]+\*?(?P<name>.+))?",  # GNU; or the digest alone, in NAME.sha256
        rf"(?P<name>.+?)[\s,:]+{_SHA256}",
    )
]


def _entries(listing: Path) -> list[tuple[str, str]]:
    lines = listing.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    found = (
        next(filter(None, (f.fullmatch(line.strip()) for f in _FORMS)), None) for line in lines
    )
    return [
        ((entry["name"] or listing.stem).replace("\\", "/"), entry["sha256"].lower())
        for entry in filter(None, found)
    ]


class Checksums:
    """Each folder's lists are read once, when a dump in it or below it is first asked about."""

    def __init__(self) -> None:
        self.lists: set[Path] = set()
        self._by_folder: dict[Path, Listed] = {}
        self._in_reach: dict[Path, list[tuple[Listed, Path]]] = {}

    def of(self, dump: Path) -> frozenset[str]:
        """The digests listed for a dump: under its path, or else under its name just beside it."""
        folder, key = dump.parent, dump.name
        if folder not in self._in_reach:
            above = [folder, *folder.parents][: FOLDERS_ABOVE + 1]
            lists = [(self._listed(each), folder.relative_to(each)) for each in above]
            self._in_reach[folder] = [each for each in lists if each[0]]
        for listed, way_down in self._in_reach[folder]:
            if digests := listed.get((way_down / key).as_posix()):
                return frozenset(digests)
        return frozenset(self._listed(folder).get(f"*/{key}", ()))

    def _listed(self, folder: Path) -> Listed:
        if folder not in self._by_folder:
            listed = self._by_folder[folder] = {}
            for listing in filter(_is_list, folder.glob("*")):
                for name, sha256 in _entries(listing):
                    self.lists.add(listing)
                    for key in (os.path.normpath(name), f"*/{name.rpartition('/')[2]}"):
                        listed.setdefault(key, set()).add(sha256)
        return self._by_folder[folder]


def _is_list(path: Path) -> bool:
    named = LIST_NAME.search(path.name) and not is_dump_name(path.name)
    readable = bool(named) and path.is_file() and os.access(path, os.R_OK)
    return readable and path.stat().st_size <= LARGEST_LIST
