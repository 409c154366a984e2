"""One visit to a page: its release, whether it asked for adult subreddits, and its links."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from subsim import __version__
from subsim.explorer.opened import Cluster, OpenRelease
from subsim.language_names import language_name
from subsim.measures import measure_named
from subsim.messages import counted
from subsim.names import clean_name
from subsim.reader.snapshot import resolve_in
from subsim.reader.wording import score_text
from subsim.release.contracts import SIGNAL_MEANINGS
from subsim.slurs import mask_slurs

TEMPLATES = Environment(
    loader=PackageLoader("subsim.explorer"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(counted=counted, number="{:,}".format, masked=mask_slurs)
TEMPLATES.globals.update(measure_named=measure_named, score_text=score_text, version=__version__)
TEMPLATES.globals.update(language_name=language_name, signal_meanings=SIGNAL_MEANINGS)


class Visit(ABC):
    """What a page needs to know of its reader, on the server or on the static site."""

    is_static = False
    output: Path
    adult: bool
    chosen: str | None = None  # the release that was asked for
    citation: str | None = None  # if there is more to cite than the release itself says
    subject: str | None = None  # the subreddit that the page is about

    @property
    @abstractmethod
    def release(self) -> OpenRelease: ...

    @abstractmethod
    def url(self, /, *steps: str, **query: Any) -> str: ...

    def asset(self, name: str) -> str:
        return self.url("static", name, release=None, adult=None)

    def shown(self, names: Iterable[str]) -> list[str]:
        hidden = self.release.hidden(self.adult, [self.subject or ""])
        return [name for name in names if name not in hidden]

    def mostly_shown(self, groups: Iterable[Cluster]) -> list[Cluster]:
        """A mostly adult cluster or community is hidden, since its label would be explicit."""
        return [each for each in groups if 2 * len(self.shown(each.members)) > len(each.members)]

    def page(self, template: str, status: int = 200, **context: Any) -> HTMLResponse:
        if "release" not in context:
            context["release"] = self.release
        html = TEMPLATES.get_template(f"{template}.html").render(visit=self, **context)
        return HTMLResponse(html, status)


class ServerVisit(Visit):
    def __init__(self, request: Request) -> None:
        self.request = request
        self.output = request.app.state.output
        self.chosen = request.query_params.get("release") or None
        self.adult = request.query_params.get("adult") == "1"

    @cached_property
    def release(self) -> OpenRelease:
        # The link is followed for every request, and only once, so a new release shows at once
        # and a page never mixes two.
        state = self.request.app.state
        open_folder: Callable[[Path], OpenRelease] = state.open_folder
        return open_folder(resolve_in(self.output, self.chosen or state.default_release))

    @property
    def carried(self) -> dict[str, str]:
        """The choices that every link and form passes on."""
        choices = {"release": self.chosen, "adult": "1" if self.adult else None}
        return {key: value for key, value in choices.items() if value}

    def url(self, /, *steps: str, **query: Any) -> str:
        return f"{self.request.scope['root_path']}/{path_of(steps)}{query_of(self.carried | query)}"

    @property
    def steps(self) -> list[str]:
        """The path within the app, wherever that is mounted."""
        scope = self.request.scope
        return scope["path"].removeprefix(scope["root_path"]).strip("/").split("/")

    @property
    def wants_json(self) -> bool:
        return self.steps[0] == "api" or self.steps[-1] == "neighbors.json"

    def here(self, **changes: Any) -> str:
        """This page, with some of its query changed."""
        return self.url(*self.steps, **{**self.request.query_params, **changes})

    def here_with(self, mistyped: str, name: str) -> str:
        """This page, with another subreddit in the place of one."""

        def mended(text: str) -> str:
            return name if clean_name(text) == mistyped else text

        steps = [mended(step) if at % 2 else step for at, step in enumerate(self.steps)]
        query = {
            key: mended(v) if key == "focus" else v for key, v in self.request.query_params.items()
        }
        return self.url(*steps, **query)


def path_of(steps: Iterable[str]) -> str:
    return "/".join(quote(step, safe="") for step in steps)


def query_of(values: dict[str, Any]) -> str:
    given = {key: value for key, value in values.items() if value is not None}
    return f"?{urlencode(given, safe=',')}" if given else ""


async def _visit(request: Request) -> Visit:
    return ServerVisit(request)


ThisVisit = Annotated[Visit, Depends(_visit)]
