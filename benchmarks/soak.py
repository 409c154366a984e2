"""Kill builds at random moments, and check that nothing is lost or wrong afterwards.

python benchmarks/soak.py --kills 100
"""

import argparse
import contextlib
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path

import psutil

from subsim import pipeline
from subsim.release.layout import read_manifest
from subsim.release.publishing.integrity import verify
from subsim.runtime.tasks import run_here
from subsim.sample import write_sample
from subsim.settings import load_settings
from subsim.store.plan import Request

SUBSIM = Path(sys.executable).with_name("subsim")
VICTIMS = ("driver", "everything", "jvm", "worker")


class Build:
    """A `subsim build` on Spark, whose processes can be told by a mark in their environment."""

    def __init__(self, dumps: Path, home: Path) -> None:
        self.mark = uuid.uuid4().hex
        self.process = subprocess.Popen(
            [SUBSIM, "build", dumps, "--home", home, "--master", "local[*]"],
            env=os.environ | {"SOAK_MARK": self.mark},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def processes(self) -> list[psutil.Process]:
        everyone = psutil.process_iter(["environ"])
        return [p for p in everyone if (p.info["environ"] or {}).get("SOAK_MARK") == self.mark]

    def running(self) -> bool:
        return self.process.poll() is None

    def kill(self, victim: str) -> bool:
        found = self.processes()
        with contextlib.suppress(psutil.NoSuchProcess):
            python = [p for p in found if "subsim.runtime.worker" in p.cmdline()]
            found = {
                "driver": [p for p in found if p.pid == self.process.pid],
                "everything": found,
                "jvm": [p for p in found if p.name() == "java"],
                "worker": [p for p in python if p.parent() in python][:1],
            }[victim]
            for process in found:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            return bool(found)
        return False

    def finish(self) -> tuple[int, str]:
        """The exit status and output, once every process of the build has gone."""
        output = self.process.communicate(timeout=900)[0]
        deadline = time.monotonic() + 60
        while left := self.processes():
            assert time.monotonic() < deadline, f"left running: {left}"
            time.sleep(0.2)
        return self.process.returncode, output


def _build_here(dumps: Path, home: Path) -> None:
    pipeline.run(load_settings(home=home), Request((dumps,)), runner=run_here)


class QuickBuild:
    """The same stages in one process with its imports done. With no start-up to wait through,
    every kill falls among the writes."""

    def __init__(self, dumps: Path, home: Path) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(
            ["__main__", "subsim.quality.stage", "subsim.quality.suites"]
        )
        self.process = context.Process(target=_build_here, args=(dumps, home))
        self.process.start()

    def running(self) -> bool:
        return self.process.is_alive()

    def kill(self, victim: str) -> bool:
        self.process.kill()
        return self.finish()[0] == -signal.SIGKILL

    def finish(self) -> tuple[int, str]:
        self.process.join()
        return self.process.exitcode or 0, ""


def complete(dumps: Path, home: Path, start: type[Build | QuickBuild] = Build) -> None:
    status, output = start(dumps, home).finish()
    assert status == 0, output
    assert not (home / "store" / "scratch").exists()
    assert not (home / "published" / ".scratch").exists()


def latest(home: Path) -> tuple[str, object] | None:
    """The id and data of the latest release, which must verify."""
    link = home / "published" / "latest"
    if not link.is_symlink():
        return None
    assert verify(link.resolve()) == []
    manifest = read_manifest(link.resolve()).model_dump()
    data = {k: v for k, v in manifest["files"].items() if k.startswith(("data/", "matrices/"))}
    return manifest["id"], data


def soak(folder: Path, kills: int, seed: int, start: type[Build | QuickBuild]) -> Counter[str]:
    rng, done = random.Random(seed), Counter[str]()
    dumps, base, home = folder / "dumps", folder / "base", folder / "home"
    files = write_sample(dumps, comments=3000)
    shutil.copytree(dumps, folder / "earlier", ignore=lambda *_: [p.name for p in files[-2:]])
    complete(folder / "earlier", base, start)

    def reset(empty: bool) -> None:
        shutil.rmtree(home, ignore_errors=True)
        if not empty:
            shutil.copytree(base, home, symlinks=True)

    undisturbed = {}
    for empty in (True, False):
        reset(empty)
        before, started = latest(home), time.monotonic()
        complete(dumps, home, start)
        undisturbed[empty] = time.monotonic() - started, before, latest(home)

    while sum(done[victim] for victim in VICTIMS) < kills:
        reset(empty := rng.random() < 0.5)
        seconds, before, after = undisturbed[empty]
        # Each try picks up where the last was killed, so that kills fall in every stage.
        for _ in range(6):
            victim = rng.choices(VICTIMS, (3, 4, 1, 1))[0] if start is Build else "everything"
            build, deadline = start(dumps, home), time.monotonic() + seconds * rng.uniform(0.1, 0.8)
            while build.running() and time.monotonic() < deadline:
                time.sleep(0.005)
            done[victim] += build.kill(victim)
            status, _ = build.finish()
            now = latest(home)
            assert now in (before, after)
            if status == 0 or now == after:
                break
        complete(dumps, home, start)
        assert latest(home) == after
        done["rounds"] += 1
        print(dict(done), flush=True)
    return done


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="Without Spark or start-up.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        soak(
            Path(scratch), arguments.kills, arguments.seed, QuickBuild if arguments.quick else Build
        )
    print("Nothing lost, nothing wrong, nothing left behind.")
