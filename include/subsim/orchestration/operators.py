"""The DAGs' working tasks: one for each stage of the pipeline, and the audit."""

import os
import sys
import time
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Asset, BaseOperator, BaseOperatorLink, Connection, Context
from airflow.sdk.exceptions import AirflowException

from subsim import pipeline
from subsim.errors import SubsimError, error_named
from subsim.messages import log
from subsim.orchestration import options
from subsim.orchestration.airflow_home import (
    MONTHLY_INGEST,
    POOL,
    SPARK_CONNECTION,
    AirflowHome,
    bundled,
)
from subsim.orchestration.arrival import scan_folder
from subsim.orchestration.job import REQUEST, RESULT, JobRequest, JobResult, request_folder
from subsim.orchestration.notices import no_retry_for_bad_data, notify, report, skip
from subsim.orchestration.params import run_month, run_origin, run_settings
from subsim.release.layout import FINGERPRINT_DIGITS
from subsim.runtime import spark
from subsim.settings import Settings
from subsim.store.plan import Request

SPARK_CONF = Path(__file__).with_name("spark_conf")
COMMENTS = Asset("comments")
RELEASES = Asset("releases")


class StageOperator(SparkSubmitOperator):
    """Runs the stage that the task is named after, by submitting its file in jobs/.

    With no work that needs Spark, it runs here and starts no JVM. The Spark arguments are set
    after Airflow has rendered its templates, so none of them is rendered.
    """

    template_fields = ()

    def __init__(self, *, task_id: str, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {
            "doc_md": f"{pipeline.STAGES[task_id].title}.",
            "pool": POOL,
            "execution_timeout": options.JOB_TIMEOUT,
            "trigger_rule": "none_failed",  # a stage that skips says nothing about later ones
        }
        super().__init__(task_id=task_id, conn_id=SPARK_CONNECTION, **defaults | kwargs)

    def execute(self, context: Context) -> None:
        home, stage = AirflowHome.current(), self.task_id
        with no_retry_for_bad_data(context), request_folder(home.job_requests) as folder:
            settings = run_settings(context, _master(), folder)
            files = self._files(context, settings) if stage == "ingest" else ()
            request = Request(
                files, run_origin(context), home.settings(), self.dag_id != MONTHLY_INGEST
            )
            summary = self._run(context, JobRequest(settings=settings, request=request), folder)
        if stage not in summary.done:
            skip(context, f"{stage} is up to date.", *summary.lines())
        if summary.release and RELEASES in self.outlets:
            context["outlet_events"][RELEASES].extra = {"release": summary.release.id}
        report(context, summary.lines())

    def _run(self, context: Context, job: JobRequest, folder: Path) -> pipeline.Summary:
        due = pipeline.pending(pipeline.open_plan(job.settings, job.request), self.task_id)
        if any(stage.needs_spark for stage in due):
            return self._submit(context, job, folder)
        return pipeline.run(job.settings, job.request, self.task_id)

    def _files(self, context: Context, settings: Settings) -> tuple[Path, ...]:
        month = run_month(context) if self.dag_id == MONTHLY_INGEST else None
        quiet = options.QUIET.total_seconds()
        arrivals = scan_folder(settings.dumps, quiet, month)
        if arrivals.arriving and (month or run_origin(context) != "schedule"):
            # Someone who copies files in and then starts a run wants those files, so wait once.
            log.info("%s Looking again in %g s.", " ".join(arrivals.lines()), quiet)
            time.sleep(quiet)
            arrivals = scan_folder(settings.dumps, quiet, month)
        for line in arrivals.lines():
            log.warning("%s It is left for a later run.", line)
        return tuple(dump.path for dump in arrivals.settled)

    def _submit(self, context: Context, job: JobRequest, folder: Path) -> pipeline.Summary:
        (folder / REQUEST).write_text(job.model_dump_json(), encoding="utf-8")
        self.application = str(bundled("jobs") / f"{self.task_id}.py")
        self.application_args = ["--request", str(folder)]
        self.conf = spark.configuration(job.settings)
        self.name = f"subsim {self.dag_id} {self.task_id}"
        self.env_vars = spark.environment(job.settings) | {
            # spark-submit's own search for this fails if Python's path has a space in it.
            "SPARK_HOME": str(distribution("pyspark").locate_file("pyspark")),
            "PYSPARK_PYTHON": sys.executable,
            "PYSPARK_DRIVER_PYTHON": sys.executable,
            "SPARK_CONF_DIR": os.environ.get("SPARK_CONF_DIR", str(SPARK_CONF)),
        }
        try:
            super().execute(context)
        except AirflowException as error:
            # With no result the job was cut short, and a retry may well succeed.
            if not (folder / RESULT).exists():
                last_line = str(error).strip().splitlines()[-1]
                report(context, [f"The job stopped unexpectedly, after: {last_line}"])
                raise
        result = JobResult.model_validate_json((folder / RESULT).read_bytes())
        if result.error:
            raise error_named(*result.error)
        assert result.summary
        return result.summary


class QualityReportLink(BaseOperatorLink):
    name = "Quality report"

    def get_link(self, operator: BaseOperator, **_: Any) -> str:
        fingerprint = getattr(operator, "fingerprint", "")[:FINGERPRINT_DIGITS]
        return f"{options.EXPLORER_PATH}/quality/{fingerprint}" if fingerprint else ""


class QualityChecksOperator(StageOperator):
    """Links to its report in the explorer, whether the release passed or was blocked."""

    operator_extra_links = (QualityReportLink(),)

    def _run(self, context: Context, job: JobRequest, folder: Path) -> pipeline.Summary:
        try:
            return super()._run(context, job, folder)
        finally:
            plan = pipeline.open_plan(job.settings, job.request)
            if not pipeline.pending(plan, "phrases") and plan.period:
                self.fingerprint = plan.fingerprint


def _master() -> str:
    # Read here because the Spark hook takes a missing connection to mean YARN.
    connection = Connection.get(SPARK_CONNECTION)
    return f"{connection.host}:{connection.port}" if connection.port else str(connection.host)


class AuditOperator(BaseOperator):
    def execute(self, context: Context) -> None:
        from subsim.quality.audit import audit

        log.info("%s", self.doc_md)
        with no_retry_for_bad_data(context):
            found = audit(AirflowHome.current().settings())
            for line in found.warnings:
                log.warning("%s", line)
            if found.warnings:
                notify(f"{self.dag_id} warns", "\n".join(found.warnings))
            counts = f"Problems: {len(found.problems)}. Warnings: {len(found.warnings)}."
            if found.problems:
                raise SubsimError("\n".join([*found.problems, counts]))
        report(context, [counts])
