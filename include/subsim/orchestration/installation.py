"""Where the DAGs find their settings and keep their files, in our Airflow or in a team's own."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from subsim.errors import SubsimError
from subsim.runtime import checks
from subsim.settings import (
    AIRFLOW_FOLDER,
    SAVED_SETTINGS,
    Settings,
    deployed_settings,
    parse_settings,
    settings_in_environment,
)
from subsim.store.durable import PRIVATE_MODE, write_durably
from subsim.store.home import Store

MONTHLY_INGEST = "monthly_ingest"
SIMILARITY_REFRESH = "similarity_refresh"
RELEASE_AUDIT = "release_audit"
DAG_IDS = (MONTHLY_INGEST, SIMILARITY_REFRESH, RELEASE_AUDIT)
PASSWORDS = "passwords.json"


def bundled(folder: str) -> Path:
    """`dags`, `jobs` or `plugins`: inside the package in a wheel, at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder


def airflow_home() -> Path:
    return Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser()


def is_embedded() -> bool:
    """Whether this process belongs to the Airflow that `subsim up` runs."""
    return all((airflow_home() / name).exists() for name in (SAVED_SETTINGS, PASSWORDS))


def dag_settings() -> Settings:
    """Those of the last `subsim up` or, in any other Airflow, those of the SUBSIM_ variables."""
    if is_embedded() and (saved := deployed_settings(airflow_home().parent)):
        return saved
    # Airflow's processes have different working directories, so nothing may depend on that.
    given, where = settings_in_environment(), "in the environment of every Airflow component"
    if "home" not in given:
        raise SubsimError(f"Set SUBSIM_HOME to the folder for subsim's data, {where}.")
    settings = parse_settings(given)
    for name, text in given.items():
        if isinstance(getattr(settings, name), Path) and not Path(text).expanduser().is_absolute():
            raise SubsimError(
                f"SUBSIM_{name.upper()} is {text}. Make it an absolute path, {where}."
            )
    return settings


@dataclass(frozen=True)
class AirflowFolder:
    """`<home>/airflow`. Under `subsim up`, it is AIRFLOW_HOME as well."""

    root: Path

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.home / AIRFLOW_FOLDER)

    @property
    def notices(self) -> Path:
        return self.root / "notices.log"

    @property
    def job_requests(self) -> Path:
        return self.root / "job-requests"

    def create(self, settings: Settings) -> None:
        Store(settings.home).create()
        self.root.mkdir(exist_ok=True)
        self.root.chmod(PRIVATE_MODE)
        if settings.dumps == settings.home / "dumps":
            settings.dumps.mkdir(exist_ok=True)

    def save(self, settings: Settings) -> None:
        """From these, `subsim build` can tell whether its own run may take `latest`."""
        write_durably(self.root / SAVED_SETTINGS, settings.model_dump_json(indent=2))


def prepare_home() -> Settings:
    """The DAGs' settings. In a team's own Airflow, the first task to run makes the home."""
    settings = dag_settings()
    checks.home(settings)
    if not is_embedded():
        folder = AirflowFolder.of(settings)
        folder.create(settings)
        folder.save(settings)
    return settings


def master_of(connection: Any) -> str:
    """A Spark connection's master, as Airflow's Spark hook reads it."""
    if not connection.port:
        return str(connection.host)
    scheme = "" if "://" in connection.host else f"{connection.conn_type}://"
    return f"{scheme}{connection.host}:{connection.port}"
