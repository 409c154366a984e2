"""The subreddits where a word or a phrase is most at home."""

from collections import Counter, defaultdict
from itertools import islice
from math import expm1, log, log1p
from typing import NamedTuple

from subsim.errors import SubsimError
from subsim.reader.answer import Answer, as_columns
from subsim.reader.snapshot import Snapshot, check_count
from subsim.text.query import query_terms

LONGEST_QUERY = 200  # characters
MOST_PHRASES = 10  # that count towards a word in them


class Use(NamedTuple):
    """Of one term in one subreddit."""

    speakers: int
    expected: float  # if its speakers were spread over subreddits as comments are

    @property
    def score(self) -> float:
        """Zero for one person, however rare the term; and for chance, however many people."""
        return log(self.speakers) * log(self.speakers / self.expected)


def about(release: Snapshot, text: str, k: int | None, adult: bool) -> Answer:
    check_count(k)
    if len(text) > LONGEST_QUERY:
        raise SubsimError(f"Ask about a few words: at most {LONGEST_QUERY} characters.")
    if not (terms := list(dict.fromkeys(query_terms(text, release.phrases)))):
        raise SubsimError(
            f"{text!r} has no word to look for. Stop words, numbers and addresses are not counted."
        )
    uses = {term: _uses(release, term) for term in terms}
    known = [term for term in terms if uses[term]]
    by_subreddit: dict[str, dict[str, Use]] = defaultdict(dict)
    for term in known:
        for name, use in uses[term].items():
            by_subreddit[name][term] = use

    rows = []
    for name, its in by_subreddit.items():
        # A geometric mean, so that a subreddit with all of the terms beats one with only some.
        score = expm1(sum(log1p(use.score) for use in its.values()) / len(known))
        speakers, expected = map(sum, zip(*its.values(), strict=True))
        rows.append((name, score, speakers, expected, speakers / expected, ", ".join(its)))
    rows.sort(key=lambda row: (-row[1], row[0]))

    hidden = release.hidden(adult)
    shown = [row for row in rows if row[0] not in hidden][:k]
    evidence = {"speakers": int, "expected": float, "lift": float, "terms": str}
    return Answer(
        as_columns(shown, subreddit=str, score=float, **evidence),
        {"command": "about", "text": text, "k": k, "adult": adult},
        release.source,
        {"terms": known, "n_hidden": sum(row[0] in hidden for row in rows[:k])},
        [_why_unknown(release, term) for term in terms if term not in known],
    )


def _uses(release: Snapshot, term: str) -> dict[str, Use]:
    """In the subreddits where the term scores."""
    if "term_speakers" not in release.tables:
        raise SubsimError(
            f"Release {release.id} is too old to list the people who use each term. "
            "Run `subsim build` for one that does."
        )
    # A phrase takes the place of its words, so its speakers are theirs too.
    phrases = islice((each for each in release.phrases if f" {term} " in f" {each} "), MOST_PHRASES)
    speakers: Counter[str] = Counter()
    everywhere = 0
    for each in dict.fromkeys([term, *phrases]):
        rows = release.rows("term_speakers", term=each).to_pylist()
        speakers.update({row["subreddit"]: row["speakers"] for row in rows})
        everywhere += rows[0]["all_speakers"] if rows else 0
    a_comment = everywhere / release.n_comments
    uses = {
        name: Use(n, a_comment * release.included[name]["n_comments"])
        for name, n in speakers.items()
    }
    return {name: use for name, use in uses.items() if use.score > 0}


def _why_unknown(release: Snapshot, term: str) -> str:
    return (
        f"{term!r} is at home in no subreddit. It needs two people in one, more than chance would "
        f"give, and {release.settings['min_speakers']} people in all (min_speakers)."
    )
