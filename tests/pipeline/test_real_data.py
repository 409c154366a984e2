"""What must be true of real comments."""

import pytest

from corpus import Built

RAW_ROWS = {
    "RC_2005-12.zst": 1075,
    "RC_2006-01.bz2": 3666,
    "RC_2006-01.zst": 3666,
    "RC_2006-02.bz2": 9095,
    "RC_2015-11.xz": 5000,
    "RC_2019-10.zst": 1000,
    "RC_2024-02": 10,
    "RS_2006-02.bz2": 427,
    "RS_2019-10.zst": 8271,
}
QUICK = {"weekly": False, "analysis": False, "matrices": "none"}


def test_every_line_of_the_raw_dumps_is_accounted_for(real_data, tmp_path):
    built = Built(tmp_path, real_data / "raw", measures="term", **QUICK)
    coverage = built.table("coverage")
    lines = {
        name: sum(r["lines_read"] for r in coverage if r["source"] == name) for name in RAW_ROWS
    }
    assert lines == RAW_ROWS
    assert sum(row["kept"] for row in coverage if row["kind"] == "comments") == 19_846
    assert sum(row["dropped_duplicate"] for row in coverage) == 3666
    assert sum(row["n_comments"] for row in built.table("subreddits")) == 19_845


@pytest.mark.parametrize(
    ("name", "expected"),
    [("programming", {"linux", "cpp", "compsci"}), ("funny", {"pics", "adviceanimals", "wtf"})],
)
def test_relevancy_finds_where_people_also_go(real_histories, tmp_path, name, expected):
    home = real_histories.settings.home
    rows = Built(home, output=tmp_path, measures="relevancy", **QUICK).table("neighbors")
    assert expected <= {r["neighbor"] for r in rows if r["subreddit"] == name and r["rank"] <= 10}
