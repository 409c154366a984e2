"""The `subsim` command. Commands import their heavy libraries only when they run."""

import sys

import typer

from subsim.cli import airflow, build, doctor, export, questions, read, releases, studies
from subsim.errors import SubsimError, TransientError
from subsim.runtime.garbage import collect_rarely

READER_COMMANDS = ["similar", "explain", "recommend", "about", "axis", "explore"]
READER_COMMANDS += ["releases", "verify", "diff", "export"]

app = typer.Typer(
    help="Turn Reddit comment dumps into checked, versioned datasets of similar subreddits.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

MODULES = (build, doctor, read, questions, studies, airflow, releases, export)
for module in MODULES:
    app.add_typer(module.commands)


@app.callback()
def _require_whole_install(context: typer.Context) -> None:
    if context.invoked_subcommand in READER_COMMANDS:
        return
    from importlib.metadata import distributions

    if any(distributions(name="subsim-reader")) and not any(distributions(name="subsim")):
        raise SubsimError(
            f"This is the reader-only install, which has {', '.join(READER_COMMANDS)}. For "
            f"{context.invoked_subcommand}, uninstall subsim-reader and install subsim."
        )


def main() -> None:
    collect_rarely()
    try:
        app()
    except (SubsimError, TransientError, OSError) as error:
        sys.exit(f"subsim: {error}")
