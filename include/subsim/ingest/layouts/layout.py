"""How one file is to be read, as its first rows show."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from subsim.column_names import KNOWN_NAMES
from subsim.dump_names import DumpKind
from subsim.ingest.decoding import BadDump
from subsim.messages import some

Format = Literal["JSON Lines", "JSON", "CSV", "Parquet"]
IsData = Callable[[Collection[str]], bool]  # whether these are the columns of Reddit data
REQUIRED: dict[DumpKind, tuple[str, ...]] = {
    "comments": ("subreddit", "body", "created_utc"),
    "submissions": ("subreddit", "created_utc"),
    "subreddits": (),
}
IN_LINK = ("id", "subreddit")


class OtherContent(BadDump):
    """The file is not Reddit data. In a folder it is passed over, unless named as a dump."""


class Contents(NamedTuple):
    format: Format
    found: list[str]  # the file's columns; a nested one is written parent.child
    options: dict[str, Any]  # for the format's reader
    codec: str = ""


@dataclass(frozen=True)
class Layout:
    contents: Contents
    kind: DumpKind
    columns: dict[str, str]  # ours: theirs
    chosen: dict[str, str]  # those of `columns` that the setting chose
    from_path: dict[str, str]  # what only its path tells: its kind, or its subreddit or author

    def has(self, ours: str) -> bool:
        in_link = ours in IN_LINK and "link" in self.columns
        return ours in self.columns or ours in self.from_path or in_link

    @property
    def makes_ids(self) -> bool:
        """Reddit's own JSON Lines always have ids, so there a line without one is damaged."""
        return self.contents.format != "JSON Lines" or "id" not in self.columns

    @property
    def may_hide_comments(self) -> bool:
        """Rows of JSON need not be alike, so comments can follow a first run of submissions."""
        is_json = self.contents.format in ("JSON", "JSON Lines")
        return is_json and self.kind == "submissions" and not self.has("body")

    @property
    def is_wanted(self) -> bool:
        """Whether a file with an ordinary name is taken for Reddit data that subsim uses."""
        if self.kind == "submissions":
            return (self.has("over_18") or self.may_hide_comments) and not self.refusal
        signs = sum(map(self.has, ("id", "subreddit", "author", "created_utc")))
        if self.has("body"):
            return signs >= 1
        return self.kind == "subreddits" or (self.has("subreddit") and signs >= 3)

    @property
    def refusal(self) -> str | None:
        """Why the file cannot be read, to follow its name in a message."""
        if not (missing := [ours for ours in REQUIRED[self.kind] if not self.has(ours)]):
            return None
        setting = ",".join(f"{ours}=COLUMN" for ours in missing)
        folder = " If it is all one subreddit, put it in a folder named subreddit=NAME instead."
        return (
            f"has no column for {' or '.join(missing)}. Its columns are: "
            f"{some(self.contents.found, 40)}. Name the right one in the `columns` setting, as "
            f"{setting}.{folder if 'subreddit' in missing else ''}"
        )

    def origin(self, ours: str) -> str:
        """Where one of our columns comes from, in words."""
        if ours in self.columns:
            return self.columns[ours]
        if ours in self.from_path:
            return f"the folder's name ({self.from_path[ours]})"
        if self.has(ours):
            return f"the address in {self.columns['link']}"
        return "made from each row's content" if ours == "id" else "none"

    def origins(self) -> dict[str, str]:
        always = ("id", "author", *REQUIRED[self.kind]) if self.kind != "subreddits" else ()
        shown = (ours for ours in KNOWN_NAMES if ours in always or ours in self.columns)
        return {ours: self.origin(ours) for ours in shown}
