"""Bring Airflow's database up to date: its tables, Spark's connection, the pool and the DAGs.

Airflow reads its configuration on import, so this runs as a process of its own.
"""

import sys
from pathlib import Path

from airflow.cli.cli_parser import get_parser
from airflow.models import Connection, Pool
from airflow.utils.session import create_session
from sqlalchemy import Column, MetaData, String, Table, delete, inspect, select, text
from sqlalchemy.orm import Session

from subsim.deploy.deployment import NOT_OURS, POOL, SPARK_CONNECTION, Deployment
from subsim.orchestration.installation import DAG_IDS, dag_settings
from subsim.store.home import Store

OWNER = Table("subsim_home", MetaData(), Column("id", String(64), primary_key=True))


def airflow(*arguments: str) -> None:
    """Run an Airflow command in this process, which saves importing Airflow again."""
    parsed = get_parser().parse_args(arguments)
    parsed.func(parsed)


def is_ours(session: Session, deployment: Deployment, home_id: str) -> bool:
    """Whether the database is the deployment's own file, is empty, or was set up by this home."""
    connection = session.connection()
    url, tables = connection.engine.url, set(inspect(connection).get_table_names())
    if url.get_backend_name() == "sqlite" and Path(str(url.database)).parent == deployment.root:
        return True
    if OWNER.name in tables:
        return session.scalar(select(OWNER)) == home_id
    if not {"dag", "slot_pool"} <= tables:
        return not tables
    # A deployment of subsim 0.1 left no mark but its pool and its DAGs.
    pools, dags = (text(f"SELECT {of}") for of in ("pool FROM slot_pool", "dag_id FROM dag"))
    return POOL in session.scalars(pools).all() and set(session.scalars(dags)) <= set(DAG_IDS)


def provision(take_over: bool) -> None:
    deployment = Deployment.current()
    settings = dag_settings()
    master, home_id = settings.master, Store(settings.home).home_id()
    with create_session() as session:
        if not (take_over or is_ours(session, deployment, home_id)):
            sys.exit(NOT_OURS)
        OWNER.create(session.connection(), checkfirst=True)
        session.execute(OWNER.delete())
        session.execute(OWNER.insert().values(id=home_id))
    airflow("db", "migrate")
    with create_session() as session:
        session.execute(delete(Connection).where(Connection.conn_id == SPARK_CONNECTION))
        note = "Set from subsim's `master` setting at each start."
        session.add(Connection(SPARK_CONNECTION, conn_type="spark", host=master, description=note))
        note = "The working store takes one writer at a time."
        Pool.create_or_update_pool(POOL, 1, note, False, session=session)
    airflow("dags", "reserialize")


if __name__ == "__main__":
    provision(take_over="--take-over" in sys.argv)
