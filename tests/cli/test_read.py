import json
import socket
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from browser import SUBSIM
from subsim.cli import app
from subsim.errors import SubsimError
from toy import MARKUP, MEASURES, SILENT, Toy


def run(output, *arguments):
    command = [*arguments, "--output", str(output)]
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    "typed", ["python", "r/Python", "/r/PYTHON/", "https://old.reddit.com/r/Python/top/?t=all"]
)
def test_similar_takes_a_name_as_people_type_it(toy_output, release, typed):
    found = json.loads(run(toy_output, "similar", typed, "--measure", "wang", "-k", "3", "--json"))
    wanted = release.table("neighbors", measure="wang", subreddit="python", rank=[1, 2, 3])
    assert [row["neighbor"] for row in found["neighbors"]] == list(wanted["neighbor"])


def test_similar_prints_markup_as_text_and_hides_adult_subreddits(toy_output):
    assert f"r/{MARKUP} " in run(toy_output, "similar", "python")
    usual = run(toy_output, "similar", "baking")
    assert "afterdark" not in usual and "1 adult subreddit hidden; --adult shows them." in usual
    assert "r/afterdark (adult)" in run(toy_output, "similar", "baking", "--adult")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("bigger", "ranks 18 with 40 comments.*--top-n 18"),
        ("tiny", "has 3 comments.*--min-comments 3 --top-n 21"),
        ("oldtimes", "--from-date"),
        ("offlist", "--included-subreddits"),
        ("adultsonly", "--no-exclude-nsfw"),
        ("sourdoguh", r"no comments in the dumps.*Did you mean r/sourdough\?$"),
        ("learn", r"Did you mean r/learnpython\?$"),
        ("qqqqqq", r"no comments in the dumps[^?]*$"),
        ("u_someone", "profile page"),
        ("", "No subreddit was named"),
    ],
)
def test_an_absent_subreddit_is_explained(toy_output, name, advice):
    with pytest.raises(SubsimError, match=advice):
        run(toy_output, "similar", name)


def test_an_empty_measure_says_why_and_is_not_the_default(toy, tmp_path):
    classic = [measure for measure in MEASURES if measure != "blend"]
    toy.publish(tmp_path, empty={"term": "no comment has any text"}, measures=classic)
    assert "by author" in run(tmp_path, "similar", "python")
    assert "no comment has any text" in run(tmp_path, "similar", "python", "--measure", "term")
    assert "deleted or excluded authors" in run(tmp_path, "similar", SILENT)


def test_plus_and_minus(toy, toy_output, release, tmp_path):
    arguments = ["similar", "python", "--plus", "baking,hockey", "--minus", "r/Rust", "--json"]
    found = json.loads(run(toy_output, *arguments, "--adult"))
    wanted = release.neighbors("python", plus=["baking", "hockey"], minus="rust")
    assert [row["neighbor"] for row in found["neighbors"]] == list(wanted["neighbor"])
    toy.publish(tmp_path, without=["embeddings"])
    with pytest.raises(SubsimError, match="has no embeddings"):
        run(tmp_path, *arguments)


def test_release_chooses_a_link(toy, tmp_path):
    toy.publish(tmp_path)
    cohort = Toy(1).publish(tmp_path, link="cohort")
    assert cohort in run(tmp_path, "similar", "python", "--release", "cohort")


def test_explain(toy, toy_output):
    shared = len(toy.authors["python"].keys() & toy.authors["rust"].keys())
    printed = run(toy_output, "explain", "r/Python", "rust")
    assert f"They share {shared}, where chance would give" in printed
    assert f"{MARKUP} code" in printed
    found = json.loads(run(toy_output, "explain", "python", SILENT, "--json"))
    assert (found["authors"]["shared"], found["terms"]["n_shared"]) == (0, 0)


def test_the_commands_start_without_pandas(toy_output):
    script = """
import sys
from subsim.cli import app
for words in ("similar python", "similar python --plus rust", "explain python soccer"):
    app([*words.split(), "--output", sys.argv[1]], standalone_mode=False)
print(sorted({"pandas", "polars", "scipy", "pyspark", "airflow", "fastapi"} & set(sys.modules)))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, toy_output], text=True)
    assert printed.splitlines()[-1] == "[]"


def test_explore_names_a_port_in_use(toy_output):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [SUBSIM, "explore", "--output", toy_output, "--port", port]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert done.stderr.startswith(f"subsim: Cannot listen on port {port}")
