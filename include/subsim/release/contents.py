"""A published release in the form of a candidate, so that one code checks and compares both."""

from pathlib import Path

from subsim.release.candidate import Candidate
from subsim.release.layout import matrix_file, read_manifest, table_files


def contents(folder: Path) -> Candidate:
    manifest = read_manifest(folder)
    return Candidate(
        manifest.provenance,
        {table: table_files(folder, table) for table in manifest.rows},
        {measure: matrix_file(folder, measure) for measure in manifest.matrices},
        manifest.format_version,
    )
