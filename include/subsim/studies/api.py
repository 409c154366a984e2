"""The Python API of a home."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from subsim.errors import SubsimError
from subsim.names import parse_names, read_names
from subsim.runtime.progress import Progress
from subsim.settings import Settings
from subsim.studies.change import TypedPeriod, change
from subsim.studies.counted import CountedHome
from subsim.studies.panel import panel

type Cohort = str | PathLike[str] | Iterable[str] | pd.DataFrame  # a file, or the names


def _names(cohort: Cohort) -> list[str]:
    if isinstance(cohort, str | PathLike):
        return read_names(Path(cohort).expanduser(), "subreddit")
    names = list(cohort["subreddit"] if isinstance(cohort, pd.DataFrame) else cohort)
    if any(map(pd.isna, names)):
        raise SubsimError(
            "One of the subreddits is a missing value. If it is r/nan or r/null, have pandas read "
            "the names with keep_default_na=False; if it is a blank, drop it."
        )
    return parse_names(map(str, names), "subreddit", "subreddits")


class Home:
    """A home as it was when opened. `.attrs` of each DataFrame holds its provenance."""

    def __init__(self, settings: Settings) -> None:
        self._counted = CountedHome(settings, Progress())

    def panel(self, subreddits: Cohort, by: str = "month") -> pd.DataFrame:
        """Every pair of these subreddits in every week, month, quarter or year."""
        return panel(self._counted, _names(subreddits), by, density=False).frame()

    def density(self, subreddits: Cohort, by: str = "month") -> pd.DataFrame:
        """Each one's size, and its similarity to all others, in every such period."""
        return panel(self._counted, _names(subreddits), by, density=True).frame()

    def change(
        self, name: str | None = None, *, before: TypedPeriod, after: TypedPeriod
    ) -> pd.DataFrame:
        """How every pair's similarity changed; or one subreddit's neighbours and terms."""
        return change(self._counted, name, before, after).frame()
