"""The reader-only install, in an environment of its own and with nothing on PATH."""

import re
import shutil
import sys
import tomllib
from pathlib import Path

import httpx

from subsim.cli import READER_COMMANDS

CHECKOUT = Path(__file__).parents[2]
USE_THE_API = """
import importlib.util, sys, subsim
assert not any(map(importlib.util.find_spec, ["airflow", "pyspark", "numba", "polars"]))
release = subsim.open_release(sys.argv[1])
release.table("subreddits"), release.matrix("term"), release.weekly("python")
release.embeddings(), release.graph(), release.explain("python", "rust")
print(*release.neighbors("python").neighbor)
"""


def dependencies(folder):
    return set(tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"])


def test_its_dependencies_are_some_of_the_whole_installs():
    assert dependencies(CHECKOUT / "reader") < dependencies(CHECKOUT)


def test_it_is_small_and_reads_a_release(operator, sample_output):
    newest = shutil.which("python3.15") or sys.executable
    prefix = operator.install(CHECKOUT / "reader", newest, "--compile-bytecode")
    assert sum(path.lstat().st_size for path in prefix.glob("lib/**/*")) < 600e6
    bare = {"PATH": "", "JAVA_HOME": "", "SUBSIM_OUTPUT": str(sample_output)}
    subsim = prefix / "bin/subsim"

    said = operator.run([prefix / "bin/python", "-c", USE_THE_API, sample_output], **bare)
    assert "rust" in said.split()
    commands = {
        "similar python": "r/rust",
        "explain python rust": "They share",
        "recommend python cooking": "r/baking",
        "about compiler": "r/rust",
        "axis python:rust": "Most like r/rust",
        "export --site site --zip release.zip --csv tables": "Wrote the site",
        "releases": "latest",
        "verify": "every file matches",
        "diff latest latest": "Both are the same release",
    }
    assert {command.split()[0] for command in commands} | {"explore"} == set(READER_COMMANDS)
    for command, expected in commands.items():
        assert expected in operator.run([subsim, *command.split()], **bare)
    server = operator.start([subsim, "explore", "--port", "0"], **bare)
    site = operator.until(lambda: re.search(r"http://\S+/", server.said()), [server])[0]
    for page in ("", "r/python", "r/python/vs/rust", "map", "releases"):
        assert httpx.get(site + page, trust_env=False, timeout=60).status_code == 200
    assert "uninstall subsim-reader and install subsim" in operator.run([subsim, "up"], 1, **bare)
    assert not operator.home.exists()
