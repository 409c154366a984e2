"""The similarity kernel beside its peers, and DIMSUM beside the exact product."""

import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import similaripy
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits
from timing import in_new_process, job_seconds, middle_of_three, report, spark_session, timed

from subsim.hashing.keys import keys_of, parts_for
from subsim.runtime import machine
from subsim.runtime.tasks import TaskSizes
from subsim.similarity import dimsum, gram
from subsim.similarity.scores import VectorSpace, ratio
from subsim.tfidf.weights import FeatureBlock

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


def ours(blocks: list[sparse.csr_array], threshold: float = 0) -> sparse.csr_array:
    """The kernels as Spark's tasks call them, a thread standing for each task."""
    n, cuts = blocks[0].shape[0], np.cumsum([0, *(block.shape[1] for block in blocks)])
    with threadpool_limits(1), ThreadPoolExecutor(machine.cores()) as threads:
        norms = np.sqrt(sum(threads.map(lambda block: block.power(2).sum(axis=1), blocks)))
        factors = exact = list(threads.map(gram.Factor.of, blocks))
        if threshold:
            names = keys_of(pl.Series(np.arange(n)).cast(pl.String))
            sample = dimsum.Sampled(lambda block: block.tf, names, norms, threshold)

            def sampled(m: sparse.csr_array, first: int) -> gram.Factor:
                keys = np.arange(first, first + m.shape[1])
                block = FeatureBlock(
                    keys, keys, keys, norms, m.indptr, m.indices, m.data, m.data, n
                )
                return gram.Factor.of(gram.weighted(block, sample(block)))

            factors = list(threads.map(sampled, blocks, cuts))

        def cosines(rows: np.ndarray) -> np.ndarray:
            scores = gram.mirrored(upper, rows, n)
            scores *= ratio(1, norms)
            scores *= ratio(1, norms[rows, None])
            scores[np.arange(len(rows)), rows] = 0
            return scores

        def symmetric(row_block: Callable[[np.ndarray], sparse.csr_array]) -> sparse.csr_array:
            pairs = sparse.vstack(list(threads.map(row_block, cut)), "csr")
            return (pairs + pairs.T).tocsr()

        def row_block(rows: np.ndarray) -> pl.DataFrame:
            scores = (
                dimsum.reaching(found[rows].toarray(), threshold) if threshold else cosines(rows)
            )
            return gram.top_k(scores, K).with_columns(pl.col("row") + rows[0])

        cut = np.array_split(
            np.arange(n), max(machine.cores(), parts_for(n * n, TaskSizes().row_block_cells))
        )
        upper = list(threads.map(lambda rows: gram.upper_rows(factors, rows, n), cut))
        if threshold:
            space = VectorSpace(exact, sum(block.sum(axis=1) for block in blocks), norms)
            nominated = symmetric(lambda rows: dimsum.nominees(cosines(rows), threshold, K))
            found = symmetric(partial(dimsum.exact_cosines, nominated, space))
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


def against_exact(vectors: sparse.csr_array, threshold: float) -> tuple[float, sparse.csr_array]:
    """DIMSUM's seconds, whether or not a build would choose it; and the pairs it should find."""
    ours(in_blocks(vectors[:20]), threshold)
    blocks = in_blocks(vectors)
    (exact_seconds, exact), (seconds, found) = timed(ours, blocks), timed(ours, blocks, threshold)
    wanted = exact >= threshold
    print(
        f"At {threshold}, {vectors.shape[0]:,} x {vectors.shape[1]:,}, {vectors.nnz:,} entries: "
        f"exact {exact_seconds:.2f} s, DIMSUM {seconds:.2f} s, "
        f"recall {wanted.multiply(found).count_nonzero() / max(1, wanted.nnz):.2%}",
        flush=True,
    )
    return seconds, wanted


def sampling(dumps: Path, scratch: Path) -> None:
    vectors = term_vectors(dumps, scratch / "vectors", 10_000)
    for threshold in (0.1, 0.2, 0.3):
        against_exact(vectors, threshold)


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
    seconds, wanted = against_exact(vectors, THRESHOLD)
    took, found = in_new_process(_mllib, vectors)
    recall = wanted.multiply(found + found.T).count_nonzero() / wanted.nnz
    report("subsim", seconds, seconds)
    report("MLlib", took, seconds, f"recall {recall:.2%}")
