"""The store's paths, its lock, and the one way in which anything is committed to it."""

import hashlib
import json
import logging
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

log = logging.getLogger("subsim")

PRIVATE_MODE = 0o700


def fingerprint(*inputs: Any) -> str:
    text = json.dumps(inputs, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def make_folder(path: Path, mode: int = 0o755) -> None:
    """Create a folder and its parents whatever the umask. Those that exist keep their modes."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode, exist_ok=True)
        path.chmod(mode)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write beside `path`, then rename: two tries of one task never mix their bytes."""
    unfinished = path.with_name(f".{secrets.token_hex(8)}")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_durably(path: Path, text: str) -> None:
    with replacing(path) as unfinished:
        unfinished.write_text(text, encoding="utf-8")
        flush(unfinished)
    flush(path.parent)


@dataclass(frozen=True)
class Partition:
    """A folder named by the fingerprint of all that it depends on. If it exists, it is whole."""

    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def done(self) -> bool:
        return self.path.exists()

    def summary(self) -> Any:
        return json.loads((self.path / "summary.json").read_bytes())

    def files(self, name: str) -> list[Path]:
        return sorted(self.path.glob(f"{name}.*.parquet"))

    def commit(self, draft: Path, summary: Any) -> None:
        for unfinished in draft.glob(".*"):
            unfinished.unlink()
        (draft / "summary.json").write_text(json.dumps(summary, default=str))
        for path in (*draft.iterdir(), draft):
            flush(path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.rename(self.path)
        except OSError:
            if not self.done:  # else another try of the same task got there first
                raise
        flush(self.path.parent)


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.root = home / "store"
        self.ledger = self.root / "ledger.json"
        self.scratch = self.root / "scratch"
        self.spark_log = self.root / "spark.log"
        self._key = self.root / "pseudonym.key"

    def create(self) -> None:
        # The default output lies in the home, so other users must be able to pass through it.
        make_folder(self.root, PRIVATE_MODE)
        self.root.chmod(PRIVATE_MODE)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Be the only writer. The lock dies with its process; the next holder sweeps up."""
        self.create()
        lock = FileLock(self.root / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            log.warning("Waiting for another run that is writing to %s", self.home)
            lock.acquire()
        try:
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            if not self._key.exists():
                write_durably(self._key, secrets.token_hex(32))
            yield
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)
            lock.release()

    def draft(self) -> Path:
        """A new folder that lasts until it is committed or the lock is released."""
        folder = self.scratch / secrets.token_hex(8)
        folder.mkdir()
        return folder

    def discard(self, folder: Path) -> None:
        """Remove a committed folder in one step, so that a kill cannot leave half of it."""
        bin_ = self.draft()
        folder.rename(bin_ / folder.name)
        shutil.rmtree(bin_)

    def source(self, sha256: str) -> Partition:
        return Partition(self.root / "sources" / sha256)

    def keep_only_sources(self, held: Iterable[str]) -> None:
        for folder in set(self.root.glob("sources/*")) - {self.source(sha).path for sha in held}:
            self.discard(folder)

    def phrase_list(self, list_id: str) -> Partition:
        return Partition(self.root / "phrases" / list_id)

    def derived(self, kind: str, *inputs: Any) -> Partition:
        return Partition(self.root / "derived" / kind / fingerprint(*inputs)[:24])

    def pseudonym_key(self) -> bytes:
        return bytes.fromhex(self._key.read_text())

    def record_use(self, link: str, partitions: Iterable[Partition]) -> None:
        """Note the derived data behind the release that `link` names."""
        (self.root / "in-use").mkdir(exist_ok=True)
        names = [str(partition.path.relative_to(self.root)) for partition in partitions]
        write_durably(self.root / "in-use" / f"{link}.json", json.dumps(names))

    def superseded(self) -> list[Path]:
        """Derived data behind no link, but for what a run has made since the last release."""
        records = list(self.root.glob("in-use/*.json"))
        used = {self.root / name for record in records for name in json.loads(record.read_bytes())}
        last_release = max((record.stat().st_mtime_ns for record in records), default=0)
        return [
            folder
            for folder in sorted(self.root.glob("derived/*/*"))
            if folder not in used and folder.stat().st_mtime_ns <= last_release
        ]
