"""A page in headless Chromium, on a real daemon."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.daemon import PATIENCE, Daemon
from support.page import picture


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on PATH"
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def daemon():
    with Daemon() as own:
        yield own


@pytest.fixture
def pixel_ratio():
    """Above 1, the page always ends on its finest frame of spheres, however slow the machine."""
    return 1.25


@pytest.fixture
def page(browser, pixel_ratio):
    """Fails the test on an uncaught error, a breach of the content policy, or a request to anywhere but loopback."""
    context = browser.new_context(
        viewport={"width": 1000, "height": 600}, device_scale_factor=pixel_ratio, has_touch=True
    )
    context.set_default_timeout(PATIENCE * 1000)
    tab, faults = context.new_page(), []
    tab.on("pageerror", faults.append)
    tab.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    tab.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield tab
    context.close()
    assert not faults


@pytest.fixture
def show(page, daemon):
    """Stores spheres, opens the page on them, and returns the finished picture."""

    def show_set(name, spheres, **more):
        daemon.api.put(name, spheres, **more)
        page.goto(f"{daemon.url}/#{name}")
        expect(page.locator("#set-name")).to_have_text(name)
        return picture(page)

    return show_set
