"""A home with one month in it, and the things that people do to homes."""

import shutil

from typer.testing import CliRunner

from corpus import Built, generate, write
from subsim.cli import app
from subsim.settings import load_settings
from subsim.status import status
from subsim.store.home import Store
from subsim.store.ledger import Ledger

ROWS = generate(0, 200, "2019-10-01", "2019-11-01")
QUICK = {"measures": "term", "weekly": False, "analysis": False, "min_comments": 1}


class Home:
    def __init__(self, path, dumps=None):
        self.path, self.store, self.dumps = path, Store(path), dumps or path / "dumps"
        self.dump = self.dumps / "RC_2019-10.zst"

    def filled(self, rows=ROWS):
        write(self.dump, rows)
        return self

    def copied_to(self, path):
        return Home(shutil.copytree(self.path, path, symlinks=True))

    def build(self, *paths, **settings):
        return Built(self.path, *paths or [self.dumps], **QUICK | settings)

    def held(self, *paths):
        return self.build(*paths, until="ingest").summary.comments_held

    def command(self, *arguments):
        done = CliRunner().invoke(app, [*map(str, arguments), "--home", str(self.path)])
        assert done.exit_code == 0, done.exception
        return done.output

    def forget(self, path):
        return self.command("forget", path)

    def status(self):
        return status(load_settings(home=self.path, dumps=self.dumps, **QUICK))

    @property
    def rows(self):
        """The size of each source that is held."""
        return sorted(source.n_rows for source in Ledger(self.store).sources.values())

    @property
    def folders(self):
        """The sources whose rows are on the disk, held or not."""
        return {path for path in self.store.sources.glob("*") if path.is_dir()}
