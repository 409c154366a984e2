"""Whatever has happened to a home, its release equals a fresh build of the same sources."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from typer.testing import CliRunner

from corpus import Built, generate, write
from subsim.cli import app
from subsim.store.layout import Store
from subsim.store.ledger import Ledger

OCTOBER = generate(1, 150, "2019-10-22", "2019-11-01")
NOVEMBER = generate(2, 150, "2019-11-01", "2019-11-09")
FILES = {
    "RC_2019-10.zst": OCTOBER,
    "RC_2019-10": OCTOBER,
    "RC_2019-11.zst": NOVEMBER,
    "alpha_comments.jsonl": OCTOBER[::2] + NOVEMBER[::2],
    "RS_2019-10.zst": [row | {"over_18": row["subreddit"] == "beta"} for row in OCTOBER],
}
BASE = {"measures": "term,author", "analysis": False, "min_comments": 2, "phrase_sample": 1}
CHANGES = [{}, {"top_n": 5}, {"min_df": 3}, {"phrase_min_pmi": 1.5}, {"to_date": "2019-12-31"}]


def tables(built):
    return {folder.name: built.table(folder.name) for folder in built.release.path.glob("data/*")}


class History(RuleBasedStateMachine):
    @initialize()
    def start(self):
        self.folder = Path(tempfile.mkdtemp())
        self.home, self.dumps = self.folder / "home", self.folder / "dumps"
        self.held, self.issues, self.changes = {}, 0, {}
        write(self.dumps / "always_comments.jsonl", generate(3, 60, "2019-10-25", "2019-11-03"))
        self.put("RC_2019-10.zst")

    def command(self, *arguments):
        done = CliRunner().invoke(app, [*map(str, arguments), "--home", str(self.home)])
        assert done.exit_code == 0, done.exception

    def build(self):
        return Built(self.home, self.dumps, **BASE | self.changes)

    @rule(name=st.sampled_from(list(FILES)))
    def put(self, name):
        """A new file, an overlap or a reissue: each issue lacks a row, and edits another."""
        self.issues += 1
        rows = [row for n, row in enumerate(FILES[name]) if n != self.issues]
        rows[0] = rows[0] | {"body": f"kab edit{self.issues}"}
        self.held[name] = write(self.dumps / name, rows).read_bytes()
        self.build()

    @precondition(lambda self: self.held)
    @rule(data=st.data(), forget=st.booleans())
    def delete_or_forget(self, data, forget):
        name = data.draw(st.sampled_from(sorted(self.held)))
        if forget:
            self.command("forget", self.dumps / name)
            del self.held[name]
        else:
            (self.dumps / name).unlink(missing_ok=True)

    @rule(changes=st.sampled_from(CHANGES))
    def change_settings(self, changes):
        self.changes = changes
        self.build()

    @rule()
    def prune(self):
        self.command("prune", "--yes", "--keep", "1")

    def teardown(self):
        if not hasattr(self, "folder"):
            return
        built, fresh = self.build(), Store(self.folder / "fresh")
        sources = self.folder / "sources"
        sources.mkdir()
        shutil.copy(self.dumps / "always_comments.jsonl", sources)
        for name, content in self.held.items():
            (sources / name).write_bytes(content)
        with fresh.lock():  # given the same phrase lists
            shutil.copytree(Store(self.home).root / "phrases", fresh.root / "phrases")
            Ledger(phrase_lists=Ledger.read(Store(self.home)).phrase_lists).save(fresh)
        expected = Built(fresh.home, sources, **BASE | self.changes)
        assert built.release.id == expected.release.id
        assert tables(built) == tables(expected)
        assert (self.home / "published" / "latest").resolve() == built.release.path
        shutil.rmtree(self.folder)


TestHistory = pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")(
    History.TestCase
)
TestHistory.settings = settings(max_examples=6, stateful_step_count=9)
