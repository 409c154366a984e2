"""What the DAGs need of a team's own Airflow, for `subsim doctor`. These checks change nothing."""

import filecmp
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from airflow import __version__
from airflow.configuration import conf
from airflow.jobs.job import most_recent_job
from airflow.models import Connection, DagModel, Pool
from airflow.models.errors import ParseImportError
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.utils.session import create_session
from sqlalchemy import make_url, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from subsim.errors import SubsimError
from subsim.orchestration import options
from subsim.orchestration.installation import (
    DAG_IDS,
    SIMILARITY_REFRESH,
    airflow_home,
    bundled,
    dag_settings,
    master_of,
)
from subsim.runtime import checks, machine
from subsim.settings import Settings

COMPONENTS = {
    "scheduler": "SchedulerJob",
    "dag-processor": "DagProcessorJob",
    "triggerer": "TriggererJob",
}


@contextmanager
def _database() -> Iterator[Session]:
    try:
        with create_session() as session:
            yield session
    except SQLAlchemyError as error:
        raise SubsimError(
            f"Cannot read Airflow's database: {str(error).splitlines()[0]}. Check that it is up, "
            "and run `airflow db migrate`."
        ) from None


def _copied(folder: str) -> str:
    target = Path(conf.get("core", f"{folder}_folder"))
    for ours in sorted(bundled(folder).glob("*.py")):
        copy = next(target.rglob(ours.name), None)
        if not copy or not filecmp.cmp(ours, copy, shallow=False):
            fault = f"{copy} is not this version's" if copy else f"{target} has no {ours.name}"
            raise SubsimError(
                f"{fault}. Copy the .py files of {bundled(folder)} there, and restart Airflow."
            )
    return str(target)


def _variables(_: Settings) -> str:
    settings = dag_settings()
    checks.dumps(settings)
    return f"the home is {checks.home(settings)}; the output is {checks.output(settings)}"


def _sqlite(_: Settings) -> str:
    url = make_url(conf.get("database", "sql_alchemy_conn"))
    if url.get_backend_name() == "sqlite" and machine.is_on_network(Path(str(url.database))):
        raise SubsimError(
            f"{url.database} is on a network file system, where SQLite can be corrupted. Move it "
            "to a local disk, or use PostgreSQL."
        )
    return f"{url.get_backend_name()}, for Airflow {__version__} in {airflow_home()}"


def _components(_: Settings) -> str:
    with _database() as session:
        jobs = {name: most_recent_job(kind, session=session) for name, kind in COMPONENTS.items()}
        if down := [name for name, job in jobs.items() if not (job and job.is_alive())]:
            commands = ", ".join(f"`airflow {name}`" for name in down)
            raise SubsimError(f"The DAGs need components that are not up. Start {commands}.")
    return f"{', '.join(COMPONENTS)} are up"


def _dags(_: Settings) -> str:
    with _database() as session:
        for error in session.scalars(select(ParseImportError)):
            if Path(str(error.filename)).stem in DAG_IDS:
                cause = str(error.stacktrace).strip().splitlines()[-1]
                raise SubsimError(f"Airflow cannot load {error.filename}: {cause}")
        known = select(DagModel).where(DagModel.dag_id.in_(DAG_IDS), ~DagModel.is_stale)
        paused = {dag.dag_id: dag.is_paused for dag in session.scalars(known)}
    if missing := [dag_id for dag_id in DAG_IDS if dag_id not in paused]:
        raise SubsimError(
            f"Airflow has not yet found {', '.join(missing)}. Run `airflow dags reserialize`."
        )
    if paused[SIMILARITY_REFRESH]:
        raise SubsimError(
            f"The refresh is paused. Run `airflow dags unpause {SIMILARITY_REFRESH}`."
        )
    return ", ".join(f"{dag_id}{' (paused)' * paused[dag_id]}" for dag_id in DAG_IDS)


def _pool(_: Settings) -> str:
    with _database() as session:
        pool = Pool.get_pool(options.POOL, session=session)
        if not (pool and pool.slots):
            raise SubsimError(
                f"Tasks would wait for ever for a slot in the pool {options.POOL}. Run "
                f"`airflow pools set {options.POOL} 1 subsim`."
            )
    return options.POOL


def _connection(conn_id: str) -> Connection:
    with _database():
        try:
            return Connection.get_connection_from_secrets(conn_id)
        except AirflowNotFoundException:
            raise SubsimError(
                f"The [subsim] options need the connection {conn_id}. Add it under Admin, or with "
                "`airflow connections add`."
            ) from None


def _connections(settings: Settings) -> str:
    found = []
    if options.SPARK_CONN_ID:
        master = master_of(_connection(options.SPARK_CONN_ID))
        found.append(checks.master(settings.model_copy(update={"master": master})))
    if options.NOTIFY_EMAIL:
        found.append(f"mail through {_connection('smtp_default').host}")
    return ", ".join(found) or "none is needed"


AIRFLOW: checks.Checks = {
    "Airflow's variables": _variables,
    "DAG files": lambda _: _copied("dags"),
    "Plugins": lambda _: _copied("plugins"),
    "Database": _sqlite,
    "Components": _components,
    "DAGs": _dags,
    "Pool": _pool,
    "Connections": _connections,
}
