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
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from py4j.protocol import Py4JError

from subsim.errors import SubsimError, TransientError, error_named
from subsim.messages import log
from subsim.runtime import machine
from subsim.runtime.machine import DRIVER_MEMORY, LOOPBACK, WINDOW_MEMORY, WORKING_MEMORY
from subsim.runtime.progress import Progress
from subsim.runtime.tasks import Result, Task, report_share
from subsim.settings import Settings
from subsim.store.home import Store

if TYPE_CHECKING:
    from pyspark import SparkContext

TRIES = 3
WORKER_ENVIRONMENT = {
    # Spark gives each task one core.
    "POLARS_MAX_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Reuse freed buffers: getting new pages from the kernel costs more than filling them.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}


def master(settings: Settings) -> str:
    """A local master is told to retry tasks. The default gets the cores that fit in memory."""
    fit = (machine.memory() - DRIVER_MEMORY) // (WINDOW_MEMORY + WORKING_MEMORY)
    chosen = settings.master.replace("[*]", f"[{max(1, min(machine.cores(), fit))}]")
    return re.sub(r"^local\[(\d+)]$", rf"local[\1,{TRIES}]", chosen)


def submitted_master() -> str | None:
    """The master that spark-submit was given, if that started this process."""
    if "PYSPARK_GATEWAY_PORT" not in os.environ:
        return None
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()  # attaches to spark-submit's JVM
    return SparkConf().get("spark.master")


def _is_on_this_machine(settings: Settings) -> bool:
    return settings.master.startswith(("local", "spark://127.", "spark://localhost:"))


def environment(settings: Settings) -> dict[str, str]:
    """For the JVM. Spark's UI listens on every interface unless this variable names one."""
    return {"SPARK_LOCAL_IP": LOOPBACK} if _is_on_this_machine(settings) else {}


def configuration(settings: Settings) -> dict[str, str]:
    # The JVM only schedules, so it is tuned to start quickly and stay small.
    java = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
    conf = {
        "spark.master": master(settings),
        "spark.driver.memory": "1g",
        "spark.driver.extraJavaOptions": java,
        "spark.executor.extraJavaOptions": java,
        "spark.task.maxFailures": str(TRIES),
        "spark.ui.enabled": str(settings.spark_ui).lower(),
        "spark.ui.showConsoleProgress": "false",
        "spark.python.daemon.module": "subsim.runtime.worker",
        **{f"spark.executorEnv.{name}": value for name, value in WORKER_ENVIRONMENT.items()},
    }
    if _is_on_this_machine(settings):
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


def _run_group(group: tuple[Path, Sequence[Task[Any]]]) -> list[Any]:
    progress_file, tasks = group

    def show(done: int, share: float) -> None:
        progress_file.write_text(str(done + share))

    results = []
    for done, task in enumerate(tasks):
        report_share.set(partial(show, done))
        results.append(task())
        show(done, 1)
    return results


def _tasks_done(progress_files: Path) -> float:
    return sum(float(progress_file.read_text() or 0) for progress_file in progress_files.iterdir())


class SparkRunner:
    """A `Runner` that starts Spark when it is first given work."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings = settings
        self._store = Store(settings.home)
        self._progress = progress
        self._context: SparkContext | None = None

    def _start(self) -> "SparkContext":
        from pyspark import SparkConf, SparkContext

        if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
            raise SubsimError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.update(environment(self._settings))
        conf = SparkConf().setAll(list(configuration(self._settings).items()))
        if not submitted_master():  # spark-submit names the application itself
            conf.setAppName("subsim")
        if self._settings.master.startswith("local["):
            conf.set("spark.local.dir", str(self._store.draft()))
        # PySpark's launcher makes a temporary folder, which a kill would leave behind.
        usual, tempfile.tempdir = tempfile.tempdir, str(self._store.scratch)
        try:
            with _stderr_to(self._store.spark_log):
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
                log.info("Spark master: %s", self._context.master)
                if self._settings.spark_ui:
                    log.warning("Spark's UI is at %s until this run ends.", self._context.uiWebUrl)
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
            tempfile.TemporaryDirectory(dir=self._store.scratch) as progress_files,
            self._progress.job(label, len(tasks)) as show,
        ):
            groups = [(Path(progress_files, str(n)), tasks[n::count]) for n in range(count)]

            def collect() -> list[list[Any]]:
                context.setJobGroup(label.partition(":")[0], label)  # for this thread's jobs
                return context.parallelize(groups, count).map(_run_group).collect()

            job = ThreadPoolExecutor(1).submit(collect)
            while wait([job], timeout=0.25).not_done:
                show(_tasks_done(Path(progress_files)))
            if error := job.exception():
                raise self._failure(label, error) from error
            for n, of_group in enumerate(job.result()):
                results[n::count] = of_group
        return results

    def _failure(self, label: str, error: BaseException) -> Exception:
        """The task's own error if it was written for users, and never a Java stack trace."""
        if ours := re.findall(
            r"(?ms)^subsim\.errors\.(\w+): (.*?)\s+(?:SQLSTATE|at [\w.$]+\()", str(error)
        ):
            return error_named(*ours[-1])
        causes = re.findall(r"(?m)^[\w.]+(?:Error|Exception): .*", str(error)) or [repr(error)]
        if of_system := re.search(r"Error: \[Errno (\d+)] (.*)", causes[-1]):
            return OSError(int(of_system[1]), of_system[2])
        return TransientError(
            f"The Spark job '{label}' failed: {causes[-1][:300]} Finished work is kept, so run "
            f"again. If it fails again, check free memory and read {self._store.spark_log}."
        )

    def close(self) -> None:
        if self._context is not None:
            with contextlib.suppress(Py4JError, ConnectionError):  # the JVM has died
                self._context.stop()
