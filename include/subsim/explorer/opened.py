"""A release as the explorer keeps it open: with its names, clusters and map ready to hand."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import pyarrow.compute as pc

from subsim.reader.snapshot import Row, Snapshot
from subsim.slurs import mask_slurs


@dataclass(frozen=True)
class Cluster:
    id: int
    label: str
    members: list[str]  # largest first


class OpenRelease(Snapshot):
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
        if "clusters" in self.tables and column in (rows := self.rows("clusters")).column_names:
            values = (rows[name].to_pylist() for name in (column, label_column, "subreddit"))
            for number, label, name in zip(*values, strict=True):
                if number is not None:
                    members[number, label].append(name)
        found = [
            Cluster(n, mask_slurs(label or f"Cluster {n}"), sorted(names, key=self._size_rank))
            for (n, label), names in members.items()
        ]
        return {each.id: each for each in sorted(found, key=lambda c: (-len(c.members), c.id))}

    @cached_property
    def communities(self) -> dict[int, Cluster]:
        return self._groups("community", "community_label")

    @cached_property
    def community_of(self) -> dict[str, Cluster]:
        return {name: each for each in self.communities.values() for name in each.members}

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

    @cached_property
    def n_comments_held(self) -> int:
        """In the period, in all subreddits."""
        return sum(month.n_comments for month in self.provenance.months)

    @cached_property
    def week_sizes(self) -> dict[date, int]:
        """How many subreddits each week of the series has."""
        counts = pc.value_counts(self.rows("weekly_subreddits", ["week"])["week"])
        return {row["values"]: row["counts"] for row in counts.to_pylist()}
