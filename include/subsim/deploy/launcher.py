"""The deployment's `airflow`: Airflow's own command, with `dags backfill` brought back."""

import argparse
import contextlib
import fcntl
import os
import sys
from typing import NoReturn

from subsim.deploy.deployment import Deployment, python_module
from subsim.errors import SubsimError, TransientError

_ALWAYS_SCHEDULED = "the scheduler runs every task of a backfill"
NO_COUNTERPART = {
    ("-m", "--mark-success"): "mark the runs in the UI",
    ("-t", "--task-regex"): f"{_ALWAYS_SCHEDULED}; tasks with nothing to do skip",
    ("--treat-dag-id-as-regex", "--treat-dag-as-regex"): "name one DAG",
    ("-l", "--local"): _ALWAYS_SCHEDULED,
    ("-x", "--donot-pickle"): "DAGs are no longer pickled",
    ("-i", "--ignore-dependencies"): _ALWAYS_SCHEDULED,
    ("-I", "--ignore-first-depends-on-past"): "no task here depends on the past",
    ("-S", "--subdir"): "DAGs come from the deployment",
    ("--pool",): "each task names its own pool",
    ("--delay-on-limit",): "use --max-active-runs",
    ("--disable-retry",): "each task sets its own retries",
}


def backfill_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="airflow dags backfill",
        description="Run a DAG for each period that starts between two dates, both included, and "
        "wait for the runs. This translates to `airflow backfill create`.",
    )
    add = parser.add_argument
    add("dag_id")
    add("-s", "--start-date", help="YYYY-MM-DD. Default: the end date.")
    add("-e", "--end-date", help="YYYY-MM-DD. Default: the start date.")
    add("--reset-dagruns", action="store_true", help="Run finished periods again.")
    add("--rerun-failed-tasks", action="store_true", help="Run failed periods again.")
    add("-B", "--run-backwards", action="store_true", help="Start with the latest period.")
    add("-c", "--conf", help="The runs' params, as a JSON object.")
    add("-n", "--dry-run", action="store_true", help="Only list the periods that would run.")
    add("--max-active-runs", help="Periods in progress at once. Default: 10.")
    add("-v", "--verbose", action="store_true", help="Show Airflow's own log.")
    add("-y", "--yes", action="store_true", help="Always so: nothing is asked.")
    add("--continue-on-failures", action="store_true", help="Always so.")

    class Refuse(argparse.Action):
        def __call__(self, parser, namespace, values, option_string=None):  # type: ignore[no-untyped-def]
            raise SubsimError(
                f"{option_string} has no counterpart in Airflow 3: {self.const}. Nothing was run."
            )

    for flags, advice in NO_COUNTERPART.items():
        add(*flags, action=Refuse, nargs="?", const=advice, help=argparse.SUPPRESS)
    return parser


def translate(old: argparse.Namespace) -> list[str]:
    """The `airflow backfill create` command that does what the old one asks."""
    if not (old.start_date or old.end_date):
        raise SubsimError("Give the period: -s YYYY-MM-DD, -e YYYY-MM-DD or both.")
    again = "completed" if old.reset_dagruns else "failed" if old.rerun_failed_tasks else "none"
    values = {
        "--dag-id": old.dag_id,
        "--from-date": old.start_date or old.end_date,
        "--to-date": old.end_date or old.start_date,
        "--reprocess-behavior": again,
        "--dag-run-conf": old.conf,
        "--max-active-runs": old.max_active_runs,
    }
    switches = {"--run-backwards": old.run_backwards, "--dry-run": old.dry_run}
    flags = [f"{flag}={value}" for flag, value in values.items() if value is not None]
    return ["backfill", "create", *flags, *(flag for flag, given in switches.items() if given)]


def enter_environment(deployment: Deployment, quiet: bool) -> None:
    """Make this process one of the deployment's. Call it before Airflow is imported."""
    environment = deployment.environment()
    os.environ.clear()
    os.environ.update(environment)
    if quiet:
        os.environ["AIRFLOW__LOGGING__LOGGING_LEVEL"] = "ERROR"


def launch(deployment: Deployment, arguments: list[str]) -> NoReturn:
    if not deployment.is_provisioned:
        print(f"Preparing Airflow's database for {deployment.root}...", file=sys.stderr)
        deployment.provision()
    if arguments[:2] != ["dags", "backfill"]:
        if arguments[:1] == ["scheduler"]:  # as under Compose
            lock = os.open(deployment.running_lock, os.O_CREAT | os.O_RDWR)
            os.set_inheritable(lock, True)
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        command = [*python_module("airflow"), *arguments]
        os.execve(command[0], command, deployment.environment())
    old = backfill_parser().parse_args(arguments[2:])
    command = translate(old)
    enter_environment(deployment, quiet=not old.verbose)
    from subsim.deploy.backfill import backfill

    backfill(command)
    sys.exit(0)


if __name__ == "__main__":
    try:
        launch(Deployment.current(), sys.argv[1:])
    except (SubsimError, TransientError, OSError) as error:
        sys.exit(f"airflow: {error}")
