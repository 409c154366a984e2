import pytest

from trust.homes import Home


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home").filled()
