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

from subsim.hashing.keys import KeyRange, parts_for, weight_by_bucket
from subsim.ingest.comments import IDENTITY, IS_AUTHORLESS, ROW_BYTES, is_placeholder, scan_comments
from subsim.ingest.completeness import Mark, hourly_marks
from subsim.runtime.tasks import Runner, TaskSizes, run_grouped
from subsim.store.files import part, scan, write_frame

SHORTEST_COPY = 40  # bytes; people do write the same few words independently
PLACE = ["subreddit_key", "source", "line"]


class Search(NamedTuple):
    files: list[Path]
    rows: int
    dated_sources: list[int]  # those that are monthly or daily dumps


class Repeats(NamedTuple):
    files: list[Path]
    duplicates: int
    weights: np.ndarray  # of the month's comments, by bucket of subreddits
    marks: list[Mark]  # of its monthly and daily dumps


def _list(
    files: list[Path], dated_sources: list[int], ids: Path, bodies: Path
) -> tuple[np.ndarray, pl.DataFrame]:
    flags = {"is_placeholder": is_placeholder(), "is_authorless": IS_AUTHORLESS}
    columns = *PLACE, "body_key", "body_bytes", "created", "id", "id_key"
    rows = scan_comments(files).select(*columns, **flags).collect()
    write_frame(rows.select(*PLACE, "id_key", "created", *flags).sort("id_key"), ids)
    long = rows.filter(pl.col("body_bytes") >= SHORTEST_COPY)
    write_frame(long.select(*PLACE, "body_key", "id_key", "created").sort("body_key"), bodies)
    dated = rows.select("created", "id").filter(rows["source"].is_in(dated_sources))
    weights = weight_by_bucket(rows["subreddit_key"], rows["body_bytes"] + ROW_BYTES)
    return weights, hourly_marks(dated)


def _sharing(files: list[Path], key: str, keys: KeyRange) -> pl.DataFrame:
    rows = scan(files).filter(keys.holds(key))
    found = np.sort(rows.select(key).collect().to_series().to_numpy())
    repeated = pl.Series(np.unique(found[1:][found[1:] == found[:-1]]))
    return rows.filter(pl.col(key).is_in(repeated.implode())).collect()


def _search(ids: list[Path], bodies: list[Path], keys: KeyRange, out: Path) -> int:
    """List the repeats in one range of ids and of bodies.

    Of a comment's duplicates, the one kept has text, then an author, then the lowest source hash
    and line, so the order of ingest does not matter. Of comments with one body, the earliest is the
    original.
    """
    copies = _sharing(ids, "id_key", keys).sort("is_placeholder", "is_authorless", "source", "line")
    duplicates = copies.filter(~pl.struct(IDENTITY).is_first_distinct()).select(PLACE)
    alike = _sharing(bodies, "body_key", keys).sort("created", "id_key", "subreddit_key")
    is_original = pl.all_horizontal(pl.col(IDENTITY) == pl.col(IDENTITY).first().over("body_key"))
    copied_texts = alike.filter(~is_original).select(PLACE)
    repeats = [duplicates.with_columns(duplicate=True), copied_texts.with_columns(duplicate=False)]
    write_frame(pl.concat(repeats).sort("subreddit_key"), out)
    return len(duplicates)


def find_repeats(
    searches: Mapping[Path, Search], scratch: Path, sizes: TaskSizes, run: Runner
) -> dict[Path, Repeats]:
    """Write each month's repeats into its folder."""
    listing, searching, outs = {}, {}, {}
    for folder, (files, rows, dated) in searches.items():
        groups = min(len(files), parts_for(rows, sizes.ids // 4))
        ids, bodies = (
            [part(scratch, f"{folder.name}-{name}", n) for n in range(groups)]
            for name in ("ids", "bodies")
        )
        listing[folder] = [
            partial(_list, files[n::groups], dated, ids[n], bodies[n]) for n in range(groups)
        ]
        ranges = KeyRange().split(parts_for(rows, sizes.ids))
        outs[folder] = [part(folder, "repeats", n) for n in range(len(ranges))]
        searching[folder] = [
            partial(_search, ids, bodies, keys, out)
            for keys, out in zip(ranges, outs[folder], strict=True)
        ]
    listed, found = run_grouped(run, "listing ids", listing), {}
    for folder, duplicates in run_grouped(run, "finding repeats", searching).items():
        weights, marks = zip(*listed[folder], strict=True)
        hourly = hourly_marks(pl.concat(marks)).rows()
        found[folder] = Repeats(outs[folder], sum(duplicates), np.sum(weights, axis=0), hourly)
    return found
