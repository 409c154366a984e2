"""What is built on the neighbours: clusters, the map, disagreement and reliability."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from subsim.kernels import blend, disagreement, gram, tfidf
from subsim.kernels.layout import lay_out
from subsim.kernels.lsa import unit_rows
from subsim.kernels.measures import AUTHORS, Vectors, ratio
from subsim.stages.blend import MODEL, fit_blend
from subsim.stages.clusters import trials, write_clusters
from subsim.stages.plan import Plan
from subsim.stages.reliability import write_reliability
from subsim.stages.spaces import is_large, strips
from subsim.stages.vectors import members_file, slab_files
from subsim.store.files import map_arrays, part, scan, write_arrays, write_table
from subsim.tasks import Runner, Task, run_plans

TABLES = ("clusters", "cluster_selection", "map", "disagreement", "reliability")
GRAPH_NEIGHBORS = 12
EVIDENCE = {
    "term_score": Vectors("term", tfidf.tf_idf),
    "author_score": Vectors("author", tfidf.tf_idf),
    "shared_authors": AUTHORS,
}


def _nearest(model: Path, rows: np.ndarray, k: int) -> sparse.csr_array:
    return blend.shortlist(map_arrays(model).scores(rows), rows, k)


def _write_graph(model: Path, nearest: sparse.csr_array, out: Path) -> int:
    """Write the links, and a vector for each linked subreddit. Return how many those are."""
    links = blend.mutual(nearest)
    # Adding its neighbours' vectors to its own brings every signal of blend into a subreddit's.
    own = np.hstack(list(map_arrays(model).close.direct.vectors.values()))
    around = links @ own * ratio(1, links.sum(axis=1))[:, None]
    vectors = unit_rows(own + around) * (links.sum(axis=1) > 0)[:, None]
    # Rounded, since one subreddit's changing sides can lead k-means elsewhere.
    write_arrays((links, vectors.round(6)), out)
    return int(vectors.any(axis=1).sum())


def _write_map(graph: Path, members: pl.DataFrame, out: Path) -> None:
    places = lay_out(*map_arrays(graph))
    write_table(members.with_columns(x=places.real, y=places.imag), "map", out)


def _disagreeing(model: Path) -> pl.DataFrame:
    views = map_arrays(model).views
    sides = {"authors_only": ("author", "term"), "terms_only": ("term", "author")}
    return pl.concat(
        disagreement.only_by(views[alike], views[unalike]).with_columns(kind=pl.lit(kind))
        for kind, (alike, unalike) in sides.items()
    )


def _products(slab_file: Path, vectors: Vectors, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One slab's part of each pair's product, and of each side's with itself."""
    slab = map_arrays(slab_file)
    matrix = gram.weighted(slab, vectors.weigh(slab))
    squares = matrix.power(2).sum(axis=1)
    return np.stack([gram.pair_products([gram.Factor.of(matrix)], a, b), squares[a], squares[b]])


def _write_disagreement(
    model: Path, folder: Path, names: pl.Series, least_shared: int, out: Path, run: Runner
) -> None:
    (pairs,) = run("Disagreement", [partial(_disagreeing, model)])
    a, b = (pairs[side].to_numpy().astype(np.int64) for side in ("row", "column"))
    for column, vectors in EVIDENCE.items():
        slabs = slab_files(folder, vectors.feature) if len(pairs) else []
        by_slab = run("Disagreement", [partial(_products, slab, vectors, a, b) for slab in slabs])
        products, left, right = sum(by_slab, np.zeros((3, len(pairs))))
        if vectors != AUTHORS:
            products = ratio(products, np.sqrt(left * right)).round(gram.DECIMALS)
        pairs = pairs.with_columns(pl.Series(column, products))
    chance = (pl.col("kind") == "authors_only") & (pl.col("shared_authors") < least_shared)
    table = pairs.with_columns(subreddit=names.gather(a), neighbor=names.gather(b)).filter(~chance)
    write_table(table, "disagreement", out)


def build_analysis(plan: Plan, run: Runner) -> dict[str, int]:
    assert plan.analysis is not None
    settings, folder = plan.settings, plan.tfidf.path
    draft, scratch = plan.store.draft(), plan.store.draft()
    members, large = scan(members_file(folder)).collect(), is_large(folder)
    model = plan.similarity.path / MODEL
    if "blend" not in settings.measures:
        model = scratch / MODEL
        fit = partial(
            fit_blend, folder, scratch / "blend", scratch, settings.blend_names, plan.sizes
        )
        run_plans(run, "Blend", [fit], large)

    n, graph = len(members), scratch / "graph"
    k = min(GRAPH_NEIGHBORS, max(1, n // 10))
    tasks = [partial(_nearest, model, rows, k) for rows in strips(np.arange(n), n, plan.sizes)]
    nearest = sparse.vstack(run("Clusters and map", tasks), "csr")
    (placed,) = run("Clusters and map", [partial(_write_graph, model, nearest, graph)])
    sweep = trials(graph, members, placed, settings.cluster_method)
    together: list[Task[Any]] = [partial(_write_map, graph, members, draft), *sweep]
    _, *tried = run("Clusters and map", together)
    choose = partial(write_clusters, graph, tried, members, plan.tfidf.files("top_terms"), draft)
    (clusters,) = run("Clusters and map", [choose])

    names, least = members["subreddit"], settings.min_shared_authors
    find = partial(_write_disagreement, model, folder, names, least, draft)
    run_plans(run, "Disagreement", [find], large)
    write_reliability(plan, members, draft, run)
    plan.store.discard(scratch)
    plan.analysis.commit(draft, {}, [part(draft, table) for table in TABLES])
    return {"clusters": clusters}
