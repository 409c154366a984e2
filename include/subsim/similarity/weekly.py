"""The `weekly_similarity` stage. Each week is scored alone, and again if its inputs change.

It also writes the panel, if `panel_by` asks for one.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain

import polars as pl

from subsim.hashing.keys import parts_for
from subsim.measures import FEATURES, MEASURES
from subsim.periods import by_period
from subsim.release.contracts import WEEKLY_MEASURES
from subsim.runtime.tasks import Runner, run_multi_job
from subsim.settings import Settings
from subsim.similarity.neighbors import ScoringJob, score
from subsim.similarity.panel import write_panel
from subsim.similarity.weeks import Week, published_vectors, weekly_measures, weeks
from subsim.similarity.years import gather_years
from subsim.store.files import scan, write_table
from subsim.store.home import Store
from subsim.store.plan import Plan
from subsim.tfidf.counts import PeriodCounts
from subsim.tfidf.selection import selection_file
from subsim.tfidf.stage import table_tasks
from subsim.tfidf.vectors import build_vectors


def _build_week(week: Week, period: PeriodCounts, settings: Settings, run: Runner) -> None:
    store, measures, n = Store(settings.home), weekly_measures(settings), len(week.members)
    draft, scratch = store.draft(), store.draft()
    entries = build_vectors(period, week.members, scratch, run)
    vectors = run("writing vectors", table_tasks(period, scratch, entries, draft))
    sizes = period.sizes
    if period.is_large(week.members):  # its vectors are long, so a few rows are a task's worth
        sizes = replace(sizes, row_block_cells=parts_for(sizes.row_block_cells, 8))
    job = ScoringJob(settings, sizes, measures, scratch, scratch, draft, week=week.monday)
    scored, files = score(job, run) if measures else ({}, [])
    members = week.members.with_columns(week=week.monday, partial=week.partial, n_subreddits=n)
    for measure in WEEKLY_MEASURES:
        summed = scored[measure].density if measure in scored else [None] * n
        density = pl.Series(f"density_{measure}", summed, pl.Float64).fill_nan(None)
        members = members.with_columns(density, (density / (n - 1)).alias(f"mean_{measure}"))
    files.append(write_table(members, "weekly_subreddits", draft, str(week.monday)))
    store.discard(scratch)
    summary = {"neighbors": sum(result.neighbors for result in scored.values())}
    week.partition.commit(draft, summary, chain(files, *vectors))


def build_weeks(plan: Plan, run: Runner) -> dict[str, int]:
    """Weeks that fit in a task share one Spark job. A larger one is spread over jobs of its own."""
    stale = [week for week in weeks(plan) if not week.partition.done]
    published = published_vectors(plan.settings)
    needed = {*published, *(MEASURES[name].feature for name in weekly_measures(plan.settings))}
    choices = {"features": tuple(f for f in FEATURES if f in needed), "published": published}
    builds: dict[bool, list[Callable[[Runner], None]]] = {False: [], True: []}
    for week in stale:
        period = PeriodCounts.of(
            plan, week.parts, week=week.monday, speakers_once="term" in published, **choices
        )
        step = partial(_build_week, week, period, plan.settings)
        builds[period.is_large(week.members)].append(step)
    for spread, steps in builds.items():
        run_multi_job(run, "scoring weeks", steps, spread)
    for week in stale:
        week.partition.wait_until_visible()
    gather_years(plan, run)
    counts = {"weeks scored": len(stale), "weeks in the series": len(weeks(plan))}
    return counts | _build_panel(plan, run)


def _build_panel(plan: Plan, run: Runner) -> dict[str, int]:
    if not (plan.panel and plan.settings.panel_by):
        return {}
    if not plan.panel.done:
        selection, draft = scan(selection_file(plan.tfidf.path)).collect(), plan.store.draft()
        files = write_panel(plan, selection, plan.settings.panel_by, plan.store.draft(), draft, run)
        plan.panel.commit(draft, {}, files)
    return {"periods in the panel": len(by_period(plan.active_weeks, plan.settings.panel_by))}
