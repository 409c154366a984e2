"""How much of each day the monthly and daily dumps hold."""

from dataclasses import dataclass
from datetime import date

from subsim.periods import month_days
from subsim.release.candidate import WHOLE_DAY
from subsim.store.plan import Plan

EXCESS = 1.02  # a share over this shows that the ids are not what they seem


@dataclass(frozen=True)
class Day:
    held: int
    made: float | None  # on all of Reddit, going by the ids

    @property
    def share(self) -> float | None:
        """The ids at midnight are only estimates, so a whole day can come out a little over 1."""
        if self.made and self.held <= EXCESS * self.made + 2:
            return min(self.held / self.made, 1.0)
        return None

    @property
    def is_thin(self) -> bool:
        return self.share is not None and self.share < WHOLE_DAY


def dumped_days(plan: Plan) -> dict[date, Day]:
    """The period's days that a monthly or daily dump is named for."""
    days: dict[date, Day] = {}
    for month in dict.fromkeys(week.month for week in plan.period):
        summary = plan.months["comments"][month].summary()
        figures = zip(
            month_days(month), summary["held_by_day"], summary["made_by_day"], strict=True
        )
        days |= {day: Day(held, made) for day, held, made in figures if day in plan.covered_days}
    first, last = plan.period[0].first, plan.period[-1].last
    return {day: figures for day, figures in days.items() if first <= day <= last}


def whole_days(plan: Plan) -> set[date]:
    """A week or a longer period with any other day in it is partial."""
    return {day for day, its in dumped_days(plan).items() if its.held and not its.is_thin}
