"""The explorer's answers, without a browser."""

import csv
import io
import random
import re
import shutil
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

import subsim
from browser import answered
from corpus import Built, comment, write
from subsim.errors import SubsimError
from subsim.explorer import charts
from subsim.explorer.app import create_app
from subsim.release.candidate import MonthCoverage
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
    [
        "/",
        "/r/baking",
        "/r/baking/neighbors.csv",
        "/r/baking/neighbors.json",
        "/api/map.json",
        "/group?names=baking",
        "/about?q=afterd",
        "/r/afterdarc",
    ],
)
def test_an_adult_subreddit_is_hidden_until_asked_for(client, path):
    assert "afterdark" not in client.get(path).text
    assert "afterdark" in client.get(f"{path}{'&' if '?' in path else '?'}adult=1").text


def test_the_csv_has_every_neighbour_and_no_formula(client, release):
    response = client.get("/r/python/neighbors.csv?measure=term")
    rows = list(csv.DictReader(io.StringIO(response.text)))
    wanted = release.neighbors("python", "term", None)
    assert response.headers["content-disposition"].endswith(f"python-term-{release.id}.csv")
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
        weeks = [week for week in WEEKS if (week, a) in sizes]
        rows, both = [sizes[week, a] for week in weeks], [w for w in weeks if (w, b) in sizes]
        assert pair["days"] == [str(week) for week in both]
        assert own["days"] == [str(week) for week in weeks]
        assert own["places"] == list(map(WEEKS.index, weeks))
        assert own["n_comments"] == [row.get("n_comments") for row in rows]
        assert own["partial"] == [row.get("partial", False) for row in rows]
        for measure in ("term", "author"):
            means = [row.get(f"mean_{measure}") for row in rows]
            assert own["lines"].get(measure, [0] * len(weeks)) == pytest.approx(means, abs=1e-5)
            alike = [scores.get((week, measure, frozenset((a, b)))) for week in both]
            assert pair["lines"].get(measure, [None] * len(both)) == pytest.approx(alike, abs=1e-5)


def test_a_chart_says_which_weeks_it_lacks_and_why(client):
    floor = "10 comments and a place among the 2,000 largest"
    assert (
        f"To be shown in a week, it needs {floor}" in answered(client, subreddit="baking")["note"]
    )
    assert (
        "never measured in the same week"
        in answered(client, subreddit="tiny", neighbor="rust")["note"]
    )
    apart = answered(client, subreddit="placeholders", neighbor="rust")["note"]
    assert (
        apart
        == "Both were measured in 8 weeks, and in none was either among the other’s neighbours."
    )


def test_long_gaps_are_shortened():
    mondays = [WEEKS[0], WEEKS[1], WEEKS[3], WEEKS[3] + timedelta(weeks=300)]
    axis = charts.day_axis(mondays, 7)
    assert (axis["places"], axis["is_shortened"]) == ([0, 1, 3, 7], True)
    held = ("2006-02", "2015-11", "2016-01")
    about = SimpleNamespace(
        months=[MonthCoverage(month=m, n_comments=5, complete=True) for m in held]
    )
    assert charts.coverage(about)["months"] == [
        "2006-02",
        "2006-03 to 2015-10",
        "2015-11",
        "2015-12",
        "2016-01",
    ]


@pytest.mark.parametrize(
    ("typed", "target"),
    [
        ("r/Python", "/r/python"),
        ("tiny", "/about?q=tiny"),
        ("r/tiny", "/r/tiny"),
        ("cooking rust", "/about?q=cooking+rust"),
        ("cooking rust golang", "/group?names=cooking,rust,golang"),
        ("Washington, DC", "/about?q=Washington,+DC"),
        ("AC/DC", "/about?q=AC%2FDC"),
        ("r/pyhton", "/r/pyhton"),
        ("pyhton", "/about?q=pyhton"),
        ("climate change", "/about?q=climate+change"),
        ("python, Rust", "/group?names=python,rust"),
        ("r/python+rust", "/group?names=python,rust"),
        ("python and rust", "/group?names=python,rust"),
        ("r/python r/nowhere", "/group?names=python,nowhere"),
        ("https://www.reddit.com/r/rust/top/?t=all", "/r/rust"),
        (" ", "/"),
    ],
)
def test_the_search_box_tells_names_topics_and_groups_apart(client, typed, target):
    found = client.get("/search", params={"q": typed}, follow_redirects=False)
    assert found.headers["location"] == target


def test_a_topics_page_has_the_answer_of_about_and_names_like_it(sample_output):
    client, release = TestClient(create_app(sample_output)), subsim.open_release(sample_output)
    listed = re.findall(
        r'class="subreddit" href="/r/(\w+)"', client.get("/search?q=Cast iron").text
    )
    assert listed == list(release.about("cast iron", 15).subreddit) and "cooking" in listed
    assert 'href="/r/mountainbiking"' in client.get("/search?q=mountain biking").text


def test_a_groups_page_has_its_links_and_what_to_read_next(client, release):
    page = client.get("/group?names=python,rust,cookng").text
    links, then = page.split('id="links"')[1].split('id="next"')
    assert 'href="/r/python/vs/rust"' in links and "Both say " in links
    assert len(re.findall("because of", then)) == len(release.recommend(["python", "rust"], 15))
    assert '<a href="/group?names=python,rust,cooking">r/cooking</a>?' in page


@pytest.mark.parametrize(
    ("path", "mended"),
    [
        ("/search?q=rsut&beside=python", "/r/python/vs/rust"),
        ("/r/pyhton/vs/rust", "/r/python/vs/rust"),
        ("/search?q=hokey&on_map=true", "/map?focus=hockey"),
        ("/r/pyhton?measure=term", "/r/python?measure=term"),
    ],
)
def test_did_you_mean_keeps_to_the_task(client, path, mended):
    assert f'class="subreddit" href="{mended}"' in client.get(path).text


def test_a_name_is_suggested_before_a_look_alike_and_for_a_tiny_typo(tmp_path):
    sizes = {"askreddit": 200, "askseddit": 2, "askredit": 3, "teenagers": 9, "ween": 30}
    rows = [comment(f"{name}{n}", name) for name, size in sizes.items() for n in range(size)]
    quick = {"measures": "term", "min_comments": 3, "weekly": False, "analysis": False}
    built = Built(tmp_path, write(tmp_path / "all_comments.jsonl", rows), **quick)
    client = TestClient(create_app(built.settings.output))
    assert [row["subreddit"] for row in client.get("/api/suggest?q=teen").json()] == ["teenagers"]
    for typo in ("askseddit", "askredit"):
        page = client.get(f"/r/{typo}").text
        assert 'href="/r/askreddit"' in page.split("Did you mean")[1][:200]


def test_advice_on_dates_gives_all_that_it_would_take(tmp_path):
    rows = [comment(f"now{n}", "alpha", time="2019-10-15") for n in range(12)]
    rows += [
        comment(f"then{n}", "small" if n < 2 else "large", time="2019-08-15") for n in range(14)
    ]
    quick = {"measures": "term", "from_date": "2019-10-01", "weekly": False, "analysis": False}
    Built(tmp_path, write(tmp_path / "all_comments.jsonl", rows), **quick)
    for name, advice in {
        "large": "It has 12 comments at other times. Widen `--from-date` to bring it in",
        "small": "Widen `--from-date` and give `--min-comments 2` to bring it in",
    }.items():
        with pytest.raises(SubsimError, match=advice):
            subsim.open_release(tmp_path).neighbors(name)


def test_unlisted_names_its_floor(release):
    def why(a, b):
        return {each.measure: each.why_unlisted for each in release.explain(a, b).measures}

    assert why("python", "soccer")["term"] == "not in the first 6"
    silent = why("python", "placeholders")
    assert (silent["term"], silent["author"]) == ("no positive score", "under 3 shared authors")


def test_home_and_releases_give_the_same_totals(client, release):
    included = f"{release.table('subreddits').query('included').n_comments.sum():,}"
    assert f"with {included} of the 17,000 comments held" in client.get("/").text
    assert all(total in client.get("/releases").text for total in (included, "17,000"))


@pytest.mark.parametrize(
    "path", ["/r/python/", "/r/python/vs/rust/", "/map/?focus=rust", "/releases/"]
)
def test_a_trailing_slash_changes_nothing(client, path):
    found = client.get(path)
    assert (found.status_code, found.text) == (
        200,
        client.get(re.sub(r"/(\?|$)", r"\1", path)).text,
    )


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

    Toy(1).publish(tmp_path)
    shutil.rmtree(tmp_path / "releases" / release)
    client = TestClient(create_app(tmp_path))
    pruned, unknown = (client.get(f"/r/python?release={each}") for each in (release, "2019-1"))
    assert pruned.status_code == 410 and "have since been removed. A bad dump." in pruned.text
    assert unknown.status_code == 404 and str(tmp_path) not in pruned.text + unknown.text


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
        "/api/map.json?release=..",
        "/static/..%2Fapp.py",
        "/static/%2e%2e/templates/base.html",
        "/r/..%2F..%2Fmanifest.json",
        "/r/python/neighbors.csv?measure=../../manifest.json",
    ):
        response = client.get(path)
        assert response.status_code == 404, path
        assert private not in response.text
