"""Connections, retries, timeouts, keys and TLS. A scripted server stands in for a network that misbehaves."""

import contextlib
import http.server
import signal
import subprocess
import threading

import pytest

import raysphere


def reply(status, body='{"sets":[]}', *headers):
    kind = "application/problem+json" if '"code"' in body else "application/json"
    lines = [f"HTTP/1.1 {status}", f"Content-Type: {kind}", f"Content-Length: {len(body)}", *headers, "", body]
    return "\r\n".join(lines)


OK = reply("200 OK")
BUSY = reply("503 Busy", '{"code":"busy","detail":"the queue is full"}', "Retry-After: 0")
DEADLINE = reply("503 Late", '{"code":"deadline","detail":"out of time"}')


@contextlib.contextmanager
def scripted(*replies, **settings):
    """Gives a client, and the (port, body) of each request so far. The server hangs up after its last reply."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            requests.append((self.client_address[1], self.rfile.read(int(self.headers["Content-Length"] or 0))))
            self.close_connection = len(requests) == len(replies)
            self.wfile.write(replies[len(requests) - 1].encode())

        do_PUT = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            with raysphere.Client(f"http://127.0.0.1:{server.server_port}", **settings) as client:
                yield client, requests
        finally:
            server.shutdown()


def test_one_connection_serves_replies_and_refusals():
    with scripted(OK, DEADLINE, OK) as (client, requests):
        assert client.sets() == []
        with pytest.raises(raysphere.ApiError, match="out of time"):
            client.sets()
        assert client.sets() == []
    assert requests == [requests[0]] * 3


def test_a_busy_daemon_gets_the_same_body_again():
    with scripted(BUSY, BUSY, OK) as (client, requests):
        client.put("bed", [[1, 2, 3, 4]])
    assert requests == [requests[0]] * 3
    assert b"spheres" in requests[0][1]


def test_retries_run_out():
    with scripted(BUSY, BUSY, BUSY, OK, retries=1) as (client, _):
        with pytest.raises(raysphere.ApiError, match="the queue is full"):
            client.sets()
        assert not client.ready()
        assert client.ready()


@pytest.mark.parametrize("broken", [OK[:-1], ""])
def test_a_broken_reply_is_an_error_and_no_write_is_repeated(broken):
    with scripted(broken) as (client, requests), pytest.raises(raysphere.TransportError):
        client.put("bed", [])
    assert len(requests) == 1


def test_a_proxys_refusal():
    with scripted(reply("502 Bad Gateway", "<html>")) as (client, _), pytest.raises(raysphere.ApiError) as caught:
        client.sets()
    assert (caught.value.status, caught.value.detail) == (502, "Bad Gateway")


def test_a_daemon_that_hangs_and_then_goes(start_daemon):
    daemon = start_daemon()
    client = raysphere.Client(daemon.url, timeout=0.2)
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(raysphere.TransportError, match="timed out"):
            client.sets()
    finally:
        daemon.kill()
    with pytest.raises(ConnectionError, match=daemon.url):
        client.sets()
    assert not client.healthy()


def test_keys_and_tls(start_daemon, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    secret = "a-key-for-this-test"
    url = start_daemon("--tls-cert", certificate, "--tls-key", key, "--api-key", secret).url

    client = raysphere.Client(url, api_key=secret, ca_file=certificate)
    client.generate("bed", 50_000, 0.1, durable=False)
    assert client.spheres("bed").ids.tolist() == list(range(50_000))
    with pytest.raises(raysphere.ApiError, match="401"):
        raysphere.Client(url, ca_file=certificate).sets()
    with pytest.raises(raysphere.TransportError, match="certificate"):
        raysphere.Client(url, api_key=secret).sets()
