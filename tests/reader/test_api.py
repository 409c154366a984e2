import inspect
import json
import random
import shutil
import subprocess
import sys
from datetime import date
from itertools import permutations

import igraph
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import subsim
from subsim.errors import SubsimError
from subsim.reader.files import KeyedTable, MappedMatrix
from toy import MARKUP, NAMES, SILENT, TOP_K, WEEKS, Toy


def test_opens_an_output_a_home_a_link_or_a_folder(toy, tmp_path):
    output = tmp_path / "published"
    first = toy.publish(output)
    second = Toy(1).publish(output, link="cohort")
    for path in (output, tmp_path, str(output / "latest"), output / "releases" / first):
        assert subsim.open_release(path).id == first
    assert subsim.open_release(output, "cohort").id == second
    assert subsim.open_release(output, second).id == second
    with pytest.raises(SubsimError, match="no release or link"):
        subsim.open_release(output, "../published/latest")
    with pytest.raises(SubsimError, match="Nothing is published"):
        subsim.open_release(tmp_path / "elsewhere")


def test_a_new_latest_never_mixes_into_an_open_release(toy, tmp_path):
    toy.publish(tmp_path)
    opened = subsim.open_release(tmp_path / "latest")
    newer = Toy(1)
    newer.publish(tmp_path)
    np.testing.assert_array_equal(opened.matrix("wang"), toy.scores["wang"])
    np.testing.assert_array_equal(
        subsim.open_release(tmp_path).matrix("wang"), newer.scores["wang"]
    )


def test_a_newer_format_is_refused_and_a_pruned_release_says_so(toy, tmp_path):
    toy.publish(tmp_path)
    opened = subsim.open_release(tmp_path)
    (opened.path / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(SubsimError, match="Upgrade subsim"):
        subsim.open_release(tmp_path)
    shutil.rmtree(opened.path)
    with pytest.raises(SubsimError, match="pruned"):
        opened.table("neighbors")


def test_filters_give_what_pandas_gives(release):
    whole = pd.read_parquet(release.path / "data" / "neighbors")
    wanted = whole[
        (whole["measure"] == "term")
        & whole["subreddit"].isin(["python", "nan"])
        & (whole["rank"] <= 2)
    ]
    found = release.table(
        "neighbors",
        ["neighbor", "score"],
        where=pc.field("rank") <= 2,
        measure="term",
        subreddit=["r/Python", "NaN"],
    )
    assert len(found) == 4
    pd.testing.assert_frame_equal(found, wanted[["neighbor", "score"]].reset_index(drop=True))
    assert release.table("neighbors", subreddit=[]).empty


@pytest.mark.parametrize("week", ["2019-10-07", date(2019, 10, 7), pd.Timestamp("2019-10-07")])
def test_a_week_can_be_given_in_any_usual_form(release, week):
    found = release.table("weekly_subreddits", week=week)
    assert list(found["week"]) == [pd.Timestamp("2019-10-07")] * len(NAMES)


def test_a_filter_skips_the_row_groups_that_cannot_match(toy, tmp_path):
    toy.publish(tmp_path)
    opened = subsim.open_release(tmp_path)
    (path,) = opened.files("top_terms")
    with path.open("r+b") as file:
        file.seek(4)
        file.write(b"\xff" * 200)
    assert len(opened.table("top_terms", subreddit="soccer")) == 20
    with pytest.raises(OSError):
        opened.table("top_terms")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.table("../manifest.json"), "has no table"),
        (lambda r: r.table("neighbors", measures="term"), "no column 'measures'"),
        (lambda r: r.table("neighbors", rank="first"), "rank holds int32"),
        (lambda r: r.matrix("jaccard"), "no full matrix"),
        (lambda r: r.matrix("term", "tiny"), "--min-comments 3"),
        (lambda r: r.neighbors("python", "cosine"), "has no measure"),
        (lambda r: r.neighbors("python", k=0), "at least 1"),
        (lambda r: r.neighbors("python", "term", plus="rust"), "Use term_lsa"),
        (lambda r: r.neighbors("python", minus="python"), "cancel out"),
        (lambda r: r.neighbors("python", plus=SILENT), "no term_lsa embedding"),
        (lambda r: r.weekly("pyhton"), "Did you mean r/python"),
        (lambda r: r.explain("python", "r/Python"), "two different"),
    ],
)
def test_a_wrong_request_names_its_cause(release, call, message):
    with pytest.raises(SubsimError, match=message):
        call(release)


@pytest.mark.parametrize("seed", range(12))
def test_a_look_up_equals_a_scan_whatever_the_layout(tmp_path, seed):
    rng = random.Random(seed)
    names = ["a", "ab", "b", "é", "日本", "nan", "z"]
    rows = [
        {"measure": rng.choice("xy"), "subreddit": rng.choice(names[1:]), "value": number}
        for number in range(60)
    ]
    if seed % 2:
        rows.sort(key=lambda row: (row["measure"], row["subreddit"]))
    table, cut = pa.Table.from_pylist(rows), rng.choice([0, 25, 60])
    paths = [tmp_path / "0.parquet", tmp_path / "1.parquet"]
    for path, part in zip(paths, (table[:cut], table[cut:]), strict=True):
        pq.write_table(part, path, row_group_size=rng.randint(1, 20), write_statistics=seed % 3 > 0)
    keyed = KeyedTable(paths)
    for name in names:
        wanted = [r["value"] for r in rows if (r["measure"], r["subreddit"]) == ("x", name)]
        assert keyed.rows(["value"], measure="x", subreddit=name).to_pydict() == {"value": wanted}


@pytest.mark.parametrize(("size", "batch"), [(1, 1), (2, 5), (7, 3), (33, 16), (50, 17)])
def test_a_mapped_matrix_equals_the_file(tmp_path, size, batch):
    rng = np.random.default_rng(size)
    names = [f"s{number:02}" for number in range(size)]
    values = rng.random((size, size), np.float32)
    table = pa.table({"_subreddit": names, **dict(zip(names, values.T, strict=True))})
    feather.write_feather(table, tmp_path / "m", "uncompressed", chunksize=batch)
    matrix = MappedMatrix(tmp_path / "m")
    np.testing.assert_array_equal(matrix.take(names), values)
    down, across = rng.integers(size, size=(2, 9))
    found = matrix.take([names[at] for at in across], [names[at] for at in down])
    np.testing.assert_array_equal(found, values[np.ix_(down, across)])


def test_a_slice_keeps_the_order_asked_for(release):
    whole = pd.read_feather(release.path / "matrices" / "term.feather").set_index("_subreddit")
    found = release.matrix("term", ["r/Rust", "nan"], ["soccer", "baking", "rust"])
    wanted = whole.loc[["rust", "nan"], ["soccer", "baking", "rust"]].rename_axis("subreddit")
    pd.testing.assert_frame_equal(found, wanted)


def test_neighbors_default_to_blend(toy, release):
    found = release.neighbors("https://www.reddit.com/r/Python/", k=3)
    scores = pd.Series(toy.scores["blend"][NAMES.index("python")], NAMES).drop("python").nlargest(3)
    assert found.attrs["measure"] == "blend"
    assert dict(zip(found["neighbor"], found["score"], strict=True)) == scores.to_dict()
    none = release.neighbors(SILENT, "wang")
    assert none.empty
    assert "deleted or excluded authors" in none.attrs["why_empty"]


def test_algebra_adds_and_subtracts_embeddings(toy, release):
    vectors = pd.DataFrame(toy.embeddings, NAMES).drop(SILENT)
    np.testing.assert_allclose(release.embeddings(), vectors, atol=1e-6)
    target = vectors.loc["python"] + vectors.loc["baking"] - vectors.loc["rust"]
    wanted = (vectors @ target / np.linalg.norm(target)).drop(["python", "baking", "rust"])
    found = release.neighbors("python", k=4, plus="baking", minus=["rust"])
    assert list(found["neighbor"]) == list(wanted.nlargest(4).index)
    np.testing.assert_allclose(found["score"], wanted.nlargest(4), atol=1e-6)


def test_every_pair_is_explained_with_the_true_scores(toy, release):
    for a, b in random.Random(0).sample(list(permutations(sorted(set(NAMES) - {SILENT}), 2)), 25):
        found, at = release.explain(a, b, k=999), (NAMES.index(a), NAMES.index(b))
        for standing in found.measures:
            listed = list(release.neighbors(a, standing.measure, None)["neighbor"])
            assert standing.rank == (listed.index(b) + 1 if b in listed else None)
            if standing.measure != "blend" or standing.rank:
                assert standing.score == pytest.approx(toy.scores[standing.measure][at], abs=1e-5)
        assert found.authors.shared == len(toy.authors[a].keys() & toy.authors[b].keys())
        assert found.authors.expected == pytest.approx(toy.expected[at])
        terms = found.terms.contributing
        assert {row["term"]: (row["count_a"], row["count_b"]) for row in terms} == {
            term: (toy.terms[a][term], toy.terms[b][term]) for term in toy.terms[a] & toy.terms[b]
        }
        parts = [row["contribution"] for row in terms]
        assert parts == sorted(parts, reverse=True)
        assert sum(parts) == pytest.approx(toy.scores["term"][at])


def test_without_matrices_an_explanation_gives_what_is_known(toy, tmp_path):
    toy.publish(tmp_path, matrices=[])
    opened = subsim.open_release(tmp_path)
    near = opened.explain("python", "rust").authors
    assert near.expected == pytest.approx(toy.expected[NAMES.index("python"), NAMES.index("rust")])
    rows = opened.table("neighbors")
    listed = set(map(frozenset, zip(rows["subreddit"], rows["neighbor"], strict=True)))
    pairs = permutations(sorted(set(NAMES) - {SILENT}), 2)
    far = opened.explain(*next(pair for pair in pairs if frozenset(pair) not in listed))
    assert far.authors.shared is None
    assert "add wang" in far.authors_in_words()
    known = {each.measure for each in far.measures if each.score is not None}
    assert known == {"term", "term_lsa"}


def test_weekly_series(toy, release):
    series = release.weekly("python", "r/Rust")
    assert [week.date() for week in series.index] == WEEKS
    assert list(series["partial"]) == [True, *[False] * 7, True]
    wanted = {
        pd.Timestamp(row["week"]): row["score"]
        for part in toy.tables["weekly_neighbors"]
        for row in part
        if (row["measure"], row["subreddit"], row["neighbor"]) == ("term", "python", "rust")
    }
    assert len(wanted) == 8
    assert series["term"].dropna().to_dict() == wanted
    assert release.weekly("python", SILENT)["term"].isna().all()


def test_igraph_reads_the_graphml(toy, release, tmp_path):
    release.write_graphml(tmp_path / "graph.graphml", "term", k=TOP_K - 2)
    graph = igraph.Graph.Read_GraphML(str(tmp_path / "graph.graphml"))
    assert graph.is_directed()
    assert sorted(graph.vs["name"]) == NAMES
    assert graph.ecount() == (len(NAMES) - 1) * (TOP_K - 2)
    for edge in graph.es:
        at = NAMES.index(edge.source_vertex["name"]), NAMES.index(edge.target_vertex["name"])
        assert edge["weight"] == pytest.approx(toy.scores["term"][at])
    assert graph.vs.find("python")["cluster_label"] == f"code, {MARKUP}"


def test_reading_imports_neither_spark_nor_airflow(toy_output):
    script = (
        "import subsim, sys; subsim.open_release(sys.argv[1]).neighbors('python'); "
        "print(sorted({'pyspark', 'airflow', 'great_expectations', 'pandas'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, toy_output], text=True)
    assert printed.strip() == "['pandas']"


def test_tools_can_read_the_signature_of_open_release():
    assert list(inspect.signature(subsim.open_release).parameters) == ["path", "release"]
