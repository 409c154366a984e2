"""However many tasks share a dump, it gives the same source, or the same error."""

import hashlib
import io
from compression import zstd
from dataclasses import replace
from threading import Semaphore

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus import TINY, Built, comment, lines, write
from reading import CLEAN, EXPECTED, ROWS, Read
from subsim.ingest import accounting, decoding, writing
from subsim.ingest.discovery import Dump
from subsim.ingest.layouts.readers import Piece
from subsim.ingest.rows import Stripe
from subsim.runtime.spark import SparkRunner

FRAME = pl.DataFrame(ROWS)


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def with_lines(inserted):
    every = CLEAN.splitlines(keepends=True)
    for number, line in sorted(inserted.items()):
        every.insert(number - 1, line)
    return b"".join(every)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK", 5000)


@given(st.lists(st.integers(1, 30), max_size=9), st.integers(1, 4), st.integers(1, 20))
def test_stripes_share_out_every_line_once(sizes, count, run_rows):
    ends = [sum(sizes[: n + 1]) for n in range(len(sizes))]
    frames = [pl.DataFrame({"n": range(end - n, end)}) for end, n in zip(ends, sizes, strict=True)]
    pieces = [Piece(len(frame), frame.clone, 0) for frame in frames]
    for number in range(count):
        rows = [r for part, _ in Stripe(number, count, run_rows).rows(pieces) for r in part.rows()]
        assert rows == [(n, n + 1) for n in range(sum(sizes)) if n // run_rows % count == number]


@pytest.mark.parametrize(
    "data",
    [zstd.compress(CLEAN), *map(saved, [FRAME.write_csv, FRAME.write_json, FRAME.write_parquet])],
    ids=["zstd", "csv", "json", "parquet"],
)
def test_every_format_is_read_whole(tmp_path, data):
    assert Read(tmp_path, data, stripes=3).rows == EXPECTED


def test_the_accounts_are_those_of_one_task(tmp_path):
    late = lines([comment("late", created_utc=1_600_000_000)])
    data = with_lines({75: b"{\n", 150: b"\n", 151: late, 900: lines([comment(None)])})
    (tmp_path / "one").mkdir()
    one, three = Read(tmp_path / "one", data), Read(tmp_path, data, stripes=3)
    assert three.source == one.source and three.rows == one.rows
    assert three.source.dropped == {"": {"bad_json": 1, "blank": 1}, "2019-10": {"no_id": 1}}
    assert {(75, "bad_json"), (900, "no_id")} <= set(three.set_aside)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zstd.compress(CLEAN)[:-500], "is cut short"),
        (CLEAN[:-9], "is cut short in its last line"),
        (with_lines({200: b"\0" * 5000 + b"\n"}), "zeroed stretch at line 200"),
        (
            with_lines(dict.fromkeys(range(141, 1200, 70), b"{\n")),
            "16 unusable lines of 1,216, which is over 1%. The first is line 141: bad json",
        ),
    ],
    ids=["cut", "cut line", "zeroed", "bad lines"],
)
def test_a_fault_in_any_stripe_fails_the_file(tmp_path, data, cause):
    assert cause in Read(tmp_path, data, stripes=3).failure


@pytest.mark.parametrize("stripes", [1, 2])
def test_rows_written_before_the_hash_is_known_get_its_number(tmp_path, monkeypatch, stripes):
    written, sha256, write_comments = Semaphore(0), Dump.sha256, writing.write_comments

    def write_and_tell(*arguments, **options):
        write_comments(*arguments, **options)
        written.release()

    def hash_late(dump):
        assert written.acquire(timeout=60), "the reading waited for the hash"
        return sha256(dump)

    monkeypatch.setattr(writing, "write_comments", write_and_tell)
    monkeypatch.setattr(Dump, "sha256", hash_late)
    read, digest = Read(tmp_path, CLEAN, stripes=stripes), hashlib.sha256(CLEAN).hexdigest()
    assert read.rows == EXPECTED and read.source.sha256 == digest
    assert set(read.files("*-*.parquet")["source"]) == {int(digest[:15], 16)}


def test_only_the_start_of_a_file_can_make_it_hopeless(tmp_path, monkeypatch):
    monkeypatch.setattr(accounting, "GIVE_UP_AFTER", 5)
    monkeypatch.setattr(accounting, "BAD_LINES", 700)
    second_stripe = (line for line in range(1, 1200) if (line - 1) // 70 % 2)
    assert (
        Read(tmp_path, with_lines(dict.fromkeys(second_stripe, b"{\n")), stripes=2).rows == EXPECTED
    )


@pytest.mark.slow
def test_spark_shares_a_dump_among_its_cores(tmp_path, monkeypatch):
    dump, tasks, run = write(tmp_path / "RC_2019-10", ROWS), {}, SparkRunner.__call__

    def counted(runner, label, its_tasks):
        tasks[label] = len(its_tasks)
        return run(runner, label, its_tasks)

    monkeypatch.setattr(SparkRunner, "__call__", counted)
    sizes = replace(TINY, ids=10**6, stripe_rows=70)
    built = Built(tmp_path, dump, sizes=sizes, spark=True, until="ingest", master="local[6]")
    assert tasks["ingest: reading dumps"] == 3 and built.summary.comments_held == len(ROWS)
