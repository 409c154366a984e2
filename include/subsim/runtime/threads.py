"""The runner for work that is done on this machine, with no JVM."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import call

from threadpoolctl import threadpool_limits

from subsim.runtime.machine import cores, tasks_at_once
from subsim.runtime.progress import Progress
from subsim.runtime.tasks import Runner, Task


def in_threads(progress: Progress) -> Runner:
    def run[Result](label: str, tasks: Sequence[Task[Result]]) -> list[Result]:
        results: list[Result] = []
        if tasks:
            threads = min(len(tasks), tasks_at_once())
            with (
                progress.job(label, len(tasks)) as show,
                # BLAS threads that outnumber the cores spend their time waiting for each other.
                threadpool_limits(max(1, cores() // threads)),
                ThreadPoolExecutor(threads) as pool,
            ):
                for result in pool.map(call, tasks):
                    results.append(result)
                    show(len(results))
        return results

    return run
