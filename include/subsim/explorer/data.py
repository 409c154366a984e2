"""What the pages' scripts fetch, and the CSV download."""

import io
from urllib.parse import quote

import pyarrow as pa
from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from subsim.explorer import charts
from subsim.explorer.opened import Cluster
from subsim.explorer.pages import FIRST_ROWS, listing, with_reasons
from subsim.explorer.visit import ThisVisit
from subsim.measures import measure_named
from subsim.names import clean_name
from subsim.reader.similar import FACTS
from subsim.reader.wording import score_text
from subsim.slurs import mask_slurs
from subsim.spreadsheets import write_csv

PANEL_TERMS = 8
router = APIRouter()


@router.get("/api/weeks")
def weeks(visit: ThisVisit, subreddit: str, neighbor: str | None = None) -> Response:
    name = clean_name(subreddit)
    if neighbor:
        series = charts.pair_weeks(visit.release, name, clean_name(neighbor))
    else:
        series = charts.subreddit_weeks(visit.release, name)
    titles = {measure: measure_named(measure).title for measure in series["lines"]}
    return JSONResponse(series | {"titles": titles})


@router.get("/api/map.json")
def points(visit: ThisVisit, focus: str = "") -> Response:
    """Largest first. A point's cluster and community are null if they are not to be shown."""
    release, visit.subject = visit.release, focus
    names = visit.shown(release.places)

    def grouped(groups: list[Cluster]) -> dict[str, object]:
        of_name = {name: each.id for each in groups for name in each.members}
        return {"of": list(map(of_name.get, names)), "labels": {g.id: g.label for g in groups}}

    return JSONResponse(
        {
            "names": names,
            "masked": {name: masked for name in names if (masked := mask_slurs(name)) != name},
            "places": [release.places[name] for name in names],
            "n_comments": [release.included[name]["n_comments"] for name in names],
            "cluster": grouped(visit.mostly_shown(release.clusters.values())),
            "community": grouped(visit.mostly_shown(release.communities.values())),
        }
    )


@router.get("/r/{typed}/neighbors.json")
def panel(visit: ThisVisit, typed: str) -> Response:
    """What the map shows beside a chosen subreddit."""
    name = visit.release.find(typed)
    found = listing(visit, name, None, FIRST_ROWS)
    rows = [
        {
            "name": row["neighbor"],
            "score": score_text(found.measure, row["score"]),
            "reason": row["reason"],
        }
        for row in with_reasons(visit, name, found.neighbors)
    ]
    terms = list(map(mask_slurs, visit.release.top_terms(name)[:PANEL_TERMS]))
    return JSONResponse({"neighbors": rows, "terms": terms, "why_empty": found.why_empty})


@router.get("/r/{typed}/neighbors.csv")
def download(visit: ThisVisit, typed: str, measure: str | None = None) -> Response:
    name = visit.release.find(typed)
    found = listing(visit, name, measure, k=None)
    fixed = {"release": visit.release.id, "measure": found.measure, "subreddit": name}
    columns = [*fixed, "neighbor", "rank", "score", "shared_authors", "lift", *FACTS]
    rows, file = [fixed | row for row in found.neighbors], io.BytesIO()
    write_csv(file, [pa.record_batch({name: [row[name] for row in rows] for name in columns})])
    saved_as = quote(f"{name}-{found.measure}-{visit.release.id}.csv", safe="")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{saved_as}"}
    return Response(file.getvalue(), media_type="text/csv", headers=headers)
