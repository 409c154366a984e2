"""The DAGs' schedules, which Airflow accepts only from a plugin."""

from typing import ClassVar

from airflow.plugins_manager import AirflowPlugin

from subsim.orchestration.timetables import MonthTimetable, PeriodTimetable


class SubsimTimetables(AirflowPlugin):
    name = "subsim_timetables"
    timetables: ClassVar = [PeriodTimetable, MonthTimetable]
