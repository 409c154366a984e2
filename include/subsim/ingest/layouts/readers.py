"""A reader for each format. Each gives one row for every row of the file, in our column names.

A `fault` column says why a row could not be read. Values are as the file has them.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from operator import itemgetter
from typing import BinaryIO

import msgspec
import polars as pl

from subsim.ingest.decoding import COPY_AGAIN, BadDump, unpack, whole_lines
from subsim.ingest.layouts import csv_text, json_text, parquet
from subsim.ingest.layouts.json_rows import LineParser
from subsim.ingest.layouts.layout import Format, Layout

# Each time with the share of the file read so far.
Rows = Generator[tuple[pl.DataFrame, float]]

CSV_ROWS = 2048  # at a time
# Rows of JSON need not all have the same fields, so these are looked for even if not yet seen.
USUAL_FIELDS = ("id", "author", "body", "distinguished", "title", "selftext", "over_18")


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


def _json_lines(file: BinaryIO, layout: Layout) -> Rows:
    parser = _line_parser(layout)
    for block in ahead(whole_lines(unpack(file, layout.contents.codec)), 4):
        rows = parser.parse(block)
        unfinished = block.startswith(b"{") and not block.endswith(b"\n")
        if unfinished and rows["fault"][0] == "bad_json":
            raise BadDump(f"is cut short in its last line. {COPY_AGAIN}")
        yield rows, _share_read(file)


def _json_document(file: BinaryIO, layout: Layout) -> Rows:
    parser, encode = (
        _line_parser(layout),
        msgspec.json.Encoder(decimal_format="number").encode_lines,
    )
    for rows in json_text.rows_in_document(
        unpack(file, layout.contents.codec), layout.contents.options["place"]
    ):
        if rows:
            yield parser.parse(encode(rows)), _share_read(file)


def _csv(file: BinaryIO, layout: Layout) -> Rows:
    pick, schema = (
        itemgetter(*map(layout.contents.found.index, layout.columns.values())),
        list(layout.columns),
    )
    rows = csv_text.split_rows(
        ahead(unpack(file, layout.contents.codec), 2), **layout.contents.options
    )
    no_cells = (None,) * len(schema)
    while picked := [row if type(row) is str else pick(row) for row in islice(rows, CSV_ROWS)]:
        cells = zip(*[no_cells if type(row) is str else row for row in picked], strict=True)
        faults = [row if type(row) is str else None for row in picked]
        columns = dict(zip(schema, cells, strict=True)) | {"fault": faults}
        yield pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), _share_read(file)


def _parquet(file: BinaryIO, layout: Layout) -> Rows:
    for table, share in parquet.batches(file, list(layout.columns.values())):
        columns = {ours: table[name] for ours, name in layout.columns.items()}
        yield pl.DataFrame(columns), share


READERS: dict[Format, Callable[[BinaryIO, Layout], Rows]] = {
    "JSON Lines": _json_lines,
    "JSON": _json_document,
    "CSV": _csv,
    "Parquet": _parquet,
}
