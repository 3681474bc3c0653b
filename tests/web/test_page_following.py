"""The page follows the daemon: one version of a set at a time, its absences, and its log."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from support.daemon import wait_until
from support.page import (
    MARKUP,
    RAYS,
    cells,
    changed_share,
    covered,
    fill_dialog,
    look_now,
    picture,
    pixels,
    run_ray_line,
)
from support.scenes import X_RAY

KEY, READ_KEY = "key-for-the-page-test", "key-that-only-reads"
BALL, PAIR = [[0, 0, 0, 1]], [[50, 50, 50, 1], [50, 50, 53, 1]]


@pytest.mark.parametrize("action", ["ArrowLeft", "Enter"])
def test_an_orbit_or_a_click_on_a_replaced_set_shows_the_new_one(show, page, daemon, action):
    show(f"swap-{action}", BALL)
    page.locator("#picture").click()
    expect(page.locator("#ray-summary")).to_have_text("1 hit")
    polls = []
    page.route(re.compile("/v1/sets$"), lambda route: polls.append(route), times=1)
    wait_until(lambda: page.title() and polls, "a poll")  # It is held, so it cannot tell the page.

    version = daemon.api.put(f"swap-{action}", PAIR)["version"]
    with page.expect_response(RAYS) as first:
        page.locator("#picture").press(action)
    assert first.value.status == 412
    expect(page.locator("#notice")).to_contain_text(f"has changed: this is version {version}.")
    expect(page.locator("#facts")).to_contain_text("49 to 54")
    expect(page.locator("#ray")).to_be_hidden()
    upper, lower = np.array_split(covered(picture(page)), 2)
    assert upper.sum() == pytest.approx(lower.sum(), rel=0.02)
    assert not upper[-1].any(), "there is a gap between the two spheres"


def test_changes_and_deletes_are_followed_unasked(show, page, daemon):
    daemon.api.put("another", BALL)
    show("live", BALL)
    page.locator("#picture").press("+")
    zoomed = picture(page)
    daemon.api.call("PATCH", "/v1/sets/live", {"spheres": [[0, 0, -5, 1]], "ids": [1], "channels": {"heat": [1]}})
    expect(page.locator("#notice")).to_contain_text("has changed")
    assert (covered(zoomed) != covered(picture(page))).mean() < 0.001, "a zoomed view stays where it was"
    assert page.locator("#channel option").all_text_contents() == ["weight", "heat"]

    daemon.api.call("DELETE", "/v1/sets/live")
    expect(page.locator("#notice")).to_contain_text("is gone")
    expect(page.locator("#placeholder")).to_have_text('There is no set named "live".')
    expect(page.locator("#details")).to_be_hidden()
    expect(page.locator("#picture")).to_have_attribute("width", "0")


def test_a_picture_stays_until_that_of_a_newer_version_is_whole(show, page, daemon):
    before = show("moving", BALL)
    held = []
    page.route(RAYS, lambda route: held.append(route))
    for overtaken in range(2):
        version = daemon.api.put("moving", PAIR)["version"]
        wanted = f'"{version}"'
        look_now(page)
        wait_until(lambda wanted=wanted: page.title() and held and held[-1].request.headers["if-match"] == wanted, "it")
        np.testing.assert_array_equal(pixels(page.locator("#picture")), before, f"overtaken {overtaken} times")
    page.unroute(RAYS)
    expect(page.locator("#trace-cost")).to_contain_text(f"Version {version} ")
    assert covered(pixels(page.locator("#picture"))).any()


def test_an_address_that_names_a_missing_set_shows_no_other(page, daemon):
    daemon.api.put("present", BALL)
    page.goto(f"{daemon.url}/#absent")
    expect(page.locator("#placeholder")).to_have_text('There is no set named "absent".')
    expect(page.locator("#details")).to_be_hidden()
    daemon.api.put("absent", BALL)
    expect(page.locator("#set-name")).to_have_text("absent")
    assert covered(picture(page)).any()


def test_the_banner_goes_when_a_daemon_is_back_and_its_set_is_read_anew(page, start_daemon, tmp_path):
    """The second daemon has other spheres under the same name, version, count and bounds."""
    corners = [[0, 0, 0, 1], [6, 6, 6, 1]]
    with start_daemon(db=tmp_path / "other.db") as other:
        other.api.put("twin", [*corners, [3, 3, 3, 3]])
    first = start_daemon()
    first.api.put("twin", [*corners, [3, 3, 3, 1]])
    page.goto(first.url)
    before = picture(page)
    first.stop()
    expect(page.locator("#problem")).to_contain_text("no answer")
    start_daemon("--listen", first.api.address, db=other.db)
    expect(page.locator("#notice")).to_contain_text("read anew")
    assert changed_share(before, picture(page)) > 1


def test_a_picture_that_a_busy_daemon_refused_is_drawn_later(show, page):
    show("patient", BALL)
    problem = {"code": "busy", "detail": "the queue is full"}
    page.route(RAYS, lambda route: route.fulfill(status=503, content_type="application/problem+json", json=problem))
    page.locator("#picture").press("+")
    expect(page.locator("#placeholder")).to_contain_text("the queue is full")
    page.unroute(RAYS)
    expect(page.locator("#placeholder")).to_be_hidden()
    assert covered(picture(page)).any()


def test_a_set_is_generated_and_deleted_behind_a_key(page, start_daemon):
    guarded = start_daemon("--api-key", KEY, "--read-key", READ_KEY)
    page.goto(guarded.url)
    expect(page.locator("#problem")).to_contain_text("needs a key")
    expect(page.get_by_label("API key")).to_be_focused()
    for key, where, text in (("wrong", "#problem", "does not accept"), (KEY, "#placeholder", "no sets yet")):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.locator(where)).to_contain_text(text)

    fill_dialog(page, "Generate", name="made", count="2000", greatest="0.1")
    expect(page.get_by_role("link", name="made")).to_contain_text("2,000")
    page.reload()
    expect(page.locator("#set-name")).to_have_text("made")
    page.locator("#picture").click()
    assert run_ray_line(page, RAYSPHERE_API_KEY=KEY)[1]
    assert KEY not in page.content() + page.url

    count_sets = """async (key) => {
      const { Client } = await import("/client/index.js");
      return Promise.all(["/", "./web/.."].map(async (path) => (await new Client(path, { key }).sets()).length));
    }"""
    assert page.evaluate(count_sets, KEY) == [1, 1], "a client's address may be relative to the page"

    expect(page.locator("#queries")).to_contain_text("curl")
    for key in ("", READ_KEY, KEY):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.locator("#sets li")).to_have_count(int(bool(key)))
        expect(page.get_by_text("Read-only key")).to_be_visible(visible=key == READ_KEY)
        expect(page.locator("#open-upload")).to_be_enabled(enabled=key != READ_KEY)
        if not key:
            expect(page.locator("#problem")).to_contain_text("needs a key")
            expect(page.locator("#picture")).to_have_attribute("width", "0")
            assert not re.search("made|curl|2,000", page.locator("body").inner_text())

    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#placeholder")).to_contain_text("no sets yet")
    expect(page.locator("#notice")).to_have_text("Deleted made.")


def test_the_log_shows_who_asked_and_hides_the_page_itself(page, start_daemon):
    own = start_daemon()
    own.api.put("logged", BALL)
    path = "/v1/sets/logged/rays"
    own.api.call("POST", path, {"rays": [X_RAY], "radius": 0.25}, {"X-Client-Name": MARKUP})
    page.goto(own.url)
    picture(page)
    polls = []
    page.route(re.compile("/v1/queries"), lambda route: polls.append(route), times=1)
    wait_until(lambda: page.title() and polls, "a poll of the log")
    page.evaluate("{ const now = performance.now.bind(performance); performance.now = () => now() + 3.6e6; }")
    with page.expect_response(re.compile("/v1/queries")):
        polls[0].continue_()  # To the page, this reply took an hour.
    own.api.send("POST", path, {"rays": [X_RAY], "limit": 0}, {"X-Client-Name": "ada"})

    def clients_become(*wanted):
        expect(page.locator("#queries td:nth-child(2)")).to_have_text(list(wanted))

    clients_become("ada", MARKUP)
    failed, good = cells(page, "#queries")
    assert (good[2:6], good[7:10]) == (["127.0.0.1", "logged", "1 ray", "hits"], ["radius=0.25", "200", "1"])
    assert failed[8] == "400 bad_input"
    expect(page.locator("#log img")).to_have_count(0)

    for label, text, wanted in (
        ("Client", MARKUP, [MARKUP]),
        ("Client", "AD", ["ada"]),
        ("Status", "400", ["ada"]),
        ("Set", "other", []),
        ("Min ms", "1e9", []),
        ("Since", "2201-01-01T00:00", []),
        ("Until", "2001-01-01T00:00", []),
    ):
        field = page.get_by_role("search").get_by_label(label)
        field.fill(text)
        clients_become(*wanted)
        expect(page.locator("#log-remark")).to_have_text("" if wanted else "No queries match.")
        field.fill("")
        clients_become("ada", MARKUP)
    page.get_by_label("The page's own").check()
    expect(page.locator("#queries")).to_contain_text("raysphere-page")
