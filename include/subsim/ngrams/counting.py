"""Counting features (terms or authors) by subreddit and week.

Beside each count goes a speaker count: how many different people used the feature there in that
week. A copied comment adds no speaker. Where asked, each speaker's use is also listed, so that a
person who comes back in another week can be counted once.
"""

import numpy as np
import polars as pl

from subsim.hashing.keys import compiled, keys_of
from subsim.names import DELETED
from subsim.ngrams.tokeniser import BREAK, TokenisedComments


@compiled
def _count(
    stream: np.ndarray, ends: np.ndarray, comments: np.ndarray, features: int, weeks: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    # Room for the worst case costs nothing: untouched pages are never given memory.
    feature_of = np.empty(len(stream), np.int32)
    subreddit_of = np.empty(len(stream), np.int64)
    counts = np.empty((len(stream), 2 * weeks), np.uint32)
    seen = np.full((features, 2), -1, np.int32)  # its latest output row, and its latest speaker
    uses = np.empty((len(stream), 2), np.int32)  # comment, feature
    rows = first_row = at = speaker = n_uses = 0
    for n in range(len(ends)):
        subreddit, week, speaker_key, is_copied_text, listed = comments[n]
        if n and subreddit != comments[n - 1, 0]:
            first_row = rows
            speaker += 1
        elif n and (week != comments[n - 1, 1] or speaker_key != comments[n - 1, 2]):
            speaker += 1
        while at < ends[n]:
            feature = stream[at]
            at += 1
            if feature == BREAK:
                continue
            if seen[feature, 0] < first_row:
                seen[feature, 0], feature_of[rows], subreddit_of[rows] = rows, feature, subreddit
                for column in range(2 * weeks):
                    counts[rows, column] = 0
                rows += 1
            counts[seen[feature, 0], week] += 1
            if not is_copied_text and seen[feature, 1] != speaker:
                seen[feature, 1] = speaker
                counts[seen[feature, 0], weeks + week] += 1
                if listed:
                    uses[n_uses, 0], uses[n_uses, 1] = n, feature
                    n_uses += 1
    return subreddit_of[:rows], feature_of[:rows], counts[:rows], uses[:n_uses]


def in_counting_order(comments: pl.DataFrame) -> pl.DataFrame:
    return comments.sort("subreddit_key", "week_index", "speaker_key")


def authors_as_words(authors: pl.Series) -> TokenisedComments:
    encoded = authors.replace(DELETED, None).to_arrow().dictionary_encode()
    stream = np.array(encoded.indices.fill_null(BREAK), np.int32)
    return TokenisedComments(stream, np.arange(1, len(stream) + 1), pl.Series(encoded.dictionary))


def count_features(
    comments: pl.DataFrame, features: TokenisedComments, weeks: int, listed: pl.Expr | bool = False
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The counts by subreddit and feature; the vocabulary; and the uses in `listed` comments."""
    facts = comments.select(
        "subreddit_key", "week_index", "speaker_key", "is_copied_text", listed=listed
    ).cast(pl.Int64)
    by_comment, n = np.array(facts.to_numpy(), np.int64, order="C"), len(features.vocabulary)
    subreddit, feature, counts, uses = _count(features.stream, features.ends, by_comment, n, weeks)
    used = np.bincount(feature, minlength=len(features.vocabulary)) > 0
    number = np.cumsum(used, dtype=np.int32) - 1
    names = [f"{count}{week}" for count in ("tf", "speaker_counts") for week in range(weeks)]
    table = {"subreddit_key": subreddit, "feature": number[feature]}
    vocabulary = features.vocabulary.filter(used)
    by = facts.select("subreddit_key", "speaker_key", pl.col("week_index").cast(pl.Int8))
    table |= dict(zip(names, counts.T, strict=True))
    strings = pl.DataFrame({"key": keys_of(vocabulary), "string": vocabulary})
    uses_by = by[uses[:, 0]].with_columns(feature=number[uses[:, 1]])
    return pl.DataFrame(table), strings, uses_by
