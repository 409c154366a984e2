"""The map of real comments, on a desktop and on a phone."""

import random
from functools import partial

import pytest

import subsim
from browser import Map, exploring


@pytest.fixture(scope="module")
def site(real_histories):
    with exploring(real_histories.settings.output) as address:
        yield address


@pytest.fixture(scope="module")
def clusters(real_histories):
    release = subsim.open_release(real_histories.release.path)
    members = release.table("clusters").dropna(subset="cluster")
    return members[~members.subreddit.isin(release.adults)]


@pytest.fixture(params=["desktop", "phone"])
def is_phone(request, browser):
    phone = request.param == "phone"
    browser.switch_to.new_window(
        "tab"
    )  # after a pinch, Chromium sends a tab's next page no touches
    browser.resize(*((390, 800, 2) if phone else (1280, 800)))
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    yield phone
    assert browser.errors() == []


def test_regions_then_communities_then_subreddits_are_named_as_a_pinch_zooms(
    browser, site, is_phone
):
    page = Map(browser, f"{site}/map")
    area = browser.one(".atlas").rect
    assert (area["width"], area["y"] + area["height"]) == pytest.approx(
        (390 if is_phone else 1280, 800), abs=1
    )
    assert len(page.labels("cluster")) >= 10 and not page.labels("plain")
    seen = ["cluster"]
    while "plain" not in seen:
        span = page.view[2]
        assert page.moved(lambda: page.pinch(1.5))[2] == pytest.approx(span / 1.5, rel=0.02)
        seen += sorted({box["kind"] for box in page.labels()} - set(seen), reverse=True)
    assert seen == ["cluster", "community", "plain"]


@pytest.mark.parametrize(
    ("start", "kinds"),
    [("/map", ["cluster"]), ("/map?focus=learnprogramming", ["marked", "faint"])],
    ids=["clusters", "subreddits"],
)
def test_a_label_opens_what_it_names_and_back_returns_to_the_view(
    browser, site, is_phone, start, kinds
):
    page = Map(browser, site + start)
    view, shown = page.view, (page.heading, page.names(*kinds))
    for text in random.Random(0).sample(sorted(shown[1]), 6):
        label = next(box for box in page.labels(*kinds) if box["text"] == text)
        page.moved(partial(page.press, label, with_finger=is_phone))
        if label["kind"] == "cluster":
            assert page.heading.startswith(text) and "cluster=" in browser.current_url
        else:
            assert page.heading == f"r/{text}"
        browser.back()
        browser.until(lambda: (page.heading, page.names(*kinds)) == shown)
        assert page.view == pytest.approx(view, abs=1e-6)


def test_every_cluster_names_its_members(browser, site, clusters, is_phone):
    page = Map(browser, f"{site}/map")
    links = browser.execute_script(
        "return [...document.querySelectorAll('#panel li a')].map(a => a.search)"
    )
    assert len(links) >= clusters.cluster.nunique() - 1 >= 20
    for link in links:
        page.moved(browser.one(f"#panel a[href$='{link}']").click)
        members = set(clusters[clusters.cluster == int(link.split("=")[1])].subreddit)
        assert {name[2:] for name in browser.texts("#members a")} == members
        assert page.names("marked") <= members and len(page.names("marked")) >= min(
            5, len(members) - 1
        )
        page.moved(browser.one("#panel .back a").click)


def test_a_chosen_subreddits_neighbours_are_named_with_their_reasons(browser, site, is_phone):
    page = Map(browser, f"{site}/map?focus=r/NBA")
    neighbors = {name[2:] for name in browser.texts("#neighbors div a")}
    assert page.names("chosen") == {"nba"} and len(page.names("marked") & neighbors) >= 9
    assert all(browser.texts("#neighbors .reason"))
    names = page.names()
    assert Map(browser, browser.current_url).names() == names
