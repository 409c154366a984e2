"""What a home holds.

The folders in `sources` are the record: each says whether it is held, and from which paths.
`ledger.json` adds only what can be found out again, so losing it or restoring an old one is safe.
"""

import json
import time
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from subsim.dump_names import DumpKind
from subsim.errors import SubsimError
from subsim.messages import log
from subsim.relocation import relocated
from subsim.store import format1
from subsim.store.durable import write_durably
from subsim.store.home import SUMMARY, Store
from subsim.store.sources import STORE_FORMAT, Source, Tombstone


class Skipped(BaseModel):
    """A file that is not read again until it changes: it failed, or else it was forgotten."""

    stamp: str
    sha256: str | None = None
    failure: str | None = None
    columns: dict[str, str] = {}  # the setting with which it failed
    refused: bool = False  # the failure is a replacement that would lose rows


class LedgerFile(BaseModel):
    format_version: int = STORE_FORMAT
    home: Path | None = None
    held: dict[str, list[str]] = {}  # paths by SHA-256, to notice a folder that has gone missing
    skipped: dict[str, Skipped] = {}  # by path
    phrase_lists: dict[str, str] = {}  # ids, by the settings that they were learnt with


class Ledger:
    """One snapshot of the store. Reading takes no lock; `save` and `delete` need it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._home = store.home.resolve()
        self._unsaved: dict[str, Source] = {}
        content = self._read_file()
        self._format1 = content if content.get("format_version") == 1 else {}
        self._saved = LedgerFile.model_validate(
            format1.ledger_file(content, store) if self._format1 else content
        )
        self.tombstones = format1.tombstones(self._format1)
        self.readings: dict[str, Source] = {}  # by SHA-256: every source with rows, held or spare
        self._read_sources()
        self.phrase_lists = dict(self._saved.phrase_lists)
        self.skipped = self._still_skipped()
        self.lost = {
            sha256: [self._moved(path, self._saved.home) for path in paths]
            for sha256, paths in self._saved.held.items()
            if sha256 not in self.readings and sha256 not in self.tombstones
        }

    def _read_file(self) -> dict[str, Any]:
        try:
            content = json.loads(self.store.ledger.read_bytes())
            self._refuse_newer(content)
        except FileNotFoundError:
            return {}
        except ValueError, KeyError, TypeError:
            log.warning("%s is damaged, so it is rebuilt from the sources.", self.store.ledger)
            return {}
        return content

    def _refuse_newer(self, content: dict[str, Any]) -> None:
        if (version := content["format_version"]) > STORE_FORMAT:
            raise SubsimError(
                f"The store in {self.store.home} has format version {version}, and this subsim "
                f"reads up to {STORE_FORMAT}. Upgrade subsim."
            )

    def _read_record[Record: BaseModel](self, path: Path, model: type[Record]) -> Record:
        try:
            content = json.loads(path.read_bytes())
            self._refuse_newer({"format_version": 1} | content)
            return model.model_validate(content)
        except ValueError, TypeError:
            raise SubsimError(f"{path} is damaged. Restore it from a backup.") from None

    def _read_sources(self) -> None:
        found = []
        for entry in self.store.sources.glob("[0-9a-f]*"):
            with suppress(FileNotFoundError):  # the lock's holder may be deleting it
                if entry.suffix == ".json":
                    self.tombstones[entry.stem] = self._read_record(entry, Tombstone)
                else:
                    found.append(self._read_record(entry / SUMMARY, Source))
        # A dump that was read again in another way has two folders. The later change counts.
        for source in sorted(found, key=lambda s: (s.sha256, s.revision, s.held)):
            self.readings[source.sha256] = source
        format1.describe_sources(self.readings.values(), self._format1, self.store)
        for source in self.readings.values():
            if source.held and source.home != str(self._home):
                paths = {self._moved(path, source.home): s for path, s in source.paths.items()}
                self.update(source, paths=paths)

    def _moved(self, path: str, former_home: Path | str | None) -> str:
        return str(relocated(Path(path), Path(former_home or self._home), self._home))

    def _still_skipped(self) -> dict[str, Skipped]:
        """The skipped files, less those accepted since. A copied home retries failed files too."""
        holders, at_home = self.holders(), self._saved.home == self._home
        moved = {self._moved(path, self._saved.home): s for path, s in self._saved.skipped.items()}
        return {
            path: file
            for path, file in moved.items()
            if at_home or not file.failure
            if not any(source.is_current(path, file.stamp) for source in holders.get(path, ()))
        }

    @property
    def sources(self) -> dict[str, Source]:
        """Those that are held, by SHA-256 and in its order."""
        return {sha: self.readings[sha] for sha in sorted(self.readings) if self.readings[sha].held}

    @property
    def forgotten(self) -> set[str]:
        return {sha for sha, t in self.tombstones.items() if t.forgotten} - self.sources.keys()

    @property
    def revision(self) -> int:
        """A number that grows with each change to what is held."""
        records: list[Source | Tombstone] = [*self.readings.values(), *self.tombstones.values()]
        return max((record.revision for record in records), default=0)

    def next_revision(self) -> int:
        # It follows the clock, so that a store restored from a backup catches up at one change.
        return max(self.revision + 1, time.time_ns() // 1000)

    def holders(self) -> dict[str, list[Source]]:
        """The source that each path holds. A run killed while replacing one leaves two."""
        by_path: dict[str, list[Source]] = {}
        for source in self.sources.values():
            for path in source.paths:
                by_path.setdefault(path, []).append(source)
        return by_path

    def update(self, source: Source, **changes: Any) -> None:
        for name, value in (changes | {"home": str(self._home)}).items():
            setattr(source, name, value)
        self.readings[source.sha256] = self._unsaved[source.sha256] = source

    def save(self) -> None:
        """Write what has changed. This never deletes a row."""
        revived = self.tombstones.keys() & self.sources.keys()
        for sha256 in revived:
            self.update(self.readings[sha256], revision=self.next_revision())
        # Held ones first, so that a kill in the middle of a replacement leaves both held.
        for source in sorted(self._unsaved.values(), key=lambda source: not source.held):
            partition = self.store.source(source.id)
            format1.list_files(partition)
            write_durably(partition.path / SUMMARY, source.model_dump_json())
        self._unsaved = {}
        for sha256 in format1.tombstones(self._format1):
            self._write_tombstone(sha256, self.tombstones[sha256])
        for sha256 in revived:
            del self.tombstones[sha256]
            (self.store.sources / f"{sha256}.json").unlink()
        holders = self.holders()
        self.lost = {
            sha256: paths
            for sha256, paths in self.lost.items()
            if sha256 not in self.tombstones and sha256 not in self.readings
            if not all(path in holders for path in paths)
        }
        held = {sha256: list(source.paths) for sha256, source in self.sources.items()} | self.lost
        file = LedgerFile(
            home=self._home, held=held, skipped=self.skipped, phrase_lists=self.phrase_lists
        )
        if file != self._saved or self._format1:
            write_durably(self.store.ledger, file.model_dump_json())
            self._saved, self._format1 = file.model_copy(deep=True), {}

    def _write_tombstone(self, sha256: str, tombstone: Tombstone) -> None:
        self.tombstones[sha256] = tombstone
        self.store.sources.mkdir(exist_ok=True)
        write_durably(self.store.sources / f"{sha256}.json", tombstone.model_dump_json())

    def delete(self, sha256: str, forgotten: bool) -> None:
        """Delete a source's rows from the disk. Only `forget` and `prune --yes` come here."""
        self._unsaved.pop(sha256, None)
        if forgotten and sha256 in self.readings:
            self.store.discard_copies(self.readings[sha256].rows)
        known = self.readings.pop(sha256, None) or self.tombstones.get(sha256)
        revision = self.next_revision() if forgotten else known.revision if known else 0
        size = known.bytes if known else 0
        self._write_tombstone(sha256, Tombstone(bytes=size, forgotten=forgotten, revision=revision))
        for folder in sorted(filter(Path.is_dir, self.store.sources.glob(f"{sha256}*"))):
            self.store.discard(folder)

    def spare_folders(self) -> list[Path]:
        """Rows that no release counts: replaced, refused, or read again in another way."""
        held = {source.id for source in self.sources.values()}
        folders = filter(Path.is_dir, self.store.sources.glob("[0-9a-f]*"))
        return sorted(folder for folder in folders if folder.name not in held)

    def delete_spares(self) -> None:
        for sha256 in self.readings.keys() - self.sources.keys():
            self.delete(sha256, forgotten=sha256 in self.forgotten)
        for folder in self.spare_folders():
            self.store.discard(folder)

    def months(self, kind: DumpKind) -> dict[str, list[Source]]:
        months: dict[str, list[Source]] = {}
        for source in self.sources.values():
            for month in source.rows if source.kind == kind else ():
                months.setdefault(month, []).append(source)
        return dict(sorted(months.items()))

    def covered_days(self) -> set[date]:
        sources = (source for source in self.sources.values() if source.kind == "comments")
        return {day for source in sources for day in source.days}
