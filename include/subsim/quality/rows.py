"""The faults that a row can have, as Polars conditions derived from its table's contract."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa

from subsim.contracts import COVERAGE, DROPPED, SUBREDDITS, WEEKLY_SUBREDDITS, Column, Contract
from subsim.release.measures import MEASURES
from subsim.store.files import scan

# Matrices hold float32.
ROUNDING = 1e-5

Fault = tuple[str, pl.Expr]


@dataclass(frozen=True)
class Context:
    """What rows are held against, beyond their own table."""

    subreddits: list[Path]
    weekly_subreddits: list[Path]
    top_k: int
    min_shared_authors: int
    format_version: int


def included_names(subreddits: list[Path]) -> pl.Series:
    return scan(subreddits).filter("included").select("subreddit").collect().to_series()


def ranked_list(contract: Contract) -> list[str]:
    """The columns that name one ranked list, or none if the table is not ranked."""
    return list(contract.key[:-1]) if {"rank", "score"} <= set(contract.schema.names) else []


def faults(contract: Contract, rows: pl.DataFrame, context: Context) -> dict[str, pl.Expr]:
    """Conditions that no row may meet, by what they mean."""
    found = [fault for column in contract.columns for fault in _of_column(column)]
    found += _of_names(contract, rows, context)
    if ranked_list(contract) and "neighbor" in contract.key:
        found += _of_neighbors(contract, context)
    if contract.name == COVERAGE.name:
        found += _of_coverage(contract)
    if contract.name == SUBREDDITS.name:
        unexplained = pl.col("included") == pl.col("excluded_reason").is_not_null()
        found.append(("rows where included and excluded_reason disagree", unexplained))
    return dict(found)


def rank_faults(contract: Contract) -> dict[str, pl.Expr]:
    """As `faults`, for rows that come list by list, in order of rank."""
    group, item = ranked_list(contract), pl.col(contract.key[-1])
    rank, score = pl.col("rank"), pl.col("score")
    follows = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in group)
    follows = follows.fill_null(False)
    tied = score == score.shift()
    return {
        "ranks that do not run from 1": rank
        != pl.when(follows).then(rank.shift() + 1).otherwise(1),
        "scores above that of the rank before": follows & (score > score.shift()),
        "ties that are not in name order": follows & tied & (item < item.shift()),
    }


def _of_column(column: Column) -> Iterator[Fault]:
    values = pl.col(column.name)
    if not column.nullable:
        yield f"nulls in {column.name}", values.is_null()
    if pa.types.is_floating(column.type):
        yield f"NaN or infinite {column.name}", ~values.is_finite()
    if pa.types.is_list(column.type) and pa.types.is_floating(column.type.value_type):
        yield f"NaN or infinite {column.name}", ~values.list.sum().is_finite()
    if column.values:
        yield f"unknown values of {column.name}", ~values.is_in(column.values)
    if column.name == "measure" and not column.values:
        yield "unknown values of measure", ~values.is_in(list(MEASURES))
    if column.name == "week":
        yield "weeks that do not start on Monday", values.dt.weekday() != 1


def _of_names(contract: Contract, rows: pl.DataFrame, context: Context) -> Iterator[Fault]:
    names = [name for name in ("subreddit", "neighbor") if name in rows.columns]
    if not names or contract.name in (SUBREDDITS.name, WEEKLY_SUBREDDITS.name):
        return
    if "week" in rows.columns:
        of_these_weeks = pl.col("week").is_in(rows["week"].unique().implode())
        members = scan(context.weekly_subreddits).filter(of_these_weeks)
        known = members.select(_in_week("subreddit")).collect().to_series().implode()
        for name in names:
            yield f"rows whose {name} is not included that week", ~_in_week(name).is_in(known)
    else:
        known = included_names(context.subreddits).implode()
        for name in names:
            yield f"rows whose {name} is not included", ~pl.col(name).is_in(known)
    if "neighbor" in names:
        yield "subreddits that are their own neighbour", pl.col("subreddit") == pl.col("neighbor")


def _in_week(name: str) -> pl.Expr:
    return pl.col(name).hash() ^ pl.col("week").hash(seed=1)


def _of_neighbors(contract: Contract, context: Context) -> Iterator[Fault]:
    measure, score = pl.col("measure"), pl.col("score")
    bounded = [name for name, traits in MEASURES.items() if traits.at_most_one]
    yield "scores that are not positive", score <= 0
    yield "cosines or shares above 1", measure.is_in(bounded) & (score > 1 + ROUNDING)
    yield "ranks beyond top_k", pl.col("rank") > context.top_k
    if "shared_authors" in contract.schema.names:
        floored = [
            name for name, traits in MEASURES.items() if traits.floored(context.format_version)
        ]
        too_few = pl.col("shared_authors") < context.min_shared_authors
        yield "neighbours under min_shared_authors", measure.is_in(floored) & too_few


def _of_coverage(contract: Contract) -> Iterator[Fault]:
    kept = pl.col("kept")
    dropped = pl.sum_horizontal(column.name for column in DROPPED if column in contract.columns)
    set_aside = pl.col("kept_on_profiles") + pl.col("kept_outside_period")
    yield "rows where kept and dropped do not add up", pl.col("lines_read") != kept + dropped
    yield "rows that set aside more than they kept", set_aside > kept
