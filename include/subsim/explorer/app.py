"""The web app: its routes, static files, error pages and security headers."""

from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.params import Depends
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse, Response

from subsim.errors import SubsimError
from subsim.explorer import data, pages, search
from subsim.explorer.opened import OpenRelease
from subsim.explorer.visit import TEMPLATES, ServerVisit
from subsim.reader.snapshot import AbsentSubreddit, RemovedRelease

OPEN_RELEASES = 3
ROUTERS = pages.router, search.router, data.router
PLOTLY = distribution("plotly")
ASSETS = {path.name: path for path in (Path(__file__).parent / "static").iterdir()} | {
    "plotly.js": Path(str(PLOTLY.locate_file("plotly/package_data/plotly.min.js")))
}
# The plotting library sets styles inline. A response may add a script-src of its own.
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
)


def create_app(output: Path, release: str = "latest", guards: Sequence[Depends] = ()) -> FastAPI:
    """The explorer of an output directory. `guards` run before every request, files included."""
    # FastAPI's own documentation pages and mounted folders would bypass the guards.
    app = FastAPI(dependencies=guards, openapi_url=None, redirect_slashes=False)
    app.state.output = output
    app.state.has_login = bool(guards)
    app.state.default_release = release
    app.state.open_folder = lru_cache(OPEN_RELEASES)(OpenRelease)
    for router in ROUTERS:
        app.include_router(router)
    _prepare()
    app.get("/static/{name}")(_asset)
    app.get("/{anything:path}")(_not_found)
    app.exception_handler(AbsentSubreddit)(_absent)
    app.exception_handler(SubsimError)(_refused)
    app.exception_handler(RequestValidationError)(_bad_query)
    app.middleware("http")(_add_headers)
    return app


def _prepare() -> None:
    """Do at the start what the first page would otherwise wait for."""
    for module in ("pandas", "rapidfuzz.process", "icu4py.breakers"):  # pyarrow imports pandas
        import_module(module)
    for name in TEMPLATES.list_templates():
        TEMPLATES.get_template(name)


def _asset(request: Request, name: str) -> Response:
    if name not in ASSETS:
        return _not_found(request)
    return FileResponse(ASSETS[name], headers={"Cache-Control": "private, max-age=3600"})


def _problem(request: Request, status: int, heading: str, message: str) -> Response:
    visit = ServerVisit(request)
    for place in (visit.output.resolve(), visit.output):  # the server's paths are its own affair
        message = message.replace(f"{place}/", "").replace(str(place), "the output directory")
    if visit.wants_json:
        return JSONResponse({"error": message}, status)
    try:
        release = visit.release
    except SubsimError:
        release = None
    return visit.page("problem", status, release=release, heading=heading, message=message)


def _not_found(request: Request) -> Response:
    if request.scope["path"].endswith("/") and all((visit := ServerVisit(request)).steps):
        return RedirectResponse(visit.here())
    return _problem(request, 404, "No such page", "Search for a subreddit, or start from the top.")


def _absent(request: Request, error: AbsentSubreddit) -> Response:
    if (visit := ServerVisit(request)).wants_json:
        return _refused(request, error)
    return visit.page("absent", 404, absent=error, near=visit.shown(error.near))


def _refused(request: Request, error: SubsimError) -> Response:
    if isinstance(error, RemovedRelease):
        return _problem(request, 410, "This release was withdrawn", str(error))
    return _problem(request, 404, "Nothing to show", str(error))


def _bad_query(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    message = f"Bad value for {first['loc'][-1]}: {first['msg']}."
    return _problem(request, 400, "That address is not right", message)


async def _add_headers(
    request: Request, respond: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await respond(request)
    headers = response.headers
    scripts = headers.get("Content-Security-Policy", "script-src 'self'")
    headers["Content-Security-Policy"] = f"{POLICY}; {scripts}"
    headers["X-Content-Type-Options"] = "nosniff"
    headers["Referrer-Policy"] = "same-origin"
    headers.setdefault("Cache-Control", "private, no-cache")
    return response
