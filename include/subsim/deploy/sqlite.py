"""Make Airflow's processes take turns at SQLite, where they would fail with "database is locked".

The deployment's airflow_local_settings.py imports this. Other databases are left alone.
"""

from typing import Any

from sqlalchemy import Connection, Engine, event


@event.listens_for(Engine, "engine_connect")
def wait_longer(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.connection.cursor().execute("PRAGMA busy_timeout = 60000")


@event.listens_for(Engine, "after_cursor_execute")
def lock_savepoints(connection: Connection, cursor: Any, statement: str, *_: Any) -> None:
    # A backfill reads and then writes within a savepoint. SQLite refuses that write at once if the
    # scheduler has written in between, so start with a harmless write, which waits for its turn.
    if connection.dialect.name == "sqlite" and statement.startswith("SAVEPOINT"):
        cursor.execute("PRAGMA user_version = 0")
