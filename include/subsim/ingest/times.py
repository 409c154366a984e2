"""Times as people save them, in Unix seconds."""

from typing import NamedTuple

import polars as pl

# Reddit's whole history lies within one power of ten, so a number's size shows its unit.
PER_SECOND = {1e17: 1e9, 1e14: 1e6, 1e11: 1e3}
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%B %d %Y", "%d-%b-%Y", "%a %d %b %Y")
_CLOCKS = (" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")
FORMATS = [*(day + clock for day in _DATES for clock in _CLOCKS), "%a %b %e %H:%M:%S %Y"]
ZONE = r"(?i)(?<clock>:\d\d(?:\.\d+)?) ?(?<zone>z|utc|gmt)?(?:(?<h>[+-]\d\d):?(?<m>\d\d)?)?$"
ANY_ORDER = r"^\d\d?[-/.]\d\d?[-/.]\d{2,4}\b"
ROUNDED = r"(?i)^\d([.,]\d{1,8})?e\+\d+$"


class Times(NamedTuple):
    seconds: pl.Series  # null where a value is no time
    zoneless: bool = False  # some had no zone, and were taken as UTC
    unclear: str | None = None  # a value that must not be guessed at, and why


def to_seconds(times: pl.Series) -> Times:
    if times.dtype.is_temporal():
        has_zone = getattr(times.dtype, "time_zone", None)
        return Times(times.dt.epoch("s").cast(pl.Float64), zoneless=not has_zone)
    if times.dtype.is_numeric():
        return Times(_scaled(times.cast(pl.Float64)))
    text = times.cast(pl.String).str.strip_chars()
    if not text.str.contains(r"[^0-9]").any():
        return Times(_scaled(text.cast(pl.Float64, strict=False)))
    return _from_text(text)


def with_time_of_day(date: str, time: str) -> pl.Expr:
    day, clock = pl.col(date).cast(pl.String), pl.col(time).cast(pl.String)
    is_apart = clock.str.contains(r"^\d\d?:\d\d") & ~day.str.contains(":")
    return pl.when(is_apart).then(day + " " + clock).otherwise(day)


def _scaled(numbers: pl.Series) -> pl.Series:
    number = pl.first()
    scaled = [pl.when(number >= low).then((number / n).round(5)) for low, n in PER_SECOND.items()]
    return numbers.to_frame().select(pl.coalesce(*scaled, number)).to_series()


def _from_text(text: pl.Series) -> Times:
    given, unread = text.filter(text != ""), text.cast(pl.Float64, strict=False)
    if len(unclear := given.filter(given.str.contains(ANY_ORDER))):
        why = "whose day, month and year could be in more than one order"
        return Times(unread, unclear=f"{unclear[0]!r}, {why}")
    if given.str.contains(ROUNDED).all():  # a few such values may just be round
        return Times(unread, unclear=f"{given[0]!r}, which a spreadsheet has rounded")
    # Spreadsheets group a number's digits in threes, and some write its point as a comma.
    digits = text.str.replace_all(r"[,.\s'](\d{3})\b([,.\s'])(\d{3})\b[,.\s'](\d{3})\b", "$1$3$4")
    seconds = _scaled(digits.str.replace(",", ".").cast(pl.Float64, strict=False))
    if not len(spelt := (seconds.is_null() & (text != "")).arg_true()):
        return Times(seconds)
    text = text[spelt].str.replace(r"(\d)T(\d)", "$1 $2").str.replace_all(",", "", literal=True)
    zones = text.str.extract_groups(ZONE).struct.unnest()
    local = _parse(text.str.replace(ZONE, "$clock"))
    hours, minutes = (zones[part].cast(pl.Int64).fill_null(0) for part in "hm")
    sign = 1 - 2 * zones["h"].str.starts_with("-").fill_null(False).cast(pl.Int64)
    zoneless = local.is_not_null() & zones["zone"].is_null() & zones["h"].is_null()
    utc = local - 3600 * hours - 60 * sign * minutes
    return Times(seconds.scatter(spelt, utc), zoneless.any())


def _parse(text: pl.Series) -> pl.Series:
    seconds = pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
    for form in FORMATS:
        if not len(left := seconds.is_null().arg_true()):
            break
        parsed = text[left].str.to_datetime(form, strict=False, cache=False)
        seconds.scatter(left, parsed.dt.epoch("s").cast(pl.Float64))
    return seconds
