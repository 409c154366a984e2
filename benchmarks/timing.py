"""Clocks for the benchmarks."""

import importlib
import logging
import multiprocessing
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl
from pyspark.sql import SparkSession

from subsim import pipeline
from subsim.hashing.keys import keys_of
from subsim.ngrams.tokeniser import tokenise
from subsim.runtime.progress import Progress
from subsim.runtime.spark import SparkRunner
from subsim.settings import load_settings
from subsim.store.plan import Request


def timed[Result](work: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def middle_of_three[Result](work: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    return sorted((timed(work, *arguments) for _ in range(3)), key=lambda run: run[0])[1]


def report(name: str, seconds: float, ours: float, note: str = "") -> None:
    print(f"{name:<22}{seconds:8.2f} s {seconds / ours:6.2f} x subsim   {note}", flush=True)


def spark_session() -> SparkSession:
    conf = {
        "spark.driver.memory": "8g",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "8",
    }
    spark = SparkSession.builder.master("local[*]").config(map=dict(conf)).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def in_new_process[Result](work: Callable[..., Result], *arguments: Any) -> Result:
    """A process has one JVM for life, and subsim's is sized for scheduling, not for computing."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def _import_stages() -> None:
    for module in ("ingest.reading", "ingest.months", "ngrams.pass2", "analysis.stage"):
        importlib.import_module(f"subsim.{module}")
    keys_of(tokenise(pl.Series(["The first call loads numba's compiled code."])).vocabulary)


def job_seconds(dumps: Path, home: Path, until: str, **given: Any) -> Counter[str]:
    """Each Spark job's time, without the start-up that the peers are spared as well."""
    settings, seconds = load_settings(home=home, **given), Counter[Any]()
    logging.getLogger("subsim").setLevel(logging.WARNING)
    with closing(SparkRunner(settings, Progress())) as cluster:

        def run(label: str, tasks: Sequence[Any]) -> list[Any]:
            if not seconds:
                cluster("Warming up", [_import_stages] * 8)
            took, results = timed(cluster, label, tasks)
            seconds[label] += took
            return results

        pipeline.run(settings, Request((dumps,)), until, runner=run)
    return seconds
