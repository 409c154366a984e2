"""The weeks of the weekly series: each one's subreddits, and its address in the store."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import polars as pl

from subsim.ingest.days import whole_days
from subsim.measures import Feature
from subsim.periods import WeekInMonth, by_month, by_period
from subsim.release.contracts import WEEKLY_MEASURES
from subsim.settings import Settings
from subsim.store.files import scan
from subsim.store.home import Partition
from subsim.store.plan import Plan
from subsim.tfidf.selection import activity, choose, lasting_facts, selection_file


@dataclass(frozen=True)
class Week:
    monday: date
    parts: list[WeekInMonth]
    partial: bool
    members: pl.DataFrame
    partition: Partition


def weekly_measures(settings: Settings) -> list[str]:
    return [measure for measure in WEEKLY_MEASURES if measure in settings.measures]


def published_vectors(settings: Settings) -> list[Feature]:
    if not settings.weekly_vectors:
        return []
    return ["term", "author"] if settings.publish_author_vectors else ["term"]


def weekly_tables(settings: Settings) -> list[str]:
    vectors = [f"weekly_tfidf_{feature}s" for feature in published_vectors(settings)]
    return ["weekly_subreddits", "weekly_neighbors", *vectors] if settings.weekly else []


@lru_cache(maxsize=1)
def weeks(plan: Plan) -> list[Week]:
    """Every week of the period that includes a subreddit."""
    if not plan.settings.weekly:
        return []
    whole, facts = whole_days(plan), lasting_facts(scan(selection_file(plan.tfidf.path)).collect())
    shared_code = [plan.methods[stage].version for stage in ("tfidf", "similarity")]
    key = plan.pseudonym_key if plan.settings.weekly_vectors else None
    method = shared_code, weekly_measures(plan.settings), key
    found = []
    for week, parts in by_period(plan.active_weeks, "week").items():
        seen = activity(plan, by_month(parts)).filter(pl.col("n_comments") > 0)
        seen = choose(plan, seen.join(facts, "subreddit"), plan.settings.weekly_top_n)
        members = seen.filter("included").select("^subreddit.*$", "n_comments", "^.*language$")
        cut = not whole.issuperset(week.days)
        counts = [(plan.counts[part.month].id, part.index) for part in parts]
        if len(members):
            names = members.select("subreddit", "other_language").rows()
            partition = plan.derived("weekly_similarity", method, counts, cut, names)
            found.append(Week(week.days[0], parts, cut, members, partition))
    return found
