"""The DAGs' working tasks: one for each stage of the pipeline, and the audit."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Asset, BaseOperator, BaseOperatorLink, Connection, Context
from airflow.sdk.exceptions import AirflowException, AirflowNotFoundException

from subsim import pipeline
from subsim.errors import SubsimError, TransientError, error_named
from subsim.messages import log
from subsim.orchestration import options
from subsim.orchestration.arrival import Arrivals, scan_folder
from subsim.orchestration.installation import (
    MONTHLY_INGEST,
    AirflowFolder,
    bundled,
    master_of,
    prepare_home,
)
from subsim.orchestration.job import REQUEST, RESULT, JobRequest, JobResult, request_folder
from subsim.orchestration.notices import no_retry_for_bad_data, notify, report, skip
from subsim.orchestration.params import run_month, run_origin, run_settings
from subsim.release.layout import FINGERPRINT_DIGITS
from subsim.runtime import checks, spark_setup
from subsim.settings import Settings
from subsim.store.plan import Request

COMMENTS = Asset("subsim_comments")
RELEASE = Asset("subsim_release")
HAD_WORK = "had_work"
TASK_CONNECTION = "subsim_task"  # exists only in a task's process, if no connection is named


class StageOperator(SparkSubmitOperator):
    """Runs the stage that the task is named after, by submitting its file in jobs/.

    With no work that needs Spark, it runs here and starts no JVM. The Spark arguments are set
    after Airflow has rendered its templates, so none of them is rendered.
    """

    template_fields = ()

    def __init__(self, *, task_id: str, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {
            "doc_md": f"{pipeline.STAGES[task_id].title}.",
            "pool": options.POOL,
            "max_active_tis_per_dag": 1,  # the store takes one writer, so others would only wait
            "execution_timeout": options.JOB_TIMEOUT,
            "trigger_rule": "none_failed",  # a stage that skips says nothing about later ones
            "conn_id": options.SPARK_CONN_ID or TASK_CONNECTION,
            "deploy_mode": "client",  # the driver reads its request from this task
        }
        super().__init__(task_id=task_id, **defaults | kwargs)

    def execute(self, context: Context) -> None:
        stage, notes = self.task_id, []
        files: tuple[Path, ...] = ()
        with no_retry_for_bad_data(context):
            deployed = prepare_home()
            with request_folder(AirflowFolder.of(deployed).job_requests) as folder:
                settings = run_settings(context, _with_connections_master(deployed), folder)
                if stage == "ingest":
                    arrivals = self._arrivals(context, settings)
                    files = tuple(dump.path for dump in arrivals.settled)
                    notes = arrivals.lines()
                if self.dag_id == MONTHLY_INGEST:  # which publishes nothing, however it was started
                    request = Request(files, "schedule", deployed, for_release=False)
                else:
                    request = Request(files, run_origin(context), deployed)
                summary = self._run(context, JobRequest(settings=settings, request=request), folder)
        # A try that died after its work left its asset as it was, so this one must not skip.
        if stage not in summary.done and not context["task_state_store"].get(HAD_WORK):
            skip(context, f"{stage} is up to date.", *notes, *summary.lines())
        if (release := summary.release) and RELEASE in self.outlets:
            event = context["outlet_events"][RELEASE]
            event.extra = {"release": release.id, "path": str(release.path), "link": release.link}
        report(context, [*notes, *summary.lines()])

    def _run(self, context: Context, job: JobRequest, folder: Path) -> pipeline.Summary:
        due = pipeline.pending(pipeline.open_plan(job.settings, job.request), self.task_id)
        if due and self.outlets:
            context["task_state_store"].set(HAD_WORK, True)
        if any(stage.needs_spark for stage in due):
            return self._submit(context, job, folder)
        return pipeline.run(job.settings, job.request, self.task_id)

    def _arrivals(self, context: Context, settings: Settings) -> Arrivals:
        month = run_month(context) if self.dag_id == MONTHLY_INGEST else None
        quiet = options.QUIET.total_seconds()
        arrivals = scan_folder(settings, quiet, month)
        if arrivals.arriving and (month or run_origin(context) != "schedule"):
            # Someone who copies files in and then starts a run wants those files, so wait once.
            log.info("%s Looking again in %g s.", " ".join(arrivals.lines()), quiet)
            time.sleep(quiet)
            return scan_folder(settings, quiet, month)
        return arrivals

    def _submit(self, context: Context, job: JobRequest, folder: Path) -> pipeline.Summary:
        checks.require(checks.SPARK, job.settings)
        spark_setup.prepare_environment(job.settings)
        os.environ["PATH"] = f"{spark_setup.spark_home() / 'bin'}{os.pathsep}{os.environ['PATH']}"
        connection = {"conn_type": "spark", "host": job.settings.master}
        os.environ[f"AIRFLOW_CONN_{TASK_CONNECTION.upper()}"] = json.dumps(connection)
        (folder / REQUEST).write_text(job.model_dump_json(), encoding="utf-8")
        self.application = str(bundled("jobs") / f"{self.task_id}.py")
        self.application_args = ["--request", str(folder)]
        self.conf = {"spark.pyspark.driver.python": sys.executable}
        self.name = f"subsim {self.dag_id} {self.task_id}"
        try:
            super().execute(context)
        except AirflowException as error:
            # With no result the job was cut short, and a retry may well succeed.
            if not (folder / RESULT).exists():
                last_line = str(error).strip().splitlines()[-1]
                raise TransientError(f"The job stopped unexpectedly, after: {last_line}") from None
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


def _with_connections_master(settings: Settings) -> Settings:
    if not options.SPARK_CONN_ID:
        return settings
    try:
        connection = Connection.get(options.SPARK_CONN_ID)
    except AirflowNotFoundException:  # which the Spark hook would take to mean YARN
        raise SubsimError(
            f"Airflow has no connection {options.SPARK_CONN_ID}, which spark_conn_id in the "
            "[subsim] section of its configuration names. Add it, or remove that option."
        ) from None
    return settings.model_copy(update={"master": master_of(connection)})


class AuditOperator(BaseOperator):
    def execute(self, context: Context) -> None:
        from subsim.quality.audit import audit

        log.info("%s", self.doc_md)
        with no_retry_for_bad_data(context):
            found = audit(prepare_home())
            for line in found.warnings:
                log.warning("%s", line)
            if found.warnings:
                notify(f"{self.dag_id} warns", "\n".join(found.warnings))
            counts = f"Problems: {len(found.problems)}. Warnings: {len(found.warnings)}."
            if found.problems:
                raise SubsimError("\n".join([*found.problems, counts]))
        report(context, [counts])
