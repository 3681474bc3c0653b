"""Sets that repeat in space, against brute force over their images."""

import numpy as np
import pytest

from support.reference import Scene, check
from support.scenes import MODES, RAY_FIELDS, X_RAY, as_rays, cloud, describe, random_rays, unit_vectors

FIELDS = {"rays": [*RAY_FIELDS, "image"], "points": ["id", "distance", "sphere", "image"]}


def upload(api, rng, spheres, period):
    scene = Scene.labelled(rng, spheres, period=period)
    scene.upload(api)
    return scene


def check_all_fields(api, rng, scene, origins, length, **options):
    rays = as_rays(origins, unit_vectors(rng, len(origins)))
    check(api, scene, "points", origins.tolist(), fields=FIELDS["points"], **options)
    return check(api, scene, "rays", rays, fields=FIELDS["rays"], max_distance=length, **options)


@pytest.mark.parametrize(("kind", "mode"), MODES, ids=describe)
def test_mode(api, rng, kind, mode):
    scene = upload(api, rng, cloud(rng, 60, 0.25), (1, 1, 1))
    starts, ends = rng.uniform(-2, 3, (2, 12, 3))
    queries = as_rays(starts, ends, "end") if kind == "rays" else starts.tolist()
    check(api, scene, kind, queries, **mode)
    check(api, scene, kind, queries, radius=0.2, layers=3, **mode)


@pytest.mark.parametrize("period", [(1, 1, 1), (1, 0, 0), (0, 1.5, 0.9), (0.7, 3, 1.1)], ids=str)
def test_open_and_unequal_axes(api, rng, period):
    scene = upload(api, rng, cloud(rng, 60, 0.34), period)
    check_all_fields(api, rng, scene, rng.uniform(0, 1, (16, 3)), 4)


def test_many_wraps(api, rng):
    scene = upload(api, rng, cloud(rng, 20, 0.3), (1, 1, 1))
    hits = check_all_fields(api, rng, scene, scene.spheres[:4, :3] + 0.01, 150)
    assert all(abs(ray["image"]).max() > 50 for ray in hits)


def test_range_that_starts_many_cells_away(api, rng):
    scene = upload(api, rng, cloud(rng, 60, 0.25), (1, 1, 1))
    check(
        api,
        scene,
        "rays",
        random_rays(rng, 12),
        min_distance=70.3,
        max_distance=73,
        inside="skip",
        fields=FIELDS["rays"],
    )


@pytest.mark.parametrize("far", [3, 1e6, 1e10])
def test_centres_and_origins_far_outside_the_cell(api, rng, far):
    """The origins are far from the stored centres but near their images, so the answers keep full precision."""
    spheres = cloud(rng, 60, 0.3)
    spheres[:, :3] += rng.uniform(-far, far, (60, 3))
    scene = upload(api, rng, spheres, (1, 0.75, 1.25))
    check_all_fields(api, rng, scene, rng.uniform(-far, far, (12, 3)), 3, tolerance=1e-10 + 1e-15 * far)


def test_radius_just_below_half_the_period(api, rng):
    scene = upload(api, rng, cloud(rng, 10, 0) + np.array([0, 0, 0, 0.499]), (1, 1, 1))
    check_all_fields(api, rng, scene, rng.uniform(0, 1, (12, 3)), 5)


@pytest.mark.parametrize("method", ["flat", "tree"])
@pytest.mark.parametrize("sign", [1, -1])
def test_ray_along_a_cell_edge_meets_each_image_once(api, method, sign):
    api.put("scene", [[0, 0, 0, 1]], period=[4, 4, 4])
    ray = {"origin": [0, 4, -4], "direction": [sign, 0, 0], "max_distance": 11}
    [result] = api.query("scene", "rays", [ray], fields=["distance", "exit", "image"], method=method)
    spans = [(0, 1), (3, 5), (7, 9), (11, 11)]
    assert result["hits"] == [{"distance": a, "exit": b, "image": [sign * i, 1, -1]} for i, (a, b) in enumerate(spans)]


def test_exclude_skips_only_the_nearest_image(api, rng):
    scene = upload(api, rng, cloud(rng, 12, 0.3), (1, 1, 1))
    origins = scene.spheres[:, :3] + rng.integers(-5, 5, (12, 3)) + 0.01
    rays, ids = as_rays(origins, np.tile([1.0, 0, 0], (12, 1))), scene.ids.tolist()
    hits = check(api, scene, "rays", rays, exclude=ids, max_distance=3, fields=FIELDS["rays"])
    assert [np.count_nonzero(ray["id"] == own) for ray, own in zip(hits, ids, strict=True)] == [3] * 12
    check(api, scene, "points", origins.tolist(), exclude=ids, radius=0.19)


def test_patch_keeps_the_period(api):
    api.put("scene", [[1, 0, 0, 0.5]], period=[4, 0, 0])
    assert api.call("PATCH", "/v1/sets/scene", {"spheres": [[-5, 0, 0, 0.5]], "ids": [1]})["period"] == [4, 0, 0]
    [result] = api.query("scene", "rays", [X_RAY], max_distance=8, fields=["id", "image"])
    assert [(hit["id"], hit["image"][0]) for hit in result["hits"]] == [(0, 0), (1, 2), (0, 1), (1, 3)]


def test_what_a_period_rules_out_is_refused(api):
    path = "/v1/sets/scene"
    api.put("scene", [[0, 0, 0, 1]], period=[4, 0, 9])
    api.refuses(400, "max_distance", "POST", f"{path}/rays", {"rays": [X_RAY]})
    api.refuses(413, "--max-wraps", "POST", f"{path}/rays", {"rays": [X_RAY], "max_distance": 1e50})
    problem = api.refuses(413, "--max-wraps", "POST", f"{path}/points", {"points": [[0, 0, 0]] * 2, "radius": [1, 400]})
    assert problem["index"] == 1
