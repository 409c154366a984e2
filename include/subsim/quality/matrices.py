"""The task that checks every cell of a matrix, one record batch at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa

from subsim.errors import raise_if_transient
from subsim.measures import MEASURES
from subsim.quality.rows import ROUNDING, included_names
from subsim.quality.tables import UNREADABLE, Findings
from subsim.release.candidate import Candidate
from subsim.release.layout import NAME_COLUMN
from subsim.release.verdict import Check, none_of

# A row's float32 rounding adds up to well under this; one cell that is off by more stands out.
ASYMMETRY = 1e-3
CELLS_AT_ONCE = 250_000


def inspect_matrix(measure: str, candidate: Candidate) -> Findings:
    subject, file = f"{measure} matrix", candidate.matrices[measure]
    try:
        names = included_names(candidate).sort()
        listed = _listed(measure, names, candidate.scan("neighbors"))
        with pa.OSFile(str(file)) as source:
            checks = list(_checks(measure, pa.ipc.open_file(source), names, listed))
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError) as error:
        raise_if_transient(error, file)
        return Findings([none_of(subject, UNREADABLE, 1, file.name)])
    return Findings([none_of(subject, UNREADABLE, 0), *checks])


def _listed(measure: str, names: pl.Series, neighbors: pl.LazyFrame) -> pl.DataFrame:
    """The row, column and score of each neighbour by this measure, by row."""
    order = pl.Enum(names.drop_nulls().unique(maintain_order=True))
    positions = pl.col("subreddit", "neighbor").cast(order, strict=False).to_physical()
    listed = neighbors.filter(measure=measure).select(positions, "score")
    return listed.drop_nulls().sort("subreddit").collect()


def _checks(
    measure: str, reader: pa.RecordBatchFileReader, names: pl.Series, listed: pl.DataFrame
) -> Iterator[Check]:
    subject = f"{measure} matrix"
    size, labels = len(names), names.to_list()
    schema = reader.schema
    misplaced = _misplaced(schema.names, [NAME_COLUMN, *labels])
    mistyped = sum(kind != pa.float32() for kind in schema.types[1:])
    yield none_of(subject, "columns that are not the included subreddits in order", misplaced)
    yield none_of(subject, "columns that are not float32", mistyped)
    if misplaced or mistyped or not size:
        return

    rows, columns, scores = (listed[name].to_numpy() for name in listed.columns)
    # M is symmetric only if M x = M' x. With no weight near 0, a single odd cell always shows,
    # and neither product needs more than one batch at a time.
    weights = np.random.default_rng(0).uniform(1, 2, size) * np.resize([1, -1], size)
    across, down = np.zeros(size), np.zeros(size)
    row_names: list[str] = []
    extremes, not_finite, unlike = [], 0, 0
    for number in range(reader.num_record_batches):
        batch = reader.get_batch(number)
        start = len(row_names)
        row_names += batch.column(0).to_pylist()
        stop = len(row_names)
        if not start < stop <= size:
            continue
        cells = batch.remove_column(0).to_tensor(null_to_nan=True, row_major=False).to_numpy()

        here = slice(*np.searchsorted(rows, [start, stop]))
        found = cells[rows[here].astype(np.intp) - start, columns[here]]
        unlike += int((~np.isclose(found, scores[here], rtol=ROUNDING, atol=ROUNDING)).sum())

        low, high = cells.min(), cells.max()
        if not np.isfinite([low, high]).all():
            not_finite += int((~np.isfinite(cells)).sum())
            continue
        extremes += [float(low), float(high)]
        step = max(1, CELLS_AT_ONCE // len(cells))
        for first in range(0, size, step):
            part = slice(first, first + step)
            tile = cells[:, part].astype(np.float64)
            across[start:stop] += tile @ weights[part]
            down[part] += weights[start:stop] @ tile

    misplaced = _misplaced(row_names, labels)
    yield none_of(subject, "rows that are not the included subreddits in order", misplaced)
    yield none_of(subject, "null, NaN or infinite cells", not_finite)
    yield none_of(subject, "neighbours whose score is not that of their cell", unlike)
    if misplaced or not_finite:
        return
    declared = MEASURES[measure]
    if declared.at_most_one:
        largest = max(map(abs, extremes))
        yield Check(subject=subject, name="largest cell", observed=largest, maximum=1 + ROUNDING)
    if declared.symmetric:
        odd = np.flatnonzero(np.abs(across - down) > ASYMMETRY)
        where = f"such as {labels[odd[0]]!r}" if len(odd) else ""
        yield none_of(subject, "rows that differ from their column", len(odd), where)


def _misplaced(found: list[str], expected: list[str]) -> int:
    differing = sum(str(name) != wanted for name, wanted in zip(found, expected, strict=False))
    return differing + abs(len(found) - len(expected))
