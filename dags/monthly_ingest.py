"""### Take in one month

Each run waits for its month's dump, ingests and checks it, and tokenises a sample of it. `ingest`
updates the `subsim_comments` asset, which starts `similarity_refresh`.

- **Which month.** The `month` param; else the month of the logical date; else the last whole
  month.
- **The wait** ends when `RC_YYYY-MM`, or a dump for each of the month's days, is in the watched
  folder and has stopped changing. Dumps come weeks late, so a run that is *deferred* is normal.
- **If `ingest` fails** on bad data, its log ends with the file and the fault, and it is not
  retried. Nothing is published until that file is replaced, removed, or dropped with
  `subsim forget`.
- **Past months:** choose *Trigger*, then *Backfill*, and type the first and last day. Each month
  that starts in that range gets a run.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG

from subsim.orchestration import options
from subsim.orchestration.notices import TASK_DEFAULTS, deadline
from subsim.orchestration.operators import COMMENTS, StageOperator
from subsim.orchestration.params import month_param
from subsim.orchestration.timetables import MonthTimetable
from subsim.orchestration.waiting import DumpSensor

with DAG(
    "monthly_ingest",
    description="Wait for a month's dump, then ingest, check and sample it",
    doc_md=__doc__,
    schedule=MonthTimetable("0 0 1 * *", timezone="UTC"),
    start_date=datetime(2005, 6, 1, tzinfo=UTC),
    catchup=False,
    params=month_param(),
    default_args=TASK_DEFAULTS,
    deadline=deadline(options.DUMP_DEADLINE, "Its dump is probably missing."),
    tags={"subsim"},
):
    wait_for_dump = DumpSensor(
        task_id="wait_for_dump",
        doc_md="Waits until the month's dump has arrived and stopped changing.",
    )
    ingest = StageOperator(task_id="ingest", outlets=[COMMENTS])
    ngram_pass1 = StageOperator(task_id="ngram_pass1")

    wait_for_dump >> ingest >> ngram_pass1
