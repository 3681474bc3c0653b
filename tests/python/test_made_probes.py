"""Grid and Surfaces: what they describe, and the shape of their results."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import raysphere
from raysphere import Grid, Surfaces
from support.scenes import cloud

BLOCK = Grid([0.1, 0.2, 0], [[0.2, 0, 0], [0, 0.1, 0], [0, 0, 0.05]], [2, 4, 6], direction=[0, 0, 1])


@pytest.fixture
def ask(client, rng):
    client.put("py-made", cloud(rng, 100, 0.3), channels={"mass": rng.uniform(size=100)}, durable=False)
    return lambda kind, *probes, **options: getattr(client, kind)("py-made", *probes, **options)


def test_a_box_has_its_cells_centres(ask):
    made = ask("points", Grid.box([0, 10, -1], [2, 11, 1], [2, 1, 2]), mode="probes")
    assert made.points.tolist() == [[0.5, 10.5, -0.5], [0.5, 10.5, 0.5], [1.5, 10.5, -0.5], [1.5, 10.5, 0.5]]
    assert Grid.box(0, 1, 5).shape == (5, 5, 5)


def test_an_image_is_upright_and_as_deep_as_asked(client):
    client.put("py-made", [[11.5, 0.5, 0, 0.1], [8.5, -0.5, 0.9, 0.05], [9.5, 0.5, -1.2, 0.1]], durable=False)
    grid = Grid.image([10, 0, 0], direction=[0, 0, -3], up=[0, 1, 5], width=4, depth=2, shape=[2, 4])
    assert client.rays("py-made", grid, mode="count").tolist() == [[0, 0, 0, 1], [1, 0, 0, 0]]
    assert client.rays("py-made", grid, mode="count", max_distance=np.inf).tolist() == [[0, 1, 0, 1], [1, 0, 0, 0]]
    assert grid.pixel_area == 1


def test_a_slanted_image_keeps_the_mass(client):
    client.put("py-made", [[1, 2, 3, 0.001], [1.2, 2, 3, 0.3]], channels={"mass": [2, 5]}, durable=False)
    grid = pickle.loads(pickle.dumps(Grid.image([1, 2, 3], [1, 2, 3], [0, 0, 1], 2, 2, 9)))
    image = client.rays("py-made", grid, mode="sum", profile="wendland_c2", channels="mass")
    assert image.sum() * grid.pixel_area == pytest.approx(7, 1e-4)


def test_a_box_keeps_the_mass(client):
    client.put("py-made", [[0.1, 0.2, 0.3, 0.001], [0.6, 0.5, 0.4, 0.3]], weights=[2, 5], durable=False)
    assert client.points("py-made", Grid.box(0, 1, 3), mode="sum", profile="wendland_c2").mean() == pytest.approx(
        7, 1e-4
    )


IMAGE = Grid.image(0.5, [0, 0, 1], [0, 1, 0], 1, 1, 4)


@pytest.mark.parametrize(
    ("kind", "grid", "options", "sampling"),
    [
        ("rays", IMAGE, {"radius": 0.1, "group": 4}, "area"),
        ("rays", replace(IMAGE, first=3, count=5), {}, "area"),
        ("rays", IMAGE, {"sampling": "centre"}, "centre"),
        ("rays", IMAGE, {"radius": np.zeros(16)}, None),
        ("rays", IMAGE, {"bins": 2}, "area"),
        ("points", Grid.box(0, 1, 2), {}, "area"),
        ("points", Grid.box(0, 1, 2), {"sampling": "centre"}, "centre"),
        ("points", Grid.box(0, 1, 2), {"radius": np.zeros(8)}, None),
        ("rays", IMAGE, {"mode": "count"}, None),
        ("rays", Grid(IMAGE.origin, IMAGE.steps, IMAGE.shape, IMAGE.direction), {}, None),
        ("rays", Grid.camera([0, 0, 0], [1, 1, 1], fov=40, shape=4), {}, None),
        ("points", IMAGE, {}, None),
    ],
)
def test_only_sums_over_pixels_and_cells_are_means_by_default(client, ask, kind, grid, options, sampling):
    result = ask(kind, grid, **{"mode": "sum", **options})
    assert client.query(result.query_id)["options"].get("sampling") == sampling


def test_the_points_of_an_image_are_the_plane_through_its_centre(ask):
    image = Grid.image([1, 2, 3], direction=[0, 0, -5], up=[0, 1, 0], width=4, depth=10, shape=2)
    assert ask("points", image, mode="probes").points.tolist() == [[0, 3, 3], [2, 3, 3], [0, 1, 3], [2, 1, 3]]
    assert ask("points", replace(image, first=3), mode="probes").points.tolist() == [[2, 1, 3]]
    assert ask("points", image, mode="count").shape == (2, 2)


def test_a_camera_is_upright_and_as_wide_as_asked(ask):
    made = ask("rays", Grid.camera([1, 2, 3], [1, 6, 3], fov=90, shape=(2, 4)), mode="probes")
    assert made.origins.tolist() == [[1, 2, 3]] * 8
    expected = [[right, 1, above] for above in (0.5, -0.5) for right in (-1.5, -0.5, 0.5, 1.5)]
    np.testing.assert_allclose(made.directions / made.directions[:, [1]], expected)


@pytest.mark.parametrize(
    ("probes", "options", "shape"),
    [
        (BLOCK, {"mode": "count"}, (2, 4, 6)),
        (BLOCK, {"mode": "sum", "bins": 3, "max_distance": 1, "channels": ["mass", "weight"]}, (2, 4, 6, 3, 2)),
        (BLOCK, {"mode": "any", "group": 3}, (2, 4, 2)),
        (BLOCK, {"mode": "any", "group": 6}, (2, 4)),
        (BLOCK, {"mode": "any", "group": 12}, (2, 2)),
        (BLOCK, {"mode": "any", "group": 16}, (3,)),
        (BLOCK, {"mode": "covered", "group": 48}, (1,)),
        (replace(BLOCK, direction=None, eye=[0, 0, -1]), {"mode": "covered"}, (2, 4, 6)),
        (replace(BLOCK, first=40), {"mode": "count"}, (8,)),
        (Surfaces(3, seed=5), {"mode": "count"}, (300,)),
        (Surfaces(3, offset=0.1), {"mode": "any", "group": 3}, (100,)),
    ],
)
def test_values_are_those_of_the_same_probes_sent_as_arrays(ask, probes, options, shape):
    made, sent = ask("rays", probes, **options), ask("rays", **ask("rays", probes, mode="probes"), **options)
    assert made.shape == shape
    np.testing.assert_allclose(made.ravel(), sent.ravel(), rtol=1e-9)


def test_hits_are_found_by_cell(ask):
    radii = np.linspace(0, 0.2, 48).reshape(BLOCK.shape)
    hits = ask("rays", BLOCK, radius=radii, exclude=3)
    np.testing.assert_array_equal(hits.counts, ask("rays", BLOCK, mode="count", radius=radii, exclude=3), strict=True)
    assert len(hits) == 48
    assert hits[1, -1, 2].id.tolist() == hits[44].id.tolist() != []
    for outside in ((2, 0, 0), (0, 0)):
        with pytest.raises(IndexError):
            hits[outside]


def test_the_surfaces_of_an_empty_set(client):
    client.put("py-made", [], durable=False)
    assert client.points("py-made", Surfaces(10), mode="any", group=10).shape == (0,)


def test_a_limit_needs_room_only_for_the_spheres_that_there_are(client):
    client.put("py-pair", [[0, 0, 0, 1], [1, 0, 0, 1]], durable=False)
    assert len(client.points("py-pair", Grid.box(0, 1, 2), mode="nearest", limit=10**15).id) == 16
    with pytest.raises(raysphere.ApiError, match=r"needs 40000000 GB.*smaller limit.*413"):
        client.points("py-pair", Grid.box(0, 1, 10**5), mode="nearest", limit=10**15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ask: Grid([0, 0, 0], [1, 0, 0], 2.5), "shape must be whole"),
        (lambda ask: Grid.box(0, 1, [2, 2]), "one count or 3"),
        (lambda ask: Grid.image([0, 0], [0, 0, 1], [0, 1, 0], 1, 1, 8), "centre must be x, y and z"),
        (lambda ask: Grid.image(0, [0, 0, 0], [0, 1, 0], 1, 1, 8), "direction must have a length"),
        (lambda ask: Grid.image(0, [0, 0, 1], [0, 1, 0], -1, 1, 8), "width must be above 0"),
        (lambda ask: Grid.camera([0, 0, 9], 0, fov=40, shape=8), "up must not lie along the line from eye"),
        (lambda ask: Grid.camera(1, 1, fov=40, shape=8), "eye and target"),
        (lambda ask: Grid.camera(0, 1, fov=180, shape=8), "fov must be"),
        (lambda ask: ask("rays", BLOCK, [0, 0, 1]), "takes no directions"),
        (lambda ask: ask("rays", BLOCK, radius=[1, 2]), "2 radius, 48 probes"),
        (lambda ask: ask("rays", BLOCK, max_distance=np.ones(48)), "Grid or Surfaces, max_distance takes one"),
        (lambda ask: ask("rays", replace(BLOCK, first=49)), "first"),
        (lambda ask: ask("points", Grid.box(0, 1, 2**30), mode="any"), "shape"),
        (lambda ask: ask("points", Grid.box(0, 1, 2**17), mode="count"), "needs 18014399 GB.*413"),
        (lambda ask: ask("points", Surfaces(0)), "samples"),
        (lambda ask: ask("points", Surfaces(2), exclude=1), "exclude"),
    ],
)
def test_mistakes_are_named(ask, call, message):
    with pytest.raises((ValueError, TypeError, raysphere.ApiError), match=message):
        call(ask)
