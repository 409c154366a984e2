"""How Spark is started: which Spark, on which master, and subsim's defaults for its properties."""

import os
import re
import sys
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path

from subsim.runtime import machine
from subsim.runtime.machine import GIB, LOOPBACK, TASK_MEMORY
from subsim.settings import Settings

TRIES = 3
EXECUTOR_WAIT = "spark.subsim.executorWaitSeconds"
LOG_CONFIGURATION = Path(__file__).with_name("log4j2.properties")
# The JVM only schedules, so it is tuned to start quickly.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:-UsePerfData"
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
    """A local master is told to retry tasks."""
    chosen = settings.master.replace("[*]", f"[{machine.tasks_at_once()}]")
    return re.sub(r"^local\[(\d+)]$", rf"local[\1,{TRIES}]", chosen)


def has_executors(settings: Settings) -> bool:
    """False if tasks run under the driver's own JVM."""
    return settings.master.partition("[")[0] != "local"


def _is_on_this_machine(settings: Settings) -> bool:
    return settings.master.startswith(("local", "spark://127.", "spark://localhost:"))


def spark_home() -> Path:
    """SPARK_HOME if it holds the version that PySpark needs, or else PySpark's own copy."""
    pyspark, named = distribution("pyspark"), os.environ.get("SPARK_HOME")
    if named and any(Path(named).glob(f"jars/spark-core_*-{pyspark.version}.jar")):
        return Path(named)
    return Path(str(pyspark.locate_file("pyspark")))


def prepare_environment(settings: Settings) -> None:
    """Set what the JVM inherits, whatever other programs have left in these variables."""
    home, environment = spark_home(), os.environ
    for name in ("SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED"):
        environment.pop(name, None)
    if not environment.get("SPARK_SUBMIT_OPTS", "").startswith(JAVA_OPTIONS):
        options = [JAVA_OPTIONS, environment.get("SPARK_SUBMIT_OPTS", "")]
        if not Path(environment.get("SPARK_CONF_DIR", home / "conf"), "log4j2.properties").exists():
            options.insert(1, f"-Dlog4j2.configurationFile={LOG_CONFIGURATION.as_uri()}")
        environment["SPARK_SUBMIT_OPTS"] = " ".join(options)
    environment["SPARK_HOME"] = str(home)
    environment["PYSPARK_PYTHON"] = environment["PYSPARK_DRIVER_PYTHON"] = sys.executable
    if sys.getfilesystemencoding() == "utf-8":
        environment["LC_ALL"] = "C.UTF-8"  # Java takes the encoding of file names from the locale
    if _is_on_this_machine(settings):
        environment["SPARK_LOCAL_IP"] = LOOPBACK  # or Spark's UI would listen on every interface


def configuration(settings: Settings, theirs: Mapping[str, str]) -> dict[str, str]:
    """Spark's properties. `theirs`, from spark-defaults.conf or spark-submit, override ours."""
    defaults = {
        "spark.executor.extraJavaOptions": f"{JAVA_OPTIONS} -XX:+UseSerialGC",
        "spark.task.maxFailures": str(TRIES),
        "spark.ui.enabled": "false",
        "spark.python.daemon.module": "subsim.runtime.worker",
        "spark.pyspark.python": sys.executable,
        EXECUTOR_WAIT: "120",
        **{f"spark.executorEnv.{name}": value for name, value in WORKER_ENVIRONMENT.items()},
    }
    fixed = {"spark.master": master(settings), "spark.ui.showConsoleProgress": "false"}
    if settings.spark_ui:
        fixed["spark.ui.enabled"] = "true"
    if _is_on_this_machine(settings):
        fixed |= {"spark.driver.bindAddress": LOOPBACK, "spark.driver.host": LOOPBACK}
    if has_executors(settings):
        # Tasks use Python's memory, not the JVM's. A standalone master counts only the JVM's heap
        # when it places executors; YARN and Kubernetes count, and enforce, the overhead too.
        cores = theirs.get("spark.executor.cores", "1")
        counted = "memory" if settings.master.startswith("spark:") else "memoryOverhead"
        defaults["spark.executor.cores"] = cores
        defaults[f"spark.executor.{counted}"] = f"{int(cores) * TASK_MEMORY // GIB}g"
    else:
        fixed["spark.pyspark.python"] = sys.executable
    return defaults | dict(theirs) | fixed
