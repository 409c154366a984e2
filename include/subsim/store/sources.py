"""A source is the stored content of one dump: its rows, and a record of its history."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from subsim.dump_names import DumpKind, days_in_name
from subsim.periods import month_of
from subsim.store.home import fingerprint

# Of the store. A source in an older format stays usable, and is read again if its dump is at hand.
STORE_FORMAT = 2
# What a run tells its user about how a file was read.
Remark = Literal["zoneless", "made_ids", "authorless", "textless", "submissions"]


def source_number(sha256: str) -> int:
    """The number that identifies a source in its stored rows."""
    return int(sha256[:15], 16)


def source_id(sha256: str, format_version: int, *choices: Mapping[str, str]) -> str:
    """One file can give other rows under another `columns` setting, or at another path."""
    chosen = f".{fingerprint(choices)[:8]}" if any(choices) else ""
    return sha256 if format_version == 1 else f"{sha256}.v{format_version}{chosen}"


class Lacking(BaseModel):
    """The rows that earlier files at a source's path had, and that it does not."""

    folder: str  # within the source's own, with the ids of those rows
    rows: int
    earlier_rows: int


class Source(BaseModel):
    # What reading the dump found.
    format_version: int = 1
    sha256: str
    bytes: int
    kind: DumpKind
    columns: dict[str, str] = {}  # the part of the `columns` setting that it was read with
    from_path: dict[str, str] = {}  # what its path told that its content did not
    synthetic: bool
    remarks: list[Remark] = []
    rows: dict[str, int]  # valid rows by month, repeats included
    own_rows: dict[str, int] | None = None  # those in files of that month alone; None means all
    dropped: dict[str, dict[str, int]]  # lines by month ("" if unknown), then by reason

    # What has happened since.
    name: str
    held: bool = True  # if not, it is spare: replaced, refused, or not yet accepted
    days: list[date] = []  # that it covers in full, going by its name
    paths: dict[str, str] = {}  # each file that holds it, with the stamp that the file had
    home: str | None = None  # where the home was when those paths were recorded
    revision: int = 0  # the ledger's, when this source last changed what a release counts
    replaced: list[str] = []  # the SHA-256 of each source that came before it at its path
    lacking: Lacking | None = None

    @cached_property
    def id(self) -> str:
        return source_id(self.sha256, self.format_version, self.columns, self.from_path)

    @property
    def n_rows(self) -> int:
        return sum(self.rows.values())

    def has_own_files(self, month: str) -> bool:
        return self.own_rows is None or month in self.own_rows

    def has_shared_rows(self, month: str) -> bool:
        return self.own_rows is not None and self.rows[month] > self.own_rows.get(month, 0)

    def days_covered(self, name: str) -> list[date]:
        """The days that a file's name says it covers, if it has rows of that month."""
        return [day for day in days_in_name(name) if month_of(day) in self.rows]

    def is_current(self, path: str, stamp: str) -> bool:
        """Whether reading the file again would change nothing."""
        return self.paths.get(path) == stamp and self.format_version == STORE_FORMAT

    def set_aside(self) -> Counter[str]:
        """Lines that had something on them and were dropped, by reason."""
        lines = sum(map(Counter, self.dropped.values()), Counter[str]())
        del lines["blank"]
        return lines


class Tombstone(BaseModel):
    """What stays of a source whose rows `forget` or `prune` deleted."""

    bytes: int  # of the dump, to know it again without hashing every new file
    forgotten: bool
    revision: int = 0
