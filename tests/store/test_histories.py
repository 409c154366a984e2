"""Whatever has happened to a home, its release equals a fresh build of the same sources."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from corpus import generate, write
from homes import Home
from subsim.errors import SubsimError

OCTOBER = generate(1, 150, "2019-10-22", "2019-11-01")
NOVEMBER = generate(2, 150, "2019-11-01", "2019-11-09")
FILES = {
    "RC_2019-10.zst": OCTOBER,
    "RC_2019-10": OCTOBER,
    "RC_2019-11.zst": NOVEMBER,
    "alpha_comments.jsonl": OCTOBER[::2] + NOVEMBER[::2],
    "RS_2019-10.zst": [row | {"over_18": row["subreddit"] == "beta"} for row in OCTOBER],
}
BASE = {"measures": "term,author", "weekly": True, "min_comments": 2, "phrase_sample": 1}
CHANGES = [{}, {"top_n": 5}, {"min_df": 3}, {"phrase_min_pmi": 1.5}, {"to_date": "2019-12-31"}]
ALWAYS = generate(3, 60, "2019-10-25", "2019-11-03")


def tables(built):
    """But for the names of dumps, since a source is named after any one of its copies."""
    found = {folder.name: built.table(folder.name) for folder in built.release.path.glob("data/*")}
    return found | {"coverage": sorted(str(row | {"source": ""}) for row in found["coverage"])}


class History(RuleBasedStateMachine):
    """`held` is the model: the content that each name holds, whether its file is there or not."""

    @initialize()
    def start(self):
        self.folder = Path(tempfile.mkdtemp())
        self.home = Home(self.folder / "home")
        self.held, self.ledgers, self.changes, self.serial = {}, [], {}, 0
        write(self.home.dumps / "always_comments.jsonl", ALWAYS)
        self.put("RC_2019-10.zst")

    def next(self):
        self.serial += 1
        return self.serial

    def ingest(self):
        before = self.home.folders
        try:
            self.home.held()
        finally:
            assert self.home.folders >= before, "only forget and prune may delete comments"
        self.ledgers.append(self.home.store.ledger.read_bytes())

    def forget_gone_copies(self, content, but):
        """A copy whose file is gone counts as having moved to the one that is still there."""
        for name in [name for name, its in self.held.items() if its == content and name != but]:
            if not (self.home.dumps / name).exists():
                del self.held[name]

    def some_name(self, data, there=False):
        names = [n for n in sorted(self.held) if not there or (self.home.dumps / n).exists()]
        return data.draw(st.sampled_from(names)) if names else None

    @rule(name=st.sampled_from(list(FILES)))
    def put(self, name):
        """A new file, an overlap or a reissue: each issue lacks a row, and edits another."""
        issue = self.next()
        early = sorted(FILES[name][:-1], key=lambda row: row["created_utc"])
        rows = [row for row in FILES[name] if row is not early[issue]]
        rows[0] = rows[0] | {"body": f"kab edit{issue}"}
        copies = [n for n, its in self.held.items() if its == self.held.get(name) and n != name]
        if not any((self.home.dumps / copy).exists() for copy in copies):
            self.forget_gone_copies(self.held.get(name), name)
        self.held[name] = write(self.home.dumps / name, rows).read_bytes()
        self.ingest()

    @rule(data=st.data(), cut=st.booleans(), way_out=st.sampled_from(["both", "replace", "undo"]))
    def overwrite(self, data, cut, way_out):
        """With other comments, or with its own cut short."""
        name = self.some_name(data)
        if (
            name not in FILES
            or name.startswith("RS")
            or [*self.held.values()].count(self.held[name]) > 1
        ):
            return
        path, issue = self.home.dumps / name, self.next()
        rows = (
            FILES[name][: -3 - issue]
            if cut
            else generate(10 + issue, 40, "2019-10-20", "2019-11-05")
        )
        new = write(path, rows).read_bytes()
        with pytest.raises(SubsimError, match="To keep both"):
            self.ingest()
        if way_out == "undo":
            path.write_bytes(self.held[name])
        else:
            if way_out == "replace":
                self.home.forget(path)
                del self.held[name]
            other = path.rename(path.with_name(f"new{issue}_comments{path.suffix}"))
            self.held[other.name] = new
        self.ingest()

    @rule(data=st.data())
    def copy_a_file(self, data):
        if name := self.some_name(data, there=True):
            copy = f"copy{self.next()}/{Path(name).name}"
            (self.home.dumps / copy).parent.mkdir()
            shutil.copy(self.home.dumps / name, self.home.dumps / copy)
            self.forget_gone_copies(self.held[name], name)
            self.held[copy] = self.held[name]
            self.ingest()

    @precondition(lambda self: self.held)
    @rule(data=st.data(), forget=st.booleans())
    def delete_or_forget(self, data, forget):
        name = self.some_name(data)
        if forget:
            self.home.forget(self.home.dumps / name)
            if self.held.pop(name) in self.held.values():
                # That a copy was forgotten is only in the ledger, which may yet be lost.
                (self.home.dumps / name).unlink(missing_ok=True)
        else:
            (self.home.dumps / name).unlink(missing_ok=True)

    @rule(data=st.data())
    def restore_or_lose_the_ledger(self, data):
        older = data.draw(st.sampled_from([None, *self.ledgers]))
        self.home.store.ledger.unlink(missing_ok=True)
        if older:
            self.home.store.ledger.write_bytes(older)

    @rule()
    def copy_the_home(self):
        original, self.home = self.home, self.home.copied_to(self.folder / f"home{self.next()}")
        (original.dumps / "always_comments.jsonl").write_text("spoilt")

    @rule(changes=st.sampled_from(CHANGES))
    def publish(self, changes):
        self.changes = changes
        self.home.build(**BASE | changes)

    @rule()
    def prune(self):
        self.home.command("prune", "--yes", "--keep", "1")

    def teardown(self):
        if not hasattr(self, "folder"):
            return
        chosen = BASE | self.changes | {"relearn_phrases": True}
        built, fresh = self.home.build(**chosen), Home(self.folder / "fresh")
        write(fresh.dumps / "always_comments.jsonl", ALWAYS)
        for name, content in self.held.items():
            (fresh.dumps / name).parent.mkdir(exist_ok=True)
            (fresh.dumps / name).write_bytes(content)
        expected = fresh.build(**chosen)
        assert built.release.id == expected.release.id
        assert tables(built) == tables(expected)
        assert (self.home.path / "published" / "latest").resolve() == built.release.path
        shutil.rmtree(self.folder)


TestHistory = pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")(
    History.TestCase
)
TestHistory.settings = settings(max_examples=8, stateful_step_count=16, phases=[Phase.generate])
