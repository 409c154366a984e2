"""The explorer as a plugin of the Airflow that `subsim up` runs."""

import json
import os
import re
import subprocess

import httpx
import pytest
from selenium.webdriver import Keys

from browser import SUBSIM
from subsim.explorer import data, pages
from subsim.explorer.app import ASSETS


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def airflow(home, toy_output):
    command = [SUBSIM, "up", "--home", home, "--output", toy_output, "--port", "0"]
    env = os.environ | {"AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "False"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            announced = next(line for line in server.stdout if "Airflow is up at" in line)
            yield re.search(r"http://[\w.]+:\d+", announced)[0]
        finally:
            server.terminate()
            server.communicate()


def test_anonymous_requests_get_nothing(airflow):
    names = {"typed": "python", "a": "python", "b": "rust", "fingerprint": "0"}
    paths = [route.path.format(**names) for route in (*pages.router.routes, *data.router.routes)]
    paths += [f"/static/{name}" for name in ASSETS] + ["/docs", "/openapi.json", "/r/tiny", "/x/y"]
    with httpx.Client(base_url=f"{airflow}/subsim", trust_env=False, timeout=60) as client:
        for path in paths:
            response = client.get(path)
            assert (response.status_code, list(response.json())) == (401, ["detail"]), path
        forged = client.get("/r/python", headers={"Cookie": "_token=forged"})
        assert forged.status_code in (401, 403)
        assert "python" not in forged.text


def test_a_logged_in_user_explores_inside_the_ui(airflow, home, browser, release):
    password = json.loads((home / "airflow" / "passwords.json").read_text())["admin"]
    browser.get(airflow)
    browser.one("input[name=username]").send_keys("admin")
    browser.one("input[name=password]").send_keys(password, Keys.ENTER)
    browser.one("a[href$='/plugin/subsim-explorer']").click()
    browser.switch_to.frame(browser.one("iframe"))

    browser.one("#search").send_keys("pyth")
    browser.until(lambda: browser.texts("[role=option] span:first-child")[:1] == ["r/python"])
    browser.one("#search").send_keys(Keys.ENTER)
    browser.one("#weekly-chart .point")
    wanted = [f"r/{name}" for name in release.neighbors("python")["neighbor"]]
    assert browser.texts("#neighbors .subreddit") == wanted
    browser.find_element("link text", "Map").click()
    browser.until(lambda: "sport" in browser.texts(".labels span"))
    ours = [url for url in browser.requested() if url.startswith("http")]
    assert [url for url in ours if not url.startswith(airflow)] == []
