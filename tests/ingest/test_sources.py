"""What one comment is; and failed files, limits and mixed homes."""

import hashlib
import json
import os
import shutil

import pytest

from corpus import Built, comment, lines, write
from homes import QUICK, ROWS
from subsim.errors import SubsimError
from subsim.ingest import reading
from subsim.ingest.intake import files_given
from subsim.ingest.limits import check_ingest
from subsim.pipeline import open_plan
from subsim.runtime import machine
from subsim.sample import write_sample
from subsim.settings import load_settings
from subsim.status import status
from subsim.store.plan import Request
from subsim.tfidf import limits


def test_each_comment_counts_once_and_the_fuller_copy_wins(home):
    erased = [
        comment("x", "alpha", "[removed]", "[deleted]"),
        comment("y", "other", "kab", "[deleted]"),
    ]
    whole = [
        comment("x", "Alpha", "unique kab", "Talbot"),
        comment("t1_y", "other", "kab", "Talbot"),
    ]
    write(home.dumps / "RC_2019-10", [*ROWS, *ROWS[:5], *erased])
    write(home.dumps / "alpha_comments.jsonl", whole)
    built = home.build(min_df=1, min_speakers=1)
    coverage = built.table("coverage")
    assert [sum(r[c] for r in coverage) for c in ("lines_read", "kept")] == [409, 202]
    assert [r["tf"] for r in built.table("tfidf_terms") if r["term"] == "unique"] == [1]
    assert [r["n_authors"] for r in built.table("subreddits") if r["subreddit"] == "other"] == [1]


def test_rows_are_copies_only_if_subreddit_and_time_agree(tmp_path):
    for name in ("knitting", "crochet"):
        write(tmp_path / "d" / f"{name}_comments.jsonl", [comment(n, name) for n in range(30)])
    later = [comment(n, "knitting", time="2019-10-16") for n in range(5)]
    write(tmp_path / "d" / "more_comments.jsonl", [*later, comment("t1_7", "Knitting")])
    built = Built(tmp_path / "home", tmp_path / "d", **QUICK)
    sizes = {row["subreddit"]: row["n_comments"] for row in built.table("subreddits")}
    assert sizes == {"crochet": 30, "knitting": 35}
    assert sum(row["dropped_duplicate"] for row in built.table("coverage")) == 1


def test_posts_and_missing_authors_are_nobody_and_odd_names_are_subreddits(tmp_path):
    authors = ["None", "none", "[removed]", None, "Nonesuch", "ann"]
    rows = [comment(f"c{n}", "___", author=author) for n, author in enumerate(authors)]
    rows += [comment(f"p{n}", "___", None, "poster", title="A post") for n in range(20)]
    built = Built(tmp_path / "home", write(tmp_path / "RC_2019-10", ROWS + rows), min_comments=1)
    row = next(row for row in built.table("subreddits") if row["subreddit"] == "___")
    assert (row["n_comments"], row["n_authors"], row["included"]) == (6, 2, True)
    assert [row["dropped_wrong_kind"] for row in built.table("coverage")] == [20]
    assert "Lines of RC_2019-10 were set aside (wrong kind: 20)." in built.summary.warnings


def test_a_run_says_how_many_dumps_were_verified(home):
    write(home.dumps / "x_comments.jsonl", [comment("x")])
    digest = hashlib.sha256(home.dump.read_bytes()).hexdigest()
    (home.dumps / "hashes.txt").write_text(f"SHA256 ({home.dump.name}) = {digest}\n")
    for _ in ("when they are read", "and when nothing is new"):
        said = home.build(until="ingest").summary.lines()
        assert said[0] == "Verified against a checksum list: 1 of 2 dumps."


def test_lines_set_aside_are_reported_and_add_up(home):
    (home.dumps / "x.jsonl").write_bytes(lines([comment("x"), comment("")]) + b"\n{broken\n")
    built = home.build()
    assert "Lines of x.jsonl were set aside (bad json: 1, no id: 1)." in built.summary.warnings
    columns = "month", "lines_read", "kept", "dropped_blank", "dropped_bad_json", "dropped_no_id"
    assert [
        [r[c] for c in columns] for r in built.table("coverage") if r["source"] == "x.jsonl"
    ] == [
        [None, 2, 0, 1, 1, 0],
        ["2019-10", 2, 1, 0, 0, 1],
    ]


def test_subreddits_with_nothing_to_say_block_nothing(tmp_path):
    rows = [comment(f"{n}", f"s{n % 3}", "[deleted]", "[deleted]") for n in range(40)]
    built = Built(tmp_path / "home", write(tmp_path / "RC_2019-10", rows), weekly_vectors=True)
    assert built.table("neighbors") == built.table("tfidf_terms") == []
    assert set(built.provenance["empty_measures"]) == set(built.settings.measures)


@pytest.mark.parametrize("mend", ["change", "remove", "forget"])
def test_a_failed_file_blocks_publishing_and_other_work_is_kept(home, mend):
    bad = home.dumps / "RC_2019-11.zst"
    bad.write_bytes(b"not zstd")
    with pytest.raises(SubsimError, match=r"RC_2019-11\.zst is damaged"):
        home.build()
    assert home.held(home.dump) == 200  # another month's own run goes on
    with pytest.raises(SubsimError, match=r"RC_2019-11\.zst is damaged"):
        home.build(home.dump)
    assert not (home.store.home / "published").exists()
    {
        "change": lambda: write(bad, [comment("n", time="2019-11-05")]),
        "remove": bad.unlink,
        "forget": lambda: home.forget(bad),
    }[mend]()
    built = home.build()
    assert built.release.created and built.summary.dumps_read == (mend == "change")


def test_comments_outlive_their_dump(home):
    home.held()
    home.dump.unlink()
    built = home.build()
    assert sum(row["kept"] for row in built.table("coverage")) == 200
    assert not status(built.settings).sources[0].file_present


def test_a_dump_that_changes_while_it_is_read(home, monkeypatch):
    convert = reading._convert

    def grow_meanwhile(*arguments):
        source = convert(*arguments)
        write(home.dump, [*ROWS, comment("late")])
        return source

    with monkeypatch.context() as patch, pytest.raises(SubsimError, match="changed while"):
        patch.setattr(reading, "_convert", grow_meanwhile)
        home.held()
    assert home.rows == []
    assert home.held() == 201


def test_synthetic_and_real_dumps_do_not_mix(home, tmp_path):
    home.held()
    write_sample(tmp_path / "sample", 1, 100)
    with pytest.raises(SubsimError, match="cannot hold both synthetic dumps"):
        home.held(tmp_path / "sample")
    assert home.build().release.created  # a mistaken command blocks nothing
    with pytest.raises(SubsimError, match="is not a sample"):
        write_sample(home.dumps)


def test_a_newer_store_is_refused_and_left_alone(home):
    home.held()
    home.store.ledger.write_text(json.dumps({"format_version": 99, "sources": "in a new form"}))
    before = {path: path.stat().st_mtime_ns for path in home.store.home.rglob("*")}
    with pytest.raises(SubsimError, match=r"format version 99.*Upgrade subsim"):
        home.build()
    assert {path: path.stat().st_mtime_ns for path in home.store.home.rglob("*")} == before


def test_limits_are_refused_before_the_work(home, monkeypatch):
    usage = shutil.disk_usage(home.dumps)
    for target, name, value, cause in [
        (shutil, "disk_usage", lambda _: usage._replace(free=100), "MB on the disk of"),
        (machine, "memory", lambda: 1 << 29, "the machine has 0.5 GiB"),
    ]:
        with monkeypatch.context() as patch, pytest.raises(SubsimError, match=cause):
            patch.setattr(target, name, value)
            home.build()
        assert home.rows == []
    monkeypatch.setattr(limits, "LARGEST_MATRIX", 5)
    with pytest.raises(SubsimError, match="full matrix of 10 subreddits"):
        home.build()
    assert not list(home.store.root.glob("derived/ngram_pass2/*"))
    assert home.build(matrices="none").release.created


def test_room_for_the_vectors_is_checked_before_counting(home, monkeypatch):
    usage = shutil.disk_usage(home.dumps)
    included = sum(not row["subreddit"].startswith("u_") for row in ROWS)
    needed = 20 * home.held() + 5.7e9 * (included / 100e6) ** 0.75
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=needed - 1))
    with pytest.raises(SubsimError, match="MB on the disk of"):
        home.build(matrices="none")
    assert not list(home.store.root.glob("derived/ngram_pass2/*"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=needed))
    assert "ngram_pass2" in home.build(matrices="none", until="ngram_pass2").summary.done


@pytest.mark.parametrize(
    ("for_release", "peak"), [(True, 19.6e9), (False, 12.1e9)], ids=["build", "ingest alone"]
)
def test_a_month_is_refused_unread_unless_its_measured_peak_fits(
    tmp_path, monkeypatch, for_release, peak
):
    write(dump := tmp_path / "RC_2019-10.zst", ROWS)
    os.truncate(dump, 9_940_000_000)  # sparse, so it takes no room
    plan = open_plan(
        load_settings(home=tmp_path / "home"), Request((dump,), "command", None, for_release)
    )
    dumps = files_given(plan).dumps
    monkeypatch.setattr(machine, "memory", lambda: 4 << 30)
    monkeypatch.setattr(machine, "free_space", lambda _: 0.98 * peak)
    with pytest.raises(SubsimError, match="MB on the disk of"):
        check_ingest(plan, dumps)
    monkeypatch.setattr(machine, "free_space", lambda _: 1.02 * peak)
    check_ingest(plan, dumps)
