"""Flags made from the settings model."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from subsim.settings import Settings, flag_help, load_settings

Command = Callable[..., None]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Adult = Annotated[bool, typer.Option("--adult", help="Show adult subreddits too.")]
Chosen = Annotated[str, typer.Option("--release", metavar="NAME", help="A link's name or an id.")]
Count = Annotated[int, typer.Option("-k", min=1, metavar="N", help="How many to show.")]


def listed_names(given: list[str] | None) -> list[str]:
    """Whether they were typed with spaces or with commas between them."""
    return [name.strip() for names in given or () for name in names.split(",") if name.strip()]


def _flag(name: str) -> inspect.Parameter:
    # Values stay text here, so that only the settings model validates them.
    kind = bool | None if Settings.model_fields[name].annotation is bool else str | None
    option = typer.Option(help=flag_help(name), show_default=False, metavar="VALUE")
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Give a command a flag for each named setting, and pass it the result as `settings`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in names}
            given = {name: value for name, value in flags.items() if value is not None}
            command(settings=load_settings(**given), **arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        parameters = [*own, *map(_flag, names)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
