"""The similarity kernel beside its peers, and DIMSUM beside the exact product."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import similaripy
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits
from timing import in_new_process, job_seconds, middle_of_three, report, spark_session

from subsim.hashing.keys import parts_for
from subsim.pipeline import open_plan
from subsim.runtime import machine
from subsim.runtime.tasks import TaskSizes
from subsim.settings import load_settings
from subsim.similarity import gram
from subsim.similarity.scores import ratio
from subsim.store.plan import Request

K, THRESHOLD = 100, 0.1


def term_vectors(dumps: Path, home: Path, top_n: int) -> sparse.csr_array:
    before = set(home.glob("store/derived/tfidf/*"))
    job_seconds(dumps, home, "tfidf", top_n=top_n, min_comments=1)
    (folder,) = set(home.glob("store/derived/tfidf/*")) - before
    entries = pl.scan_parquet(list(folder.glob("tfidf_terms.*"))).select(
        (pl.col("subreddit", "term").rank("dense") - 1).cast(pl.Int32), "tf_idf"
    )
    row, column, weight = map(np.array, entries.filter(pl.col("tf_idf") > 0).collect())
    return sparse.csr_array((weight, (row, column)))


def in_blocks(vectors: sparse.csr_array) -> list[sparse.csr_array]:
    """As subsim stores vectors. Each peer too is given them in the form that it works on."""
    parts = max(machine.cores(), parts_for(vectors.nnz, TaskSizes().entries))
    return [
        vectors[:, start:stop]
        for start, stop in pairwise(np.linspace(0, vectors.shape[1], parts + 1, dtype=int))
    ]


def ours(blocks: list[sparse.csr_array]) -> sparse.csr_array:
    """The kernels as Spark's tasks call them, a thread standing for each task."""
    n = blocks[0].shape[0]
    with threadpool_limits(1), ThreadPoolExecutor(machine.cores()) as threads:
        norms = np.sqrt(sum(threads.map(lambda block: block.power(2).sum(axis=1), blocks)))
        factors = list(threads.map(gram.Factor.of, blocks))

        def row_block(rows: np.ndarray) -> pl.DataFrame:
            scores = gram.mirrored(upper, rows, n)
            scores *= ratio(1, norms)
            scores *= ratio(1, norms[rows, None])
            scores[np.arange(len(rows)), rows] = 0
            return gram.top_k(scores, K).with_columns(pl.col("row") + rows[0])

        cut = np.array_split(
            np.arange(n), max(machine.cores(), parts_for(n * n, TaskSizes().row_block_cells))
        )
        upper = list(threads.map(lambda rows: gram.upper_rows(factors, rows, n), cut))
        best = pl.concat(threads.map(row_block, cut))
    row, column, score, _ = map(np.array, best)
    return sparse.csr_array((score, (row, column)), (n, n))


def with_scikit_learn(unit: sparse.csr_matrix) -> sparse.csr_array:
    scores = cosine_similarity(unit)
    floor = np.partition(scores, -min(K + 1, len(scores)), axis=1)[:, [-min(K + 1, len(scores))]]
    return sparse.csr_array(scores * (scores >= floor))


PEERS = {
    "similaripy": lambda unit: similaripy.dot_product(
        unit, k=K + 1, verbose=False, format_output="csr", num_threads=machine.cores()
    ),
    "sparse_dot_topn": lambda unit: sp_matmul_topn(
        unit, unit.T.tocsr(), K + 1, n_threads=machine.cores()
    ),
    "scikit-learn": with_scikit_learn,
}


def cosine(dumps: Path, scratch: Path) -> None:
    vectors = term_vectors(dumps, scratch / "vectors", 10_000)
    print(f"{vectors.shape[0]:,} subreddits, {vectors.shape[1]:,} terms, {vectors.nnz:,} entries")
    ours(in_blocks(vectors[:20]))
    seconds, expected = middle_of_three(ours, in_blocks(vectors))
    report("subsim", seconds, seconds)
    unit = normalize(sparse.csr_matrix(vectors)).astype(np.float32)
    for name, peer in PEERS.items():
        took, found = middle_of_three(peer, unit)
        same = abs(expected - sparse.csr_array(found).multiply(expected > 0)) > 1e-4
        agreement = 1 - same.nnz / expected.nnz
        assert agreement > 0.97  # tiny subreddits tie at the 100th place
        report(name, took, seconds, f"has {agreement:.2%} of the neighbours, with the same score")


def thresholded(dumps: Path, home: Path, threshold: float, **given: Any) -> float:
    """The seconds of the `similarity` stage, when it needs nothing but the strong pairs."""
    given |= {"matrices": "none", "analysis": False, "similarity_threshold": threshold}
    jobs = job_seconds(dumps, home, "similarity", **given)
    seconds = {job: took for job, took in jobs.items() if job.startswith("similarity")}
    summary = open_plan(load_settings(home=home, **given), Request()).similarity.summary()
    recall = summary["provenance"]["dimsum_recall"]
    how = "sampled" if "similarity: sampling" in seconds else "exact"
    print(f"At {threshold}, {how}: {sum(seconds.values()):.1f} s; recall {recall}", flush=True)
    return sum(seconds.values())


def sampling(dumps: Path, scratch: Path) -> None:
    for threshold in (0, 0.1, 0.2):
        thresholded(dumps, scratch / "cosines", threshold, measures="term,author,author_tf")


def _mllib(vectors: sparse.csr_array) -> tuple[float, sparse.csr_array]:
    from pyspark.mllib.linalg import Vectors
    from pyspark.mllib.linalg.distributed import CoordinateMatrix, RowMatrix

    n = vectors.shape[0]
    by_term = (vectors * ratio(1, vectors.max(axis=1).toarray())[:, None]).T.tocsr()
    rows = [
        Vectors.sparse(n, by_term.indices[a:b], by_term.data[a:b])
        for a, b in zip(by_term.indptr, by_term.indptr[1:], strict=False)
    ]
    random.Random(0).shuffle(rows)
    with spark_session() as spark:
        matrix = RowMatrix(spark.sparkContext.parallelize(rows, 4 * machine.cores()).cache(), 0, n)
        matrix.numRows()  # loading is not timed
        started = time.perf_counter()
        estimates = matrix.columnSimilarities(THRESHOLD)._java_matrix_wrapper._java_model.entries()
        estimates.cache().count()  # within the JVM, so that handing pairs to Python is not timed
        seconds = time.perf_counter() - started
        model = spark._jvm.org.apache.spark.mllib.linalg.distributed.CoordinateMatrix(
            estimates, n, n
        )
        entries = CoordinateMatrix(model).entries
        i, j = zip(
            *entries.filter(lambda e: e.value >= THRESHOLD).map(lambda e: (e.i, e.j)).collect(),
            strict=True,
        )
    return seconds, sparse.csr_array((np.ones(len(i)), (i, j)), (n, n))


def mllib(dumps: Path, scratch: Path) -> None:
    vectors = term_vectors(dumps, scratch / "vectors", 2000)
    same = {"measures": "term", "top_n": 2000, "min_comments": 1}
    seconds = thresholded(dumps, scratch / "vectors", THRESHOLD, **same)
    wanted = ours(in_blocks(vectors)) >= THRESHOLD
    took, found = in_new_process(_mllib, vectors)
    recall = wanted.multiply(found + found.T).count_nonzero() / wanted.nnz
    report("subsim", seconds, seconds)
    report("MLlib", took, seconds, f"recall {recall:.2%}")
