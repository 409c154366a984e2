"""The `subsim` command. Commands import their heavy libraries only when they run."""

import sys

import typer

from subsim.cli import airflow, build, read, releases
from subsim.errors import SubsimError, TransientError

app = typer.Typer(
    help="Turn Reddit comment dumps into checked, versioned datasets of similar subreddits.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

MODULES = (build, read, airflow, releases)
for module in MODULES:
    app.add_typer(module.commands)


def main() -> None:
    try:
        app()
    except (SubsimError, TransientError, OSError) as error:
        sys.exit(f"subsim: {error}")
