"""The ways in which a command prints its result."""

import json
from collections.abc import Iterable
from typing import Any

import typer
from pydantic import BaseModel

from subsim.messages import printable


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2, default=str, allow_nan=False))


def print_lines(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def print_warning(message: str) -> None:
    typer.echo(f"subsim: {printable(message)}", err=True)


def print_result(as_json: bool, result: Any, lines: Iterable[str]) -> None:
    if as_json:
        print_json(result.model_dump(mode="json") if isinstance(result, BaseModel) else result)
    else:
        print_lines(*lines)


def print_table(columns: dict[str, list[str]], *text: str) -> None:
    """Print columns under their headings. Those named in `text` go left, and numbers right."""
    from rich.cells import cell_len

    padded = []
    for heading, cells in columns.items():
        shown = [printable(cell) for cell in (heading, *cells)]
        width = max(map(cell_len, shown))
        gaps = [(cell, " " * (width - cell_len(cell))) for cell in shown]
        padded.append([cell + gap if heading in text else gap + cell for cell, gap in gaps])
    for row in zip(*padded, strict=True):
        print("  ".join(row).rstrip())
