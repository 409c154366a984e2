"""catalog.json: which releases an output directory holds, and which one each link names."""

from datetime import date, datetime
from pathlib import Path

from pydantic import BaseModel

from subsim.release.candidate import RELEASE_FORMAT, Origin
from subsim.release.layout import CATALOG, read_versioned


class Withdrawal(BaseModel):
    at: datetime
    reason: str


class Entry(BaseModel):
    id: str
    fingerprint: str
    manifest_sha256: str
    published_at: datetime
    origin: Origin
    first_day: date
    last_day: date
    n_comments: int
    n_included: int
    synthetic: bool
    n_warnings: int
    withdrawn: Withdrawal | None = None
    # A withdrawn release keeps its entry when its files are pruned, so that it stays withdrawn.
    pruned: bool = False


class Link(BaseModel):
    id: str
    home: str | None = None  # the id of the home that it belongs to; format 1 named none
    revision: int  # of that home's sources, which it was last moved for
    earlier: list[str] = []  # the releases that it named before, oldest first


class Catalog(BaseModel):
    format_version: int = RELEASE_FORMAT
    links: dict[str, Link] = {}
    releases: list[Entry] = []  # oldest first

    def entry(self, release: str) -> Entry | None:
        return next((entry for entry in self.releases if entry.id == release), None)

    def links_to(self, release: str) -> list[str]:
        return sorted(name for name, link in self.links.items() if link.id == release)


def read_catalog(output: Path) -> Catalog:
    """The catalog, which is empty until something is published."""
    if not (output / CATALOG).exists():
        return Catalog()
    return read_versioned(output / CATALOG, Catalog)
