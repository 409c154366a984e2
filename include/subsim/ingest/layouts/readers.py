"""A reader for each format. Each gives one row for every row of the file, in our column names.

A `fault` column says why a row could not be read. Values are as the file has them.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any, BinaryIO, NamedTuple

import msgspec
import polars as pl

from subsim.ingest.decoding import COPY_AGAIN, BadDump, unpack, whole_lines
from subsim.ingest.layouts import csv_text, json_text, parquet
from subsim.ingest.layouts.json_rows import LineParser, count_lines
from subsim.ingest.layouts.layout import Format, Layout

CSV_ROWS = 2048  # at a time
# Rows of JSON need not all have the same fields, so these are looked for even if not yet seen.
USUAL_FIELDS = ("id", "author", "body", "distinguished", "title", "selftext", "over_18")


class Piece(NamedTuple):
    """Some rows in a run. A task that leaves them to another need not parse them."""

    n_rows: int
    parse: Callable[[], pl.DataFrame]
    share_read: float  # of the file, so far


def ahead[Item](items: Iterator[Item], depth: int) -> Generator[Item]:
    """Make the items in another thread, up to `depth` before they are needed."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item


def _share_read(file: BinaryIO) -> float:
    return file.tell() / os.fstat(file.fileno()).st_size


def _line_parser(layout: Layout) -> LineParser:
    usual = USUAL_FIELDS if layout.kind != "subreddits" else ()
    paths = {ours: layout.contents.options["fields"][name] for ours, name in layout.columns.items()}
    taken = {path[0] for path in paths.values()}
    return LineParser({n: (n,) for n in (*usual, "subsim_sample") if n not in taken} | paths)


def _json_lines(file: BinaryIO, layout: Layout) -> Generator[Piece]:
    parser = _line_parser(layout)

    def parse(block: bytes) -> pl.DataFrame:
        rows = parser.parse(block)
        unfinished = block.startswith(b"{") and not block.endswith(b"\n")
        if unfinished and rows["fault"][0] == "bad_json":
            raise BadDump(f"is cut short in its last line. {COPY_AGAIN}")
        return rows

    blocks = whole_lines(unpack(file, layout.contents.codec))
    yield from ahead(
        (Piece(count_lines(b), partial(parse, b), _share_read(file)) for b in blocks), 4
    )


def _json_document(file: BinaryIO, layout: Layout) -> Generator[Piece]:
    parser, chunks = _line_parser(layout), unpack(file, layout.contents.codec)
    encode = msgspec.json.Encoder(decimal_format="number").encode_lines
    for rows in json_text.rows_in_document(chunks, layout.contents.options["place"]):
        if rows:
            yield Piece(len(rows), partial(parser.parse, encode(rows)), _share_read(file))


def _csv(file: BinaryIO, layout: Layout) -> Generator[Piece]:
    pick = itemgetter(*map(layout.contents.found.index, layout.columns.values()))
    no_cells = (None,) * len(layout.columns)

    def parse(picked: list[Any]) -> pl.DataFrame:
        cells = zip(*[no_cells if type(row) is str else row for row in picked], strict=True)
        faults = [row if type(row) is str else None for row in picked]
        columns = dict(zip(layout.columns, cells, strict=True)) | {"fault": faults}
        return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))

    chunks = ahead(unpack(file, layout.contents.codec), 2)
    rows = csv_text.split_rows(chunks, **layout.contents.options)
    while picked := [row if type(row) is str else pick(row) for row in islice(rows, CSV_ROWS)]:
        yield Piece(len(picked), partial(parse, picked), _share_read(file))


def _parquet(file: BinaryIO, layout: Layout) -> Generator[Piece]:
    for table, share in parquet.batches(file, list(layout.columns.values())):
        rows = pl.DataFrame({ours: table[name] for ours, name in layout.columns.items()})
        yield Piece(len(rows), rows.clone, share)


READERS: dict[Format, Callable[[BinaryIO, Layout], Generator[Piece]]] = {
    "JSON Lines": _json_lines,
    "JSON": _json_document,
    "CSV": _csv,
    "Parquet": _parquet,
}
