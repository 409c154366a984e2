"""Gather every figure of a release that can block it, through the runner."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import polars as pl

from subsim.contracts import CONTRACTS, COVERAGE, NEIGHBORS, SUBREDDITS, WEEKLY_SUBREDDITS
from subsim.messages import some
from subsim.quality.keys import Span, overlapping, repeats_across
from subsim.quality.matrices import measure_matrix
from subsim.quality.rows import Context, ranked_list
from subsim.quality.tables import REPEATED_KEYS, UNREADABLE, measure_files, read_footers
from subsim.release.candidate import Candidate
from subsim.release.measures import MEASURES
from subsim.release.verdict import Check, combined, none_of
from subsim.store.files import scan
from subsim.tasks import Runner

ROWS_PER_TASK = 2_000_000
FILES_PER_TASK = 400
REQUIRED = (SUBREDDITS.name, COVERAGE.name, NEIGHBORS.name)

Item = TypeVar("Item")


def inspect(candidate: Candidate, run: Runner) -> tuple[list[Check], dict[str, int]]:
    """The blocking checks, not yet judged, and the rows in each table."""
    checks, sizes = _contents(candidate), {}
    contracts = {name: each.as_of(candidate.format_version) for name, each in CONTRACTS.items()}
    for name, contract in contracts.items():
        if name in candidate.tables:
            of_schema, sizes[name] = read_footers(contract, candidate.tables[name])
            checks += of_schema
    rows = {name: sum(by_file.values()) for name, by_file in sizes.items()}
    # Rows can only be read once every table is known to be there, with the columns it should have.
    if any(check.observed for check in checks):
        return checks, rows

    tables, settings = candidate.tables, candidate.provenance.settings
    context = Context(
        tables[SUBREDDITS.name],
        tables.get(WEEKLY_SUBREDDITS.name, []),
        settings["top_k"],
        settings["min_shared_authors"],
        candidate.format_version,
    )
    of_matrices = [
        partial(measure_matrix, measure, file, context.subreddits, tables[NEIGHBORS.name])
        for measure, file in candidate.matrices.items()
    ]
    of_tables = [
        partial(measure_files, contracts[name], files, context)
        for name, by_file in sizes.items()
        for files in _batches(list(by_file.items()))
    ]
    results = run("Checking", [*of_tables, *of_matrices])
    checks += [check for figures in results for check in figures.checks]
    if not any(check.observed for check in checks if check.name == UNREADABLE):
        spans = {span.file: span for figures in results for span in figures.spans}
        checks += _keys_across_files(candidate, spans, run)
        checks += _totals(candidate)
    return combined(checks) + _against_plan(candidate, rows), rows


def _against_plan(candidate: Candidate, rows: dict[str, int]) -> list[Check]:
    name = "rows, against those planned"
    return [
        Check(subject=table, name=name, observed=rows.get(table, 0), minimum=n, maximum=n)
        for table, n in candidate.provenance.planned_rows.items()
    ]


def _contents(candidate: Candidate) -> list[Check]:
    given = [name for name, files in candidate.tables.items() if files]
    known = [CONTRACTS[name] for name in given if name in CONTRACTS]
    weekly = any("week" in contract.key for contract in known)
    required = {*REQUIRED, *candidate.tables, *([WEEKLY_SUBREDDITS.name] if weekly else [])}
    missing = sorted(required - set(given))
    unknown = [name for name in given if name not in CONTRACTS]
    unknown += [measure for measure in candidate.matrices if measure not in MEASURES]
    return [
        none_of("release", "missing tables", len(missing), some(missing)),
        none_of("release", "tables or matrices with no contract", len(unknown), some(unknown)),
    ]


def _batches(sized: list[tuple[Item, int]]) -> Iterator[list[Item]]:
    """Items in order, gathered into tasks by their numbers of rows."""
    batch: list[Item] = []
    total = 0
    for item, rows in sized:
        if batch and (total + rows > ROWS_PER_TASK or len(batch) == FILES_PER_TASK):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += rows
    if batch:
        yield batch


def _keys_across_files(candidate: Candidate, spans: dict[Path, Span], run: Runner) -> list[Check]:
    tasks = []
    for name, files in candidate.tables.items():
        contract = CONTRACTS[name]
        # Ranks are checked file by file, which is enough only if no list is in two files.
        key = ranked_list(contract) or list(contract.key)
        check = "ranked lists split between files" if ranked_list(contract) else REPEATED_KEYS
        groups = overlapping([spans[file] for file in files if file in spans], key)
        sized = [(group, sum(span.rows for span in group)) for group in groups]
        tasks += [partial(_shared_keys, name, check, batch, key) for batch in _batches(sized)]
    return run("Checking keys", tasks) if tasks else []


def _shared_keys(table: str, check: str, groups: list[list[Span]], key: list[str]) -> Check:
    return none_of(table, check, sum(repeats_across(group, key) for group in groups))


def _totals(candidate: Candidate) -> list[Check]:
    counted = pl.col("kept") - pl.col("kept_on_profiles") - pl.col("kept_outside_period")
    of_comments = scan(candidate.tables[COVERAGE.name]).filter(pl.col("kind") == "comments")
    expected = of_comments.select(counted.sum()).collect().item()
    subreddits = scan(candidate.tables[SUBREDDITS.name])
    return [
        Check(
            subject=SUBREDDITS.name,
            name="sum of n_comments, against coverage",
            observed=subreddits.select(pl.col("n_comments").sum()).collect().item(),
            minimum=expected,
            maximum=expected,
        )
    ]
