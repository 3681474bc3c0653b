"""The accuracy and the limits of `mode=sum`, one term at a time."""

import numpy as np
import pytest

from support.reference import Scene, check
from support.scenes import X_RAY, as_rays

KERNELS = ["cubic_spline", "quartic_spline", "quintic_spline", "wendland_c2", "wendland_c4", "wendland_c6"]


@pytest.mark.parametrize("profile", KERNELS)
@pytest.mark.parametrize("radius", [1e-30, 1, 1e30])
def test_each_term_is_within_its_error_bound(api, rng, profile, radius):
    scene = Scene.labelled(rng, np.array([[0, 0, 0, radius]], float))
    scene.upload(api)
    impacts = np.array([0, 1e-12, 1e-6, 1e-3, 0.5 - 1e-9, 0.5, 0.5 + 1e-9, 1 - 1e-6, *rng.uniform(0, 1, 40)])

    def points_at(x):
        return np.column_stack(np.broadcast_arrays(x, impacts, 0)) * radius

    for start, end in ((-2, 2), (0, 2), (-2, 0.3), (0.1, 0.2), (-0.7, -0.2), rng.uniform(-1, 1, (2, len(impacts)))):
        rays = as_rays(points_at(start), points_at(end), "end")
        check(api, scene, "rays", rays, tolerance=0, mode="sum", profile=profile)
    check(api, scene, "points", points_at(0).tolist(), tolerance=0, mode="sum", profile=profile)


@pytest.mark.parametrize("profile", KERNELS)
def test_term_is_as_good_from_far_away(api, rng, profile):
    scene = Scene.labelled(rng, np.array([[0.0, 0, 0, 1]]))
    scene.upload(api)
    rays = [{"origin": [-1e7, impact, 0], "direction": [1, 0, 0]} for impact in rng.uniform(0, 1, 20)]
    check(api, scene, "rays", rays, tolerance=0, mode="sum", profile=profile)


@pytest.mark.parametrize("profile", KERNELS)
def test_radius_zero_adds_nothing_to_a_kernel_sum(api, profile):
    api.put("scene", [[0, 0, 0, 0]])
    assert api.query("scene", "rays", [X_RAY], mode="sum", profile=profile) == [{"sum": 0}]
    assert api.query("scene", "points", [[0, 0, 0]], mode="sum", profile=profile) == [{"sum": 0}]


def test_overlapping_spheres_each_add_their_signed_share(api):
    api.put("scene", [[3, 0, 0, 1], [4, 0, 0, 2]], weights=[10, -0.5])
    assert api.query("scene", "rays", [X_RAY], mode="sum") == [{"sum": 18}]
    assert api.query("scene", "points", [[3, 0, 0]], mode="sum") == [{"sum": 9.5}]


def test_weight_defaults_to_one(api):
    api.put("scene", [[3, 0, 0, 1], [4, 0, 0, 2]])
    assert api.query("scene", "rays", [X_RAY], mode="sum") == [{"sum": 6}]


def test_sum_that_overflows_is_refused(api):
    api.put("scene", [[0, 0, 0, 1e-100]], weights=[1e100])
    query = {"points": [[0, 0, 0]], "mode": "sum", "profile": "wendland_c2"}
    api.refuses(400, "sum", "POST", "/v1/sets/scene/points", query)
