"""Checks on each month of comments as it is ingested, and on the run of months in a release."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import pairwise

from pydantic import BaseModel

from subsim.errors import SubsimError
from subsim.messages import some
from subsim.periods import in_runs, missing_months, month_days, month_number
from subsim.release.candidate import Month
from subsim.release.verdict import Check, none_of

FIRST_ARCTIC_SHIFT_MONTH = "2023-04"
MOST_UNUSABLE = 0.5
MOST_VOLUME_RATIO = 2
# Shares and ratios of fewer comments than this are noise.
ENOUGH = 1000


class MonthFacts(BaseModel):
    month: str
    complete: bool
    rows_ingested: int  # valid rows that ingest counted, in all sources
    rows_stored: int  # rows found in the store: kept + duplicates
    kept: int
    duplicates: int
    null_fields: int
    first_time: int  # Unix seconds
    last_time: int
    days_with_comments: int
    placeholders: int  # of those kept
    authorless: int  # of those kept


def check_months(new: list[MonthFacts], held: list[MonthFacts]) -> list[str]:
    """Raise if a new month's rows do not reconcile. Return warnings about the new months."""
    if not new:
        return []
    from subsim.quality.suite import judge

    every = {facts.month: _as_month(facts) for facts in (*held, *new)}
    checks = [
        *_blocking(new),
        _silent_days([every[facts.month] for facts in new]),
        *_unusable(new),
        _volume(list(every.values()), among={facts.month for facts in new}),
    ]
    verdict, _ = judge("months", checks)
    if verdict.failures:
        raise SubsimError(
            f"The stored comments failed their checks. {'; '.join(verdict.failures)}. "
            "Forget the dumps of those months with `subsim forget`, then ingest them again."
        )
    return verdict.warnings


def _as_month(facts: MonthFacts) -> Month:
    return Month(n_comments=facts.kept, **facts.model_dump(include=set(Month.model_fields)))


def _blocking(months: list[MonthFacts]) -> list[Check]:
    def total(name: str, faults: Callable[[MonthFacts], int]) -> Check:
        where = some([f"{facts.month}: {faults(facts):,}" for facts in months if faults(facts)])
        return none_of("months", name, sum(map(faults, months)), where)

    def stray_times(facts: MonthFacts) -> int:
        times = (facts.first_time, facts.last_time) if facts.kept else ()
        return sum(f"{datetime.fromtimestamp(time, UTC):%Y-%m}" != facts.month for time in times)

    return [
        total("rows lost or gained in the store", lambda m: abs(m.rows_stored - m.rows_ingested)),
        total(
            "rows neither kept nor repeats", lambda m: abs(m.rows_stored - m.kept - m.duplicates)
        ),
        total("null fields", lambda m: m.null_fields),
        total("first or last times outside the month", stray_times),
    ]


def _unusable(months: list[MonthFacts]) -> list[Check]:
    large = [facts for facts in months if facts.kept >= ENOUGH]
    return [
        _worst(
            "share of placeholders",
            {f"{m.month} ({m.placeholders / m.kept:.0%})": m.placeholders / m.kept for m in large},
            MOST_UNUSABLE,
            "Most comments are placeholders such as [deleted] in {}; term measures will be weak.",
        ),
        _worst(
            "share with no author",
            {f"{m.month} ({m.authorless / m.kept:.0%})": m.authorless / m.kept for m in large},
            MOST_UNUSABLE,
            "Most comments have no author in {}; author measures will be weak.",
        ),
    ]


def _worst(name: str, values: dict[str, float], most: float, warning: str) -> Check:
    """An advisory check on the largest of the values, which names all that are too large."""
    return Check(
        subject="months",
        name=name,
        observed=max(values.values(), default=0),
        maximum=most,
        blocking=False,
        detail=warning.format(some([where for where, value in values.items() if value > most])),
    )


def _silent_days(months: Sequence[Month]) -> Check:
    silent: dict[str, float] = {}
    for month in months:
        if month.complete and month.days_with_comments is not None:
            days = len(month_days(month.month))
            none = days - month.days_with_comments
            silent[f"{month.month} ({none} of {days})"] = none
    warning = "Some days have no comments in {}; a dump may be only a part of its month."
    return _worst("days with no comments in a whole month", silent, 0, warning)


def _volume(months: Sequence[Month], among: set[str] | None = None) -> Check:
    """How far the comments of a whole month leap from those of the whole month just before it."""
    whole = sorted((month for month in months if month.complete), key=lambda month: month.month)
    ratios = {}
    for before, after in pairwise(whole):
        low, high = sorted((before.n_comments, after.n_comments))
        adjacent = month_number(after.month) - month_number(before.month) == 1
        if adjacent and high >= ENOUGH and (among is None or among & {before.month, after.month}):
            step = (
                f"{before.month} to {after.month} ({before.n_comments:,} to {after.n_comments:,})"
            )
            ratios[step] = high / max(low, 1)
    name = "ratio of comments in adjacent whole months"
    return _worst(name, ratios, MOST_VOLUME_RATIO, "The volume of comments leaps from {}.")


def gaps(months: Sequence[Month]) -> Check:
    missing = missing_months({month.month for month in months if month.n_comments})
    warning = f"The period has no comments in {some(in_runs(missing))}."
    name = "months missing within the period"
    return none_of("months", name, len(missing), warning, blocking=False)


def series_checks(months: Sequence[Month]) -> list[Check]:
    """What a reader should know about the months of a release. None of it blocks."""
    held = [month for month in months if month.n_comments]
    partial = [month.month for month in held if not month.complete]
    collectors = {month.month >= FIRST_ARCTIC_SHIFT_MONTH for month in held}
    return [
        gaps(months),
        _silent_days(months),
        _volume(months),
        none_of(
            "months",
            "months that no monthly or daily dumps cover in full",
            len(partial),
            "Some months are partial, as no monthly or daily dumps cover "
            f"them in full: {some(partial)}.",
            blocking=False,
        ),
        none_of(
            "months",
            "changes of collector within the period",
            len(collectors) > 1,
            f"The period spans {FIRST_ARCTIC_SHIFT_MONTH}, when Arctic Shift took over from "
            "Pushshift. Later dumps leave out private and quarantined subreddits, so a change "
            "at that date may come from the collector.",
            blocking=False,
        ),
    ]
