"""Telling which comments are not in English, and what language they are in."""

from functools import cache
from typing import Any

import numpy as np

from subsim.ngrams.function_words import grammar_of
from subsim.ngrams.tokeniser import TokenisedComments
from subsim.text.stop_words import STOP_WORDS

ENGLISH = "en"
FEWEST_WORDS = 4  # a shorter comment says nothing of its language
# Nearly half of the words in English text are function words.
LEAST_ENGLISH = 0.25
# Shares of a subreddit's comments that do not look English. From the first, their language's
# function words are dropped there. From the second, it is the subreddit's language.
MINORITY_SHARE, MAIN_SHARE = 0.05, 0.25
SMALLEST_MINORITY = 5  # comments
LEAST_CONFIDENCE = 0.7


def looks_foreign(words: TokenisedComments) -> tuple[np.ndarray, np.ndarray]:
    """For each comment: whether it is long enough to judge, and whether it is then not English."""
    length = words.count_in_comments(np.ones(len(words.vocabulary), bool))
    english = words.count_in_comments(words.vocabulary.is_in(sorted(STOP_WORDS)).to_numpy())
    judged = length >= FEWEST_WORDS
    return judged, judged & (english < LEAST_ENGLISH * length)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def identify(text: str) -> str | None:
    """The ISO 639 code of a text's language, unless that is in doubt."""
    (language, _), *_ = ranked = _identifier().rank(text)
    # Close varieties such as Croatian and Bosnian share function words, so they count together.
    confidence = sum(p for other, p in ranked if grammar_of(other) == grammar_of(language))
    return language if confidence >= LEAST_CONFIDENCE and language != "zxx" else None
