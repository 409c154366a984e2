"""Telling people what a run is doing: bars in a terminal, log lines under Airflow."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import console, progress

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

    def close(self) -> None:
        pass


class Bars(Progress):
    """Draws a bar on stderr. Jobs in a row whose labels start alike ("Pass 1: ...") share one."""

    def __init__(self) -> None:
        self._step = ""
        self._bars: progress.Progress | None = None

    def stage(self, title: str) -> None:
        pass

    @contextmanager
    def job(self, label: str, tasks: int) -> Iterator[Callable[[float], None]]:
        step = label.partition(":")[0]
        if self._bars is None or step != self._step:
            self.close()
            self._step, self._bars = (
                step,
                progress.Progress(
                    progress.TextColumn("{task.description:<26}", markup=False),
                    progress.BarColumn(30),
                    progress.TaskProgressColumn(),
                    progress.TimeElapsedColumn(),
                    console=console.Console(stderr=True),
                    refresh_per_second=4,
                    redirect_stdout=False,
                ),
            )
            self._bars.add_task(step)
            self._bars.start()
        bars, (bar,) = self._bars, self._bars.task_ids
        bars.update(bar, description=label, total=tasks, completed=0)
        bars.tasks[0].finished_time = None  # the clock runs on through the step's jobs
        yield lambda done: bars.update(bar, completed=done)
        bars.update(bar, description=step, completed=tasks)

    def close(self) -> None:
        if self._bars is not None:
            self._bars.stop()
            self._bars = None
