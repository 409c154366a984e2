"""Real deployments for the tests to drive as an operator would: by commands, files and the API."""

import contextlib
import email
import email.policy
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from types import SimpleNamespace

import httpx
import pandas as pd
import psutil
import pytest

# Importing Airflow creates its home, which must not be the developer's.
AIRFLOW_HOME = tempfile.TemporaryDirectory(prefix="subsim-airflow-")
os.environ["AIRFLOW_HOME"] = AIRFLOW_HOME.name
CHECKOUT = Path(__file__).parents[1]
os.environ["AIRFLOW__CORE__PLUGINS_FOLDER"] = str(CHECKOUT / "plugins")

BIN = Path(sys.executable).parent
WAIT_SECONDS = 900  # against a hang; a slow machine needs over 300 for a refresh


class Operator:
    """Someone with a terminal in a folder of their own."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "subsim-home"
        self.dumps = self.home / "dumps"
        self.output = self.home / "published"
        self.airflow_home = self.home / "airflow"
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("SUBSIM_", "AIRFLOW", "PYSPARK_", "SPARK_"))
        } | {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "AIRFLOW__SUBSIM__QUIET_SECONDS": "2",
            "AIRFLOW__SUBSIM__RETRY_DELAY_SECONDS": "1",
        }
        self.started = []
        self.api = None

    def start(self, command, **environment):
        log = self.folder / f"terminal-{len(self.started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                ["bash", "-c", command] if isinstance(command, str) else command,
                cwd=self.folder,
                env=self.environment | environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        process.said = log.read_text
        self.started.append(process)
        return process

    def finish(self, process, status=0):
        assert process.wait(WAIT_SECONDS) == status, process.said()
        return process.said()

    def run(self, command, status=0, **environment):
        return self.finish(self.start(command, **environment), status)

    def until(self, condition, alive=(), pause=0.5):
        deadline = time.monotonic() + WAIT_SECONDS
        while not (result := condition()):
            for process in alive:
                assert process.poll() is None, process.said()
            assert time.monotonic() < deadline, f"still waiting; see {self.folder}"
            time.sleep(pause)
        return result

    def install(self, project, python, *flags):
        """Make an environment that has only this project, at the pinned versions."""
        prefix, uv = self.folder / "env", [sys.executable, "-m", "uv", "--quiet"]
        self.run([*uv, "venv", "--python", python, prefix])
        pinned = ["--constraint", CHECKOUT / "requirements.txt", "--reinstall-package"]
        name = tomllib.loads((project / "pyproject.toml").read_text())["project"]["name"]
        self.run([*uv, "pip", "install", "--python", prefix, *pinned, name, *flags, project])
        return prefix

    @staticmethod
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    def log_in(self, port, passwords=None):
        passwords = passwords or self.airflow_home / "passwords.json"
        self.password = json.loads(passwords.read_text())["admin"]
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)
        token = client.post("/auth/token", json={"username": "admin", "password": self.password})
        client.headers["Authorization"] = (
            f"Bearer {token.raise_for_status().json()['access_token']}"
        )
        self.api = client

    def ask(self, path, method="GET", **body):
        response = self.api.request(method, f"/api/v2/{path}", json=body or None)
        assert response.is_success, response.text
        return response.json()

    def runs(self, dag):
        return self.ask(f"dags/{dag}/dagRuns?order_by=id")["dag_runs"]

    def tasks(self, run):
        path = f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances"
        return {task["task_id"]: task for task in self.ask(path)["task_instances"]}

    def finished(self, run):
        def look():
            now = self.ask(f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}")
            return now["state"] in ("success", "failed") and now

        return self.until(look)

    def log(self, run, task):
        """What the UI shows of a task's last try, outside Airflow's folded groups."""
        attempt = self.tasks(run)[task]["try_number"]
        path = f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances/{task}/logs"
        lines, folded = [], 0
        for entry in self.ask(f"{path}/{attempt}")["content"]:
            if entry["event"].startswith(("::group::", "::endgroup::")):
                folded += 1 if entry["event"].startswith("::group::") else -1
            elif not folded:
                lines.append(entry["event"])
        return lines

    def latest(self):
        return (self.output / "latest").resolve()

    def job_processes(self):
        """The JVMs and Python drivers that were given a request of this deployment."""
        requests = str(self.airflow_home / "job-requests")
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            if any(word.startswith(requests) for word in process.info["cmdline"] or ())
        ]

    @staticmethod
    def living(processes):
        def lives(process):
            with contextlib.suppress(psutil.NoSuchProcess):
                return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

        return list(filter(lives, processes))

    @staticmethod
    def listening(processes):
        addresses = set()
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                sockets = process.net_connections()
                addresses |= {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN}
        return {address.removeprefix("::ffff:") for address in addresses}

    @staticmethod
    def assert_same_tables(release, other):
        tables = sorted(path.name for path in (release / "data").iterdir())
        assert tables == sorted(path.name for path in (other / "data").iterdir())
        assert "neighbors" in tables
        for table in tables:
            ours, theirs = (pd.read_parquet(each / "data" / table) for each in (release, other))
            pd.testing.assert_frame_equal(ours, theirs, obj=table)

    def leave(self):
        running = [process for process in self.started if process.poll() is None]
        family = [psutil.Process(process.pid) for process in running]
        family += [child for parent in family for child in parent.children(recursive=True)]
        for process in running:
            process.terminate()
        for process in psutil.wait_procs(family, timeout=8)[1]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        if self.api:
            self.api.close()


@pytest.fixture(scope="session")
def class_archive(tmp_path_factory):
    """The Java option for an archive of Spark's classes, which halves each JVM's start-up."""
    archive = tmp_path_factory.mktemp("java") / "spark.jsa"
    job = (
        "from subsim.runtime import spark_setup; from subsim.settings import Settings\n"
        "spark_setup.prepare_environment(Settings())\n"
        "from pyspark import SparkConf, SparkContext\n"
        "properties = spark_setup.configuration(Settings(), {})\n"
        "spark = SparkContext(conf=SparkConf().setAll(properties.items()))\n"
        "spark.range(2).collect()"
    )
    environment = os.environ | {"SPARK_SUBMIT_OPTS": f'"-XX:ArchiveClassesAtExit={archive}"'}
    # The JVM writes it as it ends, and holds the pipes until then.
    subprocess.run([sys.executable, "-c", job], env=environment, capture_output=True, check=True)
    assert archive.exists()
    return f'"-XX:SharedArchiveFile={archive}" -Xlog:disable'


@pytest.fixture(scope="module")
def operator(tmp_path_factory, class_archive):
    # The awkward name is on purpose: paths pass through a shell script, an INI file and Spark.
    someone = Operator(tmp_path_factory.mktemp("it's a folder"))
    someone.environment["SPARK_SUBMIT_OPTS"] = class_archive
    yield someone
    someone.leave()


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def about(self, subject):
        return [mail.get_body().get_content() for mail in self if subject in mail["Subject"]]


@pytest.fixture(scope="module")
def inbox(operator):
    """A mail server, which the operator's Airflow is told to write to."""
    from aiosmtpd.controller import Controller

    received = Inbox()
    server = Controller(received, hostname="127.0.0.1", port=operator.free_port())
    server.start()
    extra = {"disable_ssl": True, "disable_tls": True, "from_email": "subsim@localhost"}
    connection = {"conn_type": "smtp", "host": "127.0.0.1", "port": server.port, "extra": extra}
    operator.environment |= {
        "AIRFLOW_CONN_SMTP_DEFAULT": json.dumps(connection),
        "AIRFLOW__SUBSIM__NOTIFY_EMAIL": "operator@localhost",
    }
    yield received
    server.stop()


@pytest.fixture(scope="module")
def postgres(operator):
    """A PostgreSQL server, set up as the image would from docker-compose.yaml's variables."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs, port = Path(found).resolve().parent, operator.free_port()
    user, password = "airflow", secrets.token_hex(16)
    owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)
        Path(folder, "password").write_text(password)
        Path(folder, "password").chmod(0o644)

        def call(program, *arguments):
            environment = {"PGPASSWORD": password, "PGDATA": f"{folder}/data", "PATH": os.defpath}
            command = [programs / program, *arguments]
            subprocess.run(command, check=True, cwd=folder, user=owner, env=environment)

        call("initdb", "-U", user, "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "-N")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        call("pg_ctl", "start", "--log=log", f"--options={options}")
        try:
            call("createdb", "-h", "127.0.0.1", "-p", str(port), "-U", user, user)
            url = f"postgresql+psycopg://{user}:{password}@127.0.0.1:{port}/{user}"
            yield SimpleNamespace(port=port, password=password, url=url)
        finally:
            call("pg_ctl", "stop", "--mode=immediate")
