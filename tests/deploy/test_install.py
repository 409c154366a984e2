"""The wheel, used away from the checkout, and the script that `make` installs Java with."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from subsim.sample import ADULT, COMMUNITIES

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def installed(operator):
    """An environment that has the wheel, and our packages but not our link to the checkout."""
    uv = [sys.executable, "-m", "uv", "--quiet", "--offline", "--no-cache"]
    build = ["build", "--wheel", "--no-build-isolation", "--python", sys.executable]
    operator.run([*uv, *build, "--out-dir", "dist", CHECKOUT])
    prefix = operator.folder / "env"
    venv.create(prefix, symlinks=True)
    (wheel,) = operator.folder.glob("dist/*.whl")
    operator.run([*uv, "pip", "install", "--no-deps", "--python", prefix / "bin/python", wheel])
    (packages,) = prefix.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return prefix


def test_the_wheel_runs_the_demo_outside_the_checkout(operator, installed):
    said = operator.run(
        [installed / "bin" / "subsim", "demo"], SUBSIM_WEEKLY="no", SUBSIM_ANALYSIS="no"
    )
    assert "monthly_ingest ingest: done" in said and "similarity_refresh publish: done" in said
    for subreddits, *_ in COMMUNITIES.values():
        shown = re.search(rf"(?m)^r/{subreddits[0]} +(.*)", said)[1].split(", ")
        assert sorted(shown) == sorted(set(subreddits[1:]) - {ADULT})

    (home,) = (operator.folder / "demo-home").iterdir()
    (package,) = installed.glob("lib/*/site-packages/subsim")
    configuration = (home / "airflow" / "airflow.cfg").read_text()
    assert f"{package}/dags" in configuration and f"{package}/plugins" in configuration
    assert (package / "plugins" / "subsim_explorer.py").exists()
    (log,) = home.glob("airflow/logs/*/*/task_id=tfidf/attempt=1.log")
    assert f"{package}/jobs/tfidf.py" in log.read_text()


@pytest.fixture
def require_java(tmp_path):
    """Runs the script on a pretend machine, whose apt-get notes its calls and upgrades Java."""

    def program(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    def run(java, uid):
        for name in ("sed", "tr", "env", "cat"):
            (tmp_path / name).symlink_to(shutil.which(name))
        (tmp_path / "version").write_text(java)
        program("java", 'echo "openjdk version \\"$(cat version)\\" 2025-04-15" >&2')
        program("apt-get", 'echo "$*" >> calls; [ "$1" = update ] || echo 17.0.15 > version')
        program("apt-cache", "exit 0")
        program("sudo", "exit 1")
        program("id", f"echo {uid}")
        command, path = [CHECKOUT / "scripts" / "require.sh", "java"], {"PATH": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=path, capture_output=True, text=True)
        return done, "".join(calls.read_text() for calls in tmp_path.glob("calls"))

    return run


def test_a_recent_java_is_left_alone(require_java):
    done, calls = require_java("21", uid=0)
    assert (done.returncode, calls) == (0, "")


def test_root_gets_java_installed(require_java):
    done, calls = require_java("1.8.0_402", uid=0)
    assert done.returncode == 0 and "openjdk-17-jre-headless" in calls


def test_others_get_the_one_command_to_run(require_java):
    done, calls = require_java("11.0.2", uid=1000)
    assert (done.returncode, calls) == (1, "")
    assert "sudo apt-get install" in done.stderr and "openjdk-17-jre-headless" in done.stderr
