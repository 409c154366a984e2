"""Opening a store of format 1, in which `ledger.json` alone said what was held and from where."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

from subsim.relocation import relocated
from subsim.store.home import LISTING, Partition, Store, write_listing
from subsim.store.sources import Source, Tombstone


def _former_home(content: dict[str, Any], store: Store) -> Path:
    """Format 1 did not note where the home was, but its default folder of dumps shows it."""
    folders = {folder for path in content.get("files", ()) for folder in Path(path).parents}
    for home in sorted(folder.parent for folder in folders if folder.name == "dumps"):
        if not home.exists() or store.shares_key_with(Store(home)):
            return home
    return store.home.resolve()


def ledger_file(content: dict[str, Any], store: Store) -> dict[str, Any]:
    """Failures are left out, since some were passing ones. Those files are read again."""
    held: dict[str, list[str]] = {}
    for path, file in content["files"].items():
        if file["held"]:
            held.setdefault(file["held"], []).append(path)
    skipped = {p: {"stamp": f["stamp"]} for p, f in content["files"].items() if f["forgotten"]}
    return {"home": _former_home(content, store), "held": held, "skipped": skipped}


def tombstones(content: dict[str, Any]) -> dict[str, Tombstone]:
    forgotten = content.get("forgotten", {})
    return {sha256: Tombstone(bytes=size, forgotten=True) for sha256, size in forgotten.items()}


def describe_sources(sources: Iterable[Source], content: dict[str, Any], store: Store) -> None:
    """Give each source of format 1 its paths, name and days: from the ledger, if that has it."""
    known, home = ledger_file(content, store) if content else {"held": {}}, store.home.resolve()
    taken = set()
    for source in sources:
        if source.format_version > 1 or source.home:
            continue
        if source.sha256 in known["held"]:
            listed = content["sources"][source.sha256]
            source.name, source.days = listed["name"], list(map(date.fromisoformat, listed["days"]))
            paths = [relocated(Path(p), known["home"], home) for p in known["held"][source.sha256]]
        else:
            # Its path is not known. The watched folder is the likeliest, and a build mends it.
            usual = home / "dumps" / source.name
            paths = [usual.parent / source.sha256 / source.name if usual in taken else usual]
            taken.add(usual)
            source.days = source.days_covered(source.name)
        source.paths = dict.fromkeys(map(str, paths), "")


def list_files(partition: Partition) -> None:
    """Format 1 kept no list of a source's files."""
    if not (partition.path / LISTING).exists():
        write_listing(partition.path, partition.path.glob("*.parquet"))
