"""Checks on each month of comments as it is ingested, and on the run of months in a release."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import polars as pl
from pydantic import BaseModel

from subsim.errors import SubsimError
from subsim.messages import counted, some
from subsim.periods import in_runs, missing_months, month_days, month_number
from subsim.release.candidate import WHOLE_DAY, MonthCoverage
from subsim.release.verdict import Check, Verdict, warning

FIRST_ARCTIC_SHIFT_MONTH = "2023-04"
MOST_UNUSABLE = 0.5
MOST_VOLUME_RATIO = 2
# Shares and ratios of fewer comments than this are noise.
ENOUGH = 1000
UNUSABLE = {
    "placeholders": "Most comments are placeholders such as [deleted] in {}; term measures will "
    "be weak.",
    "authorless": "Most comments have no author in {}; author measures will be weak.",
}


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
    from subsim.quality.suites import month_suite, validate

    def month_at(time: str) -> pl.Expr:
        return pl.from_epoch(time).dt.strftime("%Y-%m")

    rows = pl.DataFrame(map(dict, new)).with_columns(
        kept_and_duplicates=pl.col("kept") + pl.col("duplicates"),
        first_month=month_at("first_time"),
        last_month=month_at("last_time"),
    )
    every = {facts.month: _as_month(facts) for facts in (*held, *new)}
    advisory = [_silent_days([every[facts.month] for facts in new]), *_unusable(new)]
    advisory.append(_volume(list(every.values()), among={facts.month for facts in new}))
    verdict = Verdict(checks=validate(month_suite(), rows)[0] + advisory)
    if verdict.failures:
        raise SubsimError(
            "\n  ".join(["The stored comments failed their checks:", *verdict.failures])
            + "\nForget the dumps of those months with `subsim forget`, then ingest them again."
        )
    return verdict.warnings


def _as_month(facts: MonthFacts) -> MonthCoverage:
    return MonthCoverage(
        n_comments=facts.kept, **facts.model_dump(include=set(MonthCoverage.model_fields))
    )


def _unusable(months: list[MonthFacts]) -> Iterator[Check]:
    for count, text in UNUSABLE.items():
        shares = {m.month: getattr(m, count) / m.kept for m in months if m.kept >= ENOUGH}
        labelled = {f"{month} ({share:.0%})": share for month, share in shares.items()}
        yield _worst(f"share of comments that are {count}", labelled, MOST_UNUSABLE, text)


def _worst(name: str, values: dict[str, float], most: float, text: str) -> Check:
    """A warning on the largest of the values, which names all that are too large."""
    where = some([label for label, value in values.items() if value > most])
    return warning("months", name, max(values.values(), default=0), text.format(where), most)


def _silent_days(months: Sequence[MonthCoverage]) -> Check:
    silent: dict[str, float] = {}
    for month in months:
        if month.complete and month.days_with_comments is not None:
            days = len(month_days(month.month))
            none = days - month.days_with_comments
            silent[f"{month.month} ({none} of {days})"] = none
    text = "Some days have no comments in {}; a dump may be only a part of its month."
    return _worst("days with no comments in a whole month", silent, 0, text)


def _volume(months: Sequence[MonthCoverage], among: set[str] | None = None) -> Check:
    """How far the comments of a whole month leap from those of the whole month just before it."""
    whole = sorted((month for month in months if month.complete), key=lambda month: month.month)
    ratios = {}
    for before, after in pairwise(whole):
        low, high = sorted((before.n_comments, after.n_comments))
        adjacent = month_number(after.month) - month_number(before.month) == 1
        if adjacent and high >= ENOUGH and (among is None or among & {before.month, after.month}):
            sizes = f"{before.n_comments:,} to {after.n_comments:,}"
            ratios[f"{before.month} to {after.month} ({sizes})"] = high / max(low, 1)
    name = "ratio of comments in adjacent whole months"
    return _worst(name, ratios, MOST_VOLUME_RATIO, "The volume of comments leaps from {}.")


def gaps(months: Sequence[MonthCoverage]) -> Check:
    missing = missing_months({month.month for month in months if month.n_comments})
    text = f"The period has no comments in {some(in_runs(missing))}."
    return warning("months", "months missing within the period", len(missing), text)


def series_checks(months: Sequence[MonthCoverage]) -> Iterator[Check]:
    """What a reader should know about the months of a release. None of it blocks."""
    yield from (gaps(months), _silent_days(months), _volume(months))
    held = [month for month in months if month.n_comments]
    partial = [month.month for month in held if not month.complete]
    text = "Some months are partial, as no monthly or daily dumps cover them in full: {}."
    yield warning("months", "partial months", len(partial), text.format(some(partial)))
    thin: dict[str, float] = {
        f"{month.month} ({counted(month.thin_days, 'day')})": month.thin_days for month in months
    }
    text = f"Going by the gaps in their ids, the dumps hold under {WHOLE_DAY:.0%} of Reddit's "
    text += "comments on days of {}."
    yield _worst("days that lack many of Reddit's comments", thin, 0, text)
    collectors = {month.month >= FIRST_ARCTIC_SHIFT_MONTH for month in held}
    text = (
        f"The period spans {FIRST_ARCTIC_SHIFT_MONTH}, when Arctic Shift took over from "
        "Pushshift. Later dumps leave out private and quarantined subreddits, so a change "
        "at that date may come from the collector."
    )
    yield warning("months", "changes of collector within the period", len(collectors) > 1, text)
