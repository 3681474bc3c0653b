"""Maps, bins and volumes of the gas, from the Python call to the array, with the probes made on the device."""

import importlib.util
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any, Final

import numpy as np

import raysphere
from loadtest import brute_force, scenes
from loadtest.run import IN_PROCESS, ON_THE_DEVICE, THROUGH_HTTP, Run
from loadtest.service import SET, WARM_UPS, wall_times
from support.oracle import Array

PROFILE: Final = "cubic_spline"
CHANNELS = ("mass", "heat", "metals", "momentum")
FRACTIONS = {"": 1, ", 1/2 side": 2, ", 1/4 side": 4}  # Of the size's map.
BINS = {"one bin": 1, "64 bins": 64}
WINDOW, REFINEMENT = 8, 16  # Pixels or cells a side whose means are checked, and probes a side in each of them.
MEANS_ERROR = 0.01
TILES_ERROR = 1e-4


def square(side: int, corner: Array | float = 0, width: float = 1) -> raysphere.Grid:
    """Rays along z from -1, through the pixels of a square. Results and `corner` are indexed [y, x]."""
    step = width / side
    y, x = np.broadcast_to(corner, 2) + step / 2
    return raysphere.Grid([x, y, -1], [[0, step, 0], [step, 0, 0]], [side, side], direction=[0, 0, 1])


def cube(side: int, corner: Array | float = 0, width: float = 1) -> raysphere.Grid:
    return raysphere.Grid.box(corner, corner + width, side)


def columns(client: raysphere.Client) -> Callable[..., raysphere.Values]:
    ask: Callable[..., Any] = client.rays
    return partial(ask, SET, mode="sum", profile=PROFILE)


def check_means(means: Array, ask: Callable[..., Array], grid: Callable[..., raysphere.Grid]) -> None:
    """Around the largest, against the mean of many probes in each. `grid` is `square` or `cube`."""
    side, axes = len(means), len(grid(1).shape)
    totals = means.reshape(*[side] * axes, -1).sum(axis=-1)
    corner = np.clip(np.array(np.unravel_index(totals.argmax(), totals.shape)) - WINDOW // 2, 0, side - WINDOW)
    fine = np.asarray(ask(grid(WINDOW * REFINEMENT, corner / side, WINDOW / side), sampling="centre"))
    expected = fine.reshape(*[WINDOW, REFINEMENT] * axes, *means.shape[axes:]).mean(tuple(range(1, 2 * axes, 2)))
    window = tuple(slice(start, start + WINDOW) for start in corner)
    brute_force.check_image(np.asarray(means[window]), expected, MEANS_ERROR, "finer probes")


def _check_centres(sums: Array, particles: Array, channels: Array | None = None, bins: int = 0) -> None:
    rays = scenes.job("map", particles, len(sums))
    edges = np.linspace(1, 2, bins + 1) if bins else (0, np.inf)
    brute_force.check_sums(sums.reshape(len(rays.origins), -1), particles, rays, PROFILE, edges, channels)


def _report_maps(run: Run, way: str, client: raysphere.Client, particles: Array, suffix: str = "") -> None:
    draw = partial(columns(client), square(run.size.pixels // FRACTIONS[suffix]))
    run.report_job(way, f"map{suffix}", draw, partial(_check_centres, particles=particles))
    check = partial(check_means, ask=columns(client), grid=square)
    run.report_job(way, f"means{suffix}", partial(draw, sampling="area"), check)


def _report_tiles(run: Run, client: raysphere.Client, particles: Array, suffix: str) -> None:
    from loadtest import tiles

    side = run.size.pixels // FRACTIONS[suffix]
    draw = tiles.prepare(particles, side)
    with run.report.checking("tiles", f"map{suffix}"):
        brute_force.check_image(columns(client)(square(side)), draw(), TILES_ERROR, "the tiles")
    run.report.add("tiles", f"map{suffix}", wall_times(draw), "ms", note="Tiles")


def _report_kept(run: Run, draw: Callable[[], Array]) -> None:
    """A result that is dropped gives its memory to the next."""
    kept = [draw() for _ in range(WARM_UPS)]
    times = wall_times(lambda: kept.append(draw()))
    with run.report.checking("kept / dropped", "map"):
        brute_force.check_image(kept[0], kept[-1], brute_force.TERM_ERROR, "a later call")
    note = f"{statistics.median(times):.1f} ms when kept"
    run.report.add("kept / dropped", "map", [ms / run.report.median(IN_PROCESS, "map") for ms in times], "x", note=note)


def measure_maps(run: Run) -> None:
    particles = scenes.gas(run.size.particles)
    channels = np.random.default_rng(8).uniform(0.5, 2, (len(CHANNELS), len(particles)))
    with run.client(IN_PROCESS) as client:
        client.put(SET, particles, channels=dict(zip(CHANNELS, channels, strict=True)), durable=False)
        for suffix in FRACTIONS:
            _report_maps(run, IN_PROCESS, client, particles, suffix)
        draw = partial(columns(client), square(run.size.pixels))
        _report_kept(run, draw)
        check = partial(_check_centres, particles=particles, channels=channels.T)
        run.report_job(IN_PROCESS, "four channels", partial(draw, channels=CHANNELS), check)
        if run.on_gpu and importlib.util.find_spec("cupy"):
            for suffix in FRACTIONS:
                _report_tiles(run, client, particles, suffix)


def measure_volumes(run: Run) -> None:
    particles, side = scenes.gas(run.size.particles), run.size.pixels
    with run.client(IN_PROCESS) as client:
        client.put(SET, particles, durable=False)
        for case, bins in BINS.items():
            draw = partial(columns(client), square(side // 2), min_distance=1, max_distance=2, bins=bins)
            run.report_job(ON_THE_DEVICE, case, draw, partial(_check_centres, particles=particles, bins=bins))
        densities: Callable[..., Any] = partial(client.points, SET, mode="sum", profile=PROFILE)
        check = partial(check_means, ask=densities, grid=cube)
        run.report_job(IN_PROCESS, "cell means", partial(densities, cube(side // 8)), check)
        fill = partial(densities, cube(side // 4), sampling="centre")
        run.report_job(IN_PROCESS, "densities", fill, lambda got: brute_force.check_densities(got, particles, PROFILE))


def measure_client(run: Run) -> None:
    """Through a `Client` with its default settings."""
    particles = scenes.gas(run.size.particles)
    with run.client(THROUGH_HTTP) as client:
        client.put(SET, particles, durable=False)
        _report_maps(run, THROUGH_HTTP, client, particles)
        for name in ("sky", "stars"):
            rays = scenes.job(name, particles, run.size.pixels)
            check = partial(brute_force.check_sums, spheres=particles, rays=rays, profile=PROFILE)
            run.report_job(THROUGH_HTTP, name, partial(columns(client), *rays), check)
