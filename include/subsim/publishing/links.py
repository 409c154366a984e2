"""Which link a release takes. These rules change the catalog in memory and touch no file."""

from typing import Any

from subsim.release.candidate import Origin
from subsim.release.catalog import Catalog, Link
from subsim.settings import Settings

LATEST, ADHOC = "latest", "adhoc"


def choose_link(
    catalog: Catalog, settings: Settings, shaping: dict[str, Any], origin: Origin
) -> tuple[str, list[str]]:
    """The link that a run with these release settings may move, and why if it is not its own."""
    if settings.name != LATEST or origin == "schedule":
        return settings.name, []
    if origin == "backfill":
        return ADHOC, [f"A backfill of the past never takes {LATEST}, so its link is {ADHOC}."]
    if catalog.schedule_settings is not None:
        own = catalog.schedule_settings
        # A setting that only one side knows came or went with an upgrade; nobody chose it.
        other = [name for name in shaping if name in own and shaping[name] != own[name]]
        other += ["phrases_from"] if settings.phrases_from else []
        if other:
            return ADHOC, [
                f"{LATEST} belongs to the schedule, and this run differs in {', '.join(other)}, "
                f"so its link is {ADHOC}. Give --name to choose another."
            ]
    return LATEST, []


def settle(
    catalog: Catalog,
    release: str,
    settings: Settings,
    shaping: dict[str, Any],
    origin: Origin,
    revision: int,
) -> tuple[str | None, list[str]]:
    """Point this run's link at the release if it may. Returns the link, if any, and notes."""
    entry = catalog.entry(release)
    if entry and entry.withdrawn:
        return None, [
            f"These inputs and settings give {release}, which was withdrawn, so no link moved. "
            "Change the dumps or the settings to publish again."
        ]
    name, notes = choose_link(catalog, settings, shaping, origin)
    link = catalog.links.setdefault(name, Link(id=release, revision=revision))
    if link.id != release:
        if revision < link.revision:
            return None, [f"{name} stays on {link.id}, which was built from newer sources."]
        link.earlier = [*(held for held in link.earlier if held != release), link.id]
        link.id = release
    link.revision = max(link.revision, revision)
    if name == LATEST and origin == "schedule":
        catalog.schedule_settings = shaping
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
