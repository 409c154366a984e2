"""SQLite is kept off a network file system."""

from types import SimpleNamespace

import pytest

from subsim.deploy.deployment import Deployment
from subsim.errors import SubsimError
from subsim.settings import load_settings

VARIABLE = "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"


@pytest.fixture
def deployment(tmp_path, monkeypatch):
    kinds = {"/": "ext4", tmp_path / "share": "nfs4", tmp_path / "share/scratch": "xfs"}
    mounts = [SimpleNamespace(mountpoint=str(path), fstype=kind) for path, kind in kinds.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))

    def configured(home):
        settings = load_settings(home=tmp_path / home)
        Deployment.of(settings).configure(settings)
        return Deployment.of(settings)

    return configured


def test_a_local_disk_keeps_the_database_in_the_home(deployment):
    for home in ("local", "share/scratch/home"):
        assert VARIABLE not in deployment(home).environment()


@pytest.mark.slow
def test_a_database_on_the_share_is_moved_to_a_local_disk(deployment, tmp_path):
    shared = deployment("share/home")
    (shared.root / "airflow.db").touch()
    (shared.root / "prepared").touch()
    assert not shared.is_provisioned
    shared.provision()
    (database,) = tmp_path.rglob("airflow.db")
    assert database.is_relative_to(tmp_path / "state") and database.stat().st_size
    assert shared.is_provisioned and shared.environment()[VARIABLE] == f"sqlite:///{database}"
    assert deployment("share/other").environment()[VARIABLE] != f"sqlite:///{database}"


def test_with_no_local_disk_only_a_named_database_will_do(deployment, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "share/state"))
    shared = deployment("share/home")
    with pytest.raises(SubsimError, match="Set XDG_STATE_HOME to a folder on a local disk"):
        shared.provision()
    with (shared.root / "airflow.cfg").open("a") as configuration:
        configuration.write("[database]\nsql_alchemy_conn = postgresql://127.0.0.1/airflow\n")
    assert VARIABLE not in shared.environment()
