"""Failed or terminated calls, a lost device, a corrupt kernel cache, and a device too small for a stored set."""

import itertools

import numpy as np
import pytest

from faults import DeviceControls
from support.client import SAFETENSORS, pack
from support.daemon import PATIENCE
from support.hogs import await_programs
from support.scenes import X_RAY, cloud, random_rays
from support.set_model import differing, random_columns, served_bytes

BALL = [[3, 0, 0, 1]]
FAULTS = {
    "allocation_countdown": (507, "device_memory", "CL_MEM_OBJECT_ALLOCATION_FAILURE"),
    "launch_countdown": (500, "device_error", "CL_OUT_OF_RESOURCES"),
    "termination_countdown": (500, "device_error", "the driver terminated"),
}


@pytest.fixture
def device(tmp_path):
    return DeviceControls.create(tmp_path)


def requests_of_each_kind(rng):
    """The writes leave the set as it was, so every answer is the same whenever it is asked."""
    spheres, ids = cloud(rng, 3000), rng.permutation(3000)
    binary = {"Content-Type": SAFETENSORS}
    return {
        "put": ("PUT", "/v1/sets/a", pack(spheres=spheres, ids=ids, layers=ids % 4), binary),
        "patch": ("PATCH", "/v1/sets/a", pack(spheres=spheres[:50], ids=ids[:50], delete=np.array([9999])), binary),
        "generate": ("PUT", "/v1/sets/b", {"generate": {"count": 2000, "radius": [0.01, 0.02]}}),
        "one ray": ("POST", "/v1/sets/a/rays", {"rays": random_rays(rng, 1)}),
        "flat": ("POST", "/v1/sets/a/rays", {"rays": random_rays(rng, 10), "method": "flat"}),
        "large batch": ("POST", "/v1/sets/a/points", {"points": rng.random((5000, 3)).tolist()}),
    }


def outcome(reply):
    return {key: reply.get(key) for key in ("count", "bounds", "results")}


def empty_the_buffer_pool(api, device):
    """Otherwise a repeated request allocates nothing. The daemon empties it when an allocation fails."""
    device.allocation_countdown = 1
    api.refuses(507, "", "PUT", "/v1/sets/c", {"generate": {"count": 500_000, "radius": [0, 0]}})


@pytest.mark.parametrize("countdown", FAULTS)
def test_each_failed_call_fails_one_request_and_leaks_nothing(start_daemon, device, rng, countdown):
    status, code, cause = FAULTS[countdown]
    daemon = start_daemon(env=device.env)
    api, requests = daemon.api, requests_of_each_kind(rng)
    expected = {name: outcome(api.call(*request)) for name, request in requests.items()}
    stored = served_bytes(api, "a")
    await_programs(api)
    empty_the_buffer_pool(api, device)
    references, memory = device.references(), api.metrics()["raysphere_device_memory_bytes"]

    for name, request in requests.items():
        for n in itertools.count(1):
            sets = api.call("GET", "/v1/sets")
            setattr(device, countdown, n)
            reply = api.send(*request)
            if getattr(device, countdown) > 0:
                setattr(device, countdown, 0)
                break
            problem = reply.decode()
            assert (reply.status, problem.get("code")) == (status, code), f"{name}, call {n}"
            assert cause in problem["detail"]
            assert api.call("GET", "/v1/sets") == sets
            assert outcome(api.call(*request)) == expected[name], f"{name}, after call {n} failed"
            empty_the_buffer_pool(api, device)
            assert device.references() == references, f"{name}, call {n}"
        assert n > 1, f"{name} made no such call"
        empty_the_buffer_pool(api, device)

    assert api.metrics()["raysphere_device_memory_bytes"] == memory
    assert not differing(served_bytes(api, "a"), stored)
    assert api.send("GET", "/readyz").status == 200
    assert daemon.stop() == 0
    assert not any(device.references().values()), device.references()


@pytest.mark.parametrize("first_to_notice", ["put", "one ray", "large batch"])
def test_a_lost_device_turns_readyz_to_503_and_ends_the_daemon(start_daemon, device, rng, tmp_path, first_to_notice):
    db, requests = tmp_path / "lost.db", requests_of_each_kind(rng)
    daemon = start_daemon(db=db, env=device.env)
    daemon.api.call(*requests["put"])
    answer = daemon.api.call(*requests["one ray"])

    device.lost = True
    daemon.api.refuses(500, "CL_OUT_OF_RESOURCES", *requests[first_to_notice])
    assert daemon.api.send("GET", "/readyz").status == 503
    daemon.api.refuses(503, "", *requests["one ray"])
    assert daemon.process.wait(PATIENCE) == 1
    assert "device was lost" in daemon.log

    api = start_daemon(db=db).api
    assert api.call("GET", "/v1/queries?limit=1")["queries"][0]["status"] == 503
    again = api.call(*requests["one ray"])
    assert (again["version"], again["results"]) == (answer["version"], answer["results"])


def test_a_corrupt_kernel_cache_is_rebuilt(start_daemon, device, tmp_path, rng):
    cache = tmp_path / "kernels"

    def compilations_to_answer():
        device.compilations = 0
        with start_daemon("--kernel-cache", cache, env=device.env) as daemon:
            daemon.api.put("a", BALL)
            assert daemon.api.query("a", "rays", [X_RAY])[0]["hits"] == [{"id": 0, "distance": 2, "exit": 4}]
            await_programs(daemon.api)
        return device.compilations

    def flip_a_byte(entry):
        middle = len(entry) // 2
        return entry[:middle] + bytes([entry[middle] ^ 1]) + entry[middle + 1 :]

    programs = compilations_to_answer()
    damages = [flip_a_byte, lambda entry: entry[: len(entry) // 2], lambda _: b"", lambda entry: rng.bytes(len(entry))]
    assert programs == len(list(cache.iterdir())) >= len(damages)
    for path, damage in zip(cache.iterdir(), itertools.cycle(damages)):
        path.write_bytes(damage(path.read_bytes()))
    assert compilations_to_answer() == programs
    assert compilations_to_answer() == 0


def test_a_stored_set_too_big_for_the_device_stays_on_disk(start_daemon, tmp_path, rng):
    db = tmp_path / "sets.db"
    with start_daemon(db=db) as roomy:
        for name in ("a", "z"):
            roomy.api.put(name, BALL)
        for name in ("big", "doomed"):
            version = roomy.api.binary("PUT", f"/v1/sets/{name}", **random_columns(rng, 300_000))["version"]
        stored = served_bytes(roomy.api, "big")

    with start_daemon("--max-device-memory", "10M", db=db) as cramped:
        api = cramped.api
        assert "set big stays on disk" in cramped.log
        residence = {entry["name"]: entry["resident"] for entry in api.call("GET", "/v1/sets")["sets"]}
        assert residence == {"a": True, "big": False, "doomed": False, "z": True}
        doomed = api.call("GET", "/v1/sets/doomed")
        assert (doomed["count"], doomed["version"], doomed["bounds"]) == (300_000, version, None)
        api.refuses(507, "--max-device-memory", "POST", "/v1/sets/big/rays", {"rays": [X_RAY]})
        api.refuses(507, "--max-device-memory", "PATCH", "/v1/sets/big", {"delete": [0]})
        for name in ("a", "z"):
            assert api.query(name, "rays", [X_RAY])[0]["count"] == 1
        api.call("DELETE", "/v1/sets/doomed")

    api = start_daemon(db=db).api
    assert [entry["name"] for entry in api.call("GET", "/v1/sets")["sets"]] == ["a", "big", "z"]
    assert not differing(served_bytes(api, "big"), stored)
