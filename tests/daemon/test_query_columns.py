"""A radius for each query, one row for all, the fields term and normal, and the options in the log."""

import numpy as np
import pytest

from support import reference
from support.client import SAFETENSORS, assert_same_tensors, pack
from support.reference import Scene
from support.scenes import MODES, X_RAY, as_rays, cloud

SET = "/v1/sets/scene"
SENDS = {"Content-Type": SAFETENSORS}


@pytest.fixture(params=[(0, 0, 0), (1, 0, 1)], ids=str)
def scene(api, rng, request):
    made = Scene.labelled(rng, cloud(rng, 600, 0.1), period=request.param)
    made.upload(api)
    return made


def some_queries(rng, kind, count):
    points = rng.uniform(0, 1, (count, 3))
    return points.tolist() if kind == "points" else as_rays(points, rng.uniform(-1, 2, (count, 3)), "end")


def test_each_query_has_its_own_radius(api, rng, scene):
    radii = [0, 0.2, 0.01, 0.1]
    for kind, options in MODES:
        queries = some_queries(rng, kind, len(radii))
        for ask, method in ((api.query, "tree"), (api.query_in_binary, "flat")):
            results = ask("scene", kind, queries, radius=radii, method=method, **options)
            for query, radius, result in zip(queries, radii, results, strict=True):
                hits = reference.find_hits(scene, query, {**options, "radius": radius}, -1)
                reference.check_result(result, hits, kind, options, 1e-10)


@pytest.mark.parametrize("count", [0, 5, 3000])
@pytest.mark.parametrize("vectors", ["directions", "ends"])
@pytest.mark.usefixtures("scene")
def test_one_row_serves_all(api, rng, count, vectors):
    url, tensors = (
        f"{SET}/rays?max_distance=0.5",
        {name: rng.uniform(0, 1, (count, 3)) for name in ("origins", vectors)},
    )
    row, radii = rng.uniform(0, 1, (1, 3)), rng.uniform(0, 0.01, count)
    for name in tensors:
        once, each = ({**tensors, name: rows, "radius": radii} for rows in (row, row.repeat(count, 0)))
        assert_same_tensors(api.binary("POST", url, **once), api.binary("POST", url, **each))


@pytest.mark.parametrize("kind", ["rays", "points"])
@pytest.mark.parametrize("profile", ["uniform", "cubic_spline"])
def test_terms_match_brute_force(api, rng, scene, kind, profile):
    queries, radii = some_queries(rng, kind, 3), [0.12, 0.15, 0.1]
    results = api.query("scene", kind, queries, fields=["term"], profile=profile, radius=radii, limit=12)
    for query, radius, result in zip(queries, radii, results, strict=True):
        hits = reference.find_hits(scene, query, {"radius": radius, "limit": 12}, -1)
        assert result["count"] == len(hits["id"]) > 0
        for weights, hit in zip(np.eye(result["count"]), result["hits"], strict=True):
            want, error = reference.weighted_sum({**hits, "weight": weights}, kind, profile)
            assert abs(hit["term"] - want) <= error + 1e-12


def test_normals_point_from_the_image_to_the_position(api, rng, scene):
    rays = some_queries(rng, "rays", 20)
    for ray, result in zip(rays, api.query("scene", "rays", rays, fields=["normal"], radius=0.02), strict=True):
        hits = reference.find_hits(scene, ray, {"radius": 0.02}, -1)
        outward = hits["position"] - hits["sphere"][:, :3] - hits["image"] * scene.period
        got = np.reshape([hit["normal"] for hit in result["hits"]], (-1, 3))
        np.testing.assert_allclose(got, outward / np.linalg.norm(outward, axis=1)[:, None], atol=1e-10)


def test_normals_at_a_centre_and_of_tiny_spheres(api):
    api.put("scene", [[0, 0, 0, 1], [1e-200, 0, 0, 1], [4, 0, 0, 0]])
    [result] = api.query("scene", "rays", [X_RAY], fields=["normal"])
    assert [hit["normal"] for hit in result["hits"]] == [[0, 0, 0], [-1, 0, 0], [0, 0, 0]]


def test_refusals_name_the_field_and_the_query(api):
    api.put("scene", [[0, 0, 0, 1]], period=[4, 0, 0])
    url, two = f"{SET}/points", {"points": [[0, 0, 0]] * 2}
    assert api.refuses(400, "radius[1] must be", "POST", url, {**two, "radius": [0, -1]})["index"] == 1
    assert api.refuses(413, "--max-wraps", "POST", url, {**two, "radius": [0, 1e6]})["index"] == 1
    api.refuses(400, "radius has length 1, but points has length 2", "POST", url, {**two, "radius": [0]})
    api.refuses(400, "radius is in both", "POST", f"{url}?radius=0", {**two, "radius": [0, 0]})
    both = pack(points=np.zeros((1, 3)), radius=np.zeros(1))
    api.refuses(400, "radius is in both", "POST", f"{url}?radius=0", both, SENDS)
    api.refuses(400, "fields has gap, which mode hits", "POST", url, {**two, "fields": ["gap"]})
    api.refuses(400, "fields has term, which mode nearest", "POST", url, {**two, "mode": "nearest", "fields": ["term"]})
    api.refuses(400, "without the field term", "POST", url, {**two, "profile": "uniform"})
    api.refuses(400, '"normal"', "POST", url, {**two, "fields": ["normal"]})
    rays = [{**X_RAY, "max_distance": 1}, X_RAY, {"origin": [0, 0, 0]}]
    assert api.refuses(400, "rays[2]", "POST", f"{SET}/rays", {"rays": rays})["index"] == 2
    assert api.refuses(400, "rays[1]", "POST", f"{SET}/rays", {"rays": rays[:2]})["index"] == 1


def test_the_log_has_the_options_as_parsed(api):
    def logged(url, body, headers=None):
        api.send("POST", f"{SET}/{url}", body, headers)
        return api.call("GET", "/v1/queries?set=scene&limit=1")["queries"][0]["options"]

    api.put("scene", [[3, 0, 0, 1]], channels={"heat": [1]})
    for options in (
        {},
        {"mode": "sum", "edges": (np.arange(32) / 7).tolist(), "channels": ["heat", "weight"], "group": 1},
        {"mode": "sum", "bins": 3, "max_distance": 4.5, "profile": "top_hat", "sampling": "centre", "dtype": "f32"},
        {"fields": ["id", "exit"], "layers": 2**32 - 1, "inside": "skip", "method": "flat", "min_distance": 0},
        {"mode": "count", "limit": 3},
    ):
        assert (
            logged("rays", {"rays": [{**X_RAY, "max_distance": 9}], "exclude": [1], "radius": [0], **options})
            == options
        )
    tensors = pack(points=np.zeros((1, 3)), max_distance=np.zeros(1))
    assert logged("points?mode=nearest&limit=1e1&radius=.5", tensors, SENDS) == {
        "mode": "nearest",
        "limit": 10,
        "radius": 0.5,
    }
    assert logged("rays?method=tree&limit=0", {"rays": []}) == {"method": "tree"}
