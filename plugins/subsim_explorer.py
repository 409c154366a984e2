"""The explorer inside the Airflow UI, behind Airflow's login."""

from functools import cache
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import urlencode

from airflow.plugins_manager import AirflowPlugin

from subsim.orchestration.options import AIRFLOW_PATH, EXPLORER_PATH

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send


@cache
def guarded_app() -> ASGIApp:
    from airflow.api_fastapi.core_api.security import requires_authenticated
    from fastapi import Depends, HTTPException, Request, Response
    from fastapi.exception_handlers import http_exception_handler
    from fastapi.responses import RedirectResponse

    from subsim.explorer.app import create_app
    from subsim.orchestration.installation import dag_settings

    async def to_login(request: Request, error: HTTPException) -> Response:
        if "text/html" not in request.headers.get("Accept", ""):
            return await http_exception_handler(request, error)
        page = request.scope["raw_path"].decode() + f"?{request.url.query}".rstrip("?")
        return RedirectResponse(f"{AIRFLOW_PATH}/api/v2/auth/login?{urlencode({'next': page})}")

    app = create_app(dag_settings().output, guards=[Depends(requires_authenticated())])
    for status in (401, 403):  # no login, and one that has expired
        app.add_exception_handler(status, to_login)
    return app


async def explorer(scope: Scope, receive: Receive, send: Send) -> None:
    # Every Airflow process and task loads this file, and only the API server needs the app.
    await guarded_app()(scope, receive, send)


class SubsimExplorer(AirflowPlugin):
    name = "subsim_explorer"
    fastapi_apps: ClassVar = [{"name": "Explorer", "app": explorer, "url_prefix": "/subsim"}]
    external_views: ClassVar = [
        {
            "name": "Explorer",
            "href": f"{EXPLORER_PATH}/",
            "url_route": "subsim-explorer",
            "destination": "nav",
        }
    ]
