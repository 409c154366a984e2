"""A refresh starts from the sum of earlier months, and gives what adding them all up would."""

import shutil

import pytest

from corpus import TINY, Built, generate, write_months
from subsim.store import plan
from subsim.store.home import Store

SETTINGS = {"measures": "term,author", "weekly": False, "publish_author_vectors": True}
SETTINGS |= {"phrase_min_count": 10**6, "min_comments": 2, "min_speakers": 3, "top_n": 6}
TABLES = "subreddits", "tfidf_terms", "tfidf_authors", "term_speakers", "neighbors", "reliability"
ADDING = "tfidf: adding to the running sum"


def add_month(home, number, **settings):
    rows = generate(number, 150, f"2019-{number:02}-01", f"2019-{number + 1:02}-01")
    for n, row in enumerate(rows):
        row["id"] = f"{number}x{n}"
        if number > 4 and n % 3 == 0:  # so that the choice of subreddits changes
            row["subreddit"] = "Rising"
    dumps = write_months(home.with_name("dumps"), rows)
    return Built(home, dumps, **SETTINGS | settings)


@pytest.fixture(scope="module", autouse=True)
def large_home():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "ALWAYS_RELEARN", 0)
        yield


@pytest.fixture(scope="module")
def six_months(tmp_path_factory):
    home = tmp_path_factory.mktemp("sums") / "home"
    jobs = [add_month(home, n, sizes=TINY, until="tfidf").jobs for n in range(1, 6)]
    assert [ADDING in each for each in jobs] == [False, False, False, True, False]
    add_month(home, 6, sizes=TINY)
    return home


@pytest.fixture
def home(six_months, tmp_path):
    shutil.copytree(six_months.parent, tmp_path / "copy", symlinks=True)
    return tmp_path / "copy" / "home"


@pytest.mark.parametrize("sizes", [TINY, None], ids=["giants shared out", "whole"])
def test_a_sum_gives_the_same_tables_without_the_earlier_counts(home, sizes, monkeypatch):
    plain = shutil.copytree(home, home.with_name("plain"), symlinks=True)
    counted = sorted(home.glob("store/derived/ngram_pass2/*"), key=lambda f: f.stat().st_mtime_ns)
    for folder in counted[:3]:
        for name in ("term", "author", "speakers"):
            for file in folder.glob(f"{name}.*"):
                file.unlink()
    summed = add_month(home, 7, sizes=sizes)

    monkeypatch.setattr(plan, "SUM_STEP", 100)
    expected = add_month(plain, 7)
    assert ADDING in summed.jobs and ADDING not in expected.jobs
    for table in TABLES:
        ours, theirs = (sorted(map(str, built.table(table))) for built in (summed, expected))
        assert ours == theirs != [], table


def test_prune_keeps_only_the_sums_that_the_next_refresh_needs(home):
    earlier = set(home.glob("store/derived/running_sums/*"))
    add_month(home, 7)
    later = set(home.glob("store/derived/running_sums/*")) - earlier
    assert len(earlier) == len(later) == 3  # the whole period, and reliability's halves
    assert set(Store(home).superseded([])) & (earlier | later) == earlier


def test_a_cohort_makes_no_sum(home, tmp_path):
    (names := tmp_path / "names.txt").write_text("alpha\nbeta\nrising")
    assert ADDING not in add_month(home, 7, included_subreddits=names, until="tfidf").jobs
