"""Whole builds through the command, from a cold start and an empty home to a checked release."""

import contextlib
import json
import re
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from compression import zstd
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from timing import timed

SUBSIM = Path(sys.executable).with_name("subsim")
CORE_SETTINGS = {
    "measures": "term,author,author_tf",
    "min_comments": "1",
    "weekly": "no",
    "analysis": "no",
}
CORE = [
    f"--no-{name}" if value == "no" else f"--{name.replace('_', '-')}={value}"
    for name, value in CORE_SETTINGS.items()
]


def plain_word_count(dumps: Path) -> float:
    """Seconds for the standard library to count words by subreddit on one core: the baseline."""
    started, long = time.perf_counter(), {zstd.DecompressionParameter.window_log_max: 31}
    for path in dumps.glob("RC_*.zst"):
        words: dict[str, Counter[str]] = defaultdict(Counter)
        with zstd.open(path, "rt", options=long) as lines:
            for line in lines:
                row = json.loads(line)
                words[row["subreddit"]].update(re.findall(r"\w+", row["body"].lower()))
    return time.perf_counter() - started


class Use(NamedTuple):
    at: float
    memory: int  # resident, in all of a command's processes
    disk: int  # more than when it started


def watch(command: list[object], log: Path) -> list[Use]:
    """Run it, noting five times a second what it uses."""
    samples, before = [], shutil.disk_usage(log.parent).used
    with log.open("w") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                memory = sum(each.memory_info().rss for each in family)
                disk = shutil.disk_usage(log.parent).used - before
                samples.append(Use(time.time(), memory, disk))
            time.sleep(0.2)
    assert process.returncode == 0
    return samples


def _peaks(samples: list[Use]) -> str:
    memory = max((use.memory for use in samples), default=0)
    disk = max((use.disk for use in samples), default=0)
    return f"{memory / 2**30:6.2f} GiB of memory {disk / 1e9:6.1f} GB of disk"


def build(dumps: Path, home: Path, flags: list[str]) -> dict[str, Any]:
    """Print what it took. Return its summary, with its seconds by the clock as `wall`."""
    log = home.with_suffix(".json")
    command = [SUBSIM, "build", dumps, "--home", home, "--json", *flags]
    started = time.time()
    seconds, samples = timed(watch, command, log)
    summary = json.loads(log.read_text())
    for stage, ended in summary["ended"].items():
        during = [use for use in samples if started <= use.at <= ended]
        print(f"{stage:<18}{ended - started:8.1f} s {_peaks(during)}")
        started = ended
    print(f"{'total':<18}{seconds:8.1f} s {_peaks(samples)}, {summary['comments_held']:,} comments")
    for folder in [home / "store/sources", *home.glob("store/derived/*"), home / "published"]:
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        print(f"  {folder.name:<18}{size / 1e6:8,.0f} MB")
    again = timed(lambda: subprocess.run(command, check=True, capture_output=True))[0]
    print(f"rerun with nothing new: {again:.2f} s", flush=True)
    return summary | {"wall": seconds}


@cache
def core_seconds(dumps: Path, scratch: Path) -> float:
    print("-- the core build")
    seconds = build(dumps, scratch / "core", CORE)["wall"]
    shutil.rmtree(scratch / "core")
    return seconds


def baseline(dumps: Path, scratch: Path) -> None:
    seconds, plain = core_seconds(dumps, scratch), plain_word_count(dumps)
    print(f"plain word count: {plain:.1f} s; the core build takes {seconds / plain:.2f} of that")
