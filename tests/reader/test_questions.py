"""recommend, about and axis, and the forms that an answer takes."""

import csv
import hashlib
import json
import math
from collections import defaultdict

import pandas as pd
import pytest
from pytest import approx
from typer.testing import CliRunner

import planted
import subsim
from corpus import TINY, Built, comment, write
from subsim.cli import app
from subsim.errors import SubsimError
from toy import FORMULA, GROUPS

QUICK = {"weekly": False, "analysis": False, "matrices": []}


def run(output, *arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--output", str(output)])
    if done.exception:
        raise done.exception
    return done


def test_each_interest_gets_an_answer_from_its_own_kind(release):
    groups = {"python": "code", "cooking": "food", "soccer": "sport"}
    found = release.recommend(["r/Python", "cooking", "soccer", "python"], k=3)
    assert list(found.columns) == ["subreddit", "score", "because"]
    assert sorted(found.because) == sorted(groups) and found.score.is_monotonic_decreasing
    assert all(row.subreddit in GROUPS[groups[row.because]] for row in found.itertuples())
    assert not set(release.recommend(groups, k=None).subreddit) & set(groups)


def test_a_recommendations_score(release, toy):
    def pull(interest, name):
        size = {each: len(toy.authors[each]) for each in (interest, name)}
        blend = release.neighbors(interest, k=None).set_index("neighbor").score.get(name, 0)
        return blend**2 * size[name] ** 0.5 / size[interest] ** 0.25

    found = release.recommend(["python", "rust"], k=None)
    nth = found.groupby("because").cumcount() + 1
    pulls = [pull("python", name) + pull("rust", name) for name in found.subreddit]
    assert list(found.score) == approx(list(pulls / nth**0.5))
    assert set(found.because[:2]) == {"python", "rust"}


def test_an_absent_name_is_reported_and_skipped(release):
    with pytest.warns(UserWarning, match=r"Skipped: r/pyhton has no comments.*r/python\?"):
        found = release.recommend(["pyhton", "cooking"])
    pd.testing.assert_frame_equal(found, release.recommend("cooking"))
    with pytest.raises(SubsimError, match="r/tiny is left out"):
        release.recommend(["tiny"])


def test_adult_subreddits_are_recommended_only_if_asked_for(release, toy_output):
    assert "afterdark" not in set(release.recommend("cooking").subreddit)
    assert "afterdark" in set(release.recommend("cooking", adult=True).subreddit)
    assert "1 adult subreddit hidden" in run(toy_output, "recommend", "cooking").stdout


def test_similar_points_to_recommend(toy_output):
    for names in (["python", "rust"], ["python,rust"]):
        with pytest.raises(SubsimError, match="`subsim recommend python rust`"):
            run(toy_output, "similar", *names)


def test_a_file_has_the_calls_rows_and_its_provenance_beside_it(release, toy_output, tmp_path):
    expected = release.recommend("python")
    run(toy_output, "recommend", "python", "-o", tmp_path / "next.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "next.parquet"), expected)

    said = run(toy_output, "recommend", "python", "-o", tmp_path / "next.CSV", "--json").stdout
    assert json.loads(said)["rows"] == expected.to_dict("records")
    with (tmp_path / "next.CSV").open(encoding="utf-8-sig") as file:
        names = [row["subreddit"] for row in csv.DictReader(file)]
    assert FORMULA in set(expected.subreddit)
    assert names == list(expected.subreddit.replace(FORMULA, f"'{FORMULA}"))
    told = json.loads((tmp_path / "next.CSV.provenance.json").read_text())
    assert (told["command"], told["names"], told["release"]) == (
        "recommend",
        ["python"],
        release.id,
    )
    assert told["sha256"] == hashlib.sha256((tmp_path / "next.CSV").read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("file", "cause"), [("a.xlsx", "End its name with .csv"), ("no/a.csv", "there is no folder")]
)
def test_a_file_that_cannot_be_written_is_refused_first(tmp_path, file, cause):
    with pytest.raises(SubsimError, match=cause):
        run(tmp_path, "recommend", "python", "-o", tmp_path / file)


SAID = [  # a subreddit, its people, their comments each, and what they say
    ("climate", 12, 1, "climate change. warming"),
    ("climate", 8, 1, "weather"),
    ("giant", 40, 1, "climate change"),
    ("giant", 400, 1, "weather. cats"),
    ("spammed", 1, 60, "climate change. warming"),
    ("pets", 30, 1, "cats. 猫咪"),
    ("pets", 2, 1, "warming"),
    ("pets", 6, 1, "hamster"),
    ("pets", 4, 2, "ourhandle"),
    ("weather", 9, 1, "weather. 猫咪"),
]


@pytest.fixture(scope="module")
def topics(tmp_path_factory):
    rows = [
        comment(f"c{group}x{person}x{n}", name, f"{text}. {person} {n}", f"user{group}x{person}")
        for group, (name, people, each, text) in enumerate(SAID)
        for person in range(people)
        for n in range(each)
    ]
    home = tmp_path_factory.mktemp("topics")
    settings = {"measures": "term", "min_comments": 1, "phrase_sample": 1, "phrase_min_pmi": 1}
    Built(home, write(home / "all_comments.jsonl", rows), sizes=TINY, **settings, **QUICK)
    return subsim.open_release(home)


def test_neither_a_giant_nor_one_spammer_wins(topics):
    (row,) = topics.about("**Climate** Change!").to_dict("records")
    expected = (12 + 40 + 1) * 20 / sum(people * each for _, people, each, _ in SAID)
    score = math.log(12) * math.log(12 / expected)
    evidence = {"speakers": 12, "expected": expected, "lift": 12 / expected}
    assert row == approx(
        {"subreddit": "climate", "score": score, "terms": "climate change"} | evidence
    )


def test_a_subreddit_with_all_the_words_comes_first(topics):
    assert list(topics.about("猫咪").subreddit) == ["pets", "weather"]
    found = topics.about("the weather of 猫咪")
    assert (found.subreddit[0], found.terms[0]) == ("weather", "weather, 猫咪")


def test_a_word_counts_within_phrases_and_in_a_single_subreddit_if_enough_people_use_it(topics):
    assert list(topics.about("climate").iloc[0][["subreddit", "speakers"]]) == ["climate", 12]
    assert list(topics.about("hamster").subreddit) == ["pets"]
    assert topics.table("term_speakers", term="ourhandle").empty


def test_words_that_find_nothing_are_named(topics, release):
    with pytest.warns(UserWarning, match="'zebra' is at home in no subreddit"):
        assert topics.about("zebra").empty
    with pytest.raises(SubsimError, match="'of the' has no word to look for"):
        topics.about("of the")
    with pytest.raises(SubsimError, match="at most 200 characters"):
        topics.about("word " * 50)


def test_term_speakers_is_the_term_vectors_by_term(topics):
    entries, totals = topics.table("tfidf_terms").to_dict("records"), defaultdict(int)
    for row in entries:
        totals[row["term"]] += row["speakers"]
    expected = [(r["term"], r["subreddit"], r["speakers"], totals[r["term"]]) for r in entries]
    expected.append(("hamster", "pets", 6, 6))  # which min_df keeps out of the vectors
    found = topics.table("term_speakers").itertuples(index=False, name=None)
    assert sorted(found) == sorted(row for row in expected if row[2] > 1)


def with_an_axis(folder, people, pull):
    places = planted.with_an_axis(folder / "all_comments.parquet", people, pull)
    Built(folder / "home", folder / "all_comments.parquet", measures="author_lsa", **QUICK)
    return subsim.open_release(folder / "home"), pd.Series(places)


@pytest.fixture(scope="module")
def leaning(tmp_path_factory):
    return with_an_axis(tmp_path_factory.mktemp("leaning"), people=2000, pull=1.5)


@pytest.mark.filterwarnings("error")
def test_a_planted_axis_is_recovered(leaning):
    release, places = leaning
    found = release.axis("t0_0:t0_5")
    assert list(found.columns) == ["subreddit", "score", "low", "high"] and len(found) == 90
    assert found.score.corr(found.subreddit.map(places)) >= 0.9
    assert (found.score.mean(), found.score.std(ddof=0)) == approx((0, 1), abs=1e-9)
    assert ((found.low <= found.score) & (found.score <= found.high)).all()
    assert len(found.attrs["pairs"]) == 10 and found.attrs["is_stable"]
    assert all(places[low] < places[high] for low, high in found.attrs["pairs"])

    backwards = release.axis([("t0_5", "t0_0")]).set_index("subreddit").score
    assert list(found.score) == approx(list(-backwards[found.subreddit]), abs=1e-5)
    urls = "https://reddit.com/r/t0_0/:https://reddit.com/r/T0_5"
    for typed in (("t0_0", "t0_5"), [urls]):
        pd.testing.assert_frame_equal(release.axis(typed), found)


@pytest.mark.parametrize(
    ("people", "pull", "cause"),
    [(2000, 0, "two halves of its pairs agree at"), (120, 1.5, "a seed needs 50 authors")],
    ids=["no axis", "few people"],
)
def test_thin_data_is_said_to_be_so(tmp_path, people, pull, cause):
    with_an_axis(tmp_path, people, pull)
    said = run(tmp_path / "home", "axis", "t0_0:t0_5")
    assert "too thin for this axis to be stable" in said.stderr and cause in said.stderr


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        (["t0_0"], "is not a pair"),
        (["t0_0:"], "is not a pair"),
        (["t0_0:T0_0"], "Both ends"),
        (["t0_0:t0_5", "t0_5:t0_0"], "both ways round"),
        (["t0_0:nowhere"], "r/nowhere has no comments"),
    ],
)
def test_a_bad_pair_is_refused_with_its_cause(leaning, pairs, cause):
    with pytest.raises(SubsimError, match=cause):
        leaning[0].axis(pairs)


def test_a_name_with_a_colon_can_be_a_seed_and_words_are_no_people(release):
    with pytest.warns(UserWarning, match="it goes by words and not by people"):
        assert release.axis("t:2000s:cooking").attrs["seeds"] == [("t:2000s", "cooking")]
