"""The page's column map: its colours, its readings, and the lines that give it."""

import io
import itertools
import json
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from support.client import unpack
from support.daemon import ROOT
from support.page import covered, look_now, picture, pixels, run_line, total_shown
from support.scenes import cloud

KEY = "key-for-the-map-test"


def open_map(page, channel="weight", view="Column map"):
    page.get_by_role("radio", name=view).check()
    page.locator("#channel").select_option(channel)
    return picture(page)


def run_python(page):
    names = {}
    exec(page.locator("#map-python").text_content(), names)
    names["client"].close()
    return names["image"]


def reading(page):
    """The place and value that the page reads out."""
    row, column, value = re.fullmatch(r"image\[(\d+), (\d+)\] = (.*)", page.locator("#reading").text_content()).groups()
    return (int(row), int(column)), float(value)


def ticks(page):
    return page.locator("#ticks span").all_text_contents()


def test_the_lines_give_the_map_that_is_shown(page, start_daemon, rng, tmp_path, monkeypatch):
    guarded = start_daemon("--api-key", KEY)
    guarded.api.headers = {"Authorization": f"Bearer {KEY}"}
    mass = rng.uniform(1, 2, 200) * 1e30
    guarded.api.put("gas", cloud(rng, 200, 0.1) * 1e20, channels={"mass": mass.tolist()})
    monkeypatch.setenv("RAYSPHERE_API_KEY", KEY)
    page.goto(guarded.url)
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    open_map(page, "mass")
    page.get_by_label("Kernel").select_option("wendland_c4")
    page.locator("#picture").press("ArrowUp")
    picture(page)
    assert KEY not in page.content()

    image = run_python(page)
    body, _ = run_line(page.locator("#map-curl"), tmp_path, RAYSPHERE_API_KEY=KEY)
    assert (body["profile"], body["sampling"]) == ("wendland_c4", "area")
    fetched = unpack((tmp_path / "map.safetensors").read_bytes())["sum"]
    np.testing.assert_allclose(fetched.reshape(body["grid"]["shape"]), image, atol=1e-10 * image.max())
    assert image.sum() * np.linalg.norm(body["grid"]["steps"], axis=1).prod() == pytest.approx(mass.sum(), rel=1e-4)
    assert total_shown(page) == pytest.approx(mass.sum(), rel=2e-4)

    page.locator("#picture").hover(position={"x": 180, "y": 130})
    place, value = reading(page)
    assert value == pytest.approx(image[place], rel=1e-4)
    assert value > 0


@pytest.mark.parametrize("pixel_ratio", [1])
def test_each_pixel_of_the_map_is_painted_and_read_out_where_it_is(page, daemon):
    daemon.api.put("lattice", [[i, j, 0, 1e-4] for i in range(5) for j in range(5)])
    page.goto(f"{daemon.url}/#lattice")
    page.get_by_role("radio", name="Column map").check()
    canvas = page.locator("#picture")
    for width, height in ((1366, 768), (1440, 900), (411, 731)):
        page.set_viewport_size({"width": width, "height": height})
        canvas.scroll_into_view_if_needed()
        expect(canvas).to_have_attribute("height", str(canvas.evaluate("canvas => canvas.clientHeight")))
        painted, image = np.argwhere(covered(picture(page))), run_python(page)
        marks = np.argwhere(image)
        assert len(np.unique(np.round(4 * marks / image.shape), axis=0)) == 25
        np.testing.assert_array_equal(painted - painted[0], marks - marks[0])

        # A value is read out exactly where a mark is seen on the display.
        screen, box = np.asarray(Image.open(io.BytesIO(page.screenshot()))), canvas.bounding_box()
        mark = painted[abs(marks / image.shape - 0.75).sum(axis=1).argmin()]
        row, column = (mark + 0.5 + [box["y"], box["x"]]).astype(int)
        lit = []
        for y, x in itertools.product(range(row - 1, row + 2), range(column - 1, column + 2)):
            page.mouse.move(x, y)
            place, value = reading(page)
            lit.append(screen[y, x, 0] > 50)
            assert value == pytest.approx(image[place], rel=1e-4)
            assert (value > 0) == lit[-1]
        assert any(lit)


def test_a_slice_is_given_by_its_lines_and_a_lost_channel_is_told(page, daemon, tmp_path):
    """Two balls lie in the plane z = 0, and two above and below it."""
    spheres = [[0, 0, 0, 1], [2, 0, 0, 1], [0, 0, 9, 1], [0, 0, -9, 1]]
    heat = {"heat": [-1.2345e-100, 2.3456e-100, 5e-100, 0]}
    daemon.api.put("layers", spheres, channels=heat)
    page.goto(f"{daemon.url}/#layers")
    shown = open_map(page, "heat", "Slice")
    image = run_python(page)
    assert [image.min(), image.max()] == pytest.approx(np.multiply(heat["heat"][:2], 8 / np.pi), rel=0.01, abs=0)
    assert covered(shown).sum() == np.count_nonzero(image)
    body, _ = run_line(page.locator("#map-curl"), tmp_path)
    fetched = unpack((tmp_path / "map.safetensors").read_bytes())["sum"]
    np.testing.assert_allclose(fetched.reshape(body["grid"]["shape"]), image, atol=1e-6 * image.max())

    labels = page.locator("#ticks span").evaluate_all("""spans => spans.map((span) => {
      const text = new Range();
      text.selectNodeContents(span);
      return [text.getBoundingClientRect().left, text.getBoundingClientRect().right];
    })""")
    assert len(labels) > 1
    assert np.all(np.diff(np.ravel(labels)) > 4), "the legend's labels stand apart"

    page.get_by_label("Depth").fill("0.5")
    expect(page.locator("#placeholder")).to_contain_text("No pixel of this slice")
    page.get_by_label("Depth").fill("-0.9")
    picture(page)
    assert run_python(page).max() == pytest.approx(5e-100 * 8 / np.pi, rel=0.01, abs=0)

    for change, remark, peak in (
        ({"drop_channels": ["heat"]}, "This set has no channel heat, so the map shows the weight.", 1),
        ({"channels": heat}, "", 5e-100),
    ):
        daemon.api.call("PATCH", "/v1/sets/layers", change)
        look_now(page)
        expect(page.locator("#stand-in")).to_have_text(remark)
        picture(page)
        assert run_python(page).max() == pytest.approx(peak * 8 / np.pi, rel=0.01, abs=0)


def test_light_is_dimmed_by_what_lies_in_front_and_given_by_its_lines(show, page, tmp_path):
    """Two small stars lie on either side of a wide cloud, whose optical depth is 0.5 near its middle."""
    spheres = [[-0.001, 0, 2, 1e-6], [0.001, 0, -2, 1e-6], [0, 0, 0, 1]]
    channels = {"light": [3, 5, 0], "dust": [0, 0, 0.5 * np.pi / 6], "charge": [0, 0, -1]}
    page.set_viewport_size({"width": 360, "height": 400})
    show("cloud", spheres, channels=channels)
    page.get_by_role("radio", name="Light").check()
    page.locator("#absorption").select_option("dust")
    page.locator("#channel").select_option("light")
    page.get_by_label("Look along z").click()
    shown, image = picture(page), run_python(page)
    assert covered(shown).sum() == np.count_nonzero(image)
    body, _ = run_line(page.locator("#map-curl"), tmp_path)
    fetched = unpack((tmp_path / "map.safetensors").read_bytes())["intensity"]
    np.testing.assert_allclose(fetched.reshape(image.shape), image, rtol=0.04)
    total = image.sum() * np.linalg.norm(body["grid"]["steps"], axis=1).prod()
    assert total == pytest.approx(3 + 5 * np.exp(-0.5), rel=0.02)

    page.locator("#absorption").select_option("charge")
    expect(page.locator("#placeholder")).to_contain_text("absorption names charge")


def test_the_legend_turns_colours_back_into_values(show, page):
    """Two discs whose peaks are a factor of 100 apart, the brighter at the upper left."""
    show("discs", [[0, 3, 0, 1], [3, 0, 0, 1]], weights=[100, 1], channels={"charge": [100, -1]})
    for channel, sign in (("weight", 1), ("charge", -1)):
        shown = open_map(page, channel)
        legend = pixels(page.locator("#legend canvas"))[0]
        labels = np.array([float(tick.lstrip("±")) for tick in ticks(page)])
        assert labels[-1] == pytest.approx(100 * 6 / np.pi, rel=0.01)
        assert np.sign(labels[0]) == sign

        rows, columns = np.nonzero(covered(shown))
        for share, peak in ((0.2, 100), (0.8, sign)):
            colour = shown[round(rows.min() + share * np.ptp(rows)), round(columns.min() + share * np.ptp(columns))]
            place = abs(legend - colour).sum(axis=1).argmin() / (len(legend) - 1)
            magnitude = np.exp(np.interp(place, np.linspace(0, 1, len(labels)), np.log(abs(labels))))
            assert magnitude == pytest.approx(abs(peak) * 6 / np.pi, rel=0.15)
            assert (place < 0.5 and sign < 0) == (peak < 0)


def test_a_periodic_map_holds_one_cell_along_an_axis_and_says_when_it_does_not(show, page, rng):
    show("box", cloud(rng, 50, 0.2) * [2, 1, 3, 1], period=[2, 1, 3])
    open_map(page)
    for axis in "xyz":
        page.get_by_label(f"Look along {axis}").click()
        picture(page)
        assert total_shown(page) == pytest.approx(50, rel=2e-4)
        expect(page.locator("#map-repeats")).to_be_hidden()
    page.locator("#picture").press("ArrowUp")
    expect(page.locator("#map-repeats")).to_be_visible()

    kernels = json.loads((ROOT / "schema/openapi.json").read_text())["components"]["schemas"]["Profile"]["enum"]
    assert page.locator("#kernel option").all_text_contents() == kernels


def test_spheres_far_smaller_than_a_pixel_keep_their_mass(show, page):
    show("specks", [[0, 0, 0, 1e-9], [1, 1, 1, 1e-9]], channels={"none": [0, 0]})
    assert covered(open_map(page)).any()
    assert total_shown(page) == pytest.approx(2, rel=2e-4)
    assert not covered(open_map(page, "none")).any()
    expect(page.locator("#placeholder")).to_contain_text("0 everywhere, as the spheres' none is 0")
    expect(page.locator("#legend")).to_be_hidden()
