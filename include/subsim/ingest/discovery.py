"""Finding dumps, and telling whether one has changed."""

import hashlib
import os
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import Path

from subsim.dump_names import DumpKind, days_in_name, is_dump_name, is_side_file_name, kind_in_name
from subsim.errors import SubsimError, raise_if_transient
from subsim.ingest.checksums import Checksums
from subsim.ingest.decoding import CHUNK, BadDump
from subsim.ingest.layouts.layout import OtherContent
from subsim.ingest.layouts.recognition import recognise
from subsim.periods import month_of

# Files that mark a store, a release and an Airflow folder. Nothing in those is a dump.
OUR_OWN_FOLDERS = ({"pseudonym.key"}, {"manifest.json", "datapackage.json"}, {"airflow.cfg"})


@dataclass(frozen=True)
class Dump:
    path: Path
    checksums: frozenset[str] = frozenset()  # the SHA-256 digests that lists give for it

    @property
    def kind(self) -> DumpKind | None:
        return kind_in_name(self.path.name)

    @property
    def codec(self) -> str:
        return self.path.suffix.lower()

    @property
    def days(self) -> list[date]:
        return days_in_name(self.path.name)

    @property
    def month(self) -> str | None:
        return month_of(self.days[0]) if self.days else None

    def sha256(self) -> str:
        digest = hashlib.sha256()
        try:
            with self.path.open("rb") as file:
                # In large chunks: after each, the thread queues behind the parser for the GIL.
                while chunk := file.read(4 * CHUNK):
                    digest.update(chunk)
                return digest.hexdigest()
        except OSError as error:
            raise_if_transient(error, self.path)
            raise BadDump(f"cannot be read: {error.strerror}.") from None

    def matches_checksum(self, sha256: str) -> bool:
        return not self.checksums or sha256 in self.checksums

    def stamp(self) -> str:
        """Text that changes whenever the file may have. A copy can keep mtime, but not ctime."""
        stat, listed = self.path.stat(), ",".join(sorted(self.checksums)) or None
        return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{listed}"


def stamp_now(path: Path, checksums: Checksums | None = None) -> str | None:
    """The stamp of the file at a path, if one is there."""
    return Dump(path, (checksums or Checksums()).of(path)).stamp() if path.is_file() else None


@dataclass
class DiscoveredFiles:
    dumps: list[Dump] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)


def _refuse(error: OSError) -> None:
    raise_if_transient(error, error.filename)
    raise SubsimError(f"Cannot list {error.filename}: {error.strerror}.")


def _files(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        real = Path(parent).resolve()
        # A link may lead in a circle.
        if real in seen or any(marks <= set(names) for marks in OUR_OWN_FOLDERS):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "_temporary")))
        yield from (real / name for name in sorted(names))


def located(path: Path) -> Path:
    """The canonical path. A link to a file keeps its own name, which may give a month."""
    return path.expanduser().parent.resolve() / path.name


@lru_cache(maxsize=100_000)
def _holds_data(path: Path, stamp: str, columns: tuple[tuple[str, str], ...]) -> bool:
    """The stamp is only there to renew the answer, for a sensor that keeps asking."""
    try:
        return recognise(path, dict(columns)).is_wanted
    except BadDump as problem:
        return not isinstance(problem, OtherContent)  # reading it will say what is wrong


def _is_dump(path: Path, columns: Mapping[str, str], held: Container[str]) -> bool:
    if is_side_file_name(path.name) or not path.is_file():
        return False
    if is_dump_name(path.name) or str(path) in held:
        return True
    return _holds_data(path, Dump(path).stamp(), tuple(columns.items()))


def discover(
    paths: Iterable[Path], columns: Mapping[str, str] = {}, held: Container[str] = ()
) -> DiscoveredFiles:
    """The dumps in these folders, at any depth. A file that is named outright is always one.

    So is a file at a path that comments are `held` from, since it may be a damaged replacement.
    """
    wanted: dict[Path, bool] = {}
    for path in paths:
        if path.is_dir():
            wanted = {file: _is_dump(file, columns, held) for file in _files(path)} | wanted
        elif path.is_file():
            wanted[located(path)] = True
        else:
            raise SubsimError(f"{path} is not a file or folder. Check the path.")
    checksums = Checksums()
    dumps = [Dump(path, checksums.of(path)) for path in sorted(wanted) if wanted[path]]
    others = {path for path in wanted if not wanted[path]} - checksums.lists
    return DiscoveredFiles(dumps, sorted(others))
