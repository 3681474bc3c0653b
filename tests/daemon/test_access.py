"""Keys, the rules for Host and Origin, CORS and TLS."""

import http.client
import json
import ssl
import subprocess

import pytest

from support.client import Client
from support.daemon import Daemon, StartError
from support.scenes import X_RAY

WRITE_KEY, READ_KEY = "write-3f9a71c2", "read-88d04be5"
SITE, OTHER_SITE = "https://viewer.example", "http://localhost:5173"
SET = "/v1/sets/guarded"
READS = [
    ("GET", "/v1/sets", None),
    ("GET", SET, None),
    ("GET", f"{SET}/spheres", None),
    ("GET", f"{SET}/points?point=0,0,0", None),
    ("POST", f"{SET}/rays", {"rays": [X_RAY]}),
    ("GET", "/v1/queries", None),
    ("GET", "/v1/devices", None),
    ("GET", "/metrics", None),
]
WRITES = [("PUT", SET, {"spheres": []}), ("PATCH", SET, {"delete": [0]}), ("DELETE", SET, None)]


def holding(key, daemon):
    return Client(daemon.url, {"Authorization": f"Bearer {key}"})


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """The read key comes from a file as Notepad saves it."""
    key_file = tmp_path_factory.mktemp("keys") / "read.key"
    key_file.write_bytes(f"\ufeff{READ_KEY}\r\n".encode())
    options = ["--read-key-file", key_file, "--cors-origin", SITE, "--cors-origin", f"https://a.example, {OTHER_SITE}"]
    with Daemon(*options, env={"RAYSPHERE_API_KEY": WRITE_KEY}) as daemon:
        holding(WRITE_KEY, daemon).put("guarded", [[3, 0, 0, 1]])
        yield daemon


@pytest.mark.parametrize(("method", "path", "body"), [*READS, *WRITES, ("GET", "/v1/absent", None)])
def test_no_key_is_refused(guarded, method, path, body):
    reply = guarded.api.send(method, path, body)
    assert (reply.status, reply.headers["WWW-Authenticate"], reply.decode()["code"]) == (401, "Bearer", "unauthorized")


@pytest.mark.parametrize("key", ["", WRITE_KEY[:-1], WRITE_KEY + "x", WRITE_KEY * 2, WRITE_KEY.upper()])
def test_a_near_miss_is_refused(guarded, key):
    holding(key, guarded).refuses(401, "key", "GET", "/v1/sets")


def test_the_scheme_must_be_bearer_in_any_letter_case(guarded):
    guarded.api.refuses(401, "Bearer", "GET", SET, headers={"Authorization": f"Basic {WRITE_KEY}"})
    assert guarded.api.send("GET", SET, headers={"Authorization": f"bearer  {WRITE_KEY}"}).status == 200


@pytest.mark.parametrize("key", [READ_KEY, WRITE_KEY])
def test_either_key_reads(guarded, key):
    assert [holding(key, guarded).send(*request).status for request in READS] == [200] * len(READS)


def test_the_read_key_does_not_write(guarded):
    reader = holding(READ_KEY, guarded)
    before = reader.call("GET", SET)
    for request in WRITES:
        reader.refuses(403, "only read", *request)
    assert reader.call("GET", SET) == before


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/", "/openapi.json", "/client/index.js"])
def test_health_and_the_page_need_no_key(guarded, path):
    assert guarded.api.send("GET", path).status == 200


def test_strangers_leave_no_row_and_keys_are_written_nowhere(guarded):
    reader = holding(READ_KEY, guarded)
    newest = reader.call("POST", f"{SET}/rays", {"rays": [X_RAY]})["query_id"]
    holding("wrong", guarded).refuses(401, "", "POST", f"{SET}/rays", {"rays": [X_RAY]})
    assert reader.call("GET", "/v1/queries?limit=1")["queries"][0]["id"] == newest

    files = b"".join(path.read_bytes() for path in guarded.db.parent.iterdir() if path.is_file())
    written = files + guarded.log.encode() + reader.send("GET", "/metrics").body
    assert WRITE_KEY.encode() not in written
    assert READ_KEY.encode() not in written


def test_a_refused_upload_still_gets_its_reply(guarded):
    guarded.api.refuses(401, "key", "PUT", SET, b" " * 20_000_000)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8470", "127.0.0.1", "127.8.9.10:1", "[::1]:8470"])
def test_a_local_host_is_let_in_without_a_key(api, host):
    assert api.send("GET", "/v1/sets", headers={"Host": host}).status == 200


@pytest.mark.parametrize("host", ["site.example", "localhost.site.example", "127.0.0.1.example", "192.0.2.1", "["])
def test_another_host_needs_a_key(api, guarded, host):
    api.refuses(403, "Host", "GET", "/v1/sets", headers={"Host": host})
    assert holding(READ_KEY, guarded).send("GET", "/v1/sets", headers={"Host": host}).status == 200


@pytest.mark.parametrize("origin", [SITE, "null", "http://127.0.0.1:1"])
def test_another_sites_page_is_refused(api, origin):
    api.refuses(403, "--cors-origin", "PUT", "/v1/sets/from-afar", {"spheres": []}, {"Origin": origin})
    api.refuses(404, "", "GET", "/v1/sets/from-afar")


def test_our_own_page_is_let_in(api, daemon):
    assert api.send("GET", "/v1/sets", headers={"Origin": daemon.url}).status == 200


@pytest.mark.parametrize("origin", [SITE, OTHER_SITE])
def test_a_listed_site_may_call(guarded, origin):
    preflight = guarded.api.send("OPTIONS", SET, headers={"Origin": origin, "Access-Control-Request-Method": "PATCH"})
    assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (204, origin)
    assert "PATCH" in preflight.headers["Access-Control-Allow-Methods"]
    allowed = set(preflight.headers["Access-Control-Allow-Headers"].split(", "))
    assert allowed >= {"Authorization", "If-Match", "If-None-Match", "X-Client-Name"}

    for key, status in ((READ_KEY, 200), ("wrong", 401)):
        reply = holding(key, guarded).send("GET", SET, headers={"Origin": origin})
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (status, origin)
        assert "ETag" in reply.headers["Access-Control-Expose-Headers"]


def test_a_site_that_is_not_listed_is_refused_despite_its_key(guarded):
    for method in ("OPTIONS", "GET"):
        reply = holding(WRITE_KEY, guarded).send(method, SET, headers={"Origin": f"{SITE}.other.example"})
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (403, None)


def test_listening_beyond_loopback_needs_a_key():
    with pytest.raises(StartError, match=r"beyond loopback.*--api-key.*--no-auth"):
        Daemon("--listen", "0.0.0.0:0")


def make_certificate(folder):
    certificate, key = folder / "cert.pem", folder / "key.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=raysphere"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return certificate, key


def test_tls_carries_small_and_large_requests(start_daemon, tmp_path):
    certificate, key = make_certificate(tmp_path)
    daemon = start_daemon("--tls-cert", certificate, "--tls-key", key, "--cors-origin", "*")
    assert daemon.url.startswith("https://")
    trust = ssl.create_default_context(cafile=certificate)
    client = http.client.HTTPSConnection("127.0.0.1", daemon.port, context=trust)

    client.request("PUT", SET, json.dumps({"spheres": [[3, 0, 0, 1]] * 20_000}) + " " * 5_000_000)
    assert json.load(client.getresponse())["count"] == 20_000
    client.request("POST", f"{SET}/rays", json.dumps({"rays": [X_RAY]}), {"Origin": SITE})
    reply = client.getresponse()
    assert reply.headers["Access-Control-Allow-Origin"] == SITE
    assert len(json.load(reply)["results"][0]["hits"]) == 20_000
    client.request("GET", f"{SET}/spheres", headers={"Accept": "application/x-safetensors"})
    assert len(client.getresponse().read()) > 20_000 * 52
    client.close()

    with pytest.raises((ConnectionError, http.client.HTTPException)):
        daemon.api.send("GET", "/healthz")


def test_a_key_of_another_certificate_is_refused(tmp_path_factory):
    (certificate, _), (_, key) = (make_certificate(tmp_path_factory.mktemp("tls")) for _ in range(2))
    with pytest.raises(StartError, match="--tls-cert and --tls-key"):
        Daemon("--tls-cert", certificate, "--tls-key", key)
