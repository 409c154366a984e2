"""Python's collector, which by default spends seconds on the objects that imports make."""

import atexit
import gc


def collect_rarely() -> None:
    """For a program's start. Arrays are freed by their reference counts, and are not held up."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
