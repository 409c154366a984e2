"""From a candidate to a checked, immutable release with its link."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from subsim.publishing.integrity import digest
from subsim.publishing.links import LATEST, Claim, choose_link, settle
from subsim.publishing.output import SCRATCH, commit, link_changes, require_free, writing
from subsim.release.candidate import Candidate, Origin
from subsim.release.catalog import Catalog, Entry, read_catalog
from subsim.release.comparison import census
from subsim.release.contents import contents
from subsim.release.layout import (
    FINGERPRINT_DIGITS,
    MANIFEST,
    RELEASES,
    read_manifest,
    release_folder,
    release_id,
)
from subsim.release.verdict import read_verdict
from subsim.tasks import Runner


class Published(BaseModel):
    id: str
    path: Path
    created: bool
    link: str | None
    notes: list[str]  # what happened to links
    warnings: list[str]


def is_published(output: Path, fingerprint: str, claim: Claim) -> bool:
    """Whether `publish` would change nothing."""
    catalog = read_catalog(output)
    release = _find(output, catalog, fingerprint)
    if not release or not catalog.entry(release) or (output / SCRATCH).exists():
        return False
    settled = catalog.model_copy(deep=True)
    settle(settled, release, claim)
    return settled == catalog and not link_changes(output, catalog)


def publish(
    output: Path,
    fingerprint: str,
    make_candidate: Callable[[], Candidate],
    claim: Claim,
    run: Runner,
) -> Published:
    """Make the release with this fingerprint unless it exists, and move this run's link to it."""
    require_free(output, claim.link)
    # Making the candidate may be long work, which must not keep other writers waiting.
    candidate = None if _find(output, read_catalog(output), fingerprint) else make_candidate()
    with writing(output) as catalog:
        release = _find(output, catalog, fingerprint)
        created = release is None
        if release is None:
            from subsim.publishing.staging import create

            candidate = candidate or make_candidate()
            if lost := catalog.entry(release_id(candidate.provenance)):
                # Its folder was removed by hand, and the new one will have a manifest of its own.
                catalog.releases.remove(lost)
                commit(output, catalog)
            name, _ = choose_link(catalog, claim)
            release = create(output, candidate, earlier_releases(output, catalog, name), run)
        folder = release_folder(output, release)
        enter(catalog, folder, claim.origin)
        link, notes = settle(catalog, release, claim)
        commit(output, catalog)
        warnings = read_verdict(folder).warnings if folder.exists() else []
    return Published(
        id=release, path=folder, created=created, link=link, notes=notes, warnings=warnings
    )


def _find(output: Path, catalog: Catalog, fingerprint: str) -> str | None:
    """The id of the release with this fingerprint, if it is in place or was withdrawn."""
    for entry in catalog.releases:
        if entry.withdrawn and entry.fingerprint == fingerprint:
            return entry.id
    for folder in (output / RELEASES).glob(f"*-{fingerprint[:FINGERPRINT_DIGITS]}"):
        if read_manifest(folder).provenance.fingerprint == fingerprint:
            return folder.name
    return None


def earlier_releases(output: Path, catalog: Catalog, link: str) -> list[Path]:
    """The releases in good standing, starting with the one that a new release would follow."""
    linked = [catalog.links[name].id for name in (link, LATEST) if name in catalog.links]
    others = [entry.id for entry in reversed(catalog.releases) if not entry.withdrawn]
    return [release_folder(output, release) for release in dict.fromkeys(linked + others)]


def enter(catalog: Catalog, folder: Path, origin: Origin) -> Entry:
    """A release's entry, made if it has none: a writer can be killed just after its rename."""
    if entry := catalog.entry(folder.name):
        return entry
    release = contents(folder)
    n_comments, included = census(release)
    entry = Entry(
        id=folder.name,
        fingerprint=release.provenance.fingerprint,
        manifest_sha256=digest(folder / MANIFEST).sha256,
        published_at=datetime.now(UTC).replace(microsecond=0),
        origin=origin,
        first_day=release.provenance.first_day,
        last_day=release.provenance.last_day,
        n_comments=n_comments,
        n_included=len(included),
        synthetic=release.provenance.synthetic,
        n_warnings=len(read_verdict(folder).warnings),
    )
    catalog.releases.append(entry)
    return entry
