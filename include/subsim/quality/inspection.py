"""Every check that can block a release. Tasks read all rows, and the driver runs the suites."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from subsim.measures import MEASURES
from subsim.messages import some
from subsim.quality.keys import overlapping, rows_sharing_a_key
from subsim.quality.matrices import inspect_matrix
from subsim.quality.rows import ranked_list, sample_of
from subsim.quality.tables import UNREADABLE, Findings, inspect_files, read_footers
from subsim.release.candidate import Candidate
from subsim.release.contracts import CONTRACTS, Contract
from subsim.release.verdict import Check, none_of
from subsim.runtime.tasks import Runner, Task, run_grouped

ROWS_PER_TASK = 2_000_000
WHOLE_TABLE_ROWS = 50_000  # a larger table is validated on its extreme rows
FILES_PER_TASK = 400
REQUIRED = ("subreddits", "coverage", "neighbors")
SPLIT_LISTS = "groups of files that split a ranked list"


@dataclass
class Inspection:
    checks: list[Check]
    rows: dict[str, int]  # by table
    suites: dict[str, Any] = field(default_factory=dict)  # by table, as Great Expectations' JSON
    results: dict[str, Any] = field(default_factory=dict)  # likewise


def inspect(candidate: Candidate, run: Runner) -> Inspection:
    checks, sizes = _contents(candidate), {}
    contracts = {name: each.as_of(candidate.format_version) for name, each in CONTRACTS.items()}
    for name, contract in contracts.items():
        if name in candidate.tables:
            of_schema, sizes[name] = read_footers(contract, candidate.tables[name])
            checks += of_schema
    rows = {name: sum(by_file.values()) for name, by_file in sizes.items()}
    # Rows can only be read once every table is known to be there, with the columns it should have.
    if not all(check.passed for check in checks):
        return Inspection(checks, rows)

    tasks: dict[Any, list[Task[Findings]]] = {}
    for name, by_file in sizes.items():
        task = partial(inspect_files, contracts[name], candidate, rows[name] <= WHOLE_TABLE_ROWS)
        tasks[name] = [partial(task, files) for files in _batches(by_file)]
    tasks[None] = [partial(inspect_matrix, measure, candidate) for measure in candidate.matrices]
    found = run_grouped(run, "reading every row", tasks)
    checks += [check for findings in chain(*found.values()) for check in findings.checks]
    if any(check.observed for check in checks if check.name == UNREADABLE):
        return Inspection(combined(checks), rows)

    searches = {name: _key_searches(contracts[name], found[name]) for name in sizes}
    shared = run_grouped(run, "comparing keys across files", searches)
    from subsim.quality.suites import table_suite, validate

    result = Inspection([], rows)
    for name in sizes:
        picked = [findings.rows for findings in found[name] if findings.rows is not None]
        repeated = [each for each in shared[name] if each is not None]
        if ranked_list(contracts[name]):
            sample = sample_of(repeated[0]) if repeated else []
            checks.append(none_of(name, SPLIT_LISTS, len(repeated), sample=sample))
        elif rows[name] > WHOLE_TABLE_ROWS:
            picked += repeated
        suite = table_suite(contracts[name], candidate)
        of_suite, result.results[name] = validate(suite, pl.concat(picked))
        result.suites[name] = suite.to_json_dict()
        checks += of_suite
    result.checks = [*combined(checks), _total_comments(candidate), *_against_plan(candidate, rows)]
    return result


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
    required = {*REQUIRED, *candidate.tables, *(["weekly_subreddits"] if weekly else [])}
    missing = sorted(required - set(given))
    unknown = [name for name in given if name not in CONTRACTS]
    unknown += [measure for measure in candidate.matrices if measure not in MEASURES]
    return [
        none_of("release", "missing tables", len(missing), some(missing)),
        none_of("release", "tables or matrices with no contract", len(unknown), some(unknown)),
    ]


def _batches(rows_by_file: dict[Path, int]) -> Iterator[list[Path]]:
    """The files in order, a task's worth at a time."""
    batch: list[Path] = []
    total = 0
    for file, rows in rows_by_file.items():
        if batch and (total + rows > ROWS_PER_TASK or len(batch) == FILES_PER_TASK):
            yield batch
            batch, total = [], 0
        batch.append(file)
        total += rows
    yield batch


def _key_searches(contract: Contract, found: list[Findings]) -> list[Task[pl.DataFrame | None]]:
    # Ranks are checked file by file, which is enough only if no ranked list is in two files.
    key = ranked_list(contract) or list(contract.key)
    groups = overlapping([span for findings in found for span in findings.spans], key)
    return [partial(rows_sharing_a_key, group, key) for group in groups]


def _total_comments(candidate: Candidate) -> Check:
    counted = pl.col("kept") - pl.col("kept_on_profiles") - pl.col("kept_outside_period")
    n = candidate.scan("coverage").filter(kind="comments").select(counted.sum()).collect().item()
    found = candidate.scan("subreddits").select(pl.sum("n_comments")).collect().item()
    name = "sum of n_comments, against coverage"
    return Check(subject="subreddits", name=name, observed=found, minimum=n, maximum=n)


def combined(parts: Iterable[Check]) -> list[Check]:
    """Add up the counts that separate tasks made for the same check."""
    whole: dict[tuple[str, str], Check] = {}
    for part in parts:
        check = whole.setdefault((part.subject, part.name), part)
        if check is not part:
            check.observed += part.observed
            check.sample = check.sample or part.sample
            check.detail = check.detail or part.detail
    return list(whole.values())
