"""A release as the explorer keeps it open: with its names, clusters and map ready to hand."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from subsim.explorer.weekly_charts import WeeklyCharts
from subsim.names import clean_name
from subsim.reader.snapshot import Row, Snapshot
from subsim.slurs import mask_slurs


@dataclass(frozen=True)
class Cluster:
    id: int
    label: str
    members: list[str]  # largest first


class OpenRelease(Snapshot):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.charts = WeeklyCharts(folder)

    def optional(self, table: str) -> list[Row]:
        return self.rows(table).to_pylist() if table in self.tables else []

    def is_adult(self, name: str) -> bool:
        return name in self.adults

    @cached_property
    def clusters(self) -> dict[int, Cluster]:
        """By id, from the one with most members."""
        return self._groups("cluster", "label")

    def _groups(self, column: str, label_column: str) -> dict[int, Cluster]:
        members = defaultdict(list)
        for row in self.optional("clusters"):
            if row.get(column) is not None:
                members[row[column], row[label_column]].append(row["subreddit"])
        found = [
            Cluster(n, mask_slurs(label or f"Cluster {n}"), sorted(names, key=self._size_rank))
            for (n, label), names in members.items()
        ]
        return {each.id: each for each in sorted(found, key=lambda c: (-len(c.members), c.id))}

    @cached_property
    def community_of(self) -> dict[str, Cluster]:
        communities = self._groups("community", "community_label").values()
        return {name: community for community in communities for name in community.members}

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
