"""A release as the explorer keeps it open: with its names, clusters and weeks ready to hand."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from subsim.contracts import WEEKLY_MEASURES
from subsim.errors import SubsimError
from subsim.explorer.weeks import WeekIndex
from subsim.names import clean_name
from subsim.release.reader_snapshot import Row, Snapshot

WEEKLY_FIELDS = {
    "weekly_subreddits": {"n_comments": "i8", "partial": "?"}
    | {f"density_{measure}": "f4" for measure in WEEKLY_MEASURES},
    "weekly_neighbors": {"measure": "i1", "neighbor": "i4", "score": "f4"},
}


class StillIndexing(Exception):
    """Another request is reading the weekly files. Ask again shortly."""


@dataclass(frozen=True)
class Cluster:
    id: int
    label: str
    members: list[str]  # largest first


class OpenRelease(Snapshot):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._weekly: dict[str, WeekIndex] = {}
        self._indexing = {table: Lock() for table in WEEKLY_FIELDS}

    def optional(self, table: str) -> list[Row]:
        return self.rows(table).to_pylist() if table in self.tables else []

    def is_adult(self, name: str) -> bool:
        return name in self.adults

    @cached_property
    def adults(self) -> set[str]:
        return {name for name, facts in self.included.items() if facts["nsfw"]}

    @cached_property
    def clusters(self) -> dict[int, Cluster]:
        """By id, from the one with most members."""
        members = defaultdict(list)
        for row in self.optional("clusters"):
            if row["cluster"] is not None:
                members[row["cluster"], row["label"]].append(row["subreddit"])
        found = [
            Cluster(number, label or f"Cluster {number}", sorted(names, key=self._size_rank))
            for (number, label), names in members.items()
        ]
        return {each.id: each for each in sorted(found, key=lambda c: (-len(c.members), c.id))}

    def _size_rank(self, name: str) -> int:
        return self.included[name]["comments_rank"]

    @cached_property
    def cluster_of(self) -> dict[str, Cluster]:
        return {name: cluster for cluster in self.clusters.values() for name in cluster.members}

    @cached_property
    def places(self) -> dict[str, tuple[float, float]]:
        """Map coordinates, from the largest subreddit down."""
        rows = sorted(self.optional("map"), key=lambda row: self._size_rank(row["subreddit"]))
        return {row["subreddit"]: (round(row["x"], 4), round(row["y"], 4)) for row in rows}

    @cached_property
    def reliability(self) -> list[Row]:
        return self.optional("reliability")

    def suggest(self, typed: str, adult: bool, limit: int = 8) -> list[Row]:
        """The exact name, included or not; then names that start so, contain it, or are near it."""
        text = clean_name(typed)
        if not text:
            return []
        exact = self.seen(text)
        shown = [name for name in self.included if adult or name not in self.adults]
        names = list(islice((name for name in shown if name.startswith(text)), limit))
        names += islice((name for name in shown if text in name[1:]), limit)
        if len(names) < limit and len(text) > 2:
            names += (name for name in self.near(text, limit) if adult or not self.is_adult(name))
        others = [self.included[name] for name in dict.fromkeys(names) if name != text]
        return ([exact, *others] if exact else others)[:limit]

    def _index(self, table: str) -> WeekIndex:
        # Waiting requests must not use up the server's threads, which may be Airflow's.
        if not self._indexing[table].acquire(timeout=1):
            raise StillIndexing
        try:
            if table not in self._weekly:
                self._weekly[table] = WeekIndex(self.files(table), WEEKLY_FIELDS[table])
            return self._weekly[table]
        except OSError as error:
            raise SubsimError(
                f"Cannot index {table}: {error}. The index is a temporary file; TMPDIR says where."
            ) from None
        finally:
            self._indexing[table].release()

    def weeks(self, name: str, neighbor: str | None = None) -> dict[str, Any]:
        """Series over every week from the subreddit's first to its last, with None for a gap.

        `lines` has each measure's density, or with a neighbour, the pair's similarity.
        """
        index = self._index("weekly_subreddits")
        own = {monday: records[0] for monday, records in index.records(name)}
        length = (max(own) - min(own)).days // 7 + 1 if own else 0
        first = min(own, default=None)
        mondays = [first + timedelta(weeks=number) for number in range(length)] if first else []

        values: dict[str, dict[Any, float]] = {measure: {} for measure in WEEKLY_MEASURES}
        if neighbor is None:
            for measure, line in values.items():
                line.update((monday, row[f"density_{measure}"]) for monday, row in own.items())
        else:
            pairs = self._index("weekly_neighbors")
            lines = {pairs.code("measure", measure): line for measure, line in values.items()}
            # The weekly measures are symmetric, so either one's list will do.
            for one, other in ((name, neighbor), (neighbor, name)):
                code = pairs.code("neighbor", other)
                for monday, records in pairs.records(one):
                    for measure_code, _, score in records[records["neighbor"] == code].tolist():
                        lines[measure_code][monday] = score

        def series(line: dict[Any, float]) -> list[float | None]:
            found = np.array([line.get(monday, np.nan) for monday in mondays], float).round(5)
            return np.where(np.isnan(found), None, found).tolist()  # type: ignore[call-overload]

        drawn = {measure: series(line) for measure, line in values.items()}
        return {
            "weeks": [monday.isoformat() for monday in mondays],
            "n_comments": [int(own[day]["n_comments"]) if day in own else None for day in mondays],
            "partial": [day in own and bool(own[day]["partial"]) for day in mondays],
            "lines": {measure: line for measure, line in drawn.items() if any(line)},
        }
