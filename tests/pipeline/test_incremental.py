"""A run redoes what is stale, and nothing else."""

import os
import shutil
from datetime import date

import polars as pl
import pytest

import oracle
from corpus import Built, comment, generate, write, write_months
from subsim import pipeline
from subsim.errors import SubsimError
from subsim.pipeline import open_plan
from subsim.settings import load_settings
from subsim.status import status
from subsim.store import plan
from subsim.store.plan import Request

QUICK = {"measures": "term,author", "analysis": False, "phrase_sample": 1, "phrase_min_pmi": 2}
QUICK |= {"min_comments": 2}
ROWS = generate(7, 700, "2019-10-01", "2020-01-01")
TEXT_JOBS = {"ingest: reading dumps", "ngram_pass1: sampling", "ngram_pass2: counting"}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    return Built(folder / "home", write_months(folder / "dumps", ROWS), **QUICK)


@pytest.fixture
def build(first, tmp_path):
    """Builds on a copy of the first home. Its dumps are elsewhere, as if they had been deleted."""
    shutil.copytree(first.settings.home, tmp_path / "home", symlinks=True)
    return lambda *paths, **settings: Built(tmp_path / "home", *paths, **QUICK | settings)


def listed(tmp_path, *names):
    (tmp_path / "list.txt").write_text("\n".join(names))
    return tmp_path / "list.txt"


def test_nothing_new_runs_no_task(first, build):
    dumps = first.settings.home.with_name("dumps")
    again = build(dumps)
    assert (again.jobs, again.release.created, again.release.id) == ({}, False, first.release.id)
    assert pipeline.pending(open_plan(again.settings, Request((dumps,)))) == []


def test_a_moved_or_touched_file_makes_no_release(first, build, tmp_path):
    moved = write_months(tmp_path / "moved", ROWS)
    os.utime(moved / "RC_2019-10.zst", (1, 1))
    again = build(moved)
    assert (again.jobs, again.release.id) == ({}, first.release.id)


def test_in_a_large_home_a_new_month_is_the_only_one_counted(first, build, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "ALWAYS_RELEARN", 800)
    january = write_months(tmp_path / "new", generate(8, 170, "2020-01-01", "2020-02-01"))
    due = pipeline.pending(open_plan(first.settings, Request((january,))))
    assert due == list(pipeline.STAGES.values())
    grown = build(january)
    assert {job: grown.jobs[job] for job in TEXT_JOBS} == dict.fromkeys(TEXT_JOBS, 1)
    assert (
        grown.jobs["weekly_similarity: scoring weeks"] == 5
    )  # the week of 30 December, and January's own four
    assert grown.table("phrases") == first.table("phrases")
    assert grown.provenance["phrase_list"]["months"] == ["2019-10 to 2019-12"]
    assert "comments of 2019-10 to 2019-12," in (grown.release.path / "README.md").read_text()
    partial = {row["week"] for row in grown.table("weekly_subreddits") if row["partial"]}
    assert partial == {date(2019, 9, 30), date(2020, 1, 27)}


def test_the_same_dumps_give_the_same_release_in_any_batches(build, tmp_path):
    january = generate(8, 60, "2020-01-01", "2020-02-01")
    grown = build(write_months(tmp_path / "new", january))
    at_once = Built(tmp_path / "other", write_months(tmp_path / "all", ROWS + january), **QUICK)
    assert grown.release.id == at_once.release.id
    assert grown.provenance["phrase_list"]["learned_from_comments"] == 760


def test_a_list_with_the_same_phrases_recounts_nothing(build, tmp_path):
    built = build(
        write(tmp_path / "x_comments.jsonl", [comment("x", body="[removed]", time="2020-03-01")])
    )
    assert built.provenance["phrase_list"]["learned_from_comments"] == 701
    assert built.jobs["ngram_pass2: counting"] == 1


def test_a_large_home_learns_again_on_request_or_at_a_quarter_more(
    first, build, tmp_path, monkeypatch
):
    def learnt_from(month, comments, **settings):
        rows = generate(month, comments, f"2020-0{month}-01", f"2020-0{month}-28")
        built = build(write_months(tmp_path / f"{month}", rows), weekly=False, **settings)
        return built.provenance["phrase_list"]["learned_from_comments"]

    monkeypatch.setattr(plan, "ALWAYS_RELEARN", 100)
    assert learnt_from(1, 100, relearn_phrases=True) == 800
    assert build(relearn_phrases=True, weekly=False).jobs == {}
    assert (learnt_from(2, 199), learnt_from(3, 1)) == (800, 1000)
    lent = build(phrases_from=first.release.id, weekly=False)
    assert lent.table("phrases") == first.table("phrases")
    with pytest.raises(SubsimError, match="learnt with a min_speakers of 5"):
        build(phrases_from=first.release.id, min_speakers=6)


def test_lists_with_other_settings_live_side_by_side(first, build):
    assert build(phrase_min_count=100, weekly=False).table("phrases") != first.table("phrases")
    assert build(top_k=2, weekly=False).jobs.keys().isdisjoint(TEXT_JOBS)


def test_a_cohort_tokenises_nothing(build, tmp_path):
    names = listed(tmp_path, "r/Alpha", "NaN", "delta", "t:2000s", "missing")
    cohort = build(included_subreddits=names, top_n=1, min_comments=1000)
    assert cohort.jobs.keys().isdisjoint(TEXT_JOBS)
    reasons = {row["subreddit"]: row["excluded_reason"] for row in cohort.table("subreddits")}
    assert [name for name in reasons if not reasons[name]] == ["alpha", "delta", "nan", "t:2000s"]
    assert set(reasons.values()) == {None, "not_in_list"}
    assert cohort.provenance["names_not_found"] == ["missing"]


def test_a_period_is_widened_to_whole_cells_and_tokenises_nothing(build):
    period = build(from_date="2019-11-02", to_date="2019-12-04", min_comments=1)
    assert period.jobs.keys().isdisjoint(TEXT_JOBS)
    assert (period.provenance["first_day"], period.provenance["last_day"]) == (
        "2019-11-01",  # the month starts after the week does
        "2019-12-08",
    )
    rows = [r for r in ROWS if date(2019, 11, 1) <= oracle.day(r) <= date(2019, 12, 8)]
    phrases = {row["phrase"] for row in period.table("phrases")}
    expected = oracle.Oracle(rows, oracle.top(rows, 100, 1), phrases, period, held=ROWS)
    assert {(r["subreddit"], r["term"]): r["tf"] for r in period.table("tfidf_terms")} == {
        (name, term): weights[0]
        for name, terms in expected.term_weights.items()
        for term, weights in terms.items()
    }
    assert sum(r["n_comments"] for r in period.table("subreddits")) == len(oracle.public(rows))
    partial = {row["week"] for row in period.table("weekly_subreddits") if row["partial"]}
    assert partial == {date(2019, 10, 28)}


def test_excluded_authors_give_no_terms_and_no_authorship(build, tmp_path):
    built = build(excluded_authors=listed(tmp_path, "/u/User0", "user1"), weekly=False)
    assert "ingest: reading dumps" not in built.jobs
    phrases = {row["phrase"] for row in built.table("phrases")}
    names = oracle.top(ROWS, 100, 10)
    expected = oracle.Oracle(ROWS, names, phrases, built, ["user0", "user1"])
    subreddits = {row["subreddit"]: row for row in built.table("subreddits")}
    assert subreddits["alpha"]["n_authors"] == len(expected.authors["alpha"])
    assert subreddits["alpha"]["n_comments"] == sum(r["subreddit"] == "Alpha" for r in ROWS)
    tf = {r["term"]: r["tf"] for r in built.table("tfidf_terms") if r["subreddit"] == "alpha"}
    assert tf == {term: weights[0] for term, weights in expected.term_weights["alpha"].items()}


def test_every_reason_for_leaving_out(build, tmp_path):
    adult = [("Alpha", True), ("alpha", False)] * 2 + [
        ("beta", True),
        ("beta", False),
        ("beta", False),
    ]
    posts = [comment(f"p{n}", name, over_18=flag) for n, (name, flag) in enumerate(adult)]
    write(tmp_path / "new" / "RS_2019-10.zst", posts)
    extra = [comment("x", "small"), comment("y", "later", time="2020-03-01")]
    write(tmp_path / "new" / "extra_comments.jsonl", extra)
    built = build(tmp_path / "new", exclude_nsfw=True, top_n=2, to_date="2019-12-31", weekly=False)
    rows = {r["subreddit"]: (r["nsfw"], r["excluded_reason"]) for r in built.table("subreddits")}
    assert rows["alpha"] == (True, "nsfw")
    assert rows["beta"] == (False, None)
    assert rows["small"] == (None, "too_few_comments")
    assert rows["later"] == (None, "outside_period")
    assert [reason for _, reason in rows.values()].count("below_top_n") == 7
    assert "u_someone" not in rows


def test_an_empty_measure_says_why(build):
    built = build(top_n=2, weekly=False)
    assert built.table("neighbors") == []
    assert "under three subreddits" in built.provenance["empty_measures"]["term"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"from_date": "2021-01-01"}, "months held run from 2019-10 to 2019-12"),
        ({"min_comments": 5000}, "Lower min_comments"),
        ({"phrases_from": "nothing"}, "nothing"),
    ],
)
def test_an_impossible_release_is_refused(build, settings, message):
    with pytest.raises(SubsimError, match=message):
        build(**settings)


def test_status(first, build, tmp_path):
    home = tmp_path / "home"
    Built(
        home,
        write(tmp_path / "x_comments.jsonl", [comment("x", time="2020-03-01")]),
        until="ingest",
    )
    found = status(load_settings(home=home, **QUICK))
    assert [(m.month, m.complete) for m in found.months][2:] == [
        ("2019-12", True),
        ("2020-03", False),
    ]
    assert sum(month.n_comments for month in found.months) == 701
    assert (found.gaps, found.stale[0], found.latest) == (
        ["2020-01", "2020-02"],
        "ngram_pass1",
        first.release.id,
    )
    assert "Missing months: 2020-01 to 2020-02" in found.lines()


def test_weeks_are_published_by_year_and_a_refresh_rewrites_only_its_own(tmp_path):
    quick = {"measures": "term", "analysis": False, "min_comments": 1, "phrase_min_count": 10**6}
    dumps = write_months(tmp_path / "dumps", generate(0, 400, "2019-11-01", "2020-02-01"))
    first = Built(tmp_path, dumps, **quick)
    second = Built(
        tmp_path, write_months(dumps, generate(1, 99, "2020-02-01", "2020-03-01")), **quick
    )
    for table in ("weekly_subreddits", "weekly_neighbors"):
        old, new = (
            sorted((each.release.path / "data" / table).iterdir()) for each in (first, second)
        )
        assert [a.samefile(b) for a, b in zip(old, new, strict=True)] == [True, False]
        assert all(pl.read_parquet(file)["subreddit"].is_sorted() for file in new)
    assert second.jobs["weekly_similarity: sorting by subreddit"] == 2
