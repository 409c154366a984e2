"""Bring Airflow's database up to date: its tables, Spark's connection, the pool and the DAGs.

Airflow reads its configuration on import, so this runs as a process of its own.
"""

from airflow.cli.cli_parser import get_parser
from airflow.models import Connection, Pool
from airflow.utils.session import create_session
from sqlalchemy import delete

from subsim.orchestration.deployment import POOL, SPARK_CONNECTION, Deployment


def airflow(*arguments: str) -> None:
    """Run an Airflow command in this process, which saves importing Airflow again."""
    parsed = get_parser().parse_args(arguments)
    parsed.func(parsed)


def provision() -> None:
    airflow("db", "migrate")
    master = Deployment.current().settings().master
    with create_session() as session:
        session.execute(delete(Connection).where(Connection.conn_id == SPARK_CONNECTION))
        session.add(
            Connection(
                conn_id=SPARK_CONNECTION,
                conn_type="spark",
                host=master,
                description="Set from subsim's `master` setting at each start.",
            )
        )
        Pool.create_or_update_pool(
            POOL, 1, "The working store takes one writer at a time.", False, session=session
        )
    airflow("dags", "reserialize")


if __name__ == "__main__":
    provision()
