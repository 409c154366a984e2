"""The analysis kernels, against slow and obvious implementations or a library's."""

import math

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

from subsim.analysis import clustering, disagreement
from subsim.analysis.map_layout import RIM, lay_out
from subsim.hashing.keys import keys_of
from subsim.similarity import gram, svd
from subsim.similarity.blend import blending, name_signals
from subsim.similarity.blend.walks import walk
from subsim.tfidf.count_matrix import CountMatrix, pack
from subsim.tfidf.weights import FeatureBlock


def grouped(seed, n, width, groups):
    """Counts of subreddits of many sizes, in which row i is of group i % groups."""
    rng = np.random.default_rng(seed)
    taste = rng.random((groups, width)) ** 12
    return rng.poisson(taste[np.arange(n) % groups] * rng.uniform(0.5, 4, (n, 1)))


def slabs_of(counts, parts, keys=None):
    keys = np.arange(counts.shape[1]) if keys is None else keys
    packed, rows = sparse.csr_array(pack(counts, counts)), np.arange(len(counts))
    shares = (CountMatrix(rows, keys[n::parts], packed[:, n::parts]) for n in range(parts))
    return [FeatureBlock.of(share.by_feature(), counts.max(axis=1), 2, None) for share in shares]


@given(st.integers(0, 99), st.integers(1, 5))
def test_an_image_from_the_upper_half_of_the_product_is_the_plain_one(seed, parts):
    rng = np.random.default_rng(seed)
    vectors, basis = rng.random((30, 12)), rng.standard_normal((30, 7))
    norms, product = np.linalg.norm(vectors, axis=1), vectors @ vectors.T
    upper = [product[rows, rows[0] :] for rows in np.array_split(np.arange(30), parts)]
    assert svd.image(upper, norms, basis) == pytest.approx(product / np.outer(norms, norms) @ basis)


@given(st.integers(0, 99), st.integers(1, 30), st.integers(0, 4))
def test_a_walk_is_a_power_of_the_matrix(seed, n, steps):
    rng = np.random.default_rng(seed)
    graph, origins = rng.random((n, n)) * (rng.random((n, n)) < 0.15), rng.integers(0, n, n)
    power = np.linalg.matrix_power(graph, steps)
    assert walk(sparse.csr_array(graph), origins, steps) == approx(power[origins])


def embedded(counts, dimensions, parts):
    factors = [gram.Factor.of(gram.weighted(s, s.tf)) for s in slabs_of(counts, parts)]
    norms, basis = np.linalg.norm(counts, axis=1), svd.first_basis(len(counts), dimensions)
    for _ in range(svd.PASSES - 1):
        basis = svd.next_basis(basis, svd.image(factors, norms, basis))
    return svd.embedding(basis, svd.image(factors, norms, basis), dimensions).vectors


@given(st.integers(0, 99), st.integers(1, 20), st.integers(1, 3))
def test_lsa_that_keeps_every_dimension_is_the_plain_cosine(seed, n, parts):
    counts = grouped(seed, n, 12, 3)
    vectors, unit = embedded(counts, 20, parts), svd.unit_rows(counts.astype(float))
    assert vectors @ vectors.T == approx(unit @ unit.T, abs=1e-5)


def test_lsa_is_the_exact_truncated_svd_however_it_is_cut_up():
    counts = grouped(0, 300, 900, 10)
    left, values, _ = np.linalg.svd(svd.unit_rows(counts.astype(float)), full_matrices=False)
    exact, vectors = svd.unit_rows(left[:, :10] * values[:10]), embedded(counts, 10, 1)
    assert vectors @ vectors.T == approx(exact @ exact.T, abs=1e-3)
    assert embedded(counts, 10, 7) == approx(vectors, abs=1e-9)


@given(st.integers(0, 99), st.integers(1, 8))
def test_the_deviance_weight_is_the_root_of_the_poisson_deviance(seed, n):
    counts = grouped(seed, n, 30, 3)
    (block,) = slabs_of(counts, 1)
    weights = gram.weighted(
        block, blending.DevianceWeight(blending.speaker_counts(block)[0])(block)
    ).toarray()
    for (row, column), weight in np.ndenumerate(weights):
        users = counts[:, block.keys[column]]
        o, e = users[row], counts[row].sum() * users.sum() / counts.sum()
        counted = o > e and np.count_nonzero(users) >= 2
        deviance = 2 * (o * math.log(o / e) - (o - e)) if counted else 0
        assert weight**2 == approx(deviance, abs=1e-5)


def test_spellings_are_tf_idf_of_character_ngrams():
    names = ["python", "learnpython", "a", "de", "nba", "nbadiscussion", "reddit.com", "t:2000s"]
    theirs = TfidfVectorizer(analyzer="char", ngram_range=(3, 5), binary=True)
    expected = theirs.fit_transform([f" {name} " for name in names]).toarray()
    ours = name_signals.ngram_vectors(pl.Series(names))
    assert (ours @ ours.T).toarray() == approx(expected @ expected.T)


def test_naming_links_those_who_mention_a_name_or_use_its_words():
    names = ["learnrust", "compilers", "starwars", "movies", "aww", "cats", "other"]
    said = {"rust": [0, 1], "star wars": [2, 3], "r/aww": [5], "unrelated": [0, 2, 4, 6]}
    counts = np.array([[row in rows for rows in said.values()] for row in range(7)], int)
    keys, wanted = keys_of(pl.Series(list(said))), name_signals.name_words(pl.Series(names))
    blocks = slabs_of(counts[:, keys.argsort()], 2, np.sort(keys))
    uses, mentions = name_signals.name_usage(
        [name_signals.name_terms_in(block, block.tf / 2, wanted) for block in blocks]
    )
    found = (uses + mentions).toarray()
    assert np.argwhere(mentions.toarray()).tolist() == [[4, 5], [5, 4]]
    assert np.argwhere(np.triu(found, 1)).tolist() == [[0, 1], [2, 3], [4, 5]]
    assert (found == found.T).all()


@pytest.fixture(scope="module")
def planted():
    """Unit vectors in 12 groups, their nearest neighbours, and one subreddit with no vector."""
    vectors = svd.unit_rows(grouped(1, 145, 300, 12).astype(float))
    vectors[-1] = 0
    links = blending.mutual(blending.shortlist(vectors @ vectors.T, np.arange(145), 8))
    return vectors, links, np.arange(144) % 12


@pytest.mark.parametrize("method", clustering.CLUSTER_METHODS)
@pytest.mark.parametrize("most_fitted", [1000, 100])
def test_each_method_s_best_trial_is_the_planted_groups(planted, method, most_fitted, monkeypatch):
    vectors, links, groups = planted
    monkeypatch.setitem(
        clustering.CLUSTER_METHODS, method, clustering.ClusterMethod("", most_fitted)
    )
    sweep = clustering.sweep(method, 144)
    tried = clustering.partitions(links, vectors, np.ones(145), method, sweep)
    best = max(tried, key=lambda found: clustering.modularity(links, found))
    assert adjusted_rand_score(groups, best[:-1]) > 0.95
    assert best[-1] == clustering.NONE


def test_strength_is_the_share_of_link_weight_that_stays_inside(planted):
    _, links, groups = planted
    found, dense = np.append(groups // 2, clustering.NONE), links.toarray()
    found[0] = 3  # far from its neighbours
    faint = 0.2 * np.median(dense.sum(axis=1)[:-1])
    expected = [
        row[found == own].sum() / (row.sum() + faint) for row, own in zip(dense, found, strict=True)
    ]
    strengths = clustering.strengths(links, found)
    assert strengths == approx(expected)
    assert np.flatnonzero(strengths < clustering.LEAST_STRENGTH).tolist() == [0, 144]


@pytest.mark.parametrize("seed", range(5))
def test_communities_lie_within_clusters_and_have_5_to_about_40_members(seed):
    vectors = svd.unit_rows(grouped(seed, 400, 300, 16).astype(float))
    links = blending.mutual(blending.shortlist(vectors @ vectors.T, np.arange(400), 8))
    topic = np.arange(400) % 16
    found = np.select([topic < 10, topic < 15], [0, 1], clustering.NONE)
    communities = clustering.communities(links, vectors, found)
    assert ((communities == clustering.NONE) == (found == clustering.NONE)).all()
    for community in set(communities) - {clustering.NONE}:
        members = communities == community
        assert 5 <= members.sum() <= 40 and len(set(found[members])) == 1
    assert adjusted_rand_score(topic, communities) > 0.9


def test_modularity_is_networkx_s(planted):
    _, links, _ = planted
    found = np.random.default_rng(0).integers(0, 5, 145)
    graph, parts = nx.from_scipy_sparse_array(links), [np.flatnonzero(found == n) for n in range(5)]
    expected = nx.community.modularity(graph, parts, resolution=clustering.RESOLUTION)
    assert clustering.modularity(links, found) == approx(expected)


def test_the_map_is_seeded_and_keeps_groups_together(planted):
    vectors, links, groups = planted
    places = lay_out(links, vectors)
    gaps = abs(places[:-1, None] - places[:-1]) + 9 * np.eye(144)
    assert (groups[gaps.argmin(axis=1)] == groups).mean() > 0.95
    assert abs(places[-1]) == approx(1) and abs(places[:-1]).max() == approx(RIM, abs=1e-5)
    assert (lay_out(links, vectors + 1e-13 * vectors**2) == places).all()


def members(**by_cluster):
    rows = [(name, int(id[1:])) for id, names in by_cluster.items() for name in names]
    return pl.DataFrame(rows, ["subreddit", "cluster"], orient="row")


def test_ids_follow_the_members_through_splits_mergers_and_births():
    old = members(c5="abcde", c6="fgh", c7="ij", c8="kl")
    new = members(c0="fghij", c1="abc", c2="de", c3="xyz")
    assert clustering.lasting_ids(new, old, 20) == {0: 6, 1: 5, 2: 20, 3: 21}


def test_a_label_has_terms_that_members_share_or_else_their_names():
    top = {"a": "typo song songs band", "b": "song songs band thanks", "c": "thanks oven"}
    rows = [(s, term, n) for s, terms in top.items() for n, term in enumerate(terms.split(), 1)]
    top_terms = pl.DataFrame(rows, ["subreddit", "term", "rank"], orient="row")
    sized = members(c0="ab", c1="c", c2="de").with_columns(n_comments=np.arange(5))
    named = dict(clustering.labels(sized, top_terms).rows())
    assert named == {0: "song, band, typo", 1: "oven, thanks", 2: "r/e, r/d"}


def test_disagreement_needs_evidence_of_the_side_that_is_unalike():
    def view(pairs, speaker_counts):
        z_scores = sparse.csr_array(([5.0] * len(pairs), tuple(zip(*pairs, strict=True))), (6, 6))
        return blending.FeatureView(
            np.array(speaker_counts), np.ones(6), np.eye(6), z_scores + z_scores.T
        )

    talk = view([(0, 1), (2, 3), (4, 5)], [900] * 6)
    people = view([(2, 3)], [900] * 5 + [3])
    assert disagreement.only_by(talk, people).rows() == [(0, 1, 5.0), (1, 0, 5.0)]
    assert disagreement.only_by(people, talk).is_empty()
