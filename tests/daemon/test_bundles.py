"""Neighbouring probes share a walk, and get what each would get alone."""

import numpy as np
import pytest

from support.neighbours import SET, SIDE, ask, pencil, share_in_bundles, sheet
from support.scenes import cloud

PENCILS = ["map", "slanted", "stars", "camera", "near plane", "sky", "to an observer"]
SPLINE = {"mode": "sum", "profile": "cubic_spline"}
MODES = [SPLINE, {"mode": "sum"}, {"mode": "count"}, {"mode": "any"}]
ALONG_Z = np.array([[0, 0, 1.0]])


def upload(api, rng, spheres, period="0,0,0", **columns):
    columns = {"weights": rng.uniform(0.5, 2, len(spheres)), **columns}
    api.binary("PUT", f"{SET}?durable=false&period={period}", spheres=np.array(spheres, float), **columns)


def map_rays(origins):
    return {"origins": origins, "directions": ALONG_Z}


@pytest.mark.parametrize("period", ["0,0,0", "1,1,1", "0,0.9,1"])
@pytest.mark.parametrize("name", PENCILS)
def test_rays_in_any_order_find_their_neighbours(api, rng, name, period):
    upload(api, rng, cloud(rng, 300, 0.25), period)
    reach = {} if period == "0,0,0" else {"max_distance": 0.6 if name == "sky" else 2.25}
    for options in MODES:
        assert share_in_bundles(api, "rays", pencil(name, rng), **options, **reach) > 0.8


@pytest.mark.parametrize("period", ["0,0,0", "1,1,1"])
def test_made_probes_and_points_share_walks(api, rng, period):
    upload(api, rng, cloud(rng, 200, 0.15), period)
    image = {"origin": [0.42, 0.45, -0.1], "steps": [[0.0003, 0.002, 0], [0.003, 0, 0.0001]], "shape": [75, 61]}
    block = {"origin": [0.4, 0.9, 0.3], "steps": [[0.01, 0, 0], [0, 0.012, 0.001], [0, 0, 0.02]], "shape": [19, 18, 17]}
    sources = [
        ("rays", {"grid": {**image, "direction": [0.1, 0, 1], "first": 37}, "max_distance": 1.5}),
        ("rays", {"grid": {**image, "eye": [0.5, 0.5, -1]}, "min_distance": 1.2, "max_distance": 2}),
        ("points", {"grid": {**block, "first": 401}}),
        ("points", {"surfaces": {"samples": 50, "offset": 0.01}, "radius": 0.01}),
        ("points", {"points": rng.uniform(0.3, 0.7, (5000, 3))}),
    ]
    for kind, probes in sources:
        for options in MODES:
            assert share_in_bundles(api, kind, probes, **options) > 0.5


@pytest.mark.parametrize("profile", ["top_hat", "quintic_spline", "wendland_c6"])
@pytest.mark.parametrize("channel_count", [2, 4, 6])
def test_channels(api, rng, profile, channel_count):
    channels = {f"channels.c{k}": rng.normal(size=200) for k in range(channel_count - 1)}
    upload(api, rng, cloud(rng, 200, 0.2), **channels)
    options = {"mode": "sum", "profile": profile, "channels": ["weight", *(name[9:] for name in channels)]}
    assert share_in_bundles(api, "rays", pencil("stars", rng), **options) > 0.8
    assert share_in_bundles(api, "points", {"points": sheet() + 0.5 * ALONG_Z}, **options) > 0.8


@pytest.mark.parametrize("profile", ["top_hat", "cubic_spline", "quintic_spline", "wendland_c4"])
@pytest.mark.parametrize("thickness", [0.01, 0.5])
def test_slabs_clip_chords_at_neither_one_or_both_ends(api, rng, profile, thickness):
    upload(api, rng, np.vstack([cloud(rng, 200, 0.2), [0.5, 0.5, 0.25, 0.1]]))
    rays = {**map_rays(sheet()), "max_distance": np.full(SIDE**2, 0.25 + thickness)}
    rays["min_distance"] = np.full(SIDE**2, 0.25)
    assert share_in_bundles(api, "rays", rays, mode="sum", profile=profile) > 0.8


@pytest.mark.parametrize("period", ["0,0,0", "1,1,1"])
@pytest.mark.parametrize("name", ["map", "stars", "camera"])
def test_bins(api, rng, name, period):
    upload(api, rng, cloud(rng, 100, 0.2), period, **{"channels.heat": rng.normal(size=100)})
    uneven = {"edges": [0, 0.1, 1.2, 1.2001, 1.5, 3], "inside": "skip", "min_distance": 0.05}
    for options in (
        {**SPLINE, "bins": 19},
        {**SPLINE, **uneven, "channels": ["heat", "weight"]},
        {"mode": "sum", "bins": 1},
    ):
        assert share_in_bundles(api, "rays", pencil(name, rng), max_distance=2.25, **options) > 0.8


@pytest.mark.parametrize("period", ["0,0,0", "1,1,1"])
def test_filters_and_thick_rays(api, rng, period):
    ids, layers = rng.permutation(900)[:150] + 2**40, rng.integers(1, 8, 150).astype(np.uint32)
    upload(api, rng, cloud(rng, 150, 0.3), period, ids=ids, layers=layers)
    rays = {**pencil("stars", rng), "exclude": rng.choice(ids, SIDE**2), "max_distance": rng.uniform(0, 2, SIDE**2)}
    rays["min_distance"] = rng.uniform(0, 0.3, SIDE**2)
    for filters in ({}, {"layers": 5}, {"inside": "skip"}, {"radius": 0.125, "layers": 2, "inside": "skip"}):
        for options in MODES:
            assert share_in_bundles(api, "rays", rays, **options, **filters) > 0.8


def test_tangents_and_ends_on_surfaces(api, rng):
    """All lengths are multiples of 1/512, so that many rays touch a sphere, or begin or end on one."""
    spheres = np.column_stack([rng.integers(224, 296, (200, 3)), rng.choice([0, 5, 13, 25], 200)]) / 512
    upload(api, rng, spheres)
    starts = sheet() + ALONG_Z * rng.integers(224, 296, (SIDE**2, 1)) / 512
    rays = {**map_rays(starts), "max_distance": rng.integers(0, 40, SIDE**2) / 512}
    for options in MODES:
        assert share_in_bundles(api, "rays", rays, **options) > 0.8
        assert share_in_bundles(api, "rays", rays, inside="skip", **options) > 0.8
    gaps = np.linalg.norm(sheet()[:, None, :2] - spheres[:, :2], axis=2) - spheres[:, 3]
    assert (gaps == 0).sum() > 1000
    np.testing.assert_array_equal(ask(api, "rays", map_rays(sheet()), mode="count"), (gaps <= 0).sum(axis=1))


@pytest.mark.parametrize(("scale", "distance"), [(1e-70, 0), (1e70, 0), (1, 1e9), (1e-9, 1)])
def test_any_scale_and_place(api, rng, scale, distance):
    upload(api, rng, cloud(rng, 200, 0.2) * scale + [distance, distance, 0, 0])
    for name in ("stars", "camera"):
        rays = pencil(name, rng)
        rays["origins"] = rays["origins"] * scale + [distance, distance, 0]
        for options in MODES:
            assert share_in_bundles(api, "rays", rays, **options) > 0.8


def test_tiny_huge_nested_and_distant_spheres_together(api, rng):
    on_rays = np.column_stack([rng.choice(sheet(), 20) + 0.5 * ALONG_Z, 10.0 ** rng.uniform(-90, -5, 20)])
    droplets = [cloud(rng, 40, 0.3) * 1e-8 + [*place[:2], 0.25, 0] for place in rng.choice(sheet(), 3)]
    others = [[0.5, 0.5, 1e7, 0.05], [0.5, 0.5, -1e12, 2e12], [3e5, 0.5, 0.5, 3e5 - 0.5]]
    upload(api, rng, np.vstack([cloud(rng, 400, 0.2), on_rays, *droplets, others]))
    for options in MODES:
        assert share_in_bundles(api, "rays", map_rays(sheet()), **options) > 0.8


def test_strays_and_several_views_in_one_batch(api, rng):
    upload(api, rng, cloud(rng, 600, 0.08))
    strays = {"origins": rng.uniform(0, 1, (300, 3)), "directions": rng.normal(size=(300, 3))}
    views = [pencil("map", rng), pencil("slanted", rng), pencil("camera", rng), strays]
    order = rng.permutation(3 * SIDE**2 + 300)
    rays = {name: np.vstack([view[name] for view in views])[order] for name in strays}
    for options in MODES:
        assert 0.9 < share_in_bundles(api, "rays", rays, **options) < 0.99


def test_rays_far_apart_among_small_spheres_walk_alone(api, rng):
    upload(api, rng, cloud(rng, 4000, 0.004) * [1, 1, 0.01, 1])
    rays = map_rays(np.vstack([sheet(8, -4), rng.uniform(0, 1, (20, 3)) * [1, 1, 0]]))
    inside = (abs(rays["origins"][:, :2] - 0.5) < 0.5).all(axis=1).mean()
    for options in MODES:
        assert share_in_bundles(api, "rays", rays, **options) <= 1 - inside / 2
