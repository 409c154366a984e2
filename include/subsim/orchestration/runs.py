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
from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from subsim.errors import SubsimError
from subsim.orchestration.deployment import SIMILARITY_REFRESH, Deployment
from subsim.orchestration.notices import REPORT

FINISHED = ("success", "failed")
SHOWN = {
    "deferred": "waiting",
    "running": "running",
    "success": "done",
    "skipped": "nothing to do",
    "up_for_retry": "failed, will be retried",
    "failed": "failed",
}


def require_scheduler(consequence: str) -> None:
    job = most_recent_job("SchedulerJob")
    if job is None or not job.is_alive():
        raise SubsimError(f"No scheduler is up. {consequence} Start one with `subsim up`.")


def _label(run: DagRun) -> str:
    return f"{run.dag_id} {run.logical_date:%Y-%m-%d}" if run.logical_date else run.dag_id


class Follower:
    """Prints each change of a task's state once, with what the task reported."""

    def __init__(self) -> None:
        self._since = datetime.now(UTC)
        self._shown: set[tuple[object, ...]] = set()
        self._failed: list[str] = []

    def new_run(self, dag_id: str, run_id: str, conf: dict[str, str]) -> None:
        trigger_dag(dag_id, triggered_by=DagRunTriggeredByType.CLI, run_id=run_id, conf=conf)
        self._follow(dag_id, DagRun.run_id == run_id)

    def periods(self, dag_id: str, dates: Sequence[datetime | None]) -> None:
        self._follow(dag_id, DagRun.logical_date.in_(dates))

    def refreshes(self) -> None:
        """The refreshes that have run meanwhile, and those that new months have asked for."""
        with create_session() as session:
            if session.scalar(
                select(DagModel.is_paused).where(DagModel.dag_id == SIMILARITY_REFRESH)
            ):
                print(f"{SIMILARITY_REFRESH} is paused, so nothing is published yet.")
                return
        recent = or_(DagRun.state.not_in(FINISHED), DagRun.end_date >= self._since)
        self._follow(SIMILARITY_REFRESH, recent & DagRun.backfill_id.is_(None), triggered=True)

    def raise_failures(self, advice: str) -> None:
        if self._failed:
            logs = Deployment.current().logs
            raise SubsimError(f"Failed: {', '.join(self._failed)}. Logs are in {logs}. {advice}")

    def _follow(self, dag_id: str, chosen: ColumnElement[bool], triggered: bool = False) -> None:
        queue = select(AssetDagRunQueue.asset_id).where(AssetDagRunQueue.target_dag_id == dag_id)
        query = select(DagRun).where(DagRun.dag_id == dag_id, chosen).order_by(DagRun.run_after)
        while True:
            with create_session() as session:
                # The queue is read first: an event that leaves it has become a run.
                asked_for = triggered and session.scalar(queue.limit(1)) is not None
                runs = session.scalars(query).all()
                finished = sum(run.state in FINISHED for run in runs)
                for run in runs:
                    self._show(run, f"[{finished}/{len(runs)}] {_label(run)}", session)
                if finished == len(runs) and not asked_for:
                    # A refresh covers the work of every one before it.
                    decisive = runs[-1:] if triggered else runs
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
            if task.state not in SHOWN or change in self._shown:
                continue
            self._shown.add(change)
            print(f"{label} {task.task_id}: {SHOWN[task.state]}", flush=True)
            if task.state in ("deferred", *FINISHED):
                report = XComModel.get_many(
                    dag_ids=run.dag_id, run_id=run.run_id, task_ids=task.task_id, key=REPORT
                )
                for row in session.scalars(report):
                    for line in XComModel.deserialize_value(row).splitlines():
                        print(f"    {line}", flush=True)
