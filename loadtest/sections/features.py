"""Sums, moving spheres and the nearest surface, on the scene `uniform` in memory."""

from collections.abc import Callable

import numpy as np

import raysphere
from loadtest import brute_force, checks, scenes
from loadtest.run import Run
from loadtest.service import SET, Service, binary_query, in_turns, put_in_memory, repeat, timed
from support.oracle import Array

PROFILES = ("uniform", "cubic_spline", "wendland_c2")
RAYS_AFTER_MOVE = 1000
PATCHED = 1000
STEP = 0.005  # How far a sphere typically moves along each axis: about its diameter.


def _report_sums(run: Run, service: Service, spheres: Array, rays: scenes.Rays) -> None:
    count = binary_query("rays", rays._asdict(), mode="count")
    brute_force.check_counts(service.ask(count)["count"], spheres, rays)
    for profile in PROFILES:
        request = binary_query("rays", rays._asdict(), mode="sum", profile=profile)
        brute_force.check_sums(service.ask(request)["sum"], spheres, rays, profile)
        turns = in_turns("compute", (service, request), (service, count))
        note = "{:.2f} ms against {:.2f} ms".format(*np.median(turns, axis=0))
        run.report.add("sum / count", profile, [sum_ms / count_ms for sum_ms, count_ms in turns], "x", note=note)


def _report_moves(run: Run, service: Service, client: raysphere.Client, spheres: Array, rays: scenes.Rays) -> None:
    """Moves `spheres` in place, as the daemon's copy moves."""
    rng = np.random.default_rng(3)
    every = np.arange(len(spheres))
    query = binary_query("rays", rays._asdict())

    def time_moves(rows: Array, write: Callable[[Array], object], then: Callable[[], object]) -> list[float]:
        def move() -> float:
            spheres[rows, :3] += rng.normal(0, STEP, (len(rows), 3))
            moved = spheres[rows]
            return timed(lambda: (write(moved), then()))[1]

        move()
        checks.check_rays(service.ask(query), spheres, rays)
        return repeat(move)

    writes: dict[str, Callable[[Array], object]] = {
        "by PATCH": lambda moved: client.patch(SET, moved, ids=every),
        "by PUT": lambda moved: client.put(SET, moved, durable=False),
    }
    for case, write in writes.items():
        times = time_moves(every, write, lambda: client.rays(SET, *rays))
        run.report.add("move all and query", case, times, "ms", note=f"all hits of {len(rays.origins):,} rays")

    # The first ray's spheres are among those that move, so that the check sees the patch.
    struck = client.rays(SET, *rays.head(1)).id
    few = np.concatenate([struck, rng.choice(np.setdiff1d(every, struck), PATCHED - len(struck), replace=False)])
    times = time_moves(few, lambda moved: client.patch(SET, moved, ids=few), lambda: None)
    run.report.add(f"patch {PATCHED}", "in memory", times, "ms")


def measure_features(run: Run) -> None:
    spheres, rays = scenes.spheres("uniform"), scenes.rays("uniform", run.size.rays)
    with run.start() as service, raysphere.Client(service.url) as client:
        service.ask(put_in_memory(spheres))
        _report_sums(run, service, spheres, rays)
        _report_moves(run, service, client, spheres.copy(), rays.head(RAYS_AFTER_MOVE))


def measure_nearest_surface(run: Run) -> None:
    spheres, points = scenes.spheres("uniform"), scenes.rays("uniform", run.size.rays).origins
    query = binary_query("points", {"points": points}, mode="nearest")
    with run.start() as service:
        service.ask(put_in_memory(spheres))
        answer = service.ask(query)
        brute_force.check_gaps(answer["id"], answer["gap"], spheres, points)
        run.report_timing("nearest surface", "uniform", service.measure(query, "compute"))
