"""deploy/haproxy.cfg on a real HAProxy before three daemons."""

import os
import shutil
import socket
import subprocess

import pytest

import raysphere
from support.daemon import ROOT, wait_until

HAPROXY = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin")
NAMES = [f"bed-{index}" for index in range(12)]


@pytest.fixture
def daemons(start_daemon):
    return [start_daemon() for _ in range(3)]


@pytest.fixture
def proxy(daemons):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        addresses = {f"DAEMON_{index}": daemon.api.address for index, daemon in enumerate(daemons)}
        process = subprocess.Popen(
            [HAPROXY, "-f", ROOT / "deploy" / "haproxy.cfg"],
            env={"PROXY_LISTEN": f"fd@{listener.fileno()}", **addresses},
            pass_fds=[listener.fileno()],
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with process, raysphere.Client(url, retries=0) as client:
        yield client
        process.terminate()


def refusal(call, *arguments):
    try:
        call(*arguments)
    except raysphere.ApiError as error:
        return error.status, error.code
    return None


def test_a_name_keeps_to_one_daemon_even_while_that_is_down(daemons, proxy, start_daemon):
    for index, name in enumerate(NAMES):
        proxy.put(name, [[0, 0, 0, 1]], ids=[index])
    assert [proxy.points(name, [0, 0, 0]).id.item() for name in NAMES] == list(range(len(NAMES)))
    held = [[info["name"] for info in daemon.api.call("GET", "/v1/sets")["sets"]] for daemon in daemons]
    assert all(held)
    assert sorted(name for names in held for name in names) == sorted(NAMES)
    assert refusal(proxy.sets) == (404, "not_found")
    assert proxy.healthy()

    assert daemons[0].stop() == 0
    lost = held[0][0]
    assert refusal(proxy.put, lost, []) == refusal(proxy.describe, lost) == (503, "unavailable")
    assert proxy.describe(held[1][0])["count"] == 1

    start_daemon("--listen", daemons[0].api.address, db=daemons[0].db)
    wait_until(lambda: not refusal(proxy.describe, lost), "the proxy to see the daemon again")
    assert proxy.points(lost, [0, 0, 0]).id.item() == NAMES.index(lost)
