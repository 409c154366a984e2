"""Every published number equals the obvious implementation's, however the work is cut up."""

import random
import time
from collections import Counter
from datetime import date

import pyarrow.feather as feather
import pytest
from pytest import approx

import oracle
from corpus import TINY, WORDS, Built, generate, write, write_months
from subsim.similarity import dimsum

CLASSIC = ["term", "author", "author_tf", "wang", "jaccard", "relevancy"]
COMMON = {
    "measures": CLASSIC,
    "matrices": CLASSIC,
    "phrase_sample": 1,
    "phrase_min_count": 5,
    "phrase_min_pmi": 2,
    "weekly_vectors": True,
    "weekly_top_n": 6,
    "min_comments": 4,
}
CASES = {
    "spark": (1, {"spark": True, "sizes": TINY, "top_n": 9, "top_k": 5}),
    "whole": (2, {"min_speakers": 3, "min_shared_authors": 1, "publish_author_vectors": True}),
    "filtered": (
        3,
        {"min_speakers": 1, "min_df": 1, "max_df": 6, "relevancy_visits": "comments", "top_k": 3},
    ),
    "threshold": (4, {"sizes": TINY, "similarity_threshold": 0.3, "min_shared_authors": 0}),
}


GERMAN = [
    "das ist eine schwere frage",
    "wir haben die wahl und die zeit",
    "ich habe keine zeit mehr",
]


def awkward(rows, seed):
    """Words of one to six people, copies, notices, and a subreddit in German."""
    rng = random.Random(seed)

    def like(row, number, **changes):
        return (
            row | {"id": f"odd{number}", "created_utc": row["created_utc"] + 1 + number} | changes
        )

    changes = [
        {"author": f"Rare{n % people}", "body": f"rare{people} thing{people} kab. the"}
        for people in range(1, 7)
        for n in range(12)
    ]
    pasted = "the same long advert is pasted by nobody in the end"
    changes += [{"author": "[deleted]", "body": body} for body in (pasted, "a short advert") * 9]
    changes += [{"author": f"Paster{n}", "body": f"{pasted} again"} for n in range(9)]
    changes += [{"author": "alpha-ModTeam"}, {"distinguished": "moderator"}] * 15
    changes += [
        {
            "subreddit": "de",
            "author": f"User{n % 12}",
            "body": ". ".join(rng.sample(GERMAN, 2)) + f". kab {WORDS[n]}",
        }
        for n in range(50)
    ]
    changes += [
        {"subreddit": "beta", "body": f"they die in the {word}. zeit"} for word in WORDS[:8]
    ]
    return [like(rng.choice(rows[:200]), n, **change) for n, change in enumerate(changes)]


@pytest.fixture(
    scope="module",
    params=[pytest.param(n, marks=[pytest.mark.slow] * (n == "spark")) for n in CASES],
)
def case(request, tmp_path_factory):
    seed, settings = CASES[request.param]
    folder = tmp_path_factory.mktemp(request.param)
    rows = generate(seed)  # across a year's end, and weeks that span two dumps
    rows += awkward(rows, seed)
    write_months(folder / "dumps", rows)
    write(folder / "dumps" / "alpha_comments.jsonl", [r for r in rows if r["subreddit"] == "Alpha"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Pacific/Kiritimati")
        time.tzset()
        built = Built(folder / "home", folder / "dumps", **COMMON | settings)
    time.tzset()
    phrases = oracle.phrases(rows, 5, 2, built.settings.min_speakers)
    names = oracle.top(rows, built.settings.top_n, 4)
    return built, rows, phrases, oracle.Oracle(rows, names, phrases, built)


def assert_same_neighbors(published, expected, measure):
    got = {(r["subreddit"], r["rank"]): r for r in published if r["measure"] == measure}
    wanted = expected.neighbors(measure)
    assert {key: r["neighbor"] for key, r in got.items()} == {k: v[0] for k, v in wanted.items()}
    assert {key: r["score"] for key, r in got.items()} == approx(
        {key: score for key, (_, score) in wanted.items()}, abs=1e-8
    )
    return len(got)


def assert_same_weights(published, expected):
    weights = ("tf", "relative_tf", "idf", "tf_idf")
    for row in published:
        assert row["speakers"] == len(expected.speakers[row["subreddit"], row["term"]]), row
    got = {(r["subreddit"], r["term"], w): r[w] for r in published for w in weights}
    assert got == approx(
        {
            (name, term, weight): value
            for name, terms in expected.term_weights.items()
            for term, values in terms.items()
            for weight, value in zip(weights, values, strict=True)
        }
    )


def test_phrases(case):
    built, _, phrases, _ = case
    got = {row["phrase"]: row for row in built.table("phrases")}
    assert {"new york city", "state of the art"} <= set(got) and "of the" not in got
    assert "das ist" not in got and "schwere frage" in got
    assert min(n for n in range(1, 7) if f"rare{n} thing{n}" in got) == built.settings.min_speakers
    assert {p: row["count"] for p, row in got.items()} == {p: v[0] for p, v in phrases.items()}
    assert {p: row["pmi"] for p, row in got.items()} == approx(
        {p: v[1] for p, v in phrases.items()}
    )


def test_subreddits(case):
    built, rows, _, expected = case
    sizes = Counter(row["subreddit"].lower() for row in oracle.public(rows))
    ranked = sorted(sizes, key=lambda name: (-sizes[name], name))
    published = built.table("subreddits")
    assert {row.pop("language") for row in published if row["subreddit"] == "de"} == {"de"}
    assert [row | {"language": None} for row in published] == [
        {
            "subreddit": name,
            "n_comments": sizes[name],
            "n_authors": len(expected.authors[name]),
            "comments_rank": ranked.index(name) + 1,
            "nsfw": None,
            "adult": False,
            "adult_source": "inferred",
            "language": None,
            "included": name in expected.names,
            "excluded_reason": None if name in expected.names else "below_top_n",
            "n_comments_held": sizes[name],
        }
        for name in sorted(sizes)
    ]


def test_tfidf(case):
    built, _, _, expected = case
    assert_same_weights(built.table("tfidf_terms"), expected)


def test_author_vectors_are_published_only_on_request(case):
    built, _, _, expected = case
    if not built.settings.publish_author_vectors:
        assert not list(built.release.path.glob("data/*authors"))
        return
    rows = built.table("tfidf_authors")
    assert sorted((r["subreddit"], r["tf"], round(r["tf_idf"], 9)) for r in rows) == sorted(
        (name, weights[0], round(weights[3], 9))
        for name, authors in expected.author_weights.items()
        for weights in authors.values()
    )
    assert len({r["pseudonym"] for r in rows}) == len(
        set().union(*expected.author_weights.values())
    )
    assert rows == sorted(rows, key=lambda r: (r["subreddit"], r["pseudonym"]))


def test_top_terms(case):
    built, _, _, expected = case
    wanted = []
    for name, terms in expected.term_weights.items():
        people = {term: len(expected.speakers[name, term]) for term in terms}
        fewest = min(2, built.settings.min_speakers)
        ranked = sorted(
            (-people[t] * w[2], t) for t, w in terms.items() if w[2] and people[t] >= fewest
        )
        wanted += [(name, term, rank) for rank, (_, term) in enumerate(ranked[:50], 1)]
    assert [(r["subreddit"], r["term"], r["rank"]) for r in built.table("top_terms")] == wanted


@pytest.mark.parametrize("measure", CLASSIC)
def test_neighbors_and_matrix(case, measure):
    built, _, _, expected = case
    assert assert_same_neighbors(built.table("neighbors"), expected, measure) > 0
    matrix = feather.read_table(built.release.path / "matrices" / f"{measure}.feather").to_pydict()
    assert matrix.pop("_subreddit") == list(matrix) == expected.names
    for b, column in matrix.items():
        assert column == approx([expected.score(measure, a, b) for a in expected.names], abs=1e-5)


def test_evidence(case):
    built, _, _, expected = case
    for row in built.table("neighbors"):
        pair = row["subreddit"], row["neighbor"]
        assert row["shared_authors"] == expected.shared(*pair)
        assert row["lift"] == approx(expected.lift(*pair))


def test_weekly_series(case):
    built, rows, phrases, _ = case
    tables = {n: built.table(f"weekly_{n}") for n in ("subreddits", "neighbors", "tfidf_terms")}
    weeks = sorted({oracle.week(row) for row in rows})
    assert date(2019, 12, 30) in weeks
    assert sorted({row["week"] for row in tables["subreddits"]}) == weeks
    for week in weeks:
        its_rows = [row for row in rows if oracle.week(row) == week]
        expected = oracle.Oracle(its_rows, oracle.top(its_rows, 6, 4), phrases, built, held=rows)
        got = {name: [r for r in table if r["week"] == week] for name, table in tables.items()}
        sizes = Counter(row["subreddit"].lower() for row in its_rows)
        partial = len({row["created_utc"] // 86_400 for row in its_rows}) < 7
        assert [(r["subreddit"], r["n_comments"], r["partial"]) for r in got["subreddits"]] == [
            (name, sizes[name], partial) for name in expected.names
        ]
        assert_same_weights(got["tfidf_terms"], expected)
        for measure in CLASSIC[:3]:
            assert_same_neighbors(got["neighbors"], expected, measure)
            placed = [name for name in expected.names if expected.score(measure, name, name)]
            others = len(expected.names) - 1
            for row in got["subreddits"]:
                a, summed = row["subreddit"], None
                if a in placed and len(placed) > 1:
                    summed = sum(expected.score(measure, a, b) for b in placed if b != a)
                assert row[f"density_{measure}"] == approx(summed, abs=1e-8)
                assert row[f"mean_{measure}"] == approx(summed and summed / others, abs=1e-8)
                assert row["n_subreddits"] == others + 1


@pytest.mark.parametrize("case", ["threshold"], indirect=True)
def test_small_sizes_reach_the_paths_that_large_inputs_take(case):
    jobs = case[0].jobs
    assert jobs["similarity: multiplying"] > 1
    assert (
        jobs["ingest: listing ids"] > 3 and jobs["ingest: finding repeats"] > 3
    )  # there are three months


@pytest.mark.parametrize("case", ["threshold"], indirect=True)
def test_dimsum_publishes_exact_scores_and_its_true_recall(case, tmp_path, monkeypatch):
    built, _, _, expected = case
    monkeypatch.setattr(dimsum, "saves_work", lambda *_: True)
    only_neighbors = {"matrices": [], "analysis": False, "weekly": False, "output": tmp_path}
    sampled = Built(built.settings.home, **COMMON | CASES["threshold"][1] | only_neighbors)
    assert sampled.jobs["similarity: scoring nominees"] > 3
    for measure in ("term", "author", "author_tf"):
        wanted = {(a, b): score for (a, _), (b, score) in expected.neighbors(measure).items()}
        rows = (row for row in sampled.table("neighbors") if row["measure"] == measure)
        found = {(row["subreddit"], row["neighbor"]): row["score"] for row in rows}
        assert found == approx({pair: wanted[pair] for pair in found}, abs=1e-8)
        assert sampled.provenance["dimsum_recall"][measure] == len(found) / len(wanted) > 0.8
