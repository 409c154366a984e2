"""Spark, as the runner of tasks.

Tasks read and write the store's Parquet themselves, so no row passes through the JVM. Spark does
what it is best at: placing tasks on cores and machines, and running lost ones again.
"""

import contextlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from py4j.protocol import Py4JError

from subsim import machine
from subsim.errors import SubsimError, TransientError
from subsim.machine import DRIVER_MEMORY, LOOPBACK, WINDOW_MEMORY, WORKING_MEMORY
from subsim.progress import Progress
from subsim.settings import Settings
from subsim.store.layout import Store
from subsim.tasks import Result, Task, report_share

if TYPE_CHECKING:
    from pyspark import SparkContext

TRIES = 3
WORKER_ENVIRONMENT = {
    # Spark gives each task one core.
    "POLARS_MAX_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Keep freed buffers for the next batch: faulting them in afresh costs more than filling them.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}


def master(settings: Settings) -> str:
    """The default becomes as many local cores as this machine has memory for."""
    if settings.master != "local[*]":
        return settings.master
    fit = (machine.memory() - DRIVER_MEMORY) // (WINDOW_MEMORY + WORKING_MEMORY)
    return f"local[{max(1, min(machine.cores(), fit))},{TRIES}]"


def configuration(settings: Settings) -> dict[str, str]:
    # The JVM only schedules, so it is tuned to start quickly and stay small.
    java = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
    conf = {
        "spark.master": master(settings),
        "spark.driver.memory": "1g",
        "spark.driver.extraJavaOptions": java,
        "spark.executor.extraJavaOptions": java,
        "spark.task.maxFailures": str(TRIES),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.python.daemon.module": "subsim.worker",
        **{f"spark.executorEnv.{name}": value for name, value in WORKER_ENVIRONMENT.items()},
    }
    if settings.master.startswith(("local", "spark://127.", "spark://localhost:")):
        conf |= {"spark.driver.bindAddress": LOOPBACK, "spark.driver.host": LOOPBACK}
    return conf


@contextlib.contextmanager
def _stderr_to(log: Path) -> Iterator[None]:
    """Processes started in this block keep `log` as their stderr."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with log.open("wb") as file:
            os.dup2(file.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def _run_group(group: tuple[Path, Sequence[Task[Any]]]) -> list[Any] | Exception:
    gauge, tasks = group

    def show(done: int, share: float) -> None:
        gauge.write_text(str(done + share))

    results = []
    try:
        for done, task in enumerate(tasks):
            report_share.set(partial(show, done))
            results.append(task())
            show(done, 1)
    except (SubsimError, TransientError, OSError) as error:
        # Returned, not raised, so that the user reads the message and no Java stack trace.
        return error
    return results


def _tasks_done(gauges: Path) -> float:
    return sum(float(gauge.read_text() or 0) for gauge in gauges.iterdir())


class Cluster:
    """A `Runner` that starts Spark when it is first given work, calling `meanwhile` as it does."""

    def __init__(
        self, settings: Settings, progress: Progress, meanwhile: Callable[[], None]
    ) -> None:
        self._meanwhile = meanwhile
        self._settings = settings
        self._store = Store(settings.home)
        self._progress = progress
        self._context: SparkContext | None = None

    def _start(self) -> "SparkContext":
        from pyspark import SparkConf, SparkContext

        if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
            raise SubsimError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        conf = SparkConf().setAll(list(configuration(self._settings).items()))
        conf.setAppName(conf.get("spark.app.name", "subsim"))
        if self._settings.master.startswith("local["):
            conf.set("spark.local.dir", str(self._store.draft()))
        # PySpark's launcher makes a temporary folder, which a kill would leave behind.
        usual, tempfile.tempdir = tempfile.tempdir, str(self._store.scratch)
        try:
            with _stderr_to(self._store.spark_log), ThreadPoolExecutor(1) as thread:
                thread.submit(self._meanwhile)
                return SparkContext(conf=conf)
        except Exception as error:
            cause = " ".join(str(error).splitlines()[:2])
            raise TransientError(
                f"Spark did not start on {self._settings.master}: {cause} "
                f"It needs Java 17 or later; its log is {self._store.spark_log}."
            ) from error
        finally:
            tempfile.tempdir = usual

    def _check_paths(self, context: "SparkContext") -> None:
        paths = [self._store.draft(), *filter(Path.exists, [self._settings.dumps])]
        probes = context.parallelize(range(context.defaultParallelism))
        if not all(probes.map(lambda _: all(map(os.path.exists, paths))).collect()):
            raise SubsimError(
                f"The executors of {self._settings.master} cannot see {self._settings.home} and "
                f"{self._settings.dumps}. Mount both at the same paths on every worker, and run "
                "the workers as the user who owns the home."
            )

    def __call__(self, label: str, tasks: Sequence[Task[Result]]) -> list[Result]:
        if not tasks:
            return []
        try:
            if self._context is None:
                self._context = self._start()
                if not self._settings.master.startswith("local["):
                    self._check_paths(self._context)
            return self._run(self._context, label, tasks)
        except (Py4JError, ConnectionError) as error:
            raise self._failure(label, error) from error

    def _run(
        self, context: "SparkContext", label: str, tasks: Sequence[Task[Result]]
    ) -> list[Result]:
        # Hundreds of small tasks share a few Spark tasks, each of which has a fixed cost.
        count = min(len(tasks), 12 * context.defaultParallelism)
        results: list[Any] = [None] * len(tasks)
        with (
            tempfile.TemporaryDirectory(dir=self._store.scratch) as gauges,
            self._progress.job(label, len(tasks)) as show,
        ):
            groups = [(Path(gauges, str(n)), tasks[n::count]) for n in range(count)]
            collect = context.parallelize(groups, count).map(_run_group).collect
            job = ThreadPoolExecutor(1).submit(collect)
            while wait([job], timeout=0.25).not_done:
                show(_tasks_done(Path(gauges)))
            if error := job.exception():
                raise self._failure(label, error) from error
            for n, outcome in enumerate(job.result()):
                if isinstance(outcome, Exception):
                    raise outcome
                results[n::count] = outcome
        return results

    def _failure(self, label: str, error: BaseException) -> TransientError:
        causes = re.findall(r"(?m)^[\w.]+(?:Error|Exception): .*", str(error)) or [repr(error)]
        return TransientError(
            f"The Spark job '{label}' failed: {causes[-1][:300]} Finished work is kept, so run "
            f"again. If it fails again, check free memory and read {self._store.spark_log}."
        )

    def close(self) -> None:
        if self._context is not None:
            with contextlib.suppress(Py4JError, ConnectionError):  # the JVM has died
                self._context.stop()
