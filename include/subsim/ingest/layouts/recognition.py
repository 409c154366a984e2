"""Telling what a file is from its first bytes. This imports nothing heavy for text formats."""

import codecs
import re
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

from subsim.column_names import SUBREDDIT_METADATA, chosen_columns, match_columns
from subsim.dump_names import DumpKind, is_dump_name, kind_in_name
from subsim.errors import raise_if_transient
from subsim.ingest.decoding import CODECS, COPY_AGAIN, BadDump, codec_of, unpack
from subsim.ingest.layouts import csv_text, json_text
from subsim.ingest.layouts.layout import Format, IsData, Layout

Described = tuple[Format, list[str], dict[str, Any]]  # with its columns and its reader's options

HEAD = 1 << 20  # bytes, once unpacked
READS = "subsim reads JSON Lines, JSON arrays, Reddit API listings, CSV with a header, and Parquet."
DUMP_FIELDS = ("id", "subreddit", "author", "body", "created_utc")
ARCHIVES = {"a zip or Excel file": rb"PK\x03\x04", "a tar archive": rb"(?s).{257}ustar"}
# A file with one of these suffixes, and none of the content that goes with it, is damaged.
DATA_SUFFIXES = (*CODECS, ".parquet", ".jsonl", ".ndjson")


class OtherContent(BadDump):
    """The file is not Reddit data. In a folder it is passed over, unless named as a dump."""


def recognise(path: Path, setting: Mapping[str, str]) -> Layout:
    """`setting` is the `columns` setting. The layout may still lack a column: see its `refusal`."""
    try:
        with path.open("rb") as file:
            codec = codec_of(file)
            format_, found, options = _format(path, file, codec, setting)
    except OSError as error:
        raise_if_transient(error, path)
        raise BadDump(f"cannot be read: {error.strerror}.") from None
    chosen = chosen_columns(found, setting)
    columns = match_columns(found, chosen)
    if "body" not in columns and len(metadata := chosen_columns(found, SUBREDDIT_METADATA)) == 2:
        return Layout(format_, codec, "subreddits", found, metadata, {}, {}, options)
    if {"id", "subreddit"} <= columns.keys():
        columns.pop("link", None)
    if {"conversation_id", "root"} & set(found):  # ConvoKit, where a submission replies to nothing
        columns |= chosen_columns(found, {"reply_to": "reply-to"})
    kind, from_folders = _kind(path.name, columns), _from_folders(path, setting)
    return Layout(format_, codec, kind, found, columns, chosen, from_folders, options)


def _from_folders(path: Path, setting: Mapping[str, str]) -> dict[str, str]:
    """Spark and pandas move a column that they partition by into folders such as subreddit=name."""
    pairs = [folder.partition("=") for folder in path.parent.parts if "=" in folder]
    values = {name: unquote(value) for name, _, value in pairs}
    columns = match_columns(values, chosen_columns(values, setting))
    return {
        ours: "" if values[name] == "__HIVE_DEFAULT_PARTITION__" else values[name]
        for ours, name in columns.items()
        if ours in ("subreddit", "author")
    }


def _kind(name: str, columns: Mapping[str, str]) -> DumpKind:
    """The name decides only where the columns would fit both kinds, or neither."""
    titled = "title" in columns or "selftext" in columns
    if "body" not in columns:
        return "submissions" if titled else kind_in_name(name)
    return kind_in_name(name) if titled or "over_18" in columns else "comments"


def _head(file: BinaryIO, codec: str) -> bytes:
    head = b""
    with closing(unpack(file, codec)) as chunks:
        for chunk in chunks:
            if len(head := head + chunk) >= HEAD:
                break
    return head[:HEAD].removeprefix(codecs.BOM_UTF8)


def _format(path: Path, file: BinaryIO, codec: str, setting: Mapping[str, str]) -> Described:
    if ".zst_blocks" in path.suffixes:
        raise BadDump("is in the .zst_blocks format. Download the .zst file of the same month.")
    head = _head(file, codec)
    if head.startswith(b"PAR1"):
        if codec:
            raise BadDump(f"is Parquet packed as {codec}. Unpack it.")
        from subsim.ingest.layouts.parquet import column_names

        if found := column_names(file):
            return "Parquet", found, {}
        raise OtherContent("has no rows.")
    for what, start in ARCHIVES.items():
        if re.match(start, head):
            raise OtherContent(f"is {what}. Unpack it, or save it as CSV.")

    def is_data(names: Collection[str]) -> bool:
        metadata = chosen_columns(names, SUBREDDIT_METADATA)
        return len(match_columns(names, chosen_columns(names, setting)) | metadata) >= 2

    # NULs are dropped so that text in UTF-16 is known for what it is.
    text = head.translate(None, b"\0").lstrip(b"\xff\xfe")
    described = _text_format(text, is_data)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        error = BadDump if described and is_data(described[1]) else OtherContent
        raise error("is in UTF-16. Save it as UTF-8.")
    if described:
        return described
    must_be_data = is_dump_name(path.name) or (path.suffix.lower() in DATA_SUFFIXES and not codec)
    if must_be_data and head.startswith(b"{"):  # its first line is very long, or is broken
        return _as_lines({name: (name,) for name in DUMP_FIELDS})
    raise _why_unknown(path.suffix.lower(), codec, head, must_be_data)


def _as_lines(fields: json_text.Fields) -> Described:
    return "JSON Lines", list(fields), {"fields": fields}


def _text_format(text: bytes, is_data: IsData) -> Described | None:
    in_lines = json_text.fields_in_lines(text)
    if is_data(in_lines) and not text.lstrip().startswith(b"["):
        return _as_lines(in_lines)
    if text.lstrip().startswith((b"{", b"[")) and (document := json_text.find_rows(text, is_data)):
        fields, prefix = document
        return "JSON", list(fields), {"fields": fields, "prefix": prefix}
    if in_lines:
        return _as_lines(in_lines)
    if table := csv_text.find_header(text, is_data):
        return "CSV", *table
    return None


def _why_unknown(suffix: str, codec: str, head: bytes, must_be_data: bool) -> BadDump:
    if not head.strip():
        return (BadDump if must_be_data else OtherContent)(f"is empty. {COPY_AGAIN}")
    if head.startswith(bytes(64)) and (must_be_data or suffix in (".csv", ".json")):
        return BadDump(f"has a zeroed stretch at its start. {COPY_AGAIN}")
    if suffix in (*CODECS, ".parquet") and not codec:
        return BadDump(f"is damaged: it does not start as a {suffix} file does. {COPY_AGAIN}")
    return (BadDump if must_be_data else OtherContent)(
        f"holds no comments that can be read. {READS}"
    )
