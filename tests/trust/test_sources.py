"""Reissues, overlaps, failures and forgetting."""

import json
import shutil

import pytest

from corpus import Built, comment, generate, lines, write
from subsim import machine, pipeline
from subsim.dumps import reading
from subsim.errors import SubsimError
from subsim.sample import write_sample
from subsim.stages import limits
from subsim.stages.ingest import forget
from subsim.status import status
from subsim.store.layout import Store
from subsim.store.ledger import Ledger

ROWS = generate(0, 200, "2019-10-01", "2019-11-01")
QUICK = {"measures": "term", "weekly": False, "analysis": False, "min_comments": 1}


class Home:
    def __init__(self, folder):
        self.store, self.dumps = Store(folder / "home"), folder / "dumps"
        self.dump = write(self.dumps / "RC_2019-10.zst", ROWS)

    def build(self, *paths, **settings):
        return Built(self.store.home, *paths or [self.dumps], **QUICK | settings)

    def held(self, *paths):
        return self.build(*paths, until="ingest").summary.comments_held

    def forget(self, path):
        with self.store.lock():
            return forget(self.store, path)

    @property
    def rows(self):
        return sorted(sum(s.rows.values()) for s in Ledger.read(self.store).sources.values())


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def test_each_comment_counts_once_and_the_fuller_copy_wins(home):
    erased = [
        comment("x", "alpha", "[removed]", "[deleted]"),
        comment("y", "alpha", "kab", "[deleted]"),
    ]
    whole = [
        comment("x", "Alpha", "unique kab", "Talbot"),
        comment("y", "renamed", "kab", "Talbot"),
    ]
    write(home.dumps / "RC_2019-10", [*ROWS, *ROWS[:5], *erased])
    write(home.dumps / "alpha_comments.jsonl", whole)
    built = home.build(min_df=1)
    coverage = built.table("coverage")
    assert [sum(r[c] for r in coverage) for c in ("lines_read", "kept")] == [409, 202]
    assert [r["tf"] for r in built.table("tfidf_terms") if r["term"] == "unique"] == [1]
    assert [r["n_authors"] for r in built.table("subreddits") if r["subreddit"] == "renamed"] == [1]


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


def test_a_reissue_replaces_the_old_rows_even_after_a_move(home):
    assert home.held() == 200
    (home.dumps / "old").mkdir()
    moved = home.dump.rename(home.dumps / "old" / home.dump.name)
    assert home.held() == 200
    write(moved, ROWS[:185])
    assert home.held() == 185
    assert len(list(home.store.root.glob("sources/*"))) == 1


def test_a_much_smaller_reissue_waits_for_forget(home):
    home.held()
    write(home.dump, ROWS[:179])
    for _ in range(2):
        with pytest.raises(SubsimError, match="179 rows, over 10% fewer than the 200"):
            home.held()
    assert home.rows == [200]
    home.forget(home.dump)
    assert home.held() == 179


def test_forgetting_a_damaged_reissue_keeps_the_good_rows(home):
    home.held()
    home.dump.write_bytes(home.dump.read_bytes()[:-4])
    with pytest.raises(SubsimError, match=r"RC_2019-10\.zst is cut short"):
        home.held()
    assert "earlier content are kept" in home.forget(home.dump)
    assert home.held() == 200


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


def test_a_forgotten_file_is_read_again_only_when_named(home):
    extra = write(home.dumps / "x_comments.jsonl", [comment("x")])
    assert home.held() == 201
    home.forget(extra.relative_to(home.dumps))
    moved = extra.rename(extra.with_name("y_comments.jsonl"))
    assert home.held() == 200
    scheduled = pipeline.Request((moved,), "schedule")
    assert (
        pipeline.run(home.build(until="ingest").settings, scheduled, "ingest").comments_held == 200
    )
    assert home.held(moved) == 201


def test_forgetting_takes_latest_back(home):
    first = home.build().release
    extra = write(home.dumps / "x_comments.jsonl", [comment("x")])
    assert home.build().release.id != first.id
    home.forget(extra)
    assert home.build().release.id == first.id
    assert (first.path.parent.parent / "latest").resolve() == first.path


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
    home.store.ledger.write_text(json.dumps({"format_version": 2, "sources": "in a new form"}))
    before = {path: path.stat().st_mtime_ns for path in home.store.home.rglob("*")}
    with pytest.raises(SubsimError, match=r"format version 2.*Upgrade subsim"):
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
    assert not list(home.store.root.glob("derived/counts/*"))
    assert home.build(matrices="none").release.created
