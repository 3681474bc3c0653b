"""The daemon among its surroundings: a closed terminal, a stop, clients that leave, and little memory."""

import json
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from faults import DiskControls
from support.client import Client
from support.daemon import PATIENCE, StartError, wait_until
from support.database import ask
from support.hogs import await_metric, hog, put_pile
from support.raw import Raw, head, message, refuses_connections
from support.scenes import X_RAY

BALL = [[3, 0, 0, 1]]
GIB = 1 << 30


@pytest.fixture
def slow_start(start_daemon, tmp_path):
    """Starts a daemon that is stuck on its disk. Gives its port, and the function that lets it go on until ready."""
    db, disk = tmp_path / "sets.db", DiskControls.create(tmp_path)
    with start_daemon(db=db) as earlier:
        earlier.api.put("a", BALL)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def start(*options):
        def finish():
            disk.stalled = 0
            return starting.result()

        disk.stalled = 1
        starting = pool.submit(start_daemon, "--listen", f"127.0.0.1:{port}", *options, db=db, env=disk.env)
        wait_until(lambda: not refuses_connections(port), "the port to open")
        return port, finish

    with ThreadPoolExecutor() as pool:
        yield start
        disk.stalled = 0


def test_while_it_starts_it_is_healthy_but_not_ready_and_requests_wait(slow_start):
    port, finish = slow_start()
    api = Client(f"http://127.0.0.1:{port}")
    requests = [
        *[head("GET", "/v1/sets/a/points?point=3,0,0")] * 10,
        message("POST", "/v1/sets/a/rays", json.dumps({"rays": [X_RAY]}).encode()),
        message("POST", "/v1/sets/a/rays", b"x", {"Content-Type": "text/html"}),
        message("PUT", "/v1/sets/b", json.dumps({"spheres": BALL * 3000}).encode()),
        head("GET", "/v1/sets"),
    ]
    early = [Raw(port, request) for request in requests]
    assert api.call("GET", "/healthz") == {"status": "ok"}
    api.refuses(503, "still loading", "GET", "/readyz")
    finish()
    assert [client.reply().status for client in early] == [200] * 11 + [415, 201, 200]
    for client in early:
        client.close()
    assert api.call("GET", "/readyz") == {"status": "ok"}
    assert len(api.call("GET", "/v1/queries")["queries"]) == 12


def test_requests_that_wait_are_told_when_the_start_fails(slow_start):
    port, finish = slow_start("--device", 63)
    with Raw(port, head("GET", "/v1/sets/a/points?point=3,0,0")) as early:
        Client(f"http://127.0.0.1:{port}").call("GET", "/healthz")
        with pytest.raises(StartError, match="status 1 "):
            finish()
        assert early.reply().decode()["code"] == "unavailable"


def test_a_hangup_stops_it_cleanly(start_daemon):
    daemon = start_daemon(wrapper=("env", "--default-signal=HUP"))
    daemon.api.put("a", BALL)
    daemon.api.query("a", "rays", [X_RAY])
    assert daemon.stop(signal.SIGHUP) == 0
    assert ask(daemon.db, "SELECT count(*) FROM queries") == 1


def test_under_nohup_it_goes_on(start_daemon):
    daemon = start_daemon(wrapper=("nohup",))
    daemon.process.send_signal(signal.SIGHUP)
    for _ in range(20):
        daemon.api.put("a", BALL)
    assert daemon.api.send("GET", "/readyz").status == 200


def test_it_is_not_ready_without_its_database_file(start_daemon):
    daemon = start_daemon()
    daemon.api.put("a", BALL)
    daemon.db.unlink()
    assert daemon.api.refuses(503, "removed", "GET", "/readyz")["code"] == "unavailable"
    assert daemon.api.send("GET", "/healthz").status == 200
    assert daemon.api.query("a", "rays", [X_RAY])[0]["count"] == 1


def test_a_stop_refuses_waiting_writes_and_ends_a_long_query(start_daemon, tmp_path):
    disk = DiskControls.create(tmp_path)
    # A GPU would finish the query before the stop.
    daemon = start_daemon("--device", "cpu", "--query-timeout", 1e6, env=disk.env, db=tmp_path / "sets.db")
    put_pile(daemon.api, 200_000)
    disk.stalled = 1
    body = json.dumps({"spheres": BALL}).encode()
    clients = [Raw(daemon.port, message("PUT", f"/v1/sets/s{number}", body)) for number in range(6)]
    with Raw(daemon.port, hog()) as running:
        await_metric(daemon.api, "queue_depth", 7)
        daemon.process.terminate()
        wait_until(lambda: refuses_connections(daemon.port), "the port to close")
        disk.stalled = 0
        statuses = [client.reply().status for client in clients]
        assert running.reply().decode()["code"] == "unavailable"
    for client in clients:
        client.close()
    assert daemon.process.wait(PATIENCE) == 0
    assert sorted(statuses) == [201] + [503] * 5
    assert ask(daemon.db, "SELECT group_concat(name) FROM sets") == f"s{statuses.index(201)}"


def test_a_write_takes_effect_though_its_client_has_left(start_daemon, tmp_path):
    disk = DiskControls.create(tmp_path)
    daemon = start_daemon(env=disk.env, db=tmp_path / "sets.db")
    disk.stalled = 1
    body = json.dumps({"spheres": BALL}).encode()
    with Raw(daemon.port, message("PUT", "/v1/sets/a", body)), Raw(daemon.port, message("PUT", "/v1/sets/b", body)):
        await_metric(daemon.api, "queue_depth", 2)
    disk.stalled = 0
    await_metric(daemon.api, "sets", 2)


def test_default_limits_fit_the_memory_and_given_ones_stay(start_daemon):
    def limits(*options):
        daemon = start_daemon(*options, wrapper=("prlimit", f"--data={2 * GIB}"))
        with Raw(daemon.port, head("PUT", "/v1/sets/a", {"Content-Length": 99 * GIB})) as client:
            problem = client.reply().decode()
        assert (problem["status"], problem["limit"]) == (413, "--max-body")
        return daemon.api, int(re.search(r"\d+", problem["detail"])[0])

    assert limits("--max-body", "3G")[1] == 3 * GIB
    api, largest_body = limits()
    assert GIB / 4 < largest_body <= GIB / 2
    api.put("a", BALL)
    grid = {"origin": [0, 0, 0], "steps": [[1, 0, 0]], "shape": [30_000_000]}
    problem = api.refuses(413, "--max-hits", "POST", "/v1/sets/a/points", {"grid": grid, "mode": "count"})
    assert problem["limit"] == "--max-hits"
