"""Large bodies through HTTP on the scene `uniform`: the Python client's queries and uploads, and JSON."""

import json
import statistics
from functools import partial

import raysphere
from loadtest import checks, scenes
from loadtest.run import Run
from loadtest.service import MEGABYTE, SET, SET_PATH, Request, Service, binary_query, put_in_memory
from support.oracle import Array
from support.scenes import as_rays

JSON_RAYS = 10_000
JSON_DECIMALS = 8


def report_batches(run: Run, row: str, client: raysphere.Client, spheres: Array, rays: scenes.Rays) -> None:
    """From NumPy to NumPy."""
    client.put(SET, spheres, durable=False)
    ask = partial(client.rays, SET, *rays)
    run.report_job(row, "all hits", ask, lambda hits: checks.check_rays(checks.as_answer(hits), spheres, rays))

    def check_nearest(hits: raysphere.Hits) -> None:
        checks.check_nearest(checks.as_answer(hits), checks.as_answer(ask()))

    run.report_job(row, "nearest hit", partial(ask, limit=1), check_nearest)


def _report_uploads(run: Run, client: raysphere.Client, spheres: Array) -> None:
    run.report_call("binary upload", "in memory", lambda: client.put(SET, spheres, durable=False)["timing_ms"])
    run.report_call("binary upload", "durable", lambda: client.put(SET, spheres)["timing_ms"])


def _report_json_query(run: Run, service: Service, rays: scenes.Rays) -> None:
    body = json.dumps({"rays": as_rays(*rays)}).encode()
    request = Request("POST", f"{SET_PATH}/rays", body, {"Content-Type": "application/json"})
    checks.check_json(service.ask(request)["results"], service.ask(binary_query("rays", rays._asdict())))
    timing = service.measure(request, "compute")
    note = f"from connecting to the last byte; compute {statistics.median(timing.stage_ms):.1f} ms"
    run.report.add("JSON both ways", f"{len(rays.origins)} rays", timing.wall_ms, "ms", note=note)


def _report_json_upload(run: Run, service: Service, spheres: Array) -> None:
    """Needs a daemon whose pools are still empty. On a CPU, the device's buffers are host memory too."""
    request = put_in_memory({"spheres": spheres.tolist()})
    service.forget_peak()
    before = service.host_bytes()
    service.ask(request)
    growth = service.peak_host_bytes() - before
    stored = service.api.binary("GET", f"{SET_PATH}/spheres")["spheres"]
    assert (stored == spheres).all(), "spheres sent as JSON changed on the way"

    size = f"{len(request.body) / MEGABYTE:.0f} MB"
    run.report.add("JSON upload", "time", service.measure(request, "total").wall_ms, "ms", note=f"body {size}")
    note = f"peak host memory rose by {growth / MEGABYTE:.0f} MB"
    run.report.add("JSON upload", "memory / body", [growth / len(request.body)], "x", note=note)


def measure_bulk(run: Run) -> None:
    spheres, rays = scenes.spheres("uniform"), scenes.rays("uniform", run.size.rays)
    with run.start() as service, raysphere.Client(service.url) as client:
        _report_json_upload(run, service, spheres.round(JSON_DECIMALS))
        report_batches(run, "NumPy to NumPy", client, spheres, rays)
        _report_uploads(run, client, spheres)
        _report_json_query(run, service, rays.head(JSON_RAYS))
