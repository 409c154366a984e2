"""Reports in a task's log, and alerts to the operator about failures, warnings and late runs."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

import pendulum
from airflow.providers.smtp.notifications.smtp import SmtpNotifier
from airflow.sdk import AsyncCallback, BaseNotifier, Context, DeadlineAlert, DeadlineReference
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from subsim.errors import NothingToPublish, SubsimError, TransientError
from subsim.messages import log
from subsim.orchestration import options
from subsim.orchestration.installation import AirflowFolder, dag_settings

REPORT = "report"  # the XCom that holds the lines that a task ends with


def report(context: Context, lines: Sequence[str], level: int = logging.INFO) -> None:
    for line in lines:
        log.log(level, "%s", line)
    context["ti"].xcom_push(REPORT, "\n".join(lines))


def skip(context: Context, *lines: str) -> NoReturn:
    report(context, lines)
    raise AirflowSkipException from None


@contextlib.contextmanager
def no_retry_for_bad_data(context: Context) -> Iterator[None]:
    """Also leave the cause as the last thing that the task's log shows."""
    try:
        yield
    except (SubsimError, TransientError) as error:
        # Having nothing to publish is a failure only if someone triggered the run by hand.
        if isinstance(error, NothingToPublish) and context["dag_run"].run_type != "manual":
            skip(context, str(error))
        report(context, str(error).splitlines(), logging.ERROR)
        log.info("::group::Traceback")  # which Airflow logs next, and its UI then folds
        final = isinstance(error, SubsimError)
        raise (AirflowFailException if final else TransientError)(str(error)) from None


def _record(subject: str, message: str) -> SmtpNotifier | None:
    """Add a notice to the home's file, and return the email to send, if any."""
    # The home may be the very thing that has failed, and the email must still go.
    with (
        contextlib.suppress(SubsimError, OSError),
        AirflowFolder.of(dag_settings()).notices.open("a", encoding="utf-8") as notices,
    ):
        notices.write(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%SZ} {subject}: {message}\n")
    if not options.NOTIFY_EMAIL:
        return None
    # The texts go in as values, so that nothing in them is read as a template or as HTML.
    email = SmtpNotifier(
        to=options.NOTIFY_EMAIL,
        subject="subsim: {{ notice_subject }}",
        html_content="<pre>{{ notice_message | e }}</pre>",
    )
    email.context = {"notice_subject": subject, "notice_message": message}  # type: ignore[typeddict-unknown-key]
    return email


def notify(subject: str, message: str) -> None:
    if email := _record(subject, message):
        email(email.context)


class FailureNotifier(BaseNotifier):
    def notify(self, context: Context) -> None:
        task = context["ti"]
        cause = str(context.get("exception") or "Its process was lost or killed.")
        notify(f"{task.dag_id} failed", f"{task.task_id} in run {task.run_id}: {cause}")


class LateNotifier(BaseNotifier):
    def __init__(self, message: str, context: Context | None = None) -> None:
        super().__init__(context)
        self.message = message

    async def async_notify(self, context: Context) -> None:
        run: Any = context["dag_run"]  # a deadline's context holds it as a dict
        if run["state"] in ("success", "failed"):
            return  # Airflow cancels a deadline only when the run's last task succeeds
        subject, message = f"{run['dag_id']} is late", f"Run {run['dag_run_id']} {self.message}"
        if email := await asyncio.to_thread(_record, subject, message):
            await email


def deadline(interval: timedelta, advice: str) -> DeadlineAlert:
    # From the time of queueing: a deadline on the logical date would fire for every backfill run.
    in_words = pendulum.duration(seconds=interval.total_seconds()).in_words()
    message = f"has not finished after {in_words}. {advice}"
    callback = AsyncCallback(LateNotifier, kwargs={"message": message})
    return DeadlineAlert(DeadlineReference.DAGRUN_QUEUED_AT, interval, callback)


TASK_DEFAULTS = {
    "owner": "subsim",
    "retries": 3,
    "retry_delay": options.RETRY_DELAY,
    "retry_exponential_backoff": 2,
    "on_failure_callback": FailureNotifier(),
}
