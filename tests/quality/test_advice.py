"""Checks on ingested months, and the warnings of a release."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from candidates import NAMES, draft, release
from subsim.errors import SubsimError
from subsim.quality.months import MonthFacts, check_months
from subsim.release.candidate import MonthCoverage


def facts(month="2019-10", kept=5000, **changes):
    start = int(datetime.fromisoformat(f"{month}-01").replace(tzinfo=UTC).timestamp())
    sound = {
        "month": month,
        "complete": True,
        "rows_ingested": kept + 7,
        "rows_stored": kept + 7,
        "kept": kept,
        "duplicates": 7,
        "null_fields": 0,
        "first_time": start,
        "last_time": start + 31 * 86400 - 1,
        "days_with_comments": 31,
        "placeholders": 10,
        "authorless": 10,
    }
    return MonthFacts(**sound | changes)


@pytest.mark.parametrize(
    ("defect", "message"),
    [
        ({"rows_ingested": 5009}, "rows_stored equals rows_ingested"),
        ({"duplicates": 6}, "kept_and_duplicates equals rows_stored"),
        ({"null_fields": 3}, "null_fields is at most 0"),
        ({"first_time": facts().first_time - 1}, "first_month equals month"),
        ({"last_time": facts().last_time + 1}, "last_month equals month"),
    ],
)
def test_a_month_that_does_not_reconcile_is_blocked(defect, message):
    with pytest.raises(SubsimError) as refusal:
        check_months([facts("2019-08"), facts(**defect)], [])
    assert f"'{message}': 1, expected 0\n    month='2019-10'," in str(refusal.value)


@pytest.mark.parametrize(
    ("oddity", "message"),
    [
        ({"days_with_comments": 16}, "2019-10 (15 of 31)"),
        ({"placeholders": 4000}, "placeholders such as [deleted] in 2019-10 (80%)"),
        ({"authorless": 5000}, "no author in 2019-10 (100%)"),
    ],
)
def test_an_odd_month_warns(oddity, message):
    [warning] = check_months([facts(**oddity)], [])
    assert message in warning


def test_volume_is_held_against_the_adjacent_whole_month():
    july, august = facts("2019-07", 20_000), facts("2019-08")
    assert check_months([august], [july]) == [
        "The volume of comments leaps from 2019-07 to 2019-08 (20,000 to 5,000)."
    ]
    assert check_months([facts()], [july, august]) == []
    assert check_months([facts("2019-08", complete=False, days_with_comments=2)], [july]) == []


def test_gaps_partial_months_the_collector_and_empty_measures_only_warn(tmp_path):
    months = [
        MonthCoverage(
            month=month, n_comments=200, complete=month != "2023-05", days_with_comments=28
        )
        for month in ("2022-11", "2023-03", "2023-05")
    ]
    about = {
        "months": months,
        "empty_measures": {"author": "no comment has an author"},
        "dimsum_recall": {"term": 0.8},
        "names_not_found": ["pyhton"],
    }
    published = release(tmp_path, about=about)

    assert published.link == "latest"
    expected = [
        "no comments in 2022-12 to 2023-02, 2023-04.",
        "2022-11 (2 of 30), 2023-03 (3 of 31);",
        "in full: 2023-05.",
        "Arctic Shift",
        "not found: pyhton.",
        "No neighbours by author: no comment has an author.",
        "DIMSUM found 80.0%",
    ]
    for part, warning in zip(expected, published.warnings, strict=True):
        assert part in warning
        assert warning in (published.path / "README.md").read_text()


def test_drift_warns_under_the_same_settings_only(tmp_path):
    release(tmp_path)
    others = draft(names=sorted([*NAMES[:2], "ants", "bees"]))

    drifted = release(tmp_path, seed=1, drafted=others, name="same")
    assert [warning.split(", ", 1)[1] for warning in drifted.warnings] == [
        "comments fell from 601 to 401.",
        "4 of 6 included subreddits have left.",
        *(
            f"80% of the top 10 neighbours by {m} were replaced."
            for m in ("relevancy", "term", "wang")
        ),
    ]
    assert release(tmp_path, seed=1, drafted=others, name="other", top_n=4).warnings == []


def test_validating_opens_no_connection_and_writes_nothing(tmp_path):
    # The hook refuses the connection as well as noting it, so nothing can leave this process.
    script = """
import sys
tried = []
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        tried.append(event)
        raise OSError("no network in this test")
sys.addaudithook(refuse)
import polars as pl
from subsim.quality.suites import month_suite, validate
assert not any(check.passed for check in validate(month_suite(), pl.DataFrame({"a": [1]}))[0])
assert not tried, tried
"""
    env = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not list(tmp_path.iterdir())
