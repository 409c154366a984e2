"""Where things are in an output directory, and the manifest that describes one release."""

import json
import re
from pathlib import Path

from pydantic import BaseModel

from subsim.errors import SubsimError, raise_if_transient
from subsim.release.candidate import RELEASE_FORMAT, Candidate, Provenance
from subsim.settings import LINK_NAME

# In the output directory.
RELEASES = "releases"
CATALOG = "catalog.json"
BLOCKED = ".blocked"  # holds the last release that failed its checks

# In a release.
DATA = "data"
MATRICES = "matrices"
MANIFEST = "manifest.json"
DESCRIPTOR = "datapackage.json"
README = "README.md"
CHANGES = "changes.json"
QUALITY_CHECKS = "quality/checks.json"
QUALITY_RESULTS = "quality/great_expectations.json"
QUALITY_SUITES = "quality/suites"
QUALITY_REPORT = "quality/report.html"

NAME_COLUMN = "_subreddit"
FINGERPRINT_DIGITS = 10


class DamagedError(SubsimError):
    """A document of a release or an output cannot be read, and not because it is newer."""


class FileDigest(BaseModel):
    sha256: str
    bytes: int


class Manifest(BaseModel):
    format_version: int = RELEASE_FORMAT
    id: str
    provenance: Provenance
    rows: dict[str, int]  # by table
    matrices: list[str]  # measures
    files: dict[str, FileDigest]  # by path within the release; every file but the manifest


def release_id(provenance: Provenance) -> str:
    return f"{provenance.last_day}-{provenance.fingerprint[:FINGERPRINT_DIGITS]}"


def release_folder(output: Path, release: str) -> Path:
    return output / RELEASES / release


def table_folder(release: Path, table: str) -> Path:
    return release / DATA / table


def table_files(release: Path, table: str) -> list[Path]:
    return sorted(table_folder(release, table).glob("*.parquet"))


def matrix_file(release: Path, measure: str) -> Path:
    return release / MATRICES / f"{measure}.feather"


def resolve(output: Path, name_or_id: str = "latest") -> Path:
    """The real folder of the release with this id, or of the one that this link names now."""
    if re.fullmatch(LINK_NAME, name_or_id):
        if release_folder(output, name_or_id).is_dir():
            return release_folder(output, name_or_id).resolve()
        if (output / name_or_id).is_symlink() and (output / name_or_id).is_dir():
            return (output / name_or_id).resolve()
    if not any((output / RELEASES).glob("*")):
        raise SubsimError(
            f"Nothing is published in {output}. Run `subsim build`, or choose another `output`."
        )
    raise SubsimError(
        f"{output} has no release or link called {name_or_id!r}. `subsim releases` lists them."
    )


def read_versioned[Document: BaseModel](path: Path, model: type[Document]) -> Document:
    """Read a JSON document that states its format version, and refuse a newer one."""
    try:
        document = json.loads(path.read_bytes())
        version = document["format_version"]
        if version > RELEASE_FORMAT:
            raise SubsimError(
                f"{path} is in format {version}, and this subsim knows formats up to "
                f"{RELEASE_FORMAT}. Upgrade subsim; nothing was changed."
            )
        return model.model_validate(document)
    except ValueError, KeyError, TypeError:
        raise DamagedError(f"{path} is damaged. Restore it from a copy.") from None
    except OSError as error:
        raise_if_transient(error, path)
        raise DamagedError(f"Cannot read {path}: {error.strerror}.") from None


def read_manifest(folder: Path) -> Manifest:
    return read_versioned(folder / MANIFEST, Manifest)


def as_candidate(folder: Path) -> Candidate:
    """A published release in the form of a candidate, so that the same code checks both."""
    manifest = read_manifest(folder)
    tables = {table: table_files(folder, table) for table in manifest.rows}
    matrices = {measure: matrix_file(folder, measure) for measure in manifest.matrices}
    return Candidate(manifest.provenance, tables, matrices, manifest.format_version)
