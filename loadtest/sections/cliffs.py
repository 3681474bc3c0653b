"""Scenes and options that could defeat the tree, on the device."""

import statistics

import numpy as np
import safetensors.numpy

from loadtest import checks, scenes
from loadtest.report import figure
from loadtest.run import Run
from loadtest.service import SET_PATH, Request, Service, binary_query, put_in_memory
from support.client import SAFETENSORS

HALO_SPHERES = 500_000
HALO_PLACES = {"corner": (0, 0, 0), "centre": (0.5, 0.5, 0.5), "elsewhere": (0.25, 0.6, 0.9)}
NARROW, WIDE = 0.03, 0.3
SOLUTE_RADIUS = 0.13


def _report_tiny_clusters(run: Run, service: Service) -> None:
    spheres = scenes.tiny_clusters()
    origins = spheres[np.linspace(0, len(spheres) - 1, run.size.rays, dtype=int), :3] + 2e-9
    rays = scenes.Rays(origins, scenes.directions(np.random.default_rng(2), len(origins)))
    service.ask(put_in_memory(spheres))
    all_hits, query = service.ask(binary_query("rays", rays._asdict())), binary_query("rays", rays._asdict(), limit=1)
    checks.check_rays(all_hits, spheres, rays)
    checks.check_nearest(service.ask(query), all_hits)
    run.report_timing("nearest hit", "tiny clusters", service.measure(query, "compute"))


def _report_halo(run: Run, service: Service) -> None:
    """The halo is too small to meet its images, so brute force needs none."""
    halo, medians = scenes.halo(HALO_SPHERES), {}
    for place, centre in HALO_PLACES.items():
        spheres = halo + np.append(centre, 0)
        points = spheres[: run.size.rays, :3].copy()
        query = binary_query("points", {"points": points})
        service.ask(put_in_memory(spheres, period="1,1,1"))
        checks.check_points(service.ask(query), spheres, points)
        medians[place] = statistics.median(service.measure(query, "compute").stage_ms)
    note = ", ".join(f"{place} {figure(ms)} ms" for place, ms in medians.items())
    ratio = max(medians.values()) / min(medians.values())
    run.report.add("worst place / best", "periodic halo", [ratio], "x", note=note)


def _report_wide_points(run: Run, service: Service) -> None:
    """Both radii reach a point's nearest sphere, so both give the same answer."""
    points = scenes.rays("uniform", run.size.rays // 10).origins
    narrow, wide = (binary_query("points", {"points": points}, limit=1, radius=radius) for radius in (NARROW, WIDE))
    service.ask(put_in_memory(scenes.spheres("uniform")))
    checks.check_head(service.ask(wide), service.ask(narrow))
    narrow_ms, wide_ms = (statistics.median(service.measure(query, "compute").stage_ms) for query in (narrow, wide))
    note = f"{figure(wide_ms)} ms against {figure(narrow_ms)} ms"
    run.report.add("wide radius / narrow", "limit=1", [wide_ms / narrow_ms], "x", note=note)


def _report_solute(run: Run, service: Service) -> None:
    """The gap to a hundredth of the spheres, picked by their layer and as a set of their own."""
    spheres, points = scenes.spheres("uniform"), scenes.rays("uniform", run.size.rays // 10).origins
    solute = np.linalg.norm(spheres[:, :3] - 0.5, axis=1) < SOLUTE_RADIUS
    plain = binary_query("points", {"points": points}, mode="nearest")
    filtered = binary_query("points", {"points": points}, mode="nearest", layers=2)
    service.ask(put_in_memory(spheres[solute]))
    gaps, alone_ms = service.ask(plain)["gap"], statistics.median(service.measure(plain, "compute").stage_ms)
    service.ask(put_in_memory(spheres))
    layers = safetensors.numpy.save({"layers": solute.astype(np.uint32) + np.uint32(1)})
    service.ask(Request("PATCH", SET_PATH, layers, {"Content-Type": SAFETENSORS}))
    np.testing.assert_array_equal(service.ask(filtered)["gap"], gaps)
    filtered_ms = statistics.median(service.measure(filtered, "compute").stage_ms)
    note = f"{figure(filtered_ms)} ms against {figure(alone_ms)} ms"
    run.report.add("by layer / as a set", "gap to a solute", [filtered_ms / alone_ms], "x", note=note)


def measure_cliffs(run: Run) -> None:
    with run.start() as service:
        _report_tiny_clusters(run, service)
        _report_halo(run, service)
        _report_wide_points(run, service)
        _report_solute(run, service)
