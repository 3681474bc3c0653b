"""The daemon's kernels on Oclgrind: no race, no bad access, and the same bits as on the real device.

Oclgrind calls itself a GPU, so this is also where a machine without one runs the GPU's code paths.
"""

import os

import numpy as np
import pytest

from support.daemon import Daemon
from support.neighbours import ask, pencil
from support.oclgrind import oclgrind
from support.scenes import cloud
from support.tour import SET, assert_same_replies, tour


def past_the_thresholds(api):
    """The smallest cases in which a GPU shares a ray among work-items, reorders a batch, and merges sorted runs."""
    rng = np.random.default_rng(0)
    spheres = cloud(rng, 1030, 0.1)
    rays = {"origins": rng.uniform(0, 1, (2, 3)), "ends": rng.uniform(-1, 2, (2, 3))}
    api.binary("PUT", f"{SET}?period=1,0,1", spheres=spheres)
    yield "shared periodic rays", api.binary("POST", f"{SET}/rays?method=tree", **rays)
    api.binary("PUT", SET, spheres=spheres)
    for options in ("mode=hits", "limit=2", "mode=sum"):
        yield f"shared rays, {options}", api.binary("POST", f"{SET}/rays?method=tree&{options}", **rays)
    points = np.vstack([[0.5, 0.5, 0.5], rng.uniform(5, 9, (2**16, 3))])
    yield "large batch", api.binary("POST", f"{SET}/points?method=tree&limit=1", points=points)
    yield "long list", api.binary("POST", f"{SET}/points?method=tree&radius=1", points=points[:1030])


def in_bundles(api):
    """Rays and points, with and without a period: whole and clipped chords, strays, a nested part, and pixel means."""
    rng = np.random.default_rng(0)
    spheres = np.vstack([cloud(rng, 6, 0.4), cloud(rng, 34, 0.3) * 1e-8 + [0.5, 0.5, 0.25, 0]])
    rays = {name: rows[:1030] for name, rows in pencil("stars", rng).items()}
    rays["directions"][:30] = rng.normal(size=(30, 3))
    image = {
        "origin": [0.3, 0.3, 0.4],
        "steps": [[0.02, 0, 0], [0, 0.02, 0]],
        "shape": [66, 16],
        "direction": [0, 0, 1],
    }
    sums = {"mode": "sum", "profile": "cubic_spline"}
    for period, count in (("0,0,0", len(spheres)), ("1,0,0", 6)):
        api.binary("PUT", f"/v1/sets/scene?period={period}", spheres=spheres[:count])
        yield "bundled rays", {"sum": ask(api, "rays", rays, max_distance=0.5, **sums)}
        yield "bundled points", {"any": ask(api, "points", {"points": rays["origins"]}, mode="any")}
        area = {"sampling": "area", "max_distance": 0.5, "channels": ["weight"]}
        yield "pixels", {"sum": ask(api, "rays", {"grid": image}, method="tree", **sums, **area)}


@pytest.mark.skipif("TEST_BINARY" in os.environ, reason="Oclgrind comes with `make test`")
def test_every_kernel_and_variant(api, tmp_path):
    with oclgrind(tmp_path) as wrapper, Daemon(wrapper=wrapper, env={"RAYSPHERE_DEVICE": "auto"}) as simulated:
        assert "Oclgrind" in simulated.log
        assert_same_replies(lambda client: tour(client, 40, [2]), simulated.api, api)
        assert_same_replies(past_the_thresholds, simulated.api, api)
        before = simulated.api.metrics()["raysphere_bundled_probes_total"]
        assert_same_replies(in_bundles, simulated.api, api)
        assert simulated.api.metrics()["raysphere_bundled_probes_total"] > before + 5000
        launches = {name: count for name, count in simulated.api.metrics().items() if "kernel_launches" in name}
    assert launches
    assert [name for name, count in launches.items() if not count] == []
