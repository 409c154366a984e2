"""The DAG files, and what a run's params and dates mean. Nothing here needs a scheduler."""

from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest

from subsim.errors import SubsimError, TransientError, error_named
from subsim.orchestration.installation import DAG_IDS, bundled, dag_settings
from subsim.pipeline import STAGES
from subsim.settings import PER_RUN, PLACES, SHAPING, load_settings


@pytest.fixture(scope="module")
def dags():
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
        ("phrases_from", "../elsewhere"),
        ("name", "../latest"),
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


def test_names_stay_text_and_places_cannot_be_set(settings_of):
    listed = settings_of(included_subreddits=["r/Python", "{{ 7 * 7 }}"]).included_subreddits
    assert listed.read_text().splitlines() == ["r/Python", "{{ 7 * 7 }}"]
    with pytest.raises(SubsimError, match="'output' is not a param"):
        settings_of(output="elsewhere")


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
    ],
)
def test_the_month_of_a_run(asked, logical_date, month):
    from subsim.orchestration.params import month_of

    logical = logical_date and datetime.fromisoformat(logical_date)
    assert month_of(asked, logical, today=date(2024, 1, 15)) == month
