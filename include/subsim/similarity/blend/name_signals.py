"""What subreddits' names say: which are spelt alike, and who else uses the words in a name."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from subsim.hashing.keys import keys_of
from subsim.similarity import gram
from subsim.similarity.scores import ratio
from subsim.tfidf.weights import FeatureBlock

SHORTEST_SUBSTRING = 3
LONGEST_NGRAM = 5
LONGEST_NAME = 21
TOP_USERS = 50  # subreddits kept for each word: those that it marks out most


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return (matrix * ratio(1, np.sqrt(matrix.power(2).sum(axis=1)))[:, None]).tocsr()


def _substrings(names: pl.Series, longest: int) -> pl.DataFrame:
    """Every distinct run of characters in each name, with the name's `row` and `length`."""
    whole = pl.DataFrame({"name": names}).with_row_index("row")
    length = pl.col("name").str.len_chars().cast(pl.Int64)
    runs = [
        whole.filter(length >= size)
        .with_columns(start=pl.int_ranges(length - size + 1))
        .explode("start")
        .select("row", substring=pl.col("name").str.slice("start", size), share=size / length)
        for size in range(SHORTEST_SUBSTRING, longest + 1)
    ]
    return pl.concat(runs).unique(maintain_order=True)


def ngram_vectors(names: pl.Series) -> sparse.csr_array:
    """Unit TF-IDF vectors of the names' character n-grams."""
    substrings = _substrings(" " + names + " ", LONGEST_NGRAM)
    column = substrings["substring"].rank("dense").to_numpy() - 1
    idf = 1 + np.log((1 + len(names)) / (1 + np.bincount(column)))
    return _unit_rows(sparse.csr_array((idf[column], (substrings["row"].to_numpy(), column))))


class NameTerms(NamedTuple):
    """The terms that name a subreddit, or part of one, as columns."""

    own: sparse.csr_array  # how much each stands for the subreddit that has it in its name
    mentions: sparse.csr_array  # 1 where it is "r/" and the subreddit's name
    users: sparse.csr_array  # its weight in the unit vectors of those that use it most


def name_words(names: pl.Series) -> pl.DataFrame:
    """The `key` of each term that could be in a name, with the `share` of the name that it is."""
    plain = names.str.replace_all("_", "")
    rows = pl.DataFrame({"name": names, "plain": plain}).with_row_index("row")
    head, tail = pl.col("plain").str.head("cut"), pl.col("plain").str.slice("cut")
    two_words = (
        rows.with_columns(cut=pl.int_ranges(1, pl.col("plain").str.len_chars()))
        .explode("cut")
        .drop_nulls()
        .select("row", substring=head + " " + tail, share=pl.lit(1.0))
    )
    mentions = rows.select("row", substring="r/" + pl.col("name"), share=pl.lit(0.0))
    substrings = pl.concat([_substrings(plain, LONGEST_NAME), two_words, mentions])
    return substrings.select("row", "share", key=keys_of(substrings["substring"]))


def name_terms_in(block: FeatureBlock, weights: np.ndarray, wanted: pl.DataFrame) -> NameTerms:
    """`weights` are the feature block's entries of unit vectors."""
    found = wanted.filter(pl.col("key").is_in(pl.Series(block.keys).implode()))
    keys, column = np.unique(found["key"].to_numpy(), return_inverse=True)
    used = gram.weighted(block, weights)[:, np.searchsorted(block.keys, keys)]
    share, cells = found["share"].to_numpy(), (found["row"].to_numpy(), column)
    named, mentions = (sparse.csr_array((x, cells), used.shape) for x in (share, share == 0))
    entries = used.tocoo()
    top = pl.DataFrame({"row": entries.row, "column": entries.col, "weight": entries.data}).filter(
        pl.col("weight").round(gram.DECIMALS).rank("max", descending=True).over("column")
        <= TOP_USERS
    )
    users = sparse.csr_array((top["weight"], (top["row"], top["column"])), used.shape)
    return NameTerms(named * used, mentions, users)


def name_usage(by_block: list[NameTerms]) -> tuple[sparse.csr_array, sparse.csr_array]:
    """How much each of a pair uses the words in the other's name; and how much it mentions it."""
    own, mentions, users = (sparse.hstack(side, "csr") for side in zip(*by_block, strict=True))
    uses, cites = _unit_rows(own) @ users.T, mentions @ users.T
    # The root, since a single mention already says much.
    return (uses + uses.T).tocsr(), (cites + cites.T).sqrt().tocsr()
