"""The explorer as static files, from the same templates. Every link is relative."""

import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from fastapi.responses import Response

from subsim.errors import SubsimError
from subsim.explorer import data, pages
from subsim.explorer.app import ASSETS
from subsim.explorer.opened import OpenRelease
from subsim.explorer.visit import Visit, path_of, query_of
from subsim.export.deposit import Deposit
from subsim.export.folders import exporting
from subsim.release.layout import README
from subsim.runtime.machine import cores

PAGES_A_PROCESS = 500  # at least, to repay its start
MAP_CHOICES = ("focus", "cluster")  # the only part of a query that a static page can act on


class SiteVisit(Visit):
    is_static = True

    def __init__(self, release: OpenRelease, adult: bool, depth: int) -> None:
        self._release, self.adult, self._root = release, adult, "../" * depth or "./"
        self.output = release.path.parent.parent

    @property
    def release(self) -> OpenRelease:
        return self._release

    def url(self, /, *steps: str, **query: Any) -> str:
        is_page = len(steps) == (2 if steps[:1] == ("r",) else 1)
        choices = {key: query.get(key) for key in MAP_CHOICES} if is_page else {}
        return f"{self._root}{path_of(steps)}{'/' * is_page}{query_of(choices)}"


def _write(path: Path, content: Response) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.body)


def _write_subreddits(folder: Path, adult: bool, site: Path, names: list[str]) -> None:
    release = OpenRelease(folder)
    for name in names:
        visit = SiteVisit(release, adult, depth=2)
        _write(site / "r" / name / "index.html", pages.subreddit(visit, name))
        _write(site / "r" / name / "neighbors.json", data.panel(visit, name))


def _write_all_subreddits(release: OpenRelease, adult: bool, site: Path, names: list[str]) -> None:
    """In name order, which is that of the tables, so that each row group is decoded about once."""
    if unfit := [name for name in names if "/" in name or not name.strip(".")]:
        raise SubsimError(f"Release {release.id} has {unfit[0]!r}, which is no subreddit's name.")
    write, names = partial(_write_subreddits, release.path, adult, site), sorted(names)
    if (n := min(cores(), len(names) // PAGES_A_PROCESS)) < 2:
        return write(names)
    with ProcessPoolExecutor(n) as processes:
        list(
            processes.map(
                write, (names[len(names) * i // n : len(names) * (i + 1) // n] for i in range(n))
            )
        )


def export_site(release: OpenRelease, folder: Path, adult: bool, deposit: Deposit) -> int:
    """Return the number of subreddits that have a page."""
    visit = partial(SiteVisit, release, adult)
    names = visit(0).shown(release.included)
    with exporting(folder, "site", release) as site:
        _write_all_subreddits(release, adult, site, names)
        _write(site / "index.html", pages.home(visit(0)))
        _write(site / "map/index.html", pages.subreddit_map(visit(1)))
        (cited := visit(1)).citation = deposit.citation(release.manifest)
        _write(site / "releases/index.html", pages.releases(cited))
        _write(site / "api/map.json", data.points(visit(0)))
        listed = [
            [name, release.included[name]["n_comments"], release.is_adult(name)] for name in names
        ]
        (site / "api/names.json").write_text(json.dumps(listed, separators=(",", ":")))
        shutil.copyfile(release.path / README, site / "releases/readme.txt")
        (site / "static").mkdir()
        for name, path in ASSETS.items():
            shutil.copyfile(path, site / "static" / name)
        if not (folder / ".nojekyll").exists():  # or GitHub Pages hides names that start with _
            (folder / ".nojekyll").touch()
    return len(names)
