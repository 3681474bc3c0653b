"""`neighbours=k` on PUT, against brute force."""

import itertools

import numpy as np
import pytest

from support.client import SAFETENSORS, as_parameters, pack

SET = "/v1/sets/stars"
CELLS = {
    "open": np.zeros((3, 3)),
    "box": np.eye(3),
    "tilted": np.array([[1, 0, 0], [0.5, 0.9, 0.1], [-0.4, 0.3, 0.8]]),
    "slab": np.diag([1, 0, 0.7]),
}


def kth_distances(centres, cell, k, reach):
    images = np.array(list(itertools.product(*(range(-reach, reach + 1) if edge.any() else [0] for edge in cell))))
    others = (centres + (images @ cell)[:, None]).reshape(-1, 3)
    return np.partition(np.linalg.norm(others - centres[:, None], axis=2), k)[:, k]


def stored(api):
    return api.binary("GET", f"{SET}/spheres")["spheres"]


@pytest.mark.parametrize("name", CELLS)
def test_a_radius_is_the_distance_to_the_kth_neighbour(api, rng, name):
    """With ids out of order, coincident centres, and a crowd that gets a part of its own."""
    centres = np.vstack([rng.uniform(0, 1, (220, 3)) ** 2, 0.4 + rng.uniform(0, 1e-8, (40, 3))])
    centres[:3] = centres[3]
    for k in (1, 4, 5, 48, 256):
        options = as_parameters({"cell": CELLS[name].ravel(), "neighbours": k, "durable": "false"})
        api.binary("PUT", f"{SET}?{options}", spheres=centres, ids=rng.permutation(260))
        np.testing.assert_array_equal(stored(api)[:, :3], centres)
        np.testing.assert_allclose(stored(api)[:, 3], kth_distances(centres, CELLS[name], k, 2), rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("name", ["box", "tilted", "slab"])
def test_a_centre_is_a_neighbour_of_its_own_images(api, rng, name):
    centres = rng.uniform(0, 1, (2, 3))
    api.put("stars", centres, cell=CELLS[name].tolist(), neighbours=256, durable=False)
    np.testing.assert_allclose(stored(api)[:, 3], kth_distances(centres, CELLS[name], 256, 11), rtol=1e-12)


def test_every_source_of_a_set_takes_neighbours(api):
    spheres = [[0, 0, 0, 3], [0, 3, 0, 3], [0, 3, 4, 4]]
    for path, body, media_type in (
        (SET, {"spheres": [[*row[:3], 9] for row in spheres], "neighbours": 1}, "application/json"),
        (f"{SET}?neighbours=1", {"spheres": [row[:3] for row in spheres]}, "application/json"),
        (f"{SET}?neighbours=1", pack(spheres=np.array(spheres, np.float32)[:, :3].copy()), SAFETENSORS),
        (f"{SET}?neighbours=1", b"x,y,z\n0,0,0\n0,3,0\n0,3,4\n", "text/csv"),
        (f"{SET}?neighbours=1", b"x,y,z,r\n0,0,0,1\n0,3,0,1\n0,3,4,1\n", "text/csv"),
    ):
        assert api.call("PUT", path, body, {"Content-Type": media_type})["bounds"] == [[-4, -3, -3], [4, 7, 8]]
        assert stored(api).tolist() == spheres
    assert api.query("stars", "points", [[0, -2.5, 0]], mode="count") == [{"count": 1}]

    api.call("PUT", SET, {"generate": {"count": 50}, "neighbours": 3})
    np.testing.assert_allclose(stored(api)[:, 3], kth_distances(stored(api)[:, :3], CELLS["open"], 3, 0), rtol=1e-12)


def test_a_long_search_goes_on_where_it_paused(api):
    """On a lattice, the 6th neighbour is a step away. Coincident centres would each walk through all the others."""
    lattice = np.indices((40, 40, 40)).reshape(3, -1).T.astype(float)
    for centres, radius in ((lattice, 1), (0 * lattice, 0)):
        api.binary("PUT", f"{SET}?period=40,40,40&neighbours=6&durable=false", spheres=centres)
        assert (stored(api)[:, 3] == radius).all()


def test_what_neighbours_cannot_do_is_refused_and_the_set_stays(api):
    before = api.put("stars", [[0, 0, 0, 1]], durable=False)
    centres = [[0, 0, 0], [1, 0, 0]]
    for k in (0, 257, 1.5, 2):
        api.refuses(400, "neighbours", "PUT", SET, {"spheres": centres, "neighbours": k})
    api.refuses(400, "4 numbers", "PUT", SET, {"spheres": centres, "channels": {"neighbours": [1, 2]}})
    api.refuses(400, "1e100", "PUT", SET, {"spheres": [[-1e100, 0, 0], [1e100, 0, 0]], "neighbours": 1})
    api.refuses(400, "radius", "PUT", f"{SET}?neighbours=1&radius=1", b"0 0 0\n1 0 0\n", {"Content-Type": "text/csv"})
    api.refuses(400, "neighbours", "PATCH", SET, {"neighbours": 1})
    assert api.call("GET", SET)["version"] == before["version"]
