"""Batches that take several requests."""

import io
import itertools
import threading
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

import raysphere
from raysphere import Grid, Surfaces
from support.daemon import Daemon
from support.scenes import cloud, describe


@pytest.fixture(scope="module", params=["remote", "local"])
def small(request):
    """A client of an engine with tight limits."""
    if request.param == "local":
        request.getfixturevalue("library")
        with raysphere.local(max_hits=300, max_probes=400) as client:
            yield client
    else:
        with Daemon("--max-hits", 300, "--max-body", 20_000) as daemon:
            yield raysphere.Client(daemon.url)


@pytest.fixture
def rays(rng):
    return {"origins": rng.uniform(size=(1000, 3)), "directions": rng.normal(size=(1000, 3))}


def assert_same(split, whole):
    if isinstance(whole, raysphere.Hits):
        np.testing.assert_equal((split.offsets, split.fields), (whole.offsets, whole.fields))
    elif isinstance(whole, raysphere.Probes):
        np.testing.assert_equal(dict(split), dict(whole))
    elif whole.dtype.kind == "f":  # Sums.
        np.testing.assert_allclose(split, whole, rtol=0, atol=1e-6 * np.abs(whole).max(), strict=True)
    else:
        np.testing.assert_array_equal(split, whole, strict=True)


def sizes(client, result):
    return [client.query(query_id)["query_count"] for query_id in result.query_ids]


def intercept(monkeypatch, client, before):
    """Shows each request's batch to `before`, which may refuse it."""

    def intercepted(name, batch, *rest):
        before(batch)
        return request(name, batch, *rest)

    request = client._request
    monkeypatch.setattr(client, "_request", intercepted)


@pytest.mark.parametrize(
    "options",
    [{}, {"mode": "intervals"}, {"mode": "count"}, {"mode": "any", "group": 8}, {"mode": "sum", "bins": 3}],
    ids=describe,
)
def test_a_batch_past_a_limit_is_halved(remote, small, rng, rays, options):
    spheres, options = cloud(rng, 300, 0.1), {"max_distance": rng.uniform(size=1000), **options, **rays}
    for client in (remote, small):
        client.put("py-split", spheres, durable=False)
    whole, split = remote.rays("py-split", **options), small.rays("py-split", **options)
    assert (len(whole.query_ids), sum(sizes(small, split))) == (1, 1000)
    assert len(split.query_ids) >= 4
    assert_same(split, whole)


def test_batch_size(daemon, rays):
    client = raysphere.Client(daemon.url, batch_size=333)
    client.put("py-split", [], durable=False)
    assert sizes(client, client.rays("py-split", **rays)) == [333, 333, 333, 1]
    assert sizes(client, client.rays("py-split", **rays, mode="any", group=100)) == [300, 300, 300, 100]
    assert sizes(client, client.rays("py-split", **rays, mode="any", group=500)) == [500, 500]
    assert sizes(client, client.points("py-split", Grid([0, 0, 0], [1, 0, 0], 400))) == [333, 67]
    with pytest.raises(raysphere.ApiError, match="1000"):
        client.rays("py-split", **rays, mode="any", group=7)


SHEET = Grid([0, 0, 0], [[0, 0.02, 0], [0.1, 0, 0]], [50, 10], direction=[0, 0, 1])


@pytest.mark.parametrize(
    ("kind", "probes", "options", "parts"),
    [
        ("rays", SHEET, {}, [160, 160, 160, 20]),
        ("rays", SHEET, {"mode": "probes"}, [160, 160, 160, 20]),
        ("rays", SHEET, {"mode": "sum", "sampling": "area"}, [160, 160, 160, 20]),
        ("rays", SHEET, {"mode": "count", "group": 25}, [200, 200, 100]),
        ("rays", SHEET, {"mode": "count", "radius": np.linspace(0, 0.1, 500)}, [160, 160, 160, 20]),
        ("rays", replace(SHEET, first=30, count=250), {"mode": "any"}, [160, 90]),
        ("points", Grid.box(0, 1, [5, 8, 10]), {"mode": "nearest"}, [160, 160, 80]),
        ("points", Surfaces(7, offset=0.01), {"mode": "any", "group": 7}, [196, 154]),
        ("rays", Surfaces(7, seed=3, first=100), {"limit": 1}, [200, 50]),
    ],
)
def test_made_probes_go_in_stretches(client, in_parts, rng, kind, probes, options, parts):
    client.put("py-split", cloud(rng, 50, 0.2), durable=False)
    whole, split = (getattr(each, kind)("py-split", probes, **options) for each in (client, in_parts(200)))
    assert (sizes(client, whole), sizes(client, split)) == ([sum(parts)], parts)
    assert_same(split, whole)


def test_only_a_big_reply_to_made_probes_is_shared_among_connections(remote):
    remote.put("py-split", [[0, 0, 0, 1]], durable=False)
    grid = Grid([0, 0, 0], [[0, 0.01, 0], [0.01, 0, 0]], [2100, 1000])
    inside, counts = (remote.points("py-split", grid, mode=mode) for mode in ("any", "count"))
    assert (sizes(remote, inside), sizes(remote, counts)) == ([2_100_000], [1_056_000, 1_044_000])
    np.testing.assert_array_equal(counts, inside)


@pytest.mark.parametrize("options", [{"fields": ["id", "sphere"]}, {"mode": "nearest"}, {"layers": 2}])
def test_a_batch_shared_among_connections_equals_one_request(daemon, remote, rng, options):
    remote.put("py-split", cloud(rng, 300, 0.1), durable=False)
    points = rng.uniform(size=(3 * 2**16 + 1, 3))
    shared = remote.points("py-split", points, **options)
    whole = raysphere.Client(daemon.url, connections=1).points("py-split", points, **options)
    assert (len(shared.query_ids), len(whole.query_ids)) == (3, 1)
    assert_same(shared, whole)

    points[-2, 0] = np.nan
    with pytest.raises(raysphere.ApiError, match=rf"points\[{len(points) - 2}\]"):
        remote.points("py-split", points, **options)


@pytest.mark.parametrize("mode", ["sum", "count", "any"])
def test_sent_probes_that_share_walks_stay_in_one_request(remote, mode):
    remote.put("py-split", [], durable=False)
    assert sizes(remote, remote.points("py-split", np.zeros((2**20 + 1, 3), np.float32), mode=mode)) == [2**20 + 1]


def test_a_large_batch_that_meets_the_deadline_goes_on_in_modest_parts(remote, monkeypatch):
    def run_late(batch):
        seen.append(len(batch))
        raise raysphere.ApiError(503, "deadline", "out of time", "--query-timeout")

    seen = []
    intercept(monkeypatch, remote, run_late)
    with pytest.raises(raysphere.ApiError, match="out of time"):
        remote.points("py-split", np.broadcast_to(0.0, (2**24, 3)), mode="count")
    assert seen == [2**23, 2**20, 2**19]


def test_a_write_between_two_connections_mixes_no_versions(remote, monkeypatch):
    request, turn = remote._request, threading.Lock()

    def write_and_request(*arguments):
        with turn:
            remote.put("py-split", [[0, 0, 0, 1]] * next(counts), durable=False)
            return request(*arguments)

    counts = itertools.count(1)
    monkeypatch.setattr(remote, "_request", write_and_request)
    found = remote.points("py-split", np.zeros((2**17, 3)))
    assert (set(found.counts), found.version) == ({3}, remote.describe("py-split")["version"])


def test_shares_that_find_the_daemon_busy_go_again_as_one_request(remote, monkeypatch):
    def refuse_shares(batch):
        if len(batch) < 2**17:
            raise raysphere.ApiError(503, "busy", "other running queries hold more hits than --max-hits")

    remote.put("py-split", [[0, 0, 0, 1]], durable=False)
    intercept(monkeypatch, remote, refuse_shares)
    assert remote.points("py-split", np.zeros((2**17, 3))).counts.sum() == 2**17


@pytest.mark.parametrize(
    ("late", "asked"),
    [("xx", [64, 32, 16, 16, 16, 16]), ("xx.xx", [64, 32, 16, 16, 8, *[4] * 12]), ("xxx", [64, 32, 16])],
)
def test_a_batch_that_meets_the_deadline_is_halved_but_not_for_ever(remote, monkeypatch, late, asked):
    def run_late(batch):
        seen.append(len(batch))
        if late[len(seen) - 1 : len(seen)] == "x":
            raise raysphere.ApiError(503, "deadline", "out of time", "--query-timeout")

    seen = []
    remote.put("py-split", [[0, 0, 0, 1]], durable=False)
    intercept(monkeypatch, remote, run_late)
    with pytest.raises(raysphere.ApiError, match="out of time") if late == "xxx" else nullcontext():
        assert remote.points("py-split", np.zeros((64, 3)), mode="count").tolist() == [1] * 64
    assert seen == asked


@pytest.mark.parametrize(("limit", "detail", "tries"), [("--max-hits", "no", 3), ("--max-wraps", "--max-hits", 1)])
def test_the_limit_decides_and_not_the_wording(remote, monkeypatch, limit, detail, tries):
    def refuse(batch):
        seen.append(batch)
        raise raysphere.ApiError(413, "too_large", detail, limit)

    seen = []
    intercept(monkeypatch, remote, refuse)
    with pytest.raises(raysphere.ApiError):
        remote.points("py-split", np.zeros((4, 3)))
    assert len(seen) == tries


def test_one_query_past_the_limit_is_refused(small):
    small.put("pile", [[0, 0, 0, 1]] * 301, durable=False)
    with pytest.raises(raysphere.ApiError, match="--max-hits") as caught:
        small.points("pile", np.zeros((5, 3)))
    assert caught.value.limit == "--max-hits"


def test_a_refusal_names_the_row_of_the_whole_batch(client, in_parts, rays):
    client.put("py-split", [], durable=False)
    rays["origins"][742, 1] = np.nan
    with pytest.raises(raysphere.ApiError, match=r"origins\[742\]") as caught:
        in_parts(100).rays("py-split", **rays)
    assert caught.value.index == 742
    with pytest.raises(raysphere.ApiError, match="742") as caught:
        in_parts(100).rays("py-split", Grid([0, 0, 0], [1, 0, 0], 1000, eye=[742, 0, 0]))
    assert caught.value.index == 742


def test_a_write_between_two_parts_fails_the_batch(client, in_parts, monkeypatch, rays):
    client.put("py-split", [], durable=False)
    monkeypatch.setattr("raysphere._progress.Progress.reach", lambda *_: client.put("py-split", [], durable=False))
    with pytest.raises(raysphere.ApiError, match="stale_version"):
        in_parts(500).rays("py-split", **rays)


def test_surfaces_of_a_set_that_grows_after_it_was_counted_are_not_cut_short(remote, monkeypatch):
    def grow_once(batch):
        if remote.describe("py-split")["count"] == 2:
            remote.put("py-split", [[0, 0, 0, 1]] * 3, durable=False)

    intercept(monkeypatch, remote, grow_once)
    remote.put("py-split", [[0, 0, 0, 1]] * 2, durable=False)
    assert len(remote.points("py-split", Surfaces(10), mode="any")) == 30
    remote.put("py-split", [[0, 0, 0, 1]] * 2, durable=False)
    remote._splitter = replace(remote._splitter, made_size=10)
    with pytest.raises(raysphere.ApiError, match="stale_version"):
        remote.points("py-split", Surfaces(10), mode="any")


@pytest.mark.parametrize(
    ("terminal", "settings", "probes", "shown"),
    [
        (True, {"batch_size": 500}, np.zeros((1000, 3)), True),
        (False, {"batch_size": 500}, np.zeros((1000, 3)), False),
        (True, {"batch_size": 500, "progress": False}, np.zeros((1000, 3)), False),
        (True, {}, np.zeros((1000, 3)), False),
        (True, {}, Grid.box(0, 1, 128), True),
    ],
)
def test_progress_shows_on_a_terminal(daemon, remote, monkeypatch, terminal, settings, probes, shown):
    remote.put("py-split", [], durable=False)
    monkeypatch.setattr("sys.stderr", stderr := io.StringIO())
    stderr.isatty = lambda: terminal
    raysphere.Client(daemon.url, **settings).points("py-split", probes, mode="any")
    assert ("50%" in stderr.getvalue()) == shown
