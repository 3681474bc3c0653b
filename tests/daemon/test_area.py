"""`sampling=area`: a map keeps its mass at any resolution, and its pixels are means."""

import numpy as np
import pytest

from support.neighbours import SET, ask, share_in_bundles
from support.scenes import cloud

PROFILES = ["top_hat", "cubic_spline", "quartic_spline", "quintic_spline", "wendland_c2", "wendland_c4", "wendland_c6"]


def image(rows, columns=None, axes=None):
    """The unit square, seen from z = 0 along z, with all three turned to `axes`."""
    columns, axes = columns or rows, np.eye(3) if axes is None else axes
    steps = axes[:2] / [[rows], [columns]]
    grid = {"origin": (steps.sum(axis=0) / 2).tolist(), "steps": steps.tolist(), "shape": [rows, columns]}
    return {"grid": {**grid, "direction": axes[2].tolist()}}


def means(api, view, profile="cubic_spline", **options):
    return ask(api, "rays", view, mode="sum", sampling="area", profile=profile, **{"max_distance": 1, **options})


def share_beyond(api, profile, depth):
    """Of a unit sphere, from its density along a radius."""
    api.put("scene", [[0, 0, 0, 1]])
    q = (np.arange(2000) + 0.5) / 2000
    density = ask(api, "points", {"points": np.outer(q, [1, 0, 0])}, mode="sum", profile=profile)
    return (2 * np.pi * q * np.maximum(q - depth, 0) * density).mean()


@pytest.mark.parametrize("profile", PROFILES)
def test_one_sphere_keeps_its_mass_at_any_size(api, rng, profile):
    for pixels in (1e-9, 0.3, 2.5, 12.9, 13.1, 20):
        api.put("scene", [[*rng.uniform(0.45, 0.55, 3), pixels / 48]], weights=[3])
        assert means(api, image(48), profile).mean() == pytest.approx(3, rel=1e-4)


@pytest.mark.parametrize("profile", PROFILES)
def test_a_sphere_cut_by_the_edge_or_the_range(api, rng, profile):
    depth = rng.uniform(0.05, 0.5)
    beyond = share_beyond(api, profile, depth)
    for radius in (1e-6, 0.05, 0.3, 0.45):
        for centre in ([depth * radius, 0.5, 0.5], [0.5, 1 - depth * radius, 0.5], [0.5, 0.5, depth * radius]):
            api.put("scene", [[*centre, radius]])
            assert means(api, image(150, 160), profile).mean() == pytest.approx(1 - beyond, abs=1e-4)
        api.put("scene", [[0, 0.5, 1, radius]])
        assert means(api, image(40), profile).mean() == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("profile", ["uniform", "cubic_spline", "wendland_c6"])
@pytest.mark.parametrize("pixels", [0.7, 4, 13.1])
def test_pixels_are_the_means_of_finer_rays(api, rng, profile, pixels):
    side, fine = 2 * int(pixels) + 4, int(150 / pixels)
    api.put("scene", [[*rng.uniform(0.48, 0.52, 3), pixels / side]])
    rays = ask(api, "rays", image(side * fine), mode="sum", profile=profile, max_distance=1)
    wanted = rays.reshape(side, fine, side, fine).mean(axis=(1, 3)).ravel()
    assert abs(means(api, image(side), profile) - wanted).sum() < 0.01 * wanted.sum()


def test_specks_on_the_corners_of_pixels_count_once(api):
    corners = np.indices((10, 10, 1)).reshape(3, -1).T / 10 + [0, 0, 0.5]
    for radius in (1e-30, 1e-17, 1e-16, 1e-12):
        spheres = np.column_stack([corners, np.full(100, radius)])
        api.put("scene", spheres, period=[1, 1, 1])
        assert means(api, image(30, 70)).mean() == pytest.approx(100, rel=1e-6)
        api.put("scene", spheres[(corners > 0).all(axis=1)])
        assert means(api, image(30, 70)).mean() == pytest.approx(81, rel=1e-9)
    api.put("scene", [[0.5, 0.5, 0.5, 0]])
    assert not means(api, image(4)).any()


def test_slanted_and_periodic_maps_hold_all_the_mass(api, rng):
    spheres = np.column_stack([rng.uniform(0.35, 0.65, (300, 3)), 10 ** rng.uniform(-5, -0.5, 300)])
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    api.put("scene", np.column_stack([spheres[:, :3] @ axes, spheres[:, 3]]))
    for shape in ((1, 1), (7, 200), (65, 65)):
        assert means(api, image(*shape, axes)).mean() == pytest.approx(300, rel=1e-4)
    api.put("scene", np.column_stack([rng.uniform(-2, 3, (300, 3)), spheres[:, 3]]), period=[1, 1, 1])
    for shape in ((1, 1), (33, 33), (70, 90)):
        assert means(api, image(*shape), max_distance=2).mean() == pytest.approx(600, rel=1e-4)


@pytest.mark.parametrize("period", ["0,0,0", "1,1,1"])
def test_shared_and_lone_walks_and_stretches_agree(api, rng, period):
    spheres = cloud(rng, 120) * [1, 1, 1, 0] + np.outer(10 ** rng.uniform(-4, -0.4, 120), [0, 0, 0, 1])
    layers, heat = rng.integers(1, 4, 120).astype(np.uint32), rng.normal(size=120)
    api.binary("PUT", f"{SET}?durable=false&period={period}", spheres=spheres, layers=layers, **{"channels.heat": heat})
    view = image(67, 70)
    area = {"mode": "sum", "sampling": "area", "profile": "wendland_c2", "min_distance": 0.1, "max_distance": 0.8}
    for options in ({}, {"channels": ["heat", "weight"]}, {"layers": 2, "radius": 0.01}, {"inside": "skip"}):
        assert share_in_bundles(api, "rays", view, **area, **options) == 1
    whole = ask(api, "rays", view, **area)
    for first, count in ((69, 3), (1000, 1500)):
        stretch = ask(api, "rays", {"grid": {**view["grid"], "first": first, "count": count}}, **area)
        np.testing.assert_allclose(stretch, whole[first : first + count], rtol=1e-12, atol=1e-14 * whole.max())


def test_a_coarse_map_of_many_spheres_is_shared_among_slices(api, rng):
    api.put("scene", cloud(rng, 3000, 0.1))
    for side in (9, 33):
        share = share_in_bundles(api, "rays", image(side), mode="sum", sampling="area", profile="cubic_spline")
    assert share == 1
