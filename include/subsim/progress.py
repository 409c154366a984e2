"""Telling people what a run is doing: bars in a terminal, log lines under Airflow."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("subsim")


class Progress:
    """Reports through `logging`."""

    def stage(self, title: str) -> None:
        log.info("%s", title)

    @contextmanager
    def job(self, label: str, tasks: int) -> Iterator[Callable[[float], None]]:
        started = reported = time.monotonic()

        def show(done: float) -> None:
            nonlocal reported
            if time.monotonic() - reported > 60:
                reported = time.monotonic()
                log.info("%s: %.0f%%", label, 100 * done / tasks)

        yield show
        log.info("%s: %d tasks in %.1f s", label, tasks, time.monotonic() - started)


class Bars(Progress):
    """Draws a bar for each Spark job, on stderr."""

    def stage(self, title: str) -> None:
        pass

    @contextmanager
    def job(self, label: str, tasks: int) -> Iterator[Callable[[float], None]]:
        from rich import console, progress

        bars = progress.Progress(
            progress.TextColumn("{task.description:<30}", markup=False),
            progress.BarColumn(30),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=console.Console(stderr=True),
            refresh_per_second=4,
        )
        with bars:
            bar = bars.add_task(label, total=tasks)
            yield lambda done: bars.update(bar, completed=done)
            bars.update(bar, completed=tasks)
