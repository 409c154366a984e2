"""Count repeated keys within files and across them, without holding a whole table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from subsim.store.files import scan

ROWS_AT_ONCE = 10_000_000


@dataclass(frozen=True)
class Span:
    """The least and greatest value of each key column in one file. Nulls are left out."""

    file: Path
    rows: int
    low: dict[str, Any]
    high: dict[str, Any]


def repeats(rows: pl.DataFrame) -> int:
    """Rows that equal an earlier one."""
    hashes = np.sort(rows.hash_rows().to_numpy())
    # Sorting hashes is several times quicker than comparing text, which only has to confirm.
    return rows.height - rows.n_unique() if (hashes[1:] == hashes[:-1]).any() else 0


def overlapping(spans: list[Span], key: list[str]) -> list[list[Span]]:
    """Groups of two or more files, such that files of different groups cannot share a key."""
    if len(spans) < 2:
        return []
    for column in key:
        if any(span.low[column] is None for span in spans):
            continue
        groups: list[list[Span]] = []
        reach = None
        for span in sorted(spans, key=lambda span: span.low[column]):
            if reach is None or span.low[column] > reach:
                groups.append([])
                reach = span.high[column]
            groups[-1].append(span)
            reach = max(reach, span.high[column])
        if len(groups) > 1:
            return [part for group in groups for part in overlapping(group, key)]
    return [spans]


def repeats_across(spans: list[Span], key: list[str]) -> int:
    """Keys that a file shares with an earlier one, counted in slices that fit in memory."""
    slices = sum(span.rows for span in spans) // ROWS_AT_ONCE + 1
    found = 0
    for number in range(slices):
        in_slice = pl.struct(key).hash() % slices == number
        parts = [scan([span.file]).select(key).filter(in_slice).unique() for span in spans]
        found += repeats(pl.concat(part.collect() for part in parts))
    return found
