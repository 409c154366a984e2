"""A file that cannot be seen yet is not an empty one, and a passing fault is not a verdict."""

import errno
import os
import threading
from pathlib import Path

import pytest

from corpus import TINY, Built
from homes import QUICK, Home
from subsim.errors import SubsimError, TransientError
from subsim.quality import tables
from subsim.runtime import spark
from subsim.runtime.progress import Progress
from subsim.settings import load_settings
from subsim.store.home import Partition

WEEKLY = QUICK | {"weekly": True}


def hiding_a_week(home, seconds):
    class Lagging(Built):
        def run(self, label, tasks):
            results = super().run(label, tasks)
            if label == "weekly_similarity: scoring weeks" and tasks:
                week = next(home.store.root.glob("derived/weekly_similarity/*"))
                hidden = week.rename(home.path / "hidden")
                self.timer = threading.Timer(seconds, hidden.rename, [week])
                self.timer.daemon = True
                self.timer.start()
            return results

    return Lagging(home.path, home.dumps, **WEEKLY)


def weeks_of(built):
    return len({row["week"] for row in built.table("weekly_subreddits")})


def test_a_week_that_shows_late_is_waited_for(home):
    assert weeks_of(hiding_a_week(home, 0.5)) == 5


def test_a_week_that_does_not_show_stops_the_release_until_a_retry(home, monkeypatch):
    monkeypatch.setattr("subsim.store.home.VISIBLE_WITHIN", 0)
    with pytest.raises(TransientError, match="still cannot see it"):
        hiding_a_week(home, 3600)
    assert not (home.path / "published").exists()
    assert weeks_of(home.build(**WEEKLY)) == 5


def test_planned_rows_that_are_not_published_block_the_release(home, monkeypatch):
    files = Partition.files
    monkeypatch.setattr(
        Partition, "files", lambda *given: [f for f in files(*given) if "2019-10-14" not in f.name]
    )
    with pytest.raises(SubsimError, match="weekly_subreddits: rows, against those planned"):
        home.build(**WEEKLY)


def test_no_result_depends_on_listing_a_folder_that_tasks_write_in(home, tmp_path, monkeypatch):
    settings = {"sizes": TINY, "measures": "term,author,term_lsa", "weekly": True}
    expected = Home(tmp_path / "plain").filled().build(**settings)

    def blind(list_folder):
        def listing(folder, *pattern):
            private = folder.is_relative_to(home.store.root) and folder != home.store.sources
            return iter(()) if private else list_folder(folder, *pattern)

        return listing

    for name in ("glob", "iterdir"):
        monkeypatch.setattr(Path, name, blind(getattr(Path, name)))
    built = home.build(**settings)
    manifests = [(each.release.path / "manifest.json").read_text() for each in (built, expected)]
    assert manifests[0] == manifests[1]


def test_an_error_in_reading_a_dump_is_not_recorded(home):
    unreadable = home.dumps / "RC_2019-11.zst"
    unreadable.symlink_to("/proc/self/mem")  # whose first page gives a real I/O error
    with pytest.raises(TransientError, match=r"RC_2019-11\.zst: Input/output error"):
        home.build()
    assert home.status().failed == {}
    assert home.build(home.dump).release.created


def test_a_spark_failure_during_the_checks_stays_a_spark_failure(home):
    class Failing(Built):
        def run(self, label, tasks):
            if label == "quality_checks: reading every row":
                cluster = spark.SparkRunner(self.settings, Progress())
                raise cluster._failure(label, ConnectionError("the executor was lost"))
            return super().run(label, tasks)

    with pytest.raises(
        TransientError, match="The Spark job 'quality_checks: reading every row' failed"
    ):
        Failing(home.path, home.dumps, **QUICK)
    assert home.build().release.created


def test_a_stale_handle_during_the_checks_fails_no_check(home, monkeypatch):
    def stale(*_):
        raise OSError(f"{os.strerror(errno.ESTALE)} (os error {errno.ESTALE})")  # as Polars has it

    with monkeypatch.context() as patch, pytest.raises(TransientError, match="Stale"):
        patch.setattr(tables, "scan", stale)
        home.build()
    assert not (home.path / "published" / ".blocked").exists()


def test_a_spark_that_does_not_start_is_worth_a_retry(home, monkeypatch):
    def refuse(conf):
        raise RuntimeError("All masters are unresponsive")

    monkeypatch.setattr("pyspark.SparkContext._ensure_initialized", refuse)
    monkeypatch.setattr("subsim.runtime.checks.SPARK", {})
    cluster = spark.SparkRunner(load_settings(home=home.path), Progress())
    with home.store.lock(), pytest.raises(TransientError, match=r"did not start.*unresponsive"):
        cluster("Any job", [int])
