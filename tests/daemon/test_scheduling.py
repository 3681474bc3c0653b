"""Who has the device when: pauses, turns, heavy probes, work that nobody wants any more, and scratch."""

import contextlib
import itertools
import socket
import struct
import time

import numpy as np
import pytest

from faults import DeviceControls
from support.client import assert_same_tensors, pack
from support.daemon import Daemon, wait_until
from support.hogs import BINARY_BOTH_WAYS, await_metric, hog, put_pile, rays_through_pile
from support.raw import Raw, message
from support.scenes import X_RAY, cloud

WALKS = 'raysphere_kernel_launches_total{kernel="walk"}'
SEARCHES = "raysphere_batch_requests_count"


@pytest.fixture(scope="module")
def device(tmp_path_factory):
    return DeviceControls.create(tmp_path_factory.mktemp("controls"))


@pytest.fixture(scope="module")
def daemon(device):
    """On two cores of the CPU, since a launch on a wider device would begin too many of a test's rays."""
    with Daemon("--device", "cpu", "--query-timeout", 1000, env={**device.env, "POCL_MAX_PTHREAD_COUNT": 2}) as daemon:
        put_pile(daemon.api, 20_000)
        yield daemon


def generate(api, name, count, radius, **more):
    return api.send(
        "PUT", f"/v1/sets/{name}", {"generate": {"count": count, "radius": [radius] * 2}, "durable": False, **more}
    )


def ask(api, path, **tensors):
    """The answer, and the launches of the walk and the searches that it took."""
    before = api.metrics()
    answer = api.binary("POST", f"/v1/sets/{path}", **tensors)
    after = api.metrics()
    del answer["__metadata__"]
    return answer, after[WALKS] - before[WALKS], after[SEARCHES] - before[SEARCHES]


def scattered_rays(rng, count):
    return {"origins": rng.random((count, 3)), "directions": rng.normal(size=(count, 3))}


@pytest.mark.parametrize("options", ["", "limit=1", "limit=3", "mode=count", "mode=covered", "mode=count&method=flat"])
def test_a_slower_device_gets_shorter_launches_and_loses_no_work(api, device, rng, options):
    api.binary("PUT", "/v1/sets/cloud?durable=false", spheres=cloud(rng, 3000, 0.04))
    rays = scattered_rays(rng, 3000)

    def ask_twice(command_ns):
        """The second time, the daemon knows the pace."""
        device.command_ns = command_ns
        ask(api, f"cloud/rays?{options}", **rays)
        return ask(api, f"cloud/rays?{options}", **rays)

    quick, quick_launches, _ = ask_twice(1000)
    slow, slow_launches, searches = ask_twice(50_000_000)
    device.command_ns = 0
    assert_same_tensors(slow, quick)
    assert quick_launches == searches == 1
    assert slow_launches > 20


def test_others_take_turns_beside_long_queries(daemon, api):
    api.put("ball", [[3, 0, 0, 1]], durable=False)
    with Raw(daemon.port, hog()), Raw(daemon.port, hog()), Raw(daemon.port, hog()):
        await_metric(api, "queue_depth", 3)
        counts = api.call("POST", "/v1/sets/ball/rays?mode=count", rays_through_pile(1100), BINARY_BOTH_WAYS)["count"]
        assert counts.tolist() == [1] * 1100
        assert len(api.call("GET", "/v1/sets/pile/spheres?limit=3")["spheres"]) == 3
        assert api.metrics()["raysphere_queue_depth"] == 3
    await_metric(api, "queue_depth", 0)


def test_the_stages_include_the_waits_between_turns(daemon, api):
    """Two equal queries take turns, so each spends about half of its time waiting for the other."""
    with Raw(daemon.port, hog(4000)) as first, Raw(daemon.port, hog(4000)) as second:
        assert first.reply().status == second.reply().status == 200
    for row in api.call("GET", "/v1/queries?set=pile&status=200&limit=2")["queries"]:
        total = row["timing_ms"].pop("total")
        assert sum(row["timing_ms"].values()) > 0.75 * total


@pytest.mark.parametrize("ray_count", [1, 2000])
def test_queued_queries_of_clients_that_left_are_never_run(daemon, api, device, ray_count):
    api.put(f"left{ray_count}", [[3, 0, 0, 1]], durable=False)
    request = message("POST", f"/v1/sets/left{ray_count}/rays", rays_through_pile(ray_count), BINARY_BOTH_WAYS)
    searches = api.metrics()[SEARCHES]
    device.stalled = True
    with Raw(daemon.port, request) as first:
        wait_until(lambda: device.waiting, "the first query to reach the device")
        with contextlib.ExitStack() as leaving:
            for _ in range(5):
                client = leaving.enter_context(Raw(daemon.port, request))
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            await_metric(api, "queue_depth", 6)
        time.sleep(0.02)  # At least. The daemon does not ask after a client that has only just come.
        device.stalled = False
        assert first.reply().status == 200

    def statuses():
        return sorted(row["status"] for row in api.call("GET", f"/v1/queries?set=left{ray_count}")["queries"])

    wait_until(lambda: len(statuses()) == 6, "every query to be logged")
    assert statuses() == [200] + [499] * 5
    assert api.metrics()[SEARCHES] == searches + 1


@pytest.mark.parametrize("method", ["tree", "flat"])
def test_a_heavy_ray_is_shared_among_walkers(api, method):
    """Along an axis of the cell, every period adds the same hits."""
    generate(api, "ring", 10_000, 0.2, period=[1, 1, 1])
    periods = np.array([1, 2, 3000, 3.0])
    rays = {"origins": np.full((4, 3), 0.5), "directions": np.tile([1.0, 0, 0], (4, 1)), "max_distance": periods}
    counts = ask(api, f"ring/rays?mode=count&method={method}", **rays)[0]["count"]
    assert counts[1] - counts[0] > 1000
    assert np.array_equal(counts, counts[0] + (periods - 1) * (counts[1] - counts[0]))


@pytest.mark.parametrize(
    ("count", "asked", "used"), [(16, "auto", "flat"), (17, "auto", "tree"), (16, "tree", "tree"), (17, "flat", "flat")]
)
def test_auto_takes_the_flat_method_only_for_a_tiny_set(api, count, asked, used):
    generate(api, "tiny", count, 0.1)
    assert api.call("POST", "/v1/sets/tiny/rays", {"rays": [X_RAY], "method": asked})["method"] == used


def test_a_point_within_millions_of_spheres_is_shared_by_the_flat_method(api):
    generate(api, "fog", 2_200_000, 2)
    reply = api.call("POST", "/v1/sets/fog/points", {"points": [[0.5] * 3], "mode": "count"})
    assert (reply["method"], reply["results"][0]["count"]) == ("flat", 2_200_000)
    counts = api.query("fog", "points", [[9, 9, 9], [0.5] * 3, [9, 9, 9]], mode="count", method="tree")
    assert [result["count"] for result in counts] == [0, 2_200_000, 0]
    api.call("DELETE", "/v1/sets/fog")


def test_a_heavy_ray_is_stopped_at_its_deadline(start_daemon):
    """All of it would be 10^10 tests."""
    api = start_daemon("--query-timeout", 0.3, "--max-wraps", 10**6).api
    generate(api, "ring", 20_000, 0.45, period=[1, 1, 1])
    reply = api.send("POST", "/v1/sets/ring/rays", {"rays": [X_RAY], "mode": "count", "max_distance": 10**6})
    assert (reply.status, reply.decode()["code"], reply.decode()["limit"]) == (503, "deadline", "--query-timeout")


def test_scratch_follows_the_hits_and_a_repeated_batch_needs_no_second_try(start_daemon, rng):
    api, rays = start_daemon("--device", "cpu").api, scattered_rays(rng, 2000)
    generate(api, "thin", 2000, 0.01)
    generate(api, "thick", 2000, 0.15)
    before = api.metrics()["raysphere_device_memory_peak_bytes"]
    ask(api, "thin/rays", **rays)
    assert api.metrics()["raysphere_device_memory_peak_bytes"] - before < 2000 * 2000

    (first, _, tries), (again, _, searches) = (ask(api, "thick/rays", **rays) for _ in range(2))
    assert_same_tensors(again, first)
    assert (tries > 1, searches) == (True, 1)


def test_a_full_device_answers_small_queries_wherever_it_answers_large_ones(start_daemon):
    api, names = start_daemon("--max-device-memory", "16M").api, itertools.count()
    answered = []
    for size in (30_000, 5000, 1000):
        while generate(api, f"s{next(names)}", size, 0.01).status == 201:
            pass
        rays = [pack(origins=np.tile([0, 0.5, 0.5], (n, 1)), directions=np.eye(3)[:1]) for n in (1, 64, 2000)]
        answered.append([api.send("POST", "/v1/sets/s0/rays", body, BINARY_BOTH_WAYS).status for body in rays])
    assert answered == [[200] * 3] * 3
