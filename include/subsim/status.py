"""What a home holds, and what the next run would do."""

from pathlib import Path

from pydantic import BaseModel

from subsim.dumps.discovery import discover
from subsim.periods import in_runs, missing_months
from subsim.pipeline import Request, forgotten_line, pending
from subsim.release.candidate import Month
from subsim.release.catalog import read_catalog
from subsim.settings import Settings
from subsim.stages import ingest
from subsim.stages.plan import Plan
from subsim.store.layout import Store
from subsim.store.ledger import Ledger


class Held(BaseModel):
    path: Path
    kind: str
    rows: int
    set_aside: int  # lines
    file_present: bool


class Status(BaseModel):
    sources: list[Held]
    months: list[Month]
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


def watched(settings: Settings) -> tuple[Path, ...]:
    """The default folder may not exist yet; one that was named must."""
    unmade = settings.dumps == settings.home / "dumps" and not settings.dumps.exists()
    return () if unmade else (settings.dumps,)


def status(settings: Settings) -> Status:
    store = Store(settings.home)
    ledger = Ledger(store)
    plan = Plan(settings, store, ledger)
    months = [
        Month(
            month=month,
            # Until a month's repeats are resolved, its rows are the best count there is.
            n_comments=held.summary()["facts"]["kept"]
            if held.done
            else sum(source.rows[month] for source in plan.sources["comments"][month]),
            complete=plan.is_complete(month),
        )
        for month, held in plan.months["comments"].items()
    ]
    latest = read_catalog(settings.output).links.get("latest")
    return Status(
        sources=[
            Held(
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
        new=[dump.path for dump in ingest.changed(ledger, discover(watched(settings)).dumps)],
        forgotten=ingest.skipped_as_forgotten(ledger),
        failed=ingest.failures(ledger),
        stale=pending(settings, Request(watched(settings))),
        latest=latest.id if latest else None,
    )
