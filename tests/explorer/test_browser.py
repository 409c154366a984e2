"""Each page of `subsim explore`, used in headless Chromium."""

import httpx
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from browser import Map, exploring
from toy import MARKUP

PAGES = {
    "/": ".tiles",
    "/r/python": "#weekly-chart .point",
    f"/r/{MARKUP}": "#weekly-chart .point",
    f"/r/python/vs/{MARKUP}": "#weekly-chart .point",
    "/map": ".labels a",
    f"/map?focus={MARKUP}": ".labels a",
    f"/about?q={MARKUP}": "#about",
    "/group?names=python,rust,cooking": "#next table",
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
    browser.until(lambda: browser.texts(options) == ["r/sourdough", "“sourdoguh”"])
    browser.one("[role=option]").click()
    arrives(browser, f"{site}/r/sourdough")


def test_an_absent_subreddit_says_why(browser, site):
    browser.get(site)
    browser.one("#search").send_keys("Tiny")
    browser.until(lambda: browser.texts("[role=option] .muted") == ["left out", "as a topic"])
    browser.one("#search").send_keys(Keys.ENTER)
    assert "it has 3 comments" in browser.one("#left-out").text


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


def test_the_map_zooms_by_key_and_finds_a_name_with_no_new_page(browser, site, release):
    page = Map(browser, f"{site}/map")
    assert {"food", "sport", f"code, {MARKUP}"} <= page.names("cluster")
    whole = page.view
    assert page.moved(lambda: browser.one("#map").send_keys("+"))[2] < 0.7 * whole[2]
    assert page.moved(browser.one("[data-key='0']").click) == whole

    browser.execute_script("window.stayed = true")
    page.moved(lambda: browser.one("#search").send_keys("r/Hockey", Keys.ENTER))
    assert page.heading == "r/hockey" and "focus=hockey" in browser.current_url
    assert browser.execute_script("return window.stayed")
    wanted = [name for name in release.neighbors("hockey").neighbor if name != "afterdark"]
    assert browser.texts("#neighbors div a") == [f"r/{name}" for name in wanted]
    assert browser.texts("#neighbors .reason")[0].startswith(f"Both say {MARKUP} sport, sport term")
    assert "focus=hockey" in browser.find_element("link text", "Permanent link").get_attribute(
        "href"
    )
    browser.find_element("link text", "Open its page").click()
    arrives(browser, f"{site}/r/hockey")


def test_map_labels_follow_a_drag_and_a_scroll_and_hover_text_stays_text(browser, site):
    page, canvas = Map(browser, f"{site}/map?focus={MARKUP}"), browser.one("#map")

    def place():
        return page.labels("chosen")[0]["left"]

    start = place()
    ActionChains(browser).move_to_element(canvas).perform()
    assert f"r/{MARKUP}" in browser.one(".tip").text
    ActionChains(browser).click_and_hold().move_by_offset(40, 0).move_by_offset(40, 0).perform()
    browser.until(lambda: place() == pytest.approx(start + 80, abs=2))
    ActionChains(browser).release().perform()
    ActionChains(browser).scroll_from_origin(ScrollOrigin(canvas, 0, 0), 0, -200).perform()
    browser.until(lambda: place() > start + 84)


def test_one_box_takes_a_topic_and_several_names(browser, site):
    browser.get(site)
    browser.one("#search").send_keys("cooking, hock")
    browser.until(lambda: browser.texts("[role=option] span:first-child") == ["r/hockey"])
    browser.one("#search").send_keys(Keys.ENTER)
    arrives(browser, f"{site}/group?names=cooking,hockey")
    browser.one("#search").send_keys("cooking")
    browser.with_text("as a topic").click()
    arrives(browser, f"{site}/about?q=cooking")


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


def test_the_neighbours_names_have_room_at_every_width(browser, site):
    browser.get(site + "/r/python")
    try:
        for width in range(500, 1400, 20):
            browser.resize(width, 900)
            assert browser.one("#neighbors td:has(.reason)").size["width"] >= 170, width
    finally:
        browser.resize(1280, 900)


def test_another_host_name_is_refused(site):
    assert (
        httpx.get(site, headers={"Host": "elsewhere.example"}, trust_env=False).status_code == 400
    )
