"""One scene on the device: tree build, four kinds of query and memory, with Embree beside them."""

import os
from pathlib import Path

import numpy as np

from loadtest import checks, scenes
from loadtest.peer import run_peer
from loadtest.run import Run
from loadtest.service import MEGABYTE, SET_PATH, Request, Service, binary_query, in_turns, put_in_memory
from support.oracle import Array

EMBREE_RAYS = 300_000
FAR_SPHERE = [1e100, 1e100, 1e100, 1]  # No query reaches it.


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
    end = all_hits["offsets"][min(EMBREE_RAYS, len(rays.origins))]
    return int(np.count_nonzero(all_hits["distance"][:end]))


def _report_memory(run: Run, service: Service, name: str) -> None:
    description = service.api.call("GET", SET_PATH)
    peak = service.api.metrics()["raysphere_device_memory_peak_bytes"]
    run.report.add("resident memory", name, [description["device_bytes"] / description["count"]], "B/sphere")
    run.report.add("scratch memory", name, [(peak - description["device_bytes"]) / MEGABYTE], "MB")
    run.report.add("peak device memory", name, [peak / MEGABYTE], "MB")
    run.report.add("peak host memory", name, [service.peak_host_bytes() / MEGABYTE], "MB")


def _report_embree(run: Run, program: Path, name: str, spheres: Array, rays: scenes.Rays, entries: int) -> None:
    jobs = run_peer(program, spheres, rays)
    checks.check_peer("Embree", jobs["all hits"][0]["count"], entries)
    note = f"{len(os.sched_getaffinity(0))} cores, scaled from {len(rays.origins):,} rays"
    for row, runs in jobs.items():
        times = [each["ms"] * run.size.rays / len(rays.origins) for each in runs]
        run.report.add(f"Embree: {row}", name, times, "ms", note=note)
    ratio = run.report.median("Embree: all hits", name) / run.report.median("all hits", name)
    run.report.add("rate / Embree's", name, [ratio], "x", note="all hits")


def _report_scene(run: Run, case: str, name: str, spheres: Array) -> int:
    rays = scenes.rays(name, run.size.rays)
    upload, queries = put_in_memory(spheres), _queries(rays)
    with run.start() as service:
        service.ask(upload)
        entries = _check(service, queries, name, spheres, rays)
        for row, request in queries.items():
            run.report_timing(row, case, service.measure(request, "compute"))
        _report_memory(run, service, case)  # Before the set is replaced, when two versions are resident.
        run.report_timing("tree build", case, service.measure(upload, "build"))
    return entries


def measure_scene(run: Run, name: str) -> None:
    entries = _report_scene(run, name, name, scenes.spheres(name))
    if run.peers:
        rays = scenes.rays(name, run.size.rays).head(EMBREE_RAYS)
        _report_embree(run, run.peers / "embree", name, scenes.spheres(name), rays, entries)


def measure_outlier(run: Run) -> None:
    spheres = np.vstack([scenes.spheres("uniform"), FAR_SPHERE])
    _report_scene(run, "outlier", "uniform", spheres)

    def report_ratio(row: str, turns: list[list[float]]) -> None:
        run.report.add("outlier / uniform", row, [far_ms / plain_ms for far_ms, plain_ms in turns], "x")

    with run.start() as far, run.start() as plain:
        uploads = (far, put_in_memory(spheres)), (plain, put_in_memory(spheres[:-1]))
        report_ratio("tree build", in_turns("build", *uploads))
        for row, request in _queries(scenes.rays("uniform", run.size.rays)).items():
            report_ratio(row, in_turns("compute", (far, request), (plain, request)))
