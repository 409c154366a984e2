"""Spark, as the runner of tasks.

Tasks read and write the store's Parquet themselves, so no row passes through the JVM. Spark does
what it is best at: placing tasks on cores and machines, and running lost ones again.
"""

import contextlib
import gc
import logging
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
from py4j.protocol import Py4JError

from subsim import __version__
from subsim.errors import SubsimError, TransientError, error_named
from subsim.messages import log
from subsim.runtime import checks, spark_setup
from subsim.runtime.progress import Progress
from subsim.runtime.spark_setup import EXECUTOR_WAIT, has_executors
from subsim.runtime.tasks import Task, report_share
from subsim.settings import Settings
from subsim.store.home import Store

if TYPE_CHECKING:
    from pyspark import SparkContext

MENTION_WAIT_AFTER = 10  # seconds without an executor


def _silence_py4j() -> None:
    """It logs a traceback, partly to the root logger, for errors that it also raises."""
    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    logging.getLogger().addFilter(lambda record: Path(record.pathname).parent.name != "py4j")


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
    # Spark collects garbage after every task. Spare it the objects that outlast them: the modules.
    gc.collect()
    gc.freeze()
    return results


def _tasks_done(progress_files: Path) -> float:
    return sum(float(progress_file.read_text() or 0) for progress_file in progress_files.iterdir())


def _count_executors(context: SparkContext) -> int:
    return int(context._jsc.sc().getExecutorMemoryStatus().size()) - 1  # the driver is listed too


def _cause(error: BaseException) -> str:
    """The innermost error in a Java or Python stack trace."""
    causes = re.findall(r"(?m)^(?:Caused by: )?([\w.]+(?:Error|Exception): .*)", str(error))
    return (causes or [str(error)])[-1][:300]


class SparkRunner:
    """A `Runner` that starts Spark when it is first given work."""

    def __init__(self, settings: Settings, progress: Progress, executor_wait: float = 0) -> None:
        self._executor_wait = executor_wait  # seconds, instead of those in Spark's configuration
        self._settings = settings
        self._store = Store(settings.home)
        self._progress = progress
        self._context: SparkContext | None = None

    def _start(self) -> SparkContext:
        checks.require(checks.SPARK, self._settings)
        spark_setup.prepare_environment(self._settings)
        _silence_py4j()
        earlier_children = set(psutil.Process().children(recursive=True))
        on_interrupt = signal.getsignal(signal.SIGINT)
        # PySpark's launcher makes a temporary folder, which a kill would leave behind.
        usual, tempfile.tempdir = tempfile.tempdir, str(self._store.scratch)
        try:
            with _stderr_to(self._store.spark_log):
                return self._create_context()
        except KeyboardInterrupt:
            # The JVM ignores Ctrl-C, and one that is cut off while it starts never ends.
            for launched in set(psutil.Process().children(recursive=True)) - earlier_children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    launched.kill()
            raise
        except Exception as error:
            raise TransientError(
                f"Spark did not start on {self._settings.master}: {_cause(error)} Check Spark's "
                "configuration and, on a cluster, that its version and its secret are the same as "
                f"here. Its log is {self._store.spark_log}."
            ) from error
        finally:
            tempfile.tempdir = usual
            # PySpark's handler calls the JVM, which fails if Ctrl-C has interrupted another call.
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, on_interrupt)

    def _create_context(self) -> SparkContext:
        from pyspark import SparkConf, SparkContext

        # Only the JVM reads spark-defaults.conf, so it is started before the defaults are chosen.
        launch = SparkConf().setAppName("subsim").setMaster(spark_setup.master(self._settings))
        SparkContext._ensure_initialized(conf=launch)
        conf = SparkConf()
        conf.setAll(list(spark_setup.configuration(self._settings, dict(conf.getAll())).items()))
        if self._executor_wait:
            conf.set(EXECUTOR_WAIT, str(self._executor_wait))
        if not has_executors(self._settings):
            conf.setIfMissing("spark.local.dir", str(self._store.draft()))
        os.environ["PYSPARK_PYTHON"] = conf.get("spark.pyspark.python", sys.executable)
        return SparkContext(conf=conf)

    def _check_executors(self, context: SparkContext) -> None:
        settings = self._settings
        paths = [self._store.draft(), *filter(Path.exists, [settings.dumps])]
        advice = f"Install subsim {__version__} there, or set spark.pyspark.python."

        def probe(_: int) -> tuple[str, bool]:
            import subsim

            return subsim.__version__, all(map(os.path.exists, paths))

        try:
            probes = context.parallelize(range(context.defaultParallelism)).map(probe)
            versions, visible = zip(*self._wait_for(context, probes.collect), strict=True)
        except Py4JError as error:
            raise SubsimError(
                f"The executors of {settings.master} cannot run subsim with {context.pythonExec}. "
                f"{advice} Spark says: {_cause(error)}"
            ) from None
        if other := set(versions) - {__version__}:
            raise SubsimError(f"An executor has subsim {min(other)}. {advice}")
        if not all(visible):
            raise SubsimError(
                f"The executors of {settings.master} cannot see {settings.home} and "
                f"{settings.dumps}. Mount both at the same paths on every worker, and run "
                "the workers as the user who owns the home."
            )

    @contextlib.contextmanager
    def _started(self, label: str) -> Iterator[SparkContext]:
        try:
            if self._context is None:
                self._context = self._start()
                log.info("Spark master: %s", self._context.master)
                if self._context.uiWebUrl:
                    log.warning("Spark's UI is at %s until this run ends.", self._context.uiWebUrl)
                if has_executors(self._settings):
                    self._check_executors(self._context)
            yield self._context
        except (Py4JError, ConnectionError) as error:
            raise self._failure(label, error) from error

    def __call__[Result](self, label: str, tasks: Sequence[Task[Result]]) -> list[Result]:
        if not tasks:
            return []
        with self._started(label) as context:
            return self._run(context, label, tasks)

    def readers(self) -> int:
        """A task that reads a dump uses two cores, unless an executor holds it to one."""
        with self._started("starting") as context:
            if not has_executors(self._settings):
                return max(1, context.defaultParallelism // 2)
            cores = int(context.getConf().get("spark.executor.cores", "1"))
            return max(1, _count_executors(context) * cores)

    def _run[Result](
        self, context: SparkContext, label: str, tasks: Sequence[Task[Result]]
    ) -> list[Result]:
        # Hundreds of small tasks share a few Spark tasks, each of which has a fixed cost.
        count = min(len(tasks), 12 * context.defaultParallelism)
        results: list[Any] = [None] * len(tasks)
        with (
            tempfile.TemporaryDirectory(
                dir=self._store.scratch, ignore_cleanup_errors=True
            ) as name,
            self._progress.job(label, len(tasks)) as show,
        ):
            groups = [(Path(name, str(n)), tasks[n::count]) for n in range(count)]

            def collect() -> list[list[Any]]:
                context.setJobGroup(label.partition(":")[0], label)  # for this thread's jobs
                return context.parallelize(groups, count).map(_run_group).collect()

            by_group = self._wait_for(context, collect, lambda: show(_tasks_done(Path(name))))
            for n, of_group in enumerate(by_group):
                results[n::count] = of_group
        return results

    def _wait_for[Result](
        self,
        context: SparkContext,
        action: Callable[[], Result],
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Result:
        """Run a Spark action. Left to itself, Spark would wait for executors for ever."""
        limit, on_cluster = (
            float(context.getConf().get(EXECUTOR_WAIT, "")),
            has_executors(self._settings),
        )
        job = ThreadPoolExecutor(1).submit(action)
        last_had_executor, mentioned = time.monotonic(), False
        while wait([job], timeout=0.25).not_done:
            meanwhile()
            if not on_cluster or _count_executors(context):
                last_had_executor = time.monotonic()
            elif (waited := time.monotonic() - last_had_executor) > limit:
                raise TransientError(
                    f"{self._no_executor(context)} Gave up after {limit:g} s; if jobs queue on "
                    f"this cluster, raise {EXECUTOR_WAIT}."
                )
            elif waited > min(MENTION_WAIT_AFTER, limit / 2) and not mentioned:
                log.warning("%s Waiting for up to %g s.", self._no_executor(context), limit)
                mentioned = True
        return job.result()

    def _no_executor(self, context: SparkContext) -> str:
        conf = context.getConf()
        cores, memory = conf.get("spark.executor.cores"), conf.get("spark.executor.memory", "1g")
        return (
            f"{self._settings.master} has given no executor. It needs a worker that can reach this "
            f"machine, and has room for spark.executor.cores={cores} and "
            f"spark.executor.memory={memory}."
        )

    def _failure(self, label: str, error: BaseException) -> Exception:
        """The task's own error if it was written for users, and never a Java stack trace."""
        ours = r"(?ms)^subsim\.errors\.(\w+): (.*?)\s+(?:SQLSTATE|at [\w.$]+\()"
        if found := re.findall(ours, str(error)):
            return error_named(*found[-1])
        if of_system := re.search(r"Error: \[Errno (\d+)] (.*)", cause := _cause(error)):
            return OSError(int(of_system[1]), of_system[2])
        return TransientError(
            f"The Spark job '{label}' failed: {cause} Finished work is kept, so run "
            f"again. If it fails again, check free memory and read {self._store.spark_log}."
        )

    def close(self) -> None:
        if self._context is not None:
            with contextlib.suppress(Py4JError, ConnectionError):  # the JVM has died
                self._context.stop()
