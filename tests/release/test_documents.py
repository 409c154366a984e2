"""What a release says about itself is true, and other tools can follow it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import frictionless
import pytest

from candidates import draft, provenance, release
from subsim import settings
from subsim.measures import MEASURES
from subsim.release.candidate import MonthCoverage
from subsim.release.contracts import CONTRACTS
from subsim.release.layout import read_manifest
from subsim.release.methods import citation, methods_paragraph
from subsim.release.publishing.documents import data_dictionary
from subsim.settings import Settings

DATASETS = Path(__file__).parents[2] / "docs" / "datasets.md"
LOCAL_SPARK = (
    "--master local[1] --conf spark.ui.enabled=false --conf spark.driver.host=127.0.0.1 "
    "--conf spark.driver.bindAddress=127.0.0.1 pyspark-shell"
)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    release(folder, seed=1)
    return release(folder, about={"empty_measures": {"author": "<script>alert(1)</script>"}}).path


@pytest.mark.parametrize(
    "reader",
    ["pandas", "DuckDB", "Polars", pytest.param("Spark", marks=pytest.mark.slow), "One column"],
)
def test_the_readme_snippets_print_the_neighbours(published, reader):
    readme = (published / "README.md").read_text()
    [code] = re.findall(rf"^{reader}.*:\n\n```python\n((?:.*\n)*?)```", readme, re.MULTILINE)
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=published,
        env=os.environ | {"PYSPARK_SUBMIT_ARGS": LOCAL_SPARK, "PYSPARK_PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr

    rows = draft()[0]["neighbors"][0]
    expected = [row["neighbor"] for row in rows if row["subreddit"] == "2007scape"]
    assert re.findall(rf"\b(?:{'|'.join(expected)})\b", done.stdout) == expected


def test_frictionless_validates_the_descriptor_and_every_row(published):
    report = frictionless.validate(published / "datapackage.json")
    assert report.valid, report.flatten(["type", "message"])
    rows = sum(task.stats.get("rows", 0) for task in report.tasks)
    assert rows == sum(read_manifest(published).rows.values())


def test_the_report_needs_no_network_and_shows_markup_as_text(published):
    page = (published / "quality/report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert not re.search(r"<script|https?:|src=|url\(|@import", page)


def test_the_data_dictionary_in_the_docs_is_current():
    """To bring it up to date, run this test with SUBSIM_TEST_UPDATE=1."""
    prose, heading, _ = DATASETS.read_text().partition("\n## Tables\n\n")
    current = f"{prose}{heading}{data_dictionary(list(CONTRACTS))}\n"
    if os.environ.get("SUBSIM_TEST_UPDATE"):
        DATASETS.write_text(current)
    assert heading
    assert DATASETS.read_text() == current


def paragraph(about=None, **given):
    return methods_paragraph(provenance(settings=Settings(**given), **about or {}))


def test_the_methods_cover_each_measure_present_and_no_other():
    assert set(MEASURES) == set(settings.MEASURES)
    assert all(f"`{measure}` is" in paragraph() for measure in MEASURES)
    text = paragraph({"empty_measures": {"wang": "no authors"}}, measures="term,wang")
    assert re.findall(r"`(\w+)`", text) == ["term"]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"top_n": 1234}, "up to 1,234"),
        ({"min_comments": 77}, "at least 77"),
        ({"included_subreddits": "names.txt"}, "subreddits of a given list"),
        ({"excluded_authors": "bots.txt"}, "a given list of authors"),
        ({"exclude_nsfw": True}, "and subreddits marked adult"),
        ({"min_speakers": 9}, "at least 9 speakers"),
        ({"min_authors": 4}, "at least 4 known authors"),
        ({"min_df": 5}, "df of at least 5"),
        ({"max_df": 50}, "df from 2 to 50"),
        ({"phrase_sample": 0.25}, "25% sample"),
        ({"phrase_min_pmi": 4.5}, "1990) of at least 4.5"),
        ({"top_k": 17}, "up to 17 neighbours"),
        ({"min_shared_authors": 8}, "share at least 8"),
        ({"relevancy_visits": "comments"}, "counted in comments"),
        (
            {"similarity_threshold": 0.2},
            "DIMSUM sampling (Zadeh and Carlsson 2013) at a threshold of 0.2",
        ),
        ({"weekly_top_n": 321}, "321 largest"),
    ],
)
def test_the_methods_follow_the_settings(given, words):
    assert words in paragraph(**given)
    assert words not in paragraph()


def test_the_methods_leave_out_what_was_not_done_and_own_up_to_gaps_and_synthetic_data():
    months = [
        MonthCoverage(month=month, n_comments=9, complete=True) for month in ("2019-07", "2019-10")
    ]
    assert "no comments for 2 of that period's months" in paragraph({"months": months})
    assert "week" not in paragraph(weekly=False)
    assert "synthetic" in paragraph({"synthetic": True})
    assert citation("id", provenance(synthetic=True)).startswith("Synthetic")
