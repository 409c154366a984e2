"""Commands that run or reach the embedded Airflow."""

import contextlib
import os
import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from subsim.cli.options import AsJson, with_settings
from subsim.cli.printing import print_json
from subsim.settings import PLACES, SHAPING, Settings, deployed_settings

if TYPE_CHECKING:
    from subsim.orchestration.deployment import Deployment

commands = typer.Typer()


@commands.command()
@with_settings(*PLACES, *SHAPING, "name")
def up(
    settings: Settings,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="The UI's port; 0 for any. Default: the last, or 8080."
        ),
    ] = None,
    start: Annotated[
        bool, typer.Option(help="With --no-start, only prepare: something else runs Airflow.")
    ] = True,
    take_over_database: Annotated[
        bool,
        typer.Option(
            "--take-over-database", help="Use and migrate a database that this home did not set up."
        ),
    ] = False,
) -> None:
    """Run Airflow with the DAGs, connection and pool in place, until Ctrl-C."""
    from subsim.orchestration.deployment import USER, Deployment
    from subsim.orchestration.services import running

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


def _configured(settings: Settings) -> "Deployment":
    from subsim.orchestration.deployment import Deployment

    deployment = Deployment.of(settings)
    if not deployment.is_configured:
        deployment.configure(deployed_settings(settings.home) or settings)
    deployed = deployment.settings()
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
    settings: Settings,
    arguments: Annotated[list[str] | None, typer.Argument(help="Airflow's arguments.")] = None,
) -> None:
    """Airflow's CLI on this deployment, with `dags backfill` as Airflow 2 had it."""
    from subsim.orchestration.launcher import launch

    launch(_configured(settings), arguments or ["--help"])


@commands.command()
@with_settings("home")
def env(settings: Settings, as_json: AsJson = False) -> None:
    """Shell exports after which plain `airflow` does the same: eval "$(subsim env)"."""
    exports = _configured(settings).exports() | {"SUBSIM_HOME": str(settings.home)}
    if as_json:
        print_json(exports)
        return
    for name, value in exports.items():
        print(f"export {name}={shlex.quote(value)}")


@commands.command()
def demo(
    dumps: Annotated[
        Path | None, typer.Argument(help="A folder of dumps. Default: a synthetic sample.")
    ] = None,
) -> None:
    """Run the DAGs to a release in ./demo-home, print some neighbours, and stop."""
    from subsim.orchestration.demo import demo_settings, run_dags, showcase

    settings = demo_settings(dumps)
    print(f"Starting Airflow on the dumps in {settings.dumps}...", flush=True)
    run_dags(settings)
    print("\nSome subreddits, and their nearest neighbours:", *showcase(settings.output), sep="\n")
    command = shlex.join([sys.argv[0], "explore", "--output", os.path.relpath(settings.output)])
    print(f"\nAirflow has stopped. To browse the release:\n    {command}")
