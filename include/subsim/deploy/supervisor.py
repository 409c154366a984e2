"""Airflow's four components as child processes: start them, keep them up, leave none behind."""

import contextlib
import http.client
import json
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from subprocess import PIPE

from filelock import FileLock, Timeout

from subsim.deploy.deployment import Deployment, log_tail, python_module
from subsim.deploy.process_reaper import stop_sessions
from subsim.errors import SubsimError
from subsim.runtime import checks
from subsim.runtime.machine import LOOPBACK, listen
from subsim.settings import Settings

# The log servers can only listen on every interface, so they stay off; the UI reads the files.
FLAGS = {"scheduler": ["--skip-serve-logs"], "triggerer": ["--skip-serve-logs"]}
START_SECONDS = 300
# A component that dies sooner than this after starting is not restarted.
STABLE_SECONDS = 120


def claim_port(port: int) -> int:
    with listen(port) as probe:
        return probe.getsockname()[1]


class Supervisor:
    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self._started: dict[str, tuple[subprocess.Popen[bytes], float]] = {}
        reaper = python_module("subsim.deploy.process_reaper")
        self._reaper = subprocess.Popen(reaper, stdin=PIPE, text=True, start_new_session=True)

    def start(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        # The scheduler comes last: its tasks back off for long if the API is not there yet.
        for names in (["api-server", "dag-processor", "triggerer"], ["scheduler"]):
            for name in names:
                self._start(name)
            while not self._healthy():
                self.keep_up()
                if time.monotonic() > deadline:
                    raise SubsimError(f"Airflow did not start. See {self.deployment.logs}.")
                time.sleep(0.5)

    def keep_up(self) -> list[str]:
        """Start any component that has died again, and return their names."""
        dead = [name for name, (process, _) in self._started.items() if process.poll() is not None]
        for name in dead:
            process, since = self._started[name]
            if time.monotonic() < since + STABLE_SECONDS:
                log = self.deployment.logs / f"{name}.log"
                raise SubsimError(f"Airflow's {name} stopped. {log_tail(log)}")
            stop_sessions({process.pid})
            print(f"-{process.pid}", file=self._reaper.stdin, flush=True)
            self._start(name)
        return dead

    def stop(self) -> None:
        self._reaper.communicate()
        for process, _ in self._started.values():
            process.wait()

    def _start(self, name: str) -> None:
        log = self.deployment.logs / f"{name}.log"
        if log.exists():
            log.replace(log.with_suffix(".previous.log"))
        with log.open("w") as output:
            process = subprocess.Popen(
                [*python_module("airflow"), name, *FLAGS.get(name, ())],
                env=self.deployment.environment()
                | {"AIRFLOW__API__PORT": str(self.deployment.port)},
                cwd=self.deployment.root,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        print(f"+{process.pid}", file=self._reaper.stdin, flush=True)
        self._started[name] = process, time.monotonic()

    def _healthy(self) -> bool:
        connection = http.client.HTTPConnection(LOOPBACK, self.deployment.port, timeout=10)
        try:
            connection.request("GET", "/api/v2/monitor/health")
            health = json.load(connection.getresponse())
        except OSError, ValueError, http.client.HTTPException:
            return False
        finally:
            connection.close()
        parts = [name.replace("-", "_") for name in self._started if name != "api-server"]
        return all(health[part]["status"] == "healthy" for part in parts)


@contextlib.contextmanager
def running(
    settings: Settings, port: int | None, take_over_database: bool = False
) -> Iterator[Supervisor]:
    """A healthy deployment for the length of the block. SIGTERM and SIGHUP act like Ctrl-C."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, signal.default_int_handler)
    deployment = Deployment.of(settings)
    checks.home(settings)
    deployment.create(settings)
    try:
        lock = FileLock(deployment.running_lock).acquire(timeout=1)
    except Timeout:
        message = f"Airflow is already up for {settings.home}, at {deployment.url}."
        raise SubsimError(message) from None
    with lock:
        shutil.rmtree(deployment.job_requests, ignore_errors=True)
        port = claim_port(deployment.port if port is None else port)
        deployment.prepare(settings, port, take_over_database)
        services = Supervisor(deployment)
        try:
            services.start()
            yield services
        finally:
            services.stop()
