"""What the DAGs expect of the Airflow that they run in: its names, files and saved settings."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from subsim.settings import AIRFLOW_FOLDER, Settings, deployed_settings, load_settings

MONTHLY_INGEST = "monthly_ingest"
SIMILARITY_REFRESH = "similarity_refresh"
RELEASE_AUDIT = "release_audit"
DAG_IDS = (MONTHLY_INGEST, SIMILARITY_REFRESH, RELEASE_AUDIT)
SPARK_CONNECTION = "spark_default"
POOL = "subsim_store"


def bundled(folder: str) -> Path:
    """`dags`, `jobs` or `plugins`: inside the package in a wheel, at the top of a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder


@dataclass(frozen=True)
class AirflowHome:
    root: Path

    @classmethod
    def current(cls) -> Self:
        """The one that this Airflow process belongs to."""
        return cls(Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser())

    @property
    def notices(self) -> Path:
        return self.root / "notices.log"

    @property
    def job_requests(self) -> Path:
        return self.root / "job-requests"

    def settings(self) -> Settings:
        """The settings of the last `subsim up`; anywhere else, those of the environment."""
        ours = self.root.name == AIRFLOW_FOLDER
        return (ours and deployed_settings(self.root.parent)) or load_settings()
