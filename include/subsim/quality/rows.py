"""Rules for rows that an ordinary expectation cannot state, as Polars conditions."""

import reprlib
from collections.abc import Iterator

import polars as pl

from subsim.release.candidate import Candidate
from subsim.release.contracts import Contract

ROUNDING = 1e-5  # matrices hold float32
SAMPLE_ROWS = 3


def sample_of(rows: pl.DataFrame) -> list[str]:
    """The first rows, as lines for a message."""
    shown = rows.head(SAMPLE_ROWS).with_columns(pl.col(pl.Date).cast(pl.String)).to_dicts()
    return [", ".join(f"{name}={reprlib.repr(v)}" for name, v in row.items()) for row in shown]


def included_names(candidate: Candidate) -> pl.Series:
    return candidate.scan("subreddits").filter("included").select("subreddit").collect().to_series()


def ranked_list(contract: Contract) -> list[str]:
    """The columns that name one ranked list, or none if the table is not ranked."""
    return list(contract.key[:-1]) if {"rank", "score"} <= set(contract.schema.names) else []


def faults(contract: Contract, rows: pl.DataFrame, candidate: Candidate) -> dict[str, pl.Expr]:
    """Conditions that no row may meet, by what they mean."""
    found = dict(_of_names(contract, rows, candidate))
    # Great Expectations reads through pandas, which cannot tell NaN from null.
    for name, kind in rows.schema.items():
        if kind.is_float() or kind == pl.List(pl.Float32):
            number = pl.col(name) if kind.is_float() else pl.col(name).list.sum()
            found[f"NaN or infinite {name}"] = ~number.is_finite()
    if "week" in rows.columns:
        found["weeks that do not start on Monday"] = pl.col("week").dt.weekday() != 1
    if contract.name == "coverage":
        kept, dropped = pl.col("kept"), pl.sum_horizontal("^dropped_.*$")
        set_aside = pl.col("kept_on_profiles") + pl.col("kept_outside_period")
        found["rows where kept and dropped do not add up"] = pl.col("lines_read") != kept + dropped
        found["rows that set aside more than they kept"] = set_aside > kept
    return found


def rank_faults(contract: Contract) -> dict[str, pl.Expr]:
    """As `faults`, for rows that come list by list, in order of rank."""
    group, item = ranked_list(contract), pl.col(contract.key[-1])
    rank, score = pl.col("rank"), pl.col("score")
    same_list = pl.all_horizontal(pl.col(group) == pl.col(group).shift()).fill_null(False)
    expected_rank = pl.when(same_list).then(rank.shift() + 1).otherwise(1)
    tied = same_list & (score == score.shift())
    return {
        "ranks that do not run from 1": rank != expected_rank,
        "scores above that of the rank before": same_list & (score > score.shift()),
        "ties that are not in name order": tied & (item < item.shift()),
    }


def _of_names(
    contract: Contract, rows: pl.DataFrame, candidate: Candidate
) -> Iterator[tuple[str, pl.Expr]]:
    names = [name for name in ("subreddit", "neighbor", "a", "b") if name in rows.columns]
    if not names or contract.name in ("subreddits", "weekly_subreddits"):
        return
    if "week" in rows.columns:
        of_these_weeks = pl.col("week").is_in(rows["week"].unique().implode())
        members = candidate.scan("weekly_subreddits").filter(of_these_weeks)
        known = members.select(_in_week("subreddit")).collect().to_series().implode()
        for name in names:
            yield f"rows whose {name} is not included that week", ~_in_week(name).is_in(known)
    else:
        known = included_names(candidate).implode()
        for name in names:
            yield f"rows whose {name} is not included", ~pl.col(name).is_in(known)
    if "neighbor" in names:
        yield "subreddits that are their own neighbour", pl.col("subreddit") == pl.col("neighbor")


def _in_week(name: str) -> pl.Expr:
    return pl.col(name).hash() ^ pl.col("week").hash(seed=1)
