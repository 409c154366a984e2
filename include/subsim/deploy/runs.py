"""Follow DAG runs from a terminal, through Airflow's database."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from airflow.api.common.trigger_dag import trigger_dag
from airflow.jobs.job import most_recent_job
from airflow.models import DagModel, DagRun
from airflow.models.asset import AssetDagRunQueue
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType
from filelock import FileLock, Timeout
from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from subsim.deploy.deployment import Deployment
from subsim.deploy.supervisor import START_SECONDS
from subsim.errors import SubsimError
from subsim.orchestration.installation import MONTHLY_INGEST, SIMILARITY_REFRESH
from subsim.orchestration.notices import REPORT

FINISHED = ("success", "failed")
STATE_LABELS = {
    "deferred": "waiting",
    "running": "running",
    "success": "done",
    "skipped": "skipped",
    "up_for_retry": "failed, will be retried",
    "failed": "failed",
}


def _is_scheduler_up() -> bool:
    job = most_recent_job("SchedulerJob")
    return job is not None and job.is_alive()


def _is_scheduler_starting() -> bool:
    try:
        with FileLock(Deployment.current().running_lock, timeout=0):
            return False
    except Timeout:
        return True


def require_scheduler(consequence: str) -> None:
    deadline, said = time.monotonic() + START_SECONDS, False
    while not _is_scheduler_up():
        if not _is_scheduler_starting() or time.monotonic() > deadline:
            raise SubsimError(f"No scheduler is up. {consequence} Start one with `subsim up`.")
        if not said:
            print("Waiting for the scheduler, which is starting...", flush=True)
            said = True
        time.sleep(1)


def _label(run: DagRun) -> str:
    return f"{run.dag_id} {run.logical_date:%Y-%m-%d}" if run.logical_date else run.dag_id


class RunFollower:
    """Prints each change of a task's state once, with what the task reported."""

    def __init__(self) -> None:
        self._since = datetime.now(UTC)
        self._shown: set[tuple[object, ...]] = set()
        self._failed: list[str] = []

    def new_run(self, dag_id: str, run_id: str, conf: dict[str, str]) -> None:
        trigger_dag(dag_id, triggered_by=DagRunTriggeredByType.CLI, run_id=run_id, conf=conf)
        self._follow(dag_id, DagRun.run_id == run_id)

    def periods(self, dag_id: str, dates: Sequence[datetime | None]) -> None:
        """Follow a backfill's runs and, for months, the refreshes that publish them."""
        refreshes = dag_id == MONTHLY_INGEST
        with create_session() as session:
            if refreshes and session.get_one(DagModel, SIMILARITY_REFRESH).is_paused:
                print(f"{SIMILARITY_REFRESH} is paused, so nothing will be published yet.")
                refreshes = False
        self._follow(dag_id, DagRun.logical_date.in_(dates), refreshes)

    def raise_failures(self, advice: str) -> None:
        if self._failed:
            logs = Deployment.current().logs
            raise SubsimError(f"Failed: {', '.join(self._failed)}. Logs are in {logs}. {advice}")

    def _follow(self, dag_id: str, chosen: ColumnElement[bool], refreshes: bool = False) -> None:
        in_order = select(DagRun).order_by(DagRun.run_after)
        queue = select(AssetDagRunQueue).where(AssetDagRunQueue.target_dag_id == SIMILARITY_REFRESH)
        meanwhile = in_order.where(
            DagRun.dag_id == SIMILARITY_REFRESH,
            DagRun.backfill_id.is_(None),
            or_(DagRun.state.not_in(FINISHED), DagRun.end_date >= self._since),
        )
        while True:
            with create_session() as session:
                # Read in the order in which work is handed on, so that none slips through.
                runs = session.scalars(in_order.where(DagRun.dag_id == dag_id, chosen)).all()
                asked_for = refreshes and session.scalars(queue).first() is not None
                following = session.scalars(meanwhile).all() if refreshes else []
                finished = sum(run.state in FINISHED for run in runs)
                count = f"[{finished}/{len(runs)}] " if len(runs) > 1 else ""
                for run in (*runs, *following):
                    self._show(run, count + _label(run), session)
                if not asked_for and all(run.state in FINISHED for run in (*runs, *following)):
                    # A refresh covers the work of every one before it.
                    decisive = (*runs, *following[-1:])
                    self._failed += [_label(run) for run in decisive if run.state == "failed"]
                    return
            require_scheduler("The runs will go on when it is back.")
            time.sleep(1)

    def _show(self, run: DagRun, label: str, session: Session) -> None:
        if (run.id, run.end_date) in self._shown:
            return
        if run.state in FINISHED:
            self._shown.add((run.id, run.end_date))
        tasks = run.get_task_instances(session=session)
        for task in sorted(tasks, key=lambda task: task.start_date or datetime.now(UTC)):
            change = (run.id, task.task_id, task.try_number, task.state)
            if task.state not in STATE_LABELS or change in self._shown:
                continue
            self._shown.add(change)
            print(f"{label} {task.task_id}: {STATE_LABELS[task.state]}", flush=True)
            if task.state in ("deferred", "skipped", *FINISHED):
                report = XComModel.get_many(
                    dag_ids=run.dag_id, run_id=run.run_id, task_ids=task.task_id, key=REPORT
                )
                for row in session.scalars(report):
                    for line in XComModel.deserialize_value(row).splitlines():
                        if (run.id, task.try_number, line) not in self._shown:  # tasks repeat lines
                            self._shown.add((run.id, task.try_number, line))
                            print(f"    {line}", flush=True)
