"""A clean stop answers what it has accepted, refuses what comes later, and loses no row of the log."""

import contextlib
import http.client
import json
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor

from support.daemon import PATIENCE, wait_until
from support.hogs import await_metric, hog, put_pile
from support.raw import Raw, head, message, refuses_connections
from support.scenes import X_RAY

PATH = "/v1/sets/small/rays"
QUERY = json.dumps({"rays": [X_RAY]}).encode()


def logged_statuses(daemon):
    with contextlib.closing(sqlite3.connect(daemon.db)) as database:
        return dict(database.execute("SELECT id, status FROM queries"))


def test_under_load_the_replies_and_the_log_rows_are_the_same(start_daemon):
    daemon = start_daemon()
    daemon.api.put("small", [[3, 0, 0, 1]])
    answered = {}

    def ask_until_turned_away():
        with contextlib.closing(http.client.HTTPConnection(daemon.api.address, timeout=PATIENCE)) as client:
            while True:
                try:
                    client.request("POST", PATH, QUERY)
                    reply = client.getresponse()
                except ConnectionError:
                    return
                answered[json.load(reply)["query_id"]] = reply.status

    with ThreadPoolExecutor(16) as pool:
        clients = [pool.submit(ask_until_turned_away) for _ in range(16)]
        wait_until(lambda: len(answered) > 2000, "the load to build up")
        assert daemon.stop() == 0
    for client in clients:
        client.result()
    assert set(answered.values()) <= {200, 503}
    assert logged_statuses(daemon) == answered


def test_requests_under_way_are_finished_and_later_ones_refused(start_daemon):
    daemon = start_daemon("--query-timeout", 3, "--threads", 1)
    daemon.api.put("small", [[3, 0, 0, 1]])
    put_pile(daemon.api, 200_000)
    upload = head("POST", PATH, {"Content-Length": len(QUERY), "Expect": "100-continue"})

    with (
        Raw(daemon.port, upload) as uploading,
        Raw(daemon.port, upload) as stalled,
        Raw(daemon.port) as late,
        Raw(daemon.port, hog()) as running,
    ):
        assert uploading.read_head()[0] == stalled.read_head()[0] == 100
        await_metric(daemon.api, "queue_depth", 1)
        daemon.process.send_signal(signal.SIGINT)
        wait_until(lambda: refuses_connections(daemon.port), "the port to close")

        late.sendall(message("POST", PATH, QUERY))
        refusal = late.reply()
        assert (refusal.status, refusal.decode()["code"], refusal.headers["Retry-After"]) == (503, "unavailable", "1")
        uploading.sendall(QUERY)
        answer = uploading.reply()
        assert (answer.decode()["results"][0]["count"], answer.headers["Connection"]) == (1, "close")
        assert running.reply().decode()["code"] == "deadline"
        assert daemon.process.wait(PATIENCE) == 0, "the client that never sends its body must not hold it up"
    assert sorted(logged_statuses(daemon).values()) == [200, 499, 503, 503]
