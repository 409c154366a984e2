"""Telling people what a run is doing: bars in a terminal, log lines under Airflow."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import console, progress

from subsim.messages import log


class Progress:
    """Reports through `logging`."""

    def stage(self, name: str, title: str) -> None:
        log.info("%s: %s.", name, title)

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
    """Draws a bar on stderr for each stage, whose name starts the labels of its jobs."""

    def __init__(self) -> None:
        self._stage_name = ""
        self._bars: progress.Progress | None = None

    def stage(self, name: str, title: str) -> None:
        pass

    @contextmanager
    def job(self, label: str, tasks: int) -> Iterator[Callable[[float], None]]:
        stage_name = label.partition(":")[0]
        if self._bars is None or stage_name != self._stage_name:
            self.close()
            self._stage_name = stage_name
            self._bars = progress.Progress(
                progress.TextColumn("{task.description:<36}", markup=False),
                progress.BarColumn(30),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=console.Console(stderr=True),
                refresh_per_second=4,
                redirect_stdout=False,
            )
            self._bars.add_task(stage_name)
            self._bars.start()
        bars, (bar,) = self._bars, self._bars.task_ids
        bars.update(bar, description=label, total=tasks, completed=0)
        bars.tasks[0].finished_time = None  # the clock runs on through the step's jobs
        yield lambda done: bars.update(bar, completed=done)
        bars.update(bar, description=stage_name, completed=tasks)

    def close(self) -> None:
        if self._bars is not None:
            self._bars.stop()
            self._bars = None
