"""The names that people give to the columns of Reddit's data, and which of ours each one is."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

# Ours, then theirs, the most telling first. Case, spaces and punctuation do not matter. Any of them
# with "comment" in front comes before all, since a table may also have the columns of the post.
KNOWN_NAMES = {
    "id": "id",
    "subreddit": "subreddit subreddit_name subreddit_name_prefixed meta.subreddit community_name",
    "author": "commenter author author_name speaker username user",
    "body": "body comment text content",
    "created_utc": "created_utc timestamp utc_datetime_str created_at created created_time "
    "datetime date time",
    "link": "permalink link url",  # read for a missing id or subreddit
    "distinguished": "distinguished",
    "type": "type data_type",  # "comment" or "post", in a file that has both
    # Of submissions.
    "title": "title",
    "selftext": "selftext",
    "over_18": "over_18 nsfw is_nsfw",
}
SUBREDDIT_METADATA = {"subreddit": "display_name", "over_18": "over18"}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


_KNOWN = {
    ours: [prefix + plain(name) for prefix in ("comment", "") for name in theirs.split()]
    for ours, theirs in KNOWN_NAMES.items()
}
_KNOWN["type"].remove("commenttype")  # a field of Reddit's own, with another meaning


def chosen_columns(found: Iterable[str], setting: Mapping[str, str]) -> dict[str, str]:
    """The part of the `columns` setting that a file has, in the file's own spelling."""
    spelt = {plain(name): name for name in reversed(list(found))}
    return {ours: spelt[plain(name)] for ours, name in setting.items() if plain(name) in spelt}


def match_columns(found: Iterable[str], chosen: Mapping[str, str] = {}) -> dict[str, str]:
    """For each of our columns that a file has, the file's name for it."""
    free = {plain(name): name for name in reversed(list(found)) if name not in chosen.values()}
    known = {ours: [free[name] for name in names if name in free] for ours, names in _KNOWN.items()}
    return {ours: names[0] for ours, names in known.items() if names} | dict(chosen)
