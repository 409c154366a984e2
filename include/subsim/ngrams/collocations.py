"""Counting n-grams, scoring them by PMI, and putting phrases in place of their words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from subsim.hashing.keys import compiled, keys_of
from subsim.hashing.table import ABSENT, build_table, find, find_all
from subsim.ngrams.function_words import all_function_words
from subsim.ngrams.tokeniser import BREAK, TokenisedComments, is_stop_word
from subsim.text.rules import LONGEST_PHRASE
from subsim.text.stop_words import LIGHT_WORDS


def default_min_count(sampled_words: int) -> int:
    """10 for a small sample, 500 for a recent month, 3500 for Reddit's whole history."""
    return min(3500, max(10, round(math.sqrt(sampled_words) / 64)))


def _extend(grams: np.ndarray, words: np.ndarray, length: int, n_words: int) -> np.ndarray:
    """The code of the gram of `length` words at each position, or ABSENT if it must be rare.

    A code is the number of the gram's start, among frequent grams one word shorter, with the
    number of its last word. A gram is no more frequent than its start or its end.
    """
    possible = (grams[:-1] != ABSENT) & (grams[1:] != ABSENT)
    return np.where(possible, grams[:-1].astype(np.int64) * n_words + words[length - 1 :], ABSENT)


def _codes(words: np.ndarray, n_words: int, frequent: list[np.ndarray]) -> Iterator[np.ndarray]:
    """The codes of the 2-grams at each position, then of the 3-grams, to one past `frequent`."""
    yield (codes := _extend(words, words, 2, n_words))
    for length, known in enumerate(frequent, 3):
        yield (codes := _extend(find_all(build_table(known), codes), words, length, n_words))


def count_ngrams(words: np.ndarray, n_words: int, frequent: list[np.ndarray]) -> pl.DataFrame:
    """Count the next longer grams, given the codes of the frequent 2-grams, 3-grams and so on.

    `words` numbers the frequent words, with ABSENT for a rare word or a sentence's end.
    """
    *_, codes = _codes(words, n_words, frequent)
    key, count = np.unique(codes[codes != ABSENT], return_counts=True)
    return pl.DataFrame({"key": key, "count": count})


def occurrences(
    words: np.ndarray, n_words: int, frequent: list[np.ndarray], phrases: pl.DataFrame
) -> Iterator[np.ndarray]:
    """For each length, the row of `phrases` that starts at each position, or BREAK."""
    for length, codes in enumerate(_codes(words, n_words, frequent[:-1]), 2):
        rows = phrases.with_row_index("row").filter(length=length)
        found = find_all(build_table(rows["key"].to_numpy()), codes)
        row = np.append(rows["row"].to_numpy().astype(np.int32), np.int32(BREAK))[found]
        yield np.append(row, np.full(len(words) - len(row), BREAK, np.int32))


def score_phrases(
    words: pl.DataFrame, levels: list[pl.DataFrame], sampled_words: int, min_pmi: float
) -> pl.DataFrame:
    """pmi = ln p(w1..wn) - sum of ln p(wi), for the frequent grams that could be phrases."""

    def ln_p(count: pl.Expr) -> pl.Expr:
        return (count / sampled_words).log()

    shorter = singles = words.select(phrase="word", apart=ln_p(pl.col("count")))
    scored = []
    for length, level in enumerate(levels, 2):
        start, last = shorter[level["key"] // len(words)], singles[level["key"] % len(words)]
        shorter = level.with_columns(
            phrase=start["phrase"] + " " + last["phrase"], apart=start["apart"] + last["apart"]
        )
        scored.append(shorter.with_columns(length=length))
    parts = pl.col("phrase").str.split(" ").list
    edges = parts.first(), parts.last()
    return (
        pl.concat(scored)
        .with_columns(pmi=(ln_p(pl.col("count")) - pl.col("apart")).round(9))
        .filter(pl.col("pmi") >= min_pmi, *(~is_stop_word(edge) for edge in edges))
        .filter(*(~edge.is_in(sorted(LIGHT_WORDS)) for edge in edges))
        .filter(parts.n_unique() > 1)
        .with_columns(foreign_edge=pl.any_horizontal(e.is_in(all_function_words()) for e in edges))
        .sort("count", "phrase", descending=[True, False])
    )


@dataclass(frozen=True)
class PhraseTrie:
    """Node n < n_words is that first word; edge number e leads to node n_words + e."""

    phrases: pl.Series
    words: np.ndarray  # table of the keys of the words in any phrase
    n_words: int
    edges: np.ndarray  # table of node * n_words + next word
    phrase_at: np.ndarray  # by node; ABSENT where it only starts a phrase

    @classmethod
    def of(cls, phrases: pl.Series) -> PhraseTrie:
        split = phrases.str.split(" ")
        lengths = split.list.len().to_numpy().astype(np.int64)
        first = np.cumsum(lengths) - lengths
        flat = pl.Series(split.to_arrow().flatten(), dtype=pl.String)
        word_keys, word = np.unique(keys_of(flat), return_inverse=True)
        node, edges = word[first], np.empty(0, np.int64)
        for step in range(1, LONGEST_PHRASE):
            going = lengths > step
            codes = node[going] * len(word_keys) + word[first[going] + step]
            new, number = np.unique(codes, return_inverse=True)
            node[going] = len(word_keys) + len(edges) + number
            edges = np.concatenate([edges, new])
        phrase_at = np.full(len(word_keys) + len(edges), ABSENT, np.int32)
        phrase_at[node] = np.arange(len(phrases))
        return cls(phrases, build_table(word_keys), len(word_keys), build_table(edges), phrase_at)


@compiled
def _merge(
    stream: np.ndarray,
    in_trie: np.ndarray,
    alone: np.ndarray,
    edges: np.ndarray,
    n_words: int,
    phrase_at: np.ndarray,
) -> None:
    at = 0
    while at < len(stream):
        if stream[at] == BREAK:
            at += 1
            continue
        term, stop = alone[stream[at]], at + 1
        node, ahead = np.int64(in_trie[stream[at]]), at + 1
        while node != ABSENT and stream[ahead] != BREAK and in_trie[stream[ahead]] != ABSENT:
            edge = find(edges, node * n_words + in_trie[stream[ahead]])
            if edge == ABSENT:
                break
            node, ahead = np.int64(n_words + edge), ahead + 1
            if phrase_at[node] != ABSENT:
                term, stop = len(alone) + phrase_at[node], ahead
        stream[at] = term
        for rest in range(at + 1, stop):
            stream[rest] = BREAK
        at = stop


def merge_phrases(words: TokenisedComments, trie: PhraseTrie) -> TokenisedComments:
    """Longest match first, left to right; then stop words go. Reuses the stream of `words`."""
    stops = words.vocabulary.to_frame("word").select(is_stop_word(pl.col("word"))).to_series()
    alone = np.where(stops.to_numpy(), BREAK, np.arange(len(stops), dtype=np.int32))
    in_trie = find_all(trie.words, keys_of(words.vocabulary))
    _merge(words.stream, in_trie, alone, trie.edges, trie.n_words, trie.phrase_at)
    return TokenisedComments(words.stream, words.ends, pl.concat([words.vocabulary, trie.phrases]))
