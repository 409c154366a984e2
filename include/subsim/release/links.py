"""Which link a release takes. These rules change the catalog in memory and touch no file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from subsim.release.candidate import Origin
from subsim.release.catalog import Catalog, Link
from subsim.release.layout import release_folder

LATEST, ADHOC = "latest", "adhoc"


@dataclass(frozen=True)
class LinkClaim:
    """The link that a run asks for, and the facts that decide whether it gets it."""

    link: str
    origin: Origin
    home: str  # its id
    revision: int  # of the sources that the run read
    deployed_link: str = LATEST
    differences: tuple[str, ...] = ()  # the settings in which it differs from the deployment
    # Which other homes' links it may take.
    takes_from: Literal["nobody", "unnamed homes", "any home"] = "nobody"
    even_if_older: bool = False


def choose_link(catalog: Catalog, claim: LinkClaim) -> tuple[str, list[str]]:
    """The link that a run may move, and why if that is not the one it asked for."""
    name, why = claim.link, None
    if name in (LATEST, claim.deployed_link):
        if claim.origin == "backfill":
            why = f"A backfill of the past never takes {name}, so its link is {ADHOC}."
        elif claim.differences and claim.origin != "schedule":
            why = (
                f"{name} belongs to the deployment's settings, and this run differs in "
                f"{', '.join(claim.differences)}, so its link is {ADHOC}. Set `name` to choose "
                "another."
            )
    is_anothers = name in catalog.links and not _owns(claim, catalog.links[name])
    if is_anothers and not why and name != ADHOC:
        why = (
            f"{name} belongs to another home, so this run's link is {ADHOC}. Set `name` to choose "
            f"another, or run once with `take_over` to make {name} this home's."
        )
    return (ADHOC, [why]) if why else (name, [])


def _owns(claim: LinkClaim, link: Link) -> bool:
    unnamed = link.home is None and claim.takes_from == "unnamed homes"
    return link.home == claim.home or unnamed or claim.takes_from == "any home"


def move_link(catalog: Catalog, release: str, claim: LinkClaim) -> tuple[str | None, list[str]]:
    """Point this run's link at the release if it may. Returns the link, if any, and notes."""
    entry = catalog.entry(release)
    if entry and entry.withdrawn:
        return None, [
            f"These inputs and settings give {release}, which was withdrawn, so no link moved. "
            "Change the dumps or the settings to publish again."
        ]
    name, notes = choose_link(catalog, claim)
    link = catalog.links.setdefault(name, Link(id=release, revision=claim.revision))
    if link.home != claim.home or claim.even_if_older:
        link.home, link.revision = claim.home, claim.revision
    if link.id != release:
        if claim.revision < link.revision:
            return None, [
                f"{name} stays on {link.id}, which was built from newer sources. If this home was "
                "restored from a backup, run once with `take_over`."
            ]
        link.earlier = [*(held for held in link.earlier if held != release), link.id]
        link.id = release
    link.revision = max(link.revision, claim.revision)
    return name, notes


def unlink(catalog: Catalog, release: str) -> list[str]:
    """Take a release out of every link's history. A link on it goes back to its previous one."""
    notes = []
    for name, link in list(catalog.links.items()):
        link.earlier = [held for held in link.earlier if held != release]
        if link.id == release and link.earlier:
            link.id = link.earlier.pop()
            notes.append(f"{name} moved back to {link.id}.")
        elif link.id == release:
            del catalog.links[name]
            notes.append(f"{name} was removed: it has no earlier release to go back to.")
    return notes


def earlier_releases(output: Path, catalog: Catalog, claim: LinkClaim) -> list[Path]:
    """The releases that are not withdrawn, starting with the one that a new one would follow."""
    link, _ = choose_link(catalog, claim)
    linked = [catalog.links[name].id for name in (link, LATEST) if name in catalog.links]
    others = [entry.id for entry in reversed(catalog.releases) if not entry.withdrawn]
    return [release_folder(output, release) for release in dict.fromkeys(linked + others)]
