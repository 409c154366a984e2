"""Schedules whose backfills run the months or weeks that were typed, in any time zone.

Airflow's backfill form turns each typed date into a moment in the browser's zone, and sends only
that. In New York, 1 October becomes 04:00 UTC, which is after October has started.
"""

from datetime import timedelta
from typing import Any

from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable
from airflow.utils.types import DagRunType
from pendulum import UTC, DateTime

HOUR = timedelta(hours=1)
WESTMOST, EASTMOST = -12 * HOUR, 14 * HOUR  # time zones' offsets from UTC


class PeriodTimetable(CronDataIntervalTimetable):
    """A run for each period of a cron expression in UTC."""

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        first, last, is_backfill = restriction  # these DAGs catch up only in a backfill
        if is_backfill and first and last:
            restriction = TimeRestriction(*self._as_typed(first, last), catchup=True)
        run = super().next_dagrun_info(
            last_automated_data_interval=last_automated_data_interval, restriction=restriction
        )
        if run and run.data_interval and is_backfill:
            # A backfilled run is named and listed by this time, which is in its period in any zone.
            return run._replace(run_after=run.data_interval.start - WESTMOST)
        return run

    def _as_typed(self, first: DateTime, last: DateTime) -> tuple[DateTime, DateTime]:
        start = self._align_to_next(first.in_timezone("UTC") + WESTMOST)
        offset = start - first  # the zone's, if the range starts on a period's first day
        last = last.replace(tzinfo=UTC)  # only a command's dates still have a zone of their own
        if last.minute % 15 != 14:
            is_east = timedelta(0) < offset <= EASTMOST
            return start, last + offset + HOUR if is_east else last  # the clocks may have changed
        # The form's last minute of a day. It is the same moment in UTC-11 as the next day's in
        # UTC+13, so only the start of the range can tell those zones apart.
        next_midnight = (last if offset <= -11 * HOUR else last + EASTMOST).start_of("day")
        return start, next_midnight.subtract(days=1)


class MonthTimetable(PeriodTimetable):
    """Its scheduled runs are named by their month, and not by the day on which they start."""

    def generate_run_id(
        self, *, run_type: DagRunType, data_interval: DataInterval | None, **more: Any
    ) -> str:
        if run_type == DagRunType.SCHEDULED and data_interval:
            return run_type.generate_run_id(suffix=f"{data_interval.start:%Y-%m}")
        return super().generate_run_id(run_type=run_type, data_interval=data_interval, **more)
