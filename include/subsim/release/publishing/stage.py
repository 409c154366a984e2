"""The `publish` stage: from a checked candidate to an immutable release with its link."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from subsim.release import layout
from subsim.release.candidate import CheckedCandidate, Origin
from subsim.release.catalog import Catalog, Entry, read_catalog
from subsim.release.comparison import included_summary
from subsim.release.layout import RELEASES, read_manifest, release_folder
from subsim.release.links import LinkClaim, choose_link, earlier_releases, move_link
from subsim.release.publishing.integrity import digest
from subsim.release.publishing.output import SCRATCH, commit, link_changes, require_free, writing
from subsim.release.verdict import read_verdict
from subsim.runtime.tasks import Runner
from subsim.store.plan import Plan


class Published(BaseModel):
    id: str
    path: Path
    created: bool = False  # by this run
    is_complete: bool  # publishing it again would change nothing
    link: str | None  # this run's, if that names it
    notes: list[str]  # why the link is not the one asked for
    warnings: list[str]


def find_release(output: Path, fingerprint: str, claim: LinkClaim) -> Published | None:
    catalog = read_catalog(output)
    if not (release := _find(output, catalog, fingerprint)):
        return None
    folder, wanted = release_folder(output, release), catalog.model_copy(deep=True)
    link, notes = move_link(wanted, release, claim)
    is_recorded = wanted == catalog and catalog.entry(release) is not None
    was_interrupted = bool(link_changes(output, catalog)) or (output / SCRATCH).exists()
    return Published(
        id=release,
        path=folder,
        is_complete=is_recorded and not was_interrupted,
        link=link if link in catalog.links_to(release) else None,
        notes=notes,
        warnings=read_verdict(folder).warnings if folder.exists() else [],
    )


def publish(
    output: Path, fingerprint: str, load: Callable[[], CheckedCandidate], claim: LinkClaim
) -> bool:
    """Make the release unless it exists, and move this run's link to it. Return if it is new."""
    require_free(output, claim.link)
    with writing(output) as catalog:
        release = existing = _find(output, catalog, fingerprint)
        if release is None:
            from subsim.release.publishing.staging import create

            checked = load()
            if lost := catalog.entry(layout.release_id(checked.candidate.provenance)):
                # Its folder was removed by hand, and the new one will have a manifest of its own.
                catalog.releases.remove(lost)
                commit(output, catalog)
            release = create(output, checked, earlier_releases(output, catalog, claim))
        add_to_catalog(catalog, release_folder(output, release), claim.origin)
        move_link(catalog, release, claim)
        commit(output, catalog)
    return not existing


def publish_release(plan: Plan, _: Runner) -> dict[str, int]:
    def load() -> CheckedCandidate:
        return CheckedCandidate.model_validate(plan.checked.summary())

    link = choose_link(read_catalog(plan.settings.output), plan.claim)[0]
    if is_new := publish(plan.settings.output, plan.fingerprint, load, plan.claim):
        plan.store.record_use(link, plan.in_use())
        plan.store.discard(plan.checked.path)
    return {"new releases": int(is_new)}


def _find(output: Path, catalog: Catalog, fingerprint: str) -> str | None:
    """The id of the release with this fingerprint, if it is in place or was withdrawn."""
    for entry in catalog.releases:
        if entry.withdrawn and entry.fingerprint == fingerprint:
            return entry.id
    for folder in (output / RELEASES).glob(f"*-{fingerprint[: layout.FINGERPRINT_DIGITS]}"):
        if read_manifest(folder).provenance.fingerprint == fingerprint:
            return folder.name
    return None


def add_to_catalog(catalog: Catalog, folder: Path, origin: Origin) -> Entry:
    """A release's entry, made if it has none: a writer can be killed just after its rename."""
    if entry := catalog.entry(folder.name):
        return entry
    release = layout.as_candidate(folder)
    n_comments, included = included_summary(release)
    entry = Entry(
        **release.provenance.model_dump(include=set(Entry.model_fields)),
        id=folder.name,
        manifest_sha256=digest(folder / layout.MANIFEST).sha256,
        published_at=datetime.now(UTC).replace(microsecond=0),
        origin=origin,
        n_comments=n_comments,
        n_included=len(included),
        n_warnings=len(read_verdict(folder).warnings),
    )
    catalog.releases.append(entry)
    return entry
