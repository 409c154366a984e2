"""Small seeded corpora, and building them without a JVM."""

import json
import random
from compression import zstd
from datetime import UTC, datetime

import pyarrow.parquet as pq

from subsim import pipeline
from subsim.runtime.tasks import TaskSizes, run_here
from subsim.settings import load_settings
from subsim.store.plan import Request

TINY = TaskSizes(text_bytes=12_000, ids=300, entries=700, row_block_cells=40, matrix_cells=60)
SUBREDDITS = ["Alpha", "beta", "NaN", "null", "reddit.com", "2007scape", "t:2000s", "ukraine"]
SUBREDDITS += ["gamma", "delta", "u_someone"]
WORDS = [a + b for a in ("ka", "lo", "mi", "ру", "té") for b in "bdfgklmnprst"]
PHRASES = ["new york", "new york city", "york city hall", "state of the art", "of the", "kab lod"]


def seconds(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


def comment(id, subreddit="alpha", body="hello", author="ann", time="2019-10-15", **more):
    row = {"id": id, "subreddit": subreddit, "author": author, "body": body}
    return row | {"created_utc": seconds(time)} | more


def generate(seed, n=900, start="2019-11-20", end="2020-01-12"):
    """Comments in plain words, with sentences ended by ". ", so that splitting is obvious."""
    rng = random.Random(seed)

    def sentence(topic):
        own = WORDS[5 * topic : 5 * topic + 14]
        pools = rng.choices([own, WORDS, ["the", "of", "a"], PHRASES], [5, 1, 2, 1], k=6)
        return " ".join(rng.choice(pool) for pool in pools[: rng.randint(1, 6)])

    rows = []
    for number in range(n):
        topic = int(len(SUBREDDITS) * rng.random() ** 1.6)
        author = rng.choices(
            [f"User{(4 * topic + int(25 * rng.random() ** 2)) % 50}", "[deleted]", "AutoModerator"],
            [20, 2, 1],
        )[0]
        body = ". ".join(sentence(topic) for _ in range(rng.randint(1, 3)))
        row = comment(f"s{seed}n{number}", SUBREDDITS[topic], body, author)
        row["created_utc"] = rng.randrange(seconds(start), seconds(end))
        rows.append(row | ({"body": "[removed]"} if rng.random() < 0.05 else {}))
    return rows


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(zstd.compress(lines(rows)) if path.suffix == ".zst" else lines(rows))
    return path


def write_months(folder, rows):
    months = {}
    for row in rows:
        months.setdefault(f"{datetime.fromtimestamp(row['created_utc'], UTC):%Y-%m}", []).append(
            row
        )
    for month, its_rows in months.items():
        write(folder / f"RC_{month}.zst", its_rows)
    return folder


class Built:
    """A run of the pipeline. `jobs` has the number of tasks in each job that it ran."""

    def __init__(
        self, home, *paths, sizes=None, spark=False, until="publish", origin="command", **settings
    ):
        self.settings = load_settings(home=home, **settings)
        self.jobs = {}
        request = Request(paths, origin, for_release=until != "ingest", sizes=sizes or TaskSizes())
        self.summary = pipeline.run(
            self.settings, request, until, runner=None if spark else self.run
        )
        self.release = self.summary.release

    def run(self, label, tasks):
        if tasks:
            self.jobs[label] = self.jobs.get(label, 0) + len(tasks)
        return run_here(label, tasks)

    def table(self, name):
        return pq.read_table(self.release.path / "data" / name).to_pylist()

    @property
    def provenance(self):
        return json.loads((self.release.path / "manifest.json").read_text())["provenance"]
