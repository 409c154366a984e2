"""What a file's name says: whether it must be a dump, of which kind, and which days it covers."""

import re
from datetime import date
from typing import Literal

from subsim.periods import month_days

DumpKind = Literal["comments", "submissions", "subreddits"]

# Browsers and torrent clients give such a suffix to, or beside, a file that is not finished.
UNFINISHED = (".part", ".partial", ".aria2", ".crdownload", ".download", ".!qb", ".tmp")

_DATED = r"r[cs]_(v2_)?(?P<month>20\d\d-(0[1-9]|1[0-2]))(-(?P<day>\d\d))?"
_PER_SUBREDDIT = r".*_(comments|submissions|posts)"
_SUFFIXES = r"(\.(jsonl?|ndjson|csv|parquet|zst_blocks))?(\.(zst|bz2|xz|gz))?"
_COPY = r"( \(\d+\))?"  # what a browser adds to a second download
_NAMED = re.compile(rf"({_DATED}|{_PER_SUBREDDIT}){_COPY}{_SUFFIXES}")
_README = re.compile(r"(?i)readme(\.|$)|.*\.md$")
_KINDS: dict[DumpKind, str] = {
    "comments": r"^rc_20\d\d-|(^|[\W_])comments([\W_]|$)",
    "submissions": r"^rs_(v2_)?20\d\d-|(^|[\W_])(submissions|posts)([\W_]|$)",
}


def is_dump_name(name: str) -> bool:
    """Such a file is read, or fails, whatever is in it."""
    return bool(_NAMED.fullmatch(name.lower()))


def is_side_file_name(name: str) -> bool:
    """Such a file is passed over, whatever is in it."""
    return name.startswith(".") or name.lower().endswith(UNFINISHED) or bool(_README.match(name))


def kind_in_name(name: str) -> DumpKind | None:
    """None if the name has both words, or neither."""
    kinds = [kind for kind, word in _KINDS.items() if re.search(word, name.lower())]
    return kinds[0] if len(kinds) == 1 else None


def month_in_name(name: str) -> str | None:
    """Of any name that starts like a monthly or daily dump's, such as RC_2020-02.zst.part."""
    return dated["month"] if (dated := re.match(_DATED, name.lower())) else None


def days_in_name(name: str) -> list[date]:
    named = _NAMED.fullmatch(re.sub(r"\.\d+$", "", name.lower()))  # wget numbers its copies
    if not named or not named["month"]:
        return []
    return [day for day in month_days(named["month"]) if named["day"] in (None, f"{day:%d}")]
