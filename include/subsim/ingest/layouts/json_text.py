"""Finding the rows in JSON: one on each line, in an array, or in a listing from Reddit's API."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import ijson

from subsim.column_names import match_columns
from subsim.ingest.decoding import COPY_AGAIN, MAX_LINE, BadDump
from subsim.ingest.layouts.layout import IsData

Fields = dict[str, tuple[str, ...]]  # the path to each, by its name
FIRST_ROWS = 100
PIECE = 1 << 16  # bytes parsed at a time
BY_COLUMN = re.compile(rb'\s*\{\s*"([^"]+)"\s*:\s*\{\s*"0"\s*:')  # pandas' default


def _fields(rows: list[dict[str, Any]]) -> Fields:
    """An object stands for its own fields."""
    objects = [(name, value) for row in rows for name, value in row.items() if type(value) is dict]
    parents = {name for name, _ in objects}
    flat = {name: (name,) for name in dict.fromkeys(chain(*rows)) if name not in parents}
    return flat | {f"{name}.{child}": (name, child) for name, value in objects for child in value}


def fields_in_lines(head: bytes) -> Fields:
    """The fields of the first lines that are each a JSON object."""
    rows = []
    for line in head.split(b"\n", FIRST_ROWS)[:FIRST_ROWS]:
        with suppress(ValueError, RecursionError):
            rows += [json.loads(line)] if line.lstrip().startswith(b"{") else []
    return _fields(rows)


def _unwrapped(value: Any) -> Iterator[Any]:
    """The API wraps each row as a "thing", and puts its replies inside it."""
    if not (isinstance(value, dict) and "kind" in value and isinstance(value.get("data"), dict)):
        yield value
        return
    data = value["data"]
    replies = data.pop("replies", None)
    if value["kind"] not in ("Listing", "more"):
        yield data
    inside = data.get("children", []) if value["kind"] == "Listing" else [replies] * bool(replies)
    yield from chain.from_iterable(map(_unwrapped, inside))


def rows_in_document(chunks: Iterable[bytes], prefix: str) -> Iterator[list[Any]]:
    """The values at `prefix`, as ijson writes a path, some at a time."""
    values = ijson.sendable_list()
    parser = ijson.items_coro(values, prefix, multiple_values=True, use_float=True)
    since_row = at = 0
    for chunk in chunks:
        chunk = chunk if at else chunk.removeprefix(codecs.BOM_UTF8)
        for start in range(0, len(chunk), PIECE):
            try:
                parser.send(chunk[start : start + PIECE])
            except (ijson.JSONError, UnicodeDecodeError) as error:
                cause = str(error).splitlines()[0].rstrip(".")
                raise BadDump(
                    f"is not valid JSON ({cause}) after byte {at + start:,}. {COPY_AGAIN}"
                ) from None
            since_row = 0 if values else since_row + PIECE
            if since_row > MAX_LINE:
                raise BadDump(f"has a row over {MAX_LINE >> 20} MiB, which no comment needs.")
            yield [row for value in values for row in _unwrapped(value)]
            values.clear()
        at += len(chunk)
    try:
        parser.close()
    except ijson.JSONError:
        raise BadDump(f"is cut short. {COPY_AGAIN}") from None


def _first_fields(head: bytes, prefix: str) -> Fields:
    rows = []
    with suppress(BadDump):  # the head is cut off anywhere
        for row in islice(chain.from_iterable(rows_in_document([head], prefix)), FIRST_ROWS):
            rows += [row] if isinstance(row, dict) else []
    return _fields(rows)


def find_rows(head: bytes, is_data: IsData) -> tuple[Fields, str] | None:
    """The rows' fields and their prefix. They are the top values, or the first array of objects."""
    prefixes = [""]
    with suppress(ijson.JSONError, UnicodeDecodeError):
        for prefix, event, _ in ijson.parse(head, multiple_values=True):
            if event == "start_map" and prefix.rpartition(".")[2] == "item":
                prefixes.insert(0, prefix)
                break
    found = [(_first_fields(head, prefix), prefix) for prefix in prefixes]
    if rows := next((each for each in found if is_data(each[0])), None):
        return rows
    keys = {key.decode(errors="replace") for key in re.findall(rb'"([^"]{1,40})"\s*:', head)}
    if BY_COLUMN.match(head) or {"body", "subreddit"} <= match_columns(keys).keys():
        raise BadDump(
            "is JSON that does not list its comments one by one. Save it as JSON Lines; in pandas "
            "that is to_json(path, orient='records', lines=True)."
        )
    return found[0] if len(found) > 1 and found[0][0] else None
