"""Masking slurs wherever Reddit's words are shown to a reader. Tables keep them, for research."""

import re

# Slurs that are also ordinary words, or parts of them, are masked only as whole words.
_ANYWHERE = "nigg(?:er|a|let)|fagg[oi]t|trann(?:y|ie)|shemale|raghead|towelhead|wetback|zipperhead"
# Subreddits' names run words together.
_ANYWHERE += r"|coontown|conspiratard|retard(?!an|at)|(?<=[a-z])fag(?=s?\b)"
_WHOLE = (
    "fag|dyke|kike|spic|chink|gook|coon|paki|beaner|wop|troon|retard|retarded|tard|libtard|negro"
    "|negroe|jap|squaw|mudslime|pajeet|darkie"
)
_SLUR = re.compile(rf"(?<!s){_ANYWHERE}|\b(?:{_WHOLE})(?=(?:'?s)?\b)", re.IGNORECASE)


def mask_slurs(text: str) -> str:
    return _SLUR.sub(lambda slur: slur[0][0] + "*" * (len(slur[0]) - 1), text)
