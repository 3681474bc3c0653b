"""Searches of a log that is long enough to take several steps, and to have spans that they pass over."""

import contextlib
import itertools
import sqlite3
from urllib.parse import urlencode

from support.database import ask, change

CONDITIONS = {
    "set": "set_name = ?",
    "before": "id < ?",
    "since": "time >= ?",
    "until": "time <= ?",
    "status": "status = ?",
    "min_ms": "round(total_ms * 1e3) / 1e3 >= ?",
    "client": "client = ?",
    "not_client": "client IS NOT ?",
}
# As a migration leaves them: in no span.
OLD_ROWS = """
    WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 10000)
    INSERT INTO queries
        SELECT id, strftime('%Y-%m-%dT%H:%M:%S.000000Z', 1e9 + id, 'unixepoch'), iif(id % 3000, 'a', 'b'), 1, 'rays',
               'hits', 'tree', 1, 1, iif(id % 2048, 200, 404), 0, 0, 0, 0, iif(id % 4097, 0, 1e6), NULL, id,
               NULL, NULL, NULL, NULL FROM ids;
    INSERT INTO query_blocks SELECT DISTINCT set_name, id / 128 FROM queries;
    UPDATE counters SET reserved = 10000"""


def test_filters_alone_and_in_pairs_find_what_sql_does(start_daemon, tmp_path, rng):
    db = tmp_path / "log.db"
    start_daemon(db=db).stop()
    change(db, OLD_ROWS)
    # A crash leaves a gap in the ids, and so starts a span.
    for visits in ([("page", "a")] * 3, [("page", "a"), (None, "b"), ("ann", "a")], [("ann", "b"), ("page", "a")]):
        daemon = start_daemon(db=db)
        daemon.api.put("a", [[0, 0, 0, 1]])
        for client, name in visits:
            daemon.api.send("GET", f"/v1/sets/{name}/points?point=0,0,0", headers=client and {"X-Client-Name": client})
            daemon.api.call("GET", "/v1/queries?limit=1")
        daemon.kill()

    api = start_daemon(db=db).api
    assert ask(db, "SELECT group_concat(coalesce(sole_client, '-')) FROM query_spans") == "page,-,-"
    with contextlib.closing(sqlite3.connect(db)) as oracle:
        recent = oracle.execute("SELECT id, time, total_ms FROM queries WHERE id > 10000").fetchall()
        times = [
            "1969-07-20T20:17:00Z",
            "2001-09-09T01:47:00.000000Z",
            "2001-09-09T03:25:05.000000Z",
            *(recent[i][1] for i in (0, 2, 3, -1)),
        ]
        filters = [
            *(("set", name) for name in "abc"),
            *(("before", i) for i in (4097, recent[4][0])),
            *itertools.product(("since", "until"), times),
            *(("status", status) for status in (200, 404, 404 + 61)),
            *(("min_ms", ms) for ms in (max(row[2] for row in recent), 1e6)),
            *itertools.product(("client", "not_client"), ("page", "ann", "Page")),
        ]
        pairs = [(filters[a], filters[b]) for a, b in rng.integers(len(filters), size=(80, 2))]
        for chosen in map(dict, [*zip(filters), *pairs]):
            where = " AND ".join(CONDITIONS[name] for name in chosen)
            expected = oracle.execute(
                f"SELECT id FROM queries WHERE {where} ORDER BY id DESC LIMIT 12", [*chosen.values()]
            )
            found = api.call("GET", f"/v1/queries?limit=12&{urlencode(chosen)}")["queries"]
            assert [row["id"] for row in found] == [row[0] for row in expected], chosen
    assert [row["id"] for row in api.call("GET", "/v1/queries?limit=10000&before=10001")["queries"]] == [
        *range(10000, 0, -1)
    ]
