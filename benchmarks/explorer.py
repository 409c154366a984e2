"""How fast the explorer's pages and `subsim similar` answer on a large release.

    python benchmarks/explorer.py OUTPUT

If OUTPUT holds no release, one of random numbers is written there first, laid out as a build lays
one out: 10,000 subreddits and 700 weeks. That takes about 5 GB; --weeks makes it smaller.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import time
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import feather

import subsim
from subsim.hashing.keys import parts_for
from subsim.periods import month_of, months_between
from subsim.release import layout
from subsim.release.candidate import Provenance
from subsim.release.contracts import WEEKLY_MEASURES
from subsim.release.parquet import ROW_GROUP, SORTED_BY, SORTED_ROW_GROUP, writer_options
from subsim.release.verdict import Verdict
from subsim.runtime.tasks import TaskSizes
from subsim.settings import SHAPING, Settings

SUBSIM = Path(sys.executable).with_name("subsim")
SUBREDDITS, LEFT_OUT, WEEKLY_TOP_N, TOP_K, CLUSTERS = 10_000, 200_000, 2_000, 100, 150
VOCABULARY, FILES, DIMENSIONS, ENTRIES = 200_000, 8, 200, TaskSizes().entries
MEASURES = sorted(Settings().measures)
MATRICES = ["term", "author", "author_tf", "wang"]
FIRST_WEEK = date(2010, 1, 4)
rng = np.random.default_rng(0)


def made_up_words(count: int) -> list[str]:
    syllables = np.array([a + b for a in "bcdfghklmnprstvz" for b in "aeiou"])
    words = {"".join(row) for row in syllables[rng.integers(80, size=(2 * count, 4))]}
    return sorted(rng.choice(sorted(words), count, replace=False).tolist())


def ranked_lists(names: pa.Array, owners: np.ndarray, measures: list[str]) -> pa.Table:
    """TOP_K neighbours for each owner and measure, sorted as a release sorts them."""
    subreddit = np.tile(np.repeat(owners, TOP_K), len(measures))
    rank = np.tile(np.arange(1, TOP_K + 1, dtype=np.int32), len(owners) * len(measures))
    return pa.table(
        {
            "measure": pa.array(np.repeat(measures, len(owners) * TOP_K)),
            "subreddit": names.take(subreddit),
            "neighbor": names.take((subreddit + rank * 7) % len(names)),
            "rank": rank,
            "score": 1 / (rank + rng.random(len(rank))),
        }
    )


def tables(names: pa.Array, others: list[str], weeks: int):
    """Yields (table, rows of one file)."""
    size_rank = rng.permutation(SUBREDDITS) + 1
    included = {"subreddit": names, "comments_rank": size_rank, "included": [True] * SUBREDDITS}
    included |= {"excluded_reason": pa.nulls(SUBREDDITS, pa.string())}
    rest = {"subreddit": others, "comments_rank": SUBREDDITS + 1 + np.arange(LEFT_OUT)}
    rest |= {"included": [False] * LEFT_OUT, "excluded_reason": ["below_top_n"] * LEFT_OUT}
    seen = pa.concat_tables([pa.table(included), pa.table(rest)]).sort_by("subreddit")
    sizes = 10_000_000 // seen["comments_rank"].to_numpy()
    facts = {"n_comments": sizes, "n_authors": sizes // 5, "nsfw": rng.random(len(seen)) < 0.05}
    facts["adult"] = facts["nsfw"]
    yield "subreddits", pa.table({name: seen[name] for name in seen.column_names} | facts)

    terms = pa.array(made_up_words(VOCABULARY))
    for owners in np.array_split(np.arange(SUBREDDITS), FILES):
        lists = ranked_lists(names, owners, MEASURES)
        lists = lists.append_column("shared_authors", [rng.integers(3, 99, len(lists))])
        yield "neighbors", lists.append_column("lift", [1 + 9 * rng.random(len(lists))])
        # The largest subreddit has every term, and the smallest a few hundred.
        lengths = (VOCABULARY / size_rank[owners] ** 0.67).astype(int)
        used = np.concatenate([rng.choice(VOCABULARY, length, False) for length in lengths])
        vectors = {"subreddit": names.take(np.repeat(owners, lengths)), "term": terms.take(used)}
        vectors |= {name: rng.random(len(used)) for name in ("relative_tf", "idf", "tf_idf")}
        yield (
            "tfidf_terms",
            pa.table(vectors | dict.fromkeys(["tf", "speakers"], rng.integers(1, 99, len(used)))),
        )
        top = ranked_lists(names, owners, ["term"]).select(["subreddit", "rank", "score"])
        top = top.append_column("term", terms.take(used[: len(top)]))
        yield "top_terms", top.filter(pc.field("rank") <= 50)
        by_term = pa.table({name: vectors[name] for name in ("term", "subreddit")}).sort_by("term")
        by_term = by_term.append_column("speakers", [rng.integers(2, 99, len(by_term))])
        yield "term_speakers", by_term.append_column("all_speakers", pa.repeat(500, len(by_term)))
    yield (
        "phrases",
        pa.table(
            {
                "count": rng.integers(9, 99, 50_000),
                "phrase": [f"{word} {word}s" for word in terms[:50_000].to_pylist()],
            }
        ),
    )

    for measure in ("author_lsa", "term_lsa"):
        values = rng.normal(size=(SUBREDDITS, DIMENSIONS)).astype(np.float32)
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        rows = {"measure": [measure] * SUBREDDITS, "subreddit": names, "vector": list(values)}
        yield "embeddings", pa.table(rows)
    cluster = rng.integers(CLUSTERS, size=SUBREDDITS)
    labels = pa.array([", ".join(made_up_words(3)) for _ in range(CLUSTERS)]).take(cluster)
    yield "clusters", pa.table({"subreddit": names, "cluster": cluster, "label": labels})
    x, y = rng.uniform(-30, 30, (2, CLUSTERS))[:, cluster] + rng.normal(size=(2, SUBREDDITS))
    yield "map", pa.table({"subreddit": names, "x": x, "y": y})

    largest = names.filter(size_rank <= WEEKLY_TOP_N)
    mondays = [FIRST_WEEK + timedelta(weeks=number) for number in range(weeks)]
    for _, group in groupby(mondays, lambda monday: monday.year):
        year = pa.array(group)
        size = WEEKLY_TOP_N * len(year)
        owner, week = np.divmod(np.arange(size), len(year))
        rows = {"week": year.take(week), "subreddit": largest.take(owner)}
        rows |= {"n_comments": rng.poisson(50, size), "partial": rng.random(size) < 0.02}
        rows |= {f"density_{name}": rng.gamma(99, 1, size) for name in WEEKLY_MEASURES}
        yield "weekly_subreddits", pa.table(rows)
        a_week = TOP_K * len(WEEKLY_MEASURES)
        for owners in np.array_split(np.arange(WEEKLY_TOP_N), parts_for(size * a_week, ENTRIES)):
            lists = ranked_lists(largest, owners, sorted(WEEKLY_MEASURES)).sort_by("subreddit")
            owner, week, place = np.indices((len(owners), len(year), a_week)).reshape(3, -1)
            lists = lists.take(owner * a_week + place).drop_columns("score")
            lists = lists.append_column("score", [rng.random(len(lists)).round(9)])
            yield "weekly_neighbors", lists.add_column(0, "week", year.take(week))


def write_release(output: Path, weeks: int) -> None:
    last_day = FIRST_WEEK + timedelta(weeks=weeks)
    months = months_between(month_of(FIRST_WEEK), month_of(last_day))
    provenance = Provenance(
        fingerprint="0" * 64,
        code_version=subsim.__version__,
        synthetic=True,
        settings=Settings().model_dump(mode="json", include=set(SHAPING)) | {"measures": MEASURES},
        inputs=[],
        first_day=FIRST_WEEK,
        last_day=last_day,
        months=[{"month": month, "n_comments": 10**6, "complete": True} for month in months],
        phrase_list={},
        empty_measures={},
        dimsum_recall={},
        names_not_found=[],
    )
    folder = layout.release_folder(output, layout.release_id(provenance))
    words = rng.permutation(made_up_words(SUBREDDITS + LEFT_OUT)).tolist()
    names, counts = sorted(words[:SUBREDDITS]), {}
    for number, (table, rows) in enumerate(tables(pa.array(names), words[SUBREDDITS:], weeks)):
        path = layout.table_folder(folder, table) / f"{number:05}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        if sorted_by := {"weekly": "subreddit", "term": "term"}.get(table.split("_")[0]):
            rows = rows.replace_schema_metadata({SORTED_BY: sorted_by})
        pq.write_table(
            rows,
            path,
            SORTED_ROW_GROUP if sorted_by else ROW_GROUP,
            **writer_options(table, rows.column_names),
        )
        counts[table] = counts.get(table, 0) + len(rows)
    (folder / layout.MATRICES).mkdir()
    for measure in MATRICES:
        columns = {name: rng.random(SUBREDDITS, np.float32) for name in names}
        matrix = pa.table({layout.NAME_COLUMN: names} | columns)
        feather.write_feather(
            matrix, layout.matrix_file(folder, measure), "uncompressed", chunksize=1000
        )
    (folder / layout.QUALITY_CHECKS).parent.mkdir()
    (folder / layout.QUALITY_CHECKS).write_text(Verdict(checks=[]).model_dump_json())
    manifest = layout.Manifest(
        id=folder.name, provenance=provenance, rows=counts, matrices=MATRICES, files={}
    )
    (folder / layout.MANIFEST).write_text(manifest.model_dump_json())
    (output / "latest").symlink_to(folder.relative_to(output))


def timed(action, *arguments) -> float:
    start = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - start)


def fetch(client: httpx.Client, path: str) -> None:
    client.get(path, follow_redirects=True).raise_for_status()


def summary(times: list[float]) -> dict[str, float]:
    """In ms. The first call, which fills caches, counts in the percentiles too."""
    p95 = np.percentile(times, 95)
    return {"first": times[0], "median": statistics.median(times), "p95": p95, "max": max(times)}


def measure(output: Path, requests: int) -> dict:
    release = subsim.open_release(output)
    names = list(release.included)
    # People mostly look at large subreddits, which cost most: half are from the top twentieth.
    pick = random.Random(0)
    asked = [
        pick.choice(names[: len(names) // 20 + 1] if n % 2 else names) for n in range(requests)
    ]
    pairs = [(a, next(iter(release.neighbors(a)["neighbor"]), None)) for a in asked]
    pairs = [(a, b or names[names.index(a) - 1]) for a, b in pairs]
    routes = {
        "home": ["/"] * requests,
        "type-ahead": [f"/api/suggest?q={name[1 : 2 + n % 7]}" for n, name in enumerate(asked)],
        "subreddit": [f"/r/{name}" for name in asked],
        "pair": [f"/r/{a}/vs/{b}" for a, b in pairs],
        "topic": [f"/search?q={' '.join(release.top_terms(name)[:2])}" for name in asked],
        "group": [f"/search?q={','.join(asked[n : n + 5])}" for n in range(requests)],
        "map panel": [f"/r/{name}/neighbors.json" for name in asked],
        "map page": ["/map"] * requests,
        "map points": ["/api/map.json"] * requests,
        "releases": ["/releases"] * requests,
    }
    if "weekly_neighbors" in release.tables:
        large = names[: min(len(names), WEEKLY_TOP_N)]  # which are in every week
        weekly_pairs = [pick.sample(large, 2) for _ in range(requests)]
        routes["subreddit's weeks"] = [f"/api/weeks?subreddit={a}" for a, _ in weekly_pairs]
        routes["pair's weeks"] = [f"/api/weeks?subreddit={a}&neighbor={b}" for a, b in weekly_pairs]

    results = {}
    command, private = [SUBSIM, "explore", "--output", output, "--port", "0"], 0.0
    for route, paths in routes.items():  # each on a new server, so that its first time is a first
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://\S+", server.stdout.readline())[0]
                with httpx.Client(base_url=address, timeout=None, trust_env=False) as client:
                    results[route] = summary([timed(fetch, client, path) for path in paths])
                # Mapped files count as shared memory, which the system takes back when it must.
                memory = psutil.Process(server.pid).memory_info()
                private = max(private, (memory.rss - getattr(memory, "shared", 0)) / 2**20)
            finally:
                server.terminate()

    def run(*words: str) -> None:
        subprocess.run([SUBSIM, *words, "--output", output], check=True, stdout=subprocess.DEVNULL)

    results["subsim similar"] = summary([timed(run, "similar", name) for name in asked[:10]])
    results["subsim explain"] = summary([timed(run, "explain", *pair) for pair in pairs[:10]])
    return {"release": release.id, "subreddits": len(names), "server_mib": private, "ms": results}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("output", type=Path)
    parser.add_argument("--weeks", type=int, default=700)
    parser.add_argument("--requests", type=int, default=200, help="for each kind of page")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    if not (given.output / layout.RELEASES).exists():
        write_release(given.output, given.weeks)
    found = measure(given.output, given.requests)
    if given.json:
        return print(json.dumps(found, indent=2))
    print(f"Release {found['release']}: {found['subreddits']:,} subreddits")
    print(f"{'ms':20}{'first':>9}{'median':>9}{'p95':>9}{'max':>9}")
    for route, figures in found["ms"].items():
        print(f"{route:20}" + "".join(f"{figure:9,.0f}" for figure in figures.values()))
    print(f"The server's private memory, at most: {found['server_mib']:,.0f} MiB")


if __name__ == "__main__":
    main()
