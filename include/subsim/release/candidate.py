"""What the pipeline hands over to be checked and published."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from subsim.dump_names import DumpKind
from subsim.periods import month_days

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

RELEASE_FORMAT = 2  # of releases and the catalog
WHOLE_DAY = 0.75  # of Reddit's comments. No dump has all, since some subreddits are private

# Who asked for the run. It decides which link the release may take.
Origin = Literal["command", "schedule", "manual", "backfill"]


class Input(BaseModel):
    name: str
    sha256: str
    bytes: int
    kind: DumpKind
    columns: dict[str, str] = {}  # the part of the `columns` setting that it was read with
    dropped_rows: int = 0  # that the files it replaced had, and it lacks


class MonthCoverage(BaseModel):
    month: str
    n_comments: int
    complete: bool
    days_with_comments: int | None = None  # of the whole month as held
    share_held: float | None = None  # of Reddit's comments, on the days that have an estimate
    thin_days: int = 0  # those of them with under WHOLE_DAY

    @property
    def is_whole(self) -> bool:
        """Dumps are named for all of its days, and their rows bear that out."""
        no_empty_day = self.days_with_comments in (None, len(month_days(self.month)))
        return self.complete and no_empty_day and not self.thin_days


class Provenance(BaseModel):
    """Everything that a release says about itself. It holds no path, author or key."""

    fingerprint: str  # of the inputs' contents, the settings, the phrase list and the code
    code_version: str
    synthetic: bool
    settings: dict[str, Any]  # those that shape a release; a list file stands as count and digest
    inputs: list[Input]
    first_day: date
    last_day: date
    months: list[MonthCoverage]
    phrase_list: dict[str, Any]  # its id, and what it was learnt from and with
    empty_measures: dict[str, str]  # measure: why it has no neighbours
    dimsum_recall: dict[str, float]  # measure: share of a sample's exact neighbours found
    names_not_found: list[str]  # of included_subreddits
    names_left_out: dict[str, str] = {}  # of included_subreddits, with the excluded_reason
    has_authors: bool = True
    planned_rows: dict[str, int] = {}  # by table, for those that are gathered from many parts


@dataclass(frozen=True)
class Candidate:
    provenance: Provenance
    tables: dict[str, list[Path]]  # Parquet files in the store; at least one for each table
    matrices: dict[str, Path]  # Feather files in the store
    format_version: int = RELEASE_FORMAT

    def scan(self, table: str) -> pl.LazyFrame:
        import polars as pl

        return pl.scan_parquet(self.tables[table], glob=False, hive_partitioning=False)

    def read(self, table: str, columns: list[str], *conditions: tuple[str, str, Any]) -> pa.Table:
        """As `scan`, for code that the reader-only install runs. That has no Polars."""
        import pyarrow.parquet as pq

        files, filters = list(map(str, self.tables[table])), list(conditions) or None
        return pq.read_table(files, columns=columns, filters=filters, partitioning=None)


class CheckedCandidate(BaseModel):
    """What `quality_checks` hands to `publish`."""

    candidate: Candidate
    rows: dict[str, int]  # by table
    documents: dict[str, str]  # the results of the checks, by path within the release
