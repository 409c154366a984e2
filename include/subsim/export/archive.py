"""A release as one zip file to deposit, with one Parquet file for each table."""

import json
import re
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from subsim.errors import SubsimError
from subsim.export.deposit import Deposit
from subsim.messages import some
from subsim.reader.snapshot import Snapshot
from subsim.release import layout
from subsim.release.parquet import ROW_GROUP, writer_options
from subsim.release.publishing.integrity import digest, verify
from subsim.store.durable import flush, replacing

CITATION = "CITATION.cff"


def _table_file(table: str) -> str:
    return f"{layout.DATA}/{table}/{table}.parquet"


def _merge(table: str, files: list[Path], out: Path) -> Path:
    """A row group at a time. Small ones are joined, and the order of rows is kept."""
    schema = pq.read_schema(files[0]).remove_metadata()  # which tells of one file only
    with pq.ParquetWriter(out, schema, **writer_options(table, schema.names)) as writer:
        held = schema.empty_table()
        for file in files:
            with pq.ParquetFile(file) as parquet:
                for batch in parquet.iter_batches(ROW_GROUP):
                    held = pa.concat_tables([held, pa.table(batch).cast(schema)])
                    if len(held) >= ROW_GROUP:
                        writer.write_table(held)
                        held = schema.empty_table()
        if len(held):
            writer.write_table(held)
    return out


def _descriptor(release: Snapshot, deposit: Deposit) -> dict[str, Any]:
    published, resources = json.loads((release.path / layout.DESCRIPTOR).read_bytes()), {}
    for resource in published["resources"]:
        table = resource.get("table")
        merged = {"name": table, "path": _table_file(table)} if table else {}
        resources[table or resource["name"]] = resource | merged
    return published | deposit.descriptor() | {"resources": list(resources.values())}


def _files(release: Snapshot, deposit: Deposit, scratch: Path) -> Iterator[tuple[str, Path]]:
    """Each one's name in the archive, and where it is until the next is asked for."""
    readme = (release.path / layout.README).read_text(encoding="utf-8")
    documents = {
        layout.README: deposit.readme(readme, release.manifest),
        CITATION: deposit.citation_file(release.manifest),
        layout.DESCRIPTOR: json.dumps(_descriptor(release, deposit), indent=1),
    }
    for name, text in documents.items():
        scratch.write_text(text, encoding="utf-8")
        yield name, scratch
    for table in release.tables:
        files = release.files(table)
        yield _table_file(table), _merge(table, files, scratch) if files[1:] else files[0]
    for name in release.manifest.files:
        if name not in documents and not name.startswith(f"{layout.DATA}/"):
            yield name, release.path / name


def _is_archive(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(re.fullmatch(rf"subsim-[^/]+/{CITATION}", name) for name in archive.namelist())


def export_zip(release: Snapshot, path: Path, deposit: Deposit) -> int:
    """Return the number of files in it."""
    if withdrawal := release.withdrawn:
        raise SubsimError(
            f"Release {release.id} was withdrawn, so it is not one to deposit. {withdrawal.reason}"
        )
    if CITATION in release.manifest.files:
        raise SubsimError(
            f"{release.path} is an unpacked archive. Export the release that it is of."
        )
    if path.exists() and not _is_archive(path):
        raise SubsimError(f"{path} is not from an export, and would be overwritten. Move it.")
    # The archive gets new hashes, which would vouch for any damage.
    if problems := verify(release.path):
        raise SubsimError(
            f"Release {release.id} is damaged, and was not exported: {some(problems)}."
        )
    top, digests = f"subsim-{release.id}", {}
    with (
        tempfile.TemporaryDirectory(prefix=".subsim-", dir=path.parent) as scratch,
        replacing(path) as unfinished,
    ):
        with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, file in _files(release, deposit, Path(scratch, "file")):
                digests[name] = digest(file)
                packing = zipfile.ZIP_STORED if name.endswith(".parquet") else None
                archive.write(file, f"{top}/{name}", packing)
            manifest = json.loads((release.path / layout.MANIFEST).read_bytes())
            manifest["repacked_from"] = digest(release.path / layout.MANIFEST).sha256
            manifest["files"] = {name: digests[name].model_dump() for name in sorted(digests)}
            (file := Path(scratch, layout.MANIFEST)).write_text(json.dumps(manifest, indent=2))
            archive.write(file, f"{top}/{layout.MANIFEST}")
        flush(unfinished)
    return len(digests) + 1
