"""Which dumps in the watched folder have finished arriving."""

import contextlib
import os
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from subsim.dump_names import UNFINISHED
from subsim.ingest.discovery import Dump, discover
from subsim.ingest.stage import DumpReport
from subsim.periods import month_days
from subsim.settings import Settings


@dataclass(frozen=True)
class Arrivals:
    settled: dict[Dump, str]  # and its stamp
    arriving: dict[Path, str]  # with the sign that shows it
    passed_over: list[Path]  # as not dumps

    def lines(self) -> list[str]:
        lines = [f"{path.name} is still arriving: {sign}." for path, sign in self.arriving.items()]
        return lines + DumpReport(passed_over=self.passed_over).lines()

    def completes(self, month: str) -> bool:
        """Whether the month's comments are all here, and nothing of it is on its way."""
        days = {day for dump in self.settled if dump.kind == "comments" for day in dump.days}
        return not self.arriving and days >= set(month_days(month))


def _open_for_writing() -> set[str]:
    """Files that a visible process may still write to, however long it has stalled."""
    paths: set[str] = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            # Only Linux tells the mode.
            paths.update(f.path for f in process.open_files() if getattr(f, "mode", "r") != "r")
    return paths


def _has_holes(path: Path, size: int) -> bool:
    # Torrent clients make a file its full size at once, and fill it in any order.
    with contextlib.suppress(OSError), path.open("rb") as file:
        return size > 0 and os.lseek(file.fileno(), 0, os.SEEK_HOLE) < size
    return False  # ingest will say why the file cannot be read


def _sign_of_arriving(path: Path, quiet_seconds: float, being_written: set[str]) -> str | None:
    stat = path.stat()
    # Copying tools set the modification time to the original's, but cannot set this one.
    if time.time() - stat.st_ctime < quiet_seconds:
        return f"it changed in the last {quiet_seconds:g} s"
    if str(path.resolve()) in being_written:
        return "a program has it open for writing"
    if any(path.with_name(path.name + marker).exists() for marker in UNFINISHED):
        return "a partial download lies beside it"
    if _has_holes(path, stat.st_size):
        return "parts of it have not been written"
    return None


def scan_folder(settings: Settings, quiet_seconds: float, month: str | None = None) -> Arrivals:
    """The dumps in the watched folder, or those named for one month."""
    found = discover([settings.dumps], settings.columns)
    dumps = [dump for dump in found.dumps if month in (None, dump.month)]
    being_written = _open_for_writing() if dumps else set()
    arrivals = Arrivals({}, {}, [path for path in found.passed_over if (month or "") in path.name])
    for dump in dumps:
        with contextlib.suppress(FileNotFoundError):
            if sign := _sign_of_arriving(dump.path, quiet_seconds, being_written):
                arrivals.arriving[dump.path] = sign
            else:
                arrivals.settled[dump] = dump.stamp()
    return arrivals
