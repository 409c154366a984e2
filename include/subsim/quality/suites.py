"""Great Expectations suites, made from the contracts. No other module imports the library."""

import warnings
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from subsim.measures import MEASURES
from subsim.quality.rows import ROUNDING, sample_of
from subsim.release.candidate import Candidate
from subsim.release.contracts import Column, Contract
from subsim.release.verdict import Check, none_of

# It imports PySpark's DataFrames, which warn of pandas 3. subsim uses none of them.
with warnings.catch_warnings(action="ignore", category=FutureWarning):
    import great_expectations as gx
    from great_expectations import expectations as gxe
    from great_expectations.data_context.types import base
    from great_expectations.expectations import row_conditions


def table_suite(contract: Contract, candidate: Candidate) -> gx.ExpectationSuite:
    names, about = contract.schema.names, "the columns are the contract's"
    expectations = [gxe.ExpectTableColumnsToMatchOrderedList(column_list=names, description=about)]
    expectations += [_unique(contract.key), *chain(*map(_of_column, contract.columns))]
    expectations += _of_neighbors(contract, candidate) if "neighbors" in contract.name else ()
    expectations += _of_subreddits() if contract.name == "subreddits" else ()
    return gx.ExpectationSuite(name=contract.name, expectations=expectations)


def month_suite() -> gx.ExpectationSuite:
    """For a table with one row of `MonthFacts` for each new month."""
    pairs = [("rows_stored", "rows_ingested"), ("kept_and_duplicates", "rows_stored")]
    equal = [
        gxe.ExpectColumnPairValuesToBeEqual(column_A=a, column_B=b, description=f"{a} equals {b}")
        for a, b in (*pairs, ("first_month", "month"), ("last_month", "month"))
    ]
    return gx.ExpectationSuite("months", [*equal, _between("null_fields", None, 0)])


def _unique(key: tuple[str, ...]) -> Any:
    if len(key) == 1:
        return gxe.ExpectColumnValuesToBeUnique(column=key[0], description="keys are unique")
    return gxe.ExpectCompoundColumnsToBeUnique(column_list=list(key), description="keys are unique")


def _between(column: str, low: Any, high: Any, measures: list[str] | None = None) -> Any:
    bounds = [f"at least {low:g}"] if low is not None else []
    bounds += [f"at most {high:g}"] if high is not None else []
    where = f" by {', '.join(measures)}" if measures else ""
    return gxe.ExpectColumnValuesToBeBetween(
        column=column,
        min_value=low,
        max_value=high,
        row_condition=row_conditions.Column("measure").is_in(measures) if measures else None,
        description=f"{column}{where} is {' and '.join(bounds)}",
    )


def _of_column(column: Column) -> Iterator[Any]:
    name = column.name
    if not column.nullable:
        yield gxe.ExpectColumnValuesToNotBeNull(column=name, description=f"{name} is never null")
    if column.minimum is not None or column.maximum is not None:
        yield _between(name, column.minimum, column.maximum)
    if column.values:
        yield gxe.ExpectColumnValuesToBeInSet(
            column=name, value_set=list(column.values), description=f"{name} is a known value"
        )


def _of_neighbors(contract: Contract, candidate: Candidate) -> Iterator[Any]:
    settings, version = candidate.provenance.settings, candidate.format_version
    yield gxe.ExpectColumnValuesToBeBetween(
        column="score", min_value=0, strict_min=True, description="score is positive"
    )
    yield _between("score", None, 1 + ROUNDING, [n for n, m in MEASURES.items() if m.at_most_one])
    yield _between("rank", None, settings["top_k"])
    if "shared_authors" in contract.schema.names:
        by_authors = [name for name, m in MEASURES.items() if m.needs_shared_authors(version)]
        yield _between("shared_authors", settings["min_shared_authors"], None, by_authors)


def _of_subreddits() -> Iterator[Any]:
    column, included = "excluded_reason", row_conditions.Column("included")
    yield gxe.ExpectColumnValuesToBeNull(
        column=column, row_condition=included == 1, description=f"{column} is null if included"
    )
    yield gxe.ExpectColumnValuesToNotBeNull(
        column=column, row_condition=included == 0, description=f"{column} is set if not included"
    )


def validate(suite: gx.ExpectationSuite, rows: pl.DataFrame) -> tuple[list[Check], dict[str, Any]]:
    """A check for each expectation, and the library's own result as JSON."""
    config = base.DataContextConfig(
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
    )
    source = gx.get_context(mode="ephemeral", project_config=config).data_sources.add_pandas("rows")
    validation = source.read_dataframe(rows.to_pandas()).validate(suite)
    validation.results.sort(key=lambda result: str(result.expectation_config))
    checks = []
    for each in validation.results:
        name = f"rows that fail '{each.expectation_config.description}'"  # type: ignore[union-attr]
        count = 0 if each.success else each.result.get("unexpected_count") or len(rows)
        crash = "" if each.result else str(each.exception_info)
        at_fault = rows[each.result.get("partial_unexpected_index_list") or []]
        checks.append(none_of(suite.name, name, count, crash, sample=sample_of(at_fault)))
    document: dict[str, Any] = validation.to_json_dict()
    del document["meta"]["batch_markers"]  # its time would make two builds of one release differ
    return checks, document
