"""What the pipeline hands over to be checked and published."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

FORMAT_VERSION = 2  # of releases and the catalog

# Who asked for the run. It decides which link the release may take.
Origin = Literal["command", "schedule", "manual", "backfill"]


class Input(BaseModel):
    name: str
    sha256: str
    bytes: int
    kind: Literal["comments", "submissions"]
    dropped_rows: int = 0  # that the files it replaced had, and it lacks


class Month(BaseModel):
    month: str
    n_comments: int
    complete: bool
    days_with_comments: int | None = None  # of the whole month as held


class Provenance(BaseModel):
    """Everything that a release says about itself. It holds no path, author or key."""

    fingerprint: str  # of the inputs' contents, the settings, the phrase list and the code
    code_version: str
    synthetic: bool
    settings: dict[str, Any]  # those that shape a release; a list file stands as count and digest
    inputs: list[Input]
    first_day: date
    last_day: date
    months: list[Month]
    phrase_list: dict[
        str, Any
    ]  # id, min_count, sampled_words, learned_from_comments, months, sources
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
    format_version: int = FORMAT_VERSION
