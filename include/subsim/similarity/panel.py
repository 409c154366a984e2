"""A cohort's pairs in every week, month, quarter or year: the tables `panel` and `panel_density`.

Idf and chance come from the reference subreddits: those that the period would include if there
were no cohort. A member that is not among them is scored against them, and changes nothing.
"""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from subsim.ingest.days import whole_days
from subsim.measures import MEASURES, Weighting
from subsim.periods import Unit, by_month, by_period
from subsim.release.contracts import WEEKLY_MEASURES
from subsim.runtime.tasks import Runner, run_multi_job
from subsim.similarity.gram import DECIMALS
from subsim.similarity.lift import activity_weightings, lift_columns
from subsim.similarity.scores import AUTHORS, RowBlock, Spaces, density, score_rows
from subsim.similarity.spaces import prepare, row_blocks
from subsim.store.files import write_table
from subsim.store.plan import Plan
from subsim.tfidf.counts import PeriodCounts
from subsim.tfidf.limits import check_panel
from subsim.tfidf.selection import activity, choose, lasting_facts
from subsim.tfidf.vectors import build_vectors

COSINES = {name: cast(Weighting, MEASURES[name].cosine_of) for name in WEEKLY_MEASURES}


@dataclass(frozen=True)
class PanelPeriod:
    name: str
    partial: bool
    counts: PeriodCounts
    members: pl.DataFrame  # the reference subreddits and the cohort's, marked `in_cohort`


def _pairs(block: RowBlock, weightings: list[Weighting], members: pl.DataFrame) -> pl.DataFrame:
    """Each of the block's subreddits, with each later one of the cohort."""
    (cohort,) = np.nonzero(members["in_cohort"].to_numpy())
    row, column = np.nonzero(block.rows[:, None] < cohort)
    a, b, n_authors = block.rows[row], cohort[column], block.authors_of_b
    shared, have_authors = block.shared_authors[row, b], (n_authors[a] > 0) & (n_authors[b] > 0)
    figures = lift_columns(block, weightings, members["is_reference"].to_numpy(), row, b)
    for name in ("jaccard", *COSINES):
        scores = score_rows(name, block)[row, b]
        if MEASURES[name].feature == "term":
            norms = block.spaces[COSINES[name]].norms
            measurable = (norms[a] > 0) & (norms[b] > 0)
        else:  # shared authors who all have no weight are not the same as none
            measurable = have_authors & ((scores > 0) | (shared == 0))
        figures[name] = np.where(measurable, scores, np.nan)
    sides = {
        "a": members["subreddit"].gather(a),
        "b": members["subreddit"].gather(b),
        "n_comments_a": members["n_comments"].gather(a),
        "n_comments_b": members["n_comments"].gather(b),
        "n_authors_a": n_authors[a],
        "n_authors_b": n_authors[b],
        "shared_authors": shared,
        "n_subreddits": np.full(len(a), members["is_reference"].sum()),
    }
    return pl.DataFrame(sides | {name: values.round(DECIMALS) for name, values in figures.items()})


def _densities(block: RowBlock, members: pl.DataFrame) -> pl.DataFrame:
    reference = members["is_reference"].to_numpy()
    others = np.maximum(reference.sum() - reference[block.rows], 1)
    figures = {"n_authors": block.authors_of_b[block.rows], "n_subreddits": reference.sum()}
    for name, vectors in COSINES.items():
        summed = density(score_rows(name, block), block, vectors, reference)
        figures |= {f"density_{name}": summed, f"mean_{name}": summed / others}
    return members.select("subreddit", "n_comments")[block.rows].hstack(pl.DataFrame(figures))


def _score(
    period: PanelPeriod, spaces: Spaces, weightings: list[Weighting], rows: np.ndarray, out: Path
) -> list[Path]:
    block = RowBlock(spaces, rows)
    tables = {
        "panel": _pairs(block, weightings, period.members),
        "panel_density": _densities(block, period.members),
    }
    labels = {"period": pl.lit(period.name), "partial": pl.lit(period.partial)}
    number = f"{period.name}.{rows[0]:07}"
    return [
        write_table(table.fill_nan(None).with_columns(**labels), name, out, number)
        for name, table in tables.items()
    ]


def _write_period(period: PanelPeriod, scratch: Path, out: Path, run: Runner) -> list[Path]:
    folder, members = Path(tempfile.mkdtemp(dir=scratch)), period.members
    build_vectors(period.counts, members, folder, run)
    weightings = activity_weightings(members["is_reference"].to_numpy())
    wanted = [*COSINES.values(), AUTHORS, *weightings]
    spaces = prepare(wanted, folder, folder / "spaces", "preparing", run)
    (cohort,) = np.nonzero(members["in_cohort"].to_numpy())
    cut = row_blocks(cohort, len(members), period.counts.sizes)
    files = run("scoring", [partial(_score, period, spaces, weightings, rows, out) for rows in cut])
    shutil.rmtree(folder)
    return list(chain(*files))


def _periods(plan: Plan, selection: pl.DataFrame, unit: Unit) -> list[PanelPeriod]:
    """Those in which any comment is held."""
    parts = by_period(plan.active_weeks, unit)
    cohort = selection.filter("included")["subreddit"].to_list()
    check_panel(len(cohort), len(parts))
    facts, whole, by_size = lasting_facts(selection), whole_days(plan), plan.with_cohort(None)
    keys = selection.filter("included").select("subreddit", "subreddit_key", n_comments=0)
    periods = []
    for period, weeks in parts.items():
        seen = activity(plan, by_month(weeks)).select(keys.columns)
        silent = keys.join(seen, "subreddit", "anti")
        seen = pl.concat([seen, silent], how="vertical_relaxed").join(facts, "subreddit")
        members = choose(by_size, seen, plan.settings.top_n).rename({"included": "is_reference"})
        members = members.with_columns(in_cohort=pl.col("subreddit").is_in(cohort))
        members = members.filter(pl.col("is_reference") | pl.col("in_cohort"))
        reference = members["is_reference"].to_numpy()
        counts = PeriodCounts.of(plan, weeks, reference=reference, speakers_once=False)
        periods.append(PanelPeriod(period.name, not whole.issuperset(period.days), counts, members))
    return periods


def write_panel(
    plan: Plan, selection: pl.DataFrame, unit: Unit, scratch: Path, out: Path, run: Runner
) -> list[Path]:
    """For the subreddits that `selection` includes. It has every subreddit seen."""
    steps: dict[bool, list[Callable[[Runner], list[Path]]]] = {False: [], True: []}
    for period in _periods(plan, selection, unit):
        is_large = period.counts.is_large(period.members)
        steps[is_large].append(partial(_write_period, period, scratch, out))
    results = (run_multi_job(run, "scoring the panel", steps[spread], spread) for spread in steps)
    return sorted(chain(*chain(*results)))
