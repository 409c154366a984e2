"""One `subsim up`, with its real scheduler, through an operator's first days."""

import json
import shutil
import signal
import stat
import time
from compression import zstd
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest

import subsim
from corpus import Built
from subsim.pipeline import STAGES
from subsim.release.contracts import CONTRACTS
from subsim.store.home import Store

BACKFILL = "airflow dags backfill -s 2019-10-01 -e 2019-12-01 monthly_ingest"
REFRESH = "similarity_refresh"


@pytest.fixture(scope="module")
def start(operator, inbox):
    """Gives the running `subsim up`, which is started again if a test has stopped it."""
    running = []

    def start():
        if not running or running[-1].poll() is not None:
            port, late = operator.free_port(), {"AIRFLOW__SUBSIM__DUMP_DEADLINE_DAYS": "0.0002"}
            running.append(operator.start(f"umask 0; exec subsim up --port {port}", **late))
            operator.until(lambda: "Airflow is up" in running[-1].said(), alive=running[-1:])
            operator.log_in(port)
        return running[-1]

    return start


@pytest.fixture
def up(start):
    return start()


@pytest.fixture(scope="module")
def backfilled(operator, start, sample_dumps):
    """The sample's three months, backfilled before their dumps arrive."""
    start()
    download = shutil.copytree(sample_dumps, operator.folder / "download")
    backfill = operator.start(f'eval "$(subsim env)" && {BACKFILL}')
    operator.until(lambda: backfill.said().count("wait_for_dump: waiting") == 3, alive=[backfill])
    settled_refreshes(operator)
    download.rename(operator.dumps / "2019")
    said = operator.finish(backfill)
    releases = list((operator.output / "releases").iterdir())
    return SimpleNamespace(said=said, releases=releases, runs=settled_refreshes(operator))


def trigger(operator, dag=REFRESH, **conf):
    return operator.finished(
        operator.ask(f"dags/{dag}/dagRuns", "POST", logical_date=None, conf=conf)
    )


def states(operator, run):
    return {name: task["state"] for name, task in operator.tasks(run).items()}


def next_refresh(operator, known):
    operator.until(lambda: len(operator.runs(REFRESH)) > len(known))
    return operator.finished(operator.runs(REFRESH)[len(known)])


def settled_refreshes(operator):
    """All runs of the refresh, once none is running or asked for."""

    def settled():
        asked = operator.api.get(f"/api/v2/dags/{REFRESH}/assets/queuedEvents").json()
        runs = operator.runs(REFRESH)
        idle = all(run["state"] in ("success", "failed") for run in runs)
        return idle and not asked.get("queued_events") and runs

    return operator.until(settled)


def test_it_comes_up_ready_private_and_on_loopback(operator, up):
    dags = operator.ask("dags")["dags"]
    assert {dag["dag_id"]: dag["is_paused"] for dag in dags} == {
        "monthly_ingest": False,
        "similarity_refresh": False,
        "release_audit": False,
    }
    assert operator.ask("connections/spark_default")["host"] == "local[*]"
    assert operator.ask("pools/subsim_store")["slots"] == 1
    assert operator.api.get("/api/v2/dags", headers={"Authorization": ""}).status_code == 401

    password_file = operator.airflow_home / "passwords.json"
    for path in (operator.airflow_home, password_file, operator.airflow_home / "airflow.cfg"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    assert json.loads(password_file.read_text())["admin"] not in up.said()
    assert operator.listening(psutil.Process(up.pid).children(recursive=True)) == {"127.0.0.1"}
    assert "already up" in operator.run("subsim up --port 0", status=1)


def test_a_backfill_waits_for_its_dumps_and_publishes_what_build_does(
    operator, up, backfilled, sample_output
):
    for month in ("2019-10", "2019-11", "2019-12"):
        assert f"Put RC_{month}.zst" in backfilled.said
        assert f"{month}-01 wait_for_dump: done" in backfilled.said
    (release,) = backfilled.releases
    assert release.name == (sample_output / "latest").resolve().name
    operator.assert_same_tables(release, sample_output / "latest")

    (run,) = (run for run in backfilled.runs if states(operator, run)["publish"] == "success")
    assert "included: 48" in "\n".join(operator.log(run, "tfidf")[-3:])
    log = operator.log(run, "publish")
    assert f"Published release {release.name}, linked as latest" in log[-1]
    assert "spark-submit" not in "\n".join(log).lower()


def test_the_untouched_form_keeps_latest(operator, up, backfilled):
    before, params = operator.latest(), operator.ask(f"dags/{REFRESH}/details")["params"]
    run = trigger(operator, **{name: param["value"] for name, param in params.items()})
    assert set(states(operator, run).values()) == {"skipped"}
    assert operator.latest() == before
    for task in STAGES:
        log = "\n".join(operator.log(run, task))
        assert (
            f"release {before.name}, linked as latest" in log and "spark-submit" not in log.lower()
        )


def test_a_weekly_run_with_nothing_new_skips(operator, up, backfilled):
    before = operator.latest()
    (weekly,) = (run for run in settled_refreshes(operator) if run["run_type"] == "scheduled")
    operator.ask(f"dags/{REFRESH}/dagRuns/{weekly['dag_run_id']}/clear", "POST", dry_run=False)
    assert operator.finished(weekly)["state"] == "success"
    tasks = operator.tasks(weekly).values()
    assert [(task["state"], task["try_number"]) for task in tasks] == [("skipped", 2)] * len(STAGES)
    assert operator.latest() == before


def test_the_scheduled_run_waits_for_last_month_and_says_when_it_is_late(operator, up, inbox):
    (run,) = (run for run in operator.runs("monthly_ingest") if run["run_type"] == "scheduled")
    today = time.gmtime()
    year, month = divmod(today.tm_year * 12 + today.tm_mon - 2, 12)
    assert states(operator, run)["wait_for_dump"] == "deferred"
    assert f"Put RC_{year}-{month + 1:02}.zst" in "\n".join(operator.log(run, "wait_for_dump"))
    assert run["dag_run_id"] == f"scheduled__{year}-{month + 1:02}"
    operator.until(lambda: run["dag_run_id"] in "".join(inbox.about("monthly_ingest is late")))


def test_an_old_week_survives_a_killed_task_and_leaves_latest_alone(operator, up, backfilled):
    before = operator.latest()
    cohort = ["python", "rust", "linux", "cooking", "baking"]
    params = {
        "included_subreddits": cohort,
        "panel_by": "month",
        "weekly": False,
        "analysis": False,
    }
    conf = json.dumps(params)
    backfill = operator.start(
        ["subsim", "airflow", "dags", "backfill", "-s", "2019-11-04", "-c", conf, REFRESH]
    )
    operator.until(operator.job_processes, alive=[backfill], pause=0.1)
    with Store(operator.home).lock():  # so that the job cannot end by finishing its work
        operator.until(lambda: "python" in str(operator.job_processes()))
        job = operator.job_processes()
        next(process for process in job if process.name() == "java").parent().kill()
        operator.until(lambda: not operator.living(job))

    operator.finish(backfill)
    (run,) = (run for run in operator.runs(REFRESH) if "backfill__2019-11" in run["dag_run_id"])
    assert max(task["try_number"] for task in operator.tasks(run).values()) == 2
    assert operator.latest() == before
    made = json.loads((operator.output / "adhoc" / "manifest.json").read_text())
    assert made["provenance"]["last_day"] == "2019-11-10"
    included = pd.read_parquet(operator.output / "adhoc/data/subreddits").query("included")
    assert sorted(included.subreddit) == sorted(cohort)
    panel = subsim.open_home(operator.home, to_date="2019-11-10").panel(cohort, "month")
    pd.testing.assert_frame_equal(pd.read_parquet(operator.output / "adhoc/data/panel"), panel)
    settled_refreshes(operator)  # a running task has a request of its own
    assert not list((operator.airflow_home / "job-requests").iterdir())


@pytest.fixture(scope="module")
def january(sample_dumps):
    """December's comments again, 31 days later."""
    with zstd.open(sample_dumps / "RC_2019-12.zst", "rt") as lines:
        rows = [json.loads(line) for line in lines]
    for row in rows:
        row |= {"id": f"zz{row['id']}", "created_utc": int(row["created_utc"]) + 31 * 86400}
    return zstd.compress("\n".join(map(json.dumps, rows)).encode())


def test_a_cut_dump_fails_once_by_name_and_the_operator_is_told(
    operator, up, backfilled, inbox, january
):
    before, known = operator.latest(), settled_refreshes(operator)
    cut = operator.dumps / "RC_2020-02.zst"
    cut.write_bytes(january[: len(january) // 2])
    run = next_refresh(operator, known)
    ingest = operator.tasks(run)["ingest"]
    assert (run["state"], ingest["state"], ingest["try_number"]) == ("failed", "failed", 1)
    assert cut.name in "\n".join(operator.log(run, "ingest")[-3:])
    (mail,) = operator.until(lambda: [m for m in inbox.about(f"{REFRESH} failed") if cut.name in m])
    assert "Traceback" not in mail and "spark-submit" not in mail
    operator.until(lambda: cut.name in up.said())
    assert operator.latest() == before

    cut.unlink()
    assert next_refresh(operator, [*known, run])["state"] == "success"


def test_a_later_month_is_picked_up_unaided_once_it_is_whole(operator, up, backfilled, january):
    known = settled_refreshes(operator)
    with (operator.dumps / "RC_2020-01.zst").open("wb", buffering=0) as copy:
        copy.write(january[:1000])
        time.sleep(5)  # stalled for longer than the quiet period
        assert len(operator.runs(REFRESH)) == len(known)
        copy.write(january[1000:])
    assert next_refresh(operator, known)["state"] == "success"
    assert operator.latest().name.startswith("2020-01-31")


def test_the_audit_finds_a_damaged_release(operator, up, backfilled, inbox):
    damaged = operator.latest() / "README.md"
    whole = damaged.read_bytes()
    damaged.chmod(0o644)
    damaged.write_text("tampered")
    run = trigger(operator, "release_audit")
    damaged.write_bytes(whole)
    assert run["state"] == "failed" and len(operator.log(run, "audit")) < 10
    assert "README.md" in operator.until(lambda: inbox.about("release_audit failed"))[0]


def test_a_failed_check_turns_its_task_red_and_clearing_it_resumes_there(operator, up, backfilled):
    conf = {"name": "mended", "top_k": 3, "weekly": False, "analysis": False, "matrices": []}
    earlier = set(operator.home.glob("store/derived/similarity/*"))
    Built(operator.home, until="analysis", **conf)
    (made,) = set(operator.home.glob("store/derived/similarity/*")) - earlier
    (file,) = made.glob("neighbors.*")
    whole = file.read_bytes()
    pd.read_parquet(file).assign(lift=-1.0).to_parquet(file, schema=CONTRACTS["neighbors"].schema)

    run = trigger(operator, **conf)
    path = f"dags/{REFRESH}/dagRuns/{run['dag_run_id']}/taskInstances/quality_checks/links"
    red = {"quality_checks": "failed", "publish": "upstream_failed"}
    assert states(operator, run) == dict.fromkeys(STAGES, "skipped") | red
    assert "lift=-1.0" in "\n".join(operator.log(run, "quality_checks")[-6:])
    report = operator.ask(path)["extra_links"]["Quality report"]
    assert "Not published: 1 of" in operator.api.get(report).text
    assert not (operator.output / "mended").exists()

    file.write_bytes(whole)
    cleared = {"dag_run_id": run["dag_run_id"], "only_failed": True, "dry_run": False}
    operator.ask(f"dags/{REFRESH}/clearTaskInstances", "POST", **cleared)
    assert operator.finished(run)["state"] == "success"
    again = [name for name, task in operator.tasks(run).items() if task["try_number"] > 1]
    assert again == ["quality_checks"] and (operator.output / "mended").exists()
    assert "blocking checks passed" in operator.api.get(report).text


def test_a_failed_run_fails_the_backfill(operator, up):
    conf = """'{"min_df": 5, "max_df": 2}'"""
    said = operator.run(f"subsim airflow dags backfill -s 2019-10-07 -c {conf} {REFRESH}", status=1)
    assert "max_df 2 is below min_df 5" in said and "--rerun-failed-tasks" in said


def test_it_stops_without_leaving_a_process(operator, up):
    family = psutil.Process(up.pid).children(recursive=True)
    up.send_signal(signal.SIGINT)
    assert operator.finish(up).endswith("Airflow has stopped.\n")
    assert len(family) > 4 and not operator.living(family)
