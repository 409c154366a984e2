"""How a stage hands out work, without knowing whether Spark is behind it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Protocol

type Task[Result] = Callable[[], Result]

WAVE_TASKS = 2000

# A long task calls this with the share of its work that is done.
report_share: ContextVar[Callable[[float], None]] = ContextVar("share", default=lambda share: None)


@dataclass(frozen=True)
class TaskSizes:
    """The most data that one task handles. These bound memory, and never change a result."""

    text_bytes: int = 128 << 20  # comment text held; twice this when counting a large month
    stripe_rows: int = 100_000  # rows in a run, where tasks take a dump's rows in turn
    ids: int = 8_000_000  # comment ids searched for repeats
    entries: int = 4_000_000  # counts summed, weighted or written
    row_block_cells: int = 4_000_000  # cells of a similarity matrix
    matrix_cells: int = 32_000_000  # cells in one record batch of a published matrix


class Runner(Protocol):
    def __call__[Result](self, label: str, tasks: Sequence[Task[Result]]) -> list[Result]:
        """Run picklable tasks, in any order, and return their results in the order given."""


def run_here[Result](label: str, tasks: Sequence[Task[Result]]) -> list[Result]:
    """The runner for work that is already inside one Spark task, or too small to need one."""
    return [task() for task in tasks]


def with_prefix(run: Runner, stage: str) -> Runner:
    return lambda label, tasks: run(f"{stage}: {label}", tasks)


def run_grouped[Key, Result](
    run: Runner, label: str, groups: Mapping[Key, Sequence[Task[Result]]]
) -> dict[Key, list[Result]]:
    """Run the tasks of many partitions as one job, and hand each partition its own results."""
    results = iter(run(label, [task for tasks in groups.values() for task in tasks]))
    return {key: list(islice(results, len(tasks))) for key, tasks in groups.items()}


def run_in_waves[Key, Result](
    run: Runner, label: str, groups: Mapping[Key, Sequence[Task[Result]]]
) -> Iterator[tuple[Key, list[Result]]]:
    """As `run_grouped`, but years of months take several jobs, so that a fault loses only one."""
    wave: dict[Key, Sequence[Task[Result]]] = {}
    for number, (key, tasks) in enumerate(groups.items(), 1):
        wave[key] = tasks
        if number == len(groups) or sum(map(len, wave.values())) >= WAVE_TASKS:
            yield from run_grouped(run, label, wave).items()
            wave = {}


def run_multi_job[Result](
    run: Runner, label: str, steps: Sequence[Callable[[Runner], Result]], spread: bool
) -> list[Result]:
    """Run steps that hand out tasks themselves. Unless `spread`, each step is only one task."""
    if spread:
        return [step(run) for step in steps]
    return run(label, [partial(step, run_here) for step in steps])
