"""One Airflow deployment: its private folder in the home, its configuration, its environment."""

import base64
import configparser
import io
import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from filelock import FileLock

from subsim.errors import SubsimError
from subsim.orchestration.installation import PASSWORDS, AirflowFolder, airflow_home, bundled
from subsim.runtime import checks
from subsim.runtime.machine import LOOPBACK, is_on_network
from subsim.settings import SAVED_SETTINGS, Settings, deployed_settings
from subsim.store.home import Store

USER = "admin"
SPARK_CONNECTION = "spark_default"
POOL = "subsim_store"
SQLITE_FILE = "airflow.db"
SECRETS = [("core", "fernet_key", 32), ("api", "secret_key", 64), ("api_auth", "jwt_secret", 64)]
LAUNCHER = "subsim.deploy.launcher"
FORMER_PACKAGE = "subsim.orchestration."  # which the files of a deployment from subsim 0.1 name
# Every variable that names Airflow's database. The end of its name is its key in airflow.cfg.
DATABASE_VARIABLE = re.compile(r"AIRFLOW__(?:DATABASE|CORE)__(SQL_ALCHEMY_CONN(?:_[A-Z_]+)?)")
NOT_OURS = 3  # the exit status of `provision` on a database that another has set up

# Written only where airflow.cfg does not say otherwise, so that an operator's edits last.
DEFAULTS = {
    "core": {
        "load_examples": "False",
        "parallelism": "4",
        "dags_are_paused_at_creation": "False",
        "hostname_callable": f"{__name__}.no_hostname",
    },
    "api": {"host": LOOPBACK, "port": "8080", "instance_name": "subsim", "default_wrap": "True"},
    "dag_processor": {
        "parsing_processes": "1",
        "min_file_process_interval": "600",
        "print_stats_interval": "0",
    },
    # Spark takes every core, and Airflow's own 5 s is then too little for a task's API calls.
    "workers": {"execution_api_timeout": "60"},
    "subsim": {"pool": POOL, "spark_conn_id": SPARK_CONNECTION},
    "logging": {
        "callsite_parameters": "",
        "colored_console_log": "False",
        "namespace_levels": "http.access=WARNING",
    },
}


def no_hostname() -> str:
    """Airflow dials a task's host for its live log. Ours are shared files, so name no host."""
    return ""


def python_module(module: str) -> list[str]:
    # -P keeps the working directory off the path, where `airflow` may well be a folder.
    return [sys.executable, "-P", "-m", module]


def _names_database(key: str) -> bool:
    return bool(DATABASE_VARIABLE.fullmatch(f"AIRFLOW__DATABASE__{key.upper()}"))


def _write(path: Path, text: str, mode: int = 0o600) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        os.fchmod(file.fileno(), mode)
        file.write(text)
    Path(file.name).replace(path)


@dataclass(frozen=True)
class Deployment(AirflowFolder):
    @classmethod
    def current(cls) -> Self:
        return cls(airflow_home())

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def password_file(self) -> Path:
        return self.root / PASSWORDS

    @property
    def launcher(self) -> Path:
        return self.root / "bin" / "airflow"

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def port(self) -> int:
        return self._configuration().getint("api", "port")

    @property
    def is_configured(self) -> bool:
        """False for a copy of a deployment, or one from subsim 0.1: their files must be redone."""
        if not self.launcher.exists() or LAUNCHER not in self.launcher.read_text():
            return False
        saved = json.loads((self.root / SAVED_SETTINGS).read_bytes())
        return Path(saved["home"]).resolve() == self.root.parent.resolve()

    @property
    def running_lock(self) -> Path:
        """Locked from the moment that a scheduler is asked for, until it has stopped."""
        return self.root / "up.lock"

    @property
    def database_folder(self) -> Path:
        """SQLite's locks do not work across a network, so it must be on a local disk."""
        saved = self._configuration()
        is_named = saved.has_section("database") and any(map(_names_database, saved["database"]))
        if is_named or not is_on_network(self.root):
            return self.root
        state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
        if is_on_network(state):
            raise SubsimError(
                f"{self.root} and {state} are both on a network file system, where Airflow's "
                "SQLite database would be corrupted. Set XDG_STATE_HOME to a folder on a local "
                "disk, or name a PostgreSQL database in AIRFLOW__DATABASE__SQL_ALCHEMY_CONN."
            )
        return state / "subsim" / Store(self.root.parent).home_id()

    @property
    def is_provisioned(self) -> bool:
        return (self.database_folder / "prepared").exists()

    def exports(self) -> dict[str, str]:
        """The variables that make plain `airflow` use this deployment."""
        ours = [str(self.launcher.parent), sysconfig.get_path("scripts")]
        path = dict.fromkeys(ours + os.get_exec_path())
        return {"AIRFLOW_HOME": str(self.root), "PATH": os.pathsep.join(path)}

    def environment(self, database: dict[str, str] | None = None) -> dict[str, str]:
        """The environment of Airflow's processes, which take settings from saved files only."""
        saved = re.compile(f"SUBSIM_.*|AIRFLOW_CONFIG|{DATABASE_VARIABLE.pattern}")
        inherited = {name: value for name, value in os.environ.items() if not saved.fullmatch(name)}
        # Tasks call the API on loopback or in another container, where no HTTP proxy can reach it.
        api = urlsplit(inherited.get("AIRFLOW__CORE__EXECUTION_API_SERVER_URL", "")).hostname
        direct = [inherited.get("no_proxy") or inherited.get("NO_PROXY"), LOOPBACK, api]
        if not database and (folder := self.database_folder) != self.root:
            database = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{folder / SQLITE_FILE}"}
        ours = self.exports() | {"no_proxy": ",".join(filter(None, direct))}
        return inherited | ours | (database or {})

    def prepare(self, settings: Settings, port: int | None, take_over_database: bool) -> None:
        """Create or update the folder, and the database that the environment names, if any."""
        self.configure(settings, port)
        named = {name: v for name, v in os.environ.items() if DATABASE_VARIABLE.fullmatch(name)}
        self.provision(named, take_over_database)

    def configure(self, settings: Settings, port: int | None = None, keep: bool = False) -> None:
        """Create or update the folder. Secrets are generated once, and no database is touched.

        With `keep`, settings that are saved already take the place of those given.
        """
        checks.home(settings)
        self.create(settings)
        if not settings.dumps.exists():
            raise SubsimError(f"The dumps folder {settings.dumps} does not exist. Check the path.")
        local_settings = self.root / "config" / "airflow_local_settings.py"
        for folder in (self.logs, self.launcher.parent, local_settings.parent):
            folder.mkdir(exist_ok=True)
        with FileLock(self.root / "prepare.lock"):
            if not self.is_configured:
                (self.root / "prepared").unlink(missing_ok=True)
            self.save((keep and deployed_settings(settings.home)) or settings)
            self._configure(port)
            if not self.password_file.exists():
                _write(self.password_file, json.dumps({USER: secrets.token_urlsafe(16)}) + "\n")
            if not local_settings.exists():
                _write(local_settings, "import subsim.deploy.sqlite\n")
            for file in (local_settings, self.root / "airflow.cfg"):
                _write(file, file.read_text().replace(FORMER_PACKAGE, "subsim.deploy."))
            command = shlex.join(python_module(LAUNCHER))
            script = f'#!/bin/sh\nAIRFLOW_HOME={shlex.quote(str(self.root))} exec {command} "$@"\n'
            _write(self.launcher, script, 0o700)

    def _configuration(self) -> configparser.ConfigParser:
        config = configparser.ConfigParser(interpolation=None)
        config.read_dict(DEFAULTS)
        try:
            config.read(self.root / "airflow.cfg")
        except configparser.Error as error:
            raise SubsimError(f"Mend airflow.cfg: {error}") from None
        return config

    def _configure(self, port: int | None) -> None:
        config = self._configuration()
        for section, key, size in SECRETS:
            if not config.has_option(section, key):
                secret = base64.urlsafe_b64encode(secrets.token_bytes(size)).decode()
                config.read_dict({section: {key: secret}})
        port = port or int(os.environ.get("AIRFLOW__API__PORT", config["api"]["port"]))
        core: dict[str, object] = {
            "dags_folder": bundled("dags"),
            "plugins_folder": bundled("plugins"),
            "simple_auth_manager_passwords_file": self.password_file,
            "execution_api_server_url": f"http://{LOOPBACK}:{port}/execution/",
        }
        self._save_configuration(config, {"core": core, "api": {"port": port}})

    def _save_configuration(
        self, config: configparser.ConfigParser, changes: dict[str, dict[str, object]]
    ) -> None:
        for section, values in changes.items():
            # Airflow reads % as interpolation.
            config.read_dict({section: {k: str(v).replace("%", "%%") for k, v in values.items()}})
        text = io.StringIO()
        config.write(text)
        _write(self.root / "airflow.cfg", text.getvalue())

    def provision(self, database: dict[str, str] | None = None, take_over: bool = False) -> None:
        """Bring up to date the database that these variables name, or else the saved one."""
        log = self.logs / "provision.log"
        with FileLock(self.root / "prepare.lock"), log.open("w") as output:
            command = python_module("subsim.deploy.provision") + ["--take-over"] * take_over
            env = self.environment(database)
            if not database:
                self._move_sqlite()
            done = subprocess.run(command, env=env, cwd=self.root, stdout=output, stderr=output)
            if done.returncode == NOT_OURS:
                raise SubsimError(
                    f"The database that {', '.join(database or [str(self.root / 'airflow.cfg')])} "
                    "names was not set up by this home, so it was left as it is. Name another, or "
                    "none for SQLite. `subsim up --take-over-database` would migrate it and "
                    f"replace its {SPARK_CONNECTION} connection."
                )
            if done.returncode:
                raise SubsimError(f"Could not set up Airflow's database. {log_tail(log)}")
            if database:
                self._remember(database)
            _write(self.database_folder / "prepared", "")

    def _move_sqlite(self) -> None:
        if (folder := self.database_folder) != self.root and not folder.exists():
            folder.mkdir(mode=0o700, parents=True)
            for file in self.root.glob(f"{SQLITE_FILE}*"):
                shutil.move(file, folder)

    def _remember(self, database: dict[str, str]) -> None:
        config = self._configuration()
        for key in config.options("database") if config.has_section("database") else ():
            if _names_database(key):
                config.remove_option("database", key)
        keys = {name.rpartition("__")[2].lower(): value for name, value in database.items()}
        self._save_configuration(config, {"database": dict(keys)})


def log_tail(log: Path) -> str:
    """The last lines of a log, for an error message."""
    lines = log.read_text(errors="replace").strip().splitlines()[-6:]
    return f"{log} ends:\n" + "\n".join(lines)
