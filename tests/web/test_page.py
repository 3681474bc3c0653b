"""The page's picture of spheres: what it shows, and how it is moved and picked."""

import numpy as np
import pytest
from playwright.sync_api import expect

from support import oracle
from support.daemon import wait_until
from support.page import RAYS, cells, changed_share, covered, look_now, picture, run_ray_line, total_shown
from support.scenes import cloud


def centre_and_size(page):
    """Of what the picture covers: its middle's row and column, and its area, in CSS pixels."""
    image = picture(page)
    pixel = page.locator("#picture").bounding_box()["width"] / image.shape[1]
    rows, columns = np.nonzero(covered(image))
    return (np.array([rows.mean(), columns.mean()]) + 0.5) * pixel, len(rows) * pixel**2


def place_of(page, row, column):
    box = page.locator("#picture").bounding_box()
    return {"x": box["x"] + column, "y": box["y"] + row}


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
    assert "end" in run_ray_line(page)[0]


def test_a_tilted_cell_is_shown_whole_and_once(show, page):
    """One sphere fills the cell, so the picture is its outline, which a tilt widens."""
    cell = [[1, 0, 0], [2, 1, 0], [0, 0, 0.5]]
    assert (
        changed_share(show("full", [[0, 0, 0, 3]], period=[1, 1, 0.5]), show("leaning", [[0, 0, 0, 3]], cell=cell))
        > 0.05
    )
    expect(page.locator("#facts")).to_contain_text("2, 1, 0")
    ball = np.array([[1.5, 0.5, 0.25, 0.15]])
    reference = show("inside", ball, cell=cell)
    assert 0 < covered(reference).mean() < 0.05
    assert changed_share(reference, show("shifted", ball + np.array([10, 4, -2, 0]), cell=cell)) < 0.002


def test_a_click_lists_the_hits_that_its_curl_line_gets(show, page, rng):
    spheres = cloud(rng, 500, 0.12)
    before = show("cloud", spheres)
    page.locator("#picture").click()
    ray, hits = run_ray_line(page)
    oracle.check_ray(spheres, np.arange(500), ray, hits)
    assert len(hits) > 3

    wanted = [[i + 1, h["id"], h["distance"], h["exit"], h["exit"] - h["distance"]] for i, h in enumerate(hits)]
    assert np.array(cells(page, "#hits"), float) == pytest.approx(np.array(wanted), rel=1e-4)
    starts = page.locator("#strip rect").evaluate_all("bars => bars.map((bar) => parseFloat(bar.getAttribute('x')))")
    length = np.linalg.norm(np.subtract(*ray.values()))
    assert starts == pytest.approx([100 * hit["distance"] / length for hit in hits])

    middle = tuple(np.array(before.shape[:2]) // 2)
    (red, _, blue, _), (lit_red, _, lit_blue, _) = before[middle], picture(page)[middle]
    assert red < blue
    assert lit_red > lit_blue, "the sphere under the pointer turns orange"


def test_a_drag_orbits_in_coarse_frames_and_casts_no_ray(show, page, rng):
    start = show("orbit", cloud(rng, 60, 0.15))
    canvas = page.locator("#picture")
    canvas.hover()
    page.mouse.down()
    with page.expect_request(RAYS) as first:
        page.mouse.move(canvas.bounding_box()["x"] + 20, 250, steps=5)
    page.mouse.up()
    assert np.prod(first.value.post_data_json["grid"]["shape"]) < covered(start).size / 4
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
    _, [hit] = run_ray_line(page)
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


def test_far_spheres_are_left_out_and_told_and_each_blank_has_its_own_reason(page, daemon, rng):
    page.goto(daemon.url)
    page.get_by_role("radio", name="Column map").check()
    for name, count, told in (("stray", 1000, "1 sphere lies"), ("strays", 8200, "Some spheres lie")):
        daemon.api.put(name, np.vstack([cloud(rng, count, 0.01), [0, 0, 1000, 0.03]]))
        page.goto(f"{daemon.url}/#{name}")
        expect(page.locator("#outside")).to_contain_text(f"{told} far from the rest, out to z = 1000.")
        assert covered(picture(page)).mean() > 0.03
        assert total_shown(page) == pytest.approx(count, rel=1e-4)
        page.get_by_label("Show all").check()
        picture(page)
        assert total_shown(page) == pytest.approx(count + 1, rel=1e-4)

    daemon.api.put("apart", [[0, 0, 0, 1], [0, 0, 9, 1]])
    page.goto(f"{daemon.url}/#apart")
    expect(page.locator("#set-name")).to_have_text("apart")
    page.get_by_label("Look along x").click()
    page.locator("#picture").hover()
    page.mouse.wheel(0, -600)
    for view in ("Column map", "Spheres"):
        page.get_by_role("radio", name=view).check()
        expect(page.locator("#placeholder")).to_contain_text("No sphere lies in this view")
    expect(page.locator("#outside")).to_be_hidden()
    for _ in range(2):
        page.locator("#picture").press("-")
    for _ in range(12):
        page.locator("#picture").press("Shift+ArrowDown")
    page.get_by_label("Cut away").fill("0.5")
    expect(page.locator("#placeholder")).to_contain_text("Cut away has removed")


def test_close_hits_are_told_apart_and_thickened_ones_are_marked(page, daemon):
    beside = [[0, 0, 0, 1], [0, 0, 1e-7, 1], [1.01, 0, -3, 1], [-1.01, 0, -3, 1]]
    daemon.api.put("close", beside)
    page.goto(f"{daemon.url}/#close")
    expect(page.locator("#picture")).not_to_have_attribute("width", "0")
    page.get_by_label("Look along z").click()
    page.get_by_label("Thicken").fill("1")
    page.locator("#picture").press("Enter")
    _, hits = run_ray_line(page)
    numbers, ids, distances, *_ = zip(*cells(page, "#hits"), strict=True)
    assert (numbers, ids) == (("1", "2", "3*", "4*"), tuple(str(hit["id"]) for hit in hits))
    assert float(distances[0]) < float(distances[1])
    expect(page.locator("#ray-thickened")).to_contain_text("thickened by")


def test_an_empty_set_says_so(page, daemon):
    daemon.api.put("nothing", [])
    page.goto(f"{daemon.url}/#nothing")
    expect(page.locator("#placeholder")).to_have_text("This set is empty.")


def test_two_fingers_zoom_and_pan_and_cast_no_ray(show, page):
    show("fingers", [[0, 0, 0, 1]])
    start, size = centre_and_size(page)
    touches = page.context.new_cdp_session(page)

    def touch(kind, *shifts):
        points = [{**place_of(page, *(start + shift)), "id": i} for i, shift in enumerate(shifts)]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch("touchStart", [0, -80], [0, 80])
    touch("touchMove", [-30, 0], [-30, 80])
    touch("touchEnd")
    page.evaluate("new Promise(requestAnimationFrame)")  # Moves are delivered with the next frame.
    middle, pinched = centre_and_size(page)
    assert middle - start == pytest.approx([-30, 40], abs=1.5)
    assert pinched / size == pytest.approx(1 / 4, rel=0.05)
    expect(page.locator("#ray")).to_be_hidden()


@pytest.mark.parametrize("view", ["Spheres", "Column map"])
def test_an_orbit_turns_about_what_was_zoomed_into(show, page, view):
    """A small sphere, far in front of the set's centre and to one side."""
    show("corners", [[0, 0, 0, 0], [1, 1, 1, 0], [0.8, 0.2, 0.9, 0.01]], weights=[0, 0, 1])
    page.get_by_role("radio", name=view).check()
    page.mouse.move(**place_of(page, *centre_and_size(page)[0]))
    with page.expect_response(lambda response: "term" in response.url):
        page.mouse.wheel(0, -1200)
    middle, size = centre_and_size(page)
    for key in ["ArrowLeft"] * 4 + ["ArrowUp"] * 2:
        page.locator("#picture").press(key)
    turned, turned_size = centre_and_size(page)
    assert np.linalg.norm(turned - middle) < np.sqrt(size / np.pi) / 2
    assert turned_size == pytest.approx(size, rel=0.1)


def test_bounds_far_from_the_origin_are_told_apart(show, page):
    show("remote", [[1e9 + 0.25, -123456.5, 0, 0.125]])
    for bounds in ("1000000000.125 to 1000000000.375", "-123456.625 to -123456.375", "-0.125 to 0.125"):
        expect(page.locator("#facts")).to_contain_text(bounds)


def test_notices_and_buttons_stay_in_sight_and_a_tap_moves_nothing(page, daemon, rng):
    for number in range(20):
        daemon.api.put(f"set-{number}", [], durable=False)
    page.set_viewport_size({"width": 1000, "height": 500})
    daemon.api.put("zeta", cloud(rng, 200, 0.2))
    page.goto(f"{daemon.url}/#zeta")
    expect(page.locator("#set-name")).to_have_text("zeta")
    daemon.api.call("PATCH", "/v1/sets/zeta", {"weights": [2] * 200})
    look_now(page)
    for part in ("#notice", "#open-generate", "#open-upload", "#sets [aria-current]"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.95)

    page.set_viewport_size({"width": 360, "height": 640})
    canvas = page.locator("#picture")
    for top in (60, -100):
        page.evaluate("top => scrollBy(0, top)", canvas.bounding_box()["y"] - top)
        expect(page.locator("#notice")).to_be_in_viewport(ratio=0.95)
        box = canvas.bounding_box()
        for x, is_on_spheres in ((180, True), (2, False)):
            page.touchscreen.tap(x, box["y"] + box["height"] / 2)
            expect(page.locator("#ray")).to_be_visible(visible=is_on_spheres)
            assert canvas.bounding_box() == box
    assert page.evaluate("document.documentElement.scrollWidth") == 360
