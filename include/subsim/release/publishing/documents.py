"""The pages of a release that people read: its README and its quality report."""

import re
from functools import partial

import jinja2
import polars as pl

from subsim.measures import MEASURES
from subsim.messages import counted
from subsim.release.candidate import Candidate, Provenance
from subsim.release.comparison import Comparison, adults, included_summary
from subsim.release.contracts import CONTRACTS, type_name
from subsim.release.layout import release_id
from subsim.release.methods import citation, methods_paragraph, title
from subsim.release.references import cited_in
from subsim.release.verdict import Check, Verdict, figure

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("subsim.release.publishing"),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"counted": counted, "figure": figure, "type_name": type_name}
TEMPLATES.globals |= {"title": title, "citation": citation, "contracts": CONTRACTS}


def data_dictionary(tables: list[str]) -> str:
    contracts = [CONTRACTS[table] for table in tables]
    return TEMPLATES.get_template("dictionary.md").render(contracts=contracts).strip()


def readme(release: str, candidate: Candidate, verdict: Verdict, rows: dict[str, int]) -> str:
    provenance = candidate.provenance
    n_comments, included = included_summary(candidate)
    sizes = candidate.scan("subreddits").filter("included").select("n_comments")
    hidden, methods = adults(candidate), methods_paragraph(provenance)
    measure, subreddit = _example(candidate, sorted(included, key=hidden.__contains__))
    return TEMPLATES.get_template("README.md").render(
        release=release,
        provenance=provenance,
        n_comments=n_comments,
        n_included=len(included),
        n_included_comments=sizes.sum().collect().item(),
        n_adult=len(hidden),
        basis=_basis(provenance),
        verdict=verdict,
        rows=rows,
        matrices=list(candidate.matrices),
        measure=measure,
        matrix=_example_matrix(candidate, measure),
        subreddit=subreddit,
        methods=methods,
        references=cited_in(methods),
        dictionary=data_dictionary(list(rows)),
    )


def _basis(provenance: Provenance) -> str:
    """What the measures that have neighbours go by."""
    present = set(provenance.settings["measures"]) - set(provenance.empty_measures)
    features = {MEASURES[name].feature for name in present}
    ways = ["by what is said in them"] * bool(features - {"author"})
    ways += ["by who comments in them"] * bool(provenance.has_authors and features - {"term"})
    return f", {' and '.join(ways)}" if ways else ""


def _example_matrix(candidate: Candidate, measure: str) -> str | None:
    filled = [m for m in candidate.matrices if m not in candidate.provenance.empty_measures]
    return min(filled, key=lambda name: (name != measure, name != "term"), default=None)


def _example(candidate: Candidate, included: list[str]) -> tuple[str, str]:
    """A measure and a large subreddit for which the README's snippets print something."""
    firsts = candidate.scan("neighbors").filter(pl.col("rank") == 1)
    lists = set(firsts.select("measure", "subreddit").collect().iter_rows())
    # The name goes between quotes in Python and in SQL.
    plain = [name for name in included if re.fullmatch(r"[a-z0-9_]+", name)]
    measures = sorted(candidate.provenance.settings["measures"], key=lambda name: name != "blend")
    pairs = ((measure, name) for measure in measures for name in plain)
    return next((pair for pair in pairs if pair in lists), (measures[0], "askreddit"))


def report(
    provenance: Provenance, verdict: Verdict, rows: dict[str, int], changes: Comparison | None
) -> str:
    subjects: dict[str, list[Check]] = {check.subject: [] for check in verdict.checks}
    for check in sorted(verdict.checks, key=lambda check: check.passed):
        subjects[check.subject].append(check)
    page = partial(TEMPLATES.get_template("report.html").render, release=release_id(provenance))
    return page(
        provenance=provenance, verdict=verdict, subjects=subjects, rows=rows, changes=changes
    )
