"""`subsim inspect`: how files would be read, going by their first rows."""

from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from subsim.dump_names import is_side_file_name
from subsim.ingest.accounting import LineCounts
from subsim.ingest.decoding import BadDump
from subsim.ingest.discovery import discover
from subsim.ingest.layouts.layout import Layout
from subsim.ingest.layouts.recognition import recognise
from subsim.ingest.remarks import remark_on
from subsim.ingest.rows import batches
from subsim.measures import MEASURES
from subsim.messages import counted, some

FIRST_BYTES = 256 << 10  # of comments
SHOWN_TIMES = 3


class FilePreview(BaseModel):
    path: Path
    layout: str | None = None
    kind: str | None = None
    columns: dict[str, str] = {}  # ours: where it comes from
    first_times: dict[str, datetime] = {}  # by the value in the file
    notes: list[str] = []
    refusal: str | None = None

    def lines(self) -> list[str]:
        lines = [f"{ours:<14}{theirs}" for ours, theirs in self.columns.items()]
        for n, (given, time) in enumerate(self.first_times.items()):
            lines.append(f"{'' if n else 'first times':<14}{given} is {time:%Y-%m-%d %H:%M:%S} UTC")
        lines += [*self.notes, *[f"Refused: it {self.refusal}"] * bool(self.refusal)]
        heading = f"{self.path}: {self.kind}, as {self.layout}" if self.layout else f"{self.path}:"
        return [heading, *(f"  {line}" for line in lines)]


class Preview(BaseModel):
    files: list[FilePreview]
    not_shown: int
    passed_over: dict[Path, str]  # and why

    def lines(self) -> list[str]:
        lines = [line for file in self.files for line in file.lines()]
        lines += [f"{path}: passed over. It {why}" for path, why in self.passed_over.items()]
        if self.not_shown:
            lines.append(f"{counted(self.not_shown, 'more file')} not looked at; add --all.")
        return lines or ["There are no files there."]


def _read_first_rows(file: FilePreview, layout: Layout) -> None:
    """Also the rest of a file that is no longer than two batches, to see how it ends."""
    counts, size = LineCounts(layout), 0
    with (
        file.path.open("rb") as opened,
        closing(batches(opened, layout, FIRST_BYTES, depth=1)) as every,
    ):
        for batch in every:
            counts.add(batch)
            if counts.is_hopeless:
                break
            rows = batch.rows.with_columns(given=batch.times_given.cast(pl.String))
            first = rows.filter(pl.col("reason").is_null()).head(SHOWN_TIMES)
            if not file.first_times and layout.kind != "subreddits":
                times = first.select(pl.col("given").str.strip_suffix(".0"), "created").rows()
                file.first_times = {given: datetime.fromtimestamp(t, UTC) for given, t in times}
            if (size := size + int(rows.estimated_size())) > 2 * FIRST_BYTES and counts.valid:
                break
    file.notes += [remark_on("it", each, MEASURES) for each in counts.remarks(file.path.name)]
    counts.check()
    if counts.bad:
        lines = f"{counts.bad:,} of its first {counts.lines:,} lines"
        file.notes.append(f"{lines} would be set aside. The first is {counts.first_bad}.")


def _preview_file(path: Path, columns: Mapping[str, str]) -> FilePreview:
    file = FilePreview(path=path)
    try:
        layout = recognise(path, columns)
        format_, codec = layout.contents.format, layout.contents.codec
        file.layout = f"{format_} ({codec})" if codec else format_
        file.kind, file.columns = layout.kind, layout.origins()
        file.refusal = layout.refusal
        if not file.refusal:
            _read_first_rows(file, layout)
    except BadDump as problem:
        file.refusal = str(problem)
    return file


def _why_passed_over(path: Path, columns: Mapping[str, str]) -> str:
    if is_side_file_name(path.name) or not path.is_file():
        return "is a README, or is hidden or unfinished."
    try:
        layout = recognise(path, columns)
    except BadDump as problem:
        return str(problem)
    if layout.kind == "submissions":
        return "holds submissions, but not the subreddit, time and over_18 that they are read for."
    return (
        f"does not look like comments. Its columns are: {some(layout.contents.found, 12)}. "
        "If it holds some, name their columns in the `columns` setting."
    )


def preview(paths: list[Path], columns: Mapping[str, str], limit: int | None) -> Preview:
    found = discover(paths, columns)
    files = [_preview_file(dump.path, columns) for dump in found.dumps[:limit]]
    passed_over = {path: _why_passed_over(path, columns) for path in found.passed_over[:limit]}
    not_shown = len(found.dumps) + len(found.passed_over) - len(files) - len(passed_over)
    return Preview(files=files, not_shown=not_shown, passed_over=passed_over)
