"""The explorer inside the Airflow UI, behind Airflow's login."""

from functools import cache
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

PREFIX = "/subsim"
BASE_PATH = urlsplit(conf.get("api", "base_url", fallback="")).path.rstrip("/")


@cache
def guarded_app() -> "ASGIApp":
    from airflow.api_fastapi.core_api.security import requires_authenticated
    from fastapi import Depends

    from subsim.explorer.app import create_app
    from subsim.orchestration.deployment import Deployment

    output = Deployment.current().settings().output
    return create_app(output, guards=[Depends(requires_authenticated())])


async def explorer(scope: "Scope", receive: "Receive", send: "Send") -> None:
    # Every Airflow process and task loads this file, and only the API server needs the app.
    await guarded_app()(scope, receive, send)


class SubsimExplorer(AirflowPlugin):
    name = "subsim_explorer"
    fastapi_apps: ClassVar = [{"name": "Explorer", "app": explorer, "url_prefix": PREFIX}]
    external_views: ClassVar = [
        {
            "name": "Explorer",
            "href": f"{BASE_PATH}{PREFIX}/",
            "url_route": "subsim-explorer",
            "destination": "nav",
        }
    ]
