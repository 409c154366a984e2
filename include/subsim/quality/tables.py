"""Reduce the Parquet files of a table to the figures that its contract bounds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import cast

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from subsim.contracts import Contract
from subsim.errors import raise_if_transient
from subsim.messages import some
from subsim.quality.keys import Span, repeats
from subsim.quality.rows import Context, faults, rank_faults, ranked_list
from subsim.release.verdict import Check, none_of
from subsim.store.files import scan

FILE = "_file"
UNREADABLE = "files that cannot be read"
REPEATED_KEYS = "repeated keys"


@dataclass
class Figures:
    checks: list[Check]
    spans: list[Span] = field(default_factory=list)


def read_footers(contract: Contract, files: list[Path]) -> tuple[list[Check], dict[Path, int]]:
    """Checks on the files' schemas, and the rows in each."""
    expected = {f"{column.name} {type_name(column.type)}" for column in contract.columns}
    unreadable, unlike, rows = [], [], {}
    for file in files:
        try:
            footer = pq.read_metadata(file)
        except (pa.ArrowException, OSError) as error:
            raise_if_transient(error, file)
            unreadable.append(file.name)
            continue
        rows[file] = footer.num_rows
        schema = footer.schema.to_arrow_schema()
        if not schema.equals(contract.schema):
            found = {f"{column.name} {type_name(column.type)}" for column in schema}
            differences = [f"has {column}" for column in sorted(found - expected)]
            differences += [f"lacks {column}" for column in sorted(expected - found)]
            how = " and ".join(differences) or "has its columns in another order or nullability"
            unlike.append(f"{file.name} {how}")
    checks = [
        none_of(contract.name, UNREADABLE, len(unreadable), some(unreadable)),
        none_of(contract.name, "files with another schema", len(unlike), some(unlike, 2)),
    ]
    return checks, rows


def type_name(kind: pa.DataType) -> str:
    return f"list<{kind.value_type}>" if pa.types.is_list(kind) else str(kind)


def measure_files(contract: Contract, files: list[Path], context: Context) -> Figures:
    """The task that reads every row of a few files."""
    try:
        rows = scan(files, FILE).with_columns(pl.col(FILE).cast(pl.Categorical)).collect()
        conditions = faults(contract, rows, context)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise_if_transient(error, files[0].parent)
        where = "among " + some([file.name for file in files])
        return Figures([none_of(contract.name, UNREADABLE, 1, where)])
    checks = [
        none_of(contract.name, REPEATED_KEYS, repeats(rows.select(FILE, *contract.key))),
        *_count(contract, rows, conditions),
        *_extremes(contract, rows),
        *_ranks(contract, rows),
    ]
    return Figures(checks, _spans(contract, rows))


def _count(contract: Contract, rows: pl.DataFrame, conditions: dict[str, pl.Expr]) -> list[Check]:
    counts = rows.select(met.sum().alias(name) for name, met in conditions.items())
    checks = []
    for name, count in counts.row(0, named=True).items():
        where = ""
        if count:
            first = rows.filter(conditions[name]).row(0, named=True)
            where = "such as " + ", ".join(f"{key}={first[key]!r}" for key in contract.key)
        checks.append(none_of(contract.name, name, count, where))
    return checks


def _extremes(contract: Contract, rows: pl.DataFrame) -> Iterator[Check]:
    for column in contract.columns:
        if column.minimum is None and column.maximum is None:
            continue
        values = rows[column.name]
        if values.dtype.is_float():
            # The others are counted by a check of their own, and JSON cannot hold them.
            values = values.filter(values.is_finite())
        if values.null_count() == len(values):
            continue
        check = partial(Check, subject=contract.name)
        low, high = (cast(float, end) for end in (values.min(), values.max()))
        if (bound := column.minimum) is not None:
            yield check(name=f"least {column.name}", observed=low, minimum=bound, combine="min")
        if (bound := column.maximum) is not None:
            yield check(name=f"greatest {column.name}", observed=high, maximum=bound, combine="max")


def _ranks(contract: Contract, rows: pl.DataFrame) -> list[Check]:
    group = ranked_list(contract)
    if not group:
        return []
    checks = _count(contract, rows, rank_faults(contract))
    starts = rows.filter(pl.col("rank") == 1).select(group)
    if repeats(starts) or any(check.observed for check in checks):
        # Rows normally come in order, which spares the sort, but no contract says that they must.
        checks = _count(contract, rows.sort(*group, "rank"), rank_faults(contract))
    return checks


def _spans(contract: Contract, rows: pl.DataFrame) -> list[Span]:
    keys = pl.col(contract.key)
    ends = rows.group_by(FILE).agg(
        pl.len(), pl.struct(keys.min()).alias("low"), pl.struct(keys.max()).alias("high")
    )
    return [Span(Path(file), *rest) for file, *rest in ends.iter_rows()]
