"""The explorer's answers, without a browser."""

import csv
import io
import random
from datetime import UTC, datetime
from threading import Event

import pytest
from fastapi.testclient import TestClient

import subsim
from browser import answered
from subsim.explorer import weekly_charts
from subsim.explorer.app import create_app
from subsim.release.catalog import Catalog, Entry, Withdrawal
from toy import FORMULA, NAMES, WEEKS, Toy

ANALYSIS = ["clusters", "map", "embeddings", "reliability"]


@pytest.fixture(scope="module")
def client(toy_output):
    return TestClient(create_app(toy_output))


@pytest.mark.parametrize(
    ("typed", "suggested"),
    [
        ("r/PYTH", ["python", "learnpython"]),
        ("pyhton", ["python"]),
        ("ru", ["running", "rust"]),
        ("tiny", ["tiny"]),
        ("afterd", []),
        ("afterdark", ["afterdark"]),
        (" ", []),
    ],
)
def test_suggestions(client, typed, suggested):
    rows = client.get("/api/suggest", params={"q": typed}).json()
    assert [row["subreddit"] for row in rows] == suggested


@pytest.mark.parametrize(
    "path",
    ["/", "/r/baking", "/r/baking/neighbors.csv", "/map?cluster=1", "/api/map", "/r/afterdarc"],
)
def test_an_adult_subreddit_is_hidden_until_asked_for(client, path):
    assert "afterdark" not in client.get(path).text
    assert "afterdark" in client.get(f"{path}{'&' if '?' in path else '?'}adult=1").text


def test_the_csv_has_every_neighbour_and_no_formula(client, release):
    response = client.get("/r/python/neighbors.csv?measure=term")
    rows = list(csv.DictReader(io.StringIO(response.text)))
    wanted = release.neighbors("python", "term", None)
    assert FORMULA in list(wanted["neighbor"])
    assert [row["neighbor"] for row in rows] == list(wanted["neighbor"].replace(FORMULA, "'=1+1"))
    assert [float(row["score"]) for row in rows] == list(wanted["score"])


def test_weekly_charts_equal_the_tables(toy, client):
    sizes = {(r["week"], r["subreddit"]): r for p in toy.tables["weekly_subreddits"] for r in p}
    scores = {
        (row["week"], row["measure"], frozenset((row["subreddit"], row["neighbor"]))): row["score"]
        for part in toy.tables["weekly_neighbors"]
        for row in part
    }
    rng = random.Random(0)
    for a, b in [("rust", "python"), *(rng.sample(NAMES, 2) for _ in range(25))]:
        own = answered(client, subreddit=a)
        pair = answered(client, subreddit=a, neighbor=b)
        rows = [sizes.get((week, a), {}) for week in WEEKS]
        assert own["weeks"] == [str(week) for week in WEEKS]
        assert own["n_comments"] == [row.get("n_comments") for row in rows]
        assert own["partial"] == [row.get("partial", False) for row in rows]
        for measure in ("term", "author"):
            means = [row.get(f"mean_{measure}") for row in rows]
            assert own["lines"].get(measure, [0] * 9) == pytest.approx(means, abs=1e-5)
            alike = [scores.get((week, measure, frozenset((a, b)))) for week in WEEKS]
            assert pair["lines"].get(measure, [None] * 9) == pytest.approx(alike, abs=1e-5)


def test_a_chart_is_pending_while_the_weeks_are_indexed_and_a_failure_is_retried(
    toy_output, monkeypatch
):
    client, full_disk = TestClient(create_app(toy_output)), Event()

    def fail(*_):
        full_disk.wait(60)
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(weekly_charts, "WeekIndex", fail)
        patch.setattr(weekly_charts, "WAIT_SECONDS", 0.01)
        assert client.get("/api/weeks?subreddit=python").status_code == 202
        full_disk.set()
    assert "No space left" in answered(client, subreddit="python")["error"]
    assert len(answered(client, subreddit="python")["weeks"]) == len(WEEKS)
    assert answered(client, subreddit="tiny", neighbor="python")["weeks"] == []


def test_a_new_latest_shows_with_no_restart_and_old_links_keep_working(toy, tmp_path):
    client = TestClient(create_app(tmp_path))
    assert "Nothing is published" in client.get("/").text
    first = toy.publish(tmp_path)
    assert first in client.get("/r/python").text
    second = Toy(1).publish(tmp_path)
    assert second in client.get("/r/python").text
    pinned = client.get(f"/r/python?release={first}").text
    assert second not in pinned
    assert f'href="/r/rust?release={first}"' in pinned


def test_a_withdrawn_release_says_so(toy, tmp_path):
    release, now = toy.publish(tmp_path), datetime.now(UTC)
    entry = Entry(
        **{"id": release, "fingerprint": "", "published_at": now, "origin": "command"},
        **{"first_day": WEEKS[0], "last_day": WEEKS[-1], "synthetic": True},
        **{"n_comments": 1, "n_included": 1, "n_warnings": 0},
        manifest_sha256="",
        withdrawn=Withdrawal(at=now, reason="A bad dump."),
    )
    (tmp_path / "catalog.json").write_text(Catalog(releases=[entry]).model_dump_json())
    assert "A bad dump." in TestClient(create_app(tmp_path)).get("/r/python").text
    with pytest.warns(UserWarning, match="withdrawn. A bad dump"):
        subsim.open_release(tmp_path, release)


def test_optional_tables_leave_a_word_of_why(toy, tmp_path):
    toy.publish(tmp_path, without=[*ANALYSIS, "weekly_subreddits", "weekly_neighbors"], matrices=[])
    client = TestClient(create_app(tmp_path))
    for path, words in {
        "/": "Largest subreddits",
        "/r/python": "no weekly series",
        "/r/python/vs/soccer": "no weekly series",
        "/map": "has no map",
        "/releases": "How to cite",
    }.items():
        response = client.get(path)
        assert (response.status_code, words in response.text) == (200, True), path


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/r/bigger", 404, "--top-n 18"),
        ("/r/python?measure=cosine", 404, "has no measure"),
        ("/r/python?k=none", 400, "Bad value for k"),
        ("/r/python/vs/python", 404, "two different"),
        ("/map?cluster=99", 404, "no cluster 99"),
        ("/nothing?self=1", 404, "No such page"),
        ("/docs", 404, "No such page"),
        ("/openapi.json", 404, "No such page"),
    ],
)
def test_errors_are_pages_that_name_the_cause(client, path, status, words):
    response = client.get(path)
    assert response.status_code == status
    assert words in response.text


def test_a_damaged_file_gives_a_page_that_says_so(toy, tmp_path):
    toy.publish(tmp_path)
    subsim.open_release(tmp_path).files("neighbors")[0].write_bytes(b"not parquet")
    assert "subsim verify" in TestClient(create_app(tmp_path)).get("/r/python").text


def test_no_path_reaches_outside_the_release(toy, tmp_path):
    toy.publish(tmp_path / "output")
    private = Toy(1).publish(tmp_path / "private")
    client = TestClient(create_app(tmp_path / "output"))
    for path in (
        "/?release=../private/latest",
        f"/?release={tmp_path}/private/latest",
        "/releases/report?release=..%2F..%2Fprivate%2Flatest",
        "/api/map?release=..",
        "/static/..%2Fapp.py",
        "/static/%2e%2e/templates/base.html",
        "/r/..%2F..%2Fmanifest.json",
        "/r/python/neighbors.csv?measure=../../manifest.json",
    ):
        response = client.get(path)
        assert response.status_code == 404, path
        assert private not in response.text
