"""The same work through the DAGs, and on Spark clusters of one and two workers."""

import contextlib
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import builds
import pyspark

from subsim.deploy.supervisor import claim_port
from subsim.runtime.machine import LOOPBACK


def dags(dumps: Path, scratch: Path) -> None:
    """The core build's work, from when Airflow is up: a monthly_ingest, then a refresh."""
    settings = {f"SUBSIM_{name.upper()}": value for name, value in builds.CORE_SETTINGS.items()}
    command = [builds.SUBSIM, "demo", dumps]
    started, ended, tasks = 0.0, 0.0, 0
    with subprocess.Popen(
        command, cwd=scratch, env=os.environ | settings, stdout=subprocess.PIPE, text=True
    ) as demo:
        assert demo.stdout
        for line in demo.stdout:
            if line.startswith("Airflow is up"):
                started = time.monotonic()
            elif line.startswith(("monthly_ingest", "similarity_refresh")):
                ended, tasks = time.monotonic(), tasks + line.endswith(("done\n", "skipped\n"))
                print(f"{ended - started:8.1f} s  {line}", end="", flush=True)
    assert demo.returncode == 0
    shutil.rmtree(scratch / "demo-home")
    through_dags, direct = ended - started, builds.core_seconds(dumps, scratch)
    extra = (through_dags - direct) / tasks
    print(
        f"{through_dags / direct:.2f} x subsim build; {extra:.1f} s more for each of {tasks} tasks"
    )


@contextlib.contextmanager
def _cluster(cores: list[int], scratch: Path) -> Iterator[str]:
    """A worker on each of the cores, held to it, since some tasks have threads."""
    spark_class = Path(pyspark.__file__).with_name("bin") / "spark-class"
    environment = os.environ | {
        "SPARK_HOME": str(spark_class.parents[1]),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    }
    port, here = claim_port(0), ["--host", LOOPBACK, "--webui-port", "0"]
    master = f"spark://{LOOPBACK}:{port}"
    commands = [[spark_class, "org.apache.spark.deploy.master.Master", *here, "--port", port]]
    for core in cores:
        worker = [spark_class, "org.apache.spark.deploy.worker.Worker", *here, "--cores", 1]
        commands.append(["taskset", "-c", core, *worker, "--work-dir", scratch / "work", master])
    with contextlib.ExitStack() as running:
        for command in commands:
            log = scratch / "cluster.log"
            output = running.enter_context(log.open("w"))
            process = subprocess.Popen(
                list(map(str, command)), env=environment, stdout=output, stderr=output
            )
            running.enter_context(process)
            running.callback(process.terminate)
            while not any(s in log.read_text() for s in ("state: ALIVE", "registered with master")):
                assert process.poll() is None, log.read_text()
                time.sleep(0.2)
            log.unlink()
        yield master


def workers(dumps: Path, scratch: Path) -> None:
    seconds = []
    for count in (1, 2):
        with _cluster(sorted(os.sched_getaffinity(0))[:count], scratch) as master:
            flags = [*builds.CORE, f"--master={master}"]
            seconds.append(builds.build(dumps, scratch / "build", flags)["wall"])
        shutil.rmtree(scratch / "build")
    print(f"two workers are {seconds[0] / seconds[1]:.2f} x as fast as one")
