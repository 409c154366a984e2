"""What the pages' scripts fetch, and the CSV download."""

import io
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from subsim.explorer.pages import listing
from subsim.explorer.visit import ThisVisit
from subsim.measures import measure_named
from subsim.names import clean_name
from subsim.reader.similar import FACTS
from subsim.spreadsheets import write_csv

router = APIRouter()


@router.get("/api/suggest")
def suggest(visit: ThisVisit, q: str = "") -> Response:
    return JSONResponse(visit.release.suggest(q, visit.adult))


@router.get("/api/weeks")
def weeks(visit: ThisVisit, subreddit: str, neighbor: str | None = None) -> Response:
    try:
        series = visit.release.charts.series(
            clean_name(subreddit), neighbor and clean_name(neighbor)
        )
    except TimeoutError:
        return JSONResponse({}, 202)
    titles = {measure: measure_named(measure).title for measure in series["lines"]}
    return JSONResponse(series | {"titles": titles})


@router.get("/api/map")
def points(visit: ThisVisit, focus: str = "") -> Response:
    release, visit.subject = visit.release, focus
    names = visit.shown(release.places)
    clusters = release.cluster_of
    points = {
        "names": names,
        "places": [release.places[name] for name in names],
        "n_comments": [release.included[name]["n_comments"] for name in names],
        "clusters": [clusters[name].id if name in clusters else None for name in names],
    }
    return JSONResponse(points | {"labels": {each.id: each.label for each in visit.clusters()}})


@router.get("/r/{typed}/neighbors.csv")
def download(visit: ThisVisit, typed: str, measure: str | None = None) -> Response:
    name = visit.release.find(typed)
    found = listing(visit, name, measure, k=None)
    fixed = {"release": visit.release.id, "measure": found.measure, "subreddit": name}
    columns = [*fixed, "neighbor", "rank", "score", "shared_authors", "lift", *FACTS]
    text = io.StringIO()
    rows = (fixed | row for row in found.neighbors)
    write_csv(text, columns, ([row[name] for name in columns] for row in rows))
    saved_as = quote(f"{name}-{found.measure}.csv", safe="")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{saved_as}"}
    return Response(text.getvalue(), media_type="text/csv", headers=headers)
