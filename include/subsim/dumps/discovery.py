"""Which files are dumps, and what their names promise."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from subsim.errors import SubsimError
from subsim.periods import month_days, month_of
from subsim.store.ledger import Kind

CHECKSUM_LISTS = ("sha256sum.txt", "sha256sums.txt")
UNREADABLE = {
    ".zst_blocks": "is in the .zst_blocks format. Download the .zst file of the same month.",
    ".csv": "is CSV. subsim reads JSON Lines, one comment a line, as in RC_2019-10.zst.",
}
_CODEC = r"(\.(zst|bz2|xz|gz))?"
_DATED = r"r[cs]_(v2_)?(?P<month>20\d\d-(0[1-9]|1[0-2]))(-(?P<day>\d\d))?"
_PER_SUBREDDIT = r".*_(comments|submissions|posts)"
_COPY = r"( \(\d+\))?"  # what a browser adds to a second download
_NAMED = re.compile(
    rf"({_DATED}|{_PER_SUBREDDIT}){_COPY}(\.(jsonl?|ndjson|csv|zst_blocks))?{_CODEC}"
)
_UNNAMED = re.compile(rf".*(\.(jsonl|ndjson){_CODEC}|\.zst)")
_SUBMISSIONS = re.compile(r"^rs_(v2_)?20\d\d-|(^|_)(submissions|posts)\b")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Dump:
    path: Path

    @property
    def kind(self) -> Kind:
        return "submissions" if _SUBMISSIONS.search(self.path.name.lower()) else "comments"

    @property
    def codec(self) -> str:
        return self.path.suffix.lower()

    @property
    def days(self) -> list[date]:
        named = _NAMED.fullmatch(self.path.name.lower())
        if not named or not named["month"]:
            return []
        return [day for day in month_days(named["month"]) if named["day"] in (None, f"{day:%d}")]

    @property
    def month(self) -> str | None:
        return month_of(self.days[0]) if self.days else None

    def listed_checksum(self) -> str | None:
        """The SHA-256 that a checksum list beside the file gives for it."""
        entry = re.compile(
            rf"(?m)^([0-9a-fA-F]{{64}})\s+\*?(?:.*/)?{re.escape(self.path.name)}\s*$"
        )
        for listing in filter(Path.exists, map(self.path.with_name, CHECKSUM_LISTS)):
            if found := entry.search(listing.read_text(encoding="utf-8-sig", errors="replace")):
                return found[1].lower()
        return None

    def stamp(self) -> str:
        """Changes whenever the file might have. A copy can forge mtime, but not ctime."""
        stat = self.path.stat()
        return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{self.listed_checksum()}"


@dataclass
class Found:
    dumps: list[Dump] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)


def _refuse(error: OSError) -> None:
    raise SubsimError(f"Cannot list {error.filename}: {error.strerror}.")


def _files(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        real = Path(parent).resolve()
        # A home holds its own store, whose files are no dumps; a link may lead in a circle.
        if real in seen or "ledger.json" in names:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (real / name for name in sorted(names))


def _is_dump(path: Path) -> bool:
    name = path.name.lower()
    fits = _NAMED.fullmatch(name) or _UNNAMED.fullmatch(name)
    return bool(fits) and not name.startswith(".") and path.is_file()


def located(path: Path) -> Path:
    """One spelling for each place. A link to a file keeps its own name, which may give a month."""
    return path.expanduser().parent.resolve() / path.name


def discover(paths: Iterable[Path]) -> Found:
    """The dumps in these folders, at any depth. A file that is named outright is always one."""
    wanted: dict[Path, bool] = {}
    for path in paths:
        if path.is_dir():
            wanted = {file: _is_dump(file) for file in _files(path)} | wanted
        elif path.is_file():
            wanted[located(path)] = True
        else:
            raise SubsimError(f"{path} is not a file or folder. Check the path.")
    return Found(
        [Dump(path) for path in sorted(wanted) if wanted[path]],
        [path for path in sorted(wanted) if not wanted[path]],
    )
