"""A pair's lift, with a 95% interval that takes people, and not visits, to be independent.

Lift is o T / (V n), as in `neighbors`: o authors are in both a and b, and n in b; a's authors make
V visits, and everybody T. Visits are to the reference subreddits, and to a and b themselves.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaincinv

from subsim.measures import Weighting
from subsim.similarity.scores import AUTHORS, RowBlock, ratio
from subsim.tfidf.weights import FeatureBlock

FEW = 5  # shared authors: so few cannot show their own variance


@dataclass(frozen=True, eq=False)
class Activity:
    """Weighs each author by a power of d + 1, where d is the reference subreddits they visit.

    No weight may be 0, since the two sides of a product must have the same entries.
    """

    reference: np.ndarray
    power: int

    def __call__(self, block: FeatureBlock) -> np.ndarray:
        visits = np.bincount(block.column, block.by_entry(self.reference), len(block.keys))
        return (visits[block.column] + 1) ** self.power


def activity_weightings(reference: np.ndarray) -> list[Weighting]:
    return [Weighting("author", Activity(reference, power)) for power in (1, 2)]


@dataclass(frozen=True)
class Moments:
    """Sums over a group of people, for each pair: of 1, of their visits d, and of d squared."""

    people: np.ndarray
    visits: np.ndarray
    squares: np.ndarray

    def plus_visits(self, by: Self, where: np.ndarray) -> Self:
        """With one more visit by each of `by`, who are some of the group, for the marked pairs."""
        squares = self.squares + where * (2 * by.visits + by.people)
        return type(self)(self.people, self.visits + where * by.people, squares)


def _groups(
    block: RowBlock,
    weightings: list[Weighting],
    reference: np.ndarray,
    row: np.ndarray,
    b: np.ndarray,
) -> tuple[Moments, Moments, Moments, Moments]:
    """Everybody, a's authors, b's authors, and those of both."""
    a, unused = block.rows[row], np.zeros(len(row))
    authors, first, second = (block.spaces[each].sums for each in (AUTHORS, *weightings))
    visits, squares, shared = first - authors, second - 2 * first + authors, block.shared_authors
    everybody = Moments(unused, authors[reference].sum(), visits[reference].sum())
    of_a, of_b = (Moments(authors[side], visits[side], squares[side]) for side in (a, b))
    shared_visits = block.product(AUTHORS, weightings[0]) - shared
    both = Moments(shared[row, b], shared_visits[row, b], unused)
    # Add the visits to a, and then to b, where it is not a reference subreddit.
    if_a, if_b = ~reference[a], ~reference[b]
    everybody, of_b = everybody.plus_visits(of_a, if_a), of_b.plus_visits(both, if_a)
    of_a, both = of_a.plus_visits(of_a, if_a), both.plus_visits(both, if_a)
    everybody, of_a = everybody.plus_visits(of_b, if_b), of_a.plus_visits(both, if_b)
    of_b, both = of_b.plus_visits(of_b, if_b), both.plus_visits(both, if_b)
    return everybody, of_a, of_b, both


def _log_variance(everybody: Moments, a: Moments, b: Moments, both: Moments) -> np.ndarray:
    """By the delta method: the sum over people of the square of how each moves ln(lift).

    That is [in both] / o + d / T - [in a] d / V - [in b] / n.
    """
    o, t, v, n = both.people, everybody.visits, a.visits, b.people
    own = 1 / o + everybody.squares / t**2 + a.squares / v**2 + 1 / n
    of_shared = both.visits * (1 / (o * t) - 1 / (o * v) + 1 / (v * n)) - 1 / n
    return own + 2 * (of_shared - a.squares / (t * v) - b.visits / (t * n))


def lift_columns(
    block: RowBlock,
    weightings: list[Weighting],
    reference: np.ndarray,
    row: np.ndarray,
    b: np.ndarray,
) -> dict[str, np.ndarray]:
    """The interval is Jeffreys', for a Poisson count with the lift's relative variance."""
    everybody, of_a, of_b, both = groups = _groups(block, weightings, reference, row, b)
    shared, expected = both.people, ratio(of_a.visits * of_b.people, everybody.visits)
    # With no third subreddit, there is no chance to compare with.
    expected *= reference.sum() > reference[block.rows[row]].astype(int) + reference[b]
    with np.errstate(all="ignore"):
        variance = np.where(shared > 0, _log_variance(*groups), 0)
    variance = np.maximum(variance, ratio(FEW, shared * (FEW + shared)))
    per_count = np.where(shared > 0, shared * variance, 1)
    low, high = (gammaincinv(ratio(1, variance) + 0.5, p) * per_count for p in (0.025, 0.975))
    counts = {"lift": shared, "lift_low": low * (shared > 0), "lift_high": high}
    lifts = {name: np.where(expected > 0, ratio(n, expected), np.nan) for name, n in counts.items()}
    return {"expected_authors": np.where(expected > 0, expected, np.nan)} | lifts
