"""The `[subsim]` section of airflow.cfg: the pool, Spark's connection, timeouts and alerts."""

from datetime import timedelta
from urllib.parse import urlsplit

from airflow.sdk import conf


def _span(key: str, default: float) -> timedelta:
    unit = key.rpartition("_")[2]
    return timedelta(**{unit: conf.getfloat("subsim", key, fallback=default)})


QUIET = _span("quiet_seconds", 60)
DUMP_DEADLINE = _span("dump_deadline_days", 45)
DUMP_TIMEOUT = _span("dump_timeout_days", 180)
RUN_DEADLINE = _span("run_deadline_hours", 24)
JOB_TIMEOUT = _span("job_timeout_hours", 72)
RETRY_DELAY = _span("retry_delay_seconds", 120)
NOTIFY_EMAIL = conf.get("subsim", "notify_email", fallback="")
POOL = conf.get("subsim", "pool", fallback="") or "default_pool"
SPARK_CONN_ID = conf.get("subsim", "spark_conn_id", fallback="")
AIRFLOW_PATH = urlsplit(conf.get("api", "base_url", fallback="")).path.rstrip("/")
EXPLORER_PATH = f"{AIRFLOW_PATH}/subsim"
