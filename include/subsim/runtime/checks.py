"""What a run needs of its machine. Runs and `subsim doctor` make the same checks.

Each check returns what it found, or raises an error that says how to mend the fault.
"""

import fcntl
import os
import platform
import re
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from subsim.errors import SubsimError, TransientError, raise_if_transient
from subsim.messages import counted, printable
from subsim.runtime import machine, spark_setup
from subsim.settings import Settings, watched_folder

Checks = Mapping[str, Callable[[Settings], str]]

JAVA_VERSION = 17
OPEN_FILES = 512  # Spark's JVM keeps over 250 jars open
CONNECT_SECONDS = 5


def require(checks: Checks, settings: Settings) -> None:
    for check in checks.values():
        check(settings)


@contextmanager
def _trying(action: str, folder: Path, advice: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise_if_transient(error, folder)
        raise SubsimError(f"Cannot {action} {folder}: {error.strerror}. {advice}") from None


@contextmanager
def trial_folder(folder: Path, setting: str) -> Iterator[Path]:
    """A temporary folder on the disk of `folder`, once that has taken a file and a lock."""
    try:
        str(folder).encode()
    except UnicodeEncodeError:
        raise SubsimError(
            f"The path {printable(str(folder))} is not valid {sys.getfilesystemencoding()}. "
            "Rename the folder, or use the locale that it was named in, such as LC_ALL=C.UTF-8."
        ) from None
    advice = f"Make it a writable folder with free space, or choose another `{setting}`."
    with (
        _trying("write to", folder, advice),
        tempfile.TemporaryDirectory(prefix=".trial", dir=machine.nearest_existing(folder)) as name,
    ):
        Path(name, "file").write_bytes(bytes(4096))
        advice = f"Mount it with locking on, or choose another `{setting}`."
        with _trying("lock a file in", folder, advice), Path(name, "file").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
        yield Path(name)


def _room(folder: Path) -> str:
    return f"{folder}, with {machine.free_space(folder) / 1e9:,.1f} GB free"


def home(settings: Settings) -> str:
    with trial_folder(settings.home, "home"):
        return _room(settings.home)


def output(settings: Settings) -> str:
    advice = "`latest` is one, so choose an `output` on a file system that has them."
    with (
        trial_folder(settings.output, "output") as trial,
        _trying("make a symbolic link in", settings.output, advice),
    ):
        (trial / "link").symlink_to("file")
    return _room(settings.output)


def memory(settings: Settings) -> str:
    machine.require_memory(0)
    has = f"{counted(machine.cores(), 'core')} and {machine.memory() / machine.GIB:.1f} GiB"
    return f"{has}, for {counted(machine.tasks_at_once(), 'task')} at once"


def open_files(settings: Settings) -> str:
    """This also raises the soft limit, which a process may do for itself and its children."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = min(limit for limit in (hard, 8 * OPEN_FILES) if limit != resource.RLIM_INFINITY)
    if allowed < OPEN_FILES:
        raise SubsimError(
            f"A process may have only {hard} files open (ulimit -n), and Spark needs {OPEN_FILES}. "
            "Start a shell without that limit, or have the hard limit raised."
        )
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    return f"{max(soft, allowed):,} at once"


def java(settings: Settings) -> str:
    needed, named = f"Spark needs Java {JAVA_VERSION} or later", os.environ.get("JAVA_HOME")
    program = shutil.which(Path(named, "bin", "java") if named else "java")
    advice = "Correct or unset JAVA_HOME." if named else "Install it, or set JAVA_HOME."
    if not program:
        missing = f"JAVA_HOME is {named}, which has no bin/java" if named else "none is on PATH"
        raise SubsimError(f"{needed}, and {missing}. {advice}")
    said = subprocess.run([program, "-version"], capture_output=True, text=True, errors="replace")
    if not (found := re.search(r'version "(?:1\.)?(\d+)', said.stderr)):
        raise SubsimError(f"{program} does not start: {' '.join(said.stderr.split())} {advice}")
    if int(found[1]) < JAVA_VERSION:
        raise SubsimError(f"{needed}, and {program} is Java {found[1]}. {advice}")
    return f"{found[1]}, at {program}"


def spark(settings: Settings) -> str:
    ours, client = version("pyspark"), version("pyspark-client")
    if ours != client:
        raise SubsimError(
            f"pyspark {ours} and pyspark-client {client} share a folder, so their versions must be "
            "equal. Uninstall both, then install subsim again."
        )
    used = {"SPARK_HOME": str(spark_setup.spark_home()), "PYSPARK_PYTHON": sys.executable}
    other = [name for name in used if Path(os.environ.get(name) or used[name]) != Path(used[name])]
    ignored = "".join(f"; {name}={os.environ[name]} is ignored" for name in other)
    return f"{ours} in {used['SPARK_HOME']}, on Python {platform.python_version()}{ignored}"


def master(settings: Settings) -> str:
    if not re.fullmatch(
        r"local((-cluster)?\[.+])?|yarn|k8s://.+|spark://[^/]+:\d+", settings.master
    ):
        raise SubsimError(
            f"{settings.master!r} is not a Spark master. Write one such as spark://host:7077, or "
            "local[4] for four cores of this machine."
        )
    if standalone := re.fullmatch(r"spark://([^,]+):(\d+)", settings.master):
        try:
            address = standalone[1].strip("[]"), int(standalone[2])
            socket.create_connection(address, CONNECT_SECONDS).close()
        except (OSError, OverflowError) as error:
            raise TransientError(
                f"No Spark master answers at {settings.master}: {error}. Start it, or correct the "
                "address."
            ) from None
    return settings.master


def dumps(settings: Settings) -> str:
    if not watched_folder(settings):
        return f"{settings.dumps}, which is made when it is needed"
    with _trying("read", settings.dumps, "Check the path, and that this user may read it."):
        os.scandir(settings.dumps).close()
    return str(settings.dumps)


def compiled_code(settings: Settings) -> str:
    from subsim.hashing.keys import compiled

    if cache := compiled(compiled_code).stats.cache_path:
        return f"kept in {cache}"
    return "compiled again by each run, which is slower. Set NUMBA_CACHE_DIR to a writable folder"


SPARK: Checks = {
    "Machine": memory,
    "Open files": open_files,
    "Java": java,
    "Spark": spark,
    "Master": master,
}
ALL: Checks = {"Home": home, "Dumps": dumps, "Output": output, **SPARK, "Kernels": compiled_code}
