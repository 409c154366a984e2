"""Reading one file into a source, and the rows that a clean file gives."""

import polars as pl

from corpus import generate, lines
from subsim.ingest.decoding import BadDump
from subsim.ingest.discovery import discover
from subsim.ingest.reading import Reading, read_dumps
from subsim.runtime.tasks import TaskSizes, run_here
from subsim.store.home import Store
from subsim.store.sources import Source

ROWS = generate(0, 1200, "2019-10-01", "2019-11-01")
CLEAN = lines(ROWS)
FIELDS = ["id", "subreddit", "author", "body", "created"]
EXPECTED = [
    (r["id"], r["subreddit"].lower(), r["author"].lower(), r["body"], r["created_utc"])
    for r in ROWS
]


class Read:
    def __init__(self, folder, data, name="RC_2019-10", stripes=1, **columns):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
        (dump,), self.store = discover([folder / name]).dumps, Store(folder / "home")
        with self.store.lock():
            sizes = TaskSizes(text_bytes=80_000, stripe_rows=70)
            reading = Reading(dump, dump.stamp(), columns, self.store, sizes)
            (read,) = read_dumps([reading], {dump: stripes}, run_here)
        self.source = read
        if not isinstance(read, BadDump):
            self.source = Source.model_validate(self.store.source(read).summary())

    def files(self, pattern):
        assert not isinstance(self.source, BadDump), self.source
        paths = list(self.store.source(self.source.id).path.glob(pattern))
        return pl.read_parquet(paths).sort("line")

    @property
    def rows(self):
        return self.files("*-*.parquet").select(FIELDS).rows()

    @property
    def set_aside(self):
        return self.files("set_aside.*").rows()

    @property
    def failure(self):
        assert isinstance(self.source, BadDump)
        assert not list(self.store.root.glob("sources/*"))
        return str(self.source)
