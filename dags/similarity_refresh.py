"""### Publish a release from everything held

It runs each Monday, when `monthly_ingest` has added a month (`subsim_comments`), and when the
watched folder has changed (`subsim_dumps`). Other DAGs can schedule on `subsim_release`, which
`publish` updates. A task with nothing new to do skips, and starts no Spark.

- **Params** default to the deployment's settings. A run with other values leaves `latest` alone:
  it moves the link `adhoc`, or the one in `name`, and its log says so. `excluded_authors` adds
  to the deployment's list.
- **A backfilled week** counts no comments after its Sunday, and never takes `latest`. The backfill
  form drops its params unless *Override parameters on existing runs* is ticked.
- **If a task fails** on bad data or a blocking check, its log ends with the cause and the fix, it
  is not retried, and `latest` stays where it was. Clear the task to resume from there. Other
  faults are retried three times.
- **`quality_checks`** has a *Quality report* link on its Details tab.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG, AssetOrTimeSchedule

from subsim.orchestration import options
from subsim.orchestration.notices import TASK_DEFAULTS, deadline
from subsim.orchestration.operators import COMMENTS, RELEASE, QualityChecksOperator, StageOperator
from subsim.orchestration.params import release_params
from subsim.orchestration.timetables import PeriodTimetable
from subsim.orchestration.waiting import DUMPS

with DAG(
    "similarity_refresh",
    description="Ingest what is new, then compute, check and publish a release",
    doc_md=__doc__,
    schedule=AssetOrTimeSchedule(
        timetable=PeriodTimetable("0 0 * * 1", timezone="UTC"),
        assets=COMMENTS | DUMPS,
        batch_asset_events=True,
    ),
    start_date=datetime(2005, 6, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    params=release_params(),
    # Ahead of monthly_ingest in the pool: in a long backfill, one job then takes in all the months
    # that have arrived, and their own tasks skip.
    default_args=TASK_DEFAULTS | {"priority_weight": 10},
    deadline=deadline(options.RUN_DEADLINE, "See what its tasks are waiting for."),
    tags={"subsim"},
):
    ingest = StageOperator(task_id="ingest")
    ngram_pass1 = StageOperator(task_id="ngram_pass1")
    phrases = StageOperator(task_id="phrases")
    ngram_pass2 = StageOperator(task_id="ngram_pass2")
    tfidf = StageOperator(task_id="tfidf")
    similarity = StageOperator(task_id="similarity")
    weekly_similarity = StageOperator(task_id="weekly_similarity")
    analysis = StageOperator(task_id="analysis")
    quality_checks = QualityChecksOperator(task_id="quality_checks")
    publish = StageOperator(task_id="publish", outlets=[RELEASE])

    ingest >> ngram_pass1 >> phrases >> ngram_pass2 >> tfidf
    tfidf >> similarity >> analysis >> quality_checks
    tfidf >> weekly_similarity >> quality_checks
    quality_checks >> publish
