"""From JSON Lines to columns, with a reason for every line that is not a row."""

import codecs
import io
import json
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import polars as pl

from subsim.hashing.keys import compiled

ZEROED = b"\0" * 4096  # a disk block: more NULs than any padding
TEXT = str | None
# The types of the columns that are not always text.
TYPES = {
    "id": str | int | None,
    "reply_to": str | int | None,
    "created_utc": float | str | None,
    "over_18": bool | None,
    "subsim_sample": bool | None,  # marks what `subsim sample` wrote
}


@compiled
def _count_breaks(data: np.ndarray) -> int:
    """Many times as fast as bytes.count, and without the GIL."""
    breaks = 0
    for at in range(len(data)):
        breaks += data[at] == 10
    return breaks


def count_lines(block: bytes) -> int:
    return int(_count_breaks(np.frombuffer(block, np.uint8))) + (not block.endswith(b"\n"))


def _converted(value: Any, kind: Any) -> Any:
    if isinstance(value, str):
        value = value.encode(errors="replace").decode()  # half of a surrogate pair
    elif type(value) is int and kind == TEXT:
        value = str(value)
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        return None


def _series(name: str, values: list[Any], kind: Any) -> pl.Series:
    if kind in (TEXT, bool | None):
        return pl.Series(name, values, pl.String if kind == TEXT else pl.Boolean)
    types = set(map(type, values)) - {type(None)}
    if types == {float}:
        return pl.Series(name, values, pl.Float64)
    if types - {str}:
        values = [value if value is None else str(value) for value in values]
    return pl.Series(name, values, pl.String)


class LineParser:
    """Takes the fields at the given paths, each a name or a parent and a name, from every line."""

    def __init__(self, paths: Mapping[str, tuple[str, ...]]) -> None:
        self._paths = paths
        self._types = {
            path[0]: TYPES.get(ours, TEXT) if len(path) == 1 else Any
            for ours, path in paths.items()
        }
        self._attributes = {name: f"field{n}" for n, name in enumerate(self._types)}
        self._row = msgspec.defstruct(
            "Row",
            [(self._attributes[name], kind, None) for name, kind in self._types.items()],
            rename={attribute: name for name, attribute in self._attributes.items()},
            gc=False,
        )
        self._decode = msgspec.json.Decoder(self._row, strict=False).decode

    def _parse_odd(self, line: bytes) -> Any:
        """The slow, forgiving parser, for the one line that the fast one refused."""
        if ZEROED in line:
            return "zeroed"
        text = line.removeprefix(codecs.BOM_UTF8).strip(b"\0 \t\r")
        if not text:
            return "blank"
        try:
            fields = json.loads(text.decode())
            return self._row(*(_converted(fields.get(n), kind) for n, kind in self._types.items()))
        except ValueError, AttributeError, RecursionError:
            return "zeroed" if b"\0\0" in line else "bad_json"

    def _parse_line(self, line: bytes) -> Any:
        """A row, or why the line is not one."""
        try:
            return self._decode(line.decode())
        except ValueError, RecursionError:
            return self._parse_odd(line)

    def _parse_block(self, block: bytes) -> list[Any] | None:
        """All lines, with no Python between them, if each is a good row."""
        try:
            if not block.isascii():
                block.decode()  # msgspec does not check the fields that it skips
            return list(map(self._decode, io.BytesIO(block)))
        except ValueError, RecursionError:
            return None

    def _column(self, ours: str, rows: list[Any]) -> pl.Series:
        (name, *inside), kind = self._paths[ours], TYPES.get(ours, TEXT)
        values = list(map(attrgetter(self._attributes[name]), rows))
        for child in inside:
            values = [_converted(v.get(child), kind) if type(v) is dict else None for v in values]
        return _series(ours, values, kind)

    def parse(self, block: bytes) -> pl.DataFrame:
        """One row for each line. `fault` says why a line could not be read."""
        if (rows := self._parse_block(block)) is None:
            parsed = [self._parse_line(line) for line in block.removesuffix(b"\n").split(b"\n")]
            faults = [row if isinstance(row, str) else None for row in parsed]
            rows = [self._row() if isinstance(row, str) else row for row in parsed]
        else:
            faults = [None] * len(rows)
        columns = [self._column(ours, rows) for ours in self._paths]
        return pl.DataFrame([*columns, pl.Series("fault", faults, pl.String)])
