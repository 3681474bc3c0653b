"""HTTP itself: routes, methods, conditions, media types, problem replies, and the ways in which clients send."""

import json
import socket

import numpy as np
import pytest

from support.client import SAFETENSORS, pack
from support.daemon import ROOT
from support.raw import Raw, head, message
from support.scenes import X_RAY, cloud

SET = "/v1/sets/http"
SPHERES = [[3, 0, 0, 1], [6, 0, 0, 1]]
HITS = [{"id": 0, "distance": 2, "exit": 4}, {"id": 1, "distance": 5, "exit": 7}]
GET_RAY = f"{SET}/rays?origin=0,0,0&direction=1,0,0"
QUERY = json.dumps({"rays": [X_RAY]}).encode()


@pytest.fixture
def version(api):
    return api.put("http", SPHERES)["version"]


def test_a_set_is_created_replaced_described_and_deleted(api):
    path = "/v1/sets/http-life"
    created = api.send("PUT", path, {"spheres": SPHERES})
    replaced = api.send("PUT", f"{path}?durable=false", {"spheres": [[0.1, 0, 0, 0.2]], "period": [1, 2, 0]})
    assert (created.status, replaced.status) == (201, 200)
    assert created.decode()["period"] is None

    written = replaced.decode()
    assert set(written.pop("timing_ms")) == {"queue", "upload", "build", "store", "total"}
    assert written == api.call("GET", path)
    assert written in api.call("GET", "/v1/sets")["sets"]
    assert replaced.headers["ETag"] == f'"{written["version"]}"'
    assert written["bounds"][1] == [0.1 + 0.2, 0.2, 0.2], "every digit of 0.30000000000000004 must survive"
    assert (written["count"], written["period"], written["durable"], written["resident"]) == (1, [1, 2, 0], False, True)

    deleted = api.send("DELETE", path)
    assert (deleted.status, deleted.body) == (204, b"")
    api.refuses(404, "http-life", "GET", path)


def test_an_empty_set_has_no_bounds(api):
    assert api.put("http-empty", [])["bounds"] is None


def test_a_table_reports_its_title_lines(api):
    assert api.call("PUT", SET, b"A bed\nx,y,z,r\n1,2,3,4\n", {"Content-Type": "text/csv"})["skipped_lines"] == 1


def test_spheres_are_read_back_in_pages(api, version):
    assert api.call("GET", f"{SET}/spheres?offset=1&limit=5")["spheres"] == SPHERES[1:]
    assert api.binary("GET", f"{SET}/spheres?limit=1")["spheres"].tolist() == SPHERES[:1]


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", SET, None),
        ("GET", f"{SET}/spheres", None),
        ("GET", GET_RAY, None),
        ("POST", f"{SET}/points", {"points": []}),
        ("PUT", SET, {"spheres": []}),
        ("PATCH", SET, {"delete": [0]}),
        ("DELETE", SET, None),
    ],
)
def test_if_match_guards_every_request_on_a_set(api, version, method, path, body):
    for stale in (f'"{version + 1}"', f'W/"{version}"', '"other"'):
        assert api.refuses(412, "", method, path, body, {"If-Match": stale})["code"] == "stale_version"
    absent = path.replace("http", "http-absent")
    api.refuses(412 if method == "PUT" else 404, "http-absent", method, absent, body, {"If-Match": "*"})
    assert api.call("GET", SET)["version"] == version

    reply = api.send(method, path, body, {"If-Match": f'"{version + 1}", "{version}"'})
    assert reply.status < 300
    assert reply.headers["ETag"] == api.send("GET", SET).headers["ETag"]


def test_other_forms_of_conditions(api, version):
    for tag in ("*", str(version)):
        assert api.send("GET", SET, headers={"If-Match": tag}).status == 200
    api.refuses(400, "at most 8", "GET", SET, headers={"If-Match": ",".join(['"1"'] * 9)})
    api.refuses(400, "If-None-Match", "PUT", SET, {"spheres": []}, {"If-None-Match": f'"{version}"'})


def test_head_sends_the_headers_of_get_and_no_body(api, daemon, rng):
    api.put("http", cloud(rng, 5000))
    for path in (SET, f"{SET}/spheres", "/healthz", "/", "/v1/sets/http-absent"):
        whole = api.send("GET", path)
        with Raw(daemon.port, head("HEAD", path, {"Connection": "close"})) as client:
            status, headers = client.read_head()
            assert client.is_closed()
        assert status == whole.status
        for name in ("Content-Type", "Content-Length", "ETag"):
            assert headers[name] == whole.headers[name]


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("POST", SET, "GET, HEAD, PUT, PATCH, DELETE"),
        ("PUT", f"{SET}/rays", "POST, GET, HEAD"),
        ("OPTIONS", "/v1/sets", "GET, HEAD"),
        ("BREW", "/healthz", "GET, HEAD"),
    ],
)
def test_a_wrong_method_gets_the_right_ones(api, method, path, allowed):
    reply = api.send(method, path, b"{}")
    assert (reply.status, reply.headers["Allow"], reply.decode()["code"]) == (405, allowed, "method_not_allowed")


@pytest.mark.parametrize(
    ("status", "word", "path"),
    [
        (404, "/v2/sets", "/v2/sets"),
        (404, "no route", "/v1/sets/"),
        (404, "no route", f"{SET}/rays/more"),
        (404, "no file", "/web/absent.js"),
        (404, "", "/web/../../schema/001_initial.sql"),
        (404, "", "/web/..%2F..%2Fschema%2F001_initial.sql"),
        (404, "no query", "/v1/queries/0"),
        (400, "whole number", "/v1/queries/first"),
        (400, "set name", "/v1/sets/.hidden"),
        (400, "set name", "/v1/sets/" + "a" * 65),
        (400, "set name", f"{SET}%00more"),
        (400, "set name", f"{SET}%2Fspheres"),
        (400, '"kügel"', "/v1/sets/k%C3%BCgel"),
        (400, '"k?gel"', "/v1/sets/k%FCgel"),
        (400, 'a"\n<b>', "/v1/sets/a%22%0A%3Cb%3E"),
        (400, "set name", "/v1/queries?set=a%20b"),
        (400, "limt", f"{SET}/spheres?limt=1"),
        (400, "repeated", f"{SET}/spheres?limit=1&limit=2"),
        (400, "offset", f"{SET}/spheres?offset=-1"),
        (400, "limit", f"{SET}/spheres?limit=1%002"),
        (400, "limit", "/v1/queries?limit=10001"),
        (400, "before", "/v1/queries?before=99999999999999999999"),
        (400, "takes none", "/v1/sets?all"),
        (400, "parameters", f"{SET}/rays?" + "&".join(f"p{i}=1" for i in range(40))),
    ],
)
def test_bad_urls_are_refused_by_name(api, version, status, word, path):
    assert api.refuses(status, word, "GET", path)["status"] == status


def test_a_plus_in_an_exponent_may_be_typed_as_it_is(api, version):
    assert api.call("GET", f"{GET_RAY}&max_distance=1e+06&")["results"][0]["hits"] == HITS


@pytest.mark.parametrize("kind", [None, "application/x-www-form-urlencoded", "Application/JSON; charset=utf-8"])
def test_json_is_the_default_type(api, version, kind):
    assert api.call("POST", f"{SET}/rays", QUERY, kind and {"Content-Type": kind})["results"][0]["hits"] == HITS


def test_bodies_that_cannot_be_read_are_refused(api, version):
    api.refuses(415, "text/csv", "PUT", SET, b"<a/>", {"Content-Type": "application/xml"})
    api.refuses(415, "application/json", "POST", f"{SET}/rays", QUERY, {"Content-Type": "text/plain"})
    api.refuses(415, "gzip", "POST", f"{SET}/rays", QUERY, {"Content-Encoding": "gzip"})
    api.refuses(400, "no body", "GET", GET_RAY, QUERY)
    api.refuses(400, "", "POST", f"{SET}/rays", b"")
    api.refuses(400, "", "PUT", SET, b"", {"Content-Type": SAFETENSORS})


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("*/*", "application/json"),
        (f"application/problem+json, {SAFETENSORS}", SAFETENSORS),
        (f"application/json;q=0.5, {SAFETENSORS}", SAFETENSORS),
        (f"application/json, {SAFETENSORS}; q=0.5", "application/json"),
        (f"{SAFETENSORS};q=0", "application/json"),
    ],
)
def test_accept_picks_the_format(api, version, accept, kind):
    assert api.send("GET", GET_RAY, headers={"Accept": accept}).headers["Content-Type"] == kind


def test_large_bodies_travel_whole_in_every_framing(api, daemon, rng):
    spheres = cloud(rng, 150_000)
    body, headers = pack(spheres=spheres), {"Content-Type": SAFETENSORS}
    api.call("PUT", f"{SET}?durable=false", body, headers)
    assert np.array_equal(api.binary("GET", f"{SET}/spheres")["spheres"], spheres)
    api.call("DELETE", SET)

    with Raw(daemon.port, head("PUT", f"{SET}?durable=false", {**headers, "Transfer-Encoding": "chunked"})) as client:
        for part in [body[start : start + 99_999] for start in range(0, len(body), 99_999)] + [b""]:
            client.sendall(b"%x\r\n%s\r\n" % (len(part), part))
        assert client.reply().status == 201
    streamed = api.send("GET", f"{SET}/spheres?limit=20000")
    assert streamed.headers["Transfer-Encoding"] == "chunked"
    assert streamed.decode()["spheres"] == spheres[:20_000].tolist()


@pytest.mark.parametrize("padding", [0, 5_000_000])
def test_expect_continue_is_honoured(daemon, version, padding):
    body = QUERY + b" " * padding
    with Raw(
        daemon.port, head("POST", f"{SET}/rays", {"Content-Length": len(body), "Expect": "100-continue"})
    ) as client:
        assert client.read_head()[0] == 100
        client.sendall(body)
        assert client.reply().decode()["results"][0]["hits"] == HITS


def test_pipelined_requests_are_answered_in_order(daemon, version):
    requests = [message("POST", f"{SET}/rays", QUERY), message("POST", "/absent", QUERY), head("GET", GET_RAY)]
    with Raw(daemon.port, b"".join(requests) * 20) as client:
        assert [client.reply().status for _ in range(60)] == [200, 404, 200] * 20


def test_a_client_that_closes_only_its_sending_half_is_answered(daemon, version):
    with Raw(daemon.port, message("POST", f"{SET}/rays", QUERY)) as client:
        client.shutdown(socket.SHUT_WR)
        assert client.reply().decode()["results"][0]["hits"] == HITS


@pytest.mark.parametrize(
    ("status", "method", "path", "headers"),
    [
        (404, "POST", "/v1/sets/http-absent/rays", None),
        (400, "POST", "/v1/sets/-/rays", None),
        (400, "POST", f"{SET}/points", None),
        (415, "POST", f"{SET}/rays", {"Content-Type": "image/png"}),
    ],
)
def test_a_failed_query_names_its_row_in_the_log(api, version, status, method, path, headers):
    problem = api.refuses(status, "", method, path, QUERY, headers)
    row = api.call("GET", f"/v1/queries/{problem['query_id']}")
    assert (row["status"], row["kind"], row["method"]) == (status, path.rpartition("/")[2], None)
    assert row["request"] == (None if headers else json.loads(QUERY))


def test_the_log_gives_a_request_back_digit_for_digit(api, version):
    body = b'{"points": [[0.30000000000000004, 1e2, 0]]}'
    query_id = api.call("POST", f"{SET}/points", b"\xef\xbb\xbf" + body)["query_id"]
    assert b'"request":' + body in api.send("GET", f"/v1/queries/{query_id}").body


@pytest.mark.parametrize(
    ("path", "source", "kind"),
    [
        ("/?from=bookmark", "server/web/index.html", "text/html"),
        ("/web/main.js", "server/web/main.js", "text/javascript"),
        ("/web/style.css", "server/web/style.css", "text/css"),
        ("/web/icon.svg", "server/web/icon.svg", "image/svg+xml"),
        ("/client/index.js", "client/js/src/index.js", "text/javascript"),
    ],
)
def test_embedded_files_are_served(api, path, source, kind):
    reply = api.send("GET", path)
    assert (reply.body, reply.headers.get_content_type()) == ((ROOT / source).read_bytes(), kind)
    assert "default-src 'self'" in reply.headers["Content-Security-Policy"]
    assert reply.headers["X-Content-Type-Options"] == "nosniff"


def test_health_and_devices(api, daemon):
    assert api.call("GET", "/healthz") == api.call("GET", "/readyz") == {"status": "ok"}
    (selected,) = [device for device in api.call("GET", "/v1/devices")["devices"] if device["selected"]]
    assert selected["usable"]
    assert f"{daemon.url} on {selected['name']} ({selected['type']})\n" in daemon.log
