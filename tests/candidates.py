"""Small, sound candidates made by hand, and the means to spoil and publish them."""

import hashlib
import math
import secrets
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq

from subsim.quality.stage import check
from subsim.release.candidate import Candidate, Input, MonthCoverage, Provenance
from subsim.release.catalog import read_catalog
from subsim.release.contracts import CONTRACTS, DROPPED
from subsim.release.links import LinkClaim, earlier_releases
from subsim.release.publishing.stage import find_release, publish
from subsim.runtime.tasks import run_here
from subsim.settings import SHAPING, Settings

NAMES = ["2007scape", "cats", "dogs", "nan", "null", "python"]
TERMS = ["apple", "good boy", "purr", "zebra"]
CLEAN = {"adult": False, "adult_source": "inferred"}
WEEKS = [date(2019, 10, 7), date(2019, 10, 14)]


def draft(seed=0, names=NAMES, top_k=100):
    """Tables as lists of files, each a list of rows; and matrices as arrays, by measure."""
    vectors = np.random.default_rng(seed).integers(1, 30, (len(names), 5)).astype(float)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    overlap = vectors @ vectors.T
    matrices = {
        "term": (unit @ unit.T).astype(np.float32),
        "wang": overlap.astype(np.float32),
        "relevancy": (overlap / overlap.diagonal()).astype(np.float32),
    }

    def neighbors(measure, **more):
        rows = []
        for name, scores in zip(names, matrices[measure].tolist(), strict=True):
            others = sorted((-s, n) for n, s in zip(names, scores, strict=True) if n != name)
            rows += [
                dict(measure=measure, subreddit=name, neighbor=other, rank=rank, score=-s, **more)
                for rank, (s, other) in enumerate(others[:top_k], 1)
            ]
        return rows

    def vector_rows(terms):
        weights = {"tf": 2, "relative_tf": 0.5, "idf": math.log(2), "tf_idf": 0.75 * math.log(2)}
        weights["speakers"] = 2
        return [{"subreddit": name, "term": term, **weights} for name in names for term in terms]

    subreddits = [
        {
            "subreddit": name,
            "n_comments": 100,
            "n_authors": 9,
            "comments_rank": rank,
            "included": True,
            **CLEAN,
        }
        for rank, name in enumerate(names, 1)
    ]
    tiny = {"subreddit": "tiny", "n_comments": 1, "n_authors": 1, "comments_rank": len(names) + 1}
    subreddits.append(tiny | CLEAN | {"included": False, "excluded_reason": "nsfw"})
    subreddits = [row | {"n_comments_held": row["n_comments"]} for row in subreddits]
    kept = 100 * len(names) + 1 + 3 + 4
    comments = {column.name: 1 for column in DROPPED} | {
        "source": "RC_2019-10.zst",
        "source_sha256": "c" * 64,
        "kind": "comments",
        "month": "2019-10",
        "lines_read": kept + len(DROPPED),
        "kept": kept,
        "kept_on_profiles": 3,
        "kept_outside_period": 4,
    }
    submissions = comments | {"source_sha256": "d" * 64, "kind": "submissions", "month": None}
    tables = {
        "subreddits": [subreddits],
        "coverage": [[comments, submissions]],
        "phrases": [[{"phrase": "good boy", "count": 12, "pmi": 4.5}]],
        # Split by term, with ranges that overlap: the hard case for the check of keys.
        "tfidf_terms": [vector_rows(TERMS[::2]), vector_rows(TERMS[1::2])],
        "top_terms": [
            [
                {"subreddit": n, "term": "purr", "rank": 1, "score": 0.3, "speakers": 2}
                for n in names
            ]
        ],
        "neighbors": [neighbors(measure, shared_authors=5, lift=1.5) for measure in matrices],
        "weekly_neighbors": [neighbors("term", week=week) for week in WEEKS],
        "weekly_subreddits": [
            [
                {
                    "week": week,
                    "subreddit": name,
                    "n_comments": 20,
                    "partial": False,
                    "n_subreddits": len(names),
                }
                for name in names
            ]
            for week in WEEKS
        ],
    }
    return tables, {measure: matrix_table(cells, names) for measure, cells in matrices.items()}


def matrix_table(cells, names):
    return pa.table({"_subreddit": names, **dict(zip(names, cells.T, strict=True))})


def provenance(seed=0, settings=None, **changes):
    settings = settings or Settings(measures="term,wang,relevancy")
    shaping = settings.model_dump(mode="json", include=set(SHAPING))
    sha256 = hashlib.sha256(str(seed).encode()).hexdigest()
    fields = {
        "fingerprint": hashlib.sha256(f"{seed}{shaping}{changes}".encode()).hexdigest(),
        "code_version": "0.1.0",
        "synthetic": False,
        "settings": shaping,
        "inputs": [Input(name="RC_2019-10.zst", sha256=sha256, bytes=1, kind="comments")],
        "first_day": date(2019, 10, 1),
        "last_day": date(2019, 10, 31),
        "months": [MonthCoverage(month="2019-10", n_comments=601, complete=True)],
        "phrase_list": {"id": "a1", "min_count": 10},
        "empty_measures": {},
        "dimsum_recall": {},
        "names_not_found": [],
    }
    return Provenance(**fields | changes)


def written(store: Path, about, tables, matrices):
    """A file may be given as rows, as an Arrow table, or as its bytes."""
    folder = store / about.fingerprint
    folder.mkdir(parents=True, exist_ok=True)
    files = {name: [] for name in tables}
    for name, parts in tables.items():
        for number, part in enumerate(parts):
            files[name].append(path := folder / f"{name}-{number}.parquet")
            if isinstance(part, list):
                part = pa.Table.from_pylist(part, CONTRACTS[name].schema)
            path.write_bytes(part) if isinstance(part, bytes) else pq.write_table(part, path)
    for measure, matrix in matrices.items():
        if isinstance(matrix, bytes):
            (folder / measure).write_bytes(matrix)
        else:
            feather.write_feather(matrix, folder / measure, "uncompressed", chunksize=4)
    return Candidate(about, files, {measure: folder / measure for measure in matrices})


def settings_for(folder: Path, **given):
    places = {"home": folder / "private-home", "output": folder / "shared" / "out"}
    return Settings(**places | {"measures": "term,wang,relevancy"} | given)


def claim(link="latest", origin="command", revision=1, home="ours", **more):
    return LinkClaim(link, origin, home, revision, **more)


def release(folder, seed=0, origin="command", revision=1, drafted=None, about=None, **given):
    """Check and publish the candidate of this seed under `folder`, with the given settings."""
    settings = settings_for(folder, **given)
    about = provenance(seed, settings, **about or {})
    output, its_claim = settings.output, claim(settings.name, origin, revision)
    checked = None
    if not find_release(output, about.fingerprint, its_claim):
        tables, matrices = drafted or draft(seed, top_k=settings.top_k)
        # A folder for each call, since several threads may publish one candidate.
        candidate = written(settings.home / secrets.token_hex(4), about, tables, matrices)
        earlier = earlier_releases(output, read_catalog(output), its_claim)
        checked, _ = check(candidate, output, earlier, run_here)
    created = publish(output, about.fingerprint, lambda: checked, its_claim)
    return find_release(output, about.fingerprint, its_claim).model_copy(
        update={"created": created}
    )


def is_published(output, fingerprint, its_claim):
    found = find_release(output, fingerprint, its_claim)
    return bool(found and found.is_complete)


def damage(file):
    file.chmod(0o644)
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
