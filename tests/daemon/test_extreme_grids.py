"""Made probes at the ends of what a request may ask for: a right answer, or a refusal that says why."""

import pytest

from support.neighbours import SET, ask


def pixels(sides, shape=(1, 1), **stretch):
    steps = [[sides[0], 0, 0], [0, sides[1], 0]]
    return {"grid": {"origin": [0, 0, 0], "steps": steps, "shape": shape, "direction": [0, 0, 1], **stretch}}


AREA = {"mode": "sum", "sampling": "area", "profile": "cubic_spline", "max_distance": 10}


@pytest.mark.parametrize("side", [1e10, 1e70, 1e99])
def test_a_huge_pixel_holds_the_whole_mass(api, side):
    api.put("scene", [[0, 0, 5, 1]])
    assert ask(api, "rays", pixels([side, side]), **AREA)[0] * side**2 == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("side", [5e-324, 1e-160])
def test_a_tiny_pixel_is_a_ray(api, side):
    api.put("scene", [[0, 0, 5, 1]])
    ray = ask(api, "rays", pixels([side, side]), **{**AREA, "sampling": "centre"})
    assert ask(api, "rays", pixels([side, side]), **AREA) == pytest.approx(ray, rel=1e-6)
    api.put("scene", [[0, 0, 5, 0]])  # Its whole weight over that area is more than a double holds.
    api.refuses(400, "overflows", "POST", f"{SET}/rays", {**pixels([side, side]), **AREA})


def test_pixels_that_doubles_cannot_resolve_are_refused(api):
    api.put("scene", [[0, 0, 5, 1]])
    for side in (1e-3, 2e-7):  # The cubic spline's integral over a plane through its centre is 1.4.
        assert ask(api, "rays", pixels([side, 10]), **AREA) == pytest.approx([1.4 / 10], rel=1e-3)
    for sides in ([1e-30, 10], [10, 1e-30]):
        api.refuses(400, "grid.steps", "POST", f"{SET}/rays", {**pixels(sides), **AREA})
    api.refuses(400, "grid.shape", "POST", f"{SET}/rays", {**pixels([1, 1], [2**30, 2**30], count=1), **AREA})


def test_a_pixel_many_periods_wide_counts_against_max_wraps(api):
    api.put("scene", [[0.3, 0.4, 0.5, 0.1]], period=[1, 1, 1])
    assert ask(api, "rays", pixels([5, 5]), **AREA) == pytest.approx([10], rel=1e-4)
    for side in (100, 1e12, 1e99):
        problem = api.refuses(413, "pixel", "POST", f"{SET}/rays", {**pixels([side, side]), **AREA})
        assert problem["limit"] == "--max-wraps"


def test_the_log_counts_too_many_probes_as_many(api):
    api.put("scene", [[0, 0, 5, 1]])
    problem = api.refuses(413, "--max-probes", "POST", f"{SET}/points", {"surfaces": {"samples": 2**64 - 1}})
    assert api.call("GET", f"/v1/queries/{problem['query_id']}")["query_count"] == 2**63 - 1
