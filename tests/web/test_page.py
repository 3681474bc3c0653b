"""The page in headless Chromium, against a real daemon."""

import base64
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from support import oracle
from support.daemon import PATIENCE, Daemon, environment, wait_until
from support.scenes import cloud

KEY = "key-for-the-page-test"
RAYS = re.compile("/rays")
MARKUP = "<img/src=x>"
READ_PIXELS = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return [canvas.height, canvas.width, btoa(Array.from(data, (byte) => String.fromCharCode(byte)).join(""))];
}"""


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
def page(browser):
    """Fails the test on an uncaught error, a breach of the content policy, or a request to anywhere but loopback."""
    # At this pixel ratio the page always ends on its finest frame, however slow the machine.
    context = browser.new_context(viewport={"width": 1000, "height": 520}, device_scale_factor=1.25)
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


def picture(page):
    """The finest frame, as rows of red, green, blue and alpha."""
    canvas = page.locator("#picture")
    expect(canvas).to_have_attribute("aria-busy", "false")
    expect(page.locator("#problem")).to_be_hidden()
    height, width, data = canvas.evaluate(READ_PIXELS)
    return np.frombuffer(base64.b64decode(data), np.uint8).reshape(height, width, 4).astype(int)


def covered(image):
    return image[..., 3] > 0


def changed_share(a, b):
    return (abs(a - b).max(axis=2) > 8).sum() / covered(a).sum()


def cells(page, body):
    return page.locator(f"{body} tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((c) => c.textContent))"
    )


def run_curl_line(page, **settings):
    """Returns the body that the page's curl line sends, and the hits that it gets."""
    expect(page.locator("#curl")).to_be_visible()
    line = page.locator("#curl").text_content()
    reply = subprocess.run(line, shell=True, env=environment(settings), capture_output=True, check=True).stdout
    return json.loads(re.search(r"-d '(.*)'", line)[1]), json.loads(reply)["results"][0]["hits"]


def fill_dialog(page, title, **fields):
    page.get_by_role("navigation").get_by_role("button", name=title).click()
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        field = dialog.locator(f"[name={name}]")
        (field.set_input_files if name == "file" else field.fill)(value)
    dialog.get_by_role("button", name=title, exact=True).click()
    return dialog


def file_of(name, text):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": text.encode()}


def test_a_sphere_is_a_centred_disc_lit_from_the_upper_left(show):
    image = show("ball", [[5, -3, 2, 2]])
    rows, columns = np.nonzero(covered(image))
    middle = (np.array(image.shape[:2]) - 1) / 2
    assert [rows.mean(), columns.mean()] == pytest.approx(middle, abs=0.5)
    radius = np.hypot(rows - middle[0], columns - middle[1]).max()
    assert len(rows) == pytest.approx(np.pi * radius**2, rel=0.01)
    assert np.all(np.unravel_index(image[..., :3].sum(axis=2).argmax(), image.shape[:2]) < middle)


def test_the_picture_is_the_same_at_any_scale_and_place(show, rng):
    spheres = cloud(rng, 60, 0.15)
    reference = show("unit", spheres)
    assert covered(reference).mean() > 0.05
    for name, moved in {
        "tiny": spheres * 1e-60,
        "huge": spheres * 8e99,
        "far": spheres + np.array([1e9, 0, 0, 0]),
    }.items():
        assert changed_share(reference, show(name, moved)) < 0.02, name


def test_a_sphere_may_reach_past_the_largest_coordinate(show):
    assert covered(show("edge", [[1e100, -1e100, 0, 1e100]])).mean() > 0.05


def test_a_periodic_cell_shows_the_images_of_its_spheres(show, page):
    on_a_face = np.array([[0, 0.5, 0.5, 0.3], [0.75, 0.5, 0.5, 0.01]])
    reference = show("wrapped", on_a_face, period=[1, 1, 1])
    left, right = np.array_split(covered(reference), 2, axis=1)
    assert min(left.mean(), right.mean()) > 0.02
    assert changed_share(reference, show("unwrapped", on_a_face + np.array([7, -2, 0, 0]), period=[1, 1, 1])) < 0.02
    page.locator("#picture").click()
    request, _ = run_curl_line(page)
    assert "end" in request["rays"][0]


def test_a_click_lists_the_hits_that_its_curl_line_gets(show, page, rng):
    spheres = cloud(rng, 500, 0.12)
    before = show("cloud", spheres)
    page.locator("#picture").click()
    request, hits = run_curl_line(page)
    oracle.check_ray(spheres, np.arange(500), request["rays"][0], hits)
    assert len(hits) > 3

    wanted = [[i + 1, h["id"], h["distance"], h["exit"], h["exit"] - h["distance"]] for i, h in enumerate(hits)]
    assert np.array(cells(page, "#hits"), float) == pytest.approx(np.array(wanted), rel=1e-4)
    starts = page.locator("#strip rect").evaluate_all("bars => bars.map((bar) => parseFloat(bar.getAttribute('x')))")
    length = np.linalg.norm(np.subtract(*request["rays"][0].values()))
    assert starts == pytest.approx([100 * hit["distance"] / length for hit in hits])

    middle = tuple(np.array(before.shape[:2]) // 2)
    (red, _, blue, _), (lit_red, _, lit_blue, _) = before[middle], picture(page)[middle]
    assert red < blue
    assert lit_red > lit_blue, "the sphere under the pointer turns orange"

    expect(page.locator("#queries tr").first).to_contain_text("1 ray")
    _, name, _, mode, _, hit_count, status, compute, total = cells(page, "#queries")[0]
    assert (name, mode, hit_count, status) == ("cloud", "hits", str(len(hits)), "200")
    assert float(compute) <= float(total)


def test_a_drag_orbits_in_coarse_frames_and_casts_no_ray(show, page, rng):
    start = show("orbit", cloud(rng, 60, 0.15))
    canvas = page.locator("#picture")
    canvas.hover()
    page.mouse.down()
    with page.expect_request(RAYS) as first:
        page.mouse.move(canvas.bounding_box()["x"] + 20, 200, steps=5)
    page.mouse.up()
    assert int(first.value.header_value("Content-Length")) < covered(start).size * 24 / 3
    assert "dtype=f32" in first.value.url
    assert changed_share(start, picture(page)) > 0.5
    expect(page.locator("#ray")).to_be_hidden()
    page.get_by_role("button", name="Reset").click()
    assert changed_share(start, picture(page)) == 0


def test_a_move_aborts_the_finer_frame_that_is_under_way(show, page):
    show("stale", [[0, 0, 0, 1]])
    canvas = page.locator("#picture")
    finest = canvas.get_attribute("width")
    held = []
    page.route(RAYS, lambda route: route.continue_() if canvas.get_attribute("width") == finest else held.append(route))
    canvas.press("ArrowLeft")
    wait_until(lambda: page.title() and held, "a request after the preview")  # Calling the page delivers its events.
    with page.expect_event("requestfailed") as failed:
        canvas.press("ArrowLeft")
    assert failed.value == held[0].request


def test_keys_zoom_pan_and_cast(show, page):
    start = covered(show("keys", [[0, 0, 0, 1]]))
    canvas = page.locator("#picture")
    canvas.press("+")
    assert covered(picture(page)).sum() / start.sum() == pytest.approx(1.3**2, rel=0.02)
    canvas.press("Enter")
    _, [hit] = run_curl_line(page)
    assert hit["exit"] - hit["distance"] == pytest.approx(2, rel=1e-3)
    canvas.press("Shift+ArrowRight")
    assert np.nonzero(covered(picture(page)))[1].mean() > start.shape[1] / 2 + 5


def test_thickening_shows_points_and_cutting_removes_the_top(show, page):
    assert not covered(show("dust", [[0, 0, 0, 0], [1, 1, 1, 0]])).any()
    expect(page.locator("#placeholder")).to_contain_text("Thicken")
    page.get_by_label("Thicken").fill("1")
    upper, lower = np.array_split(covered(picture(page)), 2)
    assert upper.any()
    assert lower.any()
    page.get_by_label("Cut away").fill("0.5")
    upper, lower = np.array_split(covered(picture(page)), 2)
    assert not upper.any()
    assert lower.any()


def test_an_empty_set_says_so(page, daemon):
    daemon.api.put("nothing", [])
    page.goto(f"{daemon.url}/#nothing")
    expect(page.locator("#placeholder")).to_have_text("This set is empty.")


def test_a_set_is_generated_and_deleted_behind_a_key(page, start_daemon):
    guarded = start_daemon("--api-key", KEY)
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
    assert run_curl_line(page, RAYSPHERE_API_KEY=KEY)[1]
    assert KEY not in page.content() + page.url

    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#placeholder")).to_contain_text("no sets yet")


def test_files_upload_and_replace_only_with_consent(page, daemon):
    def stored():
        return daemon.api.call("GET", "/v1/sets/my-bed/spheres")["spheres"]

    page.goto(daemon.url)
    fill_dialog(page, "Upload", file=file_of("my bed.csv", "\ufeffRun 3\r\nX;Y;Z;Diameter\r\n1,5;2;3;1\r\n"))
    expect(page.locator("#notice")).to_have_text("Loaded 1 sphere into my-bed, after skipping 1 title line.")
    assert stored() == [[1.5, 2, 3, 0.5]]

    page.once("dialog", lambda question: question.dismiss())
    with page.expect_event("dialog"):
        dialog = fill_dialog(page, "Upload", file=file_of("my bed.JSON", '{"spheres":[[0,0,0,1],[1,1,1,1]]}'))
    expect(dialog.get_by_role("button", name="Upload", exact=True)).to_be_enabled()
    assert stored() == [[1.5, 2, 3, 0.5]]
    page.once("dialog", lambda question: question.accept())
    dialog.get_by_role("button", name="Upload", exact=True).click()
    expect(page.locator("#notice")).to_have_text("Loaded 2 spheres into my-bed.")

    fill_dialog(page, "Upload", file=file_of("atoms", "C 1 2 3 0.5\n"), columns="_, x, y, z, r", period="4 4 0")
    expect(page.locator("#facts")).to_contain_text("4, 4, 0")


def test_a_refusal_shows_the_users_text_as_text(page, daemon):
    page.goto(daemon.url)
    dialog = fill_dialog(page, "Upload", file=file_of("bad.csv", f"x,y,z,r\n1,2,3,4\n1,{MARKUP},3,4\n"))
    expect(dialog.get_by_role("alert")).to_contain_text("line 3")
    expect(dialog.get_by_role("alert")).to_contain_text(MARKUP)
    expect(dialog.locator("img")).to_have_count(0)
