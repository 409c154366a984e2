"""The explorer inside the Airflow UI, behind Airflow's login."""

from functools import cache
from typing import TYPE_CHECKING, ClassVar

from airflow.plugins_manager import AirflowPlugin

from subsim.orchestration.options import EXPLORER_PATH

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send


@cache
def guarded_app() -> "ASGIApp":
    from airflow.api_fastapi.core_api.security import requires_authenticated
    from fastapi import Depends

    from subsim.explorer.app import create_app
    from subsim.orchestration.airflow_home import AirflowHome

    output = AirflowHome.current().settings().output
    return create_app(output, guards=[Depends(requires_authenticated())])


async def explorer(scope: "Scope", receive: "Receive", send: "Send") -> None:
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
