"""What a job can learn from the spark-submit that started it."""

import os
from pathlib import Path
from typing import Any

from subsim.errors import SubsimError


def submitted_master() -> str | None:
    """The master that spark-submit was given, if that started this process."""
    if "PYSPARK_GATEWAY_PORT" not in os.environ:
        return None
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()  # attaches to spark-submit's JVM
    return SparkConf().get("spark.master")


def require_utf8_submit(*paths: Path) -> None:
    """Outside a UTF-8 locale, spark-submit turns each accented letter of an argument into `?`."""
    at_risk = [path for path in paths if "?" in str(path) or not str(path).isascii()]
    if at_risk and submitted_master():
        from pyspark import SparkContext

        jvm: Any = SparkContext._jvm
        if jvm.System.getProperty("sun.jnu.encoding") != "UTF-8":
            raise SubsimError(
                f"Java cannot name {at_risk[0]} here. Run spark-submit with LC_ALL=C.UTF-8."
            )
