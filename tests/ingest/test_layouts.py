"""Every layout gives the rows that clean JSON Lines do, or fails with the cause."""

import csv
import gzip
import io
import json
import lzma
from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus import comment, lines
from reading import Read
from subsim.ingest import decoding
from subsim.ingest.layouts import json_text
from subsim.ingest.layouts.csv_text import split_rows
from subsim.ingest.times import to_seconds

START = 1_600_000_020
BODIES = ['She said "no", twice', "two\n\nparagraphs", "naïve; 東京\ttab", "#1 C:\\dir", "NA"]
ROWS = [
    comment(f"0{n}e{n}", ["Tea", "null"][n % 2], f"{BODIES[n % 5]} {n}", ["NA", "Bo_b"][n % 3 > 0])
    | {"created_utc": START + 7200 * 60 * n}
    for n in range(40)
]
EXPECTED = [
    (r["id"], r["subreddit"].lower(), r["author"].lower(), r["body"], r["created_utc"])
    for r in ROWS
]
FRAME = pd.DataFrame(ROWS)
WHEN = pd.to_datetime(FRAME.created_utc, unit="s")
CSV = FRAME.to_csv(index=False).encode()


def as_csv(frame=FRAME, **how):
    return frame.to_csv(index=False, **how).encode()


def as_parquet(table, **how):
    pq.write_table(pa.table(table), out := io.BytesIO(), row_group_size=16, **how)
    return out.getvalue()


def listing(rows):
    return {"kind": "Listing", "data": {"after": None, "children": rows}}


def thing(row, *replies, kind="t1"):
    return {"kind": kind, "data": row | {"replies": listing(list(replies)) if replies else ""}}


def utterance(row, parent="post"):
    fields = {"id": row["id"], "speaker": row["author"], "text": row["body"], "root": "post"}
    meta = {"subreddit": row["subreddit"], "score": 1}
    return fields | {"reply_to": parent, "timestamp": row["created_utc"], "meta": meta}


def as_json(value, **how):
    return json.dumps(value, **how).encode()


POST = {"id": "post", "subreddit": "Tea", "title": "Why?", "selftext": "", "created_utc": START}
MORE = {"kind": "more", "data": {"id": "x", "children": ["y", "z"]}}
LINKS = "https://reddit.com/r/" + FRAME.subreddit + "/comments/post/why/" + FRAME.id + "/?context=3"
LAYOUTS = {
    "csv": CSV,
    "csv with an index": FRAME.astype({"created_utc": float}).to_csv().encode(),
    "csv from Excel": b"\xef\xbb\xbf"
    + as_csv(FRAME.rename(columns=str.upper), sep=";", lineterminator="\r\n"),
    "csv with a title": b"sep=,\nMy comments,,,,\n\n" + CSV + b",,,,\n\n",
    "csv appended to": as_csv(FRAME[:9]) + as_csv(FRAME[9:], lineterminator="\r\n"),
    "csv from Spark": as_csv(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "csv with links": as_csv(
        FRAME[["body"]].assign(author="u/" + FRAME.author, link=LINKS, created=WHEN)
    ),
    "tsv, packed": lzma.compress(as_csv(FRAME.assign(subreddit="r/" + FRAME.subreddit), sep="\t")),
    "csv with date and time apart": as_csv(
        FRAME.drop(columns="created_utc").assign(date=WHEN.dt.date, time=WHEN.dt.time)
    ),
    "csv with each comment's post": as_csv(
        FRAME.add_prefix("comment_").assign(**POST, author="op", text="Post", num_comments=40)
    ),
    "csv with Java's doubles": as_csv(
        FRAME.assign(created_utc=[f"{time / 1e9}E9" for time in FRAME.created_utc])
    ),
    "parquet": as_parquet(FRAME),
    "parquet with timestamps": as_parquet(
        FRAME.assign(created_utc=WHEN.dt.tz_localize("UTC").dt.tz_convert("+05:30"))
    ),
    "parquet from old Spark": as_parquet(
        FRAME.assign(created_utc=WHEN).astype({"subreddit": "category"}),
        use_deprecated_int96_timestamps=True,
    ),
    "parquet with a struct": as_parquet(
        FRAME.assign(subreddit=[{"id": "t5", "name": name} for name in FRAME.subreddit])
    ),
    "json lines in milliseconds": gzip.compress(
        lines(row | {"created_utc": 1000 * row["created_utc"]} for row in ROWS)
    ),
    "json array of strings": FRAME.astype(str).to_json(orient="records", indent=1).encode(),
    "json objects, indented": b"\n".join(as_json(row, indent=2) for row in ROWS),
    "search result": as_json({"metadata": {"size": 40}, "data": ROWS}),
    "several arrays": as_json({"posts": [POST], "a": ROWS[:9], "b": {"c": ROWS[9:]}}),
    "a post with its comments": lines(
        [POST | {"comments": [ROWS[0] | {"replies": ROWS[1:9], "big": 2**70}, *ROWS[9:]]}]
    ),
    "listing": as_json(listing(list(map(thing, ROWS)))),
    "a listing on each line": lines(listing([thing(row)]) for row in ROWS),
    "thread with replies": as_json(
        [
            listing([thing(POST, kind="t3")]),
            listing([thing(ROWS[0], thing(ROWS[1], *map(thing, ROWS[2:])), MORE)]),
        ]
    ),
    "convokit": lines([*[utterance(ROWS[0] | {"id": "post"}, None)] * 150, *map(utterance, ROWS)]),
    "submissions, then comments": lines([POST | {"over_18": False}] * 150 + ROWS),
}
ZONELESS = ("csv with links", "csv with date and time apart", "parquet from old Spark")


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK", 257)
    monkeypatch.setattr(json_text, "PIECE", 100)
    return lambda data, name="export", **columns: Read(tmp_path, data, name, **columns)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_rows_of_clean_json_lines(read, layout):
    got = read(LAYOUTS[layout])
    assert got.rows == EXPECTED
    assert got.source.set_aside().keys() <= {"wrong_kind"}
    assert got.source.remarks == ["zoneless"] * (layout in ZONELESS)


@pytest.mark.parametrize(
    ("name", "columns", "kind"),
    [
        ("comments_from_top_posts.csv", {"title": "Why?"}, "comments"),
        ("wsb.csv", {"title": "Why?", "num_comments": 3}, "submissions"),
        ("wsb.csv", {"title": "Why?", "num_comments": 3, "parent_id": "t3_a"}, "comments"),
        ("wsb_comments.csv", {"title": "Why?", "num_comments": 3}, "comments"),
        ("wsb_posts.csv", {}, "comments"),
    ],
)
def test_the_kind_of_a_table_with_text(read, name, columns, kind):
    source = read(as_csv(FRAME.assign(**columns)), name).source
    assert (source.kind, "submissions" in source.remarks) == (kind, kind == "submissions")


def test_csv_with_no_header_is_refused(read):
    assert "has no header" in read(as_csv(header=False), "part-00000.csv").failure


def test_a_folder_can_give_the_subreddit(read):
    data = as_parquet(FRAME.drop(columns="subreddit"))
    assert {row[1] for row in read(data, "subreddit=t%3A2000s/0.parquet").rows} == {"t:2000s"}


def test_a_missing_column_is_named_with_the_setting_that_mends_it(read):
    data = as_csv(FRAME.rename(columns={"body": "Was gesagt", "created_utc": "wann"}))
    failure = read(data).failure
    assert "no column for body or created_utc" in failure and "author, Was gesagt, wann" in failure
    assert "`columns` setting, as body=COLUMN,created_utc=COLUMN" in failure
    assert read(data, body="was gesagt", created_utc="Wann", author="absent").rows == EXPECTED


def test_rows_with_no_id_get_the_same_one_in_any_layout(read):
    rows = FRAME.drop(columns="id").assign(created_utc=START, subreddit="tea")
    ids = [
        [row[0] for row in read(data).rows]
        for data in (as_csv(rows), as_parquet(rows), lines(rows.to_dict("records")))
    ]
    assert ids[0] == ids[1] == ids[2] and len(set(ids[0])) == len(ROWS)


PARQUET = as_parquet(FRAME, write_page_checksum=True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (PARQUET[:-4], "is cut short"),
        (PARQUET[:300] + bytes(200) + PARQUET[500:], "is damaged"),
        (CSV[: CSV.rindex(b"paragraphs")], "ends inside a quote"),
        (as_csv(FRAME[sorted(FRAME, key="body".__eq__)][:2])[:-5], "ends inside a quote"),
        (CSV[: CSV.rindex(b",NA ")], "is cut short in its last line"),
        (CSV[:700] + bytes(512) + CSV[1212:], "zeroed"),
        (gzip.compress(CSV)[:-4], "is cut short"),
        (as_json(ROWS)[:-1], "is cut short"),
        (as_json(ROWS).replace(b"}, {", b"} {", 30).replace(b"} {", b"}, {", 29), "not valid JSON"),
        (as_json([row | {"flair": float("nan")} for row in ROWS]), "NaN"),
        (as_csv(FRAME.assign(body=3)), "has no comment with a body"),
        (CSV.replace("ï".encode(), b"\xef"), "is not in UTF-8: see line 6"),
        (CSV.decode().encode("utf-16"), "is in UTF-16"),
        (as_csv(FRAME.assign(created_utc=WHEN.dt.strftime("%d-%m-%y"))), "the time '13-09-20'"),
        (as_csv(FRAME.assign(created_utc="1.60E+09")), "'1.60E+09', which a spreadsheet"),
        (as_csv(FRAME.assign(created_utc=44087.5)), "line 2: bad time '44087.5'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_trusted_fails_with_the_cause(read, data, cause):
    assert cause in read(data).failure


def test_the_lines_that_a_stray_quote_swallows_are_counted(read):
    bodies = ['"text' if n in (5, 7) else "text" for n in range(20)]
    rows = [f"{n},tea,ann,{body},{START}" for n, body in enumerate(bodies)]
    got = read("\n".join([",".join(FRAME), *rows, "20,tea,ann,one,too many,1", ""]).encode())
    assert [int(row[0]) for row in got.rows] == [n for n in range(20) if n not in (5, 6, 7)]
    assert got.set_aside == [(1, "blank"), *((line, "bad_csv") for line in (7, 8, 9, 22))]


def test_an_endless_row_of_a_json_array_is_refused(read, monkeypatch):
    monkeypatch.setattr(json_text, "MAX_LINE", 5000)
    assert "has a row over" in read(as_json([*ROWS, comment("a", body="a" * 9000)])).failure


@given(st.lists(st.tuples(*[st.text('a,"\r\n\\é', min_size=1)] * 2), max_size=5), st.integers(1, 9))
def test_csv_reads_back_what_was_written_wherever_the_chunks_fall(rows, size):
    csv.writer(out := io.StringIO()).writerows([("x", "y"), *rows])
    data = out.getvalue().encode()
    chunks = (data[at : at + size] for at in range(0, len(data), size))
    assert list(split_rows(chunks, skip=0)) == ["blank", *map(list, rows)]


SPELLINGS = {
    "seconds": lambda time: f"{time.timestamp():.0f}",
    "a decimal comma": lambda time: f"{time.timestamp():.0f},5",
    "grouped digits": lambda time: f"{time.timestamp():,.2f}",
    "milliseconds": lambda time: f"{time.timestamp():.0f}999",
    "nanoseconds": lambda time: f"{time.timestamp():.0f}000000000",
    "iso": datetime.isoformat,
    "iso in utc": lambda time: f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S}.000Z",
    "bigquery": lambda time: f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC",
    "e-mail": lambda time: f"{time:%a, %d %b %Y %H:%M:%S %z}",
    "no zone": lambda time: f"{time.astimezone(UTC):%Y/%m/%d %H:%M:%S}",
    "no zone, in words": lambda time: f"{time.astimezone(UTC):%B %d, %Y %I:%M:%S %p}",
    "no zone, by ctime": lambda time: time.astimezone(UTC).ctime(),
}


@given(
    st.lists(
        st.tuples(
            st.integers(1_120_000_000, 1_900_000_000),
            st.sampled_from([-570, -30, 0, 345, 840]),
            st.sampled_from(list(SPELLINGS)),
        ),
        max_size=6,
    )
)
def test_times_in_any_mix_of_spellings(cases):
    written = [
        SPELLINGS[how](datetime.fromtimestamp(second, timezone(timedelta(minutes=offset))))
        for second, offset, how in cases
    ]
    times = to_seconds(pl.Series([*written, "soon", None]))
    assert list(times.seconds.cast(pl.Int64)) == [*(case[0] for case in cases), None, None]
    assert times.zoneless == any("no zone" in how for _, _, how in cases)
