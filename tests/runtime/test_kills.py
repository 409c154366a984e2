"""After a fault, the next run needs no help and gives the release of an undisturbed one."""

import resource
import time

import pytest
from soak import Build, complete, latest

from corpus import Built, generate, write_months
from subsim.errors import SubsimError


def when(build, home, pattern):
    """Wait until the build has written something."""
    while True:
        assert build.process.poll() is None, build.finish()
        try:
            if any(home.glob(pattern)):
                return
        except FileNotFoundError:  # a scratch folder went while it was listed
            pass
        time.sleep(0.005)


@pytest.mark.slow
def test_kills_in_every_stage(sample_dumps, sample_output, tmp_path):
    for victim, moment in [
        ("everything", "store/scratch/*/2019-*.parquet"),
        ("driver", "store/scratch/*/term.*.parquet"),
        ("jvm", "store/scratch/*/exact"),
        ("everything", "published/.scratch/*"),
    ]:
        build = Build(sample_dumps, tmp_path)
        when(build, tmp_path, moment)
        assert build.kill(victim)
        status, output = build.finish()
        assert status != 0 and (victim != "jvm" or "subsim: The Spark job" in output), output
        assert latest(tmp_path) is None
    complete(sample_dumps, tmp_path)
    assert latest(tmp_path) == latest(sample_output.parent)


@pytest.mark.slow
def test_a_lost_worker_and_a_second_build_at_once(sample_dumps, sample_output, tmp_path):
    first = Build(sample_dumps, tmp_path)
    when(first, tmp_path, "store/scratch/*/2019-*.parquet")
    assert first.kill("worker")
    second = Build(sample_dumps, tmp_path)
    (status, output), (second_status, second_output) = first.finish(), second.finish()
    assert (status, second_status) == (0, 0), output + second_output
    assert "Waiting for another run" in second_output and "Nothing new" in second_output
    assert "ingest: reading dumps" not in second_output
    assert latest(tmp_path) == latest(sample_output.parent)


def test_a_disk_that_fills_in_each_stage(tmp_path):
    dumps = write_months(tmp_path / "dumps", generate(0, 300, "2019-10-01", "2019-10-09"))
    expected = Built(tmp_path / "roomy", dumps)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    class Cramped(Built):
        """No file can be written during the nth job."""

        def run(self, label, tasks):
            if tasks and label not in failed:
                failed.append(label)
                resource.setrlimit(resource.RLIMIT_FSIZE, (64, limits[1]))
            try:
                return super().run(label, tasks)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    failed, faults = [], 0
    for _ in expected.jobs:
        try:
            Cramped(tmp_path / "home", dumps)
            break
        except (OSError, SubsimError) as error:
            faults += 1
            assert "File too large" in str(error)
            assert latest(tmp_path / "home") is None
            assert not (tmp_path / "home" / "store" / "scratch").exists()
    assert faults >= 10
    Built(tmp_path / "home", dumps)
    assert latest(tmp_path / "home") == latest(tmp_path / "roomy")


def test_an_output_that_cannot_be_made(tmp_path):
    dumps = write_months(tmp_path / "dumps", generate(0, 300, "2019-10-01", "2019-10-09"))
    (tmp_path / "file").touch()
    quick = {"measures": "term", "weekly": False, "analysis": False}
    with pytest.raises(SubsimError, match=r"Cannot write to .*file/out: Not a directory"):
        Built(tmp_path / "home", dumps, output=tmp_path / "file" / "out", **quick)
    assert not (tmp_path / "home/store/sources").exists()  # it stopped before any work
