"""Headless Chromium, and `subsim explore` as a process of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

SUBSIM = str(Path(sys.executable).with_name("subsim"))
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMEDRIVER = shutil.which("chromedriver")
FLAGS = (
    "--headless",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    # WebGL in software, so that the map is drawn as it is for users.
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
)


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = CHROMIUM
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        for flag in FLAGS:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        super().__init__(options, webdriver.ChromeService(CHROMEDRIVER))
        self.resize(1280, 900)

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def until(self, condition):
        return WebDriverWait(self, 30, poll_frequency=0.05).until(lambda _: condition())

    def one(self, selector):
        return self.until(lambda: self.find_element(By.CSS_SELECTOR, selector))

    def with_text(self, text, within="body"):
        path = f"//{within}//*[normalize-space(text())='{text}']"
        return self.until(lambda: self.find_element(By.XPATH, path))

    def texts(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent.trim())"
        )
        return self.execute_script(script, selector)

    def requested(self):
        """The URLs asked for since the last call."""
        events = [json.loads(entry["message"])["message"] for entry in self.get_log("performance")]
        sent = [e for e in events if e["method"] == "Network.requestWillBeSent"]
        return [event["params"]["request"]["url"] for event in sent]

    def errors(self):
        """Script errors and refused loads since the last call."""
        return [entry["message"] for entry in self.get_log("browser") if entry["level"] == "SEVERE"]


def answered(client, **query):
    """A weekly chart's data, asked for as the page asks: again while the weeks are indexed."""
    while (response := client.get("/api/weeks", params=query)).status_code == 202:
        pass
    return response.json()


@contextmanager
def exploring(output):
    """The address of the explorer of an output directory, with no final slash."""
    command = [SUBSIM, "explore", "--output", str(output), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.terminate()
