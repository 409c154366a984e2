"""What subreddits' names say: which are spelt alike, and who else uses the words in a name."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from subsim.kernels import gram
from subsim.kernels.keys import keys_of
from subsim.kernels.measures import ratio
from subsim.kernels.tfidf import Slab

SHORTEST_PIECE = 3
LONGEST_NGRAM = 5
LONGEST_NAME = 21
USERS = 50  # subreddits kept for each word: those that it marks out most


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    return (matrix * ratio(1, np.sqrt(matrix.power(2).sum(axis=1)))[:, None]).tocsr()


def _pieces(names: pl.Series, longest: int) -> pl.DataFrame:
    """Every distinct run of characters in each name, with the name's `row` and `length`."""
    whole = pl.DataFrame({"name": names}).with_row_index("row")
    length = pl.col("name").str.len_chars().cast(pl.Int64)
    runs = [
        whole.filter(length >= size)
        .with_columns(start=pl.int_ranges(length - size + 1))
        .explode("start")
        .select("row", piece=pl.col("name").str.slice("start", size), share=size / length)
        for size in range(SHORTEST_PIECE, longest + 1)
    ]
    return pl.concat(runs).unique(maintain_order=True)


def spellings(names: pl.Series) -> sparse.csr_array:
    """Unit TF-IDF vectors of the names' character n-grams."""
    pieces = _pieces(" " + names + " ", LONGEST_NGRAM)
    column = pieces["piece"].rank("dense").to_numpy() - 1
    idf = 1 + np.log((1 + len(names)) / (1 + np.bincount(column)))
    return _unit_rows(sparse.csr_array((idf[column], (pieces["row"].to_numpy(), column))))


class Words(NamedTuple):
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
        .select("row", piece=head + " " + tail, share=pl.lit(1.0))
    )
    mentions = rows.select("row", piece="r/" + pl.col("name"), share=pl.lit(0.0))
    pieces = pl.concat([_pieces(plain, LONGEST_NAME), two_words, mentions])
    return pieces.select("row", "share", key=keys_of(pieces["piece"]))


def words_in(slab: Slab, weights: np.ndarray, wanted: pl.DataFrame) -> Words:
    """`weights` are the slab's entries of unit vectors."""
    found = wanted.filter(pl.col("key").is_in(pl.Series(slab.keys).implode()))
    keys, column = np.unique(found["key"].to_numpy(), return_inverse=True)
    used = gram.weighted(slab, weights)[:, np.searchsorted(slab.keys, keys)]
    share, cells = found["share"].to_numpy(), (found["row"].to_numpy(), column)
    named, mentions = (sparse.csr_array((x, cells), used.shape) for x in (share, share == 0))
    entries = used.tocoo()
    top = pl.DataFrame({"row": entries.row, "column": entries.col, "weight": entries.data}).filter(
        pl.col("weight").round(gram.DECIMALS).rank("max", descending=True).over("column") <= USERS
    )
    users = sparse.csr_array((top["weight"], (top["row"], top["column"])), used.shape)
    return Words(named * used, mentions, users)


def naming(by_slab: list[Words]) -> tuple[sparse.csr_array, sparse.csr_array]:
    """How much each of a pair uses the words in the other's name; and how much it mentions it."""
    own, mentions, users = (sparse.hstack(side, "csr") for side in zip(*by_slab, strict=True))
    uses, cites = _unit_rows(own) @ users.T, mentions @ users.T
    # The root, since a single mention already says much.
    return (uses + uses.T).tocsr(), (cites + cites.T).sqrt().tocsr()
