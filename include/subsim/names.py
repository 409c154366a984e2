"""Subreddit and author names as people type them."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from subsim.errors import SubsimError, raise_if_transient

NameKind = Literal["subreddit", "author"]

DELETED = "[deleted]"  # the author of a comment that has none

_PREFIX = {"subreddit": "r", "author": "u|user"}
_NAME = re.compile(r"[\w.:-]+|\[deleted\]")


def clean_name(typed: str, kind: NameKind = "subreddit") -> str:
    """`Python`, `r/Python`, `/r/python/` and the page's URL all give `python`."""
    # Text copied from a page brings Markdown's escapes and zero-width spaces with it.
    text = re.sub(r"[\\\u200b]", "", typed).strip().lower().removeprefix("@")
    prefixed = re.fullmatch(
        rf"(?:[\w.:/-]*?/)??(?:{_PREFIX[kind]})/ ?([^/?#\s]+)([/?#][^\s,;]*)?", text
    )
    return prefixed[1] if prefixed else text


def read_names(path: Path, kind: NameKind) -> list[str]:
    """The sorted, distinct names in a file with one a line. A line starting with `#` is a note."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise SubsimError(f"{path} is not UTF-8 text. Save it as UTF-8, one name a line.") from None
    except OSError as error:
        raise_if_transient(error, path)
        raise SubsimError(f"Cannot read the {kind} list {path}: {error.strerror}.") from None
    return parse_names(_name_column(lines, kind), kind, str(path))


def _name_column(lines: list[str], kind: NameKind) -> list[str]:
    """Of a table whose header has such a column. Any other lines are left as they are."""
    for delimiter in ",;\t":
        header = [
            cell.strip().lower() for cell in next(csv.reader(lines[:1], delimiter=delimiter), [])
        ]
        if len(header) > 1 and kind in header:
            at = header.index(kind)
            return ["".join(row[at : at + 1]) for row in csv.reader(lines, delimiter=delimiter)]
    return lines


def parse_names(lines: Iterable[str], kind: NameKind, origin: str) -> list[str]:
    names = set()
    for number, line in enumerate(lines, 1):
        # Spreadsheets add quotes, and separators for empty cells.
        cell = line.strip().strip(",;\t ").strip("\"'")
        heading = number == 1 and cell.lower() in (kind, f"{kind}s")
        if not cell or cell.startswith("#") or heading:
            continue
        name = clean_name(cell, kind)
        if not _NAME.fullmatch(name):
            raise SubsimError(
                f"{origin}, line {number}: {line.strip()[:60]!r} is not one {kind} name. "
                "Put one name on each line, and start other lines with #."
            )
        names.add(name)
    return sorted(names)
