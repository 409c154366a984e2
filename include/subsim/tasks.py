"""How a step hands out work, without knowing whether Spark is behind it."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

Result = TypeVar("Result")
Task = Callable[[], Result]


class Runner(Protocol):
    def __call__(self, label: str, tasks: Sequence[Task[Result]]) -> list[Result]:
        """Run picklable tasks, in any order, and return their results in the order given."""


def run_here(label: str, tasks: Sequence[Task[Result]]) -> list[Result]:
    """The runner for work that is already inside one Spark task, or too small to need one."""
    return [task() for task in tasks]
