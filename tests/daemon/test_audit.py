"""Who asked and who wrote: the log's names and filters, and the lines on stderr."""

import json
import re
import subprocess
from datetime import datetime, timedelta, timezone
from urllib.parse import urlencode

import pytest

from support.client import Client
from support.daemon import BINARY, PATIENCE, Daemon, environment
from support.raw import Raw, head, message
from support.scenes import X_RAY

BALL = {"spheres": [[3, 0, 0, 1]]}
WRITER, READER = {"Authorization": "Bearer writes"}, {"Authorization": "Bearer reads"}
AWKWARD_NAMES = [
    "curl/8.5.0",
    "node 2",
    "a+b&c=d%41",
    "O'Neil\" OR 1=1 --",
    "<b>%s\\n</b>",
    "José 星",
    "tab\there\x1b[2J\u009b\u2028",
]


@pytest.fixture(scope="module")
def daemon():
    with Daemon("--api-key", "writes", "--read-key", "reads") as own:
        own.api.headers = WRITER
        own.api.call("PUT", "/v1/sets/a", BALL)
        yield own


def ask(api, headers=None, **options):
    """Makes a query, and returns its row."""
    reply = api.send("POST", "/v1/sets/a/rays", {"rays": [X_RAY], **options}, headers)
    return api.call("GET", f"/v1/queries/{reply.decode()['query_id']}")


def found(api, **filters):
    return [row["id"] for row in api.call("GET", f"/v1/queries?{urlencode(filters)}")["queries"]]


def last_line(daemon):
    """Its fields, with the escapes in quoted ones undone."""
    line = daemon.log.splitlines()[-1]
    assert line.isprintable()
    pairs = re.fullmatch(r'raysphere: (\w+)((?: \w+=(?:"[^"]*"|\S+))+)', line)
    fields = dict(re.findall(r'(\w+)=("[^"]*"|\S+)', pairs[2]), event=pairs[1])
    unescaped = {key: text.strip('"').encode().decode("unicode_escape") for key, text in fields.items()}
    return {key: text.encode("latin-1").decode(errors="replace") for key, text in unescaped.items()}


def test_a_row_says_who_asked_for_what(api):
    row = ask(api, {"X-Client-Name": "survey", "User-Agent": "curl"}, radius=0.25, mode="count")
    assert (row["peer"], row["client"], row["code"]) == ("127.0.0.1", "survey", None)
    assert row["options"] == {"radius": 0.25, "mode": "count"}
    failed = ask(api, {"User-Agent": "curl"}, limit=0)
    assert (failed["client"], failed["code"]) == ("curl", "bad_input")
    assert ask(api)["client"] is None


def test_a_row_keeps_a_few_edges_and_a_summary_of_many(api):
    few, many = ([number / 7e300 for number in range(1, count + 1)] for count in (32, 2049))
    assert ask(api, mode="sum", edges=few)["options"]["edges"] == few
    assert ask(api, mode="sum", edges=many)["options"]["edges"] == {"count": 2049, "first": many[0], "last": many[-1]}


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_name_stays_text(daemon, api, name):
    named = {"X-Client-Name": name.encode()}
    row = ask(api, named)
    assert row["client"] == name
    assert found(api, client=name) == [row["id"]]
    assert row["id"] not in found(api, not_client=name)
    api.call("PATCH", "/v1/sets/a", {"delete": [9]}, named)
    assert last_line(daemon)["client"] == name


@pytest.mark.parametrize(
    ("sent", "kept"), [(b"x" * 300, "x" * 200), (b"x" + "é".encode() * 150, "x" + "é" * 99), (b"Jos\xe9", "Jos?")]
)
def test_a_name_is_cut_between_characters_and_mended(api, sent, kept):
    assert ask(api, {"X-Client-Name": sent})["client"] == kept


def test_a_row_is_found_by_its_own_total(api):
    for row in (ask(api) for _ in range(20)):
        assert found(api, min_ms=row["timing_ms"]["total"], limit=1) == [row["id"]]


def test_filters(api):
    unnamed = ask(api)
    first, failed, last = (ask(api, {"X-Client-Name": "filtered"}, limit=limit) for limit in (1, 0, 2))

    def among(**filters):
        return found(api, client="filtered", **filters)

    assert among(status=400) == [failed["id"]]
    assert among(since=failed["time"]) == [last["id"], failed["id"]]
    assert among(until=failed["time"]) == [failed["id"], first["id"]]
    assert among(since=failed["time"].replace("Z", "001Z")) == [last["id"]]
    moment = datetime.strptime(failed["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    for minutes in (330, -480):
        local = moment.astimezone(timezone(timedelta(minutes=minutes))).isoformat()
        assert among(since=local, until=local) == [failed["id"]]
        typed = api.call("GET", f"/v1/queries?since={local}&until={local}")["queries"]
        assert [row["id"] for row in typed] == [failed["id"]]
    slowest = max(first, failed, last, key=lambda row: row["timing_ms"]["total"])
    assert slowest["id"] in among(min_ms=slowest["timing_ms"]["total"])
    assert among(min_ms=slowest["timing_ms"]["total"] + 0.001) == []
    assert found(api, not_client="filtered", limit=1) == [unnamed["id"]]
    assert found(api, client="Filtered") == []


@pytest.mark.parametrize(
    "parameter",
    [
        *("since=yesterday", "since=2030-01-01", "until=2030-01-01T00:00:00", "until=2030-02-30T00:00:00Z"),
        *("since=2030-01-01T00:00:00Zulu", "since=", "status=ok", "status=99", "min_ms=-1", "min_ms=nan", "min_ms="),
    ],
)
def test_a_wrong_filter_is_named(api, parameter):
    api.refuses(400, parameter.partition("=")[0], "GET", f"/v1/queries?{parameter}")


def test_each_write_gives_one_line_and_a_read_none(daemon, api):
    before, started = len(daemon.log.splitlines()), datetime.now(timezone.utc)
    version = api.call("PUT", "/v1/sets/b", BALL)["version"]
    line = last_line(daemon)
    assert started <= datetime.strptime(line.pop("time"), "%Y-%m-%dT%H:%M:%S.%f%z") <= datetime.now(timezone.utc)
    outcome = {"status": "201", "version": str(version)}
    assert line == {"event": "write", "peer": "127.0.0.1", "method": "PUT", "set": "b", **outcome}
    api.call("DELETE", "/v1/sets/b")
    assert last_line(daemon).items() >= {"method": "DELETE", "set": "b", "status": "204"}.items()
    api.refuses(400, "set name", "PUT", "/v1/sets/x%0A%22%FF", BALL)
    assert last_line(daemon).items() >= {"set": 'x\n"\ufffd', "status": "400", "code": "bad_input"}.items()
    ask(api)
    assert len(daemon.log.splitlines()) == before + 3


def test_refused_keys_give_lines_up_to_a_rate(daemon, api):
    api.refuses(403, "only read", "DELETE", "/v1/sets/a", headers=READER)
    assert last_line(daemon).items() >= {"event": "refused", "set": "a", "code": "forbidden"}.items()
    for _ in range(50):
        api.refuses(401, "not valid", "GET", "/v1/sets", headers={"Authorization": "Bearer mistyped"})
    assert last_line(daemon).items() >= {"event": "refused", "path": "/v1/sets", "status": "401"}.items()
    api.call("PATCH", "/v1/sets/a", {"delete": [9]})
    printed = daemon.log.count("raysphere: refused")
    assert printed <= 20
    assert printed + sum(map(int, re.findall(r" omitted=(\d+)$", daemon.log, re.MULTILINE))) == 51
    assert "mistyped" not in daemon.log


def test_a_pipe_that_nobody_reads_does_not_stop_the_daemon(tmp_path):
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--db", tmp_path / "sets.db"]
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True, pipesize=4096) as process:
        try:
            api = Client(next(line.split()[3] for line in process.stderr if "ready at" in line))
            for _ in range(100):
                api.refuses(404, "absent", "DELETE", "/v1/sets/absent")
        finally:
            process.terminate()
        assert process.wait(PATIENCE) == 0


def test_repeated_if_match_lines_are_one_list(daemon, api):
    version = api.call("GET", "/v1/sets/a")["version"]
    for tags, status in (((0, version), 200), ((version, 0), 200), ((0, version + 1), 412)):
        lines = {"If-Match": f'"{tags[0]}"', "if-match": f'"{tags[1]}"'}
        with Raw(daemon.port, head("GET", "/v1/sets/a", WRITER | lines)) as client:
            assert client.reply().status == status


def test_of_many_who_create_one_set_only_one_succeeds(daemon, api):
    bodies = [json.dumps({"spheres": [[0, 0, 0, 1]] * count}).encode() for count in range(1, 9)]
    clients = [Raw(daemon.port, message("PUT", "/v1/sets/c", body, WRITER | {"If-None-Match": "*"})) for body in bodies]
    statuses = [client.reply().status for client in clients]
    for client in clients:
        client.close()
    assert sorted(statuses) == [201] + [412] * 7
    assert api.call("GET", "/v1/sets/c")["count"] == statuses.index(201) + 1
    api.refuses(400, "If-None-Match", "DELETE", "/v1/sets/c", headers={"If-None-Match": "*"})
