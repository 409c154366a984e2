"""The clusters table: a sweep, the choice from it, and ids that last between releases."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from subsim.analysis import clustering
from subsim.language_names import language_name
from subsim.release.layout import table_files
from subsim.similarity import gram
from subsim.slurs import mask_slurs
from subsim.store.arrays import load_scratch
from subsim.store.files import empty_table, scan, write_table

LEVELS = {"cluster": "label", "community": "community_label"}  # each with the column of its name
Trial = tuple[np.ndarray, dict[str, Any]]  # each subreddit's cluster; a row of cluster_selection


def _try_values(graph: Path, sizes: np.ndarray, method: str) -> list[Trial]:
    links, vectors = load_scratch(graph)
    values = clustering.sweep(method, int(vectors.any(axis=1).sum()))

    def judged(value: float, found: np.ndarray) -> Trial:
        return found, {
            "method": method,
            "parameter": clustering.CLUSTER_METHODS[method].parameter,
            "value": float(value),
            "n_clusters": int(found.max()) + 1,
            "n_unclustered": int((found == clustering.NONE).sum()),
            "modularity": clustering.modularity(links, found),
            "silhouette": clustering.silhouette(vectors, found),
        }

    tried = clustering.partitions(links, vectors, sizes, method, values)
    return list(map(judged, values, tried, strict=True))


def _labels(members: pl.DataFrame, top_terms: pl.DataFrame) -> dict[int, str]:
    """By their terms; but where most are in several other languages, by those languages."""
    labels = {
        n: mask_slurs(label) for n, label in clustering.labels(members, top_terms).iter_rows()
    }
    for n, languages in members.drop_nulls("cluster").group_by("cluster").agg("language").rows():
        foreign = Counter(sorted(filter(None, languages)))
        del foreign["en"]
        if 2 * foreign.total() > len(languages) and len(foreign) > 1:
            commonest = foreign.most_common(clustering.LABEL_TERMS)
            labels[n] = "in " + ", ".join(language_name(code) for code, _ in commonest)
    return labels


def write_clusters(
    graph: Path, method: str, members: pl.DataFrame, top_terms: list[Path], out: Path
) -> int:
    """Publish the best clustering of a sweep. Return its number of clusters."""
    tried = _try_values(graph, members["n_comments"].to_numpy(), method)
    selection = pl.DataFrame([row for _, row in tried], schema_overrides={"silhouette": pl.Float64})
    selection = selection.with_columns(pl.col("modularity", "silhouette").round(gram.DECIMALS))
    best = int(selection["modularity"].to_numpy().argmax())
    write_table(
        selection.with_columns(chosen=np.arange(len(tried)) == best), "cluster_selection", out
    )
    links, vectors = load_scratch(graph)
    strength = clustering.strengths(links, tried[best][0]).round(6)
    strong = np.where(strength >= clustering.LEAST_STRENGTH, tried[best][0], clustering.NONE)
    groups = {
        "cluster": clustering.by_size(strong),
        "community": clustering.communities(links, vectors, strong),
    }
    table, terms = members.with_columns(strength=strength), scan(top_terms).collect()
    for group, label in LEVELS.items():
        numbers = pl.Series(groups[group]).replace(clustering.NONE, None)
        labels = _labels(members.with_columns(cluster=numbers), terms)
        named = pl.Series(label, map(labels.get, numbers), pl.String)
        table = table.with_columns(numbers.alias(group), named)
    write_table(table.sort("subreddit"), "clusters", out)
    return table["cluster"].drop_nulls().n_unique()


def with_lasting_ids(files: list[Path], releases: list[Path], out: Path) -> Path:
    """Renumber the clusters after those of the release that this one follows.

    Only a release that does not exist yet gets here, and the ids are no part of its fingerprint,
    so the same inputs still give no second release.
    """
    earlier = [table for release in releases if (table := table_files(release, "clusters"))]
    new = scan(files).collect()
    for group in LEVELS:
        # A release of format 1 has no communities.
        tables = [scan(table) for table in earlier if group in scan(table).collect_schema()]
        before = [table.select("subreddit", cluster=group).collect() for table in tables]
        old = before[0] if before else empty_table("clusters")
        used = max(
            (table["cluster"].fill_null(-1).to_numpy().max() for table in before), default=-1
        )
        ids = clustering.lasting_ids(new.select("subreddit", cluster=group), old, int(used) + 1)
        new = new.with_columns(pl.col(group).replace(ids))
    return write_table(new, "clusters", out)
