"""The daemon's kernels on Oclgrind: no race, no bad access, and the same bits as on the real device.

Oclgrind calls itself a GPU, so this is also where a machine without one runs the GPU's code paths.
"""

import os
import re
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

from support.client import assert_same_tensors
from support.daemon import BUILD, Daemon, environment
from support.hogs import await_programs
from support.neighbours import SET as SCENE
from support.neighbours import ask, pencil
from support.oclgrind import oclgrind
from support.paths import SET as PATHS
from support.paths import follow
from support.scenes import X_RAY, cloud, crowded
from support.tour import SET, assert_same_replies
from support.variants import every_walk, every_write

pytestmark = pytest.mark.skipif("TEST_BINARY" in os.environ, reason="Oclgrind comes with `make test`")

WALKS = 'raysphere_kernel_launches_total{kernel="walk"}'
OVERFLOW = "the local stack is full"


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
    spheres = crowded(rng)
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
        api.binary("PUT", f"{SCENE}?period={period}", spheres=spheres[:count])
        yield "bundled rays", {"sum": ask(api, "rays", rays, method="tree", max_distance=0.5, **sums)}
        yield "bundled points", {"any": ask(api, "points", {"points": rays["origins"]}, method="tree", mode="any")}
        area = {"sampling": "area", "max_distance": 0.5, "channels": ["weight"]}
        yield "pixels", {"sum": ask(api, "rays", {"grid": image}, method="tree", **sums, **area)}


def alone(api):
    """Each collector of the lone walk once, on the set that is there."""
    rays = {
        "origins": np.array([[0.5, 0.5, -0.5], [0.1, 0.4, 0.5]]),
        "ends": np.array([[0.5, 0.5, 1.5], [2, 0.6, 0.4]]),
    }
    sums = (
        "mode=sum&profile=wendland_c6",
        "mode=sum&bins=3",
        "mode=spectrum&bins=12&span=0,2&hubble=2&width=0.05&profile=wendland_c6",
    )
    for options in ("mode=intervals", "limit=1", "limit=2", "mode=count", "mode=paths&absorptivity=0.2", *sums):
        yield options, api.binary("POST", f"{SCENE}/rays?method=tree&{options}", **rays)
    yield "nearest", api.binary("POST", f"{SCENE}/points?method=tree&mode=nearest&limit=2", points=rays["ends"])


def paths(api):
    """In a slab with twins, and then between two mirrors for so long that a GPU parks the path."""
    spheres = cloud(np.random.default_rng(0), 9, 0.3)
    api.binary("PUT", f"{PATHS}?period=1,1,0", spheres=np.vstack([spheres, spheres[0]]), ids=np.arange(10)[::-1].copy())
    for per in ("ray", "sphere", "pair"):
        yield per, follow(api, surfaces={"samples": 4}, absorptivity=0.3, specular=0.5, per=per)
    api.put("paths", [[3, 0, 0, 1]], period=[6, 6, 0])
    before, is_simulated = api.metrics()[WALKS], "Oclgrind" in str(api.call("GET", "/v1/devices"))
    yield "parked", follow(api, rays=[X_RAY], absorptivity=0, specular=1, bounces=3000)
    assert api.metrics()[WALKS] > before + 1 or not is_simulated


def deep_stack():
    """Centres that close in on the origin make a chain of nodes. A probe there leaves seven leaves waiting at each."""
    centres = np.vstack([np.eye(3) / 2**step for step in range(1, 18)])
    spheres = np.vstack([[0, 0, 0, 2], np.column_stack([centres, np.full(len(centres), 1.25)])])
    point, ray = {"points": np.zeros((1, 3))}, {"origins": np.array([[-3.0, 0, 0]]), "ends": np.zeros((1, 3))}
    return spheres, [("rays?", ray), ("rays?limit=1", ray), (f"points?mode=nearest&limit={len(spheres)}", point)]


@contextmanager
def simulated_daemon(folder):
    """It has its own cache, so its log names every program that it builds."""
    settings = {"RAYSPHERE_DEVICE": "auto", "RAYSPHERE_KERNEL_CACHE": folder / "kernels"}
    with oclgrind(folder) as command:
        wrapper = ["stdbuf", "-oL", *command, "--build-options", "-DREPORT_OVERFLOW"]
        with Daemon(wrapper=wrapper, env=settings) as simulated:
            assert "Oclgrind" in simulated.log
            # Oclgrind is not thread-safe, so no kernel may run while the daemon compiles in the background.
            await_programs(simulated.api)
            yield simulated


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    with simulated_daemon(tmp_path_factory.mktemp("oclgrind")) as daemon:
        yield daemon


def test_both_ways_to_walk(api, simulated):
    assert_same_replies(in_bundles, simulated.api, api)
    bundled = simulated.api.metrics()["raysphere_bundled_probes_total"]
    assert bundled > 2 * 66 * 16 + 1030  # More than the pixels, and one other query.
    assert simulated.api.metrics()['raysphere_kernel_launches_total{kernel="frame_nests"}']
    assert_same_replies(alone, simulated.api, api)


@pytest.mark.skipif("WHOLE_TOUR" not in os.environ, reason="takes many passes: `make test-oclgrind`")
def test_a_march_alone_and_in_bundles(simulated):
    """A star inside dust, seen by two rays and by the pixels that hold it."""
    spheres, ahead = [[0, 0, 3, 0.01], [0, 0, 3, 1]], [0, 0, 1]
    simulated.api.put("scene", spheres, weights=[0, 0.1], channels={"light": [-50, 0]})
    light = {"mode": "transfer", "method": "tree", "absorption": ["weight"], "emission": ["light"], "tau": 0.05}
    rays = [{"origin": [x, 0, 0], "direction": ahead} for x in (0, 5)]
    seen, blind = simulated.api.query("scene", "rays", rays, **light)
    assert (*seen["intensity"], seen["depth"]) == pytest.approx((-np.exp(-0.1), 2.5), rel=0.02)
    assert blind == {"transmission": [1], "intensity": [0], "depth": None}
    grid = {"origin": [0, 0, 0], "steps": [[0.1, 0, 0], [0, 0.1, 0]], "shape": [2, 2], "direction": ahead}
    before = simulated.api.metrics()["raysphere_bundled_probes_total"]
    pixel, *_ = simulated.api.call("POST", f"{SCENE}/rays", {"grid": grid, "sampling": "area", **light})["results"]
    assert simulated.api.metrics()["raysphere_bundled_probes_total"] == before + 4
    assert pixel["intensity"] == [pytest.approx(-50 * 4 / 3 * np.pi * 0.01**3 / 0.1**2 * np.exp(-0.1), rel=0.02)]


def test_a_walk_overflows_its_local_stack_and_loses_nothing(api, simulated):
    spheres, queries = deep_stack()
    for client in (api, simulated.api):
        client.binary("PUT", SCENE, spheres=spheres, layers=np.arange(len(spheres)) % 3 + 1)
    for query, probe in queries:
        before = simulated.log.count(OVERFLOW)
        got = simulated.api.binary("POST", f"{SCENE}/{query}&method=tree&layers=3", **probe)
        assert simulated.log.count(OVERFLOW) > before, query
        assert_same_tensors(got, api.binary("POST", f"{SCENE}/{query}&method=flat", **probe), query)


@pytest.mark.skipif("WHOLE_TOUR" not in os.environ, reason="takes minutes: `make test-oclgrind`")
@pytest.mark.timeout(1800)
def test_every_program_and_kernel(api, simulated):
    for requests in (every_walk, every_write, past_the_thresholds, paths):
        assert_same_replies(requests, simulated.api, api)

    listing = [BUILD / "tests/device/test_program_table"]
    programs = subprocess.check_output(listing, env=environment(), text=True).splitlines()
    built = re.findall(r"compiling the kernels for (.*) \(only once\)", simulated.log)
    missing = [name for name in programs if name not in built]
    assert not missing, "nothing in support/variants.py needs the programs for: " + "; ".join(missing)
    metrics = simulated.api.metrics()
    assert metrics["raysphere_programs_built"] == metrics["raysphere_programs"] == len(programs)
    # Only billions of hits call for count_carries, which tests/device runs by itself.
    idle = [name for name, count in metrics.items() if "kernel_launches" in name and not count]
    assert idle == ['raysphere_kernel_launches_total{kernel="count_carries"}']
