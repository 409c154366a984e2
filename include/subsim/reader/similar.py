"""Which subreddits are like this one, or like a sum and difference of several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subsim.errors import SubsimError
from subsim.reader.snapshot import Row, Snapshot, check_count
from subsim.reader.wording import why_no_neighbors

FACTS = ("n_comments", "nsfw", "adult")  # of each neighbour


@dataclass(frozen=True)
class Similar:
    release: str
    subreddit: str
    plus: list[str]
    minus: list[str]
    measure: str
    neighbors: list[Row]  # rank, neighbor, score, shared_authors, lift, n_comments, nsfw, adult
    why_empty: str | None
    n_hidden: int  # adult subreddits that would be among them
    n_more: int  # others that could be shown after them


def similar(
    release: Snapshot,
    subreddit: str,
    measure: str | None = None,
    k: int | None = None,
    plus: Sequence[str] = (),
    minus: Sequence[str] = (),
    adult: bool = True,
) -> Similar:
    """The first k neighbours, by the measure or else by the first that gives this subreddit any.

    Without `adult`, adult subreddits are hidden, unless one of those asked about is adult.
    """
    check_count(k)
    name = release.find(subreddit)
    plus, minus = list(map(release.find, plus)), list(map(release.find, minus))
    if plus or minus:
        measure = release.embedding(measure)
        rows = _nearest_to_sum(release, measure, [name, *plus], minus)
    elif measure:
        measure = release.measure(measure)
        rows = release.ranked(name, measure)
    else:
        lists = ((each, release.ranked(name, each)) for each in release.measures)
        measure, rows = next((found for found in lists if found[1]), (release.measures[0], []))

    hidden = release.hidden(adult, [name, *plus])
    shown = [row for row in rows if row["neighbor"] not in hidden]
    neighbors = [
        row | {key: release.included[row["neighbor"]][key] for key in FACTS} for row in shown[:k]
    ]
    n_more = len(shown) - len(neighbors)
    n_hidden = (neighbors[-1]["rank"] if n_more else len(rows)) - len(neighbors)
    why = None if rows else why_no_neighbors(release.included[name], measure, release.manifest)
    return Similar(release.id, name, plus, minus, measure, neighbors, why, n_hidden, n_more)


def _nearest_to_sum(
    release: Snapshot, measure: str, plus: list[str], minus: list[str]
) -> list[Row]:
    position, vectors = release.vectors(measure)
    target = np.zeros(vectors.shape[1])
    for sign, operands in ((1, plus), (-1, minus)):
        for name in operands:
            if name not in position or not vectors[position[name]].any():
                raise SubsimError(
                    f"r/{name} has no {measure} embedding: it has nothing in common with the other "
                    "subreddits by that measure. Try another measure, or leave it out."
                )
            target += sign * vectors[position[name]]
    length = np.linalg.norm(target)
    if length < 1e-6:
        raise SubsimError("What is added and what is taken away cancel out. Leave one of them out.")

    scores = vectors @ (target / length).astype(np.float32)
    operands = [*plus, *minus]
    found = [pair for pair in zip(scores.tolist(), position, strict=True) if pair[0] > 0]
    found = sorted((-score, name) for score, name in found if name not in operands)
    if not found:
        raise SubsimError(f"No other subreddit lies in that direction by {measure}.")
    return [
        {"rank": rank, "neighbor": name, "score": -score, "shared_authors": None, "lift": None}
        for rank, (score, name) in enumerate(found, 1)
    ]
