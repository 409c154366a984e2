"""The DAGs' working tasks: stages of the pipeline through spark-submit, and the audit."""

import os
import sys
import time
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Literal

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Asset, BaseOperator, Connection, Context
from airflow.sdk.exceptions import AirflowException

from subsim.errors import SubsimError
from subsim.orchestration import options
from subsim.orchestration.arrival import survey
from subsim.orchestration.deployment import POOL, SPARK_CONNECTION, Deployment, bundled
from subsim.orchestration.job import ORDER, OUTCOME, Order, Outcome, order_folder
from subsim.orchestration.notices import REPORT, log, no_retry_for_bad_data, notify, report, skip
from subsim.orchestration.params import run_month, run_origin, run_settings
from subsim.settings import Settings

SPARK_CONF = Path(__file__).with_name("spark_conf")
COMMENTS = Asset("comments")
RELEASES = Asset("releases")


class PipelineOperator(SparkSubmitOperator):
    """Submits jobs/<task_id>.py, which runs the pipeline as far as `until`, unless that is fresh.

    The Spark arguments are set after Airflow has rendered its templates, so none is rendered.
    """

    template_fields = ()

    def __init__(
        self, *, until: str, ingests: Literal["month", "folder"] | None = None, **kwargs: Any
    ) -> None:
        # A stage with nothing to do skips, which says nothing about the stages after it.
        ours: dict[str, Any] = {
            "pool": POOL,
            "execution_timeout": options.JOB_TIMEOUT,
            "trigger_rule": "none_failed",
        }
        super().__init__(conn_id=SPARK_CONNECTION, **ours | kwargs)
        self.until = until
        self.ingests = ingests

    def execute(self, context: Context) -> None:
        # Imported here, so that parsing a DAG stays quick.
        from subsim import pipeline, spark

        log.info("%s", self.doc_md)
        with no_retry_for_bad_data(context), order_folder(Deployment.current().orders) as folder:
            settings = run_settings(context, _master(), folder)
            files, deployed = self._files(context, settings), Deployment.current().settings()
            request = pipeline.Request(files, run_origin(context), deployed=deployed)
            names = list(pipeline.STAGES)
            ours = names[: names.index(self.until) + 1]
            stale = [name for name in pipeline.pending(settings, request) if name in ours]
            if not stale:
                skip(context, "Nothing is new. Stages to run: 0.")
            log.info("To do: %s.", "; ".join(pipeline.STAGES[name].title for name in stale))
            order = Order(
                settings=settings.model_dump(mode="json"),
                deployed=deployed.model_dump(mode="json"),
                paths=request.paths,
                origin=request.origin,
            )
            self.conf = spark.configuration(settings)
            outcome = self._submit(context, order, folder)
        if outcome.release:
            context["outlet_events"][RELEASES].extra = {"release": outcome.release}
        context["ti"].xcom_push(REPORT, "\n".join(outcome.lines))  # the job has logged them

    def _files(self, context: Context, settings: Settings) -> tuple[Path, ...]:
        if not self.ingests:
            return ()
        month = run_month(context) if self.ingests == "month" else None
        quiet = options.QUIET.total_seconds()
        arrivals = survey(settings.dumps, quiet, month)
        if arrivals.arriving and (month or run_origin(context) != "schedule"):
            # Whoever copies files in and starts a run means those files.
            log.info("%s Looking again in %g s.", " ".join(arrivals.lines()), quiet)
            time.sleep(quiet)
            arrivals = survey(settings.dumps, quiet, month)
        for line in arrivals.lines():
            log.warning("%s It is left for a later run.", line)
        return tuple(dump.path for dump in arrivals.settled)

    def _submit(self, context: Context, order: Order, folder: Path) -> Outcome:
        (folder / ORDER).write_text(order.model_dump_json(), encoding="utf-8")
        self.application = str(bundled("jobs") / f"{self.task_id}.py")
        self.application_args = [str(folder)]
        self.name = f"subsim {self.dag_id} {self.task_id}"
        self.env_vars = {
            # spark-submit's own search for this fails if Python's path has a space in it.
            "SPARK_HOME": str(distribution("pyspark").locate_file("pyspark")),
            "PYSPARK_PYTHON": sys.executable,
            "PYSPARK_DRIVER_PYTHON": sys.executable,
            "SPARK_CONF_DIR": os.environ.get("SPARK_CONF_DIR", str(SPARK_CONF)),
        }
        try:
            super().execute(context)
        except AirflowException as error:
            # With no outcome the job was cut short, and a retry may well succeed.
            if not (folder / OUTCOME).exists():
                last_line = str(error).strip().splitlines()[-1]
                report(context, [f"The job stopped unexpectedly, after: {last_line}"])
                raise
        outcome = Outcome.model_validate_json((folder / OUTCOME).read_bytes())
        outcome.raise_error()
        return outcome


def _master() -> str:
    # Read here because the Spark hook takes a missing connection to mean YARN.
    connection = Connection.get(SPARK_CONNECTION)
    return f"{connection.host}:{connection.port}" if connection.port else str(connection.host)


class AuditOperator(BaseOperator):
    def execute(self, context: Context) -> None:
        from subsim.publishing.audit import audit

        log.info("%s", self.doc_md)
        with no_retry_for_bad_data(context):
            found = audit(Deployment.current().settings())
            for line in found.warnings:
                log.warning("%s", line)
            if found.warnings:
                notify(f"{self.dag_id} warns", "\n".join(found.warnings))
            counts = f"Problems: {len(found.problems)}. Warnings: {len(found.warnings)}."
            if found.problems:
                raise SubsimError("\n".join([*found.problems, counts]))
        report(context, [counts])
