"""What a home holds, and what the next run would do."""

from pathlib import Path

from pydantic import BaseModel

from subsim.ingest import intake
from subsim.ingest.stage import forgotten_line
from subsim.periods import in_runs, missing_months
from subsim.pipeline import open_plan, pending
from subsim.release.candidate import MonthCoverage
from subsim.release.catalog import read_catalog
from subsim.settings import Settings, watched_folder
from subsim.store.plan import Request


class SourceStatus(BaseModel):
    path: Path
    kind: str
    rows: int
    set_aside: int  # lines
    file_present: bool


class Status(BaseModel):
    sources: list[SourceStatus]
    months: list[MonthCoverage]
    gaps: list[str]
    new: list[Path]
    forgotten: list[Path]
    failed: dict[str, str]
    stale: list[str]
    latest: str | None

    def lines(self) -> list[str]:
        lines = [] if self.sources else ["Nothing is held yet. Run `subsim build PATH`."]
        for held in self.sources:
            aside = f", {held.set_aside:,} lines set aside" if held.set_aside else ""
            gone = "" if held.file_present else " (the file is gone; its rows are kept)"
            lines.append(f"{held.path}: {held.rows:,} {held.kind}{aside}{gone}")
        lines += [
            f"{m.month} {m.n_comments:>13,} comments{'' if m.complete else ', partial'}"
            for m in self.months
        ]
        lines += [f"Missing months: {', '.join(in_runs(self.gaps))}"] if self.gaps else []
        lines += [f"New: {path}" for path in self.new]
        lines += map(forgotten_line, self.forgotten)
        lines += [f"Failed: {path} {why}" for path, why in self.failed.items()]
        lines.append(f"Stale: {', '.join(self.stale) or 'nothing'}")
        return [*lines, f"Latest release: {self.latest or 'none'}"]


def status(settings: Settings) -> Status:
    plan = open_plan(settings, Request(watched_folder(settings)))
    ledger = plan.ledger
    months = []
    for month, held in plan.months["comments"].items():
        # Until a month's repeats are removed, its rows are the best count there is.
        rows = sum(source.rows[month] for source in plan.sources["comments"][month])
        n = held.summary()["facts"]["kept"] if held.done else rows
        months.append(MonthCoverage(month=month, n_comments=n, complete=plan.is_complete(month)))
    latest = read_catalog(settings.output).links.get("latest")
    return Status(
        sources=[
            SourceStatus(
                path=Path(path),
                kind=source.kind,
                rows=source.n_rows,
                set_aside=source.set_aside().total(),
                file_present=Path(path).exists(),
            )
            for path, sources in sorted(ledger.holders().items())
            for source in sources
        ],
        months=months,
        gaps=missing_months(plan.months["comments"]),
        new=[dump.path for dump in intake.new_dumps(plan)],
        forgotten=intake.skipped_as_forgotten(ledger),
        failed=intake.blocking_failures(plan),
        stale=[stage.name for stage in pending(plan)],
        latest=latest.id if latest else None,
    )
