"""Gathering each month's rows out of the files that a source's small months share.

Without this, every task of every month would open a file for each of thousands of dumps. There
are two steps, so that neither opens each file once for each month: the shared files are merged
into bundles in order of time, and then each month's rows are taken from the bundles.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from subsim.dump_names import DumpKind
from subsim.hashing.keys import cut_evenly
from subsim.ingest.comments import SMALL_MONTHS, STORED, in_months, write_comments
from subsim.runtime.tasks import Runner, TaskSizes, run_grouped, run_multi_job
from subsim.store.files import part, scan
from subsim.store.home import GATHERED
from subsim.store.plan import Plan

PACKING = 3  # the size of comments in memory, over their size in the store


def _runs(weights: Sequence[float], limit: int) -> Iterator[slice]:
    return (slice(*run) for run in cut_evenly(np.array(weights), limit) if weights)


def _bundle(files: list[Path], months: list[str], out: Path) -> Counter[str]:
    """Return the bytes that each month's rows will take in memory."""
    month = pl.from_epoch("created").dt.strftime("%Y-%m")
    rows = scan(files, schema=STORED).filter(in_months(months[0], months[-1]))
    bundle = rows.filter(month.is_in(months)).collect()
    write_comments(bundle, out, by="created", group_rows=2048)
    row_bytes = bundle.estimated_size() / max(len(bundle), 1)
    sizes = bundle.group_by(month).len().rows()
    return Counter({name: int(n * row_bytes) for name, n in sizes})


def _take_month(scratch: Path, bundles: list[int], month: str, out: Path) -> Path:
    rows = scan([part(scratch, "bundle", n) for n in bundles]).filter(in_months(month, month))
    return write_comments(rows.collect(), out, by="subreddit_key")


def _gather(
    groups: list[list[Path]],
    folders: Mapping[str, Path],
    scratch: Path,
    sizes: TaskSizes,
    run: Runner,
) -> dict[str, list[Path]]:
    bundling = [
        partial(_bundle, files, sorted(folders), part(scratch, "bundle", n))
        for n, files in enumerate(groups)
    ]
    held = run("bundling small months", bundling)
    taking = {}
    for month, folder in folders.items():
        bundles = [n for n, months in enumerate(held) if month in months]
        taking[month] = [
            partial(_take_month, scratch, bundles[some], month, part(folder, GATHERED, n))
            for n, some in enumerate(_runs([held[b][month] for b in bundles], sizes.text_bytes))
        ]
    return run_grouped(run, "gathering months", taking)


def gather(
    plan: Plan, kind: DumpKind, folders: Mapping[str, Path], run: Runner
) -> dict[str, list[Path]]:
    """Write each month's gathered rows into its folder."""
    sources = {
        source.id
        for month in folders
        for source in plan.sources[kind][month]
        if source.has_shared_rows(month)
    }
    files = [f for each in sorted(sources) for f in plan.store.source(each).files(SMALL_MONTHS)]
    if not files:
        return {month: [] for month in folders}
    # A file's footer and buffers count too, however few its rows.
    weights = [PACKING * file.stat().st_size + plan.sizes.text_bytes / 1024 for file in files]
    groups = [files[some] for some in _runs(weights, plan.sizes.text_bytes)]
    step = partial(_gather, groups, folders, scratch := plan.store.draft(), plan.sizes)
    (gathered,) = run_multi_job(run, "gathering months", [step], spread=len(groups) > 1)
    plan.store.discard(scratch)
    return gathered
