"""The series behind the charts. Long stretches with no data are shortened, to leave room for it."""

from collections.abc import Sequence
from datetime import date
from itertools import accumulate, pairwise
from typing import Any

from subsim.explorer.opened import OpenRelease
from subsim.messages import counted
from subsim.periods import in_runs, months_between
from subsim.release.candidate import Provenance
from subsim.release.contracts import WEEKLY_MEASURES

LONGEST_GAP = 3  # empty places in a row

type Lines = dict[str, dict[date, float]]  # by measure


def _places(days: Sequence[date], step: int) -> list[int]:
    """Where each day goes on an axis that has a place for every `step` days."""
    steps = (min((b - a).days // step, LONGEST_GAP + 1) for a, b in pairwise(days))
    return list(accumulate(steps, initial=0))[: len(days)]


def day_axis(days: Sequence[date], step: int) -> dict[str, Any]:
    places = _places(days, step)
    is_shortened = bool(days) and places[-1] * step < (days[-1] - days[0]).days
    return {"days": list(map(str, days)), "places": places, "is_shortened": is_shortened}


def _weeks_of(release: OpenRelease, name: str) -> dict[date, dict[str, Any]]:
    rows = release.rows("weekly_subreddits", subreddit=name).to_pylist()
    return {row["week"]: row for row in sorted(rows, key=lambda row: row["week"])}


def _series(weeks: list[date], partial: list[bool], lines: Lines, note: str) -> dict[str, Any]:
    rounded = {
        measure: [round(values[week], 5) if week in values else None for week in weeks]
        for measure, values in lines.items()
        if any(values.values())
    }
    return day_axis(weeks, 7) | {"partial": partial, "lines": rounded, "note": note}


def _floor(release: OpenRelease) -> str:
    """What a subreddit needs in a week, to be measured in it."""
    settings = release.settings
    if settings["included_subreddits"]:
        return "a comment"
    return (
        f"{counted(settings['min_comments'], 'comment')} and a place among the "
        f"{settings['weekly_top_n']:,} largest"
    )


def subreddit_weeks(release: OpenRelease, name: str) -> dict[str, Any]:
    """Its comments, and its mean similarity to the week's others."""
    own, sizes = _weeks_of(release, name), release.week_sizes
    lines = {
        # From the sums, since a release of format 1 has no means.
        measure: {
            week: row[f"density_{measure}"] / max(sizes[week] - 1, 1)
            for week, row in own.items()
            if row[f"density_{measure}"] is not None
        }
        for measure in WEEKLY_MEASURES
    }
    counts, note = [row["n_comments"] for row in own.values()], ""
    total = (release.seen(name) or {}).get("n_comments", 0)
    if not own:
        note = f"It is in no week of the series. To be in one, a subreddit needs {_floor(release)}."
    elif sum(counts) < total:
        note = (
            f"This shows {counted(len(own), 'week')}, with {sum(counts):,} of its {total:,} "
            f"comments. To be shown in a week, it needs {_floor(release)}."
        )
    partial = [row["partial"] for row in own.values()]
    return _series(list(own), partial, lines, note) | {"n_comments": counts}


def pair_weeks(release: OpenRelease, a: str, b: str) -> dict[str, Any]:
    """Their similarity in the weeks when both were measured."""
    own, theirs = _weeks_of(release, a), _weeks_of(release, b)
    weeks = [week for week in own if week in theirs]
    lines: Lines = {measure: {} for measure in WEEKLY_MEASURES}
    # The weekly measures are symmetric, so either one's list will do.
    for one, other in ((a, b), (b, a)) if weeks else ():
        columns = ["measure", "week", "score"]
        for row in release.rows(
            "weekly_neighbors", columns, subreddit=one, neighbor=other
        ).to_pylist():
            lines[row["measure"]][row["week"]] = row["score"]
    listed, both = (
        len({week for line in lines.values() for week in line}),
        counted(len(weeks), "week"),
    )
    if not weeks:
        note = f"They were never measured in the same week. In one, each needs {_floor(release)}."
    elif not listed:
        note = f"Both were measured in {both}, and in none was either among the other’s neighbours."
    else:
        note = f"Both were measured in {both}. In {listed:,}, one was among the other’s neighbours."
    return _series(weeks, [own[week]["partial"] for week in weeks], lines, note)


def coverage(about: Provenance) -> dict[str, list[Any]]:
    """Comments by month. A long run of missing months is one place, named for the run."""
    held = {month.month: month for month in about.months}
    labels = list(held)[:1]
    for before, after in pairwise(held):
        missing = months_between(before, after)[1:-1]
        labels += [*(in_runs(missing) if len(missing) > LONGEST_GAP else missing), after]
    return {
        "months": labels,
        "n_comments": [held[label].n_comments if label in held else 0 for label in labels],
        "complete": [label in held and held[label].is_whole for label in labels],
    }


def completeness(release: OpenRelease) -> dict[str, Any] | None:
    """The days that have an estimate."""
    rows = [row for row in release.optional("completeness") if row["share"] is not None]
    shares = {"shares": [row["share"] for row in rows]}
    return day_axis([row["day"] for row in rows], 1) | shares if rows else None
