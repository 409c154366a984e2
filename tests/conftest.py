import os
from pathlib import Path

import pytest
from hypothesis import settings

from subsim.sample import write_sample

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("SUBSIM_TEST_DATA")):
        pytest.skip("SUBSIM_TEST_DATA does not name a folder of real dumps")
    return Path(folder)


@pytest.fixture(scope="session")
def sample_dumps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder)
    return folder


@pytest.fixture(scope="session")
def sample_output(tmp_path_factory, sample_dumps):
    from command import subsim

    home = tmp_path_factory.mktemp("sample-home")
    subsim("build", sample_dumps, "--home", home)
    return home / "published"
