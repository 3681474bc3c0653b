"""`sampling=area`: maps, slabs, bins and cells keep their mass at any resolution, and hold means."""

import numpy as np
import pytest

from support.neighbours import SET, ask, share_in_bundles
from support.oracle import kernel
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
    for pixels in (0, 1e-9, 0.3, 2.5, 5.6, 5.7, 7.7, 13.1, 20):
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
        assert means(api, image(40), profile).mean() == pytest.approx(0.25, abs=1e-4)


@pytest.mark.parametrize("profile", ["uniform", "cubic_spline", "wendland_c6"])
@pytest.mark.parametrize("pixels", [0.7, 4, 5.7, 7.7, 13.1])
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
        assert means(api, image(30, 70)).mean() == pytest.approx(81, rel=1e-6)


def block(shape):
    """The cells of the unit cube."""
    steps = np.diag(1 / np.array(shape))
    return {"grid": {"origin": (steps.sum(axis=0) / 2).tolist(), "steps": steps.tolist(), "shape": shape}}


def cell_means(api, shape, profile="cubic_spline", **options):
    return ask(api, "points", block(shape), mode="sum", sampling="area", profile=profile, **options).reshape(shape)


@pytest.mark.parametrize("method", ["tree", "flat"])
def test_a_sphere_of_radius_0_goes_to_the_box_that_holds_it_lower_faces_included(api, method):
    corners = np.indices((11, 11, 11)).reshape(3, -1).T
    weights = np.arange(1.0, len(corners) + 1)
    api.put("scene", np.column_stack([corners / 10, 0 * weights]), weights=weights.tolist())
    held = weights.reshape(11, 11, 11)[:10, :10, :10]
    cells = cell_means(api, [20, 10, 10], method=method)
    bins = means(api, image(120, 10), bins=10, method=method).reshape(120, 10, 10)
    for masses, step in ((cells / 2000, 2), (bins / 1200, 12)):
        np.testing.assert_allclose(masses[::step], held, rtol=1e-6)
        assert np.count_nonzero(masses) == 1000
    assert not means(api, image(40), "uniform", method=method).any()


def finer_cells(profile, sphere, shape, fine):
    """The means of the density over the unit cube's cells, from `fine` points along each side of each."""
    x, y, z = ((np.arange(n * f) + 0.5) / (n * f) - c for n, f, c in zip(shape, fine, sphere, strict=False))
    distance = np.sqrt(x[:, None, None] ** 2 + y[:, None] ** 2 + z**2)
    density = kernel(profile, distance, sphere[3])
    return density.reshape(np.ravel([shape, fine], "F")).mean(axis=(1, 3, 5)).astype(float)


@pytest.mark.parametrize("profile", ["top_hat", "cubic_spline", "wendland_c6"])
@pytest.mark.parametrize("shape", [[12, 10, 11], [48, 48, 3], [3, 400, 2]])
def test_cells_and_bins_are_the_means_of_finer_points(api, rng, profile, shape):
    sphere = [*rng.uniform(0.48, 0.52, 3), 0.47]
    api.put("scene", [sphere])
    wanted = finer_cells(profile, sphere, shape, [-(-96 // side) for side in shape])
    for method in ("tree", "flat"):
        bins = means(api, image(*shape[:2]), profile, bins=shape[2], method=method).reshape(shape) * shape[2]
        for got in (cell_means(api, shape, profile, method=method), bins):
            assert got.min() >= 0
            assert got.mean() == pytest.approx(1, rel=1e-4)
            assert abs(got - wanted).mean() < 0.01


@pytest.mark.parametrize("profile", ["top_hat", "cubic_spline", "wendland_c6"])
@pytest.mark.parametrize(("height", "thickness"), [(0, 0.02), (0.4, 0.3)])
def test_a_slab_shows_the_part_of_a_sphere_that_it_holds(api, rng, profile, height, thickness):
    for radius in (0.05, 0.3):
        api.put("scene", [[*rng.uniform(0.48, 0.52, 2), -height * radius, radius]])
        slab = {"max_distance": thickness * radius}
        rays = ask(api, "rays", image(36 * 14), mode="sum", profile=profile, **slab)
        wanted = rays.reshape(36, 14, 36, 14).mean(axis=(1, 3)).ravel()
        assert abs(means(api, image(36), profile, **slab) - wanted).sum() < 0.03 * wanted.sum()


def test_periodic_cells_and_bins_hold_all_the_mass(api, rng):
    api.put("scene", np.column_stack([rng.uniform(-2, 3, (200, 3)), 10 ** rng.uniform(-5, -0.6, 200)]), period=[1] * 3)
    assert cell_means(api, [13, 9, 11], method="tree").mean() == pytest.approx(200, rel=1e-4)
    assert means(api, image(33), bins=7, method="tree").sum(axis=1).mean() == pytest.approx(200, rel=1e-4)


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
    for options in (
        {},
        {"channels": ["heat", "weight"]},
        {"layers": 2, "radius": 0.01},
        {"inside": "skip"},
        {"bins": 3},
    ):
        assert share_in_bundles(api, "rays", view, **area, **options) == 1
    whole = ask(api, "rays", view, **area)
    for first, count in ((69, 3), (1000, 1500)):
        stretch = ask(api, "rays", {"grid": {**view["grid"], "first": first, "count": count}}, **area)
        np.testing.assert_allclose(stretch, whole[first : first + count], rtol=0, atol=1e-6 * whole.max())


def test_a_coarse_map_of_many_spheres_is_shared_among_slices(api, rng):
    api.put("scene", cloud(rng, 3000, 0.1))
    for side in (9, 33):
        share = share_in_bundles(api, "rays", image(side), mode="sum", sampling="area", profile="cubic_spline")
    assert share == 1
