"""The explorer's pages. They are rendered here; scripts add only type-ahead and charts."""

import glob
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, RedirectResponse, Response

from subsim.errors import SubsimError
from subsim.explorer.visit import ThisVisit, Visit
from subsim.measures import measure_named
from subsim.names import clean_name
from subsim.periods import DAY, months_between
from subsim.reader.explain import explain
from subsim.reader.similar import Similar, similar
from subsim.reader.snapshot import Snapshot
from subsim.release import layout
from subsim.release.catalog import read_catalog
from subsim.release.comparison import read_changes
from subsim.release.methods import citation, completeness_note
from subsim.release.verdict import read_verdict

FIRST_ROWS = 15
# The two lists that stand side by side, each by the release's first measure of that feature.
SIDES = {"By what is said": "term", "By who comments": "author"}
router = APIRouter()


def listing(visit: Visit, name: str, measure: str | None, k: int | None) -> Similar:
    return similar(visit.release, name, measure, k, adult=visit.adult)


@router.get("/")
def home(visit: ThisVisit) -> Response:
    return visit.page("home", largest=visit.shown(visit.release.included)[:24])


@router.get("/search")
def search(visit: ThisVisit, q: str = "", beside: str = "") -> Response:
    """Where the forms go: to a subreddit's page, or with `beside`, to the pair's."""
    name, first = (clean_name(typed).replace("/", " ") for typed in (q, beside))
    steps = ("r", first, "vs", name) if first else ("r", name)
    return RedirectResponse(visit.url(*steps) if name else visit.url(), 303)


@router.get("/r/{typed}")
@router.get("/r/{typed}/")
def subreddit(
    visit: ThisVisit,
    typed: str,
    measure: str | None = None,
    k: Annotated[int, Query(ge=1)] = FIRST_ROWS,
) -> Response:
    release = visit.release
    name = release.find(typed)
    facts, visit.subject = release.included[name], name
    main = listing(visit, name, measure, k)
    sides = {}
    for heading, feature in SIDES.items():
        if held := [each for each in release.measures if measure_named(each).feature == feature]:
            sides[heading] = listing(visit, name, held[0], 10)
    names = [{row["neighbor"] for row in side.neighbors} for side in sides.values()]
    top_terms = []
    if "top_terms" in release.tables:
        top_terms = release.rows("top_terms", subreddit=name).sort_by("rank")["term"].to_pylist()
    bands = [
        band
        for band in release.reliability
        if band["measure"] == main.measure and band["agreement"] is not None
        if band["min_comments"] <= facts["n_comments"] <= (band["max_comments"] or float("inf"))
    ]
    return visit.page(
        "subreddit",
        name=name,
        facts=facts,
        main=main,
        sides=sides,
        in_both=set.intersection(*names) if len(names) == 2 else set(),
        top_terms=top_terms,
        cluster=release.cluster_of.get(name),
        community=release.community_of.get(name),
        agreement=bands[-1]["agreement"] if bands else None,
    )


@router.get("/r/{a}/vs/{b}")
def pair(visit: ThisVisit, a: str, b: str) -> Response:
    return visit.page("pair", pair=explain(visit.release, a, b, k=12))


@router.get("/map")
def subreddit_map(visit: ThisVisit, focus: str = "", cluster: int | None = None) -> Response:
    release = visit.release
    name = release.find(focus) if focus.strip() else None
    chosen, visit.subject = release.cluster_of.get(name or ""), name
    if cluster is not None:
        if cluster not in release.clusters:
            raise SubsimError(f"Release {release.id} has no cluster {cluster}.")
        chosen = release.clusters[cluster]
    n_hidden = len(release.places) - len(visit.shown(release.places))
    page = visit.page("map", focus=name, cluster=chosen, n_hidden=n_hidden)
    # The library's WebGL scatter plot compiles its drawing commands at run time.
    page.headers["Content-Security-Policy"] = "script-src 'self' 'unsafe-eval'"
    return page


def _completeness(release: Snapshot) -> dict[str, list[Any]] | None:
    """Every day from the first with an estimate to the last."""
    rows = release.rows("completeness").to_pylist() if "completeness" in release.tables else []
    if not (shares := {row["day"]: row["share"] for row in rows if row["share"] is not None}):
        return None
    first, last = min(shares), max(shares)
    days = [first + n * DAY for n in range((last - first).days + 1)]
    return {"days": list(map(str, days)), "shares": list(map(shares.get, days))}


@router.get("/releases")
def releases(visit: ThisVisit) -> Response:
    release = visit.release
    about = release.provenance
    held = {month.month: month for month in about.months}
    months = months_between(min(held), max(held)) if held else []
    return visit.page(
        "releases",
        catalog=read_catalog(visit.output),
        coverage={
            "months": months,
            "n_comments": [held[month].n_comments if month in held else 0 for month in months],
            "complete": [month in held and held[month].is_whole for month in months],
        },
        completeness=_completeness(release),
        completeness_note=completeness_note(about),
        verdict=read_verdict(release.path),
        changes=read_changes(release.path),
        citation=citation(release.id, about),
    )


@router.get("/releases/report")
def quality_report(visit: ThisVisit) -> Response:
    return _document(visit.release.path, layout.QUALITY_REPORT, "text/html")


@router.get("/quality/{fingerprint}")
def report_of_run(visit: ThisVisit, fingerprint: str) -> Response:
    """Where the `quality_checks` task links to. A blocked release is shown only behind a login."""
    blocked = [layout.BLOCKED] if visit.request.app.state.has_login else []
    for place in (layout.RELEASES, *blocked):
        for folder in (visit.output / place).glob(f"*-{glob.escape(fingerprint)}"):
            return _document(folder.resolve(), layout.QUALITY_REPORT, "text/html")
    raise SubsimError("That release is not published yet, or its report has since been removed.")


@router.get("/releases/readme")
def readme(visit: ThisVisit) -> Response:
    return _document(visit.release.path, layout.README, "text/plain")


def _document(release: Path, name: str, media_type: str) -> Response:
    path = (release / name).resolve()
    if not (path.is_file() and path.is_relative_to(release)):
        raise SubsimError(f"Release {release.name} has no {name}.")
    # A published file must never run script on Airflow's origin, where the login cookie is.
    headers = {"Content-Security-Policy": "script-src 'none'"}
    return FileResponse(path, media_type=media_type, headers=headers)
