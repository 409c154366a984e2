"""Schedules whose backfills run the months or weeks that were typed, in any time zone.

Airflow's backfill form turns each typed date into a moment in the browser's zone, and sends only
that. In New York, 1 October becomes 04:00 UTC, which is after October has started.
"""

from datetime import timedelta
from typing import Any

from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable
from airflow.utils.types import DagRunType
from pendulum import DateTime

HOUR = timedelta(hours=1)
WESTMOST, EASTMOST = -12 * HOUR, 14 * HOUR  # time zones' offsets from UTC


class PeriodTimetable(CronDataIntervalTimetable):
    """A run for each period of a cron expression in UTC."""

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        first, last, is_backfill = restriction  # these DAGs catch up only in a backfill
        if is_backfill and first and last:
            typed = self._as_typed(first.in_timezone("UTC"), last.in_timezone("UTC"))
            restriction = TimeRestriction(*typed, catchup=True)
        run = super().next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval, restriction=restriction
        )
        if run and run.data_interval and is_backfill:
            # A backfilled run is named and listed by this time, which is in its period in any zone.
            return run._replace(run_after=run.data_interval.start - WESTMOST)
        return run

    def _as_typed(self, first: DateTime, last: DateTime) -> tuple[DateTime, DateTime]:
        # If the range starts at some zone's midnight before a period, that gives the zone.
        start = self._align_to_next(first + WESTMOST)
        offset = start - first if start <= first + EASTMOST else timedelta(0)
        if last.minute % 15 != 14:
            return first + offset, last + offset
        # The form gives the last minute of the last day, perhaps after the clocks have changed.
        # If the zone is unknown, this is right from UTC-10 to UTC+13.
        next_midnight = (last + offset + 13.5 * HOUR).start_of("day")
        return first + offset, next_midnight.subtract(days=1)


class MonthTimetable(PeriodTimetable):
    """Its scheduled runs are named by their month, and not by the day on which they start."""

    def generate_run_id(
        self, *, run_type: DagRunType, data_interval: DataInterval | None, **more: Any
    ) -> str:
        if run_type == DagRunType.SCHEDULED and data_interval:
            return run_type.generate_run_id(suffix=f"{data_interval.start:%Y-%m}")
        return super().generate_run_id(run_type=run_type, data_interval=data_interval, **more)
