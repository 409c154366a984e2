"""What Spark itself is told, and what its UI shows."""

import errno
from contextlib import closing
from functools import partial

import httpx
import pytest

from subsim.errors import SubsimError, TransientError
from subsim.runtime.progress import Progress
from subsim.runtime.spark import SparkRunner
from subsim.runtime.spark_setup import TRIES
from subsim.settings import load_settings
from subsim.store.home import Store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = load_settings(home=tmp_path_factory.mktemp("home"), master="local[2]", spark_ui=True)
    with Store(settings.home).lock(), closing(SparkRunner(settings, Progress())) as runner:
        yield runner


def failing(error, times, tries):
    def task():
        with tries.open("a") as file:
            file.write("x")
        if len(tries.read_text()) <= times:
            raise error
        return "done"

    return partial(task)


def shown(spark, label, status):
    """The job as the UI has it, once the UI has caught up."""
    url, context = spark._context.uiWebUrl, spark._context
    assert url.startswith("http://127.0.0.1:")
    context._jsc.sc().listenerBus().waitUntilEmpty()
    path = f"{url}/api/v1/applications/{context.applicationId}/jobs?status={status}"
    (job,) = (j for j in httpx.get(path, trust_env=False).json() if j["description"] == label)
    return job


def test_spark_retries_a_task_that_fails(spark, tmp_path):
    task = failing(TransientError("The share blinked."), 1, tmp_path / "tries")
    assert spark("tfidf: summing counts", [task, int]) == ["done", 0]
    job = shown(spark, "tfidf: summing counts", "succeeded")
    assert (job["jobGroup"], job["numFailedTasks"]) == ("tfidf", 1)


@pytest.mark.parametrize(
    "error",
    [
        SubsimError("The cause.\nThe fix."),
        TransientError("The share is gone."),
        OSError(errno.ENOSPC, "No space left on device"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_a_task_that_keeps_failing_fails_its_job_in_its_own_words(spark, tmp_path, error):
    label = f"phrases: {type(error).__name__}"
    with pytest.raises(type(error)) as raised:
        spark(label, [failing(error, TRIES, tmp_path / "tries")])
    assert str(raised.value) == str(error)
    assert shown(spark, label, "failed")["numFailedTasks"] == TRIES
