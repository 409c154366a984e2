"""Every subreddit's place on an axis that pairs of subreddits define."""

from collections.abc import Iterator, Sequence

import numpy as np

from subsim.errors import SubsimError
from subsim.measures import measure_named
from subsim.messages import counted, some
from subsim.names import clean_name
from subsim.reader import axis_geometry
from subsim.reader.answer import Answer
from subsim.reader.snapshot import AbsentSubreddit, Snapshot

type TypedPair = str | Sequence[str]  # "low:high", or the two names

STABLE = 0.9
FEWEST_AUTHORS = 50  # of a seed
FEWEST_SUBREDDITS = 6


def axis(release: Snapshot, pairs: Sequence[TypedPair], measure: str | None) -> Answer:
    by_authors = measure is None and "author_lsa" in release.embedded
    measure = release.embedding("author_lsa" if by_authors else measure)
    position, embeddings = release.vectors(measure)
    names = [name for name in release.included if name in position]
    if len(names) < FEWEST_SUBREDDITS:
        raise SubsimError(
            f"An axis needs {FEWEST_SUBREDDITS} subreddits with {measure} embeddings, and release "
            f"{release.id} has {len(names)}."
        )
    seeds, skipped = _seeds(release, pairs, measure)
    sizes = np.array([release.included[name]["n_comments"] for name in names])
    vectors = axis_geometry.log_profiles(embeddings[[position[name] for name in names]], sizes)
    chosen = axis_geometry.augmented(vectors, [(names.index(a), names.index(b)) for a, b in seeds])
    scores, (low, high), stability = axis_geometry.project(vectors, chosen)

    order = np.argsort(scores, kind="stable")
    columns = {"subreddit": np.array(names), "score": scores, "low": low, "high": high}
    doubts = list(_doubts(release, seeds, measure, stability))
    too_thin = f"The data is too thin for this axis to be stable: {'; '.join(doubts)}."
    return Answer(
        {name: values[order] for name, values in columns.items()},
        {"command": "axis", "seeds": seeds, "measure": measure},
        release.source,
        {
            "pairs": [(names[a], names[b]) for a, b in chosen],
            "stability": stability,
            "is_stable": not doubts,
        },
        skipped + [too_thin] * bool(doubts),
    )


def _two_names(release: Snapshot, typed: TypedPair) -> Sequence[str]:
    """A URL, and a name such as t:2000s, have colons of their own."""
    if not isinstance(typed, str):
        splits = [tuple(typed)] if len(typed) == 2 else []
    else:
        colons = (
            at for at, char in enumerate(typed) if char == ":" and typed[at + 1 :][:2] != "//"
        )
        splits = [(typed[:at], typed[at + 1 :]) for at in colons]
    if not (splits := [names for names in splits if all(map(clean_name, names))]):
        raise SubsimError(f"{typed!r} is not a pair. Write it like democrats:conservative.")
    return max(splits, key=lambda names: sum(clean_name(n) in release.included for n in names))


def _seeds(
    release: Snapshot, pairs: Sequence[TypedPair], measure: str
) -> tuple[list[tuple[str, str]], list[str]]:
    """The pairs that can be used, and why each of the others cannot."""
    seeds, problems, embedded = [], [], release.vectors(measure)[0]
    for typed in pairs:
        try:
            low, high = map(release.find, _two_names(release, typed))
        except AbsentSubreddit as why:
            problems.append(str(why))
            continue
        if low == high:
            raise SubsimError(f"Both ends of a pair are r/{low}. Give two different subreddits.")
        if (high, low) in seeds:
            raise SubsimError(f"r/{low} and r/{high} are given both ways round, which cancels out.")
        if lacking := [name for name in (low, high) if name not in embedded]:
            problems.append(f"r/{lacking[0]} has nothing in common with others by {measure}.")
        elif (low, high) not in seeds:
            seeds.append((low, high))
    if not seeds:
        raise SubsimError("\n".join(problems) or "Give a pair, such as democrats:conservative.")
    return seeds, [f"Skipped a pair: {why}" for why in problems]


def _doubts(
    release: Snapshot, seeds: list[tuple[str, str]], measure: str, stability: float
) -> Iterator[str]:
    if measure_named(measure).feature != "author":
        yield "it goes by words and not by people, so it may follow a topic instead"
    else:
        sizes = {name: release.included[name]["n_authors"] for pair in seeds for name in pair}
        if few := [
            f"r/{name} has {counted(n, 'author')}"
            for name, n in sizes.items()
            if n < FEWEST_AUTHORS
        ]:
            yield f"a seed needs {FEWEST_AUTHORS} authors, and {some(few, 3)}"
    if stability < STABLE:
        yield f"two halves of its pairs agree at {stability:.2f}, where {STABLE} is needed"
