"""`subsim doctor`: every check that a run makes, at once and with no work done."""

import os
import platform
from contextlib import closing

import typer
from typer import Option

from subsim.cli.options import AsJson, with_settings
from subsim.cli.printing import print_result
from subsim.errors import SubsimError, TransientError
from subsim.messages import counted
from subsim.settings import Settings, deployed_settings

commands = typer.Typer()

EXECUTOR_WAIT = 20  # seconds


def _try_cluster(settings: Settings) -> str:
    """Run one task, from a trial home on the same disk, so as not to wait for a run's lock."""
    from subsim.runtime import checks
    from subsim.runtime.progress import Progress
    from subsim.runtime.spark import SparkRunner
    from subsim.store.home import Store

    with checks.trial_folder(settings.home, "home") as trial, Store(trial).lock():
        runner = SparkRunner(settings.model_copy(update={"home": trial}), Progress(), EXECUTOR_WAIT)
        with closing(runner):
            return f"a task ran on {runner('doctor', [platform.node])[0]}"


@commands.command()
@with_settings("home", "dumps", "output", "master")
def doctor(
    settings: Settings,
    airflow: bool | None = Option(
        None,
        help="Check an Airflow of your own too. Default: if AIRFLOW_HOME names one.",
        show_default=False,
    ),
    as_json: AsJson = False,
) -> None:
    """Check this machine and the set-up, and say how to mend each fault."""
    from subsim.orchestration.installation import is_embedded
    from subsim.runtime import checks
    from subsim.runtime.spark_setup import has_executors

    if deployed := deployed_settings(settings.home):  # which the DAGs run with
        settings = deployed.model_copy(update=settings.model_dump(exclude_unset=True))
    chosen = dict(checks.ALL)
    if has_executors(settings):
        chosen["Workers"] = _try_cluster
    if airflow is None:
        airflow = "AIRFLOW_HOME" in os.environ
    if airflow and not is_embedded():
        os.environ["AIRFLOW__LOGGING__LOGGING_LEVEL"] = "CRITICAL"
        from subsim.orchestration.setup_checks import AIRFLOW

        chosen |= AIRFLOW
    found, faults = {}, []
    for name, check in chosen.items():
        try:
            found[name] = check(settings)
        except (SubsimError, TransientError) as error:
            found[name] = str(error)
            faults.append(name)
    lines = [f"{'FAULT' if name in faults else 'ok':<7}{name}: {found[name]}" for name in found]
    print_result(as_json, {"ok": not faults, "faults": faults, "checks": found}, lines)
    if faults:
        raise SubsimError(f"{counted(len(faults), 'check')} failed: {', '.join(faults)}.")
