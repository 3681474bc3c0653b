"""Requests of one JSON ray on the scene `uniform`, from wrk, with Boost.Compute's pipeline beside them."""

import time
from pathlib import Path

import raysphere
from loadtest import checks, scenes
from loadtest.peer import run_peer
from loadtest.run import Run
from loadtest.service import SET, Service, binary_query, put_in_memory
from loadtest.wrk import Wrk, run_wrk
from support.client import Document
from support.oracle import Array
from support.scenes import as_rays

CHECKED_RAYS = 200
CONNECTIONS = 256
RATE_RUNS = 3


def _check(service: Service, spheres: Array, rays: scenes.Rays) -> Document:
    """Rays sent one by one get what they get in a batch. Returns the batch's answer."""
    answer = service.ask(binary_query("rays", rays._asdict()))
    checks.check_rays(answer, spheres, rays)
    checks.check_json([service.api.query(SET, "rays", [ray])[0] for ray in as_rays(*rays)], answer)
    return answer


def _report_rates(run: Run, service: Service) -> None:
    case = f"{CONNECTIONS} connections"
    loads = [run_wrk(run.wrk, service, "ray", CONNECTIONS, run.wrk_seconds) for _ in range(RATE_RUNS)]
    run.report.add("one ray: rate", case, [load.rate for load in loads], "req/s")
    run.report.add("one ray: p99", case, [load.p99_ms for load in loads], "ms")
    health = run_wrk(run.wrk, service, "health", CONNECTIONS, run.wrk_seconds).rate
    ratios = [load.rate / health for load in loads]
    run.report.add("rate / healthz's", case, ratios, "x", note=f"/healthz {health:,.0f} req/s")


def _report_beside_batches(run: Run, service: Service, rays: scenes.Rays) -> None:
    with raysphere.Client(service.url) as client:
        client.rays(SET, *rays)
        batches = 0
        with Wrk(run.wrk, service, "ray", 1, run.wrk_seconds) as wrk:
            while wrk.running():
                client.rays(SET, *rays)
                batches += 1
            load = wrk.result()
    note = f"{load.requests:,} requests during {batches} batches of {run.size.rays:,} rays"
    # wrk has no latency for a request that is still waiting at the end, but the mean time between replies shows it.
    run.report.add("one ray: p99", "beside batches", [max(load.p99_ms, 1e3 / load.rate)], "ms", note=note)


def _report_boost_compute(run: Run, program: Path, spheres: Array, rays: scenes.Rays, hits: int) -> None:
    runs = run_peer(program, spheres, rays, run.device_name)["all hits"]
    checks.check_peer("Boost.Compute", sum(each["count"] for each in runs), hits)
    run.report.add("Boost.Compute: one ray", "in process", [1e3 * each["ms"] for each in runs], "us")


def measure_small_requests(run: Run) -> None:
    spheres, rays = scenes.spheres("uniform"), scenes.rays("uniform", run.size.rays)
    few = rays.head(CHECKED_RAYS)
    with run.start() as service:
        service.ask(put_in_memory(spheres))
        answer = _check(service, spheres, few)
        while service.api.metrics().get("raysphere_compiling"):  # That would hold some requests up.
            time.sleep(0.1)
        load = run_wrk(run.wrk, service, "ray", 1, run.wrk_seconds)
        note = f"p99 {1e3 * load.p99_ms:,.0f} us, of {load.requests:,} requests"
        run.report.add("one ray: median", "1 connection", [1e3 * load.median_ms], "us", note=note)
        _report_rates(run, service)
        _report_beside_batches(run, service, rays)
        dropped = service.api.metrics()["raysphere_log_rows_dropped_total"]
        assert not dropped, f"the query log dropped {dropped:,.0f} rows, so these figures do not count"
    if run.peers:
        _report_boost_compute(run, run.peers / "boost_compute", spheres, few, len(answer["id"]))
