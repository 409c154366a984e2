"""Every figure of a panel equals the obvious implementation's."""

import json
from collections import defaultdict
from itertools import combinations

import pandas as pd
import pytest
from pytest import approx

import oracle
import subsim
from command import subsim as command
from corpus import TINY, Built, comment, generate, write_months
from subsim.errors import SubsimError
from subsim.tfidf import limits

ROWS = generate(5, 700, "2019-11-01", "2020-02-01") + generate(6, 40, "2020-06-01", "2020-06-09")
ROWS += [comment(f"d{n}", "nobodys", f"kab kad {n}", "[deleted]", "2019-12-03") for n in range(6)]
COHORT = ["alpha", "delta", "gamma", "nan", "nobodys", "t:2000s"]
COUNTING = {"phrase_sample": 1, "phrase_min_count": 5, "phrase_min_pmi": 2, "min_speakers": 3}
SIZE = {"top_n": 7, "min_comments": 4}
QUICK = {"measures": "term,author", "weekly": False, "analysis": False, "matrices": []}
PERIODS = {
    "week": lambda row: str(oracle.week(row)),
    "month": lambda row: f"{oracle.day(row):%Y-%m}",
    "quarter": lambda row: f"{oracle.day(row).year}-Q{(oracle.day(row).month - 1) // 3 + 1}",
    "year": lambda row: str(oracle.day(row).year),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    return Built(home, write_months(home / "dumps", ROWS), **COUNTING, **QUICK)


@pytest.fixture(scope="module")
def home(built):
    return subsim.open_home(built.settings.home, **SIZE)


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def expected_pair(truth, rows, a, b):
    sizes = {name: sum(row["subreddit"].lower() == name for row in rows) for name in (a, b)}
    n_a, n_b, shared = truth.shared(a, a), truth.shared(b, b), truth.shared(a, b)
    counted = {*truth.names, a, b}
    visits, everybody = (sum(truth.shared(x or c, c) for c in counted) for x in (a, None))
    expected = visits * n_b / everybody if n_a and n_b and len(counted) > 2 else None
    row = {"n_comments_a": sizes[a], "n_comments_b": sizes[b], "n_authors_a": n_a}
    row |= {"n_authors_b": n_b, "shared_authors": shared, "expected_authors": expected}
    row["n_subreddits"] = len(truth.names)
    row["lift"] = shared / expected if expected else None
    for measure in ("jaccard", "author", "author_tf"):
        score = truth.score(measure, a, b)
        row[measure] = score if n_a and n_b and (score or not shared) else None
    has_terms = truth.score("term", a, a) and truth.score("term", b, b)
    return row | {"term": truth.score("term", a, b) if has_terms else None}


def expected_density(truth, name):
    others, row = [other for other in truth.names if other != name], {}
    for measure in ("term", "author", "author_tf"):
        summed = sum(truth.score(measure, name, other) for other in others)
        defined = truth.score(measure, name, name) and any(
            truth.score(measure, o, o) for o in others
        )
        row[f"density_{measure}"] = summed if defined else None
        row[f"mean_{measure}"] = summed / len(others) if defined else None
    return row | {"n_subreddits": len(truth.names), "n_authors": truth.shared(name, name)}


@pytest.mark.parametrize("by", PERIODS)
def test_every_figure(built, home, by):
    by_period, phrases = defaultdict(list), {row["phrase"] for row in built.table("phrases")}
    for row in sorted(oracle.public(ROWS), key=lambda row: row["created_utc"]):
        by_period[PERIODS[by](row)].append(row)
    pairs, densities = (
        iter(records(home.panel(COHORT, by))),
        iter(records(home.density(COHORT, by))),
    )
    for period, rows in by_period.items():
        truth = oracle.Oracle(
            rows, oracle.top(rows, **SIZE), phrases, built, held=ROWS, also=COHORT
        )
        for a, b in combinations(COHORT, 2):
            found, wanted = next(pairs), expected_pair(truth, rows, a, b)
            assert (found["period"], found["a"], found["b"]) == (period, a, b)
            assert {name: found[name] for name in wanted} == approx(wanted, abs=1e-7), found
            if found["lift"] is not None:
                assert found["lift_low"] <= found["lift"] < found["lift_high"]
        for name in COHORT:
            found, wanted = next(densities), expected_density(truth, name)
            assert (found["period"], found["subreddit"]) == (period, name)
            assert {name: found[name] for name in wanted} == approx(wanted, abs=1e-7), found
    assert not list(pairs) and not list(densities)


def test_a_period_is_partial_unless_dumps_fill_all_its_days(home):
    def whole(by):
        return set(home.density(["alpha"], by).query("not partial").period)

    assert whole("month") == {"2019-11", "2019-12", "2020-01"} and whole("quarter") == set()


def test_a_score_does_not_change_with_the_cohort(home):
    both = home.panel(COHORT).query("a == 'alpha' and b == 'gamma'").reset_index(drop=True)
    pd.testing.assert_frame_equal(home.panel(["gamma", "r/Alpha"]), both)


def test_a_release_publishes_the_same_tables_however_the_work_is_cut(built, home, tmp_path):
    (tmp_path / "cohort").write_text("\n".join(COHORT))
    asked = {"included_subreddits": tmp_path / "cohort", "panel_by": "quarter", "name": "study"}
    named = Built(built.settings.home, sizes=TINY, **asked, **COUNTING, **SIZE, **QUICK)
    release = subsim.open_release(built.settings.home, "study")
    assert "ngram_pass2: counting" not in named.jobs
    pd.testing.assert_frame_equal(release.table("panel"), home.panel(COHORT, "quarter"))
    pd.testing.assert_frame_equal(release.table("panel_density"), home.density(COHORT, "quarter"))
    assert "In the panel each quarter stands alone" in (release.path / "README.md").read_text()


def test_the_command_needs_no_dump_and_writes_nothing_in_the_home(built, home, tmp_path):
    (tmp_path / "cohort.csv").write_bytes(
        b"\xef\xbb\xbfSubreddit;why\r\nr/Alpha;\r\nNaN;a, b\r\nalpah\r\n"
    )
    folder = built.settings.home
    (folder / "dumps").rename(tmp_path / "dumps")
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    asked = "panel", "--subreddits", "cohort.csv", "--top-n", 7, "--min-comments", 4
    done = command(*asked, "--home", folder, "-o", "panel.parquet", cwd=tmp_path, env={"PATH": ""})
    assert before == {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    (tmp_path / "dumps").rename(folder / "dumps")

    assert "no comments are held of r/alpah (r/alpha?)" in done.stderr
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "panel.parquet"), home.panel(["alpha", "nan"])
    )
    told = json.loads((tmp_path / "panel.parquet.provenance.json").read_text())
    assert (told["subreddits"], told["settings"]["min_speakers"]) == (["alpha", "nan"], 3)
    assert told["inputs"][0]["name"] == "RC_2019-11.zst"
    assert str(folder) not in json.dumps(told)


def test_what_cannot_be_answered_is_refused_with_its_cause(built, home, tmp_path, monkeypatch):
    with pytest.raises(SubsimError, match="cannot go by 'day'"):
        home.panel(COHORT, "day")
    with pytest.raises(SubsimError, match=r"at least 2 subreddits.*r/typo"):
        home.panel(["alpha", "typo"])
    with pytest.raises(SubsimError, match="have not all been counted with these settings"):
        subsim.open_home(built.settings.home, min_speakers=9)
    with pytest.raises(SubsimError, match="holds no comments"):
        subsim.open_home(tmp_path)
    with pytest.raises(SubsimError, match="panel_by needs a cohort"):
        Built(tmp_path, panel_by="year")
    monkeypatch.setattr(limits, "LARGEST_PANEL", 59)
    with pytest.raises(SubsimError, match="6 subreddits over 4 periods would have 60 rows"):
        home.panel(COHORT)


def test_authors_whom_the_last_release_left_out_stay_out(tmp_path):
    dumps, bots = write_months(tmp_path / "dumps", ROWS[:200]), tmp_path / "bots"
    bots.write_text("User0")
    Built(tmp_path, dumps, until="ngram_pass2")
    everyone = subsim.open_home(tmp_path).density(["alpha"], "year").n_authors
    Built(tmp_path, dumps, excluded_authors=bots, **QUICK)
    with pytest.raises(SubsimError, match="Give the same excluded_authors"):
        subsim.open_home(tmp_path)
    (tmp_path / "others").write_text("User1")
    with pytest.raises(SubsimError, match="Give the same excluded_authors"):
        subsim.open_home(tmp_path, excluded_authors=tmp_path / "others")
    without = subsim.open_home(tmp_path, excluded_authors=bots).density(["alpha"], "year").n_authors
    assert without[0] == everyone[0] - 1
