"""Radii from neighbours, and what a tilt of the periodic cell costs."""

from collections.abc import Callable
from functools import partial

import numpy as np

import raysphere
from loadtest import scenes
from loadtest.checks import sample
from loadtest.run import IN_PROCESS, Run
from loadtest.service import SET, repeat
from support.oracle import Array, norm

# The unit cube's images fill space in both, so the same spheres make both equally dense.
RECTANGULAR, TILTED = np.eye(3), np.array([[1, 0, 0], [0.5, 1, 0], [0.5, 0.5, 1]])
CHECKED_RADII = 4
MASS_ERROR = 2e-3


def check_radii(spheres: Array, neighbours: int) -> None:
    for row in sample(spheres, len(spheres))[:CHECKED_RADII]:
        distances = norm(spheres[:, :3] - spheres[row, :3])
        np.testing.assert_allclose(spheres[row, 3], np.partition(distances, neighbours)[neighbours], rtol=1e-12)


def measure_neighbours(run: Run) -> None:
    centres = scenes.gas(run.size.particles)[:, :3].copy()
    with run.client(IN_PROCESS) as client:
        put = partial(client.put, SET, centres, neighbours=scenes.NEIGHBOURS, durable=False)
        put()
        check_radii(client.spheres(SET).spheres, scenes.NEIGHBOURS)
        run.report_call(IN_PROCESS, "neighbours", lambda: put()["timing_ms"])


def _compare(run: Run, case: str, ask: Callable[[str], raysphere.Hits | raysphere.Values]) -> None:
    """They take turns, so noise meets both."""
    runs = repeat(lambda: ask("tilted").timing_ms["compute"] / ask("rectangular").timing_ms["compute"])
    run.report.add("tilted / rectangular", case, runs, "x")


def measure_tilt(run: Run) -> None:
    particles, rays = scenes.gas(run.size.particles), scenes.rays("uniform", run.size.rays)
    image = raysphere.Grid.image([0.5] * 3, [0, 0, 1], [0, 1, 0], width=1, depth=1, shape=run.size.pixels)
    with run.client(IN_PROCESS) as client:
        draw = partial(client.rays, origins=image, mode="sum", profile="cubic_spline")
        for name, cell in (("rectangular", RECTANGULAR), ("tilted", TILTED)):
            client.put(name, particles, cell=cell, durable=False)
            np.testing.assert_allclose(np.asarray(draw(name)).sum() * image.pixel_area, len(particles), MASS_ERROR)
        _compare(run, "map", partial(draw, sampling="centre"))

        for name, cell in (("rectangular", RECTANGULAR), ("tilted", TILTED)):
            client.generate(name, run.size.rays, (0.001, 0.004), cell=cell, durable=False)
        shoot = partial(client.rays, origins=rays.origins, directions=rays.directions, max_distance=1)
        _compare(run, "all hits", shoot)
        _compare(run, "nearest hit", partial(shoot, limit=1))
