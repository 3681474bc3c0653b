"""Batches that take several requests."""

import io
import itertools
import threading

import numpy as np
import pytest

import raysphere
from support.daemon import Daemon
from support.scenes import cloud


@pytest.fixture(scope="module")
def small_daemon():
    with Daemon("--max-hits", 300, "--max-body", 20_000) as daemon:
        yield daemon


@pytest.fixture
def rays(rng):
    return {"origins": rng.uniform(size=(1000, 3)), "directions": rng.normal(size=(1000, 3))}


@pytest.mark.parametrize("mode", ["hits", "intervals", "count"])
def test_a_split_batch_equals_a_whole_one(daemon, client, small_daemon, rng, rays, mode):
    spheres, options = cloud(rng, 300, 0.1), {"mode": mode, "max_distance": rng.uniform(size=1000), **rays}
    client.put("py-split", spheres, durable=False)
    whole = client.rays("py-split", **options)
    assert len(whole.query_ids) == 1
    for splitting in (raysphere.Client(daemon.url, batch_size=333), raysphere.Client(small_daemon.url)):
        splitting.put("py-split", spheres, durable=False)
        split = splitting.rays("py-split", **options)
        assert sum(splitting.query(query_id)["query_count"] for query_id in split.query_ids) == 1000
        assert len(split.query_ids) >= 4
        if mode == "count":
            np.testing.assert_array_equal(split, whole)
        else:
            np.testing.assert_equal((split.offsets, split.fields), (whole.offsets, whole.fields))


@pytest.mark.parametrize("options", [{"fields": ["id", "sphere"]}, {"mode": "any"}, {"layers": 2}])
def test_a_batch_shared_among_connections_equals_one_request(daemon, client, rng, options):
    client.put("py-split", cloud(rng, 300, 0.1), durable=False)
    points = rng.uniform(size=(3 * 2**16 + 1, 3))
    shared = client.points("py-split", points, **options)
    whole = raysphere.Client(daemon.url, connections=1).points("py-split", points, **options)
    assert (len(shared.query_ids), len(whole.query_ids)) == (3, 1)
    if "mode" in options:
        np.testing.assert_array_equal(shared, whole, strict=True)
    else:
        np.testing.assert_equal((shared.offsets, shared.fields), (whole.offsets, whole.fields))

    points[-2, 0] = np.nan
    with pytest.raises(raysphere.ApiError, match=rf"points\[{len(points) - 2}\]"):
        client.points("py-split", points, **options)


def test_a_write_between_two_connections_mixes_no_versions(client, monkeypatch):
    request, turn = client._request, threading.Lock()

    def write_and_request(*arguments):
        with turn:
            client.put("py-split", [[0, 0, 0, 1]] * next(counts), durable=False)
            return request(*arguments)

    counts = itertools.count(1)
    monkeypatch.setattr(client, "_request", write_and_request)
    found = client.points("py-split", np.zeros((2**17, 3)), mode="count")
    assert (set(found), found.version) == ({3}, client.describe("py-split")["version"])


def test_shares_that_find_the_daemon_busy_go_again_as_one_request(client, monkeypatch):
    def refuse_shares(name, batch, if_match):
        if len(batch) < 2**17:
            raise raysphere.ApiError(503, "busy", "other running queries hold more hits than --max-hits")
        return request(name, batch, if_match)

    client.put("py-split", [[0, 0, 0, 1]], durable=False)
    request = client._request
    monkeypatch.setattr(client, "_request", refuse_shares)
    assert client.points("py-split", np.zeros((2**17, 3)), mode="count").sum() == 2**17


def test_one_query_past_the_limit_is_refused(small_daemon):
    client = raysphere.Client(small_daemon.url)
    client.put("pile", [[0, 0, 0, 1]] * 301, durable=False)
    with pytest.raises(raysphere.ApiError, match="--max-hits"):
        client.points("pile", np.zeros((5, 3)))


def test_a_refusal_names_the_row_of_the_whole_batch(daemon, rays):
    client = raysphere.Client(daemon.url, batch_size=100)
    client.put("py-split", [], durable=False)
    rays["origins"][742, 1] = np.nan
    with pytest.raises(raysphere.ApiError, match=r"origins\[742\]"):
        client.rays("py-split", **rays)


def test_a_write_between_two_parts_fails_the_batch(daemon, client, monkeypatch, rays):
    client.put("py-split", [], durable=False)
    monkeypatch.setattr("raysphere._queries.Progress.reach", lambda *_: client.put("py-split", [], durable=False))
    with pytest.raises(raysphere.ApiError, match="stale_version"):
        raysphere.Client(daemon.url, batch_size=500).rays("py-split", **rays)


@pytest.mark.parametrize(
    ("terminal", "settings", "shown"),
    [
        (True, {"batch_size": 500}, True),
        (False, {"batch_size": 500}, False),
        (True, {"batch_size": 500, "progress": False}, False),
        (True, {}, False),
    ],
)
def test_progress_shows_on_a_terminal(daemon, client, monkeypatch, rays, terminal, settings, shown):
    client.put("py-split", [], durable=False)
    monkeypatch.setattr("sys.stderr", stderr := io.StringIO())
    stderr.isatty = lambda: terminal
    raysphere.Client(daemon.url, **settings).rays("py-split", **rays)
    assert ("50%" in stderr.getvalue()) == shown
