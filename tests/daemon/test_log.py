"""The query log: its rows, routes and expiry, and what is left of it after a stop or a crash."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from support.daemon import wait_until
from support.database import ask, change, shell
from support.scenes import X_RAY

BALLS = [[3, 0, 0, 1], [6, 0, 0, 1]]


def probe(api, name):
    """Makes one query, and returns its id."""
    return api.call("GET", f"/v1/sets/{name}/points?point=3,0,0")["query_id"]


def logged(api, parameters=""):
    return api.call("GET", f"/v1/queries?{parameters}")["queries"]


def logged_ids(api, parameters=""):
    return [row["id"] for row in logged(api, parameters)]


def test_a_row_describes_its_query(api):
    version = api.put("log-row", BALLS)["version"]
    request = {"rays": [X_RAY] * 3, "method": "tree"}
    started = datetime.now(timezone.utc)
    reply = api.call("POST", "/v1/sets/log-row/rays", request)
    row = api.call("GET", f"/v1/queries/{reply['query_id']}")

    time = datetime.strptime(row.pop("time"), "%Y-%m-%dT%H:%M:%S.%f%z")
    assert started - timedelta(milliseconds=1) <= time <= datetime.now(timezone.utc)
    assert row == {
        "id": reply["query_id"],
        "set": "log-row",
        "version": version,
        "kind": "rays",
        "mode": "hits",
        "method": "tree",
        "query_count": 3,
        "hit_count": 6,
        "status": 200,
        "code": None,
        "peer": "127.0.0.1",
        "client": None,
        "options": {"method": "tree"},
        "timing_ms": pytest.approx(reply["timing_ms"], abs=0.001),
        "request": request,
    }


def test_failed_queries_are_logged(api):
    api.refuses(404, "log-absent", "POST", "/v1/sets/log-absent/points", {"points": [[0, 0, 0]]})
    api.refuses(400, "", "POST", "/v1/sets/log-absent/rays", b'{"rays": [')
    malformed, absent = logged(api, "set=log-absent")
    assert (absent["status"], absent["kind"], absent["version"]) == (404, "points", None)
    assert (malformed["status"], malformed["kind"], malformed.get("request")) == (400, "rays", None)


def test_a_request_is_kept_if_it_is_json_of_at_most_4_kib(api):
    api.put("log-size", BALLS)
    request = {"points": [[3, 0, 0]]}
    for size in (4096, 4097):
        api.call("POST", "/v1/sets/log-size/points", json.dumps(request).encode().ljust(size))
    api.binary("POST", "/v1/sets/log-size/points", points=np.zeros((1, 3)))
    assert [row.get("request") for row in logged(api, "set=log-size")] == [None, None, request]


def test_a_users_text_stays_text(api):
    request = {"mode": "'); DROP TABLE queries; -- \"é\U0001f600\n"}
    api.refuses(400, "", "POST", "/v1/sets/log-text/rays", json.dumps(request, ensure_ascii=False).encode())
    assert logged(api, "set=log-text")[0]["request"] == request


def test_the_sqlite3_shell_reads_the_log_of_a_running_daemon(daemon):
    daemon.api.put("log-shell", BALLS)
    query_id = daemon.api.call("POST", "/v1/sets/log-shell/rays", {"rays": [X_RAY], "mode": "any"})["query_id"]
    query = f"SELECT set_name, kind, mode, request ->> 'mode', date(time) NOT NULL FROM queries WHERE id = {query_id}"
    assert wait_until(lambda: shell(daemon.db, query), "the row") == "log-shell|rays|any|any|1\n"


def test_filters_and_pages_agree_with_what_concurrent_callers_were_told(start_daemon, rng):
    api = start_daemon().api
    names = rng.choice(["common", "Common", "rare"], 700, p=[0.7, 0.29, 0.01]).tolist()
    for name in set(names):
        api.put(name, BALLS)
    with ThreadPoolExecutor(8) as pool:
        set_of = dict(zip(pool.map(lambda name: probe(api, name), names), names, strict=True))
    ids = sorted(set_of, reverse=True)

    assert len(ids) == len(names)
    assert logged_ids(api) == ids[:100]
    assert logged_ids(api, "limit=1000") == ids
    for before in (1, 2, 127, 128, 129, 256, ids[0], 2**53 - 1):
        earlier = [i for i in ids if i < before]
        assert logged_ids(api, f"before={before}&limit=7") == earlier[:7]
        for name in ("common", "Common", "rare", "unknown"):
            expected = [i for i in earlier if set_of[i] == name]
            assert logged_ids(api, f"set={name}&before={before}&limit=300") == expected[:300]
    api.refuses(404, "", "GET", f"/v1/queries/{ids[0] + 1}")
    metrics = api.metrics()
    assert (metrics["raysphere_log_rows_total"], metrics["raysphere_log_rows_dropped_total"]) == (len(ids), 0)


def test_ids_rise_and_rows_stay_across_stops_and_crashes(start_daemon, tmp_path):
    db = tmp_path / "log.db"
    daemon = start_daemon(db=db)
    daemon.api.put("a", BALLS)
    flushed = [probe(daemon.api, "a") for _ in range(20)]
    assert daemon.stop() == 0

    daemon = start_daemon(db=db)
    flushed.append(probe(daemon.api, "a"))
    wait_until(lambda: ask(db, "SELECT count(*) FROM queries") == len(flushed), "the log to write unasked")
    perhaps_lost = probe(daemon.api, "a")
    daemon.kill()

    api = start_daemon(db=db).api
    assert flushed == list(range(1, 22))
    assert logged_ids(api, f"before={perhaps_lost}") == flushed[::-1]
    assert probe(api, "a") > perhaps_lost


def test_rows_expire_oldest_first(start_daemon, tmp_path):
    db = tmp_path / "log.db"
    daemon = start_daemon("--log-rows", 150, db=db)
    daemon.api.put("a", BALLS)
    ids = [probe(daemon.api, "a") for _ in range(300)]
    assert logged_ids(daemon.api, "limit=1000") == logged_ids(daemon.api, "set=a&limit=1000") == ids[:-151:-1]
    daemon.api.refuses(404, "", "GET", f"/v1/queries/{ids[-151]}")
    assert ask(db, "SELECT count(*) FROM query_blocks") == 2
    daemon.kill()

    # The limit counts rows, whatever gap a crash leaves between their ids.
    api = start_daemon("--log-rows", 10, db=db).api
    assert logged_ids(api) == ids[:-11:-1]
    ids += [probe(api, "a") for _ in range(4)]
    assert logged_ids(api) == logged_ids(api, "set=a") == ids[:-11:-1]

    change(db, f"DELETE FROM queries WHERE id > {ids[-10]} AND id < {ids[-1]}")
    ids = ids[-1:] + [probe(api, "a") for _ in range(3)]
    assert logged_ids(api) == ids[::-1]
    change(db, "DELETE FROM queries")
    ids = [probe(api, "a") for _ in range(3)]
    assert logged_ids(api) == ids[::-1]


def test_a_much_lower_limit_is_reached_without_further_queries(start_daemon, tmp_path):
    db = tmp_path / "log.db"
    start_daemon(db=db).stop()
    change(
        db,
        """WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 40000)
           INSERT INTO queries SELECT id, '2026-01-01T00:00:00.000000Z', 'a', 1, 'rays', 'hits', 'tree',
                                      1, 1, 200, 0, 0, 0, 0, 0, NULL, id, NULL, NULL, NULL, NULL FROM ids""",
    )
    api = start_daemon("--log-rows", 2, db=db).api
    wait_until(lambda: len(logged(api)) <= 2, "the rows to expire")
    assert logged_ids(api) == [40000, 39999]
