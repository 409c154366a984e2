import copy
import functools
import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

import subsim
from corpus import Built
from homes import Home
from subsim.sample import write_sample
from toy import Toy

pytest_plugins = ["deployments"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL = pytest.StashKey()
# These files run first, so that neither worker is left to finish a long one alone.
LONGEST = ["schedule", "own_airflow", "compose", "install", "real_scores", "histories", "checks"]
SLOW_FIXTURES = {"operator", "browser", "real_data"}


def pytest_addoption(parser):
    parser.addoption(
        "--skip-suites",
        action="store_true",
        help="Run Great Expectations only in tests/quality.",
    )


@functools.cache
def remembering(validate):
    """Great Expectations is most of a tiny build's time, and many tests build the same tables."""
    results = {}

    def validate_once(suite, rows):
        content = rows.schema, rows.hash_rows().to_numpy().tobytes()
        key = repr((suite.name, list(map(vars, suite.expectations)), content))
        if key not in results:
            results[key] = validate(suite, rows)
        return copy.deepcopy(results[key])

    return validate_once


def pytest_runtest_setup(item):
    from subsim.quality import suites

    table_suite, validate = item.config.stash.setdefault(
        REAL, (suites.table_suite, suites.validate)
    )
    if item.config.getoption("skip_suites") and item.path.parent.name != "quality":
        suites.table_suite = lambda contract, _: suites.gx.ExpectationSuite(contract.name)
        suites.validate = lambda *_: ([], {})
    else:
        suites.table_suite, suites.validate = table_suite, remembering(validate)


def pytest_collection_finish():
    # Otherwise each garbage collection walks the millions of objects that imports have made.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    place = {f"test_{name}": number for number, name in enumerate(LONGEST)}
    items.sort(key=lambda item: place.get(item.path.stem, len(LONGEST)))
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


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
    """Built without Spark, so that tests with Spark have something independent to equal."""
    return Built(tmp_path_factory.mktemp("sample-home"), sample_dumps).settings.output


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home").filled()


@pytest.fixture(scope="session")
def toy():
    return Toy()


@pytest.fixture(scope="session")
def toy_output(toy, tmp_path_factory):
    output = tmp_path_factory.mktemp("toy")
    toy.publish(output)
    return output


@pytest.fixture(scope="session")
def release(toy_output):
    return subsim.open_release(toy_output)


@pytest.fixture(scope="module")
def browser():
    from browser import CHROMEDRIVER, CHROMIUM, Browser

    if not (CHROMIUM and CHROMEDRIVER):
        pytest.skip("needs chromium and chromedriver on PATH")
    with Browser() as chromium:
        yield chromium


@pytest.fixture(scope="session")
def real_histories(real_data, tmp_path_factory, worker_id):
    """In a home that the workers share, so the second finds it built."""
    folder = tmp_path_factory.getbasetemp()
    home = (folder if worker_id == "master" else folder.parent) / "histories"
    return Built(home, real_data / "histories", top_n=2000, weekly=False, matrices=[])
