"""The `analysis` stage: what is built on the neighbours."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from subsim.analysis import disagreement
from subsim.analysis.clusters import write_clusters
from subsim.analysis.map_layout import lay_out
from subsim.analysis.reliability import write_reliability
from subsim.measures import Feature, Weighting, tf_idf
from subsim.runtime.tasks import Runner, Task, run_multi_job
from subsim.similarity import gram
from subsim.similarity.blend import blending
from subsim.similarity.blend.fitting import MODEL, load_blend
from subsim.similarity.neighbors import GRAPH_NEIGHBORS, NEAREST, ScoringJob, score
from subsim.similarity.scores import AUTHORS, ratio
from subsim.similarity.spaces import is_large
from subsim.similarity.svd import unit_rows
from subsim.store.arrays import load_scratch, save_scratch
from subsim.store.files import part, scan, write_table
from subsim.store.plan import Plan
from subsim.tfidf.vectors import block_files, load_block, members_file

TABLES = ("clusters", "cluster_selection", "map", "disagreement", "reliability")
EVIDENCE = {
    "term_score": Weighting("term", tf_idf),
    "author_score": Weighting("author", tf_idf),
    "shared_authors": AUTHORS,
}


def _blend_files(plan: Plan, scratch: Path, run: Runner) -> tuple[Path, list[Path]]:
    """Blend's model, and each row's nearest. They are made now if the release has no blend."""
    files = plan.similarity.files()
    if "blend" not in plan.settings.measures:
        job = ScoringJob(plan.settings, plan.sizes, ["blend"], plan.tfidf.path, scratch, scratch)
        _, files = score(job, run)
    (model,) = (file for file in files if file.name == MODEL)
    return model, [file for file in files if file.name.startswith(NEAREST)]


def _write_graph(model: Path, nearest: list[Path], n: int, out: Path) -> None:
    """Write the links, and a vector for each linked subreddit."""
    k = min(GRAPH_NEIGHBORS, max(1, n // 10))
    best = scan(nearest).filter(pl.col("rank") <= k).collect()
    links = blending.mutual(blending.as_matrix(best, (n, n)))
    # Add the neighbours' mean vector, so that every signal of blend shapes the clusters.
    own = np.hstack(list(load_blend(model).nearby.direct.vectors.values()))
    around = links @ own * ratio(1, links.sum(axis=1))[:, None]
    vectors = unit_rows(own + around) * (links.sum(axis=1) > 0)[:, None]
    # Rounded, because k-means can turn a tiny difference into another clustering.
    save_scratch((links, vectors.round(6)), out)


def _write_map(graph: Path, members: pl.DataFrame, out: Path) -> None:
    places = lay_out(*load_scratch(graph))
    write_table(members.with_columns(x=places.real, y=places.imag), "map", out)


def _disagreeing(model: Path) -> pl.DataFrame:
    views = load_blend(model).views
    sides: dict[str, tuple[Feature, Feature]] = {
        "authors_only": ("author", "term"),
        "terms_only": ("term", "author"),
    }
    return pl.concat(
        disagreement.only_by(views[alike], views[unalike]).with_columns(kind=pl.lit(kind))
        for kind, (alike, unalike) in sides.items()
    )


def _products(block_file: Path, vectors: Weighting, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One feature block's part of each pair's product, and of each side's with itself."""
    block = load_block(block_file)
    matrix = gram.weighted(block, vectors.weigh(block))
    squares = matrix.power(2).sum(axis=1)
    return np.stack([gram.pair_products([gram.Factor.of(matrix)], a, b), squares[a], squares[b]])


def _write_disagreement(
    model: Path, folder: Path, names: pl.Series, least_shared: int, out: Path, run: Runner
) -> None:
    (pairs,) = run("disagreement", [partial(_disagreeing, model)])
    a, b = (pairs[side].to_numpy().astype(np.int64) for side in ("row", "column"))
    for column, vectors in EVIDENCE.items():
        blocks = block_files(folder, vectors.feature) if len(pairs) else []
        by_block = run(
            "disagreement", [partial(_products, block, vectors, a, b) for block in blocks]
        )
        products, left, right = sum(by_block, np.zeros((3, len(pairs))))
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
    model, nearest = _blend_files(plan, scratch, run)
    graph = scratch / "graph"
    run("clusters and map", [partial(_write_graph, model, nearest, len(members), graph)])
    top_terms = plan.tfidf.files("top_terms")
    together: list[Task[Any]] = [
        partial(write_clusters, graph, settings.cluster_method, members, top_terms, draft),
        partial(_write_map, graph, members, draft),
    ]
    clusters, _ = run("clusters and map", together)

    names, least = members["subreddit"], settings.min_shared_authors
    find = partial(_write_disagreement, model, folder, names, least, draft)
    run_multi_job(run, "disagreement", [find], large)
    write_reliability(plan, members, draft, run)
    plan.store.discard(scratch)
    plan.analysis.commit(draft, {}, [part(draft, table) for table in TABLES])
    return {"clusters": clusters}
