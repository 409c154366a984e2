import pytest

import subsim
from readers.browser import CHROMEDRIVER, CHROMIUM, Browser
from readers.toy import Toy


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
    if not (CHROMIUM and CHROMEDRIVER):
        pytest.skip("needs chromium and chromedriver on PATH")
    with Browser() as chromium:
        yield chromium
