"""The runner for work that is done on this machine, with no JVM."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import call

from subsim.runtime.machine import tasks_at_once
from subsim.runtime.tasks import Task


def run_in_threads[Result](label: str, tasks: Sequence[Task[Result]]) -> list[Result]:
    with ThreadPoolExecutor(tasks_at_once()) as threads:
        return list(threads.map(call, tasks))
