"""The series behind the weekly charts of one release."""

from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np

from subsim.errors import SubsimError
from subsim.explorer.week_index import WeekIndex
from subsim.release.contracts import WEEKLY_MEASURES
from subsim.release.layout import table_files

FIELDS = {
    "weekly_subreddits": {"n_comments": "i8", "partial": "?"}
    | {f"density_{measure}": "f4" for measure in WEEKLY_MEASURES},
    "weekly_neighbors": {"measure": "i1", "neighbor": "i4", "score": "f4"},
}
WAIT_SECONDS = 2  # seconds; waiting requests must not use up the server's threads, maybe Airflow's


def _build(folder: Path, table: str, result: Future[WeekIndex]) -> None:
    try:
        result.set_result(WeekIndex(table_files(folder, table), FIELDS[table]))
    except OSError as error:
        advice = "The index is a temporary file; TMPDIR says where."
        result.set_exception(SubsimError(f"Cannot index {table}: {error.strerror}. {advice}"))
    except Exception as error:
        result.set_exception(error)


class WeeklyCharts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._indexes: dict[str, Future[WeekIndex]] = {}

    def _index(self, table: str) -> WeekIndex:
        """The table's index, begun on first use. Raises TimeoutError while it is being built."""
        fresh: Future[WeekIndex] = Future()
        index = self._indexes.setdefault(table, fresh)
        if index is fresh:
            # A daemon, so that stopping the server does not wait for it.
            Thread(target=_build, args=(self._folder, table, index), daemon=True).start()
        if index.exception(WAIT_SECONDS):
            self._indexes.pop(table, None)  # the next request tries again
        return index.result()

    def series(self, name: str, neighbor: str | None = None) -> dict[str, Any]:
        """Series over every week from the subreddit's first to its last, with None for a gap.

        `lines` has each measure's mean similarity to the week's others or, with a neighbour, the
        pair's similarity.
        """
        held, own = self._index("weekly_subreddits").records(name)
        step = np.timedelta64(7, "D")
        weeks = np.arange(held[0], held[-1] + step, step) if len(held) else held

        def spread(mondays: np.ndarray, values: np.ndarray) -> list[Any]:
            by_week = dict(zip(mondays.tolist(), values.tolist(), strict=True))
            return [by_week.get(week) for week in weeks.tolist()]

        if neighbor is None:
            # From the sums, since a release of format 1 has no means.
            others = np.maximum(self._index("weekly_subreddits").sizes(held) - 1, 1)
            points = {m: (held, own[f"density_{m}"] / others) for m in WEEKLY_MEASURES}
        else:
            points = self._similarity(name, neighbor)
        lines = {}
        for measure, (mondays, values) in points.items():
            known = ~np.isnan(values)
            if values[known].any():
                lines[measure] = spread(mondays[known], values[known].astype(float).round(5))
        return {
            "weeks": weeks.astype(str).tolist(),
            "n_comments": spread(held, own["n_comments"]),
            "partial": [bool(partial) for partial in spread(held, own["partial"])],
            "lines": lines,
        }

    def _similarity(self, a: str, b: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        index = self._index("weekly_neighbors")
        found = []
        # The weekly measures are symmetric, so either one's list will do.
        for one, other in ((a, b), (b, a)):
            mondays, records = index.records(one)
            of_pair = records["neighbor"] == index.code("neighbor", other)
            found.append((mondays[of_pair], records[of_pair]))
        mondays, records = map(np.concatenate, zip(*found, strict=True))
        by_measure = {m: records["measure"] == index.code("measure", m) for m in WEEKLY_MEASURES}
        return {m: (mondays[rows], records["score"][rows]) for m, rows in by_measure.items()}
