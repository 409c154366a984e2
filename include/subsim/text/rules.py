"""How a token, which is text between spaces, becomes words.

Polars applies these rules to comments, and the `regex` module to a query, so every pattern must
mean the same to both.
"""

import html
import re
from collections.abc import Callable

LONGEST_WORD = 60  # characters
LONGEST_PHRASE = 4  # words

ENTITY = r"&(?:amp;)*(#?\w{1,10};)"
_DOMAINS = "com|org|net|edu|gov|io|co|uk|de|ca|au|tv|gg|ly|fm|info"
SPELLING = (
    (r"[’‘`´ʼ]", "'"),
    (r"[\\*™\p{Cf}\p{Me}" "\ufe00-\ufe0f]", ""),  # escapes, emphasis, invisible characters
)
ADDRESSES = (
    r"(?:https?://|ftp://|\bwww\.)\S*",
    r"[\w.+-]+@[\w-]+\.[\w.]+",
    rf"[a-z0-9.-]+\.(?:(?:{_DOMAINS})\b(?:\.[a-z]{{2}}\b)?(?:/\S*)?|(?:be|it|me)/\S*)",
    r"(?:^|[^\p{L}\p{N}])(?:u/|r/u_|/user/)[\w-]+",
    r"(?:^|[^a-z0-9])@[a-z0-9_][a-z0-9_.-]*",  # a handle
    r"[a-z0-9_]+#[0-9]{4}\b",  # one on Discord
)
# Telephone and account numbers, friend codes, wallets, keys and hashes.
IDENTIFIER = r"[0-9]{6}|^[0-9]+(?:\.[0-9]{3,}){2}|^[a-z0-9_]{25,}$|^(?:[a-z_]*[0-9]+[a-z_]+){4}"
# Chinese, Japanese, Thai, Lao, Burmese and Khmer are written without spaces.
UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff"
    "\U00020000-\U0003134f]+"
)
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*"
BREAKS = r"[.!?,;:()|\"“”«»—–。、।؟،]"
WORD_OR_BREAK = "|".join(
    [
        r"r/[a-z0-9_]{2,21}",
        r"[a-z](?:\.[a-z]\b)+",  # u.s, e.g
        r"[cf]#|[a-z]\+\+|tl[;:,]dr",
        r"[a-z]{1,2}&[a-z]{1,2}\b",  # d&d, at&t
        r"[0-9]+(?:[.,:][0-9]+)+[a-z]*",
        rf"{_LETTERS}(?:['_]{_LETTERS})*(?:\.js\b)?",
        BREAKS + "+",
    ]
)
NO_WORD = f"^{BREAKS}|{IDENTIFIER}"
# Like a stop word: a bare number, or a short run of hiragana, which is a particle or an ending.
FILLER = r"^(?:[0-9.,:]+|[\p{Hiragana}ー]{1,4})$"


def _unescape(entity: re.Match[str]) -> str:
    return html.unescape(f"&{entity[1]}")


def _segment(run: re.Match[str]) -> str:
    """Put spaces round the words of a script that has none, by ICU's dictionaries."""
    from icu4py.breakers import WordBreaker

    return f" {' '.join(WordBreaker(run[0], 'root'))} "


# Patterns and their replacements, in order. Between the two lists, text is folded: it is put in
# Unicode's form NFKC, and in lower case.
type Rule = tuple[str, str | Callable[[re.Match[str]], str]]
BEFORE_FOLDING: list[Rule] = [(ENTITY, _unescape), *SPELLING]
AFTER_FOLDING: list[Rule] = [(UNSPACED, _segment), *((pattern, ",") for pattern in ADDRESSES)]
