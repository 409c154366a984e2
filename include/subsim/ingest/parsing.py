"""From a dump's lines to valid rows, with a reason for every line that is not one."""

import codecs
import io
import json
from typing import Any

import msgspec
import polars as pl

from subsim.hashing.keys import keys_of
from subsim.names import DELETED

REDDIT_BEGAN = 1_117_584_000  # 2005-06-01
ZEROED = b"\0" * 4096  # a disk block: more NULs than any padding


class Row(msgspec.Struct, gc=False):
    id: str | int | None = None
    subreddit: str | None = None
    author: str | None = None
    body: str | None = None
    created_utc: float | None = None
    over_18: bool | None = None
    title: str | None = None
    selftext: str | None = None
    distinguished: str | None = None
    subsim_sample: bool | None = None  # marks what `subsim sample` wrote


# Lax decoding reads a time alike as an integer, a float or a string.
_decoder = msgspec.json.Decoder(Row, strict=False)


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


def _parse_line(line: bytes) -> Row | str:
    try:
        return _decoder.decode(line.decode())
    except (ValueError, RecursionError):
        return _parse_odd(line)


def _parse_block(block: bytes) -> list[Row] | None:
    """All lines, with no Python between them, if each is a good row."""
    try:
        if not block.isascii():
            block.decode()  # msgspec does not check the fields that it skips
        return list(map(_decoder.decode, io.BytesIO(block)))
    except (ValueError, RecursionError):
        return None


def parse(block: bytes) -> pl.DataFrame:
    """One row for each line. `fault` says why a line could not be read."""
    if (rows := _parse_block(block)) is None:
        parsed = [_parse_line(line) for line in block.removesuffix(b"\n").split(b"\n")]
        faults = [row if isinstance(row, str) else None for row in parsed]
        rows = [Row() if isinstance(row, str) else row for row in parsed]
    else:
        faults = [None] * len(rows)
    return pl.DataFrame(
        [
            pl.Series("id", [row.id if row.id is None else str(row.id) for row in rows], pl.String),
            pl.Series("subreddit", [row.subreddit for row in rows], pl.String),
            pl.Series("author", [row.author for row in rows], pl.String),
            pl.Series("body", [row.body for row in rows], pl.String),
            pl.Series("created", [row.created_utc for row in rows], pl.Float64),
            pl.Series("over_18", [row.over_18 for row in rows], pl.Boolean),
            pl.Series("titled", [(r.title, r.selftext) != (None, None) for r in rows], pl.Boolean),
            pl.Series("distinguished", [row.distinguished for row in rows], pl.String),
            pl.Series("synthetic", [row.subsim_sample for row in rows], pl.Boolean),
            pl.Series("fault", faults, pl.String),
        ]
    )


def classify_rows(rows: pl.DataFrame, of_submissions: bool, now: float) -> pl.DataFrame:
    """Add each row's `month`, as YYYYMM, and the `reason` for which it is dropped, if any."""
    created = pl.col("created")
    timely = created.is_between(REDDIT_BEGAN, now)
    instant = pl.from_epoch(pl.when(timely).then(created).cast(pl.Int64))
    name = pl.col("subreddit").str.to_lowercase()
    # No subreddit has the name that a published matrix gives to its first column.
    named = name.str.contains(r"^[a-z0-9_][a-z0-9_.:-]*$") & (name != "_subreddit")
    has_body, typed_id = pl.col("body").fill_null("") != "", pl.col("id").str.starts_with
    if of_submissions:
        wrong_kind = typed_id("t1_") | (has_body & ~pl.col("titled") & pl.col("over_18").is_null())
    else:
        wrong_kind = typed_id("t3_") | (pl.col("titled") & ~has_body)
    reasons = {
        "wrong_kind": wrong_kind,
        "no_subreddit": ~named.fill_null(False),
        "no_author": pl.col("author").is_null() & of_submissions,
        "no_id": pl.col("id").fill_null("") == "",
        "bad_time": ~timely.fill_null(False),
    }
    reason = pl.coalesce("fault", *(pl.when(met).then(pl.lit(why)) for why, met in reasons.items()))
    return rows.with_columns(month=instant.dt.year() * 100 + instant.dt.month(), reason=reason)


def stored(valid: pl.DataFrame, source: int) -> pl.DataFrame:
    """Valid rows as the store keeps them, a subreddit's rows together."""
    subreddit, body = valid["subreddit"].str.to_lowercase(), valid["body"].fill_null("")
    keys = keys_of(subreddit)
    author = pl.col("author").fill_null("").str.to_lowercase()
    return valid.select(
        subreddit_key=keys,
        subreddit=subreddit,
        id="id",
        author=pl.when(author == "").then(pl.lit(DELETED)).otherwise(author),
        created=pl.col("created").cast(pl.Int64),
        body=body,
        body_key=keys_of(body),
        body_bytes=body.str.len_bytes(),
        over_18=pl.col("over_18").fill_null(False),
        official=pl.col("distinguished").is_in(["moderator", "admin"]).fill_null(False),
        source=pl.lit(source, pl.Int64),
        line="line",
    ).rechunk()[pl.Series(keys).arg_sort()]
