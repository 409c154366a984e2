"""CSV in which text stays text when a spreadsheet opens it."""

import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv


def _safe(column: pa.Array) -> pa.Array:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if pa.types.is_list(column.type):
        numbers = pc.binary_join(column.cast(pa.list_(pa.string())), ",")
        return pc.binary_join_element_wise("[", numbers, "]", "")
    if column.type in (pa.string(), pa.large_string()):
        return pc.replace_substring_regex(column, r"^([=+\-@\t\r\n])", r"'\1", max_replacements=1)
    return column


def write_csv(file: BinaryIO, batches: Iterable[pa.RecordBatch]) -> None:
    for number, batch in enumerate(batches):
        safe = pa.record_batch(list(map(_safe, batch.columns)), batch.schema.names)
        csv.write_csv(
            safe, file, csv.WriteOptions(include_header=not number, quoting_header="none")
        )


def save_csv(path: Path, batches: Iterable[pa.RecordBatch]) -> None:
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # or Excel takes the text for the machine's own encoding
        write_csv(file, batches)
