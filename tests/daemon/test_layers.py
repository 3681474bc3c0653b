"""A filter by layers prunes the walk: it loses no hit, follows patches and restarts, and does save the work."""

import numpy as np
import pytest

from faults import DeviceControls
from support.client import assert_same_tensors
from support.scenes import cloud

SET = "/v1/sets/scene"
QUERIES = ["rays?", "rays?limit=1", "rays?mode=count", "points?radius=0.1", "points?mode=nearest&limit=3"]


def check(api, rng, spheres, layers):
    """Against the flat method, which has no nodes to prune, and the layers of what is found."""
    for mask in (1, 2, 2**31 + 4):
        targets = rng.permutation(spheres[layers & mask != 0, :3])[:20]
        origins = np.vstack([targets, rng.random((5, 3))])
        for query in QUERIES:
            probes = {"origins": origins, "ends": origins + 0.5} if "rays" in query else {"points": origins}
            tree, flat = (
                api.binary("POST", f"{SET}/{query}&layers={mask}&method={method}", **probes)
                for method in ("tree", "flat")
            )
            assert_same_tensors(tree, flat, f"{query}, layers {mask}")
            if "id" in tree:
                assert len(tree["id"]) >= len(targets)
                assert (layers[tree["id"]] & mask).all()


def test_no_hit_is_lost_after_a_put_a_patch_or_a_restart(start_daemon, tmp_path, rng):
    """The set has a nested part, and a part for an outlier."""
    spheres = np.vstack([cloud(rng, 3000, 0.03), cloud(rng, 200, 0.1) * 1e-8 + [0.5, 0.5, 0.25, 0], [1e9, 0, 0, 1]])

    def rare_layers():
        layers = rng.choice([1, 0, 2, 4, 2**31], len(spheres), p=[0.9, 0.08, 0.01, 0.005, 0.005])
        layers[[rng.integers(3000, 3200), -1]] = rng.permutation([2, 4])
        return layers

    with start_daemon(db=tmp_path / "sets.db") as daemon:
        api = daemon.api
        api.binary("PUT", SET, spheres=spheres)
        assert api.metrics()['raysphere_kernel_launches_total{kernel="frame_nests"}']
        check(api, rng, spheres, np.ones(len(spheres), int))
        for method, columns in (("PATCH", {}), ("PUT", {"spheres": spheres}), ("PATCH", {})):
            api.binary(method, SET, layers=(layers := rare_layers()), **columns)
            check(api, rng, spheres, layers)
        ids = rng.choice(len(spheres), 30, replace=False)
        layers[ids] = 2
        api.binary("PATCH", SET, ids=ids, layers=layers[ids])
        api.binary("PATCH", SET, weights=rng.random(len(spheres)))
        check(api, rng, spheres, layers)
    check(start_daemon(db=tmp_path / "sets.db").api, rng, spheres, layers)


@pytest.mark.parametrize("query", ["points?mode=nearest", "rays?mode=count"])
def test_a_rare_layer_costs_few_launches(start_daemon, tmp_path, rng, query):
    """On a device that seems slow, a launch does a fixed small amount of work. Each probe meets every sphere."""
    device = DeviceControls.create(tmp_path)
    api = start_daemon("--device", "cpu", env=device.env).api
    spheres = cloud(rng, 20_000) + np.array([0, 0, 0, 2])
    origins = rng.random((100, 3))
    probes = {"origins": origins, "ends": origins + 1} if "rays" in query else {"points": origins}
    device.command_ns = 50_000_000

    def launches(layers):
        counter = 'raysphere_kernel_launches_total{kernel="walk"}'
        api.binary("POST", f"{SET}/{query}&layers={layers}", **probes)  # The daemon learns the pace.
        before = api.metrics()[counter]
        api.binary("POST", f"{SET}/{query}&layers={layers}", **probes)
        return api.metrics()[counter] - before

    api.binary("PUT", SET, spheres=spheres)
    assert launches(2) == 1
    api.binary("PATCH", SET, layers=1 + (np.arange(len(spheres)) == 77))
    assert launches(4) == 1
    assert launches(2) <= 2
    if "rays" in query:
        assert launches(1) > 10
