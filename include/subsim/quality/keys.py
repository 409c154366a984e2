"""Find repeated keys within files and across them, without holding a whole table."""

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


def has_repeats(rows: pl.DataFrame) -> bool:
    hashes = np.sort(rows.hash_rows().to_numpy())
    # Sorting hashes is several times quicker than comparing text, which only has to confirm.
    return bool((hashes[1:] == hashes[:-1]).any()) and rows.n_unique() < rows.height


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


def rows_sharing_a_key(spans: list[Span], key: list[str]) -> pl.DataFrame | None:
    """The rows of one key that is in several files. Keys are read in slices that fit in memory."""
    files, slices = [span.file for span in spans], sum(s.rows for s in spans) // ROWS_AT_ONCE + 1
    for number in range(slices):
        in_slice = pl.struct(key).hash() % slices == number
        keys = pl.concat(
            scan(file).select(key).filter(in_slice).unique().collect() for file in files
        )
        if has_repeats(keys):
            shared = keys.filter(keys.is_duplicated()).sort(key).head(1).lazy()
            return scan(files).join(shared, key, "semi", nulls_equal=True).collect()
    return None
