"""The task that reads every row of some of a table's files."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from subsim.errors import raise_if_transient
from subsim.messages import some
from subsim.quality.keys import Span, has_repeats
from subsim.quality.rows import SAMPLE_ROWS, faults, rank_faults, ranked_list, sample_of
from subsim.release.candidate import Candidate
from subsim.release.contracts import Contract, type_name
from subsim.release.verdict import Check, none_of
from subsim.store.files import scan

FILE = "_file"
UNREADABLE = "files that cannot be read"


@dataclass
class Findings:
    checks: list[Check]
    rows: pl.DataFrame | None = None  # for Great Expectations to validate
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


def inspect_files(
    contract: Contract, candidate: Candidate, keep_all: bool, files: list[Path]
) -> Findings:
    try:
        rows = scan(files, FILE).with_columns(pl.col(FILE).cast(pl.Categorical)).collect()
        conditions = faults(contract, rows, candidate)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise_if_transient(error, files[0].parent)
        where = "among " + some([file.name for file in files])
        return Findings([none_of(contract.name, UNREADABLE, 1, where)])
    spans, rows = _spans(contract, rows), rows.drop(FILE)
    checks = [*_count(contract, rows, conditions), *_ranks(contract, rows)]
    return Findings(checks, rows if keep_all else extreme_rows(contract, rows), spans)


def extreme_rows(contract: Contract, rows: pl.DataFrame) -> pl.DataFrame:
    """A few rows that pass the table's suite only if all rows would.

    For each combination of categories, they are the rows with the least and the greatest of each
    number, and with a null in each column. Some rows with a repeated key are added.
    """
    rows, row = rows.fill_nan(None), pl.col("_row")  # to pandas, NaN is null
    categories = [c.name for c in contract.columns if c.values or c.type == pa.bool_()]
    picks = [row.first()]
    picks += [row.filter(pl.col(c.name).is_null()).first() for c in rows if c.has_nulls()]
    for name in rows.select(pl.selectors.numeric()).columns:
        picks += [row.get(pl.col(name).arg_min()), row.get(pl.col(name).arg_max())]
    groups = rows.with_row_index("_row").group_by(categories or pl.lit(0))
    picked = groups.agg(_row=pl.concat_list(picks))["_row"].explode().drop_nulls()
    if has_repeats(keys := rows.select(contract.key)):
        first = keys.filter(keys.is_duplicated()).head(SAMPLE_ROWS)
        sharing = keys.with_row_index().join(first, contract.key, "semi", nulls_equal=True)
        picked.append(sharing["index"].head(100))
    return rows[picked.unique().sort()]


def _count(contract: Contract, rows: pl.DataFrame, conditions: dict[str, pl.Expr]) -> list[Check]:
    at_fault = {name: rows.filter(met) for name, met in conditions.items()}
    return [
        none_of(contract.name, name, len(r), sample=sample_of(r)) for name, r in at_fault.items()
    ]


def _ranks(contract: Contract, rows: pl.DataFrame) -> list[Check]:
    group = ranked_list(contract)
    if not group:
        return []
    checks = _count(contract, rows, rank_faults(contract))
    starts = rows.filter(pl.col("rank") == 1).select(group)
    if has_repeats(starts) or any(check.observed for check in checks):
        # Rows normally come in order, which spares the sort, but no contract says that they must.
        checks = _count(contract, rows.sort(*group, "rank"), rank_faults(contract))
    return checks


def _spans(contract: Contract, rows: pl.DataFrame) -> list[Span]:
    keys = pl.col(contract.key)
    ends = rows.group_by(FILE).agg(
        pl.len(), pl.struct(keys.min()).alias("low"), pl.struct(keys.max()).alias("high")
    )
    return [Span(Path(file), *rest) for file, *rest in ends.iter_rows()]
