"""### Publish a release from everything held

It runs each Monday, when `monthly_ingest` has added a month (`comments`), and when the watched
folder has changed (`dumps`). A task with nothing new to do skips, and starts no Spark.

- **Params** default to the deployment's settings. A run with other values leaves `latest` alone:
  it moves the link `adhoc`, or the one in `name`, and its log says so. `excluded_authors` adds
  to the deployment's list.
- **A backfilled week** counts no comments after its Sunday, and never takes `latest`.
- **If a task fails** on bad data or a blocking check, its log ends with the cause and the fix, it
  is not retried, and `latest` stays where it was. Other faults are retried three times.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG, AssetOrTimeSchedule, CronDataIntervalTimetable

from subsim.orchestration import options
from subsim.orchestration.notices import TASK_DEFAULTS, deadline
from subsim.orchestration.operators import COMMENTS, RELEASES, PipelineOperator
from subsim.orchestration.params import RELEASE_SETTINGS, settings_params
from subsim.orchestration.waiting import DUMPS

with DAG(
    "similarity_refresh",
    description="Ingest what is new, then compute, check and publish a release",
    doc_md=__doc__,
    schedule=AssetOrTimeSchedule(
        timetable=CronDataIntervalTimetable("0 0 * * 1", timezone="UTC"),
        assets=COMMENTS | DUMPS,
        batch_asset_events=True,
    ),
    start_date=datetime(2005, 6, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    params=settings_params(RELEASE_SETTINGS),
    # Ahead of monthly_ingest in the pool: in a long backfill, one job then takes in all the months
    # that have arrived, and their own tasks skip.
    default_args=TASK_DEFAULTS | {"priority_weight": 10},
    deadline=deadline(options.RUN_DEADLINE, "See what its tasks are waiting for."),
    tags={"subsim"},
):
    ingest = PipelineOperator(
        task_id="ingest",
        doc_md="Ingesting new dumps, checking their months and counting their n-grams (pass 1).",
        ingests="folder",
        until="pass1",
    )
    tfidf = PipelineOperator(
        task_id="tfidf",
        task_display_name="phrases, pass 2, TF-IDF",
        doc_md="Choosing phrases, counting terms and authors (pass 2) and weighing them by TF-IDF.",
        until="tfidf",
    )
    publish = PipelineOperator(
        task_id="publish",
        task_display_name="similarity, checks, publish",
        doc_md="Computing similarity and the analysis, checking every table and publishing.",
        until="publish",
        outlets=[RELEASES],
    )

    ingest >> tfidf >> publish
