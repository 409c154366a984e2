import shlex

import pytest

from subsim.deploy.launcher import backfill_parser, translate
from subsim.errors import SubsimError


def translated(typed):
    """What Airflow's own parser makes of the translation."""
    from airflow.cli.cli_parser import get_parser

    return get_parser().parse_args(translate(backfill_parser().parse_args(shlex.split(typed))))


def test_the_usual_command_keeps_its_dag_and_dates():
    new = translated("-s 2019-10-01 -e 2019-12-01 monthly_ingest")
    assert new.dag_id == "monthly_ingest"
    assert (str(new.from_date.date()), str(new.to_date.date())) == ("2019-10-01", "2019-12-01")
    assert (new.reprocess_behavior, new.run_backwards, new.dry_run) == ("none", False, False)


@pytest.mark.parametrize("flag", ["-s", "--end-date"])
def test_one_date_is_both_ends(flag):
    new = translated(f"monthly_ingest {flag} 2019-10-01")
    assert str(new.from_date.date()) == str(new.to_date.date()) == "2019-10-01"


@pytest.mark.parametrize(
    ("typed", "name", "value"),
    [
        ("--reset-dagruns -y", "reprocess_behavior", "completed"),
        ("--rerun-failed-tasks", "reprocess_behavior", "failed"),
        ("--rerun-failed-tasks --reset-dagruns", "reprocess_behavior", "completed"),
        ("--run-backwards", "run_backwards", True),
        ("-B", "run_backwards", True),
        ("--dry-run", "dry_run", True),
        ("""--conf '{"top_n": 5}'""", "dag_run_conf", '{"top_n": 5}'),
        ("--max-active-runs 2", "max_active_runs", 2),
    ],
)
def test_old_flags_reach_their_counterparts(typed, name, value):
    assert getattr(translated(f"-s 2019-10-01 {typed} similarity_refresh"), name) == value


@pytest.mark.parametrize("typed", ["--mark-success", "-x", "--task-regex ingest", "--pool=big"])
def test_a_flag_with_no_counterpart_is_named(typed):
    flag = typed.replace("=", " ").split()[0]
    with pytest.raises(SubsimError, match=f"^{flag} has no counterpart"):
        translated(f"-s 2019-10-01 {typed} monthly_ingest")


def test_dates_are_required():
    with pytest.raises(SubsimError, match="Give the period"):
        translated("monthly_ingest")
