"""Each page of `subsim explore`, used in headless Chromium."""

import httpx
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from browser import exploring
from toy import MARKUP, NAMES

PAGES = {
    "/": ".tiles",
    "/r/python": "#weekly-chart .point",
    f"/r/{MARKUP}": "#weekly-chart .point",
    f"/r/python/vs/{MARKUP}": "#weekly-chart .point",
    "/map": ".labels span",
    f"/map?focus={MARKUP}": ".labels span",
    "/releases": "#coverage-chart .point",
}


@pytest.fixture(scope="module")
def site(toy_output):
    with exploring(toy_output) as address:
        yield address


@pytest.fixture(autouse=True)
def stays_at_the_origin(browser, site):
    browser.get("about:blank")
    browser.requested(), browser.errors()
    yield
    outside = [url for url in browser.requested() if not url.startswith((f"{site}/", "data:"))]
    assert outside == []
    assert [error for error in browser.errors() if "404 (Not Found)" not in error] == []


def arrives(browser, url):
    browser.until(lambda: browser.current_url == url)


def test_search_forgives_and_works_from_the_keyboard(browser, site):
    browser.get(f"{site}/releases")
    ActionChains(browser).send_keys("/", "r/PYTH").perform()
    options = "[role=option] span:first-child"
    browser.until(lambda: browser.texts(options) == ["r/python", "r/learnpython"])
    ActionChains(browser).send_keys(Keys.DOWN, Keys.ENTER).perform()
    arrives(browser, f"{site}/r/learnpython")

    browser.one("#search").send_keys("sourdoguh")
    browser.until(lambda: browser.texts(options) == ["r/sourdough"])
    browser.one("[role=option]").click()
    arrives(browser, f"{site}/r/sourdough")


def test_an_absent_subreddit_says_why(browser, site):
    browser.get(site)
    browser.one("#search").send_keys("Tiny")
    browser.until(lambda: browser.texts("[role=option] .muted") == ["left out"])
    browser.one("#search").send_keys(Keys.ENTER)
    assert "it has 3 comments" in browser.one(".problem").text


def test_a_subreddits_page(browser, site, release):
    def neighbors(measure):
        return [f"r/{name}" for name in release.neighbors("python", measure)["neighbor"]]

    browser.get(f"{site}/r/Python")
    assert browser.texts("#neighbors .subreddit") == neighbors("blend")
    assert browser.texts("#sides .subreddit") == neighbors("term") + neighbors("author")
    assert browser.texts(".chips li") == list(
        release.table("top_terms", subreddit="python")["term"]
    )
    assert browser.texts("#cluster .label") == [f"code, {MARKUP}"]
    assert "25%" in browser.one("#neighbors").text

    browser.one(".barlayer .point")
    bars = browser.find_elements("css selector", ".barlayer .point path")
    fills = [bar.value_of_css_property("fill") for bar in bars]
    assert [fill == fills[0] for fill in fills] == list(release.weekly("python")["partial"])

    browser.find_element("link text", "Jaccard").click()
    arrives(browser, f"{site}/r/Python?measure=jaccard")
    assert browser.texts("#neighbors .subreddit") == neighbors("jaccard")


def test_adult_neighbours_appear_when_asked_for(browser, site):
    browser.get(f"{site}/r/baking")
    assert "1 adult subreddit hidden" in browser.one("#neighbors").text
    assert "afterdark" not in browser.page_source
    browser.one("#neighbors").find_element("link text", "Show adult subreddits").click()
    browser.until(lambda: "r/afterdark" in browser.texts("#neighbors .subreddit"))


def test_a_pairs_page(browser, site, toy):
    browser.get(f"{site}/r/python")
    browser.one("#compare").send_keys("r/Rust", Keys.ENTER)
    arrives(browser, f"{site}/r/python/vs/rust")
    shared = toy.authors["python"].keys() & toy.authors["rust"].keys()
    assert browser.one(".gauges strong").text == str(len(shared))
    assert set(browser.texts("td.term")) <= set(toy.terms["python"] & toy.terms["rust"])
    browser.one("#weekly-chart .point")
    assert browser.texts(".legendtext") == ["Terms", "Authors"]


def test_the_map_is_labelled_zooms_and_opens_a_point(browser, site):
    def span():
        low, high = browser.execute_script(
            "return document.getElementById('map').layout.xaxis.range"
        )
        return high - low

    browser.get(f"{site}/map")
    browser.until(
        lambda: {"food", "sport", f"code, {MARKUP}"} <= set(browser.texts(".labels span"))
    )
    drawn = browser.execute_script("return document.getElementById('map').data[0]")
    assert (drawn["type"], len(drawn["x"])) == ("scattergl", len(NAMES) - 1)
    assert len(set(drawn["marker"]["color"])) == 4
    whole = span()
    browser.one("#map").send_keys("+")
    browser.until(lambda: span() < 0.7 * whole)
    browser.one("[data-key='0']").click()
    browser.until(lambda: span() == pytest.approx(whole))

    browser.one("#locate").send_keys("hockey", Keys.ENTER)
    browser.until(
        lambda: "focus" in browser.current_url and "r/hockey" in browser.texts(".labels span")
    )
    assert browser.texts(".legend h2") == ["sport"]
    ActionChains(browser).move_to_element(browser.one("#map")).perform()
    assert "r/hockey" in browser.one(".hovertext").text
    ActionChains(browser).click().perform()
    arrives(browser, f"{site}/r/hockey")


def test_map_labels_follow_a_drag_and_a_scroll_and_hover_text_stays_text(browser, site):
    def place():
        script = "return document.querySelector('.labels .strong').getBoundingClientRect().x"
        return browser.execute_script(script)

    browser.get(f"{site}/map?focus={MARKUP}")
    browser.one(".labels span")
    start, canvas = place(), browser.one("#map")
    ActionChains(browser).move_to_element(canvas).perform()
    assert f"r/{MARKUP}" in browser.one(".hovertext").text
    ActionChains(browser).click_and_hold().move_by_offset(40, 0).move_by_offset(40, 0).perform()
    browser.until(lambda: place() == pytest.approx(start + 80, abs=2))
    ActionChains(browser).release().perform()
    ActionChains(browser).scroll_from_origin(ScrollOrigin(canvas, 0, 0), 0, -200).perform()
    browser.until(lambda: place() > start + 84)


def test_the_releases_page(browser, site, release):
    browser.get(f"{site}/releases")
    browser.one("#coverage-chart .point")
    assert browser.texts(".legendtext") == ["Complete", "Partial"]
    browser.one("#completeness-chart .point")
    assert len(browser.texts("#completeness-chart .point")) == 30  # one day has no estimate
    assert browser.texts("#quality li") == [MARKUP]
    assert release.id in browser.one("#cite blockquote").text


@pytest.mark.parametrize("path", PAGES)
def test_markup_stays_text_and_a_narrow_screen_does_not_scroll_sideways(browser, site, path):
    browser.resize(360, 740)
    try:
        browser.get(site + path)
        browser.one(PAGES[path])
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        browser.one("#search").send_keys("<img")
        browser.until(lambda: f"r/{MARKUP}" in browser.texts("[role=option] span"))
        assert browser.texts("img[onerror]") == []
    finally:
        browser.resize(1280, 900)


def test_another_host_name_is_refused(site):
    assert (
        httpx.get(site, headers={"Host": "elsewhere.example"}, trust_env=False).status_code == 400
    )
