"""/metrics: its format, and that its numbers follow what the daemon does."""

import subprocess

import pytest

from support.daemon import BUILD, Daemon
from support.hogs import BINARY_BOTH_WAYS, await_metric, put_pile, rays_through_pile
from support.scenes import X_RAY

STAGES = ("queue", "upload", "compute", "download", "total")


@pytest.fixture(scope="module")
def api():
    """The client of a daemon that has answered two writes and four queries, of which one failed."""
    with Daemon() as daemon:
        api = daemon.api
        api.put("pair", [[3, 0, 0, 1], [6, 0, 0, 1]])
        put_pile(api, 3)
        for count in (1, 4):
            api.query("pair", "rays", [X_RAY] * count)
        api.call("POST", "/v1/sets/pile/rays", rays_through_pile(50_000), BINARY_BOTH_WAYS)
        api.refuses(404, "absent", "POST", "/v1/sets/absent/rays", {"rays": [X_RAY]})
        await_metric(api, "log_rows_total", 4)
        yield api


def test_promtool_accepts_the_text(api):
    reply = api.send("GET", "/metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    check = subprocess.run([BUILD / "promtool", "check", "metrics"], input=reply.body, capture_output=True, check=False)
    assert check.returncode == 0, check.stderr


def test_counters_and_gauges(api):
    sets = api.call("GET", "/v1/sets")["sets"]
    for name, value in {
        'requests_total{status="201"}': 2,
        'requests_total{status="404"}': 1,
        "probes_total": 50_005,
        "hits_total": 150_010,
        "sets": 2,
        "spheres": 5,
        "set_memory_bytes": sum(described["device_bytes"] for described in sets),
        "queue_depth": 0,
        "in_flight_bytes": 0,
        "log_rows_dropped_total": 0,
        "device_lost": 0,
    }.items():
        await_metric(api, name, value)
    metrics = api.metrics()
    sizes = [metrics[f"raysphere_{name}_bytes"] for name in ("set_memory", "device_memory", "device_memory_peak")]
    assert 0 < sizes[0] <= sizes[1] <= sizes[2] <= metrics["raysphere_device_memory_limit_bytes"]


@pytest.mark.parametrize("stage", STAGES)
def test_latencies_agree_with_the_log(api, stage):
    metrics, rows = api.metrics(), api.call("GET", "/v1/queries")["queries"]
    seconds = [row["timing_ms"][stage] / 1e3 for row in rows if row["status"] == 200]
    assert metrics[f'raysphere_query_seconds_count{{stage="{stage}"}}'] == 3
    assert metrics[f'raysphere_query_seconds_sum{{stage="{stage}"}}'] == pytest.approx(sum(seconds), abs=3e-6)
    prefix = f'raysphere_query_seconds_bucket{{stage="{stage}",le="'
    buckets = {float(name[len(prefix) : -2]): count for name, count in metrics.items() if name.startswith(prefix)}
    assert buckets[float("inf")] == 3
    for bound, count in buckets.items():
        assert sum(s <= bound - 1e-6 for s in seconds) <= count <= sum(s <= bound + 1e-6 for s in seconds)


def test_batches_and_kernels(api):
    metrics = api.metrics()
    assert metrics['raysphere_batch_requests_bucket{le="1"}'] == metrics["raysphere_batch_requests_count"] >= 2
    for family in ("raysphere_kernel_launches_total{", "raysphere_kernel_seconds_total{"):
        assert sum(value for name, value in metrics.items() if name.startswith(family)) > 0
