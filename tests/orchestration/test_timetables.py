"""Which periods a backfill runs, for dates typed in a browser or on the command line."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo, available_timezones

import pendulum
from hypothesis import example, given
from hypothesis import strategies as st

DAY = timedelta(days=1)
MONTHS = st.dates(date(2015, 1, 1), date(2025, 1, 1)).map(lambda day: day.replace(day=1))
MONDAYS = MONTHS.map(lambda day: day - day.weekday() * DAY)
# UTC+14 cannot be told from Hawaii a day earlier, which matters only to a range that ends on a 1st.
ZONES = st.sampled_from(sorted(available_timezones() - {"Pacific/Kiritimati", "Etc/GMT-14"}))
MONTHLY, WEEKLY = "0 0 1 * *", "0 0 * * 1"


def backfill(cron, first, last):
    from airflow.timetables.base import TimeRestriction

    from subsim.orchestration.timetables import PeriodTimetable

    timetable, runs = PeriodTimetable(cron, "UTC"), []
    limits = TimeRestriction(pendulum.instance(first), pendulum.instance(last), catchup=True)
    while run := timetable.next_dagrun_info_v2(
        last_dagrun_info=runs[-1] if runs else None, restriction=limits
    ):
        runs.append(run)
    return runs


def from_form(cron, first, last, zone):
    ends = datetime.combine(first, time.min), datetime.combine(last, time(23, 59, 59, 999_000))
    return backfill(cron, *(end.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) for end in ends))


def days(first, last):
    return [first + n * DAY for n in range((last - first).days + 1)]


@given(MONTHS, st.integers(0, 200), ZONES)
@example(date(2019, 10, 1), 91, "America/New_York")
@example(date(2019, 10, 1), 91, "Pacific/Pago_Pago")
@example(date(2019, 10, 1), 91, "Pacific/Kiritimati")
@example(date(2019, 10, 1), 92, "Pacific/Chatham")
@example(date(2019, 10, 1), 0, "Asia/Tokyo")
def test_the_form_runs_the_months_typed(first, length, zone):
    runs = from_form(MONTHLY, first, first + length * DAY, zone)
    wanted = [day for day in days(first, first + length * DAY) if day.day == 1]
    assert [run.logical_date.date() for run in runs] == wanted
    listed_as = [run.run_after.astimezone(ZoneInfo(zone)).date().replace(day=1) for run in runs]
    assert listed_as == wanted


def test_a_range_that_starts_a_day_early_or_at_a_time_of_day():
    hawaii = from_form(MONTHLY, date(2019, 9, 30), date(2019, 12, 31), "Pacific/Honolulu")
    morning = backfill(
        MONTHLY, datetime(2019, 10, 1, 9, tzinfo=UTC), datetime(2019, 12, 1, tzinfo=UTC)
    )
    for runs in (hawaii, morning):
        assert [run.logical_date.month for run in runs] == [10, 11, 12]


@given(MONTHS, st.integers(0, 200), ZONES)
def test_a_command_in_airflows_default_zone(first, length, zone):
    last = first + length * DAY
    runs = backfill(
        MONTHLY, *(datetime.combine(d, time.min, ZoneInfo(zone)) for d in (first, last))
    )
    assert [run.logical_date.date() for run in runs] == [d for d in days(first, last) if d.day == 1]


@given(MONDAYS, st.integers(0, 30), ZONES)
def test_the_form_runs_the_weeks_typed(first, length, zone):
    runs = from_form(WEEKLY, first, first + length * DAY, zone)
    assert [run.logical_date.date() for run in runs] == days(first, first + length * DAY)[::7]


@given(MONTHS, st.integers(0, 30), st.integers(0, 70), st.sampled_from([time.min, time.max]))
def test_the_command_runs_the_months_that_start_in_its_range(month, skipped, length, at):
    first, utc = month + skipped * DAY, ZoneInfo("UTC")
    last = first + length * DAY
    runs = backfill(
        MONTHLY, datetime.combine(first, time.min, utc), datetime.combine(last, at, utc)
    )
    assert [run.logical_date.date() for run in runs] == [d for d in days(first, last) if d.day == 1]
