"""Whether a release's files are still those that its manifest lists."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from subsim.errors import raise_if_transient
from subsim.release import layout
from subsim.release.catalog import read_catalog
from subsim.release.layout import RELEASES, read_manifest, release_folder
from subsim.release.publishing.output import link_changes


def digest(path: Path) -> layout.FileDigest:
    with path.open("rb") as stream:
        return layout.FileDigest(
            sha256=hashlib.file_digest(stream, "sha256").hexdigest(), bytes=stream.tell()
        )


def verify(folder: Path) -> list[str]:
    """What is missing, changed or extra. Every byte is read."""
    if not folder.exists():
        return ["the release's folder is missing"]
    try:
        manifest = read_manifest(folder)
    except layout.DamagedError as error:
        return [str(error).rstrip(".")]
    found = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}

    def fault(name: str) -> str | None:
        if name not in found:
            return f"{name} is missing"
        try:
            return None if digest(folder / name) == manifest.files[name] else f"{name} has changed"
        except OSError as error:
            raise_if_transient(error, folder / name)
            return f"{name} cannot be read: {error.strerror}"

    with ThreadPoolExecutor(4) as pool:
        problems = [problem for problem in pool.map(fault, manifest.files) if problem]
    extra = sorted(found - manifest.files.keys() - {layout.MANIFEST})
    problems += [f"{name} is not part of the release" for name in extra]
    # The manifest has the files' hashes, and the catalog has the manifest's, unless this is a copy.
    in_place = folder.parent.name == RELEASES
    entry = read_catalog(folder.parent.parent).entry(folder.name) if in_place else None
    if entry and entry.manifest_sha256 != digest(folder / layout.MANIFEST).sha256:
        problems.append(f"{layout.MANIFEST} has changed")
    return problems


def verify_output(output: Path) -> dict[str, list[str]]:
    """The problems of each release in the catalog, and of any link that disagrees with it."""
    catalog = read_catalog(output)
    if not catalog.releases:
        return {}
    held = [entry.id for entry in catalog.releases if not entry.pruned]
    found = {release: verify(release_folder(output, release)) for release in held}
    for name in link_changes(output, catalog):
        found[name] = ["the link is not as the catalog says; the next build mends it"]
    return found
