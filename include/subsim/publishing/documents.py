"""The pages of a release that people read: its README and its quality report."""

import re
from itertools import groupby

import jinja2
import polars as pl

from subsim.contracts import CONTRACTS, NEIGHBORS
from subsim.quality.tables import type_name
from subsim.release.candidate import Candidate, Provenance
from subsim.release.comparison import Comparison, adults, census
from subsim.release.methods import citation, methods_paragraph, title
from subsim.release.references import cited_in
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
    sizes = scan(candidate.tables["subreddits"]).filter("included").select("n_comments")
    hidden, methods = adults(candidate), methods_paragraph(provenance)
    measure, subreddit = _example(candidate, sorted(included, key=hidden.__contains__))
    return TEMPLATES.get_template("README.md").render(
        release=release,
        provenance=provenance,
        title=title(provenance),
        n_comments=n_comments,
        n_included=len(included),
        n_included_comments=sizes.sum().collect().item(),
        n_adult=len(hidden),
        basis=_basis(provenance),
        verdict=verdict,
        rows=rows,
        contracts=CONTRACTS,
        matrices=list(candidate.matrices),
        measure=measure,
        matrix=_example_matrix(candidate, measure),
        subreddit=subreddit,
        methods=methods,
        references=cited_in(methods),
        citation=citation(release, provenance),
        dictionary=data_dictionary(list(rows)),
    )


def _basis(provenance: Provenance) -> str:
    """What the measures that have neighbours go by."""
    present = set(provenance.settings["measures"]) - set(provenance.empty_measures)
    by_text = present & {"term", "term_lsa", "blend"}
    by_authors = provenance.has_authors and present - {"term", "term_lsa"}
    ways = ["by what is said in them"] * bool(by_text) + ["by who comments in them"] * bool(
        by_authors
    )
    return f", {' and '.join(ways)}" if ways else ""


def _example_matrix(candidate: Candidate, measure: str) -> str | None:
    filled = [m for m in candidate.matrices if m not in candidate.provenance.empty_measures]
    return min(filled, key=lambda name: (name != measure, name != "term"), default=None)


def _example(candidate: Candidate, included: list[str]) -> tuple[str, str]:
    """A measure and a large subreddit for which the README's snippets print something."""
    firsts = scan(candidate.tables[NEIGHBORS.name]).filter(pl.col("rank") == 1)
    lists = set(firsts.select("measure", "subreddit").collect().iter_rows())
    # The name goes between quotes in Python and in SQL.
    plain = [name for name in included if re.fullmatch(r"[a-z0-9_]+", name)]
    measures = sorted(candidate.provenance.settings["measures"], key=lambda name: name != "blend")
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
