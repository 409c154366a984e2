"""The store's paths and its lock, and the partitions in which all of its data is committed."""

import hashlib
import hmac
import json
import os
import secrets
import shutil
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from subsim.errors import TransientError
from subsim.messages import log
from subsim.store.durable import PRIVATE_MODE, flush, make_folder, write_durably

SUMMARY, LISTING = "summary.json", "files.json"
GATHERED = "comments"  # the files of a month that hold copies of its sources' rows
VISIBLE_WITHIN = 90  # seconds: NFS remembers for up to a minute that a name did not exist


def fingerprint(*inputs: Any) -> str:
    text = json.dumps(inputs, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def write_listing(folder: Path, files: Iterable[Path]) -> None:
    write_durably(folder / LISTING, json.dumps(sorted(file.name for file in files)))


@dataclass(frozen=True)
class Partition:
    """A folder named by the fingerprint of all that it depends on. If it exists, it is whole.

    Its files are those that its writer named. Nothing lists the folder to find them, because a
    network file system can show a folder without its newest files, and give no error.
    """

    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def done(self) -> bool:
        return self.path.exists()

    def wait_until_visible(self) -> None:
        """For a partition that a task has committed, perhaps on another machine."""
        deadline = time.monotonic() + VISIBLE_WITHIN
        while not self.done:
            if time.monotonic() > deadline:
                raise TransientError(
                    f"A task wrote {self.path}, but after {VISIBLE_WITHIN} s this machine still "
                    "cannot see it. Nothing was published. Check the shared disk, and run again."
                )
            time.sleep(0.2)

    def summary(self) -> Any:
        return json.loads((self.path / SUMMARY).read_bytes())

    def files(self, name: str | None = None) -> list[Path]:
        listed = json.loads((self.path / LISTING).read_bytes())
        return [self.path / file for file in listed if not name or file.startswith(f"{name}.")]

    def commit(self, draft: Path, summary: Any, files: Iterable[Path]) -> None:
        for unfinished in draft.glob(".*"):
            unfinished.unlink()
        files = list(files)
        (draft / SUMMARY).write_text(json.dumps(summary, default=str))
        for path in (*files, draft / SUMMARY):
            flush(path)
        write_listing(draft, files)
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
        self.sources = self.root / "sources"
        self.scratch = self.root / "scratch"
        self.spark_log = self.root / "spark.log"
        self._key = self.root / "pseudonym.key"
        self._identity = self.root / "identity.json"

    def create(self) -> None:
        # The default output lies in the home, so other users must be able to pass through it.
        make_folder(self.root, PRIVATE_MODE)
        self.root.chmod(PRIVATE_MODE)
        with FileLock(self.root / "create.lock"):
            if not self._key.exists():
                write_durably(self._key, secrets.token_hex(32))
            current = {"id": self.home_id(), "home": str(self.home.resolve())}
            if current != self._recorded_identity():
                write_durably(self._identity, json.dumps(current))

    def _recorded_identity(self) -> dict[str, str]:
        return json.loads(self._identity.read_bytes()) if self._identity.exists() else {}

    def home_id(self) -> str:
        """A unique id. A moved home keeps its id, and a copy gets a new one."""
        here = self.home.resolve()
        if recorded := self._recorded_identity():
            former = Store(Path(recorded["home"]))
            if not self.shares_key_with(former) or former.root.samefile(self.root):
                return recorded["id"]
        return self.keyed_digest("home", here)

    def shares_key_with(self, other: Store) -> bool:
        return os.access(other._key, os.R_OK) and other.secret_key() == self.secret_key()

    def secret_key(self) -> bytes:
        """Empty until the store is created, which is before anything is published."""
        return bytes.fromhex(self._key.read_text()) if self._key.exists() else b""

    def keyed_digest(self, *inputs: Any) -> str:
        """A digest that can be published: without the key, no guess of the inputs can be tested."""
        return hmac.new(self.secret_key(), fingerprint(*inputs).encode(), "sha256").hexdigest()[:16]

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

    def discard_copies(self, months: Container[str]) -> None:
        """Remove the derived partitions that may hold copies of these months' comments."""
        for month in map(Partition, list(self.root.glob("derived/ingest/*"))):
            if month.files(GATHERED) and month.summary()["facts"]["month"] in months:
                self.discard(month.path)

    def source(self, source_id: str) -> Partition:
        return Partition(self.sources / source_id)

    def phrase_list(self, list_id: str) -> Partition:
        return Partition(self.root / "phrase-lists" / list_id)

    def derived(self, kind: str, *inputs: Any) -> Partition:
        return Partition(self.root / "derived" / kind / fingerprint(*inputs)[:24])

    def has_published(self, link: str) -> bool:
        return (self.root / "in-use" / f"{link}.json").exists()

    def record_use(self, link: str, partitions: Iterable[Partition]) -> None:
        """Note the derived data behind the release that `link` names."""
        (self.root / "in-use").mkdir(exist_ok=True)
        names = [str(partition.path.relative_to(self.root)) for partition in partitions]
        write_durably(self.root / "in-use" / f"{link}.json", json.dumps(names))

    def superseded(self, phrase_lists: Iterable[str]) -> list[Path]:
        """Derived data that no linked release uses, and that is older than the last release.

        The given phrase lists are kept too, since the next run would count with them.
        """
        records = list(self.root.glob("in-use/*.json"))
        used = {self.root / name for record in records for name in json.loads(record.read_bytes())}
        used |= {self.phrase_list(list_id).path for list_id in phrase_lists}
        last_release = max((record.stat().st_mtime_ns for record in records), default=0)
        return [
            folder
            for folder in sorted([*self.root.glob("derived/*/*"), *self.root.glob("phrase*/*")])
            if folder not in used and folder.stat().st_mtime_ns <= last_release
        ]
