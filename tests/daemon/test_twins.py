"""Spheres with the same centre and radius have one surface, that of the first in the set's order."""

import numpy as np
import pytest

from support.client import SAFETENSORS, assert_same_tensors
from support.paths import SET, follow, separate_spheres
from support.scenes import X_RAY

TWIN = [0.1, 0.2, 0.3, 1]


def ask(api, kind, **body):
    return api.call("POST", f"{SET}/{kind}", body, {"Accept": SAFETENSORS})


def buried_points(api, samples=500, **options):
    surfaces = {"samples": samples, "offset": 1.4}
    return ask(api, "points", surfaces=surfaces, radius=1.4, mode="any", group=samples, **options)["any"].tolist()


@pytest.mark.parametrize("method", ["flat", "tree"])
@pytest.mark.parametrize("samples", [10, 2000])  # Alone, and in bundles.
def test_only_the_first_has_an_accessible_area(api, method, samples):
    spheres = [TWIN, [1e6, -0.0, 0, 1], TWIN, [1e6, 0, 0, 1], TWIN, [9, 0, 0, 1]]
    api.put("paths", spheres, ids=[9, 4, 2, 7, 5, 0], durable=False)
    assert buried_points(api, samples, method=method) == [0, 0, samples, samples, samples, 0]


def test_rays_of_the_first_pass_through_the_others_whose_own_start_inside(api):
    api.put("paths", [TWIN, TWIN], ids=[3, 1], durable=False)
    hits = ask(api, "rays", surfaces={"samples": 500}, limit=1)
    assert np.diff(hits["offsets"]).tolist() == [0] * 500 + [1] * 500
    assert (set(hits["id"]), set(hits["distance"])) == ({3}, {0})
    assert len(api.query("paths", "points", [TWIN[:3]], exclude=[3])[0]["hits"]) == 1


def test_twins_follow_patches_and_may_lie_a_period_apart(api):
    api.put("paths", [[0.5, 0, 0, 1], [5, 5, 5, 1]], period=[16, 16, 0], durable=False)
    assert buried_points(api) == [0, 0]
    api.call("PATCH", SET, {"spheres": [[16.5, -32, 0, 1]], "ids": [1]})
    assert buried_points(api) == [0, 500]
    api.call("PATCH", SET, {"weights": [2, 3]})
    assert buried_points(api) == [0, 500]
    api.call("PATCH", SET, {"delete": [0]})
    assert buried_points(api) == [0]


def test_paths_see_a_set_that_is_listed_twice_as_they_see_it_once(api, rng):
    spheres = separate_spheres(rng, 4)
    options = {"absorptivity": 0.2, "specular": 0.5, "per": "pair"}
    api.put("paths", spheres, ids=list(range(64, 128)), period=[1, 1, 0], durable=False)
    once = follow(api, surfaces={"samples": 100}, **options)
    api.call("PATCH", SET, {"spheres": spheres[::-1].tolist(), "ids": list(range(64))})
    assert_same_tensors(follow(api, surfaces={"samples": 100, "count": 6400}, **options), once)
    assert set(follow(api, surfaces={"samples": 100, "first": 6400}, **options)["buried"]) == {100}


def test_a_twin_stands_in_for_a_first_that_layers_hide(api):
    api.put("paths", [[3, 0, 0, 1]] * 3, ids=[9, 8, 7], layers=[1, 2, 2], durable=False)
    assert [follow(api, rays=[X_RAY], layers=layers)["id"][0] for layers in (3, 2)] == [9, 7]
