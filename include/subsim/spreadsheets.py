"""CSV in which text stays text when a spreadsheet opens it."""

import csv
from collections.abc import Iterable
from typing import Any, TextIO


def _cell(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r", "\n"))
    return f"'{value}" if is_formula else value


def write_csv(file: TextIO, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(file)
    writer.writerow(header)
    writer.writerows(map(_cell, row) for row in rows)
