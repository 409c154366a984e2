"""Clustering subreddits, scoring and labelling the clusters, and matching them to earlier ones."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from subsim.ngrams.function_words import without_accents
from subsim.similarity.scores import ratio
from subsim.similarity.svd import unit_rows

NONE = -1  # the cluster of a subreddit that is in none
SMALL = 500  # subreddits: up to here k-means tries more clusters, and smaller ones
RESOLUTION = 2.0  # of modularity, which at 1 prefers a few broad clusters
SILHOUETTE_SAMPLE = 2000
WEAK_LINK_PRIOR = 0.2  # of the median link weight; lowers the strength of faint links
LEAST_STRENGTH = 0.5
SMALLEST_COMMUNITY, LARGEST_BRANCH = 5, 34  # which leaves room for strays to join, up to about 40
LABEL_TERMS = 3
SAME_CLUSTER = 1 / 3  # the least Jaccard index of the members that both releases have


class ClusterMethod(NamedTuple):
    parameter: str
    most_fitted: int  # subreddits, from the largest; each of the rest joins its nearest


CLUSTER_METHODS = {
    "kmeans": ClusterMethod("n_clusters", 20_000),
    # These two cost time, or memory, for every pair.
    "hdbscan": ClusterMethod("min_cluster_size", 4000),
    "affinity": ClusterMethod("preference", 2000),
}


def sweep(method: str, n: int) -> list[float]:
    """The values of the method's parameter that are worth trying on `n` subreddits."""
    if method == "kmeans":
        # Many subreddits get broad clusters, since communities give the detail.
        scales = np.geomspace(0.4, 0.75, 4) if n > SMALL else np.geomspace(0.6, 1.8, 10)
        return sorted({max(1, round(scale * n**0.5)) for scale in scales})
    if method == "hdbscan":
        return sorted({max(2, round(scale * min(n, 4000) ** 0.5)) for scale in (0.1, 0.2, 0.4)})
    return [-8.0, -3.0, -1.0]  # in squared distances, which run from 0 to 4


def _ward(links: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """The pairs that Ward's method merges, in order. It is quick, and has no random start."""
    from sklearn.cluster import ward_tree

    # It merges only along links. A chain through all rows keeps the graph in one piece.
    return ward_tree(vectors, connectivity=links + sparse.eye_array(len(vectors), k=1))[0]


def _cut(merges: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each row's cluster, when the merges have left so many. Merge i makes the node n + i."""
    n = len(merges) + 1
    children = merges[: n - n_clusters].ravel()
    parents = n + np.arange(len(children)) // 2
    tree = sparse.csr_array((np.ones(len(children)), (parents, children)), (2 * n, 2 * n))
    return sparse.csgraph.connected_components(tree, directed=False)[1][:n]


def _centres(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    return unit_rows(members @ vectors)


def _estimators(
    links: sparse.csr_array, vectors: np.ndarray, method: str, values: list[float]
) -> list[Any]:
    from sklearn.cluster import HDBSCAN, AffinityPropagation, KMeans

    if method == "kmeans":
        merges = _ward(links, vectors)
        starts = (_centres(vectors, _cut(merges, int(value))) for value in values)
        return [KMeans(len(start), init=start, max_iter=50, random_state=0) for start in starts]
    if method == "hdbscan":
        return [HDBSCAN(int(v), min_samples=2, algorithm="brute", copy=True) for v in values]
    return [AffinityPropagation(preference=v, damping=0.8, random_state=0) for v in values]


def partitions(
    links: sparse.csr_array,
    vectors: np.ndarray,
    sizes: np.ndarray,
    method: str,
    values: list[float],
) -> list[np.ndarray]:
    """For each value of the method's parameter, each row's cluster."""
    # scikit-learn takes a second to import, which only this task should pay.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.metrics import pairwise_distances_argmin

    largest_first = np.argsort(-sizes, kind="stable")
    placed = largest_first[vectors[largest_first].any(axis=1)]
    fitted, rest = np.split(placed, [CLUSTER_METHODS[method].most_fitted])
    found = np.full((len(values), len(vectors)), NONE)
    if len(fitted) > 1:
        estimators = _estimators(links[fitted][:, fitted], vectors[fitted], method, values)
        # A clustering that failed to converge shows as such in the selection table.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            found[:, fitted] = [each.fit_predict(vectors[fitted]) for each in estimators]
    if len(rest):
        found[:, rest] = found[:, fitted[pairwise_distances_argmin(vectors[rest], vectors[fitted])]]
    return list(map(by_size, found))


def by_size(groups: np.ndarray) -> np.ndarray:
    """The same groups, numbered from the one with most members."""
    ids, first, members = np.unique(groups[groups != NONE], return_index=True, return_counts=True)
    number = np.full(len(groups) + 1, NONE)
    number[ids[np.lexsort((first, -members))]] = np.arange(len(ids))
    return number[groups]


def strengths(links: sparse.csr_array, clusters: np.ndarray) -> np.ndarray:
    """The share of each row's link weight that stays in its cluster; less if that is faint."""
    edges, weight = links.tocoo(), links.sum(axis=1)
    stays = (clusters[edges.row] == clusters[edges.col]) & (clusters[edges.row] != NONE)
    inside = np.bincount(edges.row, edges.data * stays, len(clusters))
    typical = np.median(weight[weight > 0]) if weight.any() else 0
    return ratio(inside, weight + WEAK_LINK_PRIOR * typical)


def communities(links: sparse.csr_array, vectors: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Each row's community, within its cluster."""
    found = np.full(len(clusters), NONE)
    for cluster in np.unique(clusters[clusters != NONE]):
        (rows,) = np.nonzero(clusters == cluster)
        found[rows] = found.max() + 1 + _divide(links[rows][:, rows], vectors[rows])
    return by_size(found)


def _divide(links: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Cut Ward's tree into small branches. Members of the tiny ones join the nearest other."""
    if (n := len(vectors)) <= LARGEST_BRANCH:
        return np.zeros(n, int)
    branches = [[row] for row in range(n)]  # by node; empty once it is too large, or merged
    for merged in _ward(links, vectors):
        both = [row for node in merged for row in branches[node]]
        fits = all(branches[node] for node in merged) and len(both) <= LARGEST_BRANCH
        branches.append(both if fits else [])
        for node in merged if fits else ():
            branches[node] = []
    found = np.full(n, NONE)
    for number, rows in enumerate(b for b in branches if len(b) >= SMALLEST_COMMUNITY):
        found[rows] = number
    placed = found != NONE
    likeness = vectors[~placed] @ _centres(vectors[placed], found[placed]).T
    found[~placed] = likeness.argmax(axis=1)
    return found


def modularity(links: sparse.csr_array, clusters: np.ndarray) -> float:
    """Newman's: the share of link weight within clusters, against the share expected by chance."""
    if not (total := links.sum()):
        return 0.0
    edges, member = links.tocoo(), clusters != NONE
    within = edges.data[(clusters[edges.row] == clusters[edges.col]) & member[edges.row]].sum()
    shares = np.bincount(clusters[member], links.sum(axis=1)[member]) / total
    return float(within / total - RESOLUTION * (shares**2).sum())


def silhouette(vectors: np.ndarray, clusters: np.ndarray) -> float | None:
    from sklearn.metrics import silhouette_score

    members = np.random.default_rng(0).permutation(np.flatnonzero(clusters != NONE))
    sample = members[:SILHOUETTE_SAMPLE]
    if not 1 < len(set(clusters[sample])) < len(sample):
        return None
    return float(silhouette_score(vectors[sample], clusters[sample]))


def labels(members: pl.DataFrame, top_terms: pl.DataFrame) -> pl.DataFrame:
    """Each cluster's name: terms that lead many of its members' lists, and few others'."""
    members = members.drop_nulls("cluster")
    votes = (
        top_terms.join(members, "subreddit")
        .group_by("cluster", "term")
        # In whole numbers, whose sum does not depend on their order.
        .agg(votes=(10_000 // (pl.col("rank").cast(pl.Int64) + 9)).sum())
        .with_columns(weight=pl.col("votes") ** 2 / pl.col("votes").sum().over("term").sqrt())
        .sort("weight", "term", descending=[True, False])
        .group_by("cluster")
        .agg(pl.col("term").head(10 * LABEL_TERMS))
    )
    terms = {cluster: _distinct_terms(ranked) for cluster, ranked in votes.iter_rows()}
    largest = members.sort("n_comments", "subreddit", descending=[True, False]).group_by("cluster")
    named = [
        (cluster, ", ".join(terms.get(cluster) or [f"r/{name}" for name in names]))
        for cluster, names in largest.agg(pl.col("subreddit").head(LABEL_TERMS)).iter_rows()
    ]
    return pl.DataFrame(named, {"cluster": pl.Int64, "label": pl.String}, orient="row")


def _distinct_terms(ranked: list[str]) -> list[str]:
    """The first terms, passing over such as "songs" after "song", or "pokémon" after "pokemon"."""
    chosen: list[str] = []
    for term in ranked:
        plain = without_accents(term)
        if not any(
            plain.startswith(o) or o.startswith(plain) for o in map(without_accents, chosen)
        ):
            chosen.append(term)
    return chosen[:LABEL_TERMS]


def lasting_ids(new: pl.DataFrame, old: pl.DataFrame, first_unused: int) -> dict[int, int]:
    """For each new cluster, the id of the old one that it continues, or else an unused id."""
    both = pl.col("len")
    either = both.sum().over("cluster") + both.sum().over("old") - both
    pairs = (
        new.join(old.select("subreddit", old="cluster"), "subreddit")
        .group_by("cluster", "old")
        .len()
        .select("cluster", "old", jaccard=both / either)
        .drop_nulls()
        .filter(pl.col("jaccard") >= SAME_CLUSTER)
        .sort(-pl.col("jaccard"), "cluster", "old")
    )
    ids: dict[int, int] = {}
    for cluster, earlier, _ in pairs.iter_rows():
        if cluster not in ids and earlier not in ids.values():
            ids[cluster] = earlier
    fresh = sorted(set(new["cluster"].drop_nulls()) - set(ids))
    return ids | {cluster: first_unused + n for n, cluster in enumerate(fresh)}
