"""Every mode, filter and field against brute force, by both methods, in JSON and in binary."""

import numpy as np
import pytest

from support.reference import Scene, check, find_hits
from support.scenes import MODES, RAY_FIELDS, X_RAY, as_rays, cloud, describe, random_rays

FILTERS = [{}, {"radius": 0.03}, {"layers": 2}, {"layers": 2**31 + 1}]
RAY_FILTERS = [{"inside": "skip"}, {"inside": "skip", "min_distance": 0.1, "max_distance": 0.6, "radius": 0.01}]


@pytest.fixture
def scene(api, rng):
    labelled = Scene.labelled(rng, cloud(rng, 600, 0.15))
    labelled.upload(api)
    return labelled


def random_queries(rng, kind, count=16):
    return random_rays(rng, count) if kind == "rays" else rng.uniform(0, 1, (count, 3)).tolist()


def first_hits(scene, queries, options):
    ids = (find_hits(scene, query, options, -1)["id"] for query in queries)
    return [int(found[0]) if len(found) else -1 for found in ids]


@pytest.mark.parametrize(("kind", "mode"), MODES, ids=describe)
def test_mode_under_each_filter(api, rng, scene, kind, mode):
    queries = random_queries(rng, kind)
    for filters in FILTERS + (RAY_FILTERS if kind == "rays" else []):
        check(api, scene, kind, queries, **mode, **filters)
    together = {"radius": 0.05, "layers": 3}
    check(api, scene, kind, queries, exclude=first_hits(scene, queries, together), **mode, **together)


@pytest.mark.parametrize("mode", [mode for kind, mode in MODES if kind == "rays"], ids=describe)
def test_mode_on_segments_that_start_and_end_inside(api, rng, scene, mode):
    starts = scene.spheres[:16, :3] + rng.uniform(-0.5, 0.5, (16, 3)) * scene.spheres[:16, 3:]
    within = starts + rng.uniform(-0.01, 0.01, (16, 3))
    check(api, scene, "rays", as_rays(starts, within, "end") + as_rays(starts, starts[::-1], "end"), **mode)


@pytest.mark.parametrize(
    ("kind", "field"), [*(("rays", f) for f in RAY_FIELDS), *(("points", f) for f in ("id", "distance", "sphere"))]
)
def test_field_alone(api, rng, scene, kind, field):
    check(api, scene, kind, random_queries(rng, kind), fields=[field], radius=0.02)


@pytest.mark.parametrize("limit", [1, 2, 8, 9, 33, 2**40])
def test_limit_with_all_fields(api, rng, scene, limit):
    check(api, scene, "rays", random_rays(rng, 16), fields=RAY_FIELDS, limit=limit, radius=0.1)


def test_a_rays_own_range_wins(api, rng, scene):
    rays = [{**ray, "max_distance": rng.uniform(0.4, 1)} for ray in random_rays(rng, 16)]
    check(api, scene, "rays", rays, min_distance=0.1, max_distance=0.2)


def test_query_far_thicker_than_the_set(api, rng, scene):
    origins = rng.uniform(0, 1, (8, 3)) + np.array([0, 1000, 0])
    check(api, scene, "points", origins.tolist(), radius=1000)
    check(api, scene, "rays", as_rays(origins, np.tile([1.0, 0, 0], (8, 1))), radius=1000, mode="count")


def test_f32_rounds_after_ordering(api, rng, scene):
    rays = random_rays(rng, 50)
    tensors = {f"{key}s": np.array([ray[key] for ray in rays]) for key in ("origin", "direction")}
    for options in (f"fields={','.join(RAY_FIELDS)}", "mode=intervals"):
        wide = api.binary("POST", f"/v1/sets/scene/rays?{options}", **tensors)
        narrow = api.binary("POST", f"/v1/sets/scene/rays?{options}&dtype=f32", **tensors)
        for name in wide.keys() - {"__metadata__"}:
            want = wide[name].astype(np.float32) if wide[name].dtype == float else wide[name]
            np.testing.assert_array_equal(narrow[name], want, strict=True)


@pytest.mark.parametrize("method", ["flat", "tree"])
class TestKnownAnswers:
    def test_overlapping_nested_and_touching_spheres_merge(self, api, method):
        api.put("scene", [[x, 0, 0, r] for x, r in ((0, 1), (4, 1), (5, 1.5), (5, 0.25), (10, 1), (12, 1), (20, 0))])
        [result] = api.query("scene", "rays", [X_RAY], mode="intervals", method=method)
        assert [(span["distance"], span["exit"]) for span in result["intervals"]] == [
            (0, 1),
            (3, 6.5),
            (9, 13),
            (20, 20),
        ]
        assert api.query("scene", "rays", [X_RAY], mode="covered", method=method) == [{"covered": 8.5}]

    def test_skip_ignores_a_sphere_whose_surface_holds_the_start(self, api, method):
        api.put("scene", [[1, 0, 0, 1], [-1, 0, 0, 1], [3, 0, 0, 1]])
        [result] = api.query("scene", "rays", [X_RAY], inside="skip", method=method)
        assert [hit["id"] for hit in result["hits"]] == [2]

    def test_only_a_query_without_layers_sees_a_sphere_in_none(self, api, method):
        api.put("scene", [[3, 0, 0, 1]], layers=[0])
        assert api.query("scene", "rays", [X_RAY], mode="count", method=method) == [{"count": 1}]
        assert api.query("scene", "rays", [X_RAY], mode="count", method=method, layers=2**32 - 1) == [{"count": 0}]

    def test_default_ids_can_be_excluded(self, api, method):
        api.put("scene", [[3, 0, 0, 1], [6, 0, 0, 1]])
        results = api.query("scene", "rays", [X_RAY] * 4, exclude=[0, 1, -1, 2**32], method=method)
        assert [[hit["id"] for hit in result["hits"]] for result in results] == [[1], [0], [0, 1], [0, 1]]

    def test_reply_names_the_method(self, api, method):
        api.put("scene", [[3, 0, 0, 1]])
        assert api.call("POST", "/v1/sets/scene/rays", {"rays": [X_RAY], "method": method})["method"] == method
