"""The readers on a release that the pipeline really built."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import subsim
from browser import answered
from subsim.explorer.app import create_app

EXAMPLE = Path(__file__).parents[2] / "examples" / "text_and_authors.py"


@pytest.fixture(scope="module")
def built(sample_output):
    return subsim.open_release(sample_output)


def test_the_example_draws_its_figure(sample_output, tmp_path):
    figure = tmp_path / "figure.png"
    printed = subprocess.check_output([sys.executable, EXAMPLE, sample_output, figure], text=True)
    assert figure.read_bytes().startswith(b"\x89PNG")
    # A planted community shares both its words and its people.
    assert float(printed.split("r = ")[1].split(". ")[0]) > 0.3


def test_matrices_read_as_pandas_reads_them(built):
    assert built.matrices
    for measure in built.matrices:
        plain = pd.read_feather(built.path / "matrices" / f"{measure}.feather")
        plain = plain.set_index("_subreddit").rename_axis("subreddit")
        pd.testing.assert_frame_equal(built.matrix(measure), plain)


def test_an_explanation_agrees_with_the_published_evidence(built):
    for name in list(built.included)[:5]:
        nearest = built.neighbors(name, "jaccard").iloc[0]
        found = built.explain(name, nearest["neighbor"])
        assert found.authors.shared == nearest["shared_authors"]
        assert found.authors.lift == pytest.approx(nearest["lift"])
        cosine = built.matrix("term", name, nearest["neighbor"]).iloc[0, 0]
        assert found.terms.cosine == pytest.approx(cosine, abs=1e-5)


def test_every_page_shows(sample_output, built):
    client = TestClient(create_app(sample_output))
    a = next(name for name in built.included if not built.included[name]["nsfw"])
    b = built.neighbors(a)["neighbor"][0]
    paths = [
        "/",
        "/map",
        "/api/map.json",
        "/releases",
        "/releases/report",
        "/releases/readme",
        f"/r/{a}/vs/{b}",
    ]
    for path in paths + [f"/r/{a}?measure={measure}" for measure in built.measures]:
        assert client.get(path).status_code == 200, path
    weeks = answered(client, subreddit=a, neighbor=b)
    assert answered(client, subreddit=a)["n_comments"] == list(built.weekly(a)["n_comments"])
    assert set(weeks["lines"]) == {"term", "author", "author_tf"}
