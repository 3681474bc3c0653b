"""A program is built when a job first needs it, and only the jobs that need it wait."""

import json
import socket
import struct
import time

import pytest

from faults import DeviceControls
from support.daemon import PATIENCE, wait_until
from support.hogs import BINARY_BOTH_WAYS, await_metric, await_programs, rays_through_pile
from support.raw import Raw, message, refuses_connections
from support.scenes import X_RAY

BALL = [[3, 0, 0, 1]]
# A daemon builds neither the program for counts nor that for crowded sets before a job needs it.
COUNT = "/v1/sets/a/rays?mode=count"
CROWD = {"spheres": [[0, 0, 0, 1], [9, 9, 9, 1]] * 20 + [[0.3 + i * 1e-9, 0.3, 0.3, 1e-10] for i in range(40)]}


@pytest.fixture
def device(tmp_path):
    return DeviceControls.create(tmp_path)


@pytest.fixture
def start(start_daemon, device):
    """Starts a daemon with the set `a`, whose next build stalls."""

    def start_stalled(*options):
        daemon = start_daemon(*options, env=device.env)
        daemon.api.put("a", BALL)
        await_programs(daemon.api)
        device.builds_stalled = 1
        return daemon

    yield start_stalled
    device.builds_stalled = 0


def send(daemon, method, path, body):
    """Returns once the request has become a job."""
    depth = daemon.api.metrics()["raysphere_queue_depth"]
    headers = BINARY_BOTH_WAYS if isinstance(body, bytes) else {}
    client = Raw(daemon.port, message(method, path, body if headers else json.dumps(body).encode(), headers))
    await_metric(daemon.api, "queue_depth", depth + 1)
    return client


def await_build(device):
    wait_until(lambda: device.builds_waiting, "a build to begin", timeout=60)


def test_it_holds_up_neither_other_queries_nor_the_writer_nor_a_deadline(start, device):
    daemon = start("--query-timeout", 1)
    api, built = daemon.api, daemon.api.metrics()["raysphere_programs_built"]
    with (
        send(daemon, "POST", COUNT, rays_through_pile(1)) as small,
        send(daemon, "POST", COUNT, rays_through_pile(2000)) as large,
    ):
        await_build(device)
        api.put("b", BALL * 2)
        api.put("a", [])
        assert api.query("b", "rays", [X_RAY])[0]["count"] == 2
        assert len(api.call("POST", "/v1/sets/b/rays", rays_through_pile(2000), BINARY_BOTH_WAYS)["id"]) == 4000
        time.sleep(1.1)
        metrics = api.metrics()
        assert [metrics[f"raysphere_{name}"] for name in ("compiling", "queue_depth", "programs_built")] == [
            1,
            2,
            built,
        ]
        device.builds_stalled = 0
        assert small.reply().decode()["count"].tolist() == [1]
        assert large.reply().decode()["count"].tolist() == [1] * 2000
    assert api.metrics()["raysphere_programs_built"] == built + 1 < metrics["raysphere_programs"]


def test_a_waiting_query_ends_when_its_client_leaves(start, device):
    daemon = start()
    with send(daemon, "POST", COUNT, rays_through_pile(1)) as client:
        await_build(device)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    wait_until(lambda: daemon.api.call("GET", "/v1/queries?status=499")["queries"], "the query to end", timeout=60)
    assert device.builds_waiting


@pytest.mark.parametrize("fails", [False, True])
def test_writes_to_one_set_keep_their_order(start, device, fails):
    daemon = start()
    api = daemon.api
    if fails:
        device.builds_fail = 1
    with send(daemon, "PUT", "/v1/sets/a", CROWD) as first:
        await_build(device)
        with (
            send(daemon, "PUT", "/v1/sets/a", {"spheres": BALL * 2}) as second,
            send(daemon, "PATCH", "/v1/sets/a", {"weights": [5, 7]}) as third,
        ):
            api.put("b", BALL)
            assert api.call("GET", "/v1/sets/a")["count"] == 1
            device.builds_stalled = 0
            assert [client.reply().status for client in (first, second, third)] == [500 if fails else 200, 200, 200]
    assert api.binary("GET", "/v1/sets/a/spheres")["weights"].tolist() == [5, 7]


def test_a_stop_refuses_a_waiting_write_and_then_awaits_the_build(start, device):
    daemon = start()
    with send(daemon, "PUT", "/v1/sets/a", CROWD) as write:
        await_build(device)
        daemon.process.terminate()
        assert write.reply().decode()["code"] == "unavailable"
    assert refuses_connections(daemon.port)
    assert daemon.process.poll() is None
    device.builds_stalled = 0
    assert daemon.process.wait(PATIENCE) == 0
    assert not any(device.references().values())


def test_a_compile_error_fails_the_jobs_that_need_the_program_and_no_others(start, device):
    daemon = start()
    api, programs = daemon.api, device.programs
    device.builds_stalled, device.builds_fail = 0, 1
    for count in (1, 2000):
        cause = "cannot compile the kernels for counts of rays"
        problem = api.refuses(500, cause, "POST", COUNT, rays_through_pile(count), BINARY_BOTH_WAYS)
        assert problem["code"] == "device_error"
    assert "injected" in daemon.log.partition("the OpenCL compiler said:")[2]
    assert device.programs == programs
    assert api.send("GET", "/readyz").status == 200
    assert api.query("a", "rays", [X_RAY])[0]["count"] == 1

    device.builds_fail = 0
    assert api.query("a", "rays", [X_RAY], mode="count") == [{"count": 1}]
