"""From comment bodies to words.

Markup that spans whitespace is cut from whole bodies. The rest is split at whitespace, and each
*distinct* token is cleaned once, however often it occurs. Every pattern runs in Polars' regex
engine, which does not backtrack, and every open-ended one accepts the end of the line or text
as its end, so that no stretch is searched twice.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
from numba.cpython.unsafe.numbers import trailing_zeros

from subsim.hashing.keys import as_uint64_words, compiled, first_bytes, mix, strings_from
from subsim.text import rules
from subsim.text.stop_words import STOP_WORDS

BREAK = -1  # in place of a word: no phrase runs across it

_GAP = r"(?:[ ^*_()]|&(?:amp;)?(?:nbsp|#32);)+"  # between words in small print
BOILERPLATE = "|".join(
    [
        r"\A\s*\[ ?(?:deleted|removed)(?: by [^\]\n]{1,200})?\]\s*\z",
        # With more words after it, "I am a bot" is usually a person: "I'm a bot laner".
        rf"(?:\A|[^a-z])i(?:{_GAP}am|['’]m){_GAP}a{_GAP}bot"
        r"(?:[ ^]*(?:[^a-z0-9 ^'’-]|\z)"
        r"| \^*(?:-|(?:and|so|for|that|which|made|created|beep|bleep) ))",
        r"this action was performed (?:automatically|by)|(?:posted|generated|made) by a bot[.,*)]",
        r"(?:your|(?:\A|[\n.!*]) *this) (?:post|submission|comment|thread|content|link)(?:/[a-z]+)?"
        r" (?:has been|was|appears to have been) (?:automatically )?removed",
        r"removed (?:for the following|due to one or more) reason|had to remove your",
        r"mass deleted and anonymized",
        r"this (?:comment|post) has been overwritten",
    ]
)
MAY_BE_BOILERPLATE = "[bB]ot|BOT|eleted|emove|performed|overwritten"

_QUOTE = r"(?:>|&(?:amp;)*gt;)"
BODY_MARKUP = (
    (r"(?s)```.*?(?:```|\z)", "\n"),  # fenced code
    (r"(?ms)^~~~\w*\r?$.*?(?:^~~~|\z)", "\n"),
    (r"(?m)^(?: {4}|\t)[ \t]*(?:[^\s*+\d-]|[*+-]\S).*", ""),  # indented code, but no nested list
    (rf"(?m)^ {{0,3}}{_QUOTE}(?:[^!\n].*|$)", ""),  # a quoted line; >! opens a spoiler
    (r"!\[(?:gif|img|video)\]\([^)\n]*\)?", "\n"),
    (r"\]\((?:[^()\n]|\([^()\n]*\)?)*\)?", " "),  # a link's target
)
# Not for a body's first character: a literal of one byte would make the search far slower.
MAY_HAVE_MARKUP = r"```|~~~|    |\n\t|\n>| >|gt;|\]\("

_PLAIN_TOKEN = r"^[A-Za-z]+(?:'[a-z]+)?[.,!?]*$"


@dataclass(frozen=True)
class TokenisedComments:
    """Comments as one stream of indexes into `vocabulary`. Each comment ends with a BREAK."""

    stream: np.ndarray
    ends: np.ndarray  # where each comment stops in the stream
    vocabulary: pl.Series

    def count_in_comments(self, chosen: np.ndarray) -> np.ndarray:
        """How many of each comment's words are among those chosen from the vocabulary."""
        return _count_chosen(self.stream, self.ends, np.append(chosen, False).astype(np.uint8))

    def texts(self, comments: np.ndarray, most: int) -> pl.Series:
        """The first words of some comments, with spaces between them."""
        streams = pa.LargeListArray.from_arrays(np.append(0, self.ends), self.stream)
        numbers = pl.Series(streams.take(comments), dtype=pl.List(pl.Int32))
        numbers = numbers.list.filter(pl.element() != BREAK).list.head(most).to_arrow()
        words = self.vocabulary.to_arrow().take(numbers.flatten())
        lists = pa.LargeListArray.from_arrays(numbers.offsets, words)
        return pl.Series(lists, dtype=pl.List(pl.String)).list.join(" ")


@compiled
def _count_chosen(stream: np.ndarray, ends: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    counts, start = np.zeros(len(ends), np.int64), 0
    for row, end in enumerate(ends):
        for at in range(start, end):
            counts[row] += chosen[stream[at]]  # BREAK, as an index, reaches the 0 at the end
        start = end
    return counts


def is_stop_word(word: pl.Expr) -> pl.Expr:
    return word.is_in(sorted(STOP_WORDS)) | word.str.contains(rules.FILLER)


def strip_markup(bodies: pl.Series) -> pl.Series:
    # Literal searches are many times faster than the patterns, and rule most bodies out.
    suspects = bodies.str.contains(MAY_BE_BOILERPLATE).arg_true()
    boilerplate = suspects.filter(bodies.gather(suspects).str.contains(f"(?i){BOILERPLATE}"))
    bodies = bodies.clone().scatter(boilerplate, "")
    starts_marked = bodies.str.starts_with(">") | bodies.str.starts_with("\t")
    marked = (starts_marked | bodies.str.contains(MAY_HAVE_MARKUP)).arg_true()
    stripped = bodies.gather(marked)
    for pattern, replacement in BODY_MARKUP:
        stripped = stripped.str.replace_all(pattern, replacement)
    return bodies.scatter(marked, stripped)


@compiled
def _bytes_before_space(uint64: int) -> int:
    """0 to 8. Subtracting 33 from all 8 bytes at once borrows first at a space or control byte."""
    spaces = (uint64 - 0x2121212121212121) & ~uint64 & -0x7F7F7F7F7F7F7F80
    return trailing_zeros(spaces) >> 3  # type: ignore[call-arg]


@compiled
def _split(
    offsets: np.ndarray, uint64s: np.ndarray, capacity: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tokens numbered from 0, with BREAK for a line's end; the comments' ends; each token's span.

    There are no ends if the distinct tokens outgrow the table.
    """
    stream = np.empty(len(uint64s) + len(offsets), np.int32)
    ends = np.empty(len(offsets) - 1, np.int64)
    table = np.zeros((capacity, 2), np.int64)  # key, number + 1
    spans = np.empty((capacity // 2, 2), np.int64)
    length = distinct = 0
    for row in range(len(ends)):
        at, stop = offsets[row], offsets[row + 1]
        while at < stop:
            start, key, taken = at, 0, 8
            while taken == 8:
                taken = min(_bytes_before_space(uint64s[at]), stop - at)
                key = mix(key ^ first_bytes(uint64s[at], taken))
                at += taken
            if at > start:
                slot = key & (capacity - 1)
                while table[slot, 0] != key and table[slot, 1]:
                    slot = (slot + 1) & (capacity - 1)
                if not table[slot, 1]:
                    if distinct == len(spans):
                        return stream, ends[:0], spans
                    spans[distinct, 0], spans[distinct, 1] = start, at
                    distinct += 1
                    table[slot, 0], table[slot, 1] = key, distinct
                stream[length] = table[slot, 1] - 1
                length += 1
            if at < stop and uint64s[at] & 255 == 10:
                stream[length] = BREAK
                length += 1
            at += 1
        stream[length] = BREAK
        length += 1
        ends[row] = length
    return stream[:length], ends, spans[:distinct]


def _distinct_tokens(bodies: pl.Series) -> tuple[np.ndarray, np.ndarray, pl.Series]:
    offsets, uint64s = as_uint64_words(bodies)
    capacity = 1 << max(4, (len(uint64s) // 64).bit_length())
    while len((split := _split(offsets, uint64s, capacity))[1]) < len(bodies):
        capacity *= 4
    stream, ends, spans = split
    # Spans come in order, so with the gaps between them they are the offsets of an Arrow array.
    tokens_and_gaps = strings_from(np.append(spans, offsets[-1]), np.asarray(uint64s.base))
    return stream, ends, pl.Series(tokens_and_gaps.take(np.arange(0, spans.size, 2)))


def _rewritten(tokens: pl.Series, chosen: pl.Series, rewrite: Callable[[str], str]) -> pl.Series:
    """For the few tokens that need Python."""
    at = chosen.arg_true()
    return tokens.scatter(at, pl.Series(map(rewrite, tokens.gather(at)), dtype=pl.String))


def _replaced(tokens: pl.Series, replacements: list[rules.Rule]) -> pl.Series:
    for pattern, replacement in replacements:
        if isinstance(replacement, str):
            tokens = tokens.str.replace_all(pattern, replacement)
        else:
            rewrite = partial(re.sub, pattern, replacement)
            tokens = _rewritten(tokens, tokens.str.contains(pattern), rewrite)
    return tokens


def _without_names(tokens: pl.Series, names: Sequence[str]) -> pl.Series:
    # Underscores at the ends may be Markdown's, and so may be the loss of a name's own.
    bare = {name.strip("_-") for name in names} - {""}

    def blank(token: str) -> str:
        return re.sub(r"[a-z0-9_-]+", lambda n: "," if n[0].strip("_-") in bare else n[0], token)

    return _rewritten(tokens, tokens.str.contains_any(sorted(bare)), blank) if bare else tokens


def clean_tokens(tokens: pl.Series, hidden_names: Sequence[str]) -> pl.Series:
    """Each token as a list of words and marks that break a sentence."""
    odd = (~tokens.str.contains(_PLAIN_TOKEN)).arg_true()
    cleaned = _replaced(tokens.gather(odd), rules.BEFORE_FOLDING)
    cleaned = _replaced(cleaned.str.normalize("NFKC").str.to_lowercase(), rules.AFTER_FOLDING)
    cleaned = _without_names(tokens.str.to_lowercase().scatter(odd, cleaned), hidden_names)
    # Given as a column, the pattern is kept between calls. Given once, it is compiled each time.
    return cleaned.str.extract_all(pl.repeat(rules.WORD_OR_BREAK, len(cleaned), eager=True))


@compiled
def _expand(
    tokens: np.ndarray, ends: np.ndarray, starts: np.ndarray, words: np.ndarray
) -> np.ndarray:
    """Put each token's words in its place, and move `ends` to match."""
    length = 0
    for token in tokens:
        length += 1 if token == BREAK else starts[token + 1] - starts[token]
    stream = np.empty(length, np.int32)
    at = length = 0
    for row in range(len(ends)):
        while at < ends[row]:
            token = tokens[at]
            at += 1
            if token == BREAK:
                stream[length] = BREAK
                length += 1
                continue
            for n in range(starts[token], starts[token + 1]):
                stream[length] = words[n]
                length += 1
        ends[row] = length
    return stream


def tokenise(bodies: pl.Series, hidden_names: Sequence[str] = ()) -> TokenisedComments:
    """`hidden_names` are authors whose names, in lower case, give no word."""
    tokens, ends, distinct = _distinct_tokens(strip_markup(bodies))
    lists = clean_tokens(distinct, hidden_names).to_arrow()
    encoded = lists.flatten().dictionary_encode()
    found = pl.Series("word", encoded.dictionary, pl.String)
    is_word = ~found.str.contains(rules.NO_WORD) & (found.str.len_chars() <= rules.LONGEST_WORD)
    number = np.where(is_word.to_numpy(), is_word.cum_sum().to_numpy().astype(np.int32) - 1, BREAK)
    starts = np.array(lists.offsets, np.int32)
    stream = _expand(tokens, ends, starts, number[encoded.indices.to_numpy()])
    return TokenisedComments(stream, ends, found.filter(is_word))
