"""The page's column map: its colours, its readings, and the lines that give it."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from support.client import unpack
from support.daemon import ROOT
from support.page import covered, picture, pixels, run_line
from support.scenes import cloud

KEY = "key-for-the-map-test"


def open_map(page, channel="weight"):
    page.get_by_role("radio", name="Column map").check()
    page.locator("#channel").select_option(channel)
    return picture(page)


def run_python(page):
    names = {}
    exec(page.locator("#map-python").text_content(), names)
    names["client"].close()
    return names["image"]


def total_shown(page):
    return float(page.locator("#map-facts dd").last.text_content())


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
    row, column, value = re.fullmatch(r"image\[(\d+), (\d+)\] = (.*)", page.locator("#reading").text_content()).groups()
    assert float(value) == pytest.approx(image[int(row), int(column)], rel=1e-4)
    assert float(value) > 0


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
    expect(page.locator("#placeholder")).to_contain_text("0 everywhere")
    expect(page.locator("#legend")).to_be_hidden()
