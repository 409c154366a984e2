"""The runner for work that is done on this machine, with no JVM."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import call

from subsim.runtime.machine import tasks_at_once
from subsim.runtime.progress import Progress
from subsim.runtime.tasks import Runner, Task


def in_threads(progress: Progress) -> Runner:
    def run[Result](label: str, tasks: Sequence[Task[Result]]) -> list[Result]:
        results: list[Result] = []
        if tasks:
            with (
                progress.job(label, len(tasks)) as show,
                ThreadPoolExecutor(tasks_at_once()) as pool,
            ):
                for result in pool.map(call, tasks):
                    results.append(result)
                    show(len(results))
        return results

    return run


run_in_threads = in_threads(Progress())
