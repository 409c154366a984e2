"""The weekly series. Each week stands alone, and is redone only when its own inputs change."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache, partial
from itertools import chain

import polars as pl

from subsim.contracts import WEEKLY_MEASURES
from subsim.kernels.measures import MEASURES, Feature
from subsim.periods import DAY, Cell, by_month
from subsim.settings import Settings
from subsim.stages.neighbors import Scoring, score
from subsim.stages.plan import METHODS, SCORING, Plan
from subsim.stages.selection import active_cells, activity, choose, selection_file
from subsim.stages.tfidf import table_tasks
from subsim.stages.vectors import ENTRIES_PER_COMMENT, Scope, build_vectors
from subsim.store.files import scan, write_table
from subsim.store.layout import Partition, Store
from subsim.tasks import Runner, run_plans


@dataclass(frozen=True)
class Week:
    monday: date
    cells: list[Cell]
    partial: bool
    members: pl.DataFrame
    partition: Partition


def _measures(settings: Settings) -> list[str]:
    return [measure for measure in WEEKLY_MEASURES if measure in settings.measures]


def _published_vectors(settings: Settings) -> list[Feature]:
    if not settings.weekly_vectors:
        return []
    return ["term", "author"] if settings.publish_author_vectors else ["term"]


def weekly_tables(settings: Settings) -> list[str]:
    vectors = [f"weekly_tfidf_{feature}s" for feature in _published_vectors(settings)]
    return ["weekly_subreddits", "weekly_neighbors", *vectors] if settings.weekly else []


@lru_cache(maxsize=1)
def weeks(plan: Plan) -> list[Week]:
    """Every week of the period that includes a subreddit."""
    if not plan.settings.weekly:
        return []
    cells_by_week: dict[date, list[Cell]] = {}
    for cell in active_cells(plan):
        cells_by_week.setdefault(cell.week, []).append(cell)
    first, last = plan.cells[0].first, plan.cells[-1].last
    # Language, adult marks and min_authors go by the whole period.
    facts = (
        scan(selection_file(plan.tfidf.path))
        .select("subreddit", "^.*language$", "n_authors", "^adult$")
        .collect()
    )
    method = [
        [METHODS["tfidf"], METHODS["similarity"], _measures(plan.settings)],
        plan.chosen(*SCORING, "min_df", "max_df", "weekly_vectors"),
        plan.pseudonym_key if plan.settings.weekly_vectors else None,
    ]
    found = []
    for monday, cells in cells_by_week.items():
        seen = activity(plan, by_month(cells)).filter(pl.col("n_comments") > 0)
        seen = choose(plan, seen.join(facts, "subreddit"), plan.settings.weekly_top_n)
        members = seen.filter("included").select(
            "subreddit", "subreddit_key", "n_comments", "^.*language$"
        )
        days = [monday + n * DAY for n in range(7)]
        cut = not all(first <= day <= last and day in plan.covered_days for day in days)
        counts = [(plan.counts[cell.month].id, cell.index) for cell in cells]
        if len(members):
            names = members.select("subreddit", "other_language").rows()
            partition = plan.derived("weeks", method, counts, cut, names)
            found.append(Week(monday, cells, cut, members, partition))
    return found


def _build_week(week: Week, scope: Scope, settings: Settings, run: Runner) -> None:
    store = Store(settings.home)
    draft, scratch = store.draft(), store.draft()
    measures, published = _measures(settings), _published_vectors(settings)
    features = sorted({MEASURES[measure].feature for measure in measures} | set(published))
    spelt = {feature: feature in published for feature in features}
    entries = build_vectors(scope, week.members, spelt, scratch, scratch, run)
    shown = {feature: entries[feature] for feature in published}
    vectors = run("Weekly TF-IDF", table_tasks(scope, scratch, shown, draft, week.monday))
    job = Scoring(settings, scope.sizes, measures, scratch, scratch, draft, week=week.monday)
    scored, files = score(job, run) if measures else ({}, [])
    n = len(week.members)
    members = week.members.with_columns(week=week.monday, partial=week.partial, n_subreddits=n)
    for measure in WEEKLY_MEASURES:
        summed = scored[measure].density if measure in scored else [None] * n
        density = pl.Series(f"density_{measure}", summed, pl.Float64).fill_nan(None)
        members = members.with_columns(density, (density / (n - 1)).alias(f"mean_{measure}"))
    files.append(write_table(members, "weekly_subreddits", draft))
    store.discard(scratch)
    week.partition.commit(
        draft, {"neighbors": sum(s.neighbors for s in scored.values())}, chain(files, *vectors)
    )


def build_weeks(plan: Plan, run: Runner) -> int:
    """Weeks that fit in a task share one Spark job. A larger one is spread over jobs of its own."""
    stale = [week for week in weeks(plan) if not week.partition.done]
    builds: dict[bool, list[Callable[[Runner], None]]] = {False: [], True: []}
    for week in stale:
        entries = int(week.members["n_comments"].sum()) * ENTRIES_PER_COMMENT
        scope = replace(Scope.of(plan, week.cells), needs_voices=plan.settings.weekly_vectors)
        build = partial(_build_week, week, scope, plan.settings)
        builds[entries > 2 * plan.sizes.entries].append(build)
    for large, plans in builds.items():
        run_plans(run, "Weekly series", plans, spread=large)
    for week in stale:
        week.partition.wait_until_visible()
    return len(stale)
