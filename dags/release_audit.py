"""### Check what is published

Each Thursday it verifies the published files against their manifests, runs the quality checks
again, and looks for months that are stale or missing.

- **A damaged release fails the run.** Restore it from a copy, or take it back with `subsim
  withdraw ID`.
- **Warnings** are sent as a notice, and the run succeeds.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG, CronTriggerTimetable

from subsim.orchestration import options
from subsim.orchestration.notices import TASK_DEFAULTS, deadline
from subsim.orchestration.operators import AuditOperator

with DAG(
    "release_audit",
    description="Verify published releases, and warn of stale or missing months",
    doc_md=__doc__,
    schedule=CronTriggerTimetable("0 0 * * 4", timezone="UTC"),
    start_date=datetime(2005, 6, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    default_args=TASK_DEFAULTS,
    deadline=deadline(options.RUN_DEADLINE, "See whether the output directory can be read."),
    tags={"subsim"},
):
    AuditOperator(
        task_id="audit",
        doc_md="Verifying published files, rechecking quality and looking for missing months.",
        execution_timeout=options.JOB_TIMEOUT,
    )
