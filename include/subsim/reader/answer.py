"""What a question gives, whether it is printed, written to a file or returned as a DataFrame."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from subsim import __version__

if TYPE_CHECKING:
    import pandas as pd

ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Answer:
    # Small answers are in NumPy, since making Arrow arrays imports pandas, which is slow.
    columns: Mapping[str, np.ndarray | pa.Array]
    question: dict[str, Any]  # the command and its arguments
    source: dict[str, Any]  # the release, or the home's dumps and settings
    details: dict[str, Any] = field(default_factory=dict)  # of how it was answered
    warnings: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def provenance(self) -> dict[str, Any]:
        told = {"warnings": self.warnings, "subsim_version": __version__}
        return self.question | self.details | told | self.source

    def rows(self) -> Iterator[dict[str, Any]]:
        for start in range(0, len(self), ROWS_AT_ONCE):
            parts = (c[start : start + ROWS_AT_ONCE].tolist() for c in self.columns.values())
            yield from (
                dict(zip(self.columns, row, strict=True)) for row in zip(*parts, strict=True)
            )

    def table(self) -> pa.Table:
        return pa.table(dict(self.columns))

    def frame(self) -> pd.DataFrame:
        for warning in self.warnings:
            warnings.warn(warning, stacklevel=3)
        frame = self.table().to_pandas()
        frame.attrs = self.provenance
        return frame


def as_columns(rows: Sequence[tuple[Any, ...]], **types: type) -> dict[str, np.ndarray]:
    """Rows as named columns, which have their types even if there is no row."""
    named = enumerate(types.items())
    return {name: np.array([row[at] for row in rows], kind) for at, (name, kind) in named}
