"""The terms of a few typed words: those that a comment with the same words would give."""

import unicodedata
from collections.abc import Container, Iterator

import regex

from subsim.text import rules
from subsim.text.stop_words import STOP_WORDS


def _replaced(token: str, replacements: list[rules.Rule]) -> str:
    for pattern, replacement in replacements:
        token = regex.sub(pattern, replacement, token)
    return token


def _words(text: str) -> Iterator[str]:
    """In place of what is no word, a full stop, which no phrase runs across."""
    for token in regex.split(r"[\x00- ]", text.replace("\n", " . ")):
        folded = unicodedata.normalize("NFKC", _replaced(token, rules.BEFORE_FOLDING)).lower()
        for word in regex.findall(rules.WORD_OR_BREAK, _replaced(folded, rules.AFTER_FOLDING)):
            is_word = len(word) <= rules.LONGEST_WORD and not regex.search(rules.NO_WORD, word)
            yield word if is_word else "."


def query_terms(text: str, phrases: Container[str]) -> list[str]:
    """Phrases replace their words, longest first, from left to right. Then stop words go."""
    words, terms = list(_words(text)), []
    while words:
        starts = (" ".join(words[:n]) for n in range(rules.LONGEST_PHRASE, 1, -1))
        term = next((start for start in starts if start in phrases), words[0])
        del words[: term.count(" ") + 1]
        if term != "." and term not in STOP_WORDS and not regex.search(rules.FILLER, term):
            terms.append(term)
    return terms
