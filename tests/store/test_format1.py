"""What subsim 0.1 stored and published still opens, with its dumps gone."""

import json
import tarfile
from compression import zstd
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import subsim
from corpus import write
from homes import Home
from subsim.errors import SubsimError
from subsim.explorer.app import create_app
from subsim.quality.audit import audit
from subsim.sample import write_sample
from subsim.settings import load_settings

FIXTURE = Path(__file__).with_name("format1.tar.xz")
HELD = 2 * 600 + 1  # two months, and one comment that is there under two forms of its id


@pytest.fixture
def home(tmp_path):
    with tarfile.open(FIXTURE) as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "home" / "dumps").mkdir()
    return Home(tmp_path / "home")


def rows_of(path):
    with zstd.open(path, "rt") as lines:
        return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_sample(folder, months=3, comments=600)
    return folder


def extra(id, author="None", body="one comment"):
    row = {"subsim_sample": True, "subreddit": "python", "author": author, "body": body}
    return row | {"id": id, "created_utc": 1571000000}


def test_the_fixture_names_no_machine():
    with tarfile.open(FIXTURE) as archive:
        content = b"".join(archive.extractfile(m).read() for m in archive if m.isfile())
    assert b"/example/home/dumps" in content
    assert not any(path in content for path in (b"/tmp/", b"/root/", b"/work/", b"site-packages"))


@pytest.mark.parametrize("ledger", ["kept", "lost"])
def test_it_takes_a_new_month_and_publishes_every_comment(home, samples, ledger):
    if ledger == "lost":
        home.store.ledger.unlink()
    assert [month.complete for month in home.status().months] == [True, True]
    write(home.dumps / "RC_2019-12.zst", rows_of(samples / "RC_2019-12.zst"))
    built = home.build(weekly=True, analysis=True)
    assert sum(row["n_comments"] for row in built.table("subreddits")) == HELD + 600
    assert [month["complete"] for month in built.provenance["months"]] == [True] * 3
    assert built.release.link == "latest"
    assert [row["subreddit"] for row in built.table("subreddits") if row["nsfw"]] == ["roguelikes"]

    home.command("prune", "--yes")
    assert home.build().summary.comments_held == HELD + 600


def test_its_release_verifies_diffs_and_opens(home):
    output = home.path / "published"
    old = subsim.open_release(output)
    assert old.manifest.format_version == 1
    assert audit(load_settings(home=home.path)).problems == []
    new = home.build(name="new").release

    assert f"{old.id}: every file matches" in home.command("verify", "--all")
    assert "Comments: 1,202 -> 1,201" in home.command("diff", old.id, new.id)
    assert audit(load_settings(home=home.path)).problems == []
    assert "r/baking" in home.command("similar", "cooking")
    assert "They share" in home.command("explain", "cooking", "baking")
    for table in old.tables:
        assert len(old.table(table)) == old.manifest.rows[table]
    assert "baking" in list(old.neighbors("cooking").neighbor) and len(old.graph(k=1).edges) == 24
    assert old.matrix("term").shape == (24, 24)
    weekly = old.table("weekly_subreddits").subreddit[0]
    assert len(old.weekly(weekly, "baking")) > 0

    client = TestClient(create_app(output, old.id))
    pages = ["", "r/cooking", "r/cooking/vs/baking", "r/cooking/neighbors.csv", "map", "releases"]
    for page in [*pages, "api/map.json", "api/suggest?q=coo", f"api/weeks?subreddit={weekly}"]:
        assert client.get(f"/{page}").status_code == 200, page
    assert client.get("/group?names=cooking,baking").status_code == 200
    assert "too old to list the people" in client.get("/about?q=flour").text
    chart = client.get("/api/weeks", params={"subreddit": weekly}).json()
    assert chart["n_comments"] == list(old.weekly(weekly).n_comments)


def test_its_paths_and_what_it_forgot_still_hold(home):
    forgotten = write(home.dumps / "elsewhere.jsonl", [extra("gone", "someone", "never again")])
    reissued = write(home.dumps / "twice_comments.jsonl", [extra("other")])
    with pytest.raises(SubsimError, match="lacks 1 of the 1 rows"):
        home.held()
    write(reissued, [extra("abc"), extra("other")])
    assert (home.held(), home.status().forgotten) == (HELD + 1, [forgotten])


def test_a_dump_that_is_still_there_is_read_again_once(home):
    write(home.dumps / "twice_comments.jsonl", [extra("abc"), extra("t1_abc")])
    folders = home.folders
    assert [home.build(until="ingest").summary.dumps_read for _ in range(2)] == [1, 0]
    assert home.folders > folders
    home.command("prune", "--yes")
    assert (len(home.folders), home.held()) == (len(folders), HELD)


def test_its_link_in_a_shared_directory_stays_its_own(home, tmp_path, samples):
    shared = (home.path / "published").rename(tmp_path / "shared")
    assert Home(tmp_path / "other", samples).build(output=shared).release.link == "adhoc"
    assert home.build(output=shared).release.link == "latest"
