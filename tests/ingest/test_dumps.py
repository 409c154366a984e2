"""Real dumps' oddities read right, and damage is always an error."""

import bz2
import errno
import gzip
import hashlib
import io
import itertools
import json
import lzma
import os
import random
import tracemalloc
from collections import Counter
from compression import zstd
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from corpus import comment, lines, seconds
from reading import CLEAN, EXPECTED, ROWS, Read
from subsim.errors import TransientError
from subsim.ingest import decoding
from subsim.ingest.decoding import whole_lines
from subsim.ingest.discovery import discover
from subsim.ingest.layouts.json_rows import LineParser


def long_window(data):
    parameter = zstd.CompressionParameter
    packer = zstd.ZstdCompressor(options={parameter.window_log: 31, parameter.checksum_flag: 1})
    return packer.compress(data) + packer.flush()


PACK = {
    ".zst": long_window,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".gz": gzip.compress,
    "": bytes,
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK", 4099)  # so that lines and characters are split
    return lambda *arguments: Read(tmp_path, *arguments)


@pytest.mark.parametrize("codec", PACK)
def test_every_stream_of_every_codec_is_read(read, codec):
    streams = b"".join(map(PACK[codec], (CLEAN[:999], b"", CLEAN[999:50_000], CLEAN[50_000:])))
    assert read(streams, f"RC_2019-10{codec}").rows == EXPECTED


def test_the_long_window_is_one_that_a_default_reader_refuses():
    with pytest.raises(zstd.ZstdError, match="too much memory"):
        zstd.decompress(long_window(CLEAN))


@pytest.mark.parametrize("codec", PACK)
@pytest.mark.parametrize("damage", ["4 bytes short", "half", "zeroed", "zeroed end", "empty"])
def test_damage_fails_the_file(read, codec, damage):
    data = PACK[codec](CLEAN)
    middle = len(data) // 2
    damaged = {
        "4 bytes short": data[:-4],
        "half": data[:middle],
        "zeroed": data[:middle] + bytes(512) + data[middle + 512 :],
        "zeroed end": data[:middle] + bytes(len(data) - middle),
        "empty": b"",
    }
    failure = read(damaged[damage], f"RC_2019-10{codec}").failure
    assert failure.endswith("Download or copy it again.")


@pytest.mark.parametrize("codec", [".zst", ".bz2", ".xz", ".gz"])
def test_a_damaged_later_stream_is_not_taken_for_the_end(read, codec):
    first, second = PACK[codec](lines(ROWS[:900])), PACK[codec](lines(ROWS[900:]))
    assert "damaged" in read(first + bytes(8) + second[8:], f"RC_2019-10{codec}").failure


@pytest.mark.parametrize(
    ("listing", "form"),
    [
        ("comments/sha256sum.txt", "{other}  RC_2019-10.zst\n{digest} *./RC_2019-10\r\n"),
        ("comments/sha256sums.txt", "\ufeff{DIGEST}  /elsewhere/RC_2019-10\n"),
        ("comments/hashes.txt", "{digest}  RC_2019-10"),
        ("comments/hashes.txt", "RC_2019-10 {digest}\n"),
        ("comments/SHA256SUMS", "SHA256 (a) = {other}\nSHA256 (RC_2019-10) = {digest}\n"),
        ("comments/checksums.txt", "SHA2-256(RC_2019-10)= {digest}\n"),
        ("comments/RC_2019-10.sha256", "{digest}\n"),
        ("hashes.txt", "{other}  old/RC_2019-10\n{digest}  comments\\RC_2019-10\n"),
    ],
)
def test_checksum_lists(tmp_path, listing, form):
    def read_with(digest):
        text = form.format(digest=digest, DIGEST=digest.upper(), other="1" * 64)
        (tmp_path / listing).write_text(text)
        return Read(tmp_path / "comments", CLEAN)

    (tmp_path / "comments").mkdir()
    assert "checksum" in read_with("0" * 64).failure
    assert read_with(hashlib.sha256(CLEAN).hexdigest()).rows == EXPECTED
    assert discover([tmp_path]).passed_over == []


def varied(**choices):
    rng = random.Random(0)
    return lines(row | {k: rng.choice(v)(row) for k, v in choices.items()} for row in ROWS)


def constants(*values):
    return [lambda _, value=value: value for value in values]


SAME_AS_CLEAN = {
    "no final newline": CLEAN[:-1],
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "bom": b"\xef\xbb\xbf" + CLEAN,
    "blank lines": b"\n" + CLEAN.replace(b"\n", b"\n\n \n"),
    "raw utf-8": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS).encode(),
    "nuls around lines": CLEAN.replace(b"\n", b"\0\n\0\0\0"),
    "times of every type": varied(
        created_utc=[lambda row, to=to: to(row["created_utc"]) for to in (str, float, int)]
    ),
    "other fields of every type": varied(
        edited=constants(False, 1.5e9, "1446336000"),
        score=constants(None, 3, float("nan")),
        parent_id=constants(17, "t1_a"),
        media=constants({"id": "x", "body": [{"subreddit": "y"}]}, []),
    ),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_same_as_clean(read, form):
    assert read(SAME_AS_CLEAN[form]).rows == EXPECTED


def test_variety_stays_on_the_fast_path_and_an_odd_line_slows_only_itself(read, monkeypatch):
    slow, odd = [], LineParser._parse_odd
    monkeypatch.setattr(LineParser, "_parse_odd", lambda p, line: slow.append(line) or odd(p, line))
    read(
        SAME_AS_CLEAN["times of every type"].replace(b"\n", b"\r\n") + lines([comment(7)]) + b"{\n"
    )
    assert slow == [b"{"]


def test_odd_values_are_kept(read):
    odd = [
        comment(1234567),
        comment("b", body="nul \0 and half an emoji \ud83d here"),
        comment("c", subreddit=1984, author=None, body=None),
    ]
    time = seconds("2019-10-15")
    assert read(lines(odd)).rows == [
        ("1234567", "alpha", "ann", "hello", time),
        ("b", "alpha", "ann", "nul \0 and half an emoji ? here", time),
        ("c", "1984", "[deleted]", "", time),
    ]


def test_bad_lines_are_set_aside_with_number_and_reason(read):
    bad = [
        (b'{"id": "a", "body": "cut', "bad_json"),
        (lines([comment("a", flair="?")])[:-1].replace(b"?", b"\xff"), "bad_json"),
        (lines([comment("a"), comment("b")]).replace(b"\n", b""), "bad_json"),
        (b"17", "bad_json"),
        (b"[" * 100_000, "bad_json"),
        (lines([comment("")])[:-1], "no_id"),
        (lines([comment("a", subreddit=None)])[:-1], "no_subreddit"),
        (lines([comment("a", time="2005-05-31")])[:-1], "bad_time"),
        (lines([comment("a", time="2999-01-01")])[:-1], "bad_time"),
        (lines([comment("a", created_utc="soon")])[:-1], "bad_time"),
    ]
    got = read(CLEAN + b"".join(line + b"\n" for line, _ in bad))
    assert got.rows == EXPECTED
    assert got.set_aside == [(1201 + n, reason) for n, (_, reason) in enumerate(bad)]
    assert sum(map(Counter, got.source.dropped.values()), Counter()) == Counter(r for _, r in bad)


@pytest.mark.parametrize(
    ("good", "bad", "fails"), [(20, 10, 0), (20, 11, 1), (1188, 12, 0), (1187, 12, 1)]
)
def test_over_one_percent_and_ten_lines_fail_the_file(read, good, bad, fails):
    got = read(lines(ROWS[:good]) + b"{broken\n" * bad)
    if fails:
        assert f"{bad} unusable lines" in got.failure and f"line {good + 1:,}" in got.failure
    else:
        assert len(got.rows) == good


def test_submissions_without_subreddit_or_author_are_only_counted(read):
    adverts = [comment("a", None, over_18=False), comment("b", author=None, over_18=False)] * 50
    source = read(lines([comment("c", over_18=True), *adverts]), "RS_2019-10").source
    assert source.rows == {"2019-10": 1}
    assert source.dropped == {"2019-10": {"no_subreddit": 50, "no_author": 50}}


def test_rows_of_the_other_kind_are_counted_and_left_out(read):
    posts = [comment("p", body=None, title="A post", over_18=False), comment("t3_q")] * 20
    with_its_thread = comment("c", title="The post that it answers", over_18=False)
    source = read(lines([comment("a"), with_its_thread, *posts])).source
    assert (source.rows, source.dropped) == ({"2019-10": 2}, {"2019-10": {"wrong_kind": 40}})
    source = read(
        lines([*posts[:1], comment("a"), comment("t1_b", body=None)]), "RS_2019-10"
    ).source
    assert (source.rows, source.dropped) == ({"2019-10": 1}, {"2019-10": {"wrong_kind": 2}})


@pytest.mark.parametrize("codec", PACK)
@pytest.mark.parametrize("number", [errno.ESTALE, errno.EIO])
@pytest.mark.parametrize("opening", [1, 2, 3], ids=["hashing", "recognising", "unpacking"])
def test_a_fault_of_the_disk_is_not_taken_for_damage(tmp_path, monkeypatch, codec, number, opening):
    class Failing(io.FileIO):
        def readinto(self, buffer):
            raise OSError(number, os.strerror(number))

        def fileno(self):  # or a decoder in C++ would go round `readinto`
            raise io.UnsupportedOperation

    def open_dump(path, mode="r", *more, **options):
        if path.name.startswith("RC_") and mode == "rb" and next(openings) == opening:
            return io.BufferedReader(Failing(str(path)))
        return usual(path, mode, *more, **options)

    usual, openings = Path.open, itertools.count(1)
    monkeypatch.setattr(Path, "open", open_dump)
    with pytest.raises(TransientError, match=rf"RC_2019-10.*{os.strerror(number)}"):
        Read(tmp_path, PACK[codec](CLEAN), f"RC_2019-10{codec}")
    assert Read(tmp_path, PACK[codec](CLEAN), f"RC_2019-10{codec}").rows == EXPECTED


def test_a_comment_belongs_to_the_month_of_its_time(read):
    rows = [comment("a", time="2019-10-31T23:59:59"), comment("b", time="2019-11-01T00:00:00")]
    assert read(lines(rows)).source.rows == {"2019-10": 1, "2019-11": 1}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("RC_2019-10.zst_blocks", b"x", ".zst_blocks format. Download the .zst"),
        ("RC_2019-10.zst", b"<html>Not found</html>", "does not start as a .zst file does"),
        ("corpus.zip", b"PK\x03\x04", "is a zip or Excel file"),
        ("a.json", json.dumps({r["id"]: r for r in ROWS}).encode(), "orient='records'"),
        ("a.json", json.dumps({"id": dict(enumerate("abc"))}).encode(), "orient='records'"),
        ("a.jsonl", CLEAN.decode().encode("utf-16"), "UTF-8"),
        ("a.jsonl", lines([comment("a", body=None, title="A post")]), "submissions"),
        ("a.json", json.dumps({"columns": ["id"], "data": [["a"]]}).encode(), "saved by column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(read, name, data, cause):
    assert cause in read(data, name).failure


def test_an_endless_line_is_refused_in_bounded_memory(tmp_path):
    bomb = zstd.compress(b'{"body": "') + zstd.compress(b"a" * (64 << 20)) * 64
    tracemalloc.start()
    failure = Read(tmp_path, bomb, "RC_2019-10.zst").failure
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "line over 16 MiB" in failure and peak < 64 << 20


def test_which_files_are_dumps(tmp_path):
    dumps = {
        "RC_2019-10.zst": ("comments", 31),
        "a/b/RS_v2_2010-02.xz": ("submissions", 28),
        "RC_2021-07-01.zst": ("comments", 1),
        "RC_2024-02": ("comments", 29),
        "RC_2019-11 (1).ZST": ("comments", 30),
        "RC_2020-04.zst.1": ("comments", 30),
        "part-00000.json.gz": (None, 0),
        "AskReddit_comments.zst": ("comments", 0),
        "AskReddit_submissions.zst": ("submissions", 0),
        "r_name_posts.jsonl": ("submissions", 0),
        "top_posts_comments.jsonl": (None, 0),
        "rs_x_comments.zst": ("comments", 0),
    }
    others = ["README", "a.torrent", "RC_2019-12.zst.part", "hashes.txt", "._RC_2019-10.zst"]
    for name in [*dumps, *others]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(CLEAN if name in dumps or "RC_" in name else b"Words.")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    found = discover([tmp_path])
    assert {str(d.path.relative_to(tmp_path)): (d.kind, len(d.days)) for d in found.dumps} == dumps
    assert {path.name for path in found.passed_over} == set(others)


PIECES = [b"\n", b"\r", b"\0", b"{", b"}", b'"a":', b" ", b"\xff", lines([comment("a")])[:-1]]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map(b"".join), st.integers(1, 200))
@example(b'{"a":\n{}}\n{}{}\n', 200)
def test_each_line_reads_alike_wherever_the_chunks_fall(data, size):
    blocks = list(whole_lines(data[at : at + size] for at in range(0, len(data), size)))
    assert b"".join(blocks) == data
    each = data.removesuffix(b"\n").split(b"\n") if data else []
    parse = LineParser({name: (name,) for name in comment("a")}).parse
    alone = [parse(line + b" \n").row(0) for line in each]
    assert [row for block in blocks for row in parse(block).rows()] == alone


def test_a_first_line_may_be_as_long_as_any_other(tmp_path):
    data = lines([comment("a", body="a" * (2 << 20))]) + CLEAN
    assert Read(tmp_path, data).rows[1:] == EXPECTED
