"""Finding a month's duplicates (one comment, twice) and copied texts (two comments, one body).

Stored comments are sorted by subreddit. So ids and bodies are first listed in their own order, and
then a task that searches one range of them reads little else.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from subsim.hashing.keys import KeyRange, parts_for
from subsim.ingest.activity import count_activity, traits
from subsim.ingest.comments import IDENTITY, scan_comments
from subsim.ingest.completeness import Mark, hourly_marks
from subsim.runtime.tasks import Runner, Task, TaskSizes, run_grouped
from subsim.store.files import part, scan, write_frame

SHORTEST_COPY = 40  # bytes; people do write the same few words independently
PLACE = ["subreddit_key", "source", "line"]


class Search(NamedTuple):
    month: str
    files: list[Path]
    rows: int
    dated_sources: list[int]  # those that are monthly or daily dumps


class Repeats(NamedTuple):
    files: list[Path]
    duplicates: int
    marks: list[Mark]  # of its monthly and daily dumps
    activity: list[Path]  # to be added up
    totals: pl.DataFrame  # by day, likewise


class Listed(NamedTuple):
    """What one task makes of some of a month's files."""

    ids: Path
    bodies: Path
    activity: Path
    totals: pl.DataFrame
    marks: pl.DataFrame


class Searched(NamedTuple):
    """What one task finds in a range of keys. Its counts are of duplicates, and so negative."""

    repeats: Path
    activity: Path
    totals: pl.DataFrame


def _list(search: Search, scratch: Path, number: int) -> Listed:
    ids, bodies, activity = (part(scratch, name, number) for name in ("ids", "bodies", "added"))
    columns = *PLACE, "subreddit", "body_key", "created", "id", "id_key"
    rows = scan_comments(search.files).select(*columns, *traits()).collect()
    write_frame(rows.drop("subreddit", "body_key", "id").sort("id_key"), ids)
    long = rows.lazy().filter(pl.col("body_bytes") >= SHORTEST_COPY)
    write_frame(
        long.select(*PLACE, "body_key", "id_key", "created").sort("body_key").collect(), bodies
    )
    dated = rows.select("created", "id").filter(rows["source"].is_in(search.dated_sources))
    totals = count_activity(rows, search.month, 1, activity)
    return Listed(ids, bodies, activity, totals, hourly_marks(dated))


def _sharing(files: list[Path], key: str, keys: KeyRange) -> pl.DataFrame:
    rows = scan(files).filter(keys.holds(key))
    found = np.sort(rows.select(key).collect().to_series().to_numpy())
    repeated = pl.Series(np.unique(found[1:][found[1:] == found[:-1]]))
    return rows.filter(pl.col(key).is_in(repeated.implode())).collect()


def _search(
    month: str, ids: list[Path], bodies: list[Path], keys: KeyRange, out: Path, activity: Path
) -> Searched:
    """List the repeats in one range of ids and of bodies.

    Of a comment's duplicates, the one kept has text, then an author, then the lowest source hash
    and line, so the order of ingest does not matter. Of comments with one body, the earliest is the
    original.
    """
    copies = _sharing(ids, "id_key", keys).sort("is_placeholder", "is_authorless", "source", "line")
    duplicates = copies.filter(~pl.struct(IDENTITY).is_first_distinct())
    alike = _sharing(bodies, "body_key", keys).sort("created", "id_key", "subreddit_key")
    is_original = pl.all_horizontal(pl.col(IDENTITY) == pl.col(IDENTITY).first().over("body_key"))
    copied_texts = alike.filter(~is_original).select(PLACE)
    repeats = [
        duplicates.select(*PLACE, duplicate=True),
        copied_texts.with_columns(duplicate=False),
    ]
    write_frame(pl.concat(repeats).sort("subreddit_key"), out)
    unnamed = duplicates.with_columns(subreddit=pl.lit(None, pl.String))
    return Searched(out, activity, count_activity(unnamed, month, -1, activity))


def _listing_tasks(search: Search, scratch: Path, sizes: TaskSizes) -> list[Task[Listed]]:
    scratch.mkdir()
    groups = min(len(search.files), parts_for(search.rows, sizes.ids // 4))
    shares = (search._replace(files=search.files[n::groups]) for n in range(groups))
    return [partial(_list, share, scratch, n) for n, share in enumerate(shares)]


def _searching_tasks(
    search: Search, listed: list[Listed], scratch: Path, out: Path, sizes: TaskSizes
) -> list[Task[Searched]]:
    find = partial(
        _search, search.month, [its.ids for its in listed], [its.bodies for its in listed]
    )
    return [
        partial(find, keys, part(out, "repeats", n), part(scratch, "removed", n))
        for n, keys in enumerate(KeyRange().split(parts_for(search.rows, sizes.ids)))
    ]


def _together(listed: list[Listed], searched: list[Searched]) -> Repeats:
    every: list[Listed | Searched] = [*listed, *searched]
    return Repeats(
        files=[its.repeats for its in searched],
        duplicates=-sum(int(its.totals["kept"].sum()) for its in searched),
        marks=hourly_marks(pl.concat(its.marks for its in listed)).rows(),
        activity=[its.activity for its in every],
        totals=pl.concat(its.totals for its in every),
    )


def find_repeats(
    searches: Mapping[Path, Search], scratch: Path, sizes: TaskSizes, run: Runner
) -> dict[Path, Repeats]:
    """Write each month's repeats into its folder."""
    listing = {out: _listing_tasks(its, scratch / out.name, sizes) for out, its in searches.items()}
    listed = run_grouped(run, "listing ids", listing)
    searching = {
        out: _searching_tasks(search, listed[out], scratch / out.name, out, sizes)
        for out, search in searches.items()
    }
    searched = run_grouped(run, "finding repeats", searching)
    return {out: _together(listed[out], searched[out]) for out in searches}
