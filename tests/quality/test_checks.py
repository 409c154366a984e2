"""A planted defect for each blocking check: it trips that check, and nothing is published."""

import json
import pickle
import re
import shutil
import stat
from datetime import date
from pathlib import Path

import frictionless
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from candidates import NAMES, draft, provenance, release, written
from subsim.errors import SubsimError
from subsim.quality import inspection, keys, suites
from subsim.quality.inspection import inspect
from subsim.quality.tables import extreme_rows
from subsim.release.candidate import Candidate
from subsim.release.catalog import read_catalog
from subsim.release.contracts import CONTRACTS, SUBREDDIT, Column, Contract
from subsim.release.verdict import read_verdict
from subsim.runtime.tasks import run_here
from subsim.store.files import empty_table

NAN, INF = float("nan"), float("inf")
ODD_VALUES = [{"score": value} for value in (0.0, 1.5, None, NAN)] + [
    {"rank": 101},
    {"rank": 0},
    {"shared_authors": 2},
    {"lift": -1.0},
    {"lift": None},
    {"measure": "magic"},
    {"measure": None},
    {"neighbor": "cats"},
    {"subreddit": None},
]


def row(table, at=0, file=0, **values):
    return lambda tables, _: tables[table][file][at].update(values)


def files(table, change):
    return lambda tables, _: tables.update({table: change(tables[table])})


def arrow(table, change):
    schema = CONTRACTS[table].schema
    return files(table, lambda parts: [change(pa.Table.from_pylist(parts[0], schema))])


def matrix(measure, change):
    return lambda _, matrices: matrices.update({measure: change(matrices[measure])})


def cell(measure, at, column, change):
    def changed(table):
        values = table[column].to_pylist()
        values[at] = change(values[at])
        return table.set_column(NAMES.index(column) + 1, column, pa.array(values, pa.float32()))

    return matrix(measure, changed)


def tie_against_name_order(tables, _):
    first, second = tables["neighbors"][0][:2]
    second["score"] = first["score"]
    second["neighbor"], first["neighbor"] = sorted([first["neighbor"], second["neighbor"]])


DEFECTS = {
    "release: missing tables": lambda tables, _: tables.pop("weekly_subreddits"),
    "release: tables or matrices with no contract": lambda _, m: m.update(magic=m["term"]),
    "phrases: files that cannot be read": files("phrases", lambda _: [b"PAR1 cut short"]),
    "phrases: files with another schema": arrow(
        "phrases", lambda table: table.append_column("author", [["someone"]])
    ),
    "phrases: rows that fail 'keys are unique": files("phrases", lambda parts: [parts[0] * 2]),
    "tfidf_terms: rows that fail 'keys are unique": row("tfidf_terms", -1, file=1, term="apple"),
    "tfidf_terms: rows that fail 'term is never null": row("tfidf_terms", term=None),
    "tfidf_terms: NaN or infinite idf": row("tfidf_terms", idf=INF),
    "tfidf_terms: rows that fail 'tf is at least 1": row("tfidf_terms", tf=0),
    "tfidf_terms: rows that fail 'relative_tf is at least 0 and at most 1": row(
        "tfidf_terms", file=1, relative_tf=1.01
    ),
    "tfidf_terms: rows whose subreddit is not included": row("tfidf_terms", subreddit="tiny"),
    "subreddits: rows that fail 'excluded_reason is a known value": row(
        "subreddits", -1, excluded_reason="eh"
    ),
    "subreddits: rows that fail 'excluded_reason is set if not included": row(
        "subreddits", -1, excluded_reason=None
    ),
    "subreddits: rows that fail 'excluded_reason is null if included": row(
        "subreddits", 2, excluded_reason="nsfw"
    ),
    "subreddits: rows that fail 'keys are unique": row("subreddits", -1, subreddit="cats"),
    "subreddits: sum of n_comments, against coverage": row("subreddits", n_comments=101),
    "coverage: rows where kept and dropped do not add up": row("coverage", dropped_bad_json=2),
    "coverage: rows that set aside more than they kept": row("coverage", 1, kept_on_profiles=9999),
    "neighbors: NaN or infinite score": row("neighbors", score=NAN),
    "neighbors: rows that fail 'measure is a known value": row("neighbors", measure="magic"),
    "neighbors: rows whose neighbor is not included": row("neighbors", neighbor="tiny"),
    "neighbors: subreddits that are their own neighbour": row("neighbors", neighbor=NAMES[0]),
    "neighbors: rows that fail 'score is positive": row("neighbors", -1, score=0.0),
    "neighbors: rows that fail 'score by term": row("neighbors", score=1.001),
    "neighbors: rows that fail 'rank is at most 100": row("neighbors", -1, rank=101),
    "neighbors: rows that fail 'shared_authors by author": row(
        "neighbors", file=1, shared_authors=2
    ),
    "neighbors: ranks that do not run from 1": files("neighbors", lambda parts: [parts[0][1:]]),
    "neighbors: scores above that of the rank before": row("neighbors", 0, score=0.01),
    "neighbors: ties that are not in name order": tie_against_name_order,
    "top_terms: ranks that do not run from 1": files(
        "top_terms", lambda parts: [[*parts[0], parts[0][0] | {"term": "zebra"}]]
    ),
    "weekly_neighbors: groups of files that split a ranked list": files(
        "weekly_neighbors", lambda parts: [*parts, parts[0][:1]]
    ),
    "weekly_neighbors: rows whose neighbor is not included that week": files(
        "weekly_subreddits", lambda parts: [parts[0], parts[1][1:]]
    ),
    "weekly_subreddits: weeks that do not start on Monday": row(
        "weekly_subreddits", week=date(2019, 10, 6)
    ),
    "term matrix: files that cannot be read": matrix("term", lambda _: b"ARROW1 cut short"),
    "term matrix: columns that are not the included subreddits in order": matrix(
        "term", lambda table: table.drop_columns("cats")
    ),
    "term matrix: columns that are not float32": matrix(
        "term", lambda table: table.set_column(2, "cats", table["cats"].cast(pa.float64()))
    ),
    "term matrix: rows that are not the included subreddits in order": matrix(
        "term", lambda table: table.slice(0, 5)
    ),
    "term matrix: null, NaN or infinite cells": cell("term", 5, "python", lambda _: None),
    "term matrix: largest cell": cell("term", 1, "cats", lambda _: 1.001),
    "wang matrix: rows that differ from their column": cell("wang", 5, "cats", lambda x: x + 1),
    "term matrix: rows that differ from their column": cell("term", 0, "null", lambda x: x - 0.002),
    "relevancy matrix: neighbours whose score is not that of their cell": cell(
        "relevancy", 4, "dogs", lambda x: x * 1.001
    ),
}


def spoiled(defect):
    tables, matrices = draft()
    DEFECTS[defect](tables, matrices)
    return tables, matrices


def checked(folder, tables, matrices, run=run_here):
    checks = inspect(written(folder, provenance(), tables, matrices), run).checks
    return {f"{check.subject}: {check.name}": check for check in checks}


@pytest.mark.parametrize("defect", DEFECTS)
def test_a_planted_defect_blocks_the_release(tmp_path, monkeypatch, defect):
    monkeypatch.setattr(inspection, "WHOLE_TABLE_ROWS", 0)  # the harder case: on extreme rows
    with pytest.raises(SubsimError, match="nothing was published"):
        release(tmp_path, drafted=spoiled(defect))

    output = tmp_path / "shared" / "out"
    [staged] = (output / ".blocked").iterdir()
    assert any(failure.startswith(defect) for failure in read_verdict(staged).failures)
    assert not list((output / "releases").iterdir())
    assert not (output / "latest").is_symlink()
    assert not read_catalog(output).releases


def test_every_kind_of_blocking_check_has_a_planted_defect(tmp_path):
    columns = {column.name for contract in CONTRACTS.values() for column in contract.columns}

    def kind(check):
        words = re.findall(r"[a-z]\w*", check.split(": ")[1].partition(" by ")[0], re.IGNORECASE)
        return " ".join(word for word in words if word not in columns)

    # The columns are checked before any suite runs; it is there for those who validate a copy.
    unplanted = set(map(kind, checked(tmp_path, *draft()))) - set(map(kind, DEFECTS))
    assert unplanted == {"rows that fail the columns are the contract s"}


def test_a_refusal_gives_the_figures_and_keeps_the_data_and_latest(tmp_path):
    good = release(tmp_path, seed=1)
    with pytest.raises(SubsimError) as refusal:
        release(tmp_path, drafted=spoiled("subreddits: sum of n_comments, against coverage"))

    output = tmp_path / "shared" / "out"
    [staged] = (output / ".blocked").iterdir()
    assert "subreddits: sum of n_comments, against coverage: 602, expected 601" in str(
        refusal.value
    )
    assert str(staged) in str(refusal.value)
    assert (output / "latest").resolve() == good.path
    assert len(list(staged.glob("data/neighbors/*.parquet"))) == 3
    assert "Not published: 1 of" in (staged / "quality/report.html").read_text()
    assert json.loads((staged / "quality/great_expectations.json").read_text())["success"] is False
    assert stat.S_IMODE(staged.parent.stat().st_mode) == 0o700

    release(tmp_path, seed=2)
    assert not staged.parent.exists()


def test_sound_rows_pass_in_any_order_and_any_grouping_of_files(tmp_path, monkeypatch):
    def pickling(label, tasks):
        return [pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(t))())) for t in tasks]

    tables, matrices = draft()
    together = checked(tmp_path / "a", tables, matrices)
    for parts in tables.values():
        for part in parts:
            np.random.default_rng(0).shuffle(part)
    monkeypatch.setattr(inspection, "ROWS_PER_TASK", 1)
    apart = checked(tmp_path / "b", tables, matrices, pickling)

    assert apart == together
    assert all(check.passed for check in apart.values())


def test_a_release_with_no_included_subreddit_passes(tmp_path):
    tables, matrices = draft(names=[])
    assert release(tmp_path, drafted=(tables, matrices)).created


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from("abc")), max_size=4),
        min_size=1,
        max_size=4,
    )
)
def test_a_repeated_key_is_found_however_files_are_split(tmp_path_factory, parts):
    tables, _ = draft()
    example = tables["tfidf_terms"][0][0]
    tables = {name: tables[name] for name in inspection.REQUIRED}
    tables["tfidf_terms"] = [[example | {"subreddit": s, "term": t} for s, t in p] for p in parts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keys, "ROWS_AT_ONCE", 5)
        patch.setattr(inspection, "WHOLE_TABLE_ROWS", 0)
        patch.setattr(inspection, "ROWS_PER_TASK", 4)
        found = checked(tmp_path_factory.mktemp("keys"), tables, {})

    every = [key for part in parts for key in part]
    assert found["tfidf_terms: rows that fail 'keys are unique'"].passed == (
        len(every) == len(set(every))
    )


def test_a_new_contract_is_all_that_a_new_table_needs(tmp_path, monkeypatch):
    columns = (
        SUBREDDIT,
        Column("warmth", pa.float64(), "How kind it is.", 0, 1),
        Column("band", pa.int32(), "Null if it has none.", 0, nullable=True),
        Column("vector", pa.list_(pa.float32()), "Where it is."),
    )
    monkeypatch.setitem(CONTRACTS, "moods", Contract("moods", "Moods.", ("subreddit",), columns))
    tables, matrices = draft()

    tables["moods"] = [[{"subreddit": "tiny", "warmth": 2.0, "vector": [1, NAN]}]]
    with pytest.raises(SubsimError) as refusal:
        release(tmp_path, drafted=(tables, matrices))
    for fault in (
        "'warmth is at least 0 and at most 1': 1,",
        "infinite vector",
        "subreddit='tiny'",
    ):
        assert fault in str(refusal.value)

    tables["moods"] = [[{"subreddit": "cats", "warmth": 0.5, "vector": [1, 0]}]]
    tables["moods"][0].append(tables["moods"][0][0] | {"subreddit": "nan", "band": 3})
    published = release(tmp_path, drafted=(tables, matrices))
    report = frictionless.validate(published.path / "datapackage.json")
    assert report.valid, report.flatten(["message"])
    for document in ("README.md", "datapackage.json"):
        assert "How kind it is." in (published.path / document).read_text()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 89), st.sampled_from(ODD_VALUES)), max_size=3))
def test_the_extreme_rows_fail_just_the_expectations_that_all_rows_do(changes):
    rows = [row for part in draft()[0]["neighbors"] for row in part]
    for at, values in changes:
        rows[at] |= values
    contract, rows = CONTRACTS["neighbors"], pl.DataFrame(rows, empty_table("neighbors").schema)
    suite = suites.table_suite(contract, Candidate(provenance(), {}, {}))

    def failed(rows):
        return {check.name for check in suites.validate(suite, rows)[0] if not check.passed}

    assert len(picked := extreme_rows(contract, rows)) < 45
    assert failed(picked) == failed(rows)


def test_a_failure_shows_its_rows_as_text(tmp_path):
    tables, matrices = draft()
    for each in tables["tfidf_terms"][0][:5]:
        each.update(tf=0, term=f"<b>{each['term']}")
    with pytest.raises(SubsimError) as refusal:
        release(tmp_path, drafted=(tables, matrices))
    first, *sample = str(refusal.value).splitlines()[1:-1]
    assert first == "  tfidf_terms: rows that fail 'tf is at least 1': 5, expected 0"
    assert len(sample) == 3 and "subreddit='2007scape', term='<b>apple', tf=0" in sample[0]
    (report,) = tmp_path.glob("shared/out/.blocked/*/quality/report.html")
    assert "&lt;b&gt;apple" in report.read_text()


def test_stock_great_expectations_validates_a_table_with_its_published_suite(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/quality.md").read_text()
    (snippet,) = re.findall(r"(?s)```python\n(.*?)```", page)
    published = release(tmp_path).path
    assert {path.stem for path in published.glob("quality/suites/*")} == set(draft()[0])
    copy = shutil.copytree(published, tmp_path / "copy", copy_function=shutil.copyfile)
    monkeypatch.chdir(copy)
    monkeypatch.setenv("GX_ANALYTICS_ENABLED", "false")

    exec(snippet, sound := {})
    file = next(copy.glob("data/neighbors/*"))
    pl.read_parquet(file).with_columns(rank=pl.col("rank") - 1).write_parquet(file)
    exec(snippet, changed := {})
    assert sound["result"].success and not changed["result"].success
