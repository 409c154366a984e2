"""What a file's name says: whether it is a dump, of which kind, and which days it covers."""

import re
from datetime import date
from typing import Literal

from subsim.periods import month_days

DumpKind = Literal["comments", "submissions"]

_CODEC = r"(\.(zst|bz2|xz|gz))?"
_DATED = r"r[cs]_(v2_)?(?P<month>20\d\d-(0[1-9]|1[0-2]))(-(?P<day>\d\d))?"
_PER_SUBREDDIT = r".*_(comments|submissions|posts)"
_COPY = r"( \(\d+\))?"  # what a browser adds to a second download
_NAMED = re.compile(
    rf"({_DATED}|{_PER_SUBREDDIT}){_COPY}(\.(jsonl?|ndjson|csv|zst_blocks))?{_CODEC}"
)
_UNNAMED = re.compile(rf".*(\.(jsonl|ndjson){_CODEC}|\.zst)")
_SUBMISSIONS = re.compile(r"^rs_(v2_)?20\d\d-|(^|_)(submissions|posts)\b")


def is_dump_name(name: str) -> bool:
    fits = _NAMED.fullmatch(name.lower()) or _UNNAMED.fullmatch(name.lower())
    return bool(fits) and not name.startswith(".")


def kind_in_name(name: str) -> DumpKind:
    return "submissions" if _SUBMISSIONS.search(name.lower()) else "comments"


def month_in_name(name: str) -> str | None:
    """Of any name that starts like a monthly or daily dump's, such as RC_2020-02.zst.1."""
    return dated["month"] if (dated := re.match(_DATED, name.lower())) else None


def days_in_name(name: str) -> list[date]:
    named = _NAMED.fullmatch(name.lower())
    if not named or not named["month"]:
        return []
    return [day for day in month_days(named["month"]) if named["day"] in (None, f"{day:%d}")]
