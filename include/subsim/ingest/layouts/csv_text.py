"""Finding the header of a CSV file, and splitting the rest into rows."""

import codecs
import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from subsim.ingest.decoding import COPY_AGAIN, MAX_LINE, BadDump, whole_lines
from subsim.ingest.layouts.layout import IsData

HEADER_WITHIN = 10  # lines, as a title may stand above it
ESCAPES = (None, "\\")  # Spark writes \" where others write ""
ZEROED = bytes(64)


def find_header(head: bytes, is_data: IsData) -> tuple[list[str], dict[str, Any]] | None:
    """The columns and the reader's options. With no known name in sight, the first line's."""
    lines, headers = head.decode(errors="replace").encode().splitlines(keepends=True), []
    for number, line in enumerate(map(bytes.decode, lines[:HEADER_WITHIN])):
        with suppress(csv.Error):
            delimiter = csv.Sniffer().sniff(line[:4096], ",;\t|").delimiter
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            headers.append((names, {"delimiter": delimiter, "skip": number}))
    first = [each for each in headers if each[1]["skip"] == 0 and len(each[0]) > 1]
    for names, options in [each for each in headers if is_data(each[0])] + first:
        bad_rows = {escape: _count_bad(lines, options, escape) for escape in ESCAPES}
        return names, options | {"escapechar": min(ESCAPES, key=bad_rows.__getitem__)}
    return None


def _count_bad(lines: list[bytes], options: dict[str, Any], escape: str | None) -> int:
    bad = 0
    with suppress(BadDump):  # the head is cut off anywhere
        for row in split_rows([b"".join(lines)], **options, escapechar=escape):
            bad += row == "bad_csv"
    return bad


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
