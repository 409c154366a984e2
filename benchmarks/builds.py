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
from typing import Any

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


def watch(command: list[object], log: Path) -> list[tuple[float, int]]:
    """Run it, noting five times a second the resident memory of all its processes."""
    samples = []
    with log.open("w") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                samples.append((time.time(), sum(p.memory_info().rss for p in family)))
            time.sleep(0.2)
    assert process.returncode == 0
    return samples


def build(dumps: Path, home: Path, flags: list[str]) -> dict[str, Any]:
    """Print what it took. Return its summary, with its seconds by the clock as `wall`."""
    log = home.with_suffix(".json")
    command = [SUBSIM, "build", dumps, "--home", home, "--json", *flags]
    started = time.time()
    seconds, samples = timed(watch, command, log)
    summary = json.loads(log.read_text())
    for stage, ended in summary["ended"].items():
        peak = max((size for at, size in samples if started <= at <= ended), default=0)
        print(f"{stage:<18}{ended - started:8.1f} s {peak / 2**30:6.2f} GiB")
        started = ended
    peak = max(size for _, size in samples) / 2**30
    print(f"{'total':<18}{seconds:8.1f} s {peak:6.2f} GiB, {summary['comments_held']:,} comments")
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
