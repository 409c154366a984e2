"""UTC months and weeks.

Counts are kept for each WeekInMonth, the part of a week that lies in one month. Any run of whole
weeks or whole months is a sum of those, so no comment has to be read again.
"""

import calendar
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from typing import Literal, NamedTuple

DAY = timedelta(days=1)
Unit = Literal["week", "month", "quarter", "year"]


def monday(day: date) -> date:
    return day - day.weekday() * DAY


def month_of(day: date) -> str:
    return f"{day:%Y-%m}"


def month_days(month: str) -> list[date]:
    first = date.fromisoformat(f"{month}-01")
    return [first + n * DAY for n in range(calendar.monthrange(first.year, first.month)[1])]


def month_number(month: str) -> int:
    """Months that follow each other have numbers that do."""
    return int(month[:4]) * 12 + int(month[5:]) - 1


def month_name(number: int) -> str:
    return f"{number // 12}-{number % 12 + 1:02}"


def months_between(first: str, last: str) -> list[str]:
    """Every month from `first` to `last`, both included."""
    return [month_name(n) for n in range(month_number(first), month_number(last) + 1)]


def missing_months(held: Collection[str]) -> list[str]:
    """Those between the first and the last that are not held."""
    return [m for m in months_between(min(held), max(held)) if m not in held] if held else []


def in_runs(months: list[str]) -> list[str]:
    """Months in order, with those that follow each other as "2019-10 to 2019-12"."""
    runs = groupby(enumerate(months), lambda pair: month_number(pair[1]) - pair[0])
    named = ([month for _, month in run] for _, run in runs)
    return [run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in named]


@dataclass(frozen=True, order=True)
class WeekInMonth:
    month: str
    index: int
    first: date
    last: date

    @property
    def monday(self) -> date:
        return monday(self.first)


def weeks_in_month(month: str) -> list[WeekInMonth]:
    days = month_days(month)
    return [
        WeekInMonth(month, index, max(week, days[0]), min(week + 6 * DAY, days[-1]))
        for index, week in enumerate(sorted({monday(day) for day in days}))
    ]


def by_month(weeks: list[WeekInMonth]) -> dict[str, list[int]]:
    indexes: dict[str, list[int]] = {}
    for week in weeks:
        indexes.setdefault(week.month, []).append(week.index)
    return indexes


def in_halves(weeks: list[WeekInMonth]) -> list[list[WeekInMonth]]:
    """Alternate weeks. They are kept whole, because the halves of one thread would always agree."""
    mondays = sorted({week.monday for week in weeks})
    return [[week for week in weeks if week.monday in mondays[half::2]] for half in (0, 1)]


class CalendarPeriod(NamedTuple):
    name: str  # 2019-10-07, 2019-10, 2019-Q4 or 2019
    days: tuple[date, ...]


def _calendar_period(week: WeekInMonth, unit: Unit) -> CalendarPeriod:
    if unit == "week":
        return CalendarPeriod(str(week.monday), tuple(week.monday + n * DAY for n in range(7)))
    year, quarter = week.first.year, (week.first.month + 2) // 3
    name, length = {
        "month": (week.month, 1),
        "quarter": (f"{year}-Q{quarter}", 3),
        "year": (str(year), 12),
    }[unit]
    first = month_number(week.month) // length * length
    months = map(month_name, range(first, first + length))
    return CalendarPeriod(name, tuple(day for month in months for day in month_days(month)))


def by_period(weeks: list[WeekInMonth], unit: Unit) -> dict[CalendarPeriod, list[WeekInMonth]]:
    periods: dict[CalendarPeriod, list[WeekInMonth]] = {}
    for week in weeks:
        periods.setdefault(_calendar_period(week, unit), []).append(week)
    return periods
