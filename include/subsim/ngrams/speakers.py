"""Finding the terms that enough different people used, without listing everyone who did.

Each shard lists only the first few speakers of each term. If the term has enough speakers in all,
the union of those lists has enough too.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

from subsim.hashing.keys import compiled, keys_of
from subsim.ngrams.tokeniser import BREAK

NOBODY = 0  # the speaker of a comment that has no author and copies another
SHORTEST_FOOTER = 20  # bytes


def footer_keys(bodies: pl.Series) -> pl.Series:
    """The key of each body's last line, less its link targets, user names and digits.

    It is null for a short line, and for a body that is one line with no link.
    """
    at = bodies.str.contains_any(["\n", "]("]).arg_true()
    lines = bodies.gather(at).str.strip_chars().str.split("\n").list.last()
    footers = lines.str.replace_all(r"\]\([^)]*\)|u/[A-Za-z0-9_-]+|[0-9]+", "")
    long = footers.str.len_bytes() >= SHORTEST_FOOTER
    keys = pl.repeat(None, len(bodies), dtype=pl.Int64, eager=True)
    return keys.scatter(at.filter(long), keys_of(footers.filter(long)))


@compiled
def _first_speakers(
    stream: np.ndarray, ends: np.ndarray, comments: np.ndarray, slots: int, groups: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    counts, latest = np.zeros(slots, np.int32), np.empty(slots, np.int32)
    # Rows of slot, speaker, and the row before in that slot. Untouched pages take no memory.
    found = np.empty((len(stream), 3), np.int32)
    rows = at = 0
    for n in range(len(ends)):
        group, speaker = comments[n, 0], comments[n, 1]
        for feature in stream[at : ends[n]]:
            slot = feature * groups + group
            if feature == BREAK or speaker == NOBODY or counts[slot] >= most:
                continue
            row = before = latest[slot] if counts[slot] else -1
            while row >= 0 and found[row, 1] != speaker:
                row = found[row, 2]
            if row < 0:
                found[rows, 0], found[rows, 1], found[rows, 2] = slot, speaker, before
                latest[slot] = rows
                counts[slot] += 1
                rows += 1
        at = ends[n]
    return found[:rows], counts


def first_speakers(
    stream: np.ndarray, ends: np.ndarray, comments: pl.DataFrame, keys: np.ndarray, enough: int
) -> pl.DataFrame:
    """Rows of `key`, `week_index` and `speaker`. A null speaker means that the week has enough."""
    facts = np.array(
        comments.select("week_index", "speaker").cast(pl.Int32).to_numpy(), np.int32, order="C"
    )
    weeks = int(facts[:, 0].max(initial=0)) + 1
    found, counts = _first_speakers(stream, ends, facts, len(keys) * weeks, weeks, enough)
    slots, speakers, _ = found[counts[found[:, 0]] < enough].T
    (full,) = np.nonzero(counts >= enough)
    feature, week = np.divmod(np.concatenate([slots, full]), weeks)
    speaker = pl.Series(speakers).extend_constant(None, len(full))
    return pl.DataFrame(
        {"key": keys[feature], "week_index": week.astype(np.int8), "speaker": speaker}
    )


def merged(lists: Iterable[pl.DataFrame], enough: int, limit: int) -> pl.DataFrame:
    """One list of `key` and `speaker`. The lists are merged as they come, to save memory."""

    def fold(held: list[pl.DataFrame]) -> pl.DataFrame:
        rows = pl.concat(held).unique()
        done = (pl.len() >= enough) | pl.col("speaker").has_nulls()
        full = rows.group_by("key").agg(done=done).filter("done").select("key")
        return pl.concat([rows.join(full, "key", "anti"), full], how="diagonal")

    held = [pl.DataFrame(schema={"key": pl.Int64, "speaker": pl.Int32})]
    for rows in lists:
        if sum(map(len, held[1:])) > max(limit, len(held[0])):
            held = [fold(held)]
        held.append(rows.select("key", "speaker"))
    return fold(held)


def with_enough(lists: Iterable[pl.DataFrame], enough: int, limit: int) -> np.ndarray:
    """The keys that have enough speakers."""
    return merged(lists, enough, limit).filter(pl.col("speaker").is_null())["key"].to_numpy()
