"""Mode nearest, and a point's limit, which shares its shrinking search."""

import itertools

import numpy as np
import pytest

from support import oracle, reference
from support.client import as_parameters, assert_same_tensors
from support.reference import Scene
from support.scenes import cloud, describe

FIELDS = ["id", "gap", "distance", "sphere", "image"]
PERIODS = [(0, 0, 0), (1, 1, 1), (0, 1, 2.5)]


def nearest_by_brute_force(scene, point, options, radius, excluded, spread):
    """Looks at the images within `spread` periods of the nearest."""
    period = np.array(scene.period, oracle.Real)
    offsets = scene.spheres[:, :3] - np.array(point, oracle.Real)
    home = -np.round(offsets / np.where(period > 0, period, np.inf)).astype(np.int64)
    around = np.array(list(itertools.product(*(range(-spread, spread + 1) if p else [0] for p in period))))
    rows, steps = np.tile(np.arange(len(home)), len(around)), np.repeat(around, len(home), axis=0)
    image = home[rows] + steps
    distance = oracle.norm(offsets[rows] + image * period)
    gap = distance - scene.spheres[rows, 3] - radius
    keep = (gap <= options.get("max_distance", np.inf)) & ((scene.ids[rows] != excluded) | steps.any(1))
    if "layers" in options:
        keep &= scene.layers[rows] & options["layers"] != 0
    kept = np.flatnonzero(keep)
    order = kept[np.lexsort((*image[kept].T[::-1], scene.ids[rows][kept], gap[kept]))][: options.get("limit", 1)]
    columns = {"id": scene.ids[rows], "gap": gap, "distance": distance, "sphere": scene.spheres[rows], "image": image}
    return {name: column[order] for name, column in columns.items()}


def check(api, scene, points, spread=1, **options):
    options = {"mode": "nearest", "fields": FIELDS, **options}
    results, *others = (
        ask("scene", "points", points.tolist(), method=method, **options)
        for ask in (api.query, api.query_in_binary)
        for method in ("tree", "flat")
    )
    assert all(other == results for other in others)
    radii, excluded = (np.broadcast_to(options.get(k, v), len(points)) for k, v in (("radius", 0), ("exclude", -1)))
    for result, point, radius, skip in zip(results, points, radii, excluded, strict=True):
        want = nearest_by_brute_force(scene, point, options, radius, skip, spread)
        got = {name: np.reshape([hit[name] for hit in result["hits"]], want[name].shape) for name in FIELDS}
        for name in ("id", "sphere", "image"):
            np.testing.assert_array_equal(got[name], want[name])
        for name in ("gap", "distance"):
            assert (abs(got[name] - want[name]) <= oracle.band(want["distance"], want["sphere"][:, 3] + radius)).all()
    return results


@pytest.mark.parametrize("period", PERIODS, ids=str)
@pytest.mark.parametrize(
    "options",
    [{}, {"limit": 5}, {"limit": 70}, {"max_distance": 0.01}, {"max_distance": -0.05, "limit": 3}, {"layers": 4}],
    ids=describe,
)
def test_gaps_match_brute_force(api, rng, period, options):
    scene = Scene.labelled(rng, np.vstack([cloud(rng, 600, 0.06), cloud(rng, 6, 0.3)]), period=period)
    scene.upload(api)
    points = rng.uniform(-0.3, 1.3, (12, 3))
    points[0] = scene.spheres[scene.spheres[:, 3].argmax(), :3]
    first = check(api, scene, points, **options)
    assert any(result["count"] for result in first)
    exclude = [result["hits"][0]["id"] if result["count"] else -1 for result in first]
    check(api, scene, points, radius=rng.uniform(0, 0.1, len(points)).tolist(), exclude=exclude, **options)


@pytest.mark.parametrize(("period", "spread"), [((1, 1, 1), 4), ((1, 0, 0), 50), ((1, 30, 0), 35)], ids=str)
def test_a_limit_reaches_into_distant_images(api, rng, period, spread):
    scene = Scene.labelled(rng, cloud(rng, 2, 0.2), period=period)
    scene.upload(api)
    points = rng.uniform(-9, 9, (3, 3)) * np.where(period, 1, 0.1)
    results = check(api, scene, points, spread, limit=150, exclude=[int(scene.ids[0])] * 3)
    assert [result["count"] for result in results] == [150] * 3


@pytest.mark.parametrize("limit", [1, 2, 7, 40])
def test_ties_go_by_id_and_then_by_image(api, rng, limit):
    corners = [[x, y, z, 0.125] for x, y, z in itertools.product((0.5, 1.5), (0.5, -0.5), (0.5,))]
    scene = Scene.labelled(rng, np.array(corners * 3), period=(1, 1, 1))
    scene.upload(api)
    points = np.array([[0, 0, 0], [0.5, 0.5, 0.5], [-0.5, 3, 0.5]])
    check(api, scene, points, 2, limit=limit, exclude=[-1, int(scene.ids.min()), -1])


@pytest.mark.parametrize("scale", [1e-120, 1, 1e80])
def test_far_points_outliers_and_tiny_clusters(api, rng, scale):
    knots = [cloud(rng, 60, 0.1) * 1e-8 + [*rng.uniform(0, 1, 3), 0] for _ in range(5)]
    outliers = np.array([[1e9, 0, 0, 1], [0, -1e5, 0, 9e4], [3, 3, 3, 0]])
    scene = Scene.labelled(rng, np.vstack([cloud(rng, 300), *knots, outliers]) * scale)
    scene.upload(api)
    points = np.vstack([[knot[:2, :3].mean(0) for knot in knots], outliers[:, :3] + 2, rng.normal(size=(4, 3)) * 50])
    for limit in (1, 9):
        check(api, scene, points * scale, limit=limit)


def test_a_point_beyond_single_precision(api):
    api.put("scene", [[0, 0, 0, 1e-30], [1e-30, 0, 0, 1e-31]])
    for method in ("tree", "flat"):
        [result] = api.query("scene", "points", [[0, 1e100, 0]], mode="nearest", limit=9, method=method)
        assert result["hits"] == [{"id": 0, "gap": 1e100}, {"id": 1, "gap": 1e100}]


@pytest.mark.parametrize("period", PERIODS[:2], ids=str)
def test_nothing_to_find(api, rng, period):
    for spheres, options in ((np.zeros((0, 4)), {}), (cloud(rng, 100), {"layers": 2})):
        api.put("scene", spheres, period=period)
        results = api.query("scene", "points", [[0.5, 0.5, 0.5]], mode="nearest", limit=1000, **options)
        assert results == [{"count": 0, "hits": []}]


@pytest.mark.parametrize("period", PERIODS, ids=str)
@pytest.mark.parametrize("limit", [1, 4, 33, 100])
def test_a_limit_keeps_the_nearest_centres(api, rng, period, limit):
    scene = Scene.labelled(rng, cloud(rng, 1500, 0.15), period=period)
    scene.upload(api)
    hits = reference.check(api, scene, "points", rng.uniform(0, 1, (5, 3)).tolist(), radius=0.3, limit=limit)
    assert max(len(found["id"]) for found in hits) == limit


def test_a_large_batch_has_its_own_largest_gaps(api, rng):
    spheres, points, most = cloud(rng, 200), rng.uniform(0, 1, (40_000, 3)), rng.uniform(-0.02, 0.1, 40_000)
    api.put("scene", spheres)
    tree, flat = (
        api.binary("POST", f"/v1/sets/scene/points?mode=nearest&method={method}", points=points, max_distance=most)
        for method in ("tree", "flat")
    )
    assert_same_tensors(tree, flat)
    gaps = np.min([np.linalg.norm(points - sphere[:3], axis=1) - sphere[3] for sphere in spheres], axis=0)
    np.testing.assert_array_equal(np.diff(tree["offsets"]), gaps <= most)
    np.testing.assert_allclose(tree["gap"], gaps[gaps <= most], rtol=0, atol=1e-14)


def test_periodic_lists_count_against_max_hits_before_any_work(api):
    api.put("scene", [[0, 0, 0, 0.1]], period=[1, 0, 0])
    url = "/v1/sets/scene/points?" + as_parameters({"point": [0, 0, 0], "mode": "nearest"})
    assert api.refuses(413, "--max-hits", "GET", f"{url}&limit={2**63}")["limit"] == "--max-hits"
    api.put("scene", [[0, 0, 0, 0.1]])
    assert api.call("GET", f"{url}&limit={2**63}")["results"] == [{"count": 1, "hits": [{"id": 0, "gap": -0.1}]}]


def test_lists_of_a_known_length_are_refused_before_any_work(api):
    api.call("PUT", "/v1/sets/scene", {"generate": {"count": 1000, "radius": [0, 0.01]}})
    grid = {"origin": [0, 0, 0], "steps": [[1e-7, 0, 0]], "shape": [10**7]}
    body = {"grid": grid, "mode": "nearest", "limit": 100}
    api.refuses(413, "would have 1000000000 values", "POST", "/v1/sets/scene/points", body)
