"""A database that this home did not set up is left as it is."""

import json
import shutil

import pytest
from sqlalchemy import create_engine, inspect, text

VARIABLE = "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"


@pytest.fixture(scope="module")
def team(operator, postgres):
    """A team's own Airflow database, with a Spark connection of its own."""
    theirs = {VARIABLE: postgres.url, "AIRFLOW_HOME": str(operator.folder / "team")}
    operator.run("airflow db migrate", **theirs)
    engine = create_engine(postgres.url)
    with engine.begin() as database:
        columns = "conn_id, conn_type, host, is_encrypted, is_extra_encrypted"
        values = "'spark_default', 'spark', 'yarn', false, false"
        database.execute(text(f"INSERT INTO connection ({columns}) VALUES ({values})"))
    yield engine
    engine.dispose()


def state(engine):
    with engine.connect() as database:
        queries = ("host FROM connection", "pool FROM slot_pool", "dag_id FROM dag")
        found = [sorted(database.scalars(text(f"SELECT {query}"))) for query in queries]
        return [*found, sorted(inspect(database).get_table_names())]


def test_it_is_taken_over_only_when_told_and_not_by_a_copy(operator, postgres, team):
    before, exported = state(team), {VARIABLE: postgres.url}
    operator.run("subsim env", **exported)
    assert not (operator.airflow_home / "airflow.db").exists()
    said = operator.run("subsim up --no-start", status=1, **exported)
    assert VARIABLE in said and "--take-over-database" in said and postgres.password not in said
    pools = 'eval "$(subsim env)"; airflow pools set ours 1 ""'
    operator.run(pools, **exported)
    assert state(team) == before and (operator.airflow_home / "airflow.db").exists()
    assert postgres.password not in (operator.airflow_home / "airflow.cfg").read_text()

    operator.run("subsim up --no-start --take-over-database", **exported)
    assert state(team)[0] == ["local[*]"]
    assert postgres.url in (operator.airflow_home / "airflow.cfg").read_text()

    shutil.copytree(operator.home, operator.folder / "copy", symlinks=True)
    said = operator.run("subsim up --no-start --home copy --master local[1]", status=1)
    assert "not set up by this home" in said and state(team)[0] == ["local[*]"]
    assert json.loads((operator.airflow_home / "settings.json").read_text())["master"] == "local[*]"


@pytest.mark.parametrize(
    ("pool", "dag", "ours"),
    [
        ("subsim_store", "monthly_ingest", True),
        ("subsim_store", "the_teams_own", False),
        ("default_pool", "monthly_ingest", False),
    ],
)
def test_a_database_of_the_first_release_is_known_by_its_pool_and_dags(tmp_path, pool, dag, ours):
    from sqlalchemy.orm import Session

    from subsim.deploy.deployment import Deployment
    from subsim.deploy.provision import is_ours

    with Session(create_engine("sqlite://")) as session:
        session.execute(text("CREATE TABLE slot_pool AS SELECT :name AS pool"), {"name": pool})
        session.execute(text("CREATE TABLE dag AS SELECT :name AS dag_id"), {"name": dag})
        assert is_ours(session, Deployment(tmp_path), "any home") == ours
