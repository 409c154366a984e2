"""`subsim build` does small work with no JVM, and all other work with one."""

import os

import pytest
from soak import latest

from command import subsim
from homes import Home
from subsim import pipeline
from subsim.errors import SubsimError
from subsim.ingest import intake
from subsim.store.plan import Request


@pytest.fixture
def no_java(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))


@pytest.mark.slow
def test_a_small_build_needs_no_java(sample_dumps, sample_output, tmp_path, no_java):
    subsim("build", sample_dumps, "--home", tmp_path)
    assert latest(tmp_path) == latest(sample_output.parent)


@pytest.mark.parametrize(
    ("flags", "variables"),
    [(["--master=local[*]"], {}), (["--spark-ui"], {}), ([], {"SUBSIM_MASTER": "local[1]"})],
)
def test_whoever_asks_for_spark_gets_it(home, no_java, flags, variables):
    done = subsim("build", "--home", home.path, *flags, env=os.environ | variables, ok=False)
    assert "JAVA_HOME" in done.stderr


def test_what_is_held_counts_towards_the_size(tmp_path, no_java, monkeypatch):
    home = Home(tmp_path / "home").filled()
    settings, size = home.build(until="ingest").settings, home.dump.stat().st_size

    def count_words(limit):
        monkeypatch.setattr(intake, "SMALL_HOME", limit)
        return pipeline.run(settings, Request(), "ngram_pass2", spark_if_small=False)

    with pytest.raises(SubsimError, match="JAVA_HOME"):
        count_words(size - 1)
    assert "ngram_pass2" in count_words(10 * size).done
