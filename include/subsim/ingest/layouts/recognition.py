"""Telling a file's format from its first bytes. This imports nothing heavy for text formats."""

import codecs
import re
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from subsim.column_names import SUBREDDIT_METADATA, chosen_columns, match_columns
from subsim.dump_names import is_dump_name
from subsim.errors import raise_if_transient
from subsim.ingest.decoding import CODECS, COPY_AGAIN, BadDump, codec_of, unpack
from subsim.ingest.layouts import csv_text, json_text
from subsim.ingest.layouts.layout import Contents, IsData, Layout, OtherContent
from subsim.ingest.layouts.meaning import layout_of

HEAD = 1 << 20  # bytes, once unpacked
READS = "subsim reads JSON Lines, JSON arrays, Reddit API listings, CSV with a header, and Parquet."
DUMP_FIELDS = ("id", "subreddit", "author", "body", "created_utc")
ARCHIVES = {"a zip or Excel file": rb"PK\x03\x04", "a tar archive": rb"(?s).{257}ustar"}
# A file with one of these suffixes, and none of the content that goes with it, is damaged.
DATA_SUFFIXES = (*CODECS, ".parquet", ".jsonl", ".ndjson")


def recognise(path: Path, setting: Mapping[str, str]) -> Layout:
    """`setting` is the `columns` setting. The layout may still lack a column: see its `refusal`."""

    def is_data(names: Collection[str]) -> bool:
        metadata = chosen_columns(names, SUBREDDIT_METADATA)
        return len(match_columns(names, chosen_columns(names, setting)) | metadata) >= 2

    if ".zst_blocks" in path.suffixes:
        raise BadDump("is in the .zst_blocks format. Download the .zst file of the same month.")
    try:
        with path.open("rb") as file:
            codec = codec_of(file)
            contents = _contents(path, file, codec, is_data)
    except OSError as error:
        raise_if_transient(error, path)
        raise BadDump(f"cannot be read: {error.strerror}.") from None
    return layout_of(path, contents._replace(codec=codec), setting)


def _head(file: BinaryIO, codec: str) -> bytes:
    head = b""
    with closing(unpack(file, codec)) as chunks:
        for chunk in chunks:
            if len(head := head + chunk) >= HEAD:
                break
    return head[:HEAD].removeprefix(codecs.BOM_UTF8)


def _contents(path: Path, file: BinaryIO, codec: str, is_data: IsData) -> Contents:
    head, suffix = _head(file, codec), path.suffix.lower()
    if head.startswith(b"PAR1"):
        if codec:
            raise BadDump(f"is Parquet packed as {codec}. Unpack it.")
        from subsim.ingest.layouts import parquet

        return parquet.describe(file)
    for what, start in ARCHIVES.items():
        if re.match(start, head):
            raise OtherContent(f"is {what}. Unpack it, or save it as CSV.")
    # NULs are dropped so that text in UTF-16 is known for what it is.
    text = head.translate(None, b"\0").lstrip(b"\xff\xfe")
    named_as_csv = bool({".csv", ".tsv"} & set(map(str.lower, path.suffixes)))
    contents = json_text.describe(text, is_data) or csv_text.describe(text, is_data, named_as_csv)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        error = BadDump if contents and is_data(contents.found) else OtherContent
        raise error("is in UTF-16. Save it as UTF-8.")
    if contents:
        return contents
    must_be_data = is_dump_name(path.name) or (suffix in DATA_SUFFIXES and not codec)
    if must_be_data and head.startswith(b"{"):  # its first line is very long, or is broken
        return json_text.as_lines({name: (name,) for name in DUMP_FIELDS})
    raise _why_unknown(suffix, codec, head, must_be_data)


def _why_unknown(suffix: str, codec: str, head: bytes, must_be_data: bool) -> BadDump:
    error = BadDump if must_be_data else OtherContent
    if not head.strip():
        return error(f"is empty. {COPY_AGAIN}")
    if head.startswith(bytes(64)) and (must_be_data or suffix in (".csv", ".json")):
        return BadDump(f"has a zeroed stretch at its start. {COPY_AGAIN}")
    if suffix in (*CODECS, ".parquet") and not codec:
        return BadDump(f"is damaged: it does not start as a {suffix} file does. {COPY_AGAIN}")
    return error(f"holds no comments that can be read. {READS}")
