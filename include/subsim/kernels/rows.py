"""From a dump's lines to valid rows, with a reason for every line that is not one."""

import codecs
import json
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa

from subsim.kernels.keys import key_of

REDDIT_BEGAN = 1_117_584_000  # 2005-06-01
ZEROED = b"\0" * 4096  # a disk block: more NULs than any padding


class Row(msgspec.Struct, gc=False):
    id: str | int | None = None
    subreddit: str | None = None
    author: str | None = None
    body: str | None = None
    created_utc: float | None = None
    over_18: bool | None = None
    subsim_sample: bool | None = None  # marks what `subsim sample` wrote


# Lax decoding reads a time alike as an integer, a float or a string.
_decode = msgspec.json.Decoder(Row, strict=False).decode


def _field(value: Any, kind: Any) -> Any:
    if isinstance(value, str):
        value = value.encode(errors="replace").decode()  # half of a surrogate pair
    elif type(value) is int and kind == str | None:
        value = str(value)
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        return None


def _parse_odd(line: bytes) -> Row | str:
    """The slow, forgiving parser, for the one line that the fast one refused."""
    if ZEROED in line:
        return "zeroed"
    text = line.removeprefix(codecs.BOM_UTF8).strip(b"\0 \t\r")
    if not text:
        return "blank"
    try:
        fields = json.loads(text.decode())
        return Row(*(_field(fields.get(f.name), f.type) for f in msgspec.structs.fields(Row)))
    except (ValueError, AttributeError, RecursionError):
        return "zeroed" if b"\0\0" in line else "bad_json"


def parse(lines: list[bytes]) -> pa.Table:
    """One row for each line. `fault` says why a line could not be read."""
    rows, faults = [], [None] * len(lines)
    for line in lines:
        try:
            if not line.isascii():
                line.decode()  # msgspec does not check the fields that it skips
            rows.append(_decode(line))
        except (ValueError, msgspec.DecodeError, RecursionError):
            odd = _parse_odd(line)
            if isinstance(odd, str):
                faults[len(rows)], odd = odd, Row()  # type: ignore[call-overload]
            rows.append(odd)

    def column(name: str, kind: pa.DataType) -> pa.Array:
        return pa.array(list(map(attrgetter(name), rows)), kind, from_pandas=False)

    text = pa.large_string()
    return pa.table(
        {
            "id": pa.array([None if row.id is None else str(row.id) for row in rows], text),
            **{name: column(name, text) for name in ("subreddit", "author", "body")},
            "created": column("created_utc", pa.float64()),
            **{name: column(name, pa.bool_()) for name in ("over_18", "subsim_sample")},
            "fault": pa.array(faults, text),
        }
    )


def judge(rows: pl.DataFrame, needs_author: bool, now: float) -> pl.DataFrame:
    """Add each row's `month`, as YYYYMM, and the `reason` for which it is dropped, if any."""
    created = pl.col("created")
    timely = created.is_between(REDDIT_BEGAN, now)
    instant = pl.from_epoch(pl.when(timely).then(created).cast(pl.Int64))
    named = pl.col("subreddit").str.contains(r"^[A-Za-z0-9][\w.:-]{0,63}$")
    reason = (
        pl.when(pl.col("fault").is_not_null())
        .then("fault")
        .when(~named.fill_null(False))
        .then(pl.lit("no_subreddit"))
        .when(pl.col("author").is_null() & needs_author)
        .then(pl.lit("no_author"))
        .when(pl.col("id").fill_null("") == "")
        .then(pl.lit("no_id"))
        .when(~timely.fill_null(False))
        .then(pl.lit("bad_time"))
    )
    return rows.with_columns(month=instant.dt.year() * 100 + instant.dt.month(), reason=reason)


def stored(valid: pl.DataFrame, source: int) -> pl.DataFrame:
    """Valid rows as the store keeps them, a subreddit's rows together."""
    return (
        valid.lazy()
        .with_columns(
            pl.col("subreddit").str.to_lowercase(),
            pl.col("author").fill_null("").str.to_lowercase().replace("", "[deleted]"),
            pl.col("body").fill_null(""),
        )
        .select(
            key_of("subreddit").alias("subreddit_key"),
            "subreddit",
            "id",
            "author",
            pl.col("created").cast(pl.Int64),
            "body",
            key_of("body").alias("body_key"),
            pl.col("body").str.len_bytes().alias("body_bytes"),
            pl.col("over_18").fill_null(False),
            pl.lit(source, pl.Int64).alias("source"),
            "line",
        )
        .sort("subreddit_key", maintain_order=True)
        .collect()
    )
