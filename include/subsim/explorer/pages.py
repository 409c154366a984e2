"""The explorer's pages. They are rendered here; scripts add only type-ahead, charts and the map."""

import glob
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse, Response

from subsim.errors import SubsimError
from subsim.explorer import charts
from subsim.explorer.visit import ThisVisit, Visit
from subsim.measures import measure_named
from subsim.periods import months_between
from subsim.reader.explain import explain
from subsim.reader.reasons import reasons
from subsim.reader.similar import Similar, similar
from subsim.reader.snapshot import Row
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


def with_reasons(visit: Visit, name: str, neighbors: list[Row]) -> list[Row]:
    why = reasons(visit.release, name, neighbors)
    return [row | {"reason": reason} for row, reason in zip(neighbors, why, strict=True)]


@router.get("/")
def home(visit: ThisVisit) -> Response:
    return visit.page("home", largest=visit.shown(visit.release.included)[:24])


@router.get("/r/{typed}")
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
        rows=with_reasons(visit, name, main.neighbors),
        asked_measure=measure,
        meant=visit.shown(release.meant(name, facts["n_comments"])),
        top_terms=release.top_terms(name),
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
    visit.subject = release.find(focus) if focus.strip() else None
    if cluster is not None and cluster not in release.clusters:
        raise SubsimError(f"Release {release.id} has no cluster {cluster}.")
    n_hidden = len(release.places) - len(visit.shown(release.places))
    return visit.page("map", focus=visit.subject, n_hidden=n_hidden)


@router.get("/releases")
def releases(visit: ThisVisit) -> Response:
    release = visit.release
    about = release.provenance
    return visit.page(
        "releases",
        catalog=read_catalog(visit.output),
        coverage=charts.coverage(about),
        n_months=len(months_between(about.months[0].month, about.months[-1].month)),
        completeness=charts.completeness(release),
        completeness_note=completeness_note(about),
        verdict=read_verdict(release.path),
        changes=read_changes(release.path),
        citation=visit.citation or citation(release.id, about),
    )


@router.get("/releases/report")
def quality_report(visit: ThisVisit) -> Response:
    return _document(visit.release.path, layout.QUALITY_REPORT, "text/html")


@router.get("/quality/{fingerprint}")
def report_of_run(visit: ThisVisit, request: Request, fingerprint: str) -> Response:
    """Where the `quality_checks` task links to. A blocked release is shown only behind a login."""
    blocked = [layout.BLOCKED] if request.app.state.has_login else []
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
