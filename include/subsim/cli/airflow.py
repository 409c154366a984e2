"""Commands that run or reach the embedded Airflow."""

import contextlib
import json
import os
import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from typer import Argument, Option

from subsim.cli.options import AsJson, with_settings
from subsim.settings import PLACES, SHAPING, Settings, deployed_settings

if TYPE_CHECKING:
    from subsim.deploy.deployment import Deployment

commands = typer.Typer()


@commands.command()
@with_settings(*PLACES, *SHAPING, "name")
def up(
    settings: Settings,
    port: int | None = Option(
        None, min=0, max=65535, help="The UI's port; 0 for any. Default: the last, or 8080."
    ),
    start: bool = Option(True, help="--no-start only sets Airflow up, for Compose to run."),
    take_over_database: bool = Option(
        False,
        "--take-over-database",
        help="Use and migrate a database that this home did not set up.",
    ),
) -> None:
    """Run Airflow with the DAGs, connection and pool in place, until Ctrl-C."""
    from subsim.deploy.deployment import USER, Deployment
    from subsim.deploy.supervisor import running

    deployment = Deployment.of(settings)
    login = f"Log in as {USER}, with the password in {deployment.password_file}"
    if not start:
        deployment.prepare(settings, port, take_over_database)
        print(f"Airflow is prepared in {deployment.root}\n{login}")
        return
    print("Starting Airflow...", flush=True)
    with (
        contextlib.suppress(KeyboardInterrupt),
        running(settings, port, take_over_database) as services,
    ):
        print(f"Airflow is up at {deployment.url}\n{login}")
        print(f"Put dumps in {settings.dumps}\nReleases appear in {settings.output}")
        print("Failures and warnings are shown here. Ctrl-C stops it.", flush=True)
        with deployment.notices.open("a+") as notices:
            while True:
                for name in services.keep_up():
                    print(f"Airflow's {name} died, and was started again.")
                print(notices.read(), end="", flush=True)
                time.sleep(1)
    print("Airflow has stopped.")


def _configured(settings: Settings) -> Deployment:
    from subsim.deploy.deployment import Deployment

    deployment = Deployment.of(settings)
    if not deployment.is_configured:
        deployment.configure(settings, keep=True)
    deployed = deployed_settings(settings.home)
    ignored = [n for n in settings.model_fields_set if getattr(settings, n) != getattr(deployed, n)]
    if ignored:
        names = ", ".join(sorted(ignored))
        print(
            f"subsim: the DAGs keep the {names} that Airflow was set up with, "
            "until the next `subsim up` (or `subsim up --no-start`).",
            file=sys.stderr,
        )
    return deployment


@commands.command(
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@with_settings("home")
def airflow(
    settings: Settings, arguments: list[str] | None = Argument(None, help="Airflow's arguments.")
) -> None:
    """Airflow's CLI on this deployment, with `dags backfill` as Airflow 2 had it."""
    from subsim.deploy.launcher import launch

    launch(_configured(settings), arguments or ["--help"])


@commands.command()
@with_settings("home")
def env(settings: Settings, as_json: AsJson = False) -> None:
    """Shell exports after which plain `airflow` does the same: eval "$(subsim env)"."""
    exports = _configured(settings).exports() | {"SUBSIM_HOME": str(settings.home)}
    lines = (f"export {name}={shlex.quote(value)}" for name, value in exports.items())
    print(json.dumps(exports, indent=2) if as_json else "\n".join(lines))


@commands.command()
def demo(
    dumps: Path | None = Argument(None, help="A folder of dumps. Default: a synthetic sample."),
) -> None:
    """Run the DAGs to a release in ./demo-home, print some neighbours, and stop."""
    from subsim.deploy.demo import demo_settings, run_dags, showcase

    settings = demo_settings(dumps)
    print(f"Starting Airflow on the dumps in {settings.dumps}...", flush=True)
    run_dags(settings)
    print("\nSome subreddits, and their nearest neighbours:", *showcase(settings.output), sep="\n")
    command = shlex.join([sys.argv[0], "explore", "--output", os.path.relpath(settings.output)])
    print(f"\nAirflow has stopped. To browse the release:\n    {command}")
