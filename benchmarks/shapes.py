"""Core builds of one dump's comments, rewritten into shapes that could trip a stage up."""

import bz2
import lzma
import shutil
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import builds
import msgspec

from subsim.ingest.decoding import unpack, whole_lines
from subsim.periods import month_name, month_number

Row = dict[str, Any]
Shape = Callable[[int, Row], Iterator[tuple[str, Row]]]  # the files that the nth row goes to
ONE = "RC_2019-10.zst"
OPEN = {
    ".zst": partial(zstd.open, level=1),
    ".bz2": bz2.open,
    ".xz": partial(lzma.open, preset=0),
}


def in_months(months: int, last: str = "2022-12") -> Shape:
    def shape(n: int, row: Row) -> Iterator[tuple[str, Row]]:
        month = month_name(month_number(last) - n % months)
        start = int(datetime.fromisoformat(f"{month}-01T00:00Z").timestamp())
        yield f"RC_{month}.zst", row | {"created_utc": start + n * 7919 % (28 * 86_400)}

    return shape


def changed(change: Callable[[int, Row], Row], name: str = ONE) -> Shape:
    return lambda n, row: iter([(name, row | change(n, row))])


def overlapping(n: int, row: Row) -> Iterator[tuple[str, Row]]:
    yield ONE, row
    yield "everything_comments.zst", row


SHAPES: dict[str, Shape] = {
    "one-file": changed(lambda n, row: {}),
    "200-months": in_months(200),
    "half-in-one": changed(lambda n, row: {"subreddit": "giant"} if n % 2 else {}),
    "bot-everywhere": changed(lambda n, row: {"author": "busybot"} if n % 4 == 0 else {}),
    "78-fields": changed(lambda n, row: {f"field_{i}": [None, i] for i in range(len(row), 78)}),
    "string-times": changed(lambda n, row: {"created_utc": str(row["created_utc"])}),
    "bz2": changed(lambda n, row: {}, "RC_2019-10.bz2"),
    "xz": changed(lambda n, row: {}, "RC_2019-10.xz"),
    "overlap": overlapping,
}


def rewrite(dumps: Path, shape: Shape, folder: Path) -> Path:
    """Write the comments of the first dump into `folder`."""
    folder.mkdir()
    with ExitStack() as opened:
        source, files = opened.enter_context(min(dumps.glob("RC_*.zst")).open("rb")), {}
        blocks = whole_lines(unpack(source, ".zst"))
        for n, line in enumerate(line for block in blocks for line in block.splitlines()):
            for name, row in shape(n, msgspec.json.decode(line)):
                if name not in files:
                    files[name] = opened.enter_context(OPEN[Path(name).suffix](folder / name, "wb"))
                files[name].write(msgspec.json.encode(row) + b"\n")
    return folder


def build(name: str, dumps: Path, scratch: Path) -> None:
    folder = rewrite(dumps, SHAPES[name], scratch / name)
    builds.build(folder, scratch / "build", builds.CORE)
    shutil.rmtree(folder)
    shutil.rmtree(scratch / "build")


def refresh(dumps: Path, scratch: Path) -> None:
    """A 25th month against a 3rd, each as large as the first dump, with every default.

    The phrase list is kept, as it is in a large home. The 25th month is the dearest kind, one
    that rewrites the running sums.
    """
    arrived, home, seconds = scratch / "arrived", scratch / "refreshed", {}
    arrived.mkdir()
    for n in range(1, 26):
        month = in_months(1, month_name(month_number("2019-12") + n))
        rewrite(dumps, month, arrived / str(n))
        if n in (2, 3, 24, 25):
            print(f"-- {n} months")
            flags = ["--phrases-from=latest"] * (n > 2)
            seconds[n] = builds.build(arrived, home, flags)["wall"]
    print(f"The 25th month takes {seconds[25] / seconds[3]:.2f} times as long as the 3rd")
    shutil.rmtree(home)
    shutil.rmtree(arrived)


def wide(dumps: Path, scratch: Path) -> None:
    """The top 100 among 100,000 subreddits: the largest, each cut into as many as it takes."""

    def spread(n: int, row: Row) -> Row:
        return {"subreddit": f"{row['subreddit']}_{n % 16}"}

    folder = rewrite(dumps, changed(spread), scratch / "wide")
    flags = [*builds.CORE, "--top-n=100000", "--matrices=none"]
    print(builds.build(folder, scratch / "build", flags)["done"]["tfidf"])
    shutil.rmtree(scratch / "build")
