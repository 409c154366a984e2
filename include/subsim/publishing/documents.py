"""The pages of a release that people read: its README and its quality report."""

import re
from itertools import groupby

import jinja2
import polars as pl

from subsim.contracts import CONTRACTS, NEIGHBORS
from subsim.quality.tables import type_name
from subsim.release.candidate import Candidate, Provenance
from subsim.release.comparison import Comparison, census
from subsim.release.methods import citation, methods_paragraph, title
from subsim.release.verdict import Verdict, figure
from subsim.store.files import scan

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("subsim.publishing"),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"figure": figure, "type_name": type_name}


def data_dictionary(tables: list[str]) -> str:
    contracts = [CONTRACTS[table] for table in tables]
    return TEMPLATES.get_template("dictionary.md").render(contracts=contracts).strip()


def readme(release: str, candidate: Candidate, verdict: Verdict, rows: dict[str, int]) -> str:
    provenance = candidate.provenance
    n_comments, included = census(candidate)
    measure, subreddit = _example(candidate, included)
    return TEMPLATES.get_template("README.md").render(
        release=release,
        provenance=provenance,
        title=title(provenance),
        n_comments=n_comments,
        n_included=len(included),
        verdict=verdict,
        rows=rows,
        contracts=CONTRACTS,
        matrices=list(candidate.matrices),
        measure=measure,
        subreddit=subreddit,
        methods=methods_paragraph(provenance),
        citation=citation(release, provenance),
        dictionary=data_dictionary(list(rows)),
    )


def _example(candidate: Candidate, included: list[str]) -> tuple[str, str]:
    """A measure and a large subreddit for which the README's snippets print something."""
    firsts = scan(candidate.tables[NEIGHBORS.name]).filter(pl.col("rank") == 1)
    lists = set(firsts.select("measure", "subreddit").collect().iter_rows())
    # The name goes between quotes in Python and in SQL.
    plain = [name for name in included if re.fullmatch(r"[a-z0-9_]+", name)]
    measures = candidate.provenance.settings["measures"]
    pairs = ((measure, name) for measure in measures for name in plain)
    return next((pair for pair in pairs if pair in lists), (measures[0], "askreddit"))


def report(
    release: str,
    provenance: Provenance,
    verdict: Verdict,
    rows: dict[str, int],
    changes: Comparison | None,
) -> str:
    order = list(dict.fromkeys(check.subject for check in verdict.checks))
    checks = sorted(verdict.checks, key=lambda check: (order.index(check.subject), check.passed))
    subjects = {name: list(group) for name, group in groupby(checks, lambda check: check.subject)}
    return TEMPLATES.get_template("report.html").render(
        release=release,
        title=title(provenance),
        verdict=verdict,
        subjects=subjects,
        rows=rows,
        changes=changes,
    )
