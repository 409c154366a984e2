"""The record of what a home holds. It is the store's only file that changes."""

import json
import time
from collections import Counter
from datetime import date
from typing import Literal, Self

from pydantic import BaseModel

from subsim.errors import SubsimError
from subsim.store.layout import Store, write_durably

FORMAT_VERSION = 1

Kind = Literal["comments", "submissions"]


def source_number(sha256: str) -> int:
    """What stands for a source in its stored rows."""
    return int(sha256[:15], 16)


class Source(BaseModel):
    """The content of one dump, wherever its file is now."""

    name: str
    sha256: str
    bytes: int
    kind: Kind
    synthetic: bool
    days: list[date]  # that it covers in full, going by its name
    rows: dict[str, int]  # valid rows by month, repeats included
    dropped: dict[str, dict[str, int]]  # lines by month ("" if unknown), then by reason

    def set_aside(self) -> Counter[str]:
        """Lines that had something on them and were dropped, by reason."""
        lines = sum(map(Counter, self.dropped.values()), Counter[str]())
        del lines["blank"]
        return lines


class File(BaseModel):
    """What was last seen at a path."""

    stamp: str
    held: str | None = None  # the source whose rows came from this path
    failure: str | None = None
    too_small: bool = False  # the failure is a reissue that would lose rows
    forgotten: bool = False


class Learnt(BaseModel):
    """A phrase list, and what was held when it was learnt."""

    id: str
    comments_held: int
    months: str


class Ledger(BaseModel):
    format_version: int = FORMAT_VERSION
    # Grows with each change to the sources. It follows the clock, so that a home built afresh
    # is never taken for an older snapshot than the one it replaces.
    revision: int = 0
    sources: dict[str, Source] = {}
    files: dict[str, File] = {}
    forgotten: dict[str, int] = {}  # size by SHA-256, to know a forgotten file that has moved
    phrase_lists: dict[str, Learnt] = {}  # by the settings that they were learnt with

    @classmethod
    def read(cls, store: Store) -> Self:
        if not store.ledger.exists():
            return cls()
        try:
            content = json.loads(store.ledger.read_bytes())
        except ValueError:
            raise SubsimError(f"{store.ledger} is damaged. Restore it from a backup.") from None
        if content["format_version"] > FORMAT_VERSION:
            raise SubsimError(
                f"The store in {store.home} has format version {content['format_version']}, and "
                f"this subsim reads up to {FORMAT_VERSION}. Upgrade subsim."
            )
        return cls.model_validate(content)

    def save(self, store: Store) -> None:
        """Commit, then delete the rows of every source that no path holds any more."""
        held = {file.held for file in self.files.values()}
        self.sources = {sha: self.sources[sha] for sha in sorted(self.sources) if sha in held}
        if self.sources != self.read(store).sources:
            self.revision = max(self.revision + 1, time.time_ns() // 1000)
        write_durably(store.ledger, self.model_dump_json())
        store.keep_only_sources(self.sources)

    def months(self, kind: Kind) -> dict[str, list[Source]]:
        months: dict[str, list[Source]] = {}
        for source in self.sources.values():
            for month in source.rows if source.kind == kind else ():
                months.setdefault(month, []).append(source)
        return dict(sorted(months.items()))

    def covered_days(self) -> set[date]:
        return {
            day
            for source in self.sources.values()
            if source.kind == "comments"
            for day in source.days
        }
