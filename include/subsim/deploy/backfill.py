"""Queue a backfill with Airflow's own command, and see it through."""

import json
import time

from airflow.cli.cli_parser import get_parser
from airflow.exceptions import AirflowException
from airflow.models import DagModel, DagRun
from airflow.models.backfill import Backfill, BackfillDagRun
from airflow.models.serialized_dag import SerializedDagModel
from airflow.utils.session import create_session
from sqlalchemy import exists, func, select

from subsim.deploy.runs import FINISHED, RunFollower, require_scheduler
from subsim.errors import SubsimError
from subsim.orchestration.installation import DAG_IDS
from subsim.orchestration.params import refuse_unknown


def backfill(command: list[str]) -> None:
    """Run `airflow backfill create` and wait. Raises SubsimError unless every run succeeds."""
    arguments = get_parser().parse_args(command)
    dag_id = arguments.dag_id
    _check(dag_id, arguments.dag_run_conf, arguments.dry_run)
    if not arguments.dry_run:
        require_scheduler("Nothing was queued.")
        # The scheduler closes a finished backfill only every half minute.
        while _has_unclosed_backfill(dag_id):
            time.sleep(1)
            require_scheduler("Nothing was queued.")
    try:
        arguments.func(arguments)
    except AirflowException as error:
        raise SubsimError(str(error).splitlines()[0]) from None
    if arguments.dry_run:
        return
    with create_session() as session:
        newest = select(func.max(Backfill.id)).where(Backfill.dag_id == dag_id).scalar_subquery()
        periods = select(BackfillDagRun).where(BackfillDagRun.backfill_id == newest)
        dates = {run.logical_date: run.exception_reason for run in session.scalars(periods)}
    print(f"Backfill of {dag_id}. Periods: {len(dates)}.")
    if earlier := sum(reason is not None for reason in dates.values()):
        print(f"{earlier} of them had a run already; --reset-dagruns would run those again.")
    follower = RunFollower()
    try:
        follower.periods(dag_id, list(dates))
    except KeyboardInterrupt:
        raise SubsimError("Stopped waiting. The backfill goes on; the UI can cancel it.") from None
    follower.raise_failures("Once that is mended, repeat this with --rerun-failed-tasks.")


def _has_unclosed_backfill(dag_id: str) -> bool:
    """Whether an earlier backfill is still open, although all of its runs have finished."""
    busy = exists().where(DagRun.backfill_id == Backfill.id, DagRun.state.not_in(FINISHED))
    unclosed = select(Backfill).filter_by(dag_id=dag_id, completed_at=None).where(~busy)
    with create_session() as session:
        return session.scalars(unclosed).first() is not None


def _check(dag_id: str, conf: str | None, dry_run: bool) -> None:
    """Refuse a request that Airflow would accept and then silently ignore."""
    with create_session() as session:
        dag = SerializedDagModel.get_dag(dag_id, session=session)
        model = session.get(DagModel, dag_id)
        if dag is None or model is None:
            raise SubsimError(f"There is no DAG {dag_id!r}. The DAGs are {', '.join(DAG_IDS)}.")
        if model.is_paused and not dry_run:
            raise SubsimError(f"{dag_id} is paused. Run `airflow dags unpause {dag_id}` first.")
    try:
        given = json.loads(conf or "{}")
    except ValueError as error:
        raise SubsimError(f"--conf is not JSON: {error}.") from None
    if not isinstance(given, dict):
        raise SubsimError('--conf must be a JSON object, like {"top_n": 500}.')
    refuse_unknown(dag_id, given, list(dag.params))
