"""The real command and a real JVM, on machines that are not like the developer's."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from homes import Home
from subsim.runtime.spark_setup import spark_home

CHECKOUT = Path(__file__).parents[2]


def test_a_read_only_install_with_no_home_locale_or_clean_environment(
    operator, sample_dumps, sample_output
):
    prefix = operator.install(CHECKOUT, sys.executable)
    (package,) = prefix.glob("lib/*/site-packages/subsim")
    for source in package.rglob("__init__.py"):
        source.with_name("__pycache__").touch()  # root ignores modes, but cannot write in a file
    left_behind = {
        "HOME": os.devnull,
        "XDG_CACHE_HOME": os.devnull,
        "LC_ALL": "C",
        "PYSPARK_PYTHON": "/usr/bin/python2",
        "PYSPARK_DRIVER_PYTHON": "jupyter",
        "SPARK_HOME": "/opt/spark-2.4",
        "DUMPS": str(sample_dumps),
        "SUBSIM_MASTER": "local[*]",  # or so small a build would not use Spark
    }
    build = f'ulimit -Sn 256; ulimit -Hn 512; {prefix.name}/bin/subsim build "$DUMPS" --home josé'
    operator.run(build, **left_behind)
    operator.assert_same_tables(operator.folder / "josé/published/latest", sample_output / "latest")
    said = operator.run([prefix / "bin/subsim", "doctor"], **left_behind)
    assert "Python 3.14" in said and "Set NUMBA_CACHE_DIR" in said


@pytest.mark.parametrize("moment", ["store/spark.log", "store/scratch/*/2019-*.parquet"])
def test_ctrl_c_says_one_line_and_leaves_no_process(operator, sample_dumps, tmp_path, moment):
    # A test run in the background has SIGINT ignored, which its children would inherit.
    program = (
        "import signal, subsim.cli; signal.signal(2, signal.default_int_handler); subsim.cli.main()"
    )
    build = operator.start(
        [
            sys.executable,
            "-c",
            program,
            "build",
            sample_dumps,
            "--home",
            tmp_path,
            "--master=local[*]",
        ]
    )
    process = psutil.Process(build.pid)
    operator.until(
        lambda: any(tmp_path.glob(moment)) and "java" in str(process.children()), [build], 0.01
    )
    family = process.children(recursive=True)
    os.killpg(build.pid, signal.SIGINT)
    said = operator.finish(build, status=130)
    assert "Traceback" not in said and "py4j" not in said
    assert said.endswith("subsim: Stopped. Finished work is kept, and the next run resumes.\n")
    operator.until(lambda: not operator.living(family))


def test_sparks_configuration_applies_and_a_master_with_no_workers_is_named(operator, tmp_path):
    port, home = operator.free_port(), Home(tmp_path / "home").filled()
    defaults = "spark.driver.memory 700m\nspark.subsim.executorWaitSeconds 4\n"
    (tmp_path / "spark-defaults.conf").write_text(f"{defaults}spark.master.rest.enabled false\n")
    site = {"SPARK_CONF_DIR": str(tmp_path), "SPARK_HOME": str(spark_home())}
    address = ["--host", "127.0.0.1", "--port", str(port), "--webui-port", "0"]
    command = [spark_home() / "bin/spark-class", "org.apache.spark.deploy.master.Master", *address]
    master = operator.start(command, **site, SPARK_LOCAL_IP="127.0.0.1")
    operator.until(lambda: "state: ALIVE" in master.said(), [master])

    url = f"spark://127.0.0.1:{port}"
    build = operator.start(["subsim", "build", "--home", home.path, "--master", url], **site)
    operator.until(lambda: "Waiting for up to 4 s" in build.said(), [build], 0.1)
    (jvm,) = psutil.Process(build.pid).children()
    assert "-Xmx700m" in jvm.cmdline()
    said = operator.finish(build, status=1)
    assert f"subsim: {url} has given no executor" in said and "Traceback" not in said
    master.terminate()
