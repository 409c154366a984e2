"""Headless Chromium, and `subsim explore` as a process of its own."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from selenium import webdriver
from selenium.common import WebDriverException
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
    "--force-prefers-reduced-motion",  # so that the map does not fly from view to view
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
        """A question that is put while the page is being replaced fails, and is put again."""
        waiting = WebDriverWait(self, 30, 0.05, ignored_exceptions=[WebDriverException])
        return waiting.until(lambda _: condition())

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
    """A weekly chart's data."""
    return client.get("/api/weeks", params=query).json()


class Map:
    """The map page that a browser has open."""

    BOXES = """return [...document.querySelectorAll(".labels a")].map((label) => {
        const { left, top, right, bottom } = label.getBoundingClientRect();
        return { text: label.textContent, kind: label.className, left, top, right, bottom };
    })"""

    def __init__(self, browser, address):
        self.browser = browser
        browser.get("about:blank")
        browser.get(address)
        self.settle()

    def settle(self):
        """Wait until the address has the view, which it has once the map is still."""
        self.browser.until(
            lambda: "#" in self.browser.current_url and self.labels() and self.heading
        )
        return self.view

    @property
    def view(self):
        """Its middle across and down, and how much of the map it spans."""
        return [float(n) for n in self.browser.current_url.partition("#")[2].split("/")]

    def moved(self, action):
        before = self.view
        action()
        self.browser.until(lambda: "#" in self.browser.current_url and self.view != before)
        return self.view

    def labels(self, *kinds):
        """They are checked not to overlap."""
        boxes = self.browser.execute_script(self.BOXES)
        for a, b in itertools.combinations(boxes, 2):
            apart = a["right"] <= b["left"] or b["right"] <= a["left"]
            assert apart or a["bottom"] <= b["top"] or b["bottom"] <= a["top"], (a, b)
        return [box for box in boxes if not kinds or box["kind"] in kinds]

    def names(self, *kinds):
        return {box["text"] for box in self.labels(*kinds)}

    @property
    def heading(self):
        return "".join(self.browser.texts("#panel h1"))

    def _touch(self, kind, *places):
        points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(places)]
        self.browser.execute_cdp_cmd(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points}
        )

    def press(self, box, with_finger=False):
        x, y = (box["left"] + box["right"]) / 2, (box["top"] + box["bottom"]) / 2
        if with_finger:
            self._touch("touchStart", (x, y))
            return self._touch("touchEnd")
        for kind in ("mousePressed", "mouseReleased"):
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}
            self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def pinch(self, times):
        """Two fingers move apart, about the middle, and rest on the way."""
        area = self.browser.one("#map").rect
        x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
        for step, kind in enumerate(["touchStart", "touchMove", "touchMove"]):
            apart = 40 * times ** (step / 2)
            time.sleep(0.2 * (step == 2))
            self._touch(kind, (x - apart, y), (x + apart, y))
        self._touch("touchEnd")


@contextmanager
def serving(folder):
    """The address of a plain file server."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def exploring(output):
    """The address of the explorer of an output directory, with no final slash."""
    command = [SUBSIM, "explore", "--output", str(output), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.terminate()
