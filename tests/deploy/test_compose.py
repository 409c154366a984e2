"""docker-compose.yaml: valid, safe by default, and able to run as local processes.

With no Docker engine at hand, each service is started from the file's own command, environment,
order and health check. Only host names, ports and paths are swapped for local ones.
"""

import json
import re
import shutil
import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

FILE = Path(__file__).parents[2] / "docker-compose.yaml"
SERVICES = yaml.safe_load(FILE.read_text())["services"]


def test_compose_accepts_it_only_with_a_password_and_publishes_on_loopback(tmp_path):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")
    shutil.copy(FILE, tmp_path)

    def config(dotenv):
        (tmp_path / ".env").write_text(dotenv)
        command = ["docker-compose", "config", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "POSTGRES_PASSWORD is missing" in config("").stderr
    services = json.loads(config("POSTGRES_PASSWORD=any").stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 2
    assert [name for name in services if "healthcheck" not in services[name]] == [
        "prepare",
        "spark-secret",
    ]


class Topology:
    def __init__(self, operator, postgres):
        self.operator = operator
        self.ports = {port: operator.free_port() for port in ("8080", "8081", "7077")}
        self.ports["5432"], self.password = postgres.port, postgres.password
        self.processes = []
        # The image's environment, and Spark's address in place of a container's own.
        operator.environment |= {
            "SUBSIM_HOME": str(operator.home),
            "AIRFLOW_HOME": str(operator.airflow_home),
            "PATH": f"{operator.airflow_home / 'bin'}:{operator.environment['PATH']}",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1",
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "True",
            # Each worker has memory for only one task, whatever its cores.
            "SPARK_WORKER_MEMORY": "5g",
            # Docker gives every container the site's proxy. Nothing listens at this one.
            "http_proxy": f"http://127.0.0.1:{operator.free_port()}",
            "no_proxy": "",
            "NO_PROXY": "",
        }

    def local(self, text):
        text = re.sub(r"\$\{POSTGRES_PASSWORD:\?.*?\}", self.password, text)
        text = text.replace("${WORKER_CORES:-1}", "8").replace("$$", "$")
        text = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", text).replace("//api-server", "//localhost")
        hosts = r"(?<=@)postgres|spark-master|0\.0\.0\.0"
        text = re.sub(hosts, "127.0.0.1", text)
        text = re.sub(r"\b\d{4}\b", lambda port: str(self.ports.get(port[0], port[0])), text)
        return re.sub(r"^/(data/home|data|tmp)/", f"{self.operator.home}/", text)

    def environment(self, name):
        return {key: self.local(value) for key, value in SERVICES[name]["environment"].items()}

    def start(self, name):
        """Start a service's replicas, and return their health checks."""
        service, checks = SERVICES[name], []
        for _ in range(int(self.local(service.get("deploy", {}).get("replicas", "1")))):
            self.ports["8082"] = self.operator.free_port()
            command = list(map(self.local, service["command"]))
            process = self.operator.start(command, **self.environment(name))
            if "healthcheck" in service:
                self.processes.append(process)
                checks.append((name, list(map(self.local, service["healthcheck"]["test"][1:]))))
            else:
                self.operator.finish(process)
        return checks

    def healthy(self, name, check):
        return self.operator.start(check, **self.environment(name)).wait() == 0

    def up(self):
        order = TopologicalSorter({name: s.get("depends_on", ()) for name, s in SERVICES.items()})
        order.prepare()
        while order.is_active():
            names = order.get_ready()
            checks = [check for name in names if name != "postgres" for check in self.start(name)]
            for check in checks:
                self.operator.until(lambda c=check: self.healthy(*c), alive=self.processes)
            order.done(*names)


@pytest.fixture(scope="module")
def cluster(operator, postgres, sample_dumps):
    shutil.copytree(sample_dumps, operator.dumps)
    topology = Topology(operator, postgres)
    try:
        topology.up()
        yield topology
    finally:
        operator.leave()


def test_the_topology_publishes_the_same_tables_as_local_mode(operator, cluster, sample_output):
    # Starting executors is slow, so the stages after the month's own share one Spark session.
    commands = (
        "airflow dags unpause monthly_ingest",
        "airflow dags backfill -s 2019-10-01 -e 2019-10-01 monthly_ingest",
        "subsim build",
    )
    operator.run(" && ".join(commands), **cluster.environment("scheduler"))
    operator.assert_same_tables(operator.latest(), sample_output / "latest")

    assert not (operator.airflow_home / "airflow.db").exists()
    master = httpx.get(f"http://127.0.0.1:{cluster.ports['8081']}/json/", trust_env=False).json()
    assert master["aliveworkers"] == 2
    apps = {app["name"]: app["id"] for app in master["completedapps"]}
    assert {"subsim monthly_ingest ingest", "subsim monthly_ingest ngram_pass1"} < set(apps)
    assert len(list((operator.home / "spark-work" / apps["subsim"]).iterdir())) == 2  # executors
    family = [psutil.Process(process.pid) for process in cluster.processes]
    assert operator.listening(family) == {"127.0.0.1"}


def test_the_doctor_tries_the_deployments_cluster(operator, cluster):
    site = cluster.environment("spark-worker")
    assert "ok     Workers: a task ran on" in operator.run("subsim doctor", **site)


def test_the_master_refuses_whoever_lacks_the_generated_secret(operator, cluster, tmp_path):
    file = operator.home / "spark-conf/spark-defaults.conf"
    generated = file.read_text()
    assert re.search(r"secret [0-9a-f]{64}\n", generated) and file.stat().st_mode & 0o077 == 0
    cluster.start("spark-secret")
    assert file.read_text() == generated

    cluster.ports["8082"] = operator.free_port()
    command = list(map(cluster.local, SERVICES["spark-worker"]["command"]))
    stranger = operator.start(command, SPARK_CONF_DIR=str(tmp_path))
    operator.until(lambda: "Expected SaslMessage" in stranger.said(), alive=[stranger])
    stranger.terminate()
