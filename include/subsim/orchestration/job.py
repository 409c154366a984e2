"""What every file in jobs/ shares: its arguments, and its tie to the Airflow task that submits it.

A task passes its request in a private folder, so that params reach the job as data and never on a
command line. The task holds a lock in that folder for as long as it lives.
"""

import argparse
import contextlib
import fcntl
import logging
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil
from filelock import FileLock
from pydantic import BaseModel

from subsim import pipeline
from subsim.errors import SubsimError, TransientError
from subsim.messages import printable
from subsim.runtime.garbage import collect_rarely
from subsim.runtime.spark_submit import require_utf8_submit, submitted_master
from subsim.settings import Settings, flag_help, load_settings, watched_folder
from subsim.store.durable import write_durably
from subsim.store.plan import Request

REQUEST, RESULT, OWNER = "request.json", "result.json", "owner.lock"


class JobRequest(BaseModel):
    settings: Settings
    request: Request


class JobResult(BaseModel):
    summary: pipeline.Summary | None = None
    error: tuple[str, str] | None = None  # its type and message


def job_parser(description: str | None, *settings: str) -> argparse.ArgumentParser:
    """Every setting is accepted, and `--help` lists those that the stage itself reads."""
    parser = argparse.ArgumentParser(
        description=description,
        epilog="Earlier stages are run first if they are stale, so give every job the same\n"
        "settings. Any that `subsim build --help` lists will do, as will subsim.toml.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for name, field in Settings.model_fields.items():
        text = flag_help(name) if name in ("home", "spark_ui", *settings) else argparse.SUPPRESS
        action = argparse.BooleanOptionalAction if field.annotation is bool else "store"
        parser.add_argument(f"--{name.replace('_', '-')}", action=action, help=text)
    parser.add_argument("--request", type=Path, help=argparse.SUPPRESS)
    return parser


def run_job(stage: str, arguments: argparse.Namespace, paths: Sequence[Path] = ()) -> None:
    collect_rarely()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("subsim").setLevel(logging.INFO)
    if arguments.request:
        return _run_for_airflow(stage, arguments.request)
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    try:
        settings = load_settings(**{n: given[n] for n in Settings.model_fields if n in given})
        if "master" not in settings.model_fields_set and (master := submitted_master()):
            settings = settings.model_copy(update={"master": master})
        request = Request(tuple(paths or (watched_folder(settings) if stage == "ingest" else ())))
        require_utf8_submit(settings.home, settings.dumps, settings.output, *request.paths)
        print(*map(printable, pipeline.run(settings, request, stage).lines()), sep="\n")
    except (SubsimError, TransientError, OSError) as error:
        sys.exit(f"subsim: {error}")


def _run_for_airflow(stage: str, folder: Path) -> None:
    jvm = psutil.Process(os.getppid())
    threading.Thread(target=_stop_with_task, args=(folder, jvm), daemon=True).start()
    job = JobRequest.model_validate_json((folder / REQUEST).read_bytes())
    try:
        result = JobResult(summary=pipeline.run(job.settings, job.request, stage))
    except (SubsimError, TransientError) as error:
        result = JobResult(error=(type(error).__name__, str(error)))
    write_durably(folder / RESULT, result.model_dump_json())
    sys.exit(result.error is not None)


@contextlib.contextmanager
def request_folder(parent: Path) -> Iterator[Path]:
    """A new folder for a request. A job that outlives the block, or this process, stops itself."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        with FileLock(parent.with_suffix(".lock")):  # or a new folder could pass for abandoned
            _remove_abandoned(parent)
            folder = tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)
            name = held.enter_context(folder)
            fcntl.flock(held.enter_context(Path(name, OWNER).open("w")), fcntl.LOCK_EX)
        yield Path(name)


def _remove_abandoned(parent: Path) -> None:
    """A killed task can leave its folder behind, whole or half removed."""
    for folder in list(parent.iterdir()):
        with contextlib.suppress(OSError), (folder / OWNER).open("a+") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            shutil.rmtree(folder, ignore_errors=True)


def _stop_with_task(folder: Path, jvm: psutil.Process) -> None:
    # Airflow kills only the JVM at a timeout, and nothing at all if its own process is killed.
    with contextlib.suppress(FileNotFoundError), (folder / OWNER).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
    shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(psutil.Error):
        if jvm.name() == "java":  # not if it died first, and init adopted us
            jvm.terminate()
    os._exit(1)
