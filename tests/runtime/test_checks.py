"""Differences between machines either make no difference, or stop a run at once by name."""

import errno
import json
import os
import re
import resource
import sys
from pathlib import Path

import polars as pl
import pytest

from command import subsim
from homes import Home
from subsim.errors import SubsimError, TransientError
from subsim.runtime import cgroups, checks, machine, spark_setup
from subsim.runtime.machine import GIB
from subsim.settings import load_settings


def unsupported(*_, **__):
    raise OSError(errno.ENOSYS, "Function not implemented")


def test_neither_a_home_nor_an_output_needs_hard_links(home, monkeypatch):
    monkeypatch.setattr(os, "link", unsupported)
    assert home.build().release.created and home.build(top_k=3).release.created


@pytest.mark.parametrize(
    ("missing", "cause"),
    [("os.symlink", "symbolic link in .*published"), ("fcntl.flock", "lock a file in .*home")],
)
def test_a_file_system_that_cannot_serve_stops_before_any_work(home, monkeypatch, missing, cause):
    monkeypatch.setattr(missing, unsupported)
    with pytest.raises(SubsimError, match=cause):
        home.build()
    assert not home.folders and not list(home.path.rglob(".trial*"))


def test_a_path_that_java_could_not_open_is_refused(tmp_path):
    with pytest.raises(SubsimError, match=r"jos\\udce9 is not valid utf-8"):
        checks.home(load_settings(home=tmp_path / os.fsdecode(b"jos\xe9")))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "write", [pl.DataFrame({"a": [1]}).write_parquet, lambda path: Path(path).write_text("a")]
)
def test_a_full_disk_is_named(home, monkeypatch, write):
    monkeypatch.setattr("corpus.run_here", lambda *_: write("/dev/full"))
    with pytest.raises(SubsimError, match=re.escape(f"{home.store.root}: No space left")):
        home.build()


@pytest.mark.parametrize(
    ("says", "cause"),
    [
        (None, "JAVA_HOME is .*, which has no bin/java"),
        ('java version "1.8.0_402"', "bin/java is Java 8. Correct or unset JAVA_HOME"),
        ('openjdk version "11.0.2" 2019-01-15', "bin/java is Java 11"),
        ("Unrecognized option: -Xfoo", "does not start: Unrecognized option: -Xfoo"),
    ],
)
def test_a_java_home_left_by_something_else(tmp_path, monkeypatch, says, cause):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    if says:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/java").write_text(f"#!/bin/sh\necho '{says}' >&2\n")
        (tmp_path / "bin/java").chmod(0o755)
    with pytest.raises(SubsimError, match=cause):
        checks.java(load_settings())


def test_builds_and_the_doctor_give_the_same_causes(tmp_path):
    home = Home(tmp_path / "home").filled()

    def ulimit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    odd = {"preexec_fn": ulimit, "env": {"JAVA_HOME": str(tmp_path)}, "ok": False}
    found = json.loads(subsim("doctor", "--home", home.path, "--json", **odd).stdout)
    assert found["faults"] == ["Open files", "Java"] and not home.store.root.exists()
    assert "only 256 files open (ulimit -n)" in found["checks"]["Open files"]
    said = subsim("build", "--home", home.path, "--master", "local[*]", **odd).stderr
    assert found["checks"]["Open files"] in said


def test_a_low_soft_limit_on_open_files_is_raised():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        checks.open_files(load_settings())
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= checks.OPEN_FILES
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_master_that_is_mistyped_or_down():
    with pytest.raises(SubsimError, match="'localhost:7077' is not a Spark master"):
        checks.master(load_settings(master="localhost:7077"))
    with machine.listen(0) as ours:
        master = f"spark://127.0.0.1:{ours.getsockname()[1]}"
        assert checks.master(load_settings(master=master)) == master
    with pytest.raises(TransientError, match="No Spark master answers"):
        checks.master(load_settings(master=master))


@pytest.mark.parametrize(
    ("membership", "files", "gib", "cores"),
    [
        ("0::/", {"memory.max": "max", "cpu.max": "max 100000"}, 512, 64),
        ("0::/", {"memory.max": 8 * GIB, "cpu.max": "150000 100000"}, 8, 2),
        (
            "0::/slurm/job_1/step_0/task_0",
            {
                "slurm/job_1/memory.max": 7 * GIB,
                "slurm/job_1/cpu.max": "400000 100000",
                "slurm/job_1/step_0/task_0/memory.max": "max",
                "slurm/job_2/memory.max": GIB,
            },
            7,
            4,
        ),
        (
            "4:memory:/slurm/job_1/step_0\n3:cpu,cpuacct:/slurm/job_1\n1:name=systemd:/\n0::/",
            {
                "memory/slurm/job_1/memory.limit_in_bytes": 16 * GIB,
                "memory/slurm/job_1/step_0/memory.limit_in_bytes": 2**63 - 4096,
                "cpu,cpuacct/slurm/job_1/cpu.cfs_quota_us": 300000,
                "cpu,cpuacct/slurm/job_1/cpu.cfs_period_us": 100000,
                "cpu,cpuacct/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/cpu.cfs_period_us": 100000,
            },
            16,
            3,
        ),
        # A container of version 1 is told the host's path, and has its own group at the root.
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 4 * GIB}, 4, 64),
    ],
)
def test_the_limits_of_cgroups(tmp_path, monkeypatch, membership, files, gib, cores):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 512 * GIB}))
    assert (machine.memory(), machine.cores()) == (gib * GIB, cores)
    assert spark_setup.master(load_settings()) == f"local[{min(cores, (gib - 1) // 3)},3]"


def test_spark_home_is_used_only_if_it_has_our_version(tmp_path, monkeypatch):
    monkeypatch.delenv("SPARK_HOME", raising=False)
    own = spark_setup.spark_home()
    (jar,) = own.glob("jars/spark-core_*")
    (tmp_path / "jars").mkdir()
    (tmp_path / "jars/spark-core_2.12-3.5.1.jar").touch()
    monkeypatch.setenv("SPARK_HOME", str(tmp_path))
    assert spark_setup.spark_home() == own
    assert f"SPARK_HOME={tmp_path} is ignored" in checks.spark(load_settings())
    (tmp_path / "jars" / jar.name).touch()
    assert spark_setup.spark_home() == tmp_path


def test_a_sites_spark_properties_override_our_defaults():
    theirs = {"spark.executor.cores": "4", "spark.pyspark.python": "/opt/python"}
    cluster = spark_setup.configuration(load_settings(master="spark://a:1"), theirs)
    assert cluster.items() >= (theirs | {"spark.executor.memory": "12g"}).items()
    yarn = spark_setup.configuration(load_settings(master="yarn"), {})
    assert yarn["spark.executor.memoryOverhead"] == "3g" and "spark.executor.memory" not in yarn
    assert (
        spark_setup.configuration(load_settings(), theirs)["spark.pyspark.python"] == sys.executable
    )
