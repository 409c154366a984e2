"""`subsim forget` drops what came from one path: all of it, and nothing else."""

import shutil

import pytest

from corpus import comment, write
from homes import ROWS
from subsim import pipeline
from subsim.errors import SubsimError

PHRASES = {"phrase_sample": 1, "phrase_min_count": 3, "min_df": 1}
SECRET = [
    comment(f"x{n}", ["alpha", "beta"][n % 2], "zebra crossing", f"person{n}") for n in range(30)
]


def everything_in(built):
    return str([built.table(folder.name) for folder in built.release.path.glob("data/*")])


@pytest.mark.parametrize("original", ["there", "deleted"])
def test_forgetting_a_copy_keeps_the_rows_of_the_original(home, original):
    copy = shutil.copy(home.dump, home.dumps / "RC_2019-10 (1).zst")
    first = home.build()
    assert [each["name"] for each in first.provenance["inputs"]] == [home.dump.name]
    if original == "deleted":
        home.dump.unlink()
    assert f"200 rows stay, because the same content is held from {home.dump}" in home.forget(copy)
    copy.touch()
    again = home.build()
    assert again.release.id == first.release.id
    for said in (again.summary.lines(), home.status().lines()):
        assert any(line.startswith(f"Skipped, as forgotten: {copy}") for line in said)

    assert "Dropped the 200 rows" in home.forget(home.dump)
    assert (home.held(), home.folders) == (0, set())


def test_a_forgotten_file_is_read_again_only_when_named(home):
    extra = write(home.dumps / "x_comments.jsonl", [comment("x")])
    assert home.held() == 201
    home.forget(extra.relative_to(home.dumps))
    moved = extra.rename(extra.with_name("y_comments.jsonl"))
    built = home.build(until="ingest")
    assert (built.summary.comments_held, built.summary.forgotten) == (200, [moved])
    scheduled = pipeline.Request((moved,), "schedule")
    assert pipeline.run(built.settings, scheduled, "ingest").comments_held == 200
    assert home.held(moved) == home.held() == 201
    assert home.status().forgotten == []


def test_forgetting_a_damaged_reissue_keeps_the_good_rows(home):
    home.held()
    home.dump.write_bytes(home.dump.read_bytes()[:-4])
    with pytest.raises(SubsimError, match=r"RC_2019-10\.zst is cut short"):
        home.held()
    assert "earlier content are kept" in home.forget(home.dump)
    assert (home.held(), home.status().forgotten) == (200, [home.dump])
    home.forget(home.dump)
    assert home.held() == 0


def test_forgetting_takes_latest_back(home):
    first = home.build().release
    extra = write(home.dumps / "x_comments.jsonl", [comment("x")])
    assert home.build().release.id != first.id
    home.forget(extra)
    assert home.build().release.id == first.id
    assert (first.path.parent.parent / "latest").resolve() == first.path


@pytest.mark.parametrize("reissued", [False, True])
def test_nothing_learnt_from_forgotten_text_is_published_again(home, reissued):
    extra = write(home.dumps / "x_comments.jsonl", SECRET)
    before = home.build(**PHRASES)
    assert "zebra crossing" in [row["phrase"] for row in before.table("phrases")]
    if reissued:
        write(extra, [*SECRET, comment("late")])
        home.build(**PHRASES)
    old_ledger = home.store.ledger.read_bytes()
    home.forget(extra)
    home.store.ledger.write_bytes(old_ledger)

    assert len(home.folders) == 1
    after = home.build(**PHRASES)
    assert "zebra" not in everything_in(after)
    assert after.provenance["phrase_list"]["learned_from_comments"] == len(ROWS)
    with pytest.raises(SubsimError, match="learnt from a dump that has since been forgotten"):
        home.build(phrases_from=before.release.id)
