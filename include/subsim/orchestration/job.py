"""A Spark job's side of an Airflow task: take the order, run the pipeline, leave the outcome.

An order is a private folder, so that params reach the job as data and never as a command line.
The task holds a lock in it for as long as it lives.
"""

import contextlib
import fcntl
import logging
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from pydantic import BaseModel

from subsim.errors import NothingToPublish, SubsimError, TransientError
from subsim.release.candidate import Origin
from subsim.settings import load_settings

ORDER, OUTCOME, OWNER = "order.json", "outcome.json", "owner.lock"


class Order(BaseModel):
    settings: dict[str, Any]
    deployed: dict[str, Any]
    paths: tuple[Path, ...]
    origin: Origin


class Outcome(BaseModel):
    lines: list[str] = []
    release: str | None = None
    error: str | None = None
    error_type: str = ""

    def raise_error(self) -> None:
        if self.error:
            kinds = {kind.__name__: kind for kind in (NothingToPublish, TransientError)}
            raise kinds.get(self.error_type, SubsimError)(self.error)


@contextlib.contextmanager
def order_folder(parent: Path) -> Iterator[Path]:
    """A new folder for an order. A job that outlives the block, or this process, stops itself."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as name,
        Path(name, OWNER).open("w") as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield Path(name)


def _stop_with_owner(folder: Path, jvm: psutil.Process) -> None:
    # Airflow kills only the JVM at a timeout, and nothing at all if its own process is killed.
    with contextlib.suppress(FileNotFoundError), (folder / OWNER).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
    shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(psutil.Error):
        if jvm.name() == "java":  # not if it died first, and init adopted us
            jvm.terminate()
    os._exit(1)


def run_job(until: str) -> None:
    """The body of every file in jobs/. Its one argument is the order's folder."""
    folder = Path(sys.argv[1])
    jvm = psutil.Process(os.getppid())
    threading.Thread(target=_stop_with_owner, args=(folder, jvm), daemon=True).start()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("subsim").setLevel(logging.INFO)
    from subsim import pipeline

    order = Order.model_validate_json((folder / ORDER).read_bytes())
    try:
        request = pipeline.Request(
            order.paths, order.origin, deployed=load_settings(**order.deployed)
        )
        summary = pipeline.run(load_settings(**order.settings), request, until=until)
        outcome = Outcome(
            lines=summary.lines(), release=summary.release.id if summary.release else None
        )
    except (SubsimError, TransientError) as error:
        outcome = Outcome(error=str(error), error_type=type(error).__name__)
    (folder / OUTCOME).write_text(outcome.model_dump_json(), encoding="utf-8")
    sys.exit(outcome.error is not None)
