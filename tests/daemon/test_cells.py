"""Tilted cells, slabs and spheres of any size, against an open set that holds explicit copies of the cell."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from support.client import SAFETENSORS, as_parameters, pack
from support.scenes import X_RAY, as_rays, cloud, unit_vectors

SET = "/v1/sets/cell"
TILTED = np.array([[1, 0, 0], [0.5, 0.875, 0], [-0.375, 0.25, 0.75]])
TURN = np.linalg.qr(np.array([[3.0, 1, 2], [-1, 2, 5], [4, -3, 1]]))[0]
CELLS = {
    "tilted": (TILTED, 0.2),
    "turned, large spheres": (TILTED @ TURN, 0.9),
    "left-handed": (np.diag([1, -0.75, 1.25]), 0.3),
    "rectangular, large spheres": (np.eye(3), 1.1),
    "thin": (np.diag([0, 1, 0.3]), 0.5),
    "slab": (TILTED * [[1], [0], [1]] @ TURN, 0.4),
    "wire along z": (np.array([[0, 0, 0.8], [0, 0, 0], [0, 0, 0]]), 0.6),
}


def ask(api, name, kind, **body):
    return api.call("POST", f"/v1/sets/{name}/{kind}", body, {"Accept": SAFETENSORS})


def put_copies(api, spheres, cell, reach):
    """The open set `copies`, of all the images within `reach` of 0. Returns the row and the image of each."""
    counts = (np.linalg.norm(np.linalg.pinv(cell), axis=0) * (reach + 3)).astype(int)
    images = np.array(list(itertools.product(*(range(-count, count + 1) for count in counts))))
    copies = (spheres + np.pad(images @ cell, ((0, 0), (0, 1)))[:, None]).reshape(-1, 4)
    near = np.linalg.norm(copies[:, :3], axis=1) < reach + copies[:, 3]
    api.binary("PUT", "/v1/sets/copies?durable=false", spheres=copies[near])
    return np.tile(np.arange(len(spheres)), len(images))[near], np.repeat(images, len(spheres), axis=0)[near]


def labelled_hits(offsets, rows, images, distances):
    """In an order that does not depend on ties."""
    labels = np.column_stack([np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)), rows, images])
    order = np.lexsort(labels.T)
    return labels[order], distances[order]


def assert_same_hits(got, want):
    assert len(want[0]) > 0
    np.testing.assert_array_equal(got[0], want[0])
    np.testing.assert_allclose(got[1], want[1], rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", CELLS)
def test_a_cell_equals_its_copies(api, rng, name):
    cell, largest = CELLS[name]
    spheres = cloud(rng, 20, largest) - [0.5, 0.2, 0, 0]
    api.put("cell", spheres, cell=cell.tolist(), durable=False)
    rows, images = put_copies(api, spheres, cell, 3.5)
    origins = rng.uniform(-0.6, 0.6, (24, 3))
    rays = {"rays": as_rays(origins, unit_vectors(rng, 24)), "max_distance": 1.5}
    points = {"points": origins.tolist(), "radius": 0.6}
    sheet = {"origin": [-0.5, -0.5, -0.4], "steps": [[0.04, 0, 0], [0, 0.04, 0]], "shape": [24, 24]}
    image = {"grid": {**sheet, "direction": [0, 0, 1]}, "max_distance": 1.3}
    camera = {"grid": {**sheet, "eye": [0.1, 0, -1]}, "max_distance": 1.5}
    sums = {"mode": "sum", "profile": "cubic_spline"}

    for method in ("tree", "flat"):
        for kind, body in (("rays", rays), ("points", points)):
            got = ask(api, "cell", kind, **body, method=method, fields=["id", "distance", "image"])
            want = ask(api, "copies", kind, **body)
            assert_same_hits(
                labelled_hits(got["offsets"], got["id"], got["image"], got["distance"]),
                labelled_hits(want["offsets"], rows[want["id"]], images[want["id"]], want["distance"]),
            )
        for kind, body, result in (
            ("rays", {**rays, "limit": 1}, "distance"),
            ("rays", {**rays, "limit": 5, "inside": "skip"}, "distance"),
            ("rays", {**rays, "mode": "covered"}, "covered"),
            ("rays", {**rays, **sums, "bins": 3}, "sum"),
            ("rays", {**camera, "mode": "count", "radius": 0.05}, "count"),
            ("rays", {**image, **sums}, "sum"),
            ("rays", {**image, **sums, "sampling": "area"}, "sum"),
            ("rays", {**rays, "mode": "transfer", "absorption": ["weight"], "profile": "cubic_spline"}, "transmission"),
            ("points", {**points, "limit": 3}, "distance"),
            ("points", {**points, "mode": "nearest", "limit": 25}, "gap"),
            ("points", {"grid": sheet, "mode": "count"}, "count"),
        ):
            want = ask(api, "copies", kind, **body)[result]
            error = 1e-4 * want.max() if result in ("sum", "transmission") else 1e-9
            got = ask(api, "cell", kind, **body, method=method)[result]
            np.testing.assert_allclose(got, want, rtol=0, atol=error, err_msg=f"{method} {list(body)}")


@pytest.mark.parametrize("name", ["tilted", "slab", "wire along z"])
def test_paths_in_a_cell_equal_those_among_its_copies(api, rng, name):
    cell, spheres = CELLS[name][0], cloud(rng, 12, 0.25) - [0.5, 0.5, 0.5, 0]
    api.put("cell", spheres, cell=cell.tolist(), durable=False)
    rows, _ = put_copies(api, spheres, cell, 3.5)
    rays = as_rays(rng.uniform(-0.5, 0.5, (200, 3)), unit_vectors(rng, 200))
    body = {"rays": rays, "mode": "paths", "absorptivity": 0.4, "specular": 1, "bounces": 2, "max_distance": 2.5}
    got, want = ask(api, "cell", "rays", **body), ask(api, "copies", "rays", **body)
    absorbed = want["fate"] == 0
    assert want["bounces"][absorbed].any()
    np.testing.assert_array_equal(got["id"], np.where(absorbed, rows[want["id"]], -1))
    np.testing.assert_allclose(got["position"][absorbed], want["position"][absorbed], rtol=0, atol=1e-7)
    assert (got["fate"] == 1).any() == (name != "tilted")


@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_a_tilted_cell_may_have_any_scale(api, rng, scale):
    spheres, origins, directions = cloud(rng, 20, 0.4), rng.uniform(-2, 2, (20, 3)), unit_vectors(rng, 20)
    answers = []
    for unit in (1, scale):
        api.put(
            "cell",
            spheres * unit,
            cell=(unit * np.array([[1, 0, 0], [9, 1, 0], [2, 7, 1]]) @ TILTED).tolist(),
            durable=False,
        )
        rays = as_rays(origins * unit, directions)
        hits = ask(api, "cell", "rays", rays=rays, max_distance=3 * unit, fields=["id", "distance", "image"])
        answers.append(labelled_hits(hits["offsets"], hits["id"], hits["image"], hits["distance"] / unit))
    assert_same_hits(*answers)


@pytest.mark.parametrize("open_edges", [0, 1])
def test_a_change_of_basis_changes_only_the_image(api, rng, open_edges):
    """The skewed cell would be refused if its own edges were counted against --max-wraps."""
    spheres, change = cloud(rng, 30, 0.3), np.array([[1, 40, 0], [7, 281, 0], [-30, 5, -1]])
    cell = TILTED * [[1], [1], [1 - open_edges]]
    change[2, :2] *= 1 - open_edges
    rays = as_rays(rng.uniform(0, 1, (20, 3)), unit_vectors(rng, 20))
    answers = []
    for edges in (cell, change @ cell):
        api.put("cell", spheres, cell=edges.tolist(), durable=False)
        hits = ask(api, "cell", "rays", rays=rays, max_distance=300, fields=["id", "distance", "image"])
        answers.append(labelled_hits(hits["offsets"], hits["id"], hits["image"] @ edges, hits["distance"]))
    assert_same_hits(*answers)


@pytest.mark.parametrize("far", [0, 3, 1e6])
def test_the_band_holds_for_each_image_of_a_tilted_cell(api, rng, far):
    """Each point is 1e-9 from an image of a centre, so rounding a wrapped position would miss the band by far."""
    cell = np.array([[1, 0, 0], [5, 1, 0], [2, -3, 1]]) @ TILTED @ TURN
    centres, images = rng.uniform(-1 - far, 1 + far, (20, 3)), rng.integers(-1 - far, 2 + far, (20, 3))
    exact = np.vectorize(Fraction)
    places = exact(centres) + images.astype(object) @ exact(cell)
    points = places.astype(float) + 1e-9 * unit_vectors(rng, 20)
    api.put("cell", np.pad(centres, ((0, 0), (0, 1)), constant_values=1e-8), cell=cell.tolist(), durable=False)
    hits = ask(api, "cell", "points", points=points.tolist(), fields=["id", "distance", "image"])
    np.testing.assert_array_equal(hits["image"], images)
    distances = np.linalg.norm((places - exact(points)).astype(float), axis=1)
    np.testing.assert_allclose(hits["distance"], distances, rtol=0, atol=1e-12 * 1e-8)


def test_exclude_skips_the_nearest_image_of_a_tilted_cell(api, rng):
    api.put("cell", [[0.3, 0.1, 0.2, 2]], cell=TILTED.tolist(), durable=False)
    points = rng.uniform(-3, 3, (300, 3)).tolist()
    every = ask(api, "cell", "points", points=points, mode="nearest", limit=2)["gap"]
    others = ask(api, "cell", "points", points=points, mode="nearest", exclude=[0] * 300)["gap"]
    np.testing.assert_array_equal(others, every[1::2])


@pytest.mark.parametrize("edge", [[5, 0, 0], [3, 0, 4]])
def test_a_probe_of_surfaces_excludes_the_image_that_it_lies_on(api, edge):
    """Two caps of the sphere lie in its neighbours, though nearer to those than to its own centre."""
    api.put("cell", [[11, -7, 3, 4]], cell=[edge, [0, 0, 0], [0, 0, 0]], durable=False)
    buried = ask(api, "cell", "points", surfaces={"samples": 4000}, mode="any", group=4000)["any"]
    assert buried[0] / 4000 == pytest.approx(1 - 2.5 / 4, abs=3e-3)


@pytest.mark.parametrize("method", ["flat", "tree"])
def test_a_limit_takes_the_first_of_images_that_tie(api, method):
    api.put("cell", [[0, 0, 0, 1.7]], cell=TILTED.tolist(), durable=False)
    body = {"rays": [{"origin": [0.1, 0, 0], "end": [-1, -1, -1]}], "fields": ["distance", "image"], "method": method}
    every = ask(api, "cell", "rays", **body)
    assert np.count_nonzero(every["distance"] == 0) > 20
    for limit in (1, 4):
        np.testing.assert_array_equal(ask(api, "cell", "rays", **body, limit=limit)["image"], every["image"][:limit])


@pytest.mark.parametrize("turn", [np.eye(3), TURN], ids=["upright", "turned"])
def test_a_ray_that_leaves_a_slab_needs_no_end(api, rng, turn):
    spheres = cloud(rng, 40, 0.2)
    spheres[:, :3] = spheres[:, :3] @ turn
    api.put("cell", spheres, cell=(np.diag([1, 1, 0]) @ turn).tolist(), durable=False)
    origins = np.array([[0, 0, 0.5], [0, 0, 2], [0, 0, 2], [0, 0, 2], [0, 0, 30]]) @ turn
    directions = np.array([[9, 1, 1], [1, 0, 0], [1, 0, 1e-9], [3, 1, -1], [1, 1, -1]]) @ turn
    sheet = {"origin": [0, 0, 3] @ turn, "steps": [[0.05, 0, 0], [0, 0.05, 0]] @ turn, "shape": np.array([20, 20])}
    grids = ({**sheet, "direction": [2, 1, -1] @ turn}, {**sheet, "eye": [-1, 0, 4] @ turn})
    for probes in (
        {"rays": as_rays(origins, directions)},
        *({"grid": {key: value.tolist() for key, value in grid.items()}} for grid in grids),
        {"surfaces": {"samples": 1, "seed": 1, "count": 10}},
    ):
        want = ask(api, "cell", "rays", **probes, mode="count", max_distance=5000)["count"]
        assert want.any()
        np.testing.assert_array_equal(ask(api, "cell", "rays", **probes, mode="count")["count"], want)

    inside = {"origin": ([0, 0, 0.5] @ turn).tolist()}
    along, grazing = ({"rays": [{**inside, "direction": ([1, 0, rise] @ turn).tolist()}]} for rise in (0, 1e-6))
    api.refuses(400, "max_distance", "POST", f"{SET}/rays", along)
    api.refuses(413, "--max-wraps", "POST", f"{SET}/rays", grazing)
    horizon = {"origin": ([1, 0, 0.5] @ turn).tolist(), "steps": ([[0, 0.1, 0], [0, 0, 0.1]] @ turn).tolist()}
    level = {"grid": {**horizon, "shape": [1, 3], "eye": inside["origin"]}}
    assert api.refuses(413, "--max-wraps", "POST", f"{SET}/rays", level)["index"] == 0


def test_only_the_stretch_within_a_slab_counts(api):
    api.put("cell", [[0, 0, 0, 0.25]], period=[1, 1, 0], durable=False)
    ray = {"origin": [0, 0, 3e6], "direction": [1, 0, -1]}
    assert ask(api, "cell", "rays", rays=[ray], fields=["image"])["image"].tolist() == [[3_000_000, 0, 0]]
    api.refuses(413, "start it nearer", "POST", f"{SET}/rays", {"rays": [{**ray, "origin": [0, 0, 1e12]}]})


@pytest.mark.parametrize(
    "cell", [np.diag([1e-9, 1, 1]), np.diag([1e-9, 1, 1]) @ TILTED @ TURN], ids=["upright", "tilted"]
)
def test_a_needle_of_a_cell_is_refused_at_once_but_for_the_nearest(api, cell):
    api.put("cell", [[0, 0, 0, 0.1]], cell=cell.tolist(), durable=False)
    api.refuses(413, "--max-wraps", "POST", f"{SET}/points", {"points": [[0, 0, 0]]})
    api.refuses(413, "--max-wraps", "POST", f"{SET}/rays", {"rays": [X_RAY], "max_distance": 0})
    point = np.array([0.123, 0.3, 0]) @ (TURN if cell[0, 1] else np.eye(3))
    gaps = ask(api, "cell", "points", points=[point.tolist()], mode="nearest", limit=3)["gap"]
    np.testing.assert_allclose(gaps, 0.2, atol=1e-12)


def test_a_cell_is_described_patched_read_back_and_stored(start_daemon, tmp_path):
    cell = (TILTED * [[1], [0], [1]] @ TURN).tolist()
    first = start_daemon(db=tmp_path / "cells.db")
    info = first.api.binary("PUT", f"{SET}?{as_parameters({'cell': np.ravel(cell)})}", spheres=np.ones((1, 4)))
    assert (info["cell"], info["period"]) == (cell, None)
    assert first.api.call("PATCH", SET, {"spheres": [[0, 0, 0, 9]], "ids": [1]})["cell"] == cell
    first.stop()
    assert start_daemon(db=tmp_path / "cells.db").api.call("GET", SET)["cell"] == cell


@pytest.mark.parametrize(
    ("given", "period", "cell"),
    [
        ({}, None, None),
        ({"cell": [[0, 0, 0]] * 3, "period": None}, None, None),
        ({"period": [2, 0, 3], "cell": None}, [2, 0, 3], [[2, 0, 0], [0, 0, 0], [0, 0, 3]]),
        ({"cell": [[2, 0, 0], [0, 0, 0], [0, 0, 3]]}, [2, 0, 3], [[2, 0, 0], [0, 0, 0], [0, 0, 3]]),
        ({"cell": [[0, 2, 0], [2, 0, 0], [0, 0, 3]]}, None, [[0, 2, 0], [2, 0, 0], [0, 0, 3]]),
    ],
)
def test_a_read_back_can_be_put_as_it_is(api, given, period, cell):
    described = [api.put("cell", [[0, 0, 0, 1]], durable=False, **given), api.call("GET", f"{SET}/spheres")]
    described.append(api.call("PUT", SET, described[1]))
    tensors = api.send("GET", f"{SET}/spheres", headers={"Accept": SAFETENSORS}).body
    described.append(api.call("PUT", SET, tensors, {"Content-Type": SAFETENSORS}))
    assert [(info["period"], info["cell"]) for info in described] == [(period, cell)] * 4


def test_a_bad_cell_is_refused_and_the_set_stays(api):
    before = api.put("cell", [[0, 0, 0, 1]], durable=False)
    for word, more in (
        ("in one plane", {"cell": [[1, 0, 0], [0, 1, 0], [1, 1, 1e-7]]}),
        ("along one line", {"cell": [[1, 2, 0], [0, 0, 0], [-2, -4, 0]]}),
        ("3 edges", {"cell": [[1, 0, 0], [0, 1, 0]]}),
        ("cell[0] must be a list", {"cell": [1, 1, 1]}),
        ("cell[1] must be zeros", {"cell": [[1, 1, 0], [0, 1e-200, 0], [0, 0, 0]]}),
        ("does not go with period", {"cell": np.eye(3).tolist(), "period": [1, 1, 1]}),
        ("unless they agree", {"cell": np.eye(3).tolist(), "period": [1, 2, 1], "version": 3}),
    ):
        api.refuses(400, word, "PUT", SET, {"spheres": [], **more})
    api.refuses(
        400, "9 numbers", "PUT", f"{SET}?cell=1,1,1", pack(spheres=np.ones((1, 4))), {"Content-Type": SAFETENSORS}
    )
    assert api.call("GET", SET)["version"] == before["version"]
