"""What the daemon asks of the disk, and how it fares when the disk is full or stalls."""

import contextlib
import errno
import http.client
import json

import numpy as np
import pytest

from faults import DiskControls
from support.client import SAFETENSORS, pack
from support.daemon import StartError, wait_until
from support.database import ask, garbage
from support.scenes import X_RAY
from support.set_model import differing, random_columns, served_bytes

MB = 10**6
BALL = [[3, 0, 0, 1]]
DROPPED = "raysphere_log_rows_dropped_total"


@pytest.fixture
def disk(tmp_path):
    return DiskControls.create(tmp_path)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "disk.db"


def spheres_of(rng, size):
    return random_columns(rng, size // 32, optional=())


def refuses_as_full(api, method, name, **tensors):
    problem = api.refuses(507, "disk", method, f"/v1/sets/{name}", pack(**tensors), {"Content-Type": SAFETENSORS})
    assert problem["code"] == "disk_full"


def test_each_write_is_synced_before_its_reply(start_daemon, disk):
    api = start_daemon(env=disk.env).api
    writes = [
        ("PUT", "", {"spheres": BALL * 100}),
        ("PATCH", "", {"delete": [1]}),
        ("PUT", "?durable=false", {"spheres": BALL}),
        ("PUT", "", {"spheres": BALL}),
        ("DELETE", "", None),
    ]
    for method, parameters, body in writes * 3:
        syncs = disk.syncs
        api.call(method, f"/v1/sets/a{parameters}", body)
        assert disk.syncs > syncs, f"{method} {parameters}"


def test_small_patches_write_in_proportion_to_their_size(start_daemon, disk, db, rng):
    with start_daemon(db=db) as first:
        first.api.binary("PUT", "/v1/sets/a", **spheres_of(rng, 8 * MB))
    daemon = start_daemon(db=db, env=disk.env)
    for i in range(10):
        daemon.api.binary("PATCH", "/v1/sets/a", **random_columns(rng, 100, np.arange(100) * 1000 + i))
    daemon.stop()
    assert 10 * 5000 < disk.bytes_written < 10 * 300_000, "checkpoints included"


def test_sets_in_memory_leave_the_disk_alone(start_daemon, disk, rng):
    daemon = start_daemon(env=disk.env)
    daemon.api.binary("PUT", "/v1/sets/a?durable=false", **spheres_of(rng, 2 * MB))
    daemon.api.binary("PATCH", "/v1/sets/a", **random_columns(rng, 50_000, np.arange(50_000)))
    daemon.stop()
    assert disk.bytes_written < MB


@pytest.mark.parametrize("surprise", [0, errno.ENOSPC, errno.EDQUOT], ids=["foreseen", "ENOSPC", "EDQUOT"])
def test_a_full_disk_refuses_writes_while_queries_go_on(start_daemon, disk, db, rng, surprise):
    daemon = start_daemon(db=db, env=disk.env)
    api = daemon.api
    version = api.put("a", BALL)["version"]
    ids = [api.call("POST", "/v1/sets/a/rays", {"rays": [X_RAY]})["query_id"]]
    api.call("GET", "/v1/queries")

    disk.surprise, disk.capacity = surprise, 4 * MB
    refuses_as_full(api, "PUT", "a", **spheres_of(rng, 6 * MB))
    disk.capacity = 1
    refuses_as_full(api, "PUT", "b", **spheres_of(rng, 6 * MB))
    refuses_as_full(api, "PATCH", "a", **random_columns(rng, 200_000, np.arange(200_000), ()))
    api.refuses(404, "b", "GET", "/v1/sets/b")
    api.call("PUT", "/v1/sets/in-memory?durable=false", {"spheres": BALL})

    def query_until_a_row_is_dropped():
        reply = api.call("POST", "/v1/sets/a/rays", json.dumps({"rays": [X_RAY]}).encode().ljust(4000))
        assert (reply["version"], reply["results"][0]["count"]) == (version, 1)
        ids.append(reply["query_id"])
        assert api.call("GET", f"/v1/queries/{ids[0]}")["status"] == 200
        return api.metrics()[DROPPED]

    wait_until(query_until_a_row_is_dropped, "a dropped row")
    assert api.metrics()[DROPPED] + ask(db, "SELECT count(*) FROM queries") == len(ids)
    assert api.send("GET", "/readyz").status == 200

    disk.capacity = 0
    api.binary("PUT", "/v1/sets/b", **spheres_of(rng, 3 * MB))
    expected = served_bytes(api, "b")
    daemon.kill()
    api = start_daemon(db=db).api
    assert not differing(served_bytes(api, "b"), expected)
    reply = api.call("POST", "/v1/sets/a/rays", {"rays": [X_RAY]})
    assert reply["version"] == version
    assert reply["query_id"] > max(ids)
    wait_until(lambda: garbage(db) == 0, "the sweep")
    assert ask(db, "PRAGMA integrity_check") == "ok"


def test_deleting_a_set_makes_room_on_a_disk_that_sets_have_filled(start_daemon, disk, rng):
    api = start_daemon(env=disk.env).api
    disk.capacity = 12 * MB
    body, headers = pack(**spheres_of(rng, 2 * MB)), {"Content-Type": SAFETENSORS}
    statuses = [api.send("PUT", f"/v1/sets/s{i}", body, headers).status for i in range(7)]
    assert statuses[:2] == [201, 201]
    assert statuses[-1] == 507
    for name in ("s0", "s1"):
        api.call("DELETE", f"/v1/sets/{name}")
    api.call("PUT", "/v1/sets/s6", body, headers)


def test_a_start_on_a_full_disk_says_so_and_harms_nothing(start_daemon, disk, db):
    with start_daemon(db=db) as first:
        first.api.put("a", BALL)
    disk.capacity = 1
    with pytest.raises(StartError, match=r"disk .* is full"):
        start_daemon(db=db, env=disk.env)
    assert start_daemon(db=db).api.query("a", "rays", [X_RAY])[0]["count"] == 1


def test_queries_do_not_wait_for_a_stalled_disk_and_the_log_stays_bounded(start_daemon, disk):
    daemon = start_daemon(env=disk.env)
    api = daemon.api
    api.put("a", BALL)
    body, count = b'{"points": []}'.ljust(4096), 17_000  # More than both of the log's buffers hold.
    disk.stalled = True
    try:
        with contextlib.closing(http.client.HTTPConnection(api.address, timeout=60)) as connection:
            for _ in range(count):
                connection.request("POST", "/v1/sets/a/points", body)
                reply = connection.getresponse()
                assert reply.status == 200, reply.read()
                reply.read()
        assert api.query("a", "rays", [X_RAY])[0]["count"] == 1
        assert api.metrics()[DROPPED] > 0
    finally:
        disk.stalled = False
    api.call("GET", "/v1/queries")
    assert api.metrics()[DROPPED] + ask(daemon.db, "SELECT count(*) FROM queries") == count + 1
