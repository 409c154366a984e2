"""The files in jobs/, without Airflow."""

import os
import runpy
import subprocess
import sys
from importlib.metadata import distribution

import pytest

from command import SUBSIM
from subsim.orchestration.installation import bundled
from subsim.orchestration.job import OWNER, RESULT, request_folder
from subsim.pipeline import STAGES

QUICK = ["--measures", "term", "--no-weekly", "--no-analysis", "--min-comments", "1"]


def run_here(monkeypatch, stage, *arguments):
    monkeypatch.setattr(sys, "argv", [f"{stage}.py", *map(str, arguments)])
    runpy.run_path(bundled("jobs") / f"{stage}.py", run_name="__main__")


@pytest.mark.parametrize("stage", STAGES)
def test_help_names_the_job_and_the_settings_of_its_stage(monkeypatch, capsys, stage):
    with pytest.raises(SystemExit, match="0"):
        run_here(monkeypatch, stage, "--help")
    said = capsys.readouterr().out
    assert f"spark-submit jobs/{stage}.py" in said
    assert all(f"--{name.replace('_', '-')}" in said for name in STAGES[stage].method.settings)
    assert ("--cluster-method" in said) == (stage == "analysis")


def test_publish_needs_no_jvm(home, monkeypatch, capsys):
    home.build(until="quality_checks")
    assert not (home.path / "published").exists()
    monkeypatch.setattr("pyspark.SparkContext", None)
    run_here(monkeypatch, "publish", "--home", home.path, *QUICK)
    release = (home.path / "published/latest").resolve().name
    assert f"Published release {release}, linked as latest" in capsys.readouterr().out


def test_a_bad_setting_is_one_line(home, monkeypatch):
    with pytest.raises(SystemExit, match="subsim: Bad value '0' for top_n"):
        run_here(monkeypatch, "tfidf", "--home", home.path, "--top-n", "0")


@pytest.mark.slow
def test_spark_submit_runs_a_job_on_the_master_that_it_was_given(home):
    environment = os.environ | {
        "SPARK_HOME": str(distribution("pyspark").locate_file("pyspark")),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    job = [bundled("jobs") / "ingest.py", home.dump, "--home", home.path]
    command = [SUBSIM.with_name("spark-submit"), "--master", "local[1]", *job]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "rows kept: 200" in done.stdout, done.stdout + done.stderr
    assert "Spark master: local[1,3]" in done.stdout
    assert home.status().stale[0] == "ngram_pass1"

    command[-1] = home.path / "josé"
    done = subprocess.run(
        command, env=environment | {"LC_ALL": "C"}, capture_output=True, text=True
    )
    assert done.returncode == 1 and "Run spark-submit with LC_ALL=C.UTF-8" in done.stdout
    assert not list(home.path.glob("jos*"))


@pytest.mark.parametrize("left", [OWNER, RESULT])
def test_a_killed_tasks_request_is_removed_and_a_running_ones_is_not(tmp_path, left):
    with request_folder(tmp_path) as running:
        (tmp_path / "killed").mkdir()
        (tmp_path / "killed" / left).touch()
        with request_folder(tmp_path) as new:
            assert set(tmp_path.iterdir()) == {running, new}
