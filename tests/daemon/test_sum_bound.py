"""Bundles keep the bound on sums where single precision is weakest. The reference is NumPy's, in float64."""

import numpy as np
import pytest

from support.client import SAFETENSORS
from support.neighbours import SET, ask
from support.oracle import kernel
from support.reference import KERNEL_ERROR, line_integrals, peak_terms

SIDE = 72
CHECKED = 400  # Probes, besides the one nearest to each centre.
PROFILES = ["uniform", "cubic_spline", "wendland_c6"]


def put(api, spheres, weights):
    api.binary("PUT", f"{SET}?durable=false", spheres=np.asarray(spheres, float), weights=np.asarray(weights, float))


def bundled_sums(api, kind, grid, **options):
    before = api.metrics()["raysphere_bundled_probes_total"]
    sums = ask(api, kind, {"grid": grid}, mode="sum", method="tree", **options)
    assert api.metrics()["raysphere_bundled_probes_total"] - before == len(sums)
    return sums


def check(api, rng, spheres, weights, profile, aim, corner=0.0, scale=1.0, **reach):
    """On a square of side `scale`, for rays along `aim`, which is a direction or an eye, or for points without one."""
    grid = {"origin": [corner] * 3, "steps": (np.eye(3)[:2] * scale / SIDE).tolist(), "shape": [SIDE, SIDE], **aim}
    kind = "rays" if aim else "points"
    put(api, spheres, weights)
    sums = bundled_sums(api, kind, grid, profile=profile, **reach)
    probes = api.call("POST", f"{SET}/{kind}", {"grid": grid, "mode": "probes"}, {"Accept": SAFETENSORS})
    origins = probes["origins" if aim else "points"]
    units = probes["directions"] / np.linalg.norm(probes["directions"], axis=1)[:, None] if aim else 0 * origins

    offsets = spheres[:, :3] - origins[:, None]
    approaches = np.einsum("psx,px->ps", offsets, units)
    impacts = np.linalg.norm((offsets - approaches[..., None] * units[:, None]) / scale, axis=2) * scale
    met = 0
    for probe in {*rng.choice(SIDE**2, CHECKED), *impacts.argmin(axis=0)}:
        hit = impacts[probe] <= spheres[:, 3]
        radii, impact, approach = spheres[hit, 3], impacts[probe, hit], approaches[probe, hit]
        half = np.sqrt(radii**2 - impact**2)
        start = np.maximum(-half, reach.get("min_distance", 0) - approach)
        end = np.maximum(np.minimum(half, reach.get("max_distance", np.inf) - approach), start)
        if profile == "uniform":
            terms = end - start if aim else np.ones_like(radii)
        else:
            terms = line_integrals(profile, impact, radii, start, end) if aim else kernel(profile, impact, radii)
        bound = KERNEL_ERROR * abs(weights[hit]) @ (peak_terms(kind, profile, radii) * (end > start if aim else 1))
        assert abs(sums[probe] - weights[hit] @ terms) <= bound, f"probe {probe}"
        met += terms.any()
    assert met > 50


ALONG_Z, SLANTED = {"direction": [0, 0, 1]}, {"direction": [0.1, -0.05, 1]}


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize(("corner", "scale"), [(0, 1), (1e7, 1), (3e24, 3e21), (0, 1e-8)])
def test_any_place_unit_and_weight(api, rng, profile, corner, scale):
    spheres = np.column_stack([rng.uniform(0, 1, (60, 2)), rng.uniform(0, 0.3, 60), 10 ** rng.uniform(-2, -0.7, 60)])
    spheres = spheres * scale + [corner, corner, corner, 0]
    weights = rng.choice([-1, 1], 60) * 10 ** rng.uniform(-30, 40, 60)
    eye = {"eye": [corner + scale * part for part in (0.5, 0.4, -3)]}
    for aim, start in ((ALONG_Z, 0), (SLANTED, 0), (eye, 3)):
        slab = {"min_distance": (start + 0.1) * scale, "max_distance": (start + 0.22) * scale}
        for reach in ({}, slab):
            check(api, rng, spheres, weights, profile, aim, corner, scale, **reach)
    check(api, rng, spheres, weights, profile, {}, corner, scale)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("aim", [ALONG_Z, SLANTED, {"eye": [0.3, 0.6, -2]}])
def test_spheres_far_smaller_than_a_bundle(api, rng, profile, aim):
    pixels = np.column_stack([rng.integers(SIDE, size=(100, 2)) / SIDE, np.zeros(100)])
    radii = 10 ** rng.uniform(-8, -2.5, (100, 1))
    ways = np.array(aim["direction"]) if "direction" in aim else (pixels - aim["eye"]) / 2
    centres = pixels + ways * rng.uniform(0.1, 1, (100, 1)) + radii * rng.uniform(-0.55, 0.55, (100, 3))
    check(api, rng, np.hstack([centres, radii]), np.ones(100), profile, aim)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("radius", [0.4, 30, 1e6])
def test_one_large_sphere_from_its_centre_to_its_rim(api, rng, profile, radius):
    for impact in (0, 0.5, 0.97, 1):
        sphere = np.array([[0.5 + impact * radius * 0.6, 0.5 + impact * radius * 0.8, radius, radius]])
        for reach in ({}, {"max_distance": 1.001 * radius}):
            check(api, rng, sphere, np.ones(1), profile, ALONG_Z, **reach)


def test_a_million_terms_in_one_pixel(api, rng):
    count = 1_000_000
    spheres = np.column_stack([np.full((count, 2), 0.501), rng.uniform(1, 2, count), np.full(count, 0.004)])
    put(api, spheres, np.full(count, 0.1))
    before = api.metrics()["raysphere_bundled_probes_total"]
    grid = {"origin": [0.501, 0.501, 0], "steps": (np.eye(3)[:2] / 5000).tolist(), "shape": [8, 16], **ALONG_Z}
    sums = ask(api, "rays", {"grid": grid}, mode="sum", profile="cubic_spline")
    assert sums[0] == pytest.approx(0.1 * count * 6 / np.pi / 0.004**2, rel=KERNEL_ERROR)
    [device] = [device for device in api.call("GET", "/v1/devices")["devices"] if device["selected"]]
    if device["type"] == "cpu":  # A GPU leaves so few rays to walk alone.
        assert api.metrics()["raysphere_bundled_probes_total"] - before == len(sums)
