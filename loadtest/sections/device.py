"""One scene on the device: tree build, four kinds of query and memory, with Embree beside them."""

import os
from pathlib import Path

import numpy as np

from loadtest import checks, scenes
from loadtest.peer import run_peer
from loadtest.run import Run
from loadtest.service import MEGABYTE, SET_PATH, Request, Service, binary_query, put_in_memory
from support.oracle import Array

EMBREE_RAYS = 300_000
DEVICE_ROWS = ("tree build", "all hits", "nearest hit", "count", "points")


def _queries(rays: scenes.Rays) -> dict[str, Request]:
    return {
        "all hits": binary_query("rays", rays._asdict()),
        "nearest hit": binary_query("rays", rays._asdict(), limit=1),
        "count": binary_query("rays", rays._asdict(), mode="count"),
        "points": binary_query("points", {"points": rays.origins}),
    }


def _check(service: Service, queries: dict[str, Request], name: str, spheres: Array, rays: scenes.Rays) -> int:
    """Returns what Embree should find: those hits of its rays that do not start inside the sphere."""
    answers = {row: service.ask(request) for row, request in queries.items()}
    all_hits = answers["all hits"]
    checks.check_rays(all_hits, spheres, rays)
    checks.check_nearest(answers["nearest hit"], all_hits)
    checks.check_counts(answers["count"], all_hits)
    checks.check_points(answers["points"], spheres, rays.origins)
    if len(rays.origins) == scenes.FULL_BATCH:
        checks.check_total(all_hits, scenes.SCENES[name].ray_hits)
        checks.check_total(answers["points"], scenes.SCENES[name].point_hits)
    print(f"{name}: {len(all_hits['id']):,} ray hits and {len(answers['points']['id']):,} point hits, checked")
    end = all_hits["offsets"][min(EMBREE_RAYS, len(rays.origins))]
    return int(np.count_nonzero(all_hits["distance"][:end]))


def _report_memory(run: Run, service: Service, name: str) -> None:
    description = service.api.call("GET", SET_PATH)
    peak = service.api.metrics()["raysphere_device_memory_peak_bytes"]
    run.report.add("resident memory", name, [description["device_bytes"] / description["count"]], "B/sphere")
    peaks = f"peak on device {peak / MEGABYTE:,.0f} MB, on host {service.peak_host_bytes() / MEGABYTE:,.0f} MB"
    run.report.add("scratch memory", name, [(peak - description["device_bytes"]) / MEGABYTE], "MB", note=peaks)


def _report_embree(run: Run, program: Path, name: str, spheres: Array, rays: scenes.Rays, entries: int) -> None:
    jobs = run_peer(program, spheres, rays)
    checks.check_peer("Embree", jobs["all hits"][0]["hits"], entries)
    note = f"{len(os.sched_getaffinity(0))} cores, scaled from {len(rays.origins):,} rays"
    for row, runs in jobs.items():
        times = [each["ms"] * run.ray_count / len(rays.origins) for each in runs]
        run.report.add(f"Embree: {row}", name, times, "ms", note=note)
    ratio = run.report.median("Embree: all hits", name) / run.report.median("all hits", name)
    run.report.add("rate / Embree's", name, [ratio], "x", note="all hits")


def measure_scene(run: Run, name: str) -> None:
    """The scene `outlier` is compared with `uniform`, which must have run before it."""
    spheres, rays = scenes.spheres(name), scenes.rays(name, run.ray_count)
    upload, queries = put_in_memory(spheres), _queries(rays)
    with run.start() as service:
        service.ask(upload)
        entries = _check(service, queries, name, spheres, rays)
        for row, request in queries.items():
            times, wall_ms, kernel_ms = service.measure(request, "compute")
            run.report.add(row, name, times, "ms", wall_ms=wall_ms, kernel_ms=kernel_ms)
        _report_memory(run, service, name)  # Before the set is replaced, when two versions are resident.
        times, wall_ms, kernel_ms = service.measure(upload, "build")
        run.report.add("tree build", name, times, "ms", wall_ms=wall_ms, kernel_ms=kernel_ms)

    if name == "outlier":
        for row in DEVICE_ROWS:
            ratio = run.report.median(row, name) / run.report.median(row, "uniform")
            run.report.add("outlier / uniform", row, [ratio], "x")
    elif run.peers:
        _report_embree(run, run.peers / "embree", name, spheres, rays.head(EMBREE_RAYS), entries)
