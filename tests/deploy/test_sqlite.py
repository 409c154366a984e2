import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import create_engine, text

import subsim.deploy.sqlite  # noqa: F401


def test_no_other_writer_gets_between_a_savepoints_read_and_its_write(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path}/db")
    with closing(sqlite3.connect(tmp_path / "db", timeout=0, isolation_level=None)) as scheduler:
        scheduler.executescript("PRAGMA journal_mode = WAL; CREATE TABLE runs (n)")
        with engine.begin() as backfill, backfill.begin_nested():
            backfill.execute(text("SELECT * FROM runs")).all()
            with pytest.raises(sqlite3.OperationalError, match="locked"):
                scheduler.execute("INSERT INTO runs VALUES (1)")
            backfill.execute(text("INSERT INTO runs VALUES (2)"))
        assert scheduler.execute("SELECT * FROM runs").fetchall() == [(2,)]
    engine.dispose()
