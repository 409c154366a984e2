"""`subsim airflow` on a deployment that has never been up."""

import json
import shutil
import socket
import subprocess
import sys

import psutil
import pytest
from filelock import FileLock

from subsim.store.home import Store

BACKFILL = "subsim airflow dags backfill -s 2019-10-01 -e 2019-12-01 monthly_ingest"


@pytest.fixture(scope="module", autouse=True)
def prepared(operator):
    (operator.folder / "subsim.toml").write_text("top_n = 77\n")
    operator.run("subsim airflow version")


def test_other_commands_pass_through_and_see_the_deployments_settings(operator):
    said = operator.run(
        'eval "$(subsim env)"; cd /; airflow dags details similarity_refresh -o json 2>/dev/null'
    )
    assert json.loads(said)[0]["is_paused"] == "False"
    saved = json.loads((operator.airflow_home / "settings.json").read_text())
    assert saved["top_n"] == 77
    assert "keep the top_n" in operator.run("subsim env", SUBSIM_TOP_N="5")


def test_a_backfill_waits_for_a_scheduler_only_while_one_is_starting(operator):
    with FileLock(operator.airflow_home / "up.lock"):  # as `subsim up` holds it
        backfill = operator.start(BACKFILL)
        operator.until(lambda: "scheduler, which is starting" in backfill.said(), alive=[backfill])
    assert "No scheduler is up. Nothing was queued." in operator.finish(backfill, status=1)


def test_a_dry_run_needs_no_scheduler(operator):
    said = operator.run(f"{BACKFILL} --dry-run").partition("Runs to be attempted")[2]
    assert [month for month in range(9, 13) if f"2019-{month:02}-01" in said] == [10, 11, 12]


def test_a_conf_that_would_be_ignored_is_refused(operator):
    said = operator.run(f"""{BACKFILL} --conf '{{"top_n": 5}}'""", status=1)
    assert "'top_n' is not a param of monthly_ingest" in said


def test_a_taken_port_is_named(operator):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on port {port}" in operator.run(f"subsim up --port {port}", status=1)


def test_a_test_run_takes_its_dates_month_and_a_timeout_ends_its_driver(operator, sample_dumps):
    shutil.copy(sample_dumps / "RC_2019-11.zst", operator.dumps)
    with Store(operator.home).lock():  # the job waits for it until its time is up
        test = operator.start(
            "exec subsim airflow dags test monthly_ingest 2019-11-01",
            AIRFLOW__SUBSIM__JOB_TIMEOUT_HOURS=str(20 / 3600),
            AIRFLOW__SUBSIM__RETRY_DELAY_SECONDS="3600",
        )
        operator.until(lambda: "Waiting for another run" in test.said(), alive=[test])
        job = operator.job_processes()
        assert len(job) == 2 and operator.listening(job) <= {"127.0.0.1"}
        operator.until(lambda: not operator.living(job), alive=[test])
    test.kill()
    assert "Files arrived: 1 (RC_2019-11.zst)" in test.said()
    assert "Timeout" in test.said()


def test_the_reaper_stops_a_session_when_its_owner_is_killed(operator):
    stubborn = operator.start("set -m; sleep 600 & sleep 600 & wait")  # in groups of their own
    operator.until(lambda: len(psutil.Process(stubborn.pid).children()) == 2)
    family = [psutil.Process(stubborn.pid), *psutil.Process(stubborn.pid).children()]
    spared = operator.start("exec sleep 600")
    listing = f"+{stubborn.pid}\\n+{spared.pid}\\n-{spared.pid}\\n"
    owner = subprocess.Popen(
        ["bash", "-c", f"printf -- '{listing}'; kill -9 $$"], stdout=subprocess.PIPE
    )
    with owner:
        subprocess.run([sys.executable, "-m", "subsim.deploy.process_reaper"], stdin=owner.stdout)
    assert not operator.living(family) and spared.poll() is None


def test_a_deployment_of_the_first_release_is_brought_up_to_date(operator):
    for name in ("airflow.cfg", "config/airflow_local_settings.py", "bin/airflow"):
        file = operator.airflow_home / name
        file.write_text(file.read_text().replace("subsim.deploy.", "subsim.orchestration."))
    said = operator.run("subsim airflow config get-value core hostname_callable")
    assert said.endswith("subsim.deploy.deployment.no_hostname\n")
