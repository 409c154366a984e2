"""The sources are the record: no ledger, old, lost or copied, changes what a home holds."""

import shutil

import pytest

from corpus import comment, generate, write
from homes import ROWS, Home
from subsim.errors import SubsimError

NOVEMBER = generate(1, 100, "2019-11-01", "2019-12-01")
REISSUE = ROWS[:50] + ROWS[55:]


@pytest.mark.parametrize("fate", ["restored", "lost", "damaged"])
def test_a_ledger_is_rebuilt_from_the_sources(home, fate):
    gone = write(home.dumps / "gone_comments.jsonl", [comment("gone")])
    home.build()
    older = home.store.ledger.read_bytes()
    november = write(home.dumps / "RC_2019-11.zst", NOVEMBER)
    home.filled(REISSUE).forget(gone)
    expected, folders = home.build().release, home.folders
    november.unlink()

    if fate == "lost":
        home.store.ledger.unlink()
    else:
        home.store.ledger.write_bytes(older if fate == "restored" else older[:99])
    assert [month.n_comments for month in home.status().months] == [195, 100]
    again = home.build()
    assert (again.release.id, again.release.link) == (expected.id, "latest")
    assert (again.summary.forgotten, home.folders) == ([gone], folders)

    # Paths are known again, and later changes still move the link.
    built = home.filled(REISSUE[1:]).build()
    assert (built.summary.comments_held, built.release.link) == (294, "latest")
    assert "Dropped the 100 rows" in home.forget(november.name)


@pytest.mark.parametrize("mend", ["backup", "dump", "forget"])
def test_a_source_that_is_missing_from_the_store_blocks_the_release(home, tmp_path, mend):
    home.held()
    (october,) = home.folders
    write(home.dumps / "RC_2019-11.zst", NOVEMBER)
    home.held()
    home.dump.unlink()
    october.rename(tmp_path / "backup")
    for _ in range(2):
        with pytest.raises(SubsimError, match=r"RC_2019-10\.zst has lost its rows"):
            home.build()
    {
        "backup": lambda: (tmp_path / "backup").rename(october),
        "dump": home.filled,
        "forget": lambda: home.forget(home.dump),
    }[mend]()
    assert home.build().summary.comments_held == (100 if mend == "forget" else 300)


def test_a_source_restored_after_a_mistaken_forget_is_held_again(home, tmp_path):
    write(home.dumps / "RC_2019-11.zst", NOVEMBER)
    first = home.build().release
    shutil.copytree(home.store.sources, tmp_path / "backup")
    home.dump.unlink()
    home.forget(home.dump)
    home.build()
    shutil.copytree(tmp_path / "backup", home.store.sources, dirs_exist_ok=True)
    assert (built := home.build()).summary.comments_held == 300
    assert (built.release.link, built.provenance["inputs"][0]["name"]) == ("latest", home.dump.name)
    assert built.provenance["first_day"] == "2019-10-01" and first.path.exists()


@pytest.mark.parametrize("dumps", ["home/dumps", "data"], ids=["inside", "beside"])
@pytest.mark.parametrize("built_first", [False, True])
def test_a_copied_home_is_its_own(tmp_path, dumps, built_first):
    original = Home(tmp_path / "a" / "home", tmp_path / "a" / dumps).filled()
    first = original.build().release
    bad = original.dumps / "RC_2019-11.zst"
    bad.write_bytes(b"not zstd")
    with pytest.raises(SubsimError, match="is damaged"):
        original.build()

    shutil.copytree(tmp_path / "a", tmp_path / "b", symlinks=True)
    copy = Home(tmp_path / "b" / "home", tmp_path / "b" / dumps)
    (copy.dumps / bad.name).unlink()
    if built_first:
        assert copy.build().release.id == first.id
    built = copy.filled(REISSUE).build()
    assert (built.summary.comments_held, built.release.link) == (195, "latest")
    assert [held.path for held in copy.status().sources] == [copy.dump]
    assert original.rows == [200] and list(original.status().failed) == [str(bad)]


def test_a_copied_home_still_follows_dumps_that_stayed_where_they_were(tmp_path):
    original = Home(tmp_path / "home", tmp_path / "data").filled()
    original.held()
    copy = Home(original.copied_to(tmp_path / "deeper" / "down" / "home").path, original.dumps)
    assert copy.filled(REISSUE).held() == 195
