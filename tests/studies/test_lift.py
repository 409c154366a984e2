"""The interval for lift, on people who differ greatly in how many subreddits they visit."""

import numpy as np
import pytest
from scipy import sparse

from subsim.similarity import gram
from subsim.similarity.lift import activity_weightings, lift_columns
from subsim.similarity.scores import AUTHORS, RowBlock, VectorSpace
from subsim.tfidf.count_matrix import CountMatrix, pack
from subsim.tfidf.weights import FeatureBlock

N = 24
SIZES = 0.25 / np.arange(1, N + 1) ** 0.8
A, B = np.triu_indices(N, 1)


def chances(rng, people, inequality):
    """Of each person visiting each subreddit. Each likes one of four topics best."""
    activity = rng.lognormal(-(inequality**2) / 2, inequality, people)
    liking = np.where(rng.integers(4, size=(people, 1)) == np.arange(N) % 4, 2.5, 0.5)
    return 1 - np.exp(-activity[:, None] * liking * SIZES)


def estimated(visits, reference):
    ones = sparse.csc_array(visits.T.astype(np.uint64))
    ones.data = pack(ones.data, ones.data)
    block = FeatureBlock.of(
        CountMatrix(np.arange(N), np.arange(len(visits)), ones), np.ones(N), 1, None
    )
    weightings, spaces = activity_weightings(reference), {}
    for weighting in (AUTHORS, *weightings):
        matrix = gram.weighted(block, weighting.weigh(block))
        spaces[weighting] = VectorSpace([gram.Factor.of(matrix)], matrix.sum(axis=1), None)
    return lift_columns(RowBlock(spaces, np.arange(N)), weightings, reference, A, B)


def lift(shared, reference, a, b):
    counted = reference | np.isin(np.arange(N), [a, b])
    return shared[a, b] * np.diag(shared)[counted].sum() / shared[a, counted].sum() / shared[b, b]


@pytest.mark.parametrize("people", [1000, 20_000])
@pytest.mark.parametrize("inequality", [1, 2])
@pytest.mark.parametrize("references", [N, 6])
def test_95_percent_intervals_hold_the_truth(people, inequality, references):
    rng, reference = np.random.default_rng(0), np.arange(N) < references
    population = chances(rng, 400_000, inequality)
    shared = population.T @ population
    np.fill_diagonal(shared, population.sum(axis=0))
    truth = np.array([lift(shared, reference, a, b) for a, b in zip(A, B, strict=True)])
    held = []
    for _ in range(25):
        sample = population[rng.integers(len(population), size=people)]
        found = estimated(rng.random(sample.shape) < sample, reference)
        held.append(
            ((found["lift_low"] <= truth) & (truth <= found["lift_high"]))[found["lift"] >= 0]
        )
    assert 0.90 <= np.concatenate(held).mean() <= 0.98
