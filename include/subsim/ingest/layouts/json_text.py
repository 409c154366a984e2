"""Finding the rows in JSON: one on each line, in arrays, or in a listing from Reddit's API."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, Literal

import ijson

from subsim.column_names import match_columns
from subsim.ingest.decoding import COPY_AGAIN, MAX_LINE, BadDump
from subsim.ingest.layouts.layout import Contents, IsData, OtherContent

Fields = dict[str, tuple[str, ...]]  # the path to each, by its name
# Where a document's rows are: they are its top values, a top array's items, or any array's.
Place = Literal["", "item", "arrays"]

FIRST_ROWS = 100
PIECE = 1 << 16  # bytes parsed at a time
NESTS = ("replies", "comments", "children")  # fields of a row that can hold further rows
BY_COLUMN = re.compile(rb'\s*\{\s*("[^"]+"\s*:\s*\{\s*"0"\s*:|"columns"\s*:\s*\[.*"data")', re.S)
AS_LINES = "Save it as JSON Lines; in pandas that is to_json(path, orient='records', lines=True)."


def _fields(rows: list[dict[str, Any]]) -> Fields:
    """An object stands for its own fields."""
    objects = [(name, value) for row in rows for name, value in row.items() if type(value) is dict]
    parents = {name for name, _ in objects}
    flat = {name: (name,) for name in dict.fromkeys(chain(*rows)) if name not in parents}
    return flat | {f"{name}.{child}": (name, child) for name, value in objects for child in value}


def _rows_in(value: Any, subreddit: Any = None) -> Iterator[Any]:
    """A row, and then the comments that are nested in it. The API wraps each as a "thing"."""
    if isinstance(value, list):
        yield from chain.from_iterable(_rows_in(each, subreddit) for each in value)
    elif not isinstance(value, dict):
        yield value
    elif "kind" in value and isinstance(data := value.get("data"), dict):
        if value["kind"] != "more":
            yield from _rows_in(data.get("children", data), subreddit)
    else:
        if subreddit:
            value.setdefault("subreddit", subreddit)
        nested = [value.pop(name) for name in NESTS if _holds_rows(value.get(name))]
        yield value
        yield from _rows_in(nested, value.get("subreddit"))


def _holds_rows(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], dict)
    return isinstance(value, dict) and "kind" in value


class _ArrayItems(list[Any]):
    """Takes ijson's events, and keeps every object that is in an array."""

    def __init__(self) -> None:
        self._arrays = 0
        self._builder: Any = None

    def send(self, event: tuple[str, Any]) -> None:
        name = event[0]
        if not self._builder and name == "start_map" and self._arrays:
            self._builder, self._maps = ijson.ObjectBuilder(), 0
        if not self._builder:
            self._arrays += (name == "start_array") - (name == "end_array")
            return
        self._builder.event(*event)
        self._maps += (name == "start_map") - (name == "end_map")
        if not self._maps:
            self.append(self._builder.value)
            self._builder = None


def rows_in_document(chunks: Iterable[bytes], place: Place) -> Iterator[list[Any]]:
    """Some at a time."""
    if place == "arrays":
        parser = ijson.basic_parse_coro(values := _ArrayItems(), multiple_values=True)
    else:
        parser = ijson.items_coro(values := ijson.sendable_list(), place, multiple_values=True)
    since_row = at = 0
    for chunk in chunks:
        chunk = chunk if at else chunk.removeprefix(codecs.BOM_UTF8)
        for start in range(0, len(chunk), PIECE):
            try:
                parser.send(chunk[start : start + PIECE])
            except (ijson.JSONError, UnicodeDecodeError) as error:
                cause = (
                    " ".join(str(error).split()).rstrip(" ^").removesuffix("(right here) ------")
                )
                raise BadDump(
                    f"is not valid JSON, after byte {at + start:,}: {cause[:160].strip()}. If it "
                    f"has NaN or half an emoji, JSON Lines can hold those. {AS_LINES}"
                ) from None
            since_row = 0 if values else since_row + PIECE
            if since_row > MAX_LINE:
                raise BadDump(f"has a row over {MAX_LINE >> 20} MiB, which no comment needs.")
            yield list(_rows_in(values))
            values.clear()
        at += len(chunk)
    try:
        parser.close()
    except ijson.JSONError:
        raise BadDump(f"is cut short. {COPY_AGAIN}") from None


def _first_lines(head: bytes) -> list[dict[str, Any]]:
    rows = []
    for line in head.split(b"\n", FIRST_ROWS)[:FIRST_ROWS]:
        with suppress(ValueError, RecursionError):
            rows += [json.loads(line)] if line.lstrip().startswith(b"{") else []
    return rows


def _first_rows(head: bytes, place: Place) -> tuple[list[dict[str, Any]], BadDump | None]:
    """With the fault, if there is one, that comes before any row."""
    rows: list[dict[str, Any]] = []
    try:
        for row in islice(chain.from_iterable(rows_in_document([head], place)), 10 * FIRST_ROWS):
            rows += [row] if isinstance(row, dict) else []
    except BadDump as fault:  # the head is cut off anywhere
        return rows, None if rows or "cut short" in str(fault) else fault
    return rows, None


def as_lines(fields: Fields) -> Contents:
    return Contents("JSON Lines", list(fields), {"fields": fields})


def describe(head: bytes, is_data: IsData) -> Contents | None:
    lines = _first_lines(head) if not head.lstrip().startswith(b"[") else []
    in_lines = _fields(lines)
    if (
        head.count(b"{") == 1
        and is_data(in_lines)
        and not {"body", "title", "over_18"} & match_columns(in_lines).keys()
    ):
        raise OtherContent("is one JSON object, and not a comment.")
    if is_data(in_lines) and not any(_holds_rows(row.get(n)) for row in lines for n in NESTS):
        return as_lines(in_lines)
    if head.lstrip().startswith((b"{", b"[")) and (document := _document(head, is_data)):
        return document
    return as_lines(in_lines) if in_lines else None


def _document(head: bytes, is_data: IsData) -> Contents | None:
    places: tuple[Place, ...] = ("item",) if head.lstrip().startswith(b"[") else ("", "arrays")
    found, fault = [], None
    for place in places:
        rows, fault = _first_rows(head, place)
        fields = _fields(rows)
        found.append(Contents("JSON", list(fields), {"fields": fields, "place": place}))
    usable = [each for each in found if is_data(each.found)]
    with_text = [each for each in usable if "body" in match_columns(each.found)]
    if usable:
        # Arrays are streamed, where a top value would have to fit in memory.
        is_wrapped = head.count(b'"Listing"', 0, 200)
        return (with_text or usable)[-1 if is_wrapped else 0]
    keys = Counter(re.findall(rb'(?<!\\)"(\w{1,40})"\s*:', head))
    repeated = match_columns(key.decode() for key, count in keys.items() if count >= 5)
    if "body" in repeated and len(repeated) > 1:
        raise fault or BadDump(f"is JSON whose comments are not in an array. {AS_LINES}")
    if BY_COLUMN.match(head):
        raise BadDump(f"is JSON that is saved by column. {AS_LINES}")
    return next((each for each in reversed(found) if each.found), None)
