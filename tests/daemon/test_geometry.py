"""Cases small enough to answer by hand: touches, ranges, ties and order."""

import itertools

import numpy as np
import pytest

from support.scenes import X_RAY, as_rays, verify


def ray(origin, direction=(1, 0, 0), **more):
    return {"origin": origin, "direction": direction, **more}


BALL = [[5, 0, 0, 1]]
ORIGIN = [0, 0, 0]
STEP = 2**-16

# Each case is spheres, a ray, and its hits as (id, distance, exit).
RAYS = {
    "through the centre": (BALL, X_RAY, [(0, 4, 6)]),
    "off centre": ([[8, 3, 0, 5]], X_RAY, [(0, 4, 12)]),
    "from the centre": (BALL, ray([5, 0, 0]), [(0, 0, 1)]),
    "from inside, past the centre": (BALL, ray([5.5, 0, 0]), [(0, 0, 0.5)]),
    "from the surface, inward": (BALL, ray([4, 0, 0]), [(0, 0, 2)]),
    "from the surface, outward": (BALL, ray([6, 0, 0]), [(0, 0, 0)]),
    "behind the origin": (BALL, ray([7, 0, 0]), []),
    "tangent": ([[8, 3, 0, 3]], X_RAY, [(0, 8, 8)]),
    "just outside the tangent": ([[8, 3, 0, 3]], ray([0, -STEP, 0]), []),
    "radius zero": ([[4, 0, 0, 0]], X_RAY, [(0, 4, 4)]),
    "beside radius zero": ([[4, STEP, 0, 0]], X_RAY, []),
    "through the corner of the box only": (BALL, ray([0, 0.875, 0.875]), []),
    "long direction": (BALL, ray(ORIGIN, [64, 0, 0]), [(0, 4, 6)]),
    "short direction": (BALL, ray(ORIGIN, [2**-30, 0, 0]), [(0, 4, 6)]),
    "smallest direction": (BALL, ray(ORIGIN, [5e-324, 0, 0]), [(0, 4, 6)]),
    "negative zeros": (BALL, ray(ORIGIN, [1, -0.0, -0.0]), [(0, 4, 6)]),
    "square beyond float32": ([[2.0**70, 0, 0, 2.0**68]], X_RAY, [(0, 3 * 2.0**68, 5 * 2.0**68)]),
    "small and far": ([[2**20, 0, 0, 0.25]], X_RAY, [(0, 2**20 - 0.25, 2**20 + 0.25)]),
    "clipped at both ends": (BALL, {**X_RAY, "min_distance": 4.5, "max_distance": 5}, [(0, 4.5, 5)]),
    "range ends on the surface": (BALL, {**X_RAY, "max_distance": 4}, [(0, 4, 4)]),
    "range ends short": (BALL, {**X_RAY, "max_distance": 4 - STEP}, []),
    "range starts on the far surface": (BALL, {**X_RAY, "min_distance": 6}, [(0, 6, 6)]),
    "range of one point": (BALL, {**X_RAY, "min_distance": 5, "max_distance": 5}, [(0, 5, 5)]),
    "empty range": (BALL, {**X_RAY, "min_distance": 5.5, "max_distance": 4.5}, []),
    "segment ends inside": (BALL, {"origin": ORIGIN, "end": [5, 0, 0]}, [(0, 4, 5)]),
    "segment ends on the surface": (BALL, {"origin": ORIGIN, "end": [4, 0, 0]}, [(0, 4, 4)]),
    "segment cut by max_distance": (BALL, {"origin": ORIGIN, "end": [9, 0, 0], "max_distance": 5}, [(0, 4, 5)]),
    "segment ends before min_distance": (BALL, {"origin": ORIGIN, "end": [4.5, 0, 0], "min_distance": 5}, []),
    "segment of length zero inside": (BALL, {"origin": [5, 0.5, 0], "end": [5, 0.5, 0]}, [(0, 0, 0)]),
    "segment of length zero outside": (BALL, {"origin": ORIGIN, "end": ORIGIN}, []),
    "no spheres": ([], X_RAY, []),
    "order is by entry, not centre": ([[8, 0, 0, 0.5], [9, 0, 0, 2]], X_RAY, [(1, 7, 11), (0, 7.5, 8.5)]),
    "ties go to the lower id": ([[6, 0, 0, 2], [5, 0, 0, 1], [7, 0, 0, 3]], X_RAY, [(0, 4, 8), (1, 4, 6), (2, 4, 10)]),
}

# Likewise for points, with hits as (id, distance).
POINTS = {
    "at the centre": (BALL, [5, 0, 0], [(0, 0)]),
    "on the surface": ([[1, 1, 1, 7]], [3, 4, 7], [(0, 7)]),
    "just outside": (BALL, [6 + STEP, 0, 0], []),
    "radius zero": ([[1, 2, 3, 0]], [1, 2, 3], [(0, 0)]),
    "order is by centre, then id": ([[2, 0, 0, 9], [0, 1, 0, 1], [0, 0, -2, 2]], ORIGIN, [(1, 1), (0, 2), (2, 2)]),
    "no spheres": ([], ORIGIN, []),
}


@pytest.mark.parametrize("case", RAYS)
def test_ray(api, case):
    spheres, query, want = RAYS[case]
    [result] = verify(api, spheres, "rays", [query], exact=True)
    assert [(hit["id"], hit["distance"], hit["exit"]) for hit in result["hits"]] == want


@pytest.mark.parametrize("case", POINTS)
def test_point(api, case):
    spheres, query, want = POINTS[case]
    [result] = verify(api, spheres, "points", [query], exact=True)
    assert [(hit["id"], hit["distance"]) for hit in result["hits"]] == want


def test_every_touch_on_an_integer_lattice_is_a_hit(api):
    """These rays run along the faces and edges of the tree's boxes."""
    spheres = [[*centre, 1] for centre in itertools.product(range(0, 12, 2), repeat=3)]
    points = np.array(list(itertools.product((-1, 0, 1, 5, 10, 11), repeat=3)))
    for direction in (*np.eye(3), *-np.eye(3)):
        verify(api, spheres, "rays", as_rays(points, np.tile(direction, (len(points), 1))), exact=True)
    verify(api, spheres, "points", points.tolist(), exact=True)


def test_get_asks_one_query(api):
    api.put("scene", BALL)
    rays = api.call("GET", "/v1/sets/scene/rays?origin=0,0,0&direction=2,0,0")["results"]
    assert rays == [{"count": 1, "hits": [{"id": 0, "distance": 4, "exit": 6}]}]
    points = api.call("GET", "/v1/sets/scene/points?point=5,0.5,0")["results"]
    assert points == [{"count": 1, "hits": [{"id": 0, "distance": 0.5}]}]


@pytest.mark.parametrize("kind", ["rays", "points"])
def test_empty_batch(api, kind):
    api.put("scene", BALL)
    assert api.query("scene", kind, []) == []
