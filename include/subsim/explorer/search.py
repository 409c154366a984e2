"""The one search box, and the pages that it leads to for a topic and for a group."""

import re
from math import comb

from fastapi import APIRouter
from fastapi.responses import JSONResponse, RedirectResponse, Response

from subsim.errors import SubsimError
from subsim.explorer.opened import OpenRelease
from subsim.explorer.pages import with_reasons
from subsim.explorer.visit import ThisVisit, Visit
from subsim.names import clean_name
from subsim.reader.about import about
from subsim.reader.recommend import recommend
from subsim.reader.similar import similar
from subsim.reader.snapshot import Row
from subsim.reader.wording import why_absent

LARGEST_GROUP = 25
ANSWERS = 15
SUGGESTIONS = 8
router = APIRouter()


def _names(text: str) -> list[str]:
    """A + between names is how Reddit writes several."""
    pieces = re.split(r"(?:[,;+\s]|\band\b)+", re.sub(r"\br/\s+", "r/", text))
    return list(dict.fromkeys(filter(None, map(clean_name, pieces))))


def _is_group(release: OpenRelease, text: str) -> bool:
    """Two words with only a space between them are more often a topic, as "food science" is."""
    names = _names(text)
    known = sum(name in release.included for name in names)
    if re.search(r"[,;]|\br/|\w\+\w|\band\b", text):
        return len(names) > 1 and known > 0
    return known == len(names) > 2 and " ".join(names) not in release.phrases


@router.get("/search")
def search(visit: ThisVisit, q: str = "", beside: str = "", on_map: bool = False) -> Response:
    """Where the forms go. With `beside`, that is to the pair's page."""
    name, first = (clean_name(typed).replace("/", " ") for typed in (q, beside))
    is_marked_as_name = clean_name(q) != q.strip().lower()  # by r/, or as a URL
    if on_map and (joined := name.replace(" ", "")) in visit.release.included:
        name = joined
    if not name:
        target = visit.url()
    elif first:
        target = visit.url("r", first, "vs", name)
    elif name not in visit.release.included and _is_group(visit.release, q):
        target = visit.url("group", names=",".join(_names(q)))
    elif name in visit.release.included or is_marked_as_name or (on_map and " " not in name):
        target = visit.url("map", focus=name) if on_map else visit.url("r", name)
    else:
        target = visit.url("about", q=q.strip())
    return RedirectResponse(target, 303)


@router.get("/api/suggest")
def suggest(visit: ThisVisit, q: str = "") -> Response:
    """The exact name, included or not; then those that may be meant."""
    release = visit.release
    if not (text := clean_name(q)):
        return JSONResponse([])
    exact = release.seen(text)
    meant = release.meant(text, exact["n_comments"]) if exact else []
    names = visit.shown(dict.fromkeys([*meant, *release.near(text.replace(" ", ""), 50)]))
    if " " in text and (joined := text.replace(" ", "")) in release.included:
        names = [*visit.shown([joined]), *names]
    rows = [release.included[name] for name in names]
    return JSONResponse(([exact, *rows] if exact else rows)[:SUGGESTIONS])


@router.get("/about")
def topic(visit: ThisVisit, q: str = "") -> Response:
    release, names = visit.release, _names(q)
    joined = "".join(clean_name(q).split())
    facts = None if joined in release.included else release.seen(joined)
    named = [joined] * (joined in release.included) + (release.near(joined, 30) if joined else [])
    try:
        answer = about(release, q, ANSWERS, visit.adult)
        rows, notes, details = list(answer.rows()), answer.warnings, answer.details
    except SubsimError as why:
        rows, notes, details = [], [str(why)], {"terms": [], "n_hidden": 0}
    is_group = len(names) > 1 and len(visit.shown(set(names) & release.included.keys())) == len(
        names
    )
    return visit.page(
        "about",
        text=q,
        left_out=facts and why_absent(joined, facts, release.provenance),
        named=visit.shown(named)[:SUGGESTIONS],
        rows=rows,
        notes=notes,
        every_term=", ".join(details["terms"]),
        n_hidden=details["n_hidden"],
        group=names if is_group else None,
    )


def _links(visit: Visit, members: list[str]) -> list[Row]:
    """The pairs in which one is among the other's neighbours, strongest first."""
    measure = visit.release.measures[0]
    links: dict[frozenset[str], Row] = {}
    for name in members:
        found = similar(visit.release, name, measure).neighbors
        for row in with_reasons(visit, name, [row for row in found if row["neighbor"] in members]):
            links.setdefault(frozenset((name, row["neighbor"])), row | {"subreddit": name})
    return sorted(links.values(), key=lambda row: -row["score"])


@router.get("/group")
def group(visit: ThisVisit, names: str = "") -> Response:
    release, typed = visit.release, _names(names)
    if not 0 < len(typed) <= LARGEST_GROUP:
        raise SubsimError(
            f"A group has up to {LARGEST_GROUP} subreddits, with commas between them."
        )
    members, absent = release.find_each(typed)
    answer = recommend(release, members, ANSWERS, visit.adult) if members else None
    links = _links(visit, members)
    return visit.page(
        "group",
        typed=typed,
        has_room=len(members) < LARGEST_GROUP,
        members=members,
        absent=absent,
        links=links,
        n_unlinked=comb(len(members), 2) - len(links),
        next_rows=list(answer.rows()) if answer else [],
        n_hidden=answer.details["n_hidden"] if answer else 0,
    )
