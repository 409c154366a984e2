"""Which release each link names, through publishing, withdrawing and pruning."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from candidates import claim, is_published, provenance, release, settings_for
from subsim.errors import SubsimError
from subsim.release.catalog import Catalog, read_catalog
from subsim.release.layout import resolve
from subsim.release.links import move_link, unlink
from subsim.release.publishing.integrity import verify
from subsim.release.publishing.stage import publish
from subsim.release.publishing.upkeep import prunable, prune, withdraw


@pytest.fixture
def output(tmp_path):
    return settings_for(tmp_path).output


def test_the_same_inputs_give_the_same_release_and_no_work(tmp_path, output):
    chosen = settings_for(tmp_path)
    fingerprint = provenance(0, chosen).fingerprint
    assert not is_published(output, fingerprint, claim())
    assert not output.exists()

    first = release(tmp_path)
    assert first.id == f"2019-10-31-{fingerprint[:10]}"
    assert str((output / "latest").readlink()) == f"releases/{first.id}"
    assert is_published(output, fingerprint, claim())
    assert not is_published(output, fingerprint, claim("paper"))

    assert not publish(output, fingerprint, None, claim("paper"))
    assert (output / "paper").resolve() == first.path
    assert [path.name for path in (output / "releases").iterdir()] == [first.id]

    elsewhere = release(tmp_path / "elsewhere")
    manifests = [(each.path / "manifest.json").read_bytes() for each in (first, elsewhere)]
    assert manifests[0] == manifests[1]


def test_a_backfill_or_an_older_snapshot_never_takes_latest(tmp_path, output):
    assert release(tmp_path, origin="backfill").link == "adhoc"
    assert not (output / "latest").is_symlink()

    newest = release(tmp_path, seed=1, revision=5)
    older = release(tmp_path, origin="schedule", revision=4)
    assert older.link is None
    assert resolve(output) == newest.path
    assert is_published(output, provenance().fingerprint, claim(origin="schedule", revision=4))

    # Forgetting a dump is a later revision that gives the earlier release.
    assert release(tmp_path, revision=6).link == "latest"


def test_a_withdrawn_release_stays_withdrawn_even_when_pruned(tmp_path, output):
    first, second = release(tmp_path), release(tmp_path, seed=1)
    release(tmp_path, seed=1, name="paper")

    assert withdraw(output, "latest", "bad dump") == (
        second.id,
        [
            f"latest moved back to {first.id}.",
            "paper was removed: it has no earlier release to go back to.",
        ],
    )
    assert not (output / "paper").is_symlink()
    assert verify(resolve(output, second.id)) == []

    for _ in ("with its files", "without them"):
        again = release(tmp_path, seed=1, origin="schedule", revision=9)
        assert (again.created, again.link) == (False, None)
        assert "withdrawn" in again.notes[0]
        assert resolve(output) == first.path
        prune(output, keep=5)
        assert not second.path.exists()
    assert read_catalog(output).entry(second.id).withdrawn.reason == "bad dump"


def test_prune_spares_the_newest_and_the_linked(tmp_path, output):
    named = release(tmp_path, name="paper")
    old, pinned, kept, newest = (release(tmp_path, seed) for seed in (1, 2, 3, 4))
    (output / "by-hand").symlink_to(pinned.path)
    own_bytes = sum(
        file.stat().st_size
        for file in old.path.rglob("*")
        if file.is_file() and file.stat().st_nlink == 1
    )

    assert prune(output, keep=None) == ([], 0)
    assert prunable(output, keep=0) == [old.path, kept.path]
    assert prune(output, keep=2) == ([old.path], own_bytes)

    left = [named, pinned, kept, newest]
    assert [entry.id for entry in read_catalog(output).releases] == [each.id for each in left]
    assert sorted((output / "releases").iterdir()) == sorted(each.path for each in left)
    assert not any(verify(each.path) for each in left)
    assert release(tmp_path, seed=1).created


def test_unchanged_files_are_shared_between_releases_but_never_with_the_store(tmp_path):
    def inode(published, table):
        return next((published.path / "data" / table).iterdir()).stat().st_ino

    first = release(tmp_path)
    damaged = next((first.path / "data/phrases").iterdir())
    damaged.chmod(0o644)
    damaged.write_bytes(damaged.read_bytes()[::-1])
    second = release(tmp_path, seed=1)

    assert inode(first, "subreddits") == inode(second, "subreddits")
    assert inode(first, "phrases") != inode(second, "phrases")
    assert verify(second.path) == []
    stored = settings_for(tmp_path).home.rglob("*.parquet")
    assert {file.stat().st_nlink for file in stored} == {1}


@pytest.mark.parametrize("name", ["nope", "..", "../out/latest", "releases", "catalog.json", ""])
def test_only_ids_and_links_resolve(tmp_path, output, name):
    (output / "releases" / "2019-10-31-0123456789").mkdir(parents=True)
    (output / "latest").symlink_to("releases/2019-10-31-0123456789")
    with pytest.raises(SubsimError, match="no release or link"):
        resolve(output, name)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.sampled_from("abcd"), st.integers(0, 3))))
def test_latest_names_the_last_release_that_took_it_and_was_not_struck(steps):
    catalog, taken, newest = Catalog(), [], 0
    for publishes, name, revision in steps:
        if not publishes:
            unlink(catalog, name)
            taken = [each for each in taken if each != name]
        else:
            move_link(catalog, name, claim(revision=revision))
            if not taken or revision >= newest:
                taken, newest = [*taken, name], revision
        assert [link.id for link in catalog.links.values()] == taken[-1:]
