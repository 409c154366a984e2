import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from subsim.hashing.keys import keys_of
from subsim.similarity import dimsum, gram
from subsim.similarity.scores import VectorSpace, count
from subsim.tfidf.count_matrix import CountMatrix, pack
from subsim.tfidf.weights import FeatureBlock


def generated(seed, n, width, density):
    """Counts in which subreddits share features by group, so that many pairs are alike."""
    rng = np.random.default_rng(seed)
    taste = rng.random((8, width)) ** 6
    chance = taste[np.arange(n) % 8] * rng.uniform(0, 1, (n, 1)) + taste[rng.integers(0, 8, n)] / 2
    return (rng.random((n, width)) < chance * density / chance.mean()) * rng.integers(
        2, 5, (n, width)
    )


def slabs_of(counts, parts):
    rows, keys = map(np.arange, counts.shape)
    packed = sparse.csr_array(pack(counts, counts))
    shares = (CountMatrix(rows, keys[n::parts], packed[:, n::parts]) for n in range(parts))
    return [FeatureBlock.of(share.by_feature(), counts.max(axis=1), 1, None) for share in shares]


def factors(blocks, weigh):
    return [gram.Factor.of(gram.weighted(block, weigh(block))) for block in blocks]


def whole_product(factors, n):
    return gram.product(((factor, factor) for factor in factors), np.arange(n), n)


class Sampling:
    def __init__(self, counts, threshold, parts=2):
        self.n, self.blocks = len(counts), slabs_of(counts, parts)
        norms = np.linalg.norm(counts, axis=1)
        self.space = VectorSpace(factors(self.blocks, count), counts.sum(1), norms)
        self.exact = counts.astype(float) @ counts.T.astype(float) / np.outer(norms, norms)
        self.threshold = threshold

    def weigh(self, seed):
        keys = keys_of(pl.Series([f"r{n}" for n in range(self.n)]))
        return dimsum.Sampled(count, keys, self.space.norms, self.threshold, seed)

    def share_kept(self):
        return np.concatenate([self.weigh(0)(block) > 0 for block in self.blocks]).mean()

    def estimate(self, seed):
        products = whole_product(factors(self.blocks, self.weigh(seed)), self.n)
        return products / np.outer(self.space.norms, self.space.norms) * (1 - np.eye(self.n))


@given(
    st.integers(0, 99), st.integers(1, 230), st.sampled_from([0.02, 0.2, 0.7]), st.integers(1, 4)
)
def test_the_tiled_product_is_the_plain_one(seed, n, density, parts):
    counts = generated(seed, n, 60, density)
    tiles = factors(slabs_of(counts, parts), count)
    assert (whole_product(tiles, n) == counts @ counts.T).all()
    a, b = np.random.default_rng(seed).integers(0, n, (2, 20))
    upper = [gram.upper_rows(tiles, rows, n) for rows in np.array_split(range(n), min(n, parts))]
    assert (gram.mirrored(upper, np.unique(a), n) == (counts @ counts.T)[np.unique(a)]).all()
    assert (gram.pair_products(tiles, a, b) == (counts @ counts.T)[a, b]).all()


@given(
    st.lists(st.lists(st.integers(-1, 3), min_size=13, max_size=13), min_size=1), st.integers(1, 15)
)
def test_top_k_ranks_positive_scores_with_ties_by_column(scores, k):
    noise = np.random.default_rng(0).uniform(-1e-14, 1e-14, (len(scores), 13))
    expected = [
        (row, column, score[column], rank)
        for row, score in enumerate(scores)
        for rank, column in enumerate(sorted(range(13), key=lambda c: -score[c])[:k], 1)
        if score[column] > 0
    ]
    assert gram.top_k(np.array(scores) + noise, k).rows() == expected


def test_dimsum_is_unbiased():
    sampling = Sampling(generated(0, 16, 4000, 0.2), threshold=0.9)
    assert sampling.share_kept() < 0.6
    estimates = np.stack([sampling.estimate(seed) for seed in range(300)])
    pairs = np.triu_indices(16, 1)
    errors = (estimates.mean(0) - sampling.exact)[pairs] / (estimates.std(0)[pairs] / 300**0.5)
    assert abs(errors.mean()) < 0.5 and 0.7 < errors.std() < 1.3 and abs(errors).max() < 4.5


def test_dimsum_depends_on_the_seed_but_not_the_partitioning():
    counts = generated(1, 16, 4000, 0.2)
    one, five = Sampling(counts, 0.5, parts=1), Sampling(counts, 0.5, parts=5)
    assert one.estimate(3) == pytest.approx(five.estimate(3), abs=1e-12)
    assert one.estimate(3) != pytest.approx(one.estimate(4), abs=1e-3)


def test_dimsum_finds_the_pairs_on_long_vectors_and_scores_them_exactly():
    sampling = Sampling(generated(2, 64, 150_000, 0.08), threshold=0.1)
    assert sampling.share_kept() < 0.3
    nominated = dimsum.nominees(sampling.estimate(0), 0.1, 64)
    once = dimsum.exact_cosines(nominated + nominated.T, sampling.space, np.arange(64))
    scores = dimsum.reaching((once + once.T).toarray(), 0.1)
    wanted = (sampling.exact >= 0.1) & ~np.eye(64, dtype=bool)
    assert 0.1 < wanted.mean() < 0.9
    assert (scores > 0)[wanted].mean() >= 0.95 and not scores[~wanted].any()
    assert scores[scores > 0] == pytest.approx(sampling.exact[scores > 0])


def test_dimsum_nominates_only_pairs_that_may_be_among_the_best():
    sampling = Sampling(generated(2, 64, 150_000, 0.08), threshold=0.1)
    nominated = dimsum.nominees(sampling.estimate(0), 0.1, 3).toarray()
    best = gram.top_k(dimsum.reaching(sampling.exact * (1 - np.eye(64)), 0.1), 3)
    assert nominated[best["row"], best["column"]].mean() >= 0.95
    assert nominated.sum() < (sampling.exact >= 0.1).sum() / 2


@pytest.mark.parametrize(
    ("length", "sharing", "pays"), [(10_000, 3000, True), (500, 3000, False), (10_000, 100, False)]
)
def test_dimsum_is_for_long_vectors_of_widely_shared_features(length, sharing, pays):
    lengths, entries = np.full(10_000, length), 10_000 * length
    space = VectorSpace([], lengths, np.sqrt(lengths), sharing * entries, entries)
    assert dimsum.saves_work(space, 0.1) == pays


@pytest.mark.slow
def test_dimsum_errs_as_mllibs_does(monkeypatch):
    from pyspark.mllib.linalg import Vectors
    from pyspark.mllib.linalg.distributed import RowMatrix
    from pyspark.sql import SparkSession

    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    counts = np.sign(generated(3, 60, 5000, 0.2))  # equal entries, which both sample alike
    sampling = Sampling(counts, threshold=0.8)
    features = sparse.csr_array((counts / counts.max(axis=1, keepdims=True)).T)
    rows = [
        Vectors.sparse(60, features.indices[a:b], features.data[a:b])
        for a, b in zip(features.indptr, features.indptr[1:], strict=False)
    ]
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    with (
        builder.config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .getOrCreate() as spark
    ):
        found = RowMatrix(spark.sparkContext.parallelize(rows)).columnSimilarities(0.8)
        theirs = np.zeros((60, 60))
        for entry in found.entries.collect():
            theirs[entry.i, entry.j] = entry.value
    pairs = np.triu_indices(60, 1)
    their_errors = (theirs - sampling.exact)[pairs]
    our_errors = (sampling.estimate(0) - sampling.exact)[pairs]
    assert our_errors.std() > 0.01  # so entries really were dropped
    assert our_errors.std() == pytest.approx(their_errors.std(), rel=0.15)
    assert our_errors.mean() == pytest.approx(their_errors.mean(), abs=our_errors.std() / 4)
