"""The three forms of an answer: a table to read, JSON, or a file with its provenance beside it."""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from subsim.cli.printing import print_json, print_table, print_warning
from subsim.errors import SubsimError
from subsim.messages import counted, printable
from subsim.store.durable import replacing

if TYPE_CHECKING:
    from subsim.reader.answer import Answer


def _writable(path: Path | None) -> Path | None:
    """Checked before the work, which can be long."""
    if path and path.suffix.lower() not in (".csv", ".parquet"):
        raise SubsimError(f"Cannot tell how to write {path}. End its name with .csv or .parquet.")
    if path and not path.expanduser().parent.is_dir():
        raise SubsimError(f"Cannot write {path}: there is no folder {path.parent}.")
    return path and path.expanduser()


SaveAs = Annotated[
    Path | None,
    typer.Option(
        "-o",
        "--save",
        metavar="FILE",
        dir_okay=False,
        readable=False,
        callback=_writable,
        help="Write a .csv or .parquet file, and FILE.provenance.json beside it.",
    ),
]


def deliver(answer: Answer, as_json: bool, path: Path | None, show: Callable[[], None]) -> None:
    if path:
        beside = _save(answer, path)
        wrote = f"Wrote {counted(len(answer), 'row')} to {path}, and {beside.name}."
        typer.echo(printable(wrote), err=as_json)
    try:
        if as_json:
            print_json(answer.provenance | {"rows": list(answer.rows())})
        elif not path:
            show()
    finally:  # even if the output is piped to `head`, which stops reading
        for warning in answer.warnings:
            print_warning(warning)


def _save(answer: Answer, path: Path) -> Path:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from subsim.release.publishing.integrity import digest
    from subsim.spreadsheets import save_csv

    beside = path.with_name(f"{path.name}.provenance.json")
    with replacing(beside) as unfinished_record, replacing(path) as unfinished:
        if path.suffix.lower() == ".parquet":
            pq.write_table(answer.table(), unfinished, compression="zstd")
        else:
            save_csv(unfinished, [pa.record_batch(dict(answer.columns))])
        written = {"file": path.name, "sha256": digest(unfinished).sha256, "rows": len(answer)}
        written["written_at"] = datetime.now(UTC).isoformat(timespec="seconds")
        unfinished_record.write_text(json.dumps(written | answer.provenance, indent=2) + "\n")
    return beside


def print_rows(rows: Sequence[Mapping[str, Any]], **formats: str) -> None:
    """Each named column in its format, such as "{:.2f}". One with no colon in it is text."""

    def cells(name: str) -> list[str]:
        return ["–" if row[name] is None else formats[name].format(row[name]) for row in rows]

    text = (name for name, form in formats.items() if ":" not in form)
    if rows:
        print_table({name: cells(name) for name in formats}, *text)


def print_hidden(n: int) -> None:
    if n:
        print(f"\n{counted(n, 'adult subreddit')} hidden; --adult shows them.")
