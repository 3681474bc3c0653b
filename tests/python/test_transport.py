"""Connections, retries, timeouts, keys and TLS. A scripted server stands in for a network that misbehaves."""

import contextlib
import http.server
import multiprocessing
import os
import pickle
import signal
import socket
import subprocess
import threading

import numpy as np
import pytest
import safetensors.numpy

import raysphere
from raysphere import _http
from support.daemon import wait_until


def reply(status, body='{"sets":[]}', *headers):
    kind = "application/problem+json" if '"code"' in body else "application/json"
    lines = [f"HTTP/1.1 {status}", f"Content-Type: {kind}", f"Content-Length: {len(body)}", *headers, "", body]
    return "\r\n".join(lines)


OK = reply("200 OK")
BUSY = reply("503 Busy", '{"code":"busy","detail":"the queue is full"}', "Retry-After: 0")
REFUSED = reply("400 Bad", '{"code":"bad_input","detail":"refused"}')
DEADLINE = reply("503 Late", '{"code":"deadline","detail":"out of time"}')


@contextlib.contextmanager
def scripted(*replies, **settings):
    """Gives a client, and the (port, body) of each request so far.

    The server hangs up after its last reply, and in place of an empty one.
    """
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            requests.append((self.client_address[1], self.rfile.read(int(self.headers["Content-Length"] or 0))))
            answer = replies[len(requests) - 1]
            self.close_connection = len(requests) == len(replies) or not answer
            self.wfile.write(answer.encode())

        do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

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
    assert [body for _, body in requests] == [requests[0][1]] * 3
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


def test_a_query_goes_again_once_if_a_kept_connection_ends_unanswered():
    with scripted(OK, "", REFUSED, "", "") as (client, requests):
        client.sets()
        with pytest.raises(raysphere.ApiError, match="refused"):
            client.points("bed", [1, 2, 3])
        assert requests[1][1] == requests[2][1]
        with pytest.raises(raysphere.TransportError):
            client.sets()
    assert len(requests) == 5


@pytest.mark.parametrize(
    "write", [lambda c: c.put("bed", []), lambda c: c.patch("bed", delete=1), lambda c: c.delete("bed")]
)
def test_a_write_does_not_go_again(write):
    with scripted(OK, "", OK) as (client, requests):
        client.sets()
        with pytest.raises(raysphere.TransportError):
            write(client)
    assert len(requests) == 2


@pytest.mark.parametrize(("safe_time", "connections"), [(1e9, 1), (0, 2)])
def test_a_write_avoids_a_connection_that_has_idled(monkeypatch, safe_time, connections):
    monkeypatch.setattr(_http, "_SAFE_IDLE_TIME", safe_time)
    with scripted(OK, OK) as (client, requests):
        client.sets()
        client.put("bed", [])
    assert len({port for port, _ in requests}) == connections


def test_the_timeout_is_for_silence_and_not_for_a_whole_upload(daemon, monkeypatch):
    """A link so slow that it takes 4 KiB within the timeout, which a `sendall` has for all of its bytes."""

    class SlowSocket(socket.socket):
        def send(self, data):
            timeouts.add(self.gettimeout())
            return super().send(data[:4096])

        def sendall(self, data):
            if len(data) > 4096:
                raise TimeoutError("timed out")
            super().sendall(data)

    timeouts = set()
    monkeypatch.setattr(socket, "socket", SlowSocket)
    with raysphere.Client(daemon.url, timeout=600) as client:
        assert client.put("py-slow", np.ones((10_000, 4)), durable=False)["count"] == 10_000
    assert timeouts == {600}


def test_a_row_for_all_is_sent_once():
    with scripted(REFUSED, REFUSED) as (client, requests):
        for origins, directions in ((np.ones((5, 3)), [0, 0, 1]), ([0, 0, 0], np.ones((5, 3)))):
            with pytest.raises(raysphere.ApiError):
                client.rays("bed", origins, directions)
    sent = [safetensors.numpy.load(body) for _, body in requests]
    assert [(len(tensors["origins"]), len(tensors["directions"])) for tensors in sent] == [(5, 1), (1, 5)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_the_parents_connection_alone():
    with scripted(OK, OK, OK) as (client, requests):
        client.sets()
        (child := multiprocessing.get_context("fork").Process(target=client.sets)).start()
        child.join()
        client.sets()
    before, childs, after = (port for port, _ in requests)
    assert (child.exitcode, before) == (0, after)
    assert childs != before


def test_a_pickled_client_keeps_its_settings(daemon):
    with raysphere.Client(daemon.url, name="Zoë's <job>", batch_size=1) as client:
        client.put("py-pickled", [], durable=False)
        points = pickle.loads(pickle.dumps(client.points))
    assert len(points("py-pickled", np.zeros((2, 3))).query_ids) == 2
    assert len(points.__self__.queries("py-pickled", client="Zoë's <job>")) == 2
    with pytest.raises(raysphere.TransportError, match="closed"):
        client.sets()


@pytest.mark.parametrize("shares", [1, 3])
def test_ctrl_c_hangs_up_on_every_share(shares):
    def accept_and_interrupt():
        accepted.extend(listener.accept()[0] for _ in range(shares))
        for connection in accepted:
            connection.recv(1)
        os.kill(os.getpid(), signal.SIGINT)

    accepted, previous = [], signal.signal(signal.SIGINT, signal.default_int_handler)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = raysphere.Client(f"http://127.0.0.1:{listener.getsockname()[1]}")
        threading.Thread(target=accept_and_interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            client.points("bed", np.zeros((shares * 2**16, 3)))
    signal.signal(signal.SIGINT, previous)
    for connection in accepted:
        with connection, connection.makefile("rb") as stream:
            assert stream.read().startswith(b"OST /v1/sets/bed/points"), "the read ends, so the client has hung up"
    wait_until(lambda: not any(thread.name.startswith("raysphere_") for thread in threading.enumerate()), "no threads")


def test_a_proxys_refusal():
    with scripted(reply("502 Bad Gateway", "<html>")) as (client, _), pytest.raises(raysphere.ApiError) as caught:
        client.sets()
    assert (caught.value.status, caught.value.detail) == (502, "Bad Gateway")


def test_a_daemon_that_hangs_and_then_goes(start_daemon):
    daemon = start_daemon()
    client = raysphere.Client(daemon.url, timeout=0.2)
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitpid(daemon.process.pid, os.WUNTRACED)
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
