"""Every limit refuses with the name of its option, and leaves the daemon serving. Daemons run under a cap on memory."""

import contextlib
import json
import os
import select
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.client import SAFETENSORS
from support.daemon import Daemon, wait_until
from support.hogs import BINARY_BOTH_WAYS, await_metric, hog, put_pile, rays_through_pile
from support.raw import Raw, head
from support.scenes import X_RAY

# A sanitizer's shadow memory would pass any cap.
CAP = [] if "TEST_BINARY" in os.environ else ["prlimit", f"--data={4 << 30}"]
MIB = 1 << 20
SET = "/v1/sets/small"


@contextlib.contextmanager
def limited(options):
    with Daemon(*options.split(), wrapper=CAP) as daemon:
        daemon.api.put("small", [[3, 0, 0, 1]])
        yield daemon


def assert_serves(api):
    assert api.query("small", "rays", [X_RAY])[0]["count"] == 1


def statuses(api, name):
    return [row["status"] for row in api.call("GET", f"/v1/queries?set={name}")["queries"]]


def assert_problem(reply, status, code, option):
    assert (reply.status, reply.decode()["code"]) == (status, code)
    assert option in reply.decode()["detail"]
    assert reply.decode()["limit"].endswith(option)
    assert reply.headers["Retry-After"] == ("1" if code == "busy" else None)


@pytest.fixture(scope="module")
def tight():
    with limited("--max-body 2M --max-in-flight 3M --max-spheres 50K --max-hits 100K --max-wraps 10") as daemon:
        yield daemon


@pytest.fixture(scope="module")
def impatient():
    with limited("--idle-timeout 2 --request-timeout 3") as daemon:
        yield daemon


@pytest.fixture(scope="module")
def crowded():
    with limited("--max-queue 2 --max-connections 8 --query-timeout 1000") as daemon:
        put_pile(daemon.api, 200_000)
        yield daemon


def test_max_body_is_exact_and_reaches_a_client_that_sends_first(tight):
    body = b'{"spheres":[]}'.ljust(2 * MIB)
    assert tight.api.call("PUT", "/v1/sets/padded", body)["count"] == 0
    for excess in (1, 30 * MIB):
        assert_problem(tight.api.send("PUT", SET, body + b" " * excess), 413, "too_large", "--max-body")
    assert_serves(tight.api)


@pytest.mark.parametrize("header", ["Expect: 100-continue", "Expect:", "Transfer-Encoding: chunked"])
def test_max_body_reaches_curl(tight, header):
    command = ["curl", "-sS", "--noproxy", "*", "-X", "PUT", "-H", header, "--data-binary", "@-", tight.url + SET]
    result = subprocess.run(command, input=b" " * (20 * MIB), capture_output=True, check=True)
    assert "--max-body" in json.loads(result.stdout)["detail"]
    await_metric(tight.api, "in_flight_bytes", 0)


@pytest.mark.parametrize("headers", [{"Content-Length": 3 * MIB, "Expect": "100-continue"}, {"Content-Length": 10**15}])
def test_a_body_is_refused_before_it_is_sent_where_that_can_be_heard(tight, headers):
    with Raw(tight.port, head("PUT", SET, headers)) as client:
        assert client.read_head()[0] == 413


def test_max_in_flight_holds_back_large_transfers_and_lets_small_ones_by(tight):
    api, body = tight.api, b'{"spheres":[]}'.ljust(2 * MIB)
    put_pile(api, 40_000)
    with Raw(tight.port, head("PUT", "/v1/sets/padded", {"Content-Length": len(body)})):
        await_metric(api, "in_flight_bytes", len(body))
        assert_problem(api.send("PUT", "/v1/sets/padded", body), 503, "busy", "--max-in-flight")
        assert_problem(api.send("GET", "/v1/sets/pile/spheres"), 503, "busy", "--max-in-flight")
        assert_problem(api.send("POST", "/v1/sets/pile/rays", {"rays": [X_RAY] * 2}), 503, "busy", "--max-in-flight")
        assert_serves(api)
    await_metric(api, "in_flight_bytes", 0)
    assert api.call("PUT", "/v1/sets/padded", body)["count"] == 0


def test_clients_that_leave_during_their_upload_free_its_memory(tight):
    for _ in range(20):
        with Raw(tight.port) as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)  # The bytes and their end then arrive as one.
            client.sendall(head("POST", "/v1/sets/left/rays", {"Content-Length": 100_000}) + b"{")
    wait_until(lambda: len(statuses(tight.api, "left")) == 20, "every client to be noticed")
    assert statuses(tight.api, "left") == [499] * 20
    await_metric(tight.api, "in_flight_bytes", 0)


def test_max_spheres(tight):
    api, path = tight.api, "/v1/sets/full"
    full = api.call("PUT", path, {"generate": {"count": 50_000, "radius": [0, 0.01]}})
    for method, body in (
        ("PUT", {"generate": {"count": 10**12, "radius": [0, 0.01]}}),
        ("PUT", {"spheres": [[0, 0, 0, 1]] * 50_001}),
        ("PATCH", {"spheres": [[0, 0, 0, 1]], "ids": [50_000]}),
    ):
        assert_problem(api.send(method, path, body), 413, "too_large", "--max-spheres")
    assert api.call("GET", path)["version"] == full["version"]


def test_max_hits_counts_the_hits_returned(tight):
    api, path = tight.api, "/v1/sets/pile/rays"
    put_pile(api, 1000)
    assert api.call("POST", path, rays_through_pile(100), BINARY_BOTH_WAYS)["offsets"][-1] == 100_000
    assert_problem(api.send("POST", path, rays_through_pile(101), BINARY_BOTH_WAYS), 413, "too_large", "--max-hits")
    assert api.call("POST", f"{path}?limit=2", rays_through_pile(101), BINARY_BOTH_WAYS)["offsets"][-1] == 202
    assert api.query("small", "rays", [X_RAY], limit=10**15)[0]["count"] == 1


def test_max_wraps(tight):
    tight.api.put("ring", [[0.5, 0, 0, 0.1]], period=[1, 0, 0])
    assert tight.api.query("ring", "rays", [X_RAY], max_distance=5)[0]["count"] == 5
    for distance in (50, 1e100):
        reply = tight.api.send("POST", "/v1/sets/ring/rays", {"rays": [X_RAY], "max_distance": distance})
        assert_problem(reply, 413, "too_large", "--max-wraps")


def test_max_device_memory_refuses_a_set_and_splits_a_query():
    with limited("--max-device-memory 8M") as daemon:
        api = daemon.api
        reply = api.send("PUT", SET, {"generate": {"count": 20_000_000, "radius": [0, 0.01]}})
        assert_problem(reply, 507, "device_memory", "--max-device-memory")
        assert_serves(api)

        put_pile(api, 100)
        fields = "id,distance,exit,sphere,position,approach,impact"
        hits = api.call("POST", f"/v1/sets/pile/rays?fields={fields}", rays_through_pile(10_000), BINARY_BOTH_WAYS)
        assert np.array_equal(hits["offsets"], np.arange(10_001) * 100)
        assert np.array_equal(hits["id"], np.tile(np.arange(100), 10_000))
        assert (hits["position"] == [2, 0, 0]).all()
        metrics = api.metrics()
        assert metrics["raysphere_batch_requests_count"] > 100, "so many pieces leave the daemon by a path of their own"
        assert metrics["raysphere_device_memory_peak_bytes"] <= 8 * MIB


def test_max_queue_and_clients_that_leave_free_their_work(crowded):
    api = crowded.api
    with Raw(crowded.port, hog()), Raw(crowded.port, hog()):
        await_metric(api, "queue_depth", 2)
        assert_problem(api.send("POST", f"{SET}/rays", {"rays": [X_RAY]}), 503, "busy", "--max-queue")
    await_metric(api, 'requests_total{status="499"}', 2)
    await_metric(api, "in_flight_bytes", 0)
    assert statuses(api, "pile")[:2] == [499, 499]
    assert_serves(api)


def test_a_long_query_goes_on_for_a_client_that_only_closed_its_sending_half(crowded):
    with Raw(crowded.port, hog()) as client:
        client.shutdown(socket.SHUT_WR)
        assert client.read_head()[0] == 100
        for _ in range(10):
            assert_serves(crowded.api)
        assert crowded.api.metrics()["raysphere_queue_depth"] == 1
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, np.array([1, 0], np.intc).tobytes())
    await_metric(crowded.api, "queue_depth", 0)


def test_max_connections(crowded):
    with contextlib.ExitStack() as stack:

        def admitted():
            client = stack.enter_context(Raw(crowded.port, head("GET", "/healthz")))
            return client.reply().status == 200 and client

        clients = [wait_until(admitted, "room for a connection", timeout=60) for _ in range(8)]
        with Raw(crowded.port, head("GET", "/healthz")) as ninth:
            assert_problem(ninth.reply(), 503, "busy", "--max-connections")
            assert ninth.is_closed()

        clients[0].close()
        wait_until(admitted, "the freed place", timeout=60)


def trickle(client, data):
    """Sends a byte at a time until the daemon answers or hangs up."""
    for byte in data:
        if select.select([client], [], [], 0.1)[0]:
            return
        client.sendall(bytes([byte]))
    pytest.fail("the daemon put up with it")


def test_silent_and_trickling_clients_are_cut_off(impatient):
    upload = head("POST", f"{SET}/rays", {"Content-Length": 100_000})

    def silent():
        with Raw(impatient.port) as client:
            assert client.is_closed()

    def trickles_headers():
        with Raw(impatient.port, b"GET /healthz HTTP/1.1\r\nX-Slow: ") as client:
            trickle(client, b"a" * 1000)
            assert client.is_closed()

    def stalls_in_its_body():
        with Raw(impatient.port, upload + b"{") as client:
            assert_problem(client.reply(), 408, "request_timeout", "-timeout")

    def trickles_its_body():
        with Raw(impatient.port, upload) as client:
            trickle(client, b" " * 1000)
            assert_problem(client.reply(), 408, "request_timeout", "--request-timeout")

    with ThreadPoolExecutor(4) as pool:
        for outcome in [pool.submit(f) for f in (silent, trickles_headers, stalls_in_its_body, trickles_its_body)]:
            outcome.result()
    await_metric(impatient.api, "in_flight_bytes", 0)
    assert statuses(impatient.api, "small")[:2] == [408, 408]


def test_a_client_that_does_not_read_loses_its_reply(impatient):
    impatient.api.call("PUT", "/v1/sets/wide?durable=false", {"generate": {"count": 400_000, "radius": [0, 0.01]}})
    with Raw(impatient.port, head("GET", "/v1/sets/wide/spheres", {"Accept": SAFETENSORS})) as client:
        status, headers = client.read_head()
        await_metric(impatient.api, "in_flight_bytes", 0)
        assert status == 200
        assert len(client.reader.read()) < int(headers["Content-Length"])


def test_a_million_rays_through_a_million_identical_spheres():
    with limited("--query-timeout 3") as daemon, ThreadPoolExecutor(1) as pool:
        api, rays = daemon.api, rays_through_pile(1_000_000)
        put_pile(api, 1_000_000)
        for mode, codes in (("hits", {"too_large", "deadline"}), ("sum", {"deadline"})):
            monster = pool.submit(api.send, "POST", f"/v1/sets/pile/rays?mode={mode}", rays, BINARY_BOTH_WAYS)
            answered_meanwhile = 0
            while not monster.done():
                assert_serves(api)
                answered_meanwhile += api.metrics()["raysphere_queue_depth"] > 0
            assert monster.result().decode()["code"] in codes
        assert answered_meanwhile > 0
        assert_problem(monster.result(), 503, "deadline", "--query-timeout")
