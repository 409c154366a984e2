"""A small release, worked out by the slow, obvious formulas and written by the contracts.

It has what a build of the sample lacks: markup in names and terms, an adult subreddit, every
reason for exclusion, and files cut into many row groups.
"""

import math
import random
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import feather

from subsim.release import layout
from subsim.release.candidate import Provenance
from subsim.release.contracts import CONTRACTS
from subsim.release.verdict import Check, Verdict
from subsim.settings import SHAPING, Settings

MARKUP = "<img src=x onerror=window.hacked=1>[red]"
FORMULA = "=1+1"
GROUPS = {
    "code": ["python", "learnpython", "golang", "rust", "nan", MARKUP, FORMULA],
    "food": ["cooking", "baking", "sourdough", "afterdark", "t:2000s"],
    "sport": ["soccer", "hockey", "running", "reddit.com"],
}
SILENT = "placeholders"  # no terms and no authors
NAMES = sorted([SILENT, *(name for names in GROUPS.values() for name in names)])
EXCLUDED = {
    "bigger": ("below_top_n", 40),
    "tiny": ("too_few_comments", 3),
    "oldtimes": ("outside_period", 0),
    "offlist": ("not_in_list", 30),
    "adultsonly": ("nsfw", 20),
}
MEASURES = ["term", "author", "wang", "jaccard", "relevancy", "term_lsa", "blend"]
WEEKS = [date(2019, 9, 30) + timedelta(weeks=number) for number in range(9)]
TOP_K = 6


def _counts(rng, kind):
    counts = {SILENT: Counter()}
    for group, names in GROUPS.items():
        own = [f"{group} {kind} {number}" for number in range(40)] + [f"{MARKUP} {group}"] * 9
        for name in names:
            everyone = [f"{kind} {number}" for number in range(60)]
            counts[name] = Counter(rng.choices(own, k=60) + rng.choices(everyone, k=15))
    return counts


def _tfidf(counts):
    df = Counter(feature for found in counts.values() for feature in found)
    rows = []
    for name in NAMES:
        for term, tf in counts[name].items():
            relative, idf = tf / max(counts[name].values()), math.log(len(NAMES) / df[term])
            weights = {"relative_tf": relative, "idf": idf, "tf_idf": (0.5 + 0.5 * relative) * idf}
            rows.append({"subreddit": name, "term": term, "tf": tf, "speakers": tf, **weights})
    return rows


def _unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def _unit_vectors(rows):
    features = sorted({row["term"] for row in rows})
    vectors = np.zeros((len(NAMES), len(features)))
    for row in rows:
        vectors[NAMES.index(row["subreddit"]), features.index(row["term"])] = row["tf_idf"]
    return _unit(vectors)


def _ranked(scores):
    for i, name in enumerate(NAMES):
        others = sorted((-s, j) for j, s in enumerate(scores[i]) if j != i and s > 1e-9)
        for rank, (score, j) in enumerate(others[:TOP_K], 1):
            yield i, j, {"subreddit": name, "neighbor": NAMES[j], "rank": rank, "score": -score}


class Toy:
    def __init__(self, seed=0):
        rng = random.Random(seed)
        self.seed = seed
        self.terms, self.authors = _counts(rng, "term"), _counts(rng, "author")
        self.tfidf = _tfidf(self.terms)
        terms, authors = _unit_vectors(self.tfidf), _unit_vectors(_tfidf(self.authors))
        self.embeddings = _unit(terms @ np.linalg.svd(terms)[2][:8].T)
        people = [set(self.authors[name]) for name in NAMES]
        o = np.array([[len(a & b) for b in people] for a in people], float)
        n = o.diagonal()
        self.expected = np.outer(o.sum(axis=1), n / n.sum())
        with np.errstate(invalid="ignore"):
            self.scores = {
                "term": terms @ terms.T,
                "author": authors @ authors.T,
                "wang": o,
                "jaccard": o / (n[:, None] + n - o),
                "relevancy": (o - self.expected) / np.sqrt(self.expected * (1 - n / n.sum())),
                "term_lsa": self.embeddings @ self.embeddings.T,
                "blend": (terms @ terms.T + authors @ authors.T) / 2,
            }
        self.tables = self._core() | self._weekly(rng) | self._analysis(rng)

    def _core(self):
        sizes = {name: (None, 1000 - 7 * at) for at, name in enumerate(NAMES)} | EXCLUDED
        by_size = sorted(sizes, key=lambda name: -sizes[name][1])
        subreddits = [
            {
                "subreddit": name,
                "n_comments": size,
                "n_authors": len(self.authors.get(name, ())),
                "comments_rank": by_size.index(name) + 1,
                "nsfw": {"afterdark": True, "adultsonly": True, "python": False}.get(name),
                "adult": name in ("afterdark", "adultsonly"),
                "included": reason is None,
                "excluded_reason": reason,
                "n_comments_held": size or 25,
            }
            for name, (reason, size) in sorted(sizes.items())
        ]
        o = self.scores["wang"]
        neighbors = [
            {"measure": measure, **row}
            | {"shared_authors": int(o[i, j]), "lift": o[i, j] / self.expected[i, j]}
            for measure in sorted(MEASURES)
            for i, j, row in _ranked(self.scores[measure])
        ]
        top_terms = []
        for name in NAMES:
            own = [row for row in self.tfidf if row["subreddit"] == name]
            scored = sorted((-row["relative_tf"] * row["idf"], row["term"]) for row in own)
            top_terms += [
                {"subreddit": name, "term": term, "rank": rank, "score": -score}
                for rank, (score, term) in enumerate(scored[:20], 1)
            ]
        by_term = [[row for row in self.tfidf if len(row["term"]) % 3 == part] for part in range(3)]
        shares = {date(2019, 10, day): {3: None, 5: 0.5}.get(day, 0.97) for day in range(1, 32)}
        return {
            "completeness": [
                [{"day": d, "n_comments": 290, "share": s} for d, s in shares.items()]
            ],
            "subreddits": [subreddits],
            "phrases": [[{"phrase": "code term", "count": 10, "pmi": 3.0}]],
            "neighbors": [[r for r in neighbors if (r["subreddit"] < "p") == b] for b in (1, 0)],
            "top_terms": [top_terms],
            "tfidf_terms": by_term,
        }

    def _weekly(self, rng):
        sizes, neighbors = [], []
        for week in WEEKS:
            scores = {}
            for measure in ("author", "term"):
                vectors = _unit_vectors(_tfidf(_counts(rng, measure)))
                scores[measure] = vectors @ vectors.T
            # r/rust sits one week out.
            out = "rust" if week == WEEKS[4] else None
            others = len(NAMES) - 1 - bool(out)
            sizes.append(
                [
                    {"week": week, "subreddit": name, "n_comments": rng.randrange(60, 140)}
                    | {"partial": week in (WEEKS[0], WEEKS[-1])}
                    | {f"density_{m}": scores[m][i].sum() - scores[m][i, i] for m in scores}
                    | {f"mean_{m}": (scores[m][i].sum() - scores[m][i, i]) / others for m in scores}
                    for i, name in enumerate(NAMES)
                    if name != out
                ]
            )
            neighbors.append(
                [
                    {"week": week, "measure": measure, **row}
                    for measure in scores
                    for _, _, row in _ranked(scores[measure])
                    if out not in (row["subreddit"], row["neighbor"])
                ]
            )
        return {"weekly_subreddits": sizes, "weekly_neighbors": neighbors}

    def _analysis(self, rng):
        clusters = [{"subreddit": SILENT, "cluster": None, "label": None}]
        places = [{"subreddit": SILENT, "x": 2.0, "y": 3.0}]
        for number, (group, names) in enumerate(GROUPS.items()):
            label = f"{group}, {MARKUP}" if group == "code" else group
            for name in names:
                clusters.append({"subreddit": name, "cluster": number, "label": label})
                x, y = 4 * number + rng.gauss(0, 0.6), 4 * (number % 2) + rng.gauss(0, 0.6)
                places.append({"subreddit": name, "x": x, "y": y})
        embeddings = [
            {"measure": "term_lsa", "subreddit": name, "vector": vector.tolist()}
            for name, vector in zip(NAMES, self.embeddings, strict=True)
            if name != SILENT
        ]
        reliability = [
            {"measure": measure, "min_comments": least, "max_comments": most}
            | {"n_subreddits": 8, "agreement": agreement}
            for measure in ("blend", "term")
            for least, most, agreement in ((10, 949, 0.25), (950, 1000, 0.75))
        ]
        tables = {"clusters": clusters, "map": places, "embeddings": embeddings}
        return {name: [rows] for name, rows in (tables | {"reliability": reliability}).items()}

    def publish(self, output, link="latest", without=(), empty=None, matrices=None, **settings):
        """Write the release, less the tables in `without`, and point the link at it."""
        defaults = Settings().model_dump(mode="json", include=set(SHAPING))
        chosen = {
            "measures": MEASURES,
            "top_k": TOP_K,
            "top_n": len(NAMES),
            "from_date": "2019-10-01",
        }
        provenance = Provenance(
            fingerprint=f"{self.seed:010x}",
            code_version="0.1.0",
            synthetic=True,
            settings=defaults | chosen | settings,
            inputs=[],
            first_day=date(2019, 10, 1),
            last_day=date(2019, 11, 30),
            months=[
                {"month": "2019-10", "n_comments": 9000, "complete": True},
                {"month": "2019-11", "n_comments": 8000, "complete": False},
            ],
            phrase_list={
                "id": "0",
                "min_count": 10,
                "sampled_words": 1,
                "learned_from_comments": 1,
            },
            empty_measures=empty or {},
            dimsum_recall={},
            names_not_found=[],
        )
        release = layout.release_id(provenance)
        folder = layout.release_folder(output, release)
        rows = {}
        for name in self.tables.keys() - set(without):
            layout.table_folder(folder, name).mkdir(parents=True)
            schema = CONTRACTS[name].schema if name in CONTRACTS else None
            for number, part in enumerate(self.tables[name]):
                kept = [row for row in part if row.get("measure") not in (empty or ())]
                path = layout.table_folder(folder, name) / f"{number}.parquet"
                pq.write_table(pa.Table.from_pylist(kept, schema), path, row_group_size=16)
                rows[name] = rows.get(name, 0) + len(kept)
        matrices = ["term", "author", "wang"] if matrices is None else matrices
        for measure in matrices:
            path = layout.matrix_file(folder, measure)
            path.parent.mkdir(exist_ok=True)
            columns = dict(zip(NAMES, self.scores[measure].T.astype(np.float32), strict=True))
            table = pa.table({layout.NAME_COLUMN: NAMES, **columns})
            feather.write_feather(table, path, "uncompressed", chunksize=5)
        manifest = layout.Manifest(
            id=release, provenance=provenance, rows=rows, matrices=matrices, files={}
        )
        (folder / layout.MANIFEST).write_text(manifest.model_dump_json())
        checks = [
            Check(subject="neighbors", name="repeated keys", observed=0, maximum=0),
            Check(subject="drift", name="", observed=1, maximum=0, blocking=False, detail=MARKUP),
        ]
        (folder / layout.QUALITY_CHECKS).parent.mkdir()
        (folder / layout.QUALITY_CHECKS).write_text(Verdict(checks=checks).model_dump_json())
        (output / "moving").symlink_to(folder.relative_to(output))
        (output / "moving").replace(output / link)
        return release
