"""The upkeep commands, as an operator meets them."""

import json
import shutil
import subprocess
import sys

import pytest

from candidates import NAMES, damage, draft, release, settings_for
from subsim.cli import main
from subsim.release.candidate import Input
from subsim.release.comparison import read_changes
from subsim.store.home import Store


@pytest.fixture
def subsim(tmp_path, monkeypatch, capsys):
    """Runs a command, and gives its exit status or error, and what it printed."""
    chosen = settings_for(tmp_path)

    def run(*arguments):
        places = ["--home", str(chosen.home), "--output", str(chosen.output)]
        monkeypatch.setattr(sys, "argv", ["subsim", *arguments, *places])
        with pytest.raises(SystemExit) as done:
            main()
        printed = capsys.readouterr().out
        return done.value.code, json.loads(printed) if "--json" in arguments else printed

    return run


def test_commands_on_an_empty_output_say_so_and_create_nothing(subsim, tmp_path):
    assert subsim("releases", "--json") == (0, [])
    assert subsim("prune", "--keep", "1", "--yes") == (0, "Nothing to prune.\n")
    for command in (["verify"], ["verify", "--all"], ["diff", "a", "b"], ["withdraw", "a"]):
        assert "Nothing is published" in subsim(*command)[0]
    assert not list(tmp_path.iterdir())


def test_releases_lists_links_and_withdrawals_as_plain_text(subsim, tmp_path):
    first, second = release(tmp_path), release(tmp_path, seed=1)
    assert subsim("withdraw", second.id, "--reason", "[red]cut\x1b[2J")[0] == 0

    _, newest, oldest = subsim("releases")[1].splitlines()
    assert newest.startswith(second.id) and newest.endswith(r"withdrawn: [red]cut\x1b[2J")
    assert oldest.startswith(first.id) and oldest.endswith("latest")
    listed = subsim("releases", "--json")[1]
    assert [(each["links"], each["n_comments"]) for each in listed] == [
        ([], 601),
        (["latest"], 601),
    ]
    assert "it is withdrawn" in subsim("verify", second.id)[1]


def test_verify_finds_changed_missing_and_extra_files(subsim, tmp_path):
    published = release(tmp_path)
    assert subsim("verify") == (0, f"{published.id}: every file matches the manifest\n")

    copy = shutil.copytree(published.path, tmp_path / "copy")
    damage(published.path / "matrices/term.feather")
    (published.path / "README.md").unlink()
    (published.path / "data/neighbors/notes.txt").touch()
    error, result = subsim("verify", published.id, "--json")
    assert "failed verification" in error
    assert result["problems"][published.id] == [
        "README.md is missing",
        "matrices/term.feather has changed",
        "data/neighbors/notes.txt is not part of the release",
    ]
    assert subsim("verify", str(copy)) == (0, "copy: every file matches the manifest\n")


def test_verify_finds_a_manifest_rewritten_to_match(subsim, tmp_path):
    published = release(tmp_path)
    manifest = published.path / "manifest.json"
    manifest.chmod(0o644)
    manifest.write_text(manifest.read_text().replace('"top_k": 100', '"top_k": 50'))
    assert subsim("verify")[1] == f"{published.id}: manifest.json has changed\n"


def test_diff_says_what_changed_and_what_did_it(subsim, tmp_path):
    first = release(tmp_path)
    fewer = release(tmp_path, top_k=2)
    changes = subsim("diff", first.id, "latest", "--json")[1]
    assert changes["causes"] == ["settings"]
    assert changes["settings"] == {"top_k": {"old": 100, "new": 2}}
    assert changes["churn"]["term"]["share"] == pytest.approx(3 / 5)
    assert changes == read_changes(fewer.path).model_dump(mode="json")
    assert read_changes(first.path) is None

    inputs = [
        Input(name=f"RC_2019-{n}.zst", sha256=n, bytes=1, kind="comments") for n in ("10", "11")
    ]
    drafted = draft(names=[*NAMES[1:], "rust"])
    more = release(tmp_path, drafted=drafted, about={"inputs": inputs})
    assert subsim("diff", first.id, more.id)[1].splitlines()[:5] == [
        f"From {first.id} to {more.id}. Changed by: data.",
        "Dumps added (1): RC_2019-11.zst",
        "Dumps reissued (1): RC_2019-10.zst",
        "Subreddits that entered (1): rust",
        "Subreddits that left (1): 2007scape",
    ]
    assert "same release" in subsim("diff", "latest", more.id)[1]


def test_prune_only_lists_until_told(subsim, tmp_path):
    old, _ = release(tmp_path), release(tmp_path, seed=1)
    store = Store(settings_for(tmp_path).home)
    stale, used = store.derived("tfidf", 1), store.derived("tfidf", 2)
    with store.lock():
        for partition in (stale, used):
            partition.commit(store.draft(), {}, [])
        store.record_use("latest", [used])

    listed = subsim("prune", "--keep", "1", "--json")[1]
    assert (listed["derived"], listed["published"]) == ([str(stale.path)], [str(old.path)])
    assert stale.done and old.path.exists()

    assert "Removed 1 superseded" in subsim("prune", "--yes")[1]
    assert (stale.done, used.done, old.path.exists()) == (False, True, True)
    assert str(old.path) in subsim("prune", "--keep", "1", "--yes")[1]
    assert not old.path.exists()


def test_asking_whether_anything_is_new_imports_no_heavy_library():
    script = (
        "import sys, subsim.pipeline, subsim.release.publishing.upkeep\n"
        "print(*{'great_expectations', 'pandas', 'polars', 'pyspark'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
