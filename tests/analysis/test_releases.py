"""The fitted measures and the analysis tables, in whole releases."""

import random
from datetime import date, timedelta
from itertools import combinations

import numpy as np
import pytest
from pytest import approx

import subsim
from command import benchmark
from corpus import Built, comment, write_months
from subsim import pipeline
from subsim.pipeline import open_plan
from subsim.runtime.tasks import TaskSizes
from subsim.sample import COMMUNITIES
from subsim.store.plan import Request

TABLES = ["embeddings", "clusters", "cluster_selection", "density", "map", "disagreement"]
QUICK = {"weekly": False, "min_comments": 1}
PLANTED = {name: topic for topic, group in COMMUNITIES.items() for name in group.subreddits}

# Named so that no two are spelt alike. A group shares its words and its people...
GROUPS = [
    ["ash", "bud", "cog"],
    ["dew", "elk", "fig"],
    ["gum", "hex", "ivy"],
    ["jam", "kit", "lox"],
]
HABITS = {name: (n, n) for n, group in enumerate(GROUPS) for name in group}
# ...but of these, two pairs share only words and two only people.
HABITS |= {"mop": (4, 4), "nub": (4, 5), "owl": (5, 4), "pry": (5, 5)}


def day(number):
    return str(date(2019, 10, 1) + timedelta(number))


def talk(habits, each=120, prefix="c"):
    rng, rows = random.Random(0), []
    for name, (topic, crowd) in habits.items():
        for n in range(each):
            words = [f"w{rng.choice([topic, 'x'])}t{rng.randrange(40)}" for _ in range(8)]
            author = f"p{crowd}n{rng.randrange(30)}"
            rows.append(comment(f"{prefix}{name}{n}", name, ". ".join(words), author, day(n % 28)))
    return rows


def build(folder, rows, **settings):
    return Built(folder / "home", write_months(folder / "dumps", rows), **QUICK | settings)


def scores(built, measure):
    rows = (row for row in built.table("neighbors") if row["measure"] == measure)
    return {(row["subreddit"], row["neighbor"]): row["score"] for row in rows}


def nearest(built, measure, name, k=2):
    return {b for _, b in [pair for pair in scores(built, measure) if pair[0] == name][:k]}


def finds_the_groups(built, measure):
    return all(nearest(built, measure, a) == set(g) - {a} for g in GROUPS for a in g)


def cluster_of(built):
    return {row["subreddit"]: row["cluster"] for row in built.table("clusters")}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    matrices = ["term", "author", "term_lsa", "blend"]
    return build(tmp_path_factory.mktemp("plain"), talk(HABITS), matrices=matrices, top_k=4)


@pytest.fixture(scope="module")
def sample(sample_output):
    return subsim.open_release(sample_output)


@pytest.mark.parametrize("measure", ["term_lsa", "author_lsa", "blend"])
def test_the_sample_s_neighbours_are_the_planted_ones(sample, measure):
    top = sample.table("neighbors", measure=measure, rank=[1, 2, 3, 4, 5])
    assert len(top) == 5 * len(PLANTED)
    assert (top["subreddit"].map(PLANTED) == top["neighbor"].map(PLANTED)).all()


def test_the_sample_s_clusters_are_the_planted_ones_and_named_by_their_words(sample):
    found = sample.table("clusters").groupby(["cluster", "label"])["subreddit"].agg(set)
    assert len(found) == len(COMMUNITIES)
    for (_, label), names in found.items():
        planted = COMMUNITIES[PLANTED[min(names)]]
        assert names == set(planted.subreddits)
        assert set(label.split(", ")) <= {*planted.words, *planted.phrases}
    selection = sample.table("cluster_selection")
    assert selection.query("chosen")["modularity"].tolist() == [selection["modularity"].max()]


def test_lsa_scores_are_products_of_the_embeddings_and_at_full_rank_the_plain_cosine(plain):
    release = subsim.open_release(plain.release.path)
    vectors, matrix = release.embeddings("term_lsa"), release.matrix("term_lsa").to_numpy()
    assert (vectors @ vectors.T).to_numpy() == approx(matrix, abs=1e-5)
    assert matrix == approx(release.matrix("term").to_numpy(), abs=1e-5)


def test_density_sums_all_pairs_not_only_the_top_k(plain):
    release = subsim.open_release(plain.release.path)
    for measure in ("term", "author"):
        matrix = release.matrix(measure).to_numpy()
        density = release.table("density", measure=measure)["density"].to_numpy()
        assert density == approx(matrix.sum(axis=1) - matrix.diagonal(), abs=1e-5)


def test_disagreement_is_the_planted_pairs_with_their_exact_scores(plain):
    release, rows = subsim.open_release(plain.release.path), plain.table("disagreement")
    planted = {"terms_only": ["mop nub", "owl pry"], "authors_only": ["mop owl", "nub pry"]}
    assert {(row["kind"], row["subreddit"], row["neighbor"]) for row in rows} == {
        (kind, *pair.split()[::way])
        for kind in planted
        for pair in planted[kind]
        for way in (1, -1)
    }
    for row in rows:
        for measure in ("term", "author"):
            cell = release.matrix(measure).loc[row["subreddit"], row["neighbor"]]
            assert row[f"{measure}_score"] == approx(cell, abs=1e-6)


def test_how_the_work_is_cut_up_changes_nothing(plain, tmp_path):
    cut = build(tmp_path, talk(HABITS), top_k=4, sizes=TaskSizes(entries=400, row_block_cells=100))
    assert cut.jobs["similarity: blend"] > 20 and "similarity: blend" not in plain.jobs
    for table in [*TABLES[1:], "neighbors", "reliability"]:
        ours, theirs = (sorted(b.table(table), key=lambda r: str(r)[:60]) for b in (cut, plain))
        assert ours == [approx(row, abs=1e-7) for row in theirs], table
    ours, theirs = (
        np.array([r["vector"] for r in b.table("embeddings")][-16:]) for b in (cut, plain)
    )
    assert ours == approx(theirs, abs=1e-5)


def test_boilerplate_and_a_spammer_sway_term_but_not_blend(tmp_path):
    notice = ". ".join(f"rule{n}" for n in range(150))
    advert = ". ".join(f"deal{n}" for n in range(30))
    noise = [
        comment(f"b{name}{n}", name, notice, f"mod{name}{n}", day(n % 28))
        for name in ("ash", "dew")
        for n in range(200)
    ] + [
        comment(f"s{name}{n}", name, f"{advert}. code{name}{n}", "spammer", day(n % 14))
        for name in ("gum", "jam")
        for n in range(200)
    ]
    built = build(
        tmp_path, talk(HABITS) + noise, analysis=False, min_shared_authors=1, min_speakers=1
    )
    assert nearest(built, "term", "ash", 1) == {"dew"}
    assert nearest(built, "term", "gum", 1) == nearest(built, "author_tf", "gum", 1) == {"jam"}
    assert finds_the_groups(built, "blend")
    blend = scores(built, "blend")
    assert blend.get(("ash", "dew"), 0) < blend["ash", "bud"] / 10
    assert blend.get(("gum", "jam"), 0) < blend["gum", "hex"] / 2


def test_a_giant_is_not_everyone_s_neighbour_and_a_tiny_one_is_shrunk(tmp_path):
    giant = [row | {"subreddit": "zoo"} for row in talk(HABITS, 200, "giant")]
    built = build(tmp_path, talk(HABITS) + giant + talk({"wee": (0, 0)}, 2), analysis=False)
    blend = scores(built, "blend")
    assert all("zoo" in nearest(built, "wang", name, 3) for name in HABITS)
    assert not any("zoo" in nearest(built, "blend", name) for g in GROUPS for name in g)
    assert sum((name, "zoo") in blend for name in HABITS) <= len(HABITS) / 2
    assert 0 < blend["ash", "wee"] < 0.8 * blend["ash", "bud"]


@pytest.mark.parametrize("lacking", [{"author": "[deleted]"}, {"body": "[removed]"}])
def test_blend_leans_on_whichever_has_evidence(tmp_path, lacking):
    built = build(tmp_path, [row | lacking for row in talk(HABITS)])
    assert finds_the_groups(built, "blend")
    assert all(len({cluster_of(built)[name] for name in group}) == 1 for group in GROUPS)
    assert built.table("disagreement") == []


@pytest.mark.parametrize(
    ("n", "method", "lacking"),
    [
        (1, "kmeans", {}),
        (2, "affinity", {}),
        (5, "hdbscan", {}),
        (5, "kmeans", {"author": "[deleted]", "body": "[removed]"}),
    ],
)
def test_the_smallest_releases_have_every_table(tmp_path, n, method, lacking):
    rows = [row | lacking for row in talk(dict(list(HABITS.items())[:n]), 20)]
    built = build(tmp_path, rows, cluster_method=method)
    assert {*TABLES, "reliability"} <= {path.name for path in built.release.path.glob("data/*")}
    assert len(built.table("clusters")) == len(built.table("map")) == n
    if n == 5 and not lacking:
        found = cluster_of(built)
        assert found["ash"] == found["bud"] == found["cog"] != found["dew"] == found["elk"]
    if lacking:
        assert "blend" in built.provenance["empty_measures"]
        assert set(cluster_of(built).values()) == {None}


def test_reliability_tells_signal_from_noise(tmp_path):
    pairs = {f"{a}{b}{a}": (n // 2, n // 2) for n, (a, b) in enumerate(combinations("abcdef", 2))}
    fickle = [
        row | {"subreddit": f"z{n % 8}", "id": f"z{n}"}
        for n, row in enumerate(random.Random(0).sample(talk(pairs), 96))
    ]
    del pairs["efe"]
    built = build(tmp_path, talk(pairs) + fickle[:60], top_n=19, measures=["blend"])
    small, large = built.table("reliability")
    assert (small["max_comments"], small["n_subreddits"], large["n_subreddits"]) == (9, 5, 14)
    assert large["agreement"] == 1 and small["agreement"] < 0.5


def test_one_week_cannot_say_how_reliable_it_is(tmp_path):
    built = build(tmp_path, talk(HABITS), to_date=day(3), measures=["jaccard"])
    assert {(r["measure"], r["agreement"]) for r in built.table("reliability")} == {
        ("jaccard", None)
    }


def test_cluster_ids_last_and_are_not_used_again(tmp_path):
    groups = {name: HABITS[name] for group in GROUPS for name in group}
    first = build(tmp_path, talk(groups))
    newcomers = [row | {"created_utc": row["created_utc"] + 31 * 86400} for row in talk(
        dict.fromkeys(["aaa", "abb", "acc", "add"], (9, 9))
    )]  # fmt: skip
    second = build(tmp_path, newcomers)
    before, after = cluster_of(first), cluster_of(second)
    assert sorted(set(before.values())) == [0, 1, 2, 3]
    assert after == before | dict.fromkeys(["aaa", "abb", "acc", "add"], 4)
    again = Built(tmp_path / "home", **QUICK)
    assert (again.jobs, again.release.id) == ({}, second.release.id)
    assert pipeline.pending(open_plan(again.settings, Request())) == []


def test_the_classic_measures_alone_pay_for_none_of_this(tmp_path):
    built = build(tmp_path, talk(HABITS, 10), measures="term,author,author_tf", analysis=False)
    assert not [job for job in built.jobs if job.startswith(("similarity: fitting", "analysis"))]
    assert not set(TABLES) & {path.name for path in built.release.path.glob("data/*")}


def test_the_benchmark_scores_as_worked_out_by_hand(plain, tmp_path):
    categories, links = tmp_path / "categories.csv", tmp_path / "links.csv"
    labelled = [f"r/{name.upper()},{n}" for n, group in enumerate(GROUPS) for name in group]
    categories.write_text("\n".join(["subreddit,category", *labelled, "absent,0"]))
    links.write_text("a,b\nash,bud\nbud,ash\nash,dew\nash,absent\n")
    found = benchmark(plain.release.path, categories, links)
    # Each has two of its own kind. Of their links, ash finds half, bud all and dew none.
    assert found["jaccard"] == {"category_precision": 0.4, "sidebar_recall": 0.5}
