import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import planted
import subsim
from command import subsim as command
from corpus import Built
from subsim.errors import SubsimError
from subsim.runtime.tasks import TaskSizes
from subsim.sample import ADULT
from subsim.studies.change import months_of

YEARS = {"before": 2015, "after": 2020}


def counted(folder, comments, topic_of=None, seed=0):
    dump = planted.talking(folder / "all_comments.parquet", comments, topic_of, seed=seed)
    Built(folder / "home", dump, until="ngram_pass2")
    return folder / "home"


def tenfold(n, year):
    return (100 + 15 * n) * (10 if year == 2020 and n % 2 else 1)


def two_meet(n, year):
    return 20 if year == 2020 and n in (10, 21) else n // 4


@pytest.fixture(scope="module")
def converging(tmp_path_factory):
    return counted(tmp_path_factory.mktemp("converging"), tenfold, two_meet)


@pytest.fixture(scope="module")
def pairs(converging):
    return subsim.open_home(converging).change(**YEARS)


def test_a_real_convergence_comes_first(pairs):
    assert list(pairs.columns) == ["a", "b", "before", "after", "change", "z"]
    assert len(pairs) == 40 * 39 / 2 and pairs.z.is_monotonic_decreasing
    assert tuple(pairs.iloc[0][["a", "b"]]) == ("s10", "s21") and pairs.z[0] > 5 > pairs.z[1]
    assert all({"s10", "s21"} & {row.a, row.b} for row in pairs.tail(6).itertuples())
    assert list(pairs.change) == pytest.approx(list(pairs.after - pairs.before), abs=1e-8)


def test_growing_tenfold_is_no_change(tmp_path):
    found = subsim.open_home(counted(tmp_path, tenfold, seed=1)).change(**YEARS)
    grew = sum(found[side].str[1:].astype(int) % 2 for side in "ab")
    for among in (found, found[grew == 2]):
        for z, chance in ((1.96, 0.05), (3, 0.0027)):
            assert (among.z.abs() > z).sum() <= binom.ppf(0.95, len(among), chance)
    assert 0.8 < found.z.std() < 1.1
    assert abs(np.corrcoef(grew, found.change)[0, 1]) < 0.2


def test_nothing_changes_in_the_sample(sample_output):
    found = subsim.open_home(sample_output.parent).change(before="2019-10", after="2019-12")
    assert 0.85 < found.z.std() < 1.1
    assert (found.z.abs() > 3).sum() <= binom.ppf(0.95, len(found), 0.0027)


def test_adult_subreddits_are_hidden_even_with_no_release_to_say_which(sample_dumps, tmp_path):
    Built(tmp_path, sample_dumps, until="ngram_pass2")
    home = subsim.open_home(tmp_path, exclude_nsfw=True)
    assert home._counted.adults == {ADULT}
    assert ADULT not in set(home.change("chess", before="2019-10", after="2019-12").name)


def test_it_does_not_depend_on_how_the_work_is_cut(converging, pairs):
    home = subsim.open_home(converging)
    home._counted.plan.sizes = TaskSizes(entries=20_000, row_block_cells=400)
    pd.testing.assert_frame_equal(home.change(**YEARS), pairs, atol=1e-7)


def test_one_subreddits_neighbours_and_terms(converging, pairs):
    found = subsim.open_home(converging).change("r/S10", **YEARS)
    neighbors, terms = found[found.kind == "neighbor"], found[found.kind == "term"]
    assert list(neighbors.iloc[0][["name", "z"]]) == ["s21", pairs.z[0]]
    assert set(neighbors.name.tail(3)) == {"s08", "s09", "s11"}

    rows = pd.read_parquet(converging.parent / "all_comments.parquet").query("subreddit == 's10'")
    words = rows.assign(word=rows.body.str.split(". ", regex=False).map(set)).explode("word")
    shares = pd.crosstab(words.word, words.created_utc > 1.5e9, normalize="columns")
    rise = 1000 * (shares[True] - shares[False])
    for row, word in ((terms.iloc[0], rise.idxmax()), (terms.iloc[-1], rise.idxmin())):
        assert (row["name"], row.change) == (word, pytest.approx(rise[word], rel=0.1))


def test_one_persons_word_is_not_among_the_terms(tmp_path):
    dump = planted.talking(tmp_path / "all_comments.parquet", lambda n, year: 60)
    rows = pd.read_parquet(dump)
    theirs = (rows.subreddit == "s00") & (rows.created_utc > 1.5e9)
    rows.loc[theirs, "body"] += ". newword"
    rows.loc[theirs & (rows.index % 2 == 0), "body"] += ". myhandle"
    rows.loc[theirs & (rows.index % 2 == 0), "author"] = np.resize(["me", "mysock", "mysock"], 30)
    rows.to_parquet(dump)
    Built(tmp_path / "home", dump, until="ngram_pass2")
    names = list(subsim.open_home(tmp_path / "home").change("s00", **YEARS).name)
    assert "newword" in names and "myhandle" not in names


@pytest.mark.parametrize(
    ("typed", "months"),
    [
        (2019, ("2019-01", "2019-12")),
        ("2019-1", ("2019-01", "2019-01")),
        ("2013:2016", ("2013-01", "2016-12")),
        (" 2013-2016 ", ("2013-01", "2016-12")),
        ("2019/10 to 2020", ("2019-10", "2020-12")),
        ("2019-Q2:2019q4", ("2019-04", "2019-12")),
        ((2013, "2016-03"), ("2013-01", "2016-03")),
    ],
)
def test_periods_as_people_type_them(typed, months):
    assert months_of(typed) == months


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"before": "2015-13"}, "'2015-13' is not a period"),
        ({"before": "2016:2015"}, "ends before it starts"),
        ({"before": "2015:2020"}, "must not overlap"),
        ({"before": "2016"}, "There are no comments from 2016-01 to 2016-12"),
        ({"name": "nowhere"}, "r/nowhere has no comments"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(converging, asked, cause):
    with pytest.raises(SubsimError, match=cause):
        subsim.open_home(converging).change(**YEARS | asked)


def test_a_subreddit_too_small_to_compare_is_told_what_it_needs(converging):
    with pytest.raises(SubsimError, match=r"r/s00 needs at least 100 comments \(min_comments\)"):
        subsim.open_home(converging, min_comments=100).change("s00", **YEARS)


def test_the_command(converging, pairs):
    asked = "change", "--before", "2015", "--after", "2020", "--home", converging
    lines = command(*asked).stdout.splitlines()
    assert lines[lines.index("Pairs grown closer") + 2].split()[:2] == ["r/s10", "r/s21"]
    told = json.loads(command(*asked, "s10", "--json").stdout)
    assert (told["before"], told["rows"][0]["z"]) == (["2015-01", "2015-12"], pairs.z[0])
