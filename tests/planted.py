"""Seeded comments with a known structure in them, for the studies to find."""

import itertools

import numpy as np
import polars as pl

from corpus import seconds

SUBREDDITS = 40
LETTERS = str.maketrans("0123456789", "qrstuvwxyz")


def write_comments(path, subreddits, authors, bodies, created):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = pl.DataFrame({"subreddit": subreddits, "author": authors})
    rows = rows.with_columns(body=pl.Series(bodies), created_utc=pl.Series(created))
    rows.with_columns(id=pl.format("c{}", pl.int_range(pl.len()))).write_parquet(path)
    return path


def with_an_axis(path, people, pull=2.0, topics=15, seed=0):
    """Each topic has six subreddits, from left to right. Return each one's true place."""
    rng, places = np.random.default_rng(seed), np.linspace(-1, 1, 6)
    person = np.repeat(np.arange(people), 12)
    lean, interests = rng.normal(size=people), rng.integers(topics, size=(people, 3))
    topic = interests[person, rng.integers(3, size=len(person))]
    appeal = pull * lean[person, None] * places + rng.gumbel(size=(len(person), len(places)))
    names = [f"t{t}_{n}" for t, n in zip(topic, appeal.argmax(axis=1), strict=True)]
    created = np.full(len(names), seconds("2020-01-15"))
    write_comments(path, names, [f"u{n}" for n in person], ["hello"] * len(names), created)
    return {f"t{t}_{n}": place for t in range(topics) for n, place in enumerate(places)}


def talking(path, comments, topic_of=None, words=4000, seed=0):
    """Subreddits that talk in January and February of 2015 and of 2020.

    `comments(n, year)` is the size of subreddit n, and `topic_of(n, year)` what it talks about: by
    default n // 4. Each has words of its own too, and they all share common ones.
    """
    rng, rows = np.random.default_rng(seed), []
    vocabulary = np.array(
        ["w" + np.base_repr(n, 26).lower().translate(LETTERS) for n in range(words)]
    )
    zipf = 1 / np.arange(1, words + 1)
    zipf /= zipf.sum()
    topics, own = ([rng.permutation(words) for _ in range(SUBREDDITS)] for _ in range(2))
    for year, n in itertools.product((2015, 2020), range(SUBREDDITS)):
        size, topic = comments(n, year), topics[topic_of(n, year) if topic_of else n // 4]
        ranks = rng.choice(words, (size, 9), p=zipf)
        chosen = np.hstack([ranks[:, :4], topic[ranks[:, 4:8]], own[n][ranks[:, 8:]]])
        for text in vocabulary[chosen]:
            time = seconds(f"{year}-01-01") + int(rng.integers(56 * 86_400))
            rows.append((f"s{n:02}", f"u{rng.integers(10**6)}", ". ".join(text), time))
    return write_comments(path, *map(list, zip(*rows, strict=True)))
