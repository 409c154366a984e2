"""New content at a path is judged by the comments that it lacks."""

import random
import shutil

import pytest

from corpus import TINY, comment, generate, write
from homes import ROWS
from subsim.errors import SubsimError
from subsim.store import ledger

BY_TIME = sorted(ROWS, key=lambda row: row["created_utc"])


def thinned(rows, count, seed=0):
    """Without so many rows, none of them among the last by line or by time."""
    inner = [row for row in rows[:-5] if row not in BY_TIME[-5:]]
    gone = random.Random(seed).sample(inner, count)
    return [row for row in rows if row not in gone]


def test_a_reissue_says_what_it_dropped_and_only_prune_deletes_that(home):
    assert home.held() == 200
    (home.dumps / "old").mkdir()
    moved = home.dump.rename(home.dumps / "old" / home.dump.name)
    assert home.held() == 200
    write(moved, [comment("new"), *thinned(ROWS, 15)])
    built = home.build(sizes=TINY)
    assert built.summary.comments_held == 186
    note = "RC_2019-10.zst replaced an earlier file at its path, and lacks 15 of the rows"
    assert sum(note in line for line in built.summary.lines()) == 1
    assert note in (built.release.path / "README.md").read_text()
    assert [each["dropped_rows"] for each in built.provenance["inputs"]] == [15]

    assert "Would remove the spare rows of 1 dump" in home.command("prune")
    assert len(home.folders) == 2
    home.command("prune", "--yes")
    assert (len(home.folders), home.held()) == (1, 186)


def test_a_reissue_that_lacks_nothing_is_taken_without_a_word(home):
    home.held()
    write(home.dump, [row | {"id": f"t1_{row['id']}", "body": "edited"} for row in ROWS[::-1]])
    summary = home.build(until="ingest").summary
    assert summary.comments_held == 200 and "replaced" not in str(summary.warnings)


@pytest.mark.parametrize("way_out", ["keep both", "replace", "copy it again"])
def test_other_comments_of_the_same_number_are_refused_with_the_ways_out(home, way_out):
    november = generate(1, 60, "2019-11-01", "2019-12-01")
    knitting = write(home.dumps / "knitting_comments.jsonl", ROWS[:60])
    home.dump.unlink()
    home.held()
    write(knitting, november)
    for _ in range(2):
        with pytest.raises(SubsimError, match=r"lacks 60 of the 60 rows.*keep both.*take the new"):
            home.build()
    if way_out == "keep both":
        knitting.rename(knitting.with_name("knitting_november_comments.jsonl"))
    elif way_out == "replace":
        home.forget(knitting)
    else:
        write(knitting, ROWS[:60])
    built = home.build()
    months = {"keep both": ["2019-10", "2019-11"], "replace": ["2019-11"]}.get(way_out, ["2019-10"])
    assert [(m["month"], m["n_comments"] > 0) for m in built.provenance["months"]] == [
        (month, True) for month in months
    ]
    assert (built.summary.comments_held, built.summary.dumps_read) == (60 * len(months), 0)


@pytest.mark.parametrize(
    ("old", "new", "tail"),
    [
        (BY_TIME, BY_TIME[:182], 18),
        (BY_TIME, BY_TIME[:-1], 1),
        (ROWS, ROWS[:190], 10),  # in no order of time
        (ROWS, BY_TIME[:190], 10),  # sorted since
        (BY_TIME[::-1], [comment("new", time="2019-10-31T23:59"), *BY_TIME[:7:-1]], 8),
        (BY_TIME, BY_TIME[:40] + BY_TIME[46:-5], 5),
    ],
)
def test_a_lost_tail_is_refused(home, old, new, tail):
    home.filled(old).held()
    with pytest.raises(SubsimError, match=f"lost its tail: it lacks the last {tail} of"):
        home.filled(new).held()
    assert home.rows == [200]


@pytest.mark.parametrize(
    "new",
    [
        thinned(BY_TIME, 15)[:-1],  # the last is gone by the same chance as the others
        [*BY_TIME[:-1], comment("new", time="2019-10-31T23:59:59")],  # it goes on past the old
    ],
)
def test_a_missing_last_comment_is_not_always_a_lost_tail(home, new):
    home.filled(BY_TIME).held()
    assert home.filled(new).held() == len(new)


def test_small_losses_add_up_even_after_a_prune_and_restored_rows_count_again(home):
    home.held()
    fewer = thinned(ROWS, 12)
    assert home.filled(fewer).held() == 188
    home.command("prune", "--yes")
    with pytest.raises(SubsimError, match="lacks 24 of the 200 rows"):
        home.filled(thinned(fewer, 12)).held()
    built = home.filled(thinned(ROWS, 20, seed=1)).build()
    assert [each["dropped_rows"] for each in built.provenance["inputs"]] == [20]
    assert [each["dropped_rows"] for each in home.filled().build().provenance["inputs"]] == [0]


def test_rows_that_another_file_still_has_are_not_at_stake(home):
    copy = shutil.copy(home.dump, home.dumps / "RC_2019-10 (1).zst")
    home.held()
    assert home.filled(ROWS[:50]).held() == 200
    write(copy, ROWS[:50])
    with pytest.raises(SubsimError, match=r"\(1\)\.zst lacks 150"):
        home.held()


def test_a_rename_and_a_new_file_under_the_old_name(home):
    home.held()
    home.dump.rename(home.dumps / "earlier_comments.zst")
    assert home.filled([comment("x")]).held() == 201


def test_a_kill_in_the_middle_of_a_replacement_is_finished_by_the_next_run(home, monkeypatch):
    def die_before_the_old_source(path, text):
        if '"held":false' in text:
            raise KeyboardInterrupt
        write_durably(path, text)

    home.held()
    write_durably = ledger.write_durably
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ledger, "write_durably", die_before_the_old_source)
        home.filled(thinned(ROWS, 10)).held()
    assert home.rows == [190, 200]
    assert (home.held(), home.rows) == (190, [190])
