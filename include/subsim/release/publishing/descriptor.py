"""datapackage.json: the contracts as a Frictionless data package."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from subsim.release.candidate import Provenance
from subsim.release.contracts import CONTRACTS, Column, Contract
from subsim.release.layout import MATRICES, NAME_COLUMN
from subsim.release.methods import title

FIELD_TYPES = {
    "string": pa.types.is_string,
    "integer": pa.types.is_integer,
    "number": pa.types.is_floating,
    "boolean": pa.types.is_boolean,
    "date": pa.types.is_date,
}


def descriptor(release: str, provenance: Provenance, files: list[Path]) -> dict[str, Any]:
    """Each file is a resource: given a list of Parquet files, Frictionless reads only the first."""
    by_folder: dict[Path, list[Path]] = {}
    for file in files:
        by_folder.setdefault(file.parent, []).append(file)
    resources = [_matrix(file) for file in by_folder.pop(Path(MATRICES), [])]
    tables = [part for folder, parts in by_folder.items() for part in _table(folder.name, parts)]
    return {
        "name": f"subsim-{release}",
        "title": title(provenance),
        "version": release,
        "description": "Which subreddits are alike. Resources with the same `table` are the "
        "parts of one table. README.md gives the methods.",
        "resources": tables + resources,
    }


def _table(table: str, files: list[Path]) -> list[dict[str, Any]]:
    contract = CONTRACTS[table]
    schema = _schema(contract)
    return [
        {
            "name": table if len(files) == 1 else f"{table}-{number}",
            "table": table,
            "description": contract.meaning,
            "type": "table",
            "path": file.as_posix(),
            "format": "parquet",
            "mediatype": "application/vnd.apache.parquet",
            "schema": schema,
        }
        for number, file in enumerate(files, 1)
    ]


def _matrix(file: Path) -> dict[str, Any]:
    return {
        "name": f"matrix-{file.stem}",
        "description": f"The {file.stem} score of every pair: one float32 column for each "
        f"included subreddit, and the rows' names in {NAME_COLUMN}.",
        "type": "file",
        "path": file.as_posix(),
        "format": "feather",
        "mediatype": "application/vnd.apache.arrow.file",
    }


def _schema(contract: Contract) -> dict[str, Any]:
    # No text stands for a missing value: there are subreddits called null and nan.
    schema: dict[str, Any] = {"fields": list(map(_field, contract.columns)), "missingValues": []}
    if not any(column.nullable for column in contract.columns if column.name in contract.key):
        schema["primaryKey"] = list(contract.key)
    return schema


def _field(column: Column) -> dict[str, Any]:
    constraints = {
        "required": not column.nullable,
        "minimum": column.minimum,
        "maximum": column.maximum,
        "enum": list(column.values) or None,
    }
    kind = next((name for name, fits in FIELD_TYPES.items() if fits(column.type)), "any")
    limits = {name: value for name, value in constraints.items() if value is not None}
    field = {
        "name": column.name,
        "type": kind,
        "description": column.meaning,
        "constraints": limits,
    }
    # Frictionless reads Parquet through pandas, which turns a null number into NaN.
    reads_as_nan = column.nullable and kind in ("integer", "number")
    return field | {"missingValues": ["nan"]} if reads_as_nan else field
