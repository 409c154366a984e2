"""Assemble a release in the output's scratch space, check it, and rename it into place."""

import json
import logging
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from subsim.errors import SubsimError
from subsim.messages import SHOWN
from subsim.publishing.descriptor import descriptor
from subsim.publishing.documents import readme, report
from subsim.publishing.integrity import digest
from subsim.publishing.output import BLOCKED, SCRATCH, discard, seal
from subsim.quality.advice import advice
from subsim.quality.inspection import inspect
from subsim.release import layout
from subsim.release.candidate import Candidate
from subsim.release.comparison import Comparison, compare
from subsim.release.contents import contents
from subsim.release.layout import File, Manifest, read_manifest
from subsim.store.layout import flush, make_folder
from subsim.tasks import Runner

log = logging.getLogger("subsim")

COPIERS = 2
# How many earlier releases are searched for unchanged files.
NEAREST = 10


def create(output: Path, candidate: Candidate, earlier: list[Path], run: Runner) -> str:
    """Publish the candidate under its id, or raise and keep what was staged for inspection."""
    provenance = candidate.provenance
    release = layout.release_id(provenance)
    staged = output / SCRATCH / release
    discard(output / BLOCKED)
    sources = _sources(candidate, staged)
    for folder in {target.parent for target in sources} | {(staged / layout.QUALITY_CHECKS).parent}:
        make_folder(folder)

    twins = _by_digest(earlier[:NEAREST])
    copiers = ThreadPoolExecutor(COPIERS)
    try:
        placed = {to: copiers.submit(_place, source, to, twins) for to, source in sources.items()}
        checks, rows = inspect(candidate, run)
        from subsim.quality.suite import judge

        changes = _changes(earlier, candidate)
        verdict, results = judge(release, checks + advice(provenance, changes))
        files = {} if verdict.failures else {to: each.result() for to, each in placed.items()}
        copiers.shutdown()
    finally:
        copiers.shutdown(cancel_futures=True)

    def write(name: str, text: str) -> None:
        (staged / name).write_text(text.rstrip("\n") + "\n", encoding="utf-8")
        seal(staged / name)
        files[staged / name] = digest(staged / name)

    write(layout.QUALITY_CHECKS, verdict.model_dump_json(indent=1))
    write(layout.QUALITY_RESULTS, _json(results))
    write(layout.QUALITY_REPORT, report(release, provenance, verdict, rows, changes))
    if verdict.failures:
        (output / SCRATCH).rename(output / BLOCKED)
        raise SubsimError(_refusal(verdict.failures, output / BLOCKED / release))

    if changes:
        write(layout.CHANGES, changes.model_dump_json(indent=2))
    write(layout.README, readme(release, candidate, verdict, rows))
    data_files = [target.relative_to(staged) for target in sources]
    write(layout.DESCRIPTOR, _json(descriptor(release, provenance, data_files)))
    manifest = Manifest(
        id=release,
        provenance=provenance,
        rows=rows,
        matrices=list(candidate.matrices),
        files={path.relative_to(staged).as_posix(): files[path] for path in sorted(files)},
    )
    write(layout.MANIFEST, manifest.model_dump_json(indent=2))
    for folder in {path.parent for path in files} | {staged / layout.DATA}:
        flush(folder)
    staged.rename(layout.release_folder(output, release))
    flush(output / layout.RELEASES)
    return release


def _sources(candidate: Candidate, staged: Path) -> dict[Path, Path]:
    """The store's file for each data file of the release."""
    sources = {}
    for table, files in candidate.tables.items():
        # The store may tell files apart by their folders alone.
        named = len({file.stem for file in files}) == len(files)
        for number, file in enumerate(files):
            name = file.stem if named else f"part-{number:05}"
            sources[layout.table_folder(staged, table) / f"{name}.parquet"] = file
    for measure, file in candidate.matrices.items():
        sources[layout.matrix_file(staged, measure)] = file
    return sources


def _by_digest(releases: list[Path]) -> dict[str, Path]:
    twins: dict[str, Path] = {}
    for folder in reversed(releases):
        with suppress(SubsimError):
            files = read_manifest(folder).files
            twins |= {file.sha256: folder / name for name, file in files.items()}
    return twins


def _place(source: Path, target: Path, twins: dict[str, Path]) -> File:
    """Hard-link an earlier release's equal file, or else copy: nothing links into the store."""
    file = digest(source)
    if twin := twins.get(file.sha256):
        # The twin may have been damaged or removed, and some file systems have no hard links.
        with suppress(OSError):
            if not twin.is_symlink() and digest(twin) == file:
                os.link(twin, target)
    if not target.exists():
        shutil.copyfile(source, target)
    seal(target)
    return file


def _changes(earlier: list[Path], candidate: Candidate) -> Comparison | None:
    try:
        return compare(contents(earlier[0]), candidate) if earlier else None
    except SubsimError as error:
        # A damaged release must not keep out the one that would take its place.
        log.warning("Drift was not checked. %s", error)
        return None


def _json(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=1, allow_nan=False)


def _refusal(failures: list[str], staged: Path) -> str:
    lines = [f"  {failure}" for failure in failures[:SHOWN]]
    if len(failures) > SHOWN:
        lines.append(f"  and {len(failures) - SHOWN} more")
    return "\n".join(
        [
            "The release failed its checks, so nothing was published and no link moved:",
            *lines,
            f"The staged data is in {staged}; open {layout.QUALITY_REPORT} there.",
        ]
    )
