"""Assemble a release in the output's scratch space, and rename it into place."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from subsim.errors import SubsimError
from subsim.release import layout
from subsim.release.candidate import Candidate, CheckedCandidate
from subsim.release.layout import FileDigest, Manifest, read_manifest
from subsim.release.publishing.descriptor import descriptor
from subsim.release.publishing.documents import readme
from subsim.release.publishing.integrity import digest
from subsim.release.publishing.output import SCRATCH, discard, make_read_only, writing
from subsim.release.verdict import Verdict
from subsim.store.durable import flush, make_folder

COPIERS = 2
# How many earlier releases are searched for unchanged files.
NEAREST = 10


def create(output: Path, checked: CheckedCandidate, earlier: list[Path]) -> str:
    """Publish the candidate, and return its id."""
    candidate, about = checked.candidate, checked.candidate.provenance
    release = layout.release_id(about)
    staged = output / SCRATCH / release
    discard(output / layout.BLOCKED)
    data = _copy_data(candidate, staged, earlier)
    verdict = Verdict.model_validate_json(checked.documents[layout.QUALITY_CHECKS])
    documents = checked.documents | {
        layout.README: readme(release, candidate, verdict, checked.rows),
        layout.DESCRIPTOR: json.dumps(descriptor(release, about, list(data)), indent=1),
    }
    files = data | _write_documents(documents, staged)
    listed = {path.as_posix(): files[path] for path in sorted(files)}
    rows, matrices = checked.rows, list(candidate.matrices)
    manifest = Manifest(id=release, provenance=about, rows=rows, matrices=matrices, files=listed)
    _write_documents({layout.MANIFEST: manifest.model_dump_json(indent=2)}, staged)
    for folder in {folder for path in files for folder in path.parents}:
        flush(staged / folder)
    staged.rename(layout.release_folder(output, release))
    flush(output / layout.RELEASES)
    return release


def keep_blocked(output: Path, checked: CheckedCandidate) -> Path:
    """Leave a candidate that failed its checks where only its owner can look at it."""
    release = layout.release_id(checked.candidate.provenance)
    with writing(output):
        discard(output / layout.BLOCKED)
        _copy_data(checked.candidate, output / SCRATCH / release, [])
        _write_documents(checked.documents, output / SCRATCH / release)
        (output / SCRATCH).rename(output / layout.BLOCKED)
    return output / layout.BLOCKED / release


def _copy_data(candidate: Candidate, staged: Path, earlier: list[Path]) -> dict[Path, FileDigest]:
    sources = {
        layout.table_folder(Path(), table) / file.name: file
        for table, files in candidate.tables.items()
        for file in files
    }
    sources |= {layout.matrix_file(Path(), name): file for name, file in candidate.matrices.items()}
    place = partial(_place, earlier_files=_by_digest(earlier[:NEAREST]))
    with ThreadPoolExecutor(COPIERS) as copiers:
        digests = copiers.map(place, sources.values(), (staged / path for path in sources))
        return dict(zip(sources, digests, strict=True))


def _write_documents(documents: dict[str, str], staged: Path) -> dict[Path, FileDigest]:
    for name, text in documents.items():
        make_folder((staged / name).parent)
        (staged / name).write_text(text.rstrip("\n") + "\n", encoding="utf-8")
        make_read_only(staged / name)
    return {Path(name): digest(staged / name) for name in documents}


def _by_digest(releases: list[Path]) -> dict[str, Path]:
    earlier_files: dict[str, Path] = {}
    for folder in reversed(releases):
        with suppress(SubsimError):
            files = read_manifest(folder).files
            earlier_files |= {file.sha256: folder / name for name, file in files.items()}
    return earlier_files


def _place(source: Path, target: Path, earlier_files: dict[str, Path]) -> FileDigest:
    """Hard-link an earlier release's equal file, or else copy: nothing links into the store."""
    file = digest(source)
    make_folder(target.parent)
    if equal_file := earlier_files.get(file.sha256):
        # That file may have been damaged or removed, and some file systems have no hard links.
        with suppress(OSError):
            if not equal_file.is_symlink() and digest(equal_file) == file:
                os.link(equal_file, target)
    if not target.exists():
        shutil.copyfile(source, target)
    make_read_only(target)
    return file
