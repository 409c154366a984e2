"""The clusters table: a sweep, the choice from it, and ids that last between releases."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from subsim.kernels import clusters, gram
from subsim.publishing.publish import earlier_releases
from subsim.release.catalog import read_catalog
from subsim.release.layout import table_files
from subsim.settings import Settings
from subsim.store.files import empty_table, map_arrays, scan, write_table
from subsim.tasks import Task

Trial = tuple[np.ndarray, dict[str, Any]]  # each subreddit's cluster; a row of cluster_selection


def _try(graph: Path, sizes: np.ndarray, method: str, value: float) -> Trial:
    links, vectors = map_arrays(graph)
    found = clusters.partition(vectors, sizes, method, value)
    return found, {
        "method": method,
        "parameter": clusters.METHODS[method].parameter,
        "value": float(value),
        "n_clusters": int(found.max()) + 1,
        "n_unclustered": int((found == clusters.NONE).sum()),
        "modularity": clusters.modularity(links, found),
        "silhouette": clusters.silhouette(vectors, found),
    }


def trials(graph: Path, members: pl.DataFrame, placed: int, method: str) -> list[Task[Trial]]:
    sizes = members["n_comments"].to_numpy()
    return [partial(_try, graph, sizes, method, value) for value in clusters.sweep(method, placed)]


def write_clusters(
    tried: list[Trial], members: pl.DataFrame, top_terms: list[Path], out: Path
) -> int:
    """Publish the best of what was tried. Return its number of clusters."""
    selection = pl.DataFrame([row for _, row in tried], schema_overrides={"silhouette": pl.Float64})
    selection = selection.with_columns(pl.col("modularity", "silhouette").round(gram.DECIMALS))
    best = int(selection["modularity"].to_numpy().argmax())
    write_table(
        selection.with_columns(chosen=np.arange(len(tried)) == best), "cluster_selection", out
    )
    members = members.with_columns(cluster=pl.Series(tried[best][0]).replace(clusters.NONE, None))
    labels = clusters.labels(members, scan(top_terms).collect())
    write_table(members.join(labels, "cluster", "left").sort("subreddit"), "clusters", out)
    return len(labels)


def with_lasting_ids(files: list[Path], settings: Settings, out: Path) -> Path:
    """Renumber the clusters after those of the release that this one follows.

    Only a release that does not exist yet gets here, and the ids are no part of its fingerprint,
    so the same inputs still give no second release.
    """
    releases = earlier_releases(settings.output, read_catalog(settings.output), settings.name)
    earlier = [table for release in releases if (table := table_files(release, "clusters"))]
    old, first_unused = empty_table("clusters"), 0
    if earlier:
        old = scan(earlier[0]).collect()
        used = scan([file for table in earlier for file in table]).select("cluster").max()
        first_unused = used.fill_null(-1).collect().item() + 1
    new = scan(files).collect()
    ids = clusters.lasting_ids(new, old, first_unused)
    return write_table(new.with_columns(pl.col("cluster").replace(ids)), "clusters", out)
