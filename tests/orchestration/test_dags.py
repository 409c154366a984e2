"""The DAG files, and what a run's params and dates mean. Nothing here needs a scheduler."""

import asyncio
import re
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest

from homes import QUICK
from subsim.errors import SubsimError, TransientError, error_named
from subsim.names import read_names
from subsim.orchestration.installation import DAG_IDS, bundled, dag_settings
from subsim.pipeline import STAGES, open_plan
from subsim.settings import PER_RUN, PLACES, SHAPING, Settings, load_settings
from subsim.store.plan import Request


@pytest.fixture(scope="module", autouse=True)
def named_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SUBSIM_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="module")
def dags(named_home):
    from airflow.dag_processing.dagbag import DagBag

    bag = DagBag(bundled("dags"))
    assert not bag.import_errors
    return bag.dags


def test_every_dag_is_documented_and_guarded(dags):
    assert sorted(dags) == sorted(DAG_IDS)
    for dag in dags.values():
        assert dag.doc_md and dag.deadline and not dag.catchup
        for task in dag.tasks:
            assert task.doc_md and task.retries and task.on_failure_callback
            assert task.execution_timeout or task.timeout


def test_the_graph_and_the_jobs_are_the_pipelines_stages(dags):
    refresh = dags["similarity_refresh"]
    graph = {task.task_id: task.upstream_task_ids for task in refresh.tasks}
    assert graph == {name: set(stage.after) for name, stage in STAGES.items()}
    assert list(dags["monthly_ingest"].task_ids) == ["wait_for_dump", "ingest", "ngram_pass1"]
    assert {job.stem for job in bundled("jobs").glob("*.py")} == set(STAGES)


def test_a_new_month_asks_for_a_refresh_and_many_share_one(dags):
    schedule = dags["similarity_refresh"].timetable
    (signal,) = dags["monthly_ingest"].get_task("ingest").outlets
    assert signal in schedule.asset_condition.objects
    assert schedule.batch_asset_events and dags["similarity_refresh"].max_active_runs == 1


def test_every_setting_that_shapes_a_release_is_a_param(dags):
    params = set(dags["similarity_refresh"].params)
    assert params == {*SHAPING, *PER_RUN} and params.isdisjoint(PLACES)
    assert list(dags["monthly_ingest"].params) == ["month"]


@pytest.mark.parametrize("kind", [SubsimError, TransientError])
def test_only_a_passing_fault_of_a_job_is_retried(kind):
    from airflow.sdk.exceptions import AirflowFailException

    from subsim.orchestration.notices import no_retry_for_bad_data

    context = {"ti": SimpleNamespace(xcom_push=lambda *_: None)}
    final = kind is SubsimError
    with pytest.raises(AirflowFailException if final else kind), no_retry_for_bad_data(context):
        raise error_named(kind.__name__, "The cause.")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("top_n", 0),
        ("top_n", "many"),
        ("from_date", "last week"),
        ("measures", ["vibes"]),
        ("included_subreddits", "lists/cohort.txt"),
    ],
)
def test_a_bad_param_is_refused_when_the_run_is_asked_for(dags, name, value):
    from airflow.sdk.exceptions import ParamValidationError

    with pytest.raises(ParamValidationError):
        dags["similarity_refresh"].params.get_param(name).resolve(value)


@pytest.fixture
def settings_of(dags, tmp_path):
    from subsim.orchestration.params import run_settings

    def resolve(run_type="manual", **given):
        dag = dags["similarity_refresh"]
        end = datetime(2019, 11, 11, tzinfo=UTC)
        run = SimpleNamespace(dag_id=dag.dag_id, run_type=run_type, data_interval_end=end)
        context = {"dag": dag, "dag_run": run, "params": dag.params.dump() | given}
        return run_settings(context, dag_settings(), tmp_path)

    return resolve


def test_default_params_are_the_deployments_settings(settings_of):
    assert settings_of().model_dump() == load_settings().model_dump()


def test_params_as_people_type_them(settings_of):
    typed = ["r/Python, rust;golang,", "", "# and, later", "linux"]
    settings = settings_of(included_subreddits=typed, name=" my  five")
    assert read_names(settings.included_subreddits, "subreddit") == [
        *("golang", "linux", "python", "rust")
    ]
    assert settings.name == "my-five"
    assert settings_of(included_subreddits=[""]).included_subreddits is None


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"included_subreddits": ["{{ 7 * 7 }}"]}, r"^included_subreddits, .*'\{\{ 7 \* 7 }}'"),
        ({"name": "../latest"}, "Bad value '../latest' for name: use up to 64"),
        ({"phrases_from": "../elsewhere"}, "Nothing is published"),
        ({"output": "elsewhere"}, "'output' is not a param"),
    ],
)
def test_text_stays_text_and_places_cannot_be_set(settings_of, given, cause):
    with pytest.raises(SubsimError, match=cause):
        open_plan(settings_of(**given), Request())


def test_the_form_shows_a_few_params_and_warns_of_backfills(dags):
    params = dags["similarity_refresh"].params
    shown = [name for name in params if "section" not in params.get_param(name).schema]
    assert shown == list(params)[:7] and shown[0] == "name"
    assert "Override parameters" in params.get_param("name").description


def test_no_setting_depends_on_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "subsim.toml").write_text("top_n = 5")
    assert dag_settings().top_n == 10_000
    monkeypatch.setenv("SUBSIM_OUTPUT", "published")
    with pytest.raises(SubsimError, match=r"SUBSIM_OUTPUT is published.*an absolute path"):
        dag_settings()
    monkeypatch.delenv("SUBSIM_HOME")
    with pytest.raises(SubsimError, match="Set SUBSIM_HOME"):
        dag_settings()


@pytest.mark.parametrize(("state", "notices"), [("running", 1), ("failed", 0), ("success", 0)])
def test_only_an_unfinished_run_is_late(tmp_path, monkeypatch, state, notices):
    from subsim.orchestration.notices import LateNotifier

    monkeypatch.setenv("SUBSIM_HOME", str(tmp_path))
    (tmp_path / "airflow").mkdir()
    run = {"dag_id": "release_audit", "dag_run_id": "first", "state": state}
    asyncio.run(LateNotifier("has not finished").async_notify({"dag_run": run}))
    assert len(list(tmp_path.glob("airflow/notices.log"))) == notices


def test_a_retry_announces_the_release_that_the_try_before_it_made(dags, home, monkeypatch):
    from airflow.sdk.exceptions import AirflowSkipException

    monkeypatch.setenv("SUBSIM_HOME", str(home.path))
    home.build(until="quality_checks")
    dag = dags["similarity_refresh"]
    task = dag.get_task("publish")

    def announced(state):
        event = SimpleNamespace()
        context = {
            "dag": dag,
            "dag_run": SimpleNamespace(dag_id=dag.dag_id, run_type="manual"),
            "params": dag.params.dump() | QUICK,
            "ti": SimpleNamespace(xcom_push=lambda *_: None),
            "task_state_store": SimpleNamespace(get=state.get, set=state.__setitem__),
            "outlet_events": {task.outlets[0]: event},
        }
        task.execute(context)
        return event.extra["release"]

    kept_between_tries = {}
    first = announced(kept_between_tries)
    assert announced(kept_between_tries) == first == (home.path / "published/adhoc").resolve().name
    with pytest.raises(AirflowSkipException):
        announced({})


def test_messages_that_tasks_can_give_advise_settings_and_not_flags():
    package = bundled("dags").parent / "include/subsim"
    flags = "|".join(f"--{name.replace('_', '-')}" for name in Settings.model_fields)
    for path in package.rglob("*.py"):
        if path.parent.name not in ("cli", "deploy", "reader", "explorer"):
            assert not re.search(rf" `?({flags})\b", path.read_text()), path


def test_only_a_backfilled_week_stops_at_its_sunday(settings_of):
    assert settings_of("backfill").to_date == date(2019, 11, 10)
    assert settings_of("backfill", to_date="2019-10-31").to_date == date(2019, 10, 31)
    assert settings_of("scheduled").to_date is None


@pytest.mark.parametrize(
    ("asked", "logical_date", "month"),
    [
        (None, "2023-12-01T00:00Z", "2023-12"),  # scheduled, on 1 January
        (None, "2019-10-01T00:00Z", "2019-10"),  # backfill, or `dags test`
        (None, "2019-10-17T09:00Z", "2019-10"),
        (None, "2019-09-30T19:00-05:00", "2019-10"),
        (None, "2024-01-15T09:00Z", "2023-12"),  # the UI proposes the present
        (None, None, "2023-12"),
        ("2015-11", "2019-10-01T00:00Z", "2015-11"),
        ("2019-1", None, "2019-01"),
        (" 2019/10/01 ", None, "2019-10"),
    ],
)
def test_the_month_of_a_run(asked, logical_date, month):
    from subsim.orchestration.params import month_of

    logical = logical_date and datetime.fromisoformat(logical_date)
    assert month_of(asked, logical, today=date(2024, 1, 15)) == month


@pytest.mark.parametrize("asked", ["October", "2019-13", "10-2019", "2019-10-17"])
def test_a_month_that_is_not_one_is_refused(asked):
    from subsim.orchestration.params import month_of

    with pytest.raises(SubsimError, match=f"'{asked}' for month: write it as YYYY-MM"):
        month_of(asked, None, today=date(2024, 1, 15))
