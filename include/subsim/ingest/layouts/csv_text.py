"""Finding the header of a CSV file, and splitting the rest into rows."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from subsim.ingest.decoding import COPY_AGAIN, MAX_LINE, BadDump, whole_lines
from subsim.ingest.layouts.layout import Contents, IsData, OtherContent

HEADER_WITHIN = 10  # lines, as a title may stand above it
ESCAPES = (None, "\\")  # Spark writes \" where others write ""
A_TIME = re.compile(r"1\d{9}(\d{3})?(\.\d+)?$|20\d\d-\d\d-\d\d[ T]\d")
ZEROED = bytes(64)


def describe(head: bytes, is_data: IsData, named_as_csv: bool) -> Contents | None:
    """The header is the first line with known names. Failing that, it is the first line."""
    head = head.decode(errors="replace").encode()
    headers = []
    for number, line in enumerate(map(bytes.decode, head.splitlines()[:HEADER_WITHIN])):
        with suppress(csv.Error):
            delimiter = csv.Sniffer().sniff(line[:4096], ",;\t|").delimiter
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            headers.append(Contents("CSV", names, {"delimiter": delimiter, "skip": number}))
    first = (header for header in headers if header.options["skip"] == 0)
    header = next(chain((header for header in headers if is_data(header.found)), first), None)
    if header is None:
        return None
    if named_as_csv and len(header.found) > 3 and any(map(A_TIME.match, header.found)):
        raise BadDump("has no header. Add a first line that names its columns.")
    counts = {escape: _count_rows(head, header.options, escape) for escape in ESCAPES}
    escape = min(ESCAPES, key=lambda escape: counts[escape]["bad_csv"])
    rows = counts[escape]
    if not (rows["good"] or rows["bad_csv"] or rows["refused"]):
        raise OtherContent("has no rows.")
    # A script or a note can list the columns too, but no table follows.
    is_table = named_as_csv or rows["good"] > rows["bad_csv"]
    return header._replace(options=header.options | {"escapechar": escape}) if is_table else None


def _count_rows(head: bytes, options: dict[str, Any], escape: str | None) -> Counter[str]:
    rows: Counter[str] = Counter()
    try:
        for row in split_rows([head], **options, escapechar=escape):
            rows[row if isinstance(row, str) else "good"] += 1
    except BadDump:  # the head is cut off anywhere
        rows["refused"] += 1
    return rows


def split_rows(chunks: Iterable[bytes], skip: int, **dialect: Any) -> Iterator[list[str] | str]:
    """Each row as a spreadsheet numbers them: its cells, or else why it is not a row of data."""
    ends_in_newline = True

    def lines() -> Iterator[str]:
        nonlocal ends_in_newline
        for number, block in enumerate(whole_lines(chunks)):
            if ZEROED in block:
                raise BadDump(f"has a zeroed stretch. {COPY_AGAIN}")
            ends_in_newline = block.endswith((b"\n", b"\r"))
            block = block if number else block.removeprefix(codecs.BOM_UTF8)
            yield from map(bytes.decode, block.splitlines(keepends=True))

    csv.field_size_limit(MAX_LINE)
    # A lenient reader would let one stray quote swallow the rows after it, and not say so.
    reader = csv.reader(islice(lines(), skip, None), strict=True, skipinitialspace=True, **dialect)
    header: list[str] = []
    width, row, line = 0, header, 0
    yield from ["blank"] * skip
    while True:
        try:
            for row in reader:
                line = reader.line_num
                if not header:
                    header, width = row, len("\0".join(row).rstrip("\0").split("\0"))
                if row == header or not any(row):  # scripts that append repeat the header
                    yield "blank"
                else:
                    fits = len(row) == width or (len(row) > width and not any(row[len(header) :]))
                    yield row if fits else "bad_csv"
            if len(row) < width and any(row) and not ends_in_newline:
                raise BadDump(f"is cut short in its last line. {COPY_AGAIN}")
            return
        except UnicodeDecodeError:
            raise BadDump(
                f"is not in UTF-8: see line {skip + reader.line_num + 1:,}. Save it as UTF-8; in "
                "Excel that is CSV UTF-8."
            ) from None
        except csv.Error as error:
            if "end of data" in str(error):
                raise BadDump(
                    f"is cut short: it ends inside a quote that line {skip + line + 1:,} opens. "
                    f"{COPY_AGAIN}"
                ) from None
            yield from ["bad_csv"] * (reader.line_num - line)
            line = reader.line_num
