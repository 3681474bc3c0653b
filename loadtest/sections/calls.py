"""Whole jobs from the Python call to the array, through HTTP or in this process, with probes made on the device."""

import importlib.util
from collections.abc import Callable
from functools import partial

import numpy as np

import raysphere
from loadtest import brute_force, checks, scenes
from loadtest.run import IN_PROCESS, Run
from loadtest.sections.bulk import report_batches
from loadtest.service import SET, timed, wall_times
from support.oracle import Array

CHANNELS = ("mass", "heat", "metals", "momentum")
SAMPLES, PROBE_RADIUS = 100, 1.4
VOXEL_SPACING = 0.4
WINDOW, REFINEMENT = 32, 16  # Pixels a side that are checked for sampling=area, and rays a side in each of them.
AREA_ERROR = 0.01
TILES_ERROR = 1e-4
SINGLE_RAYS = 2000


def square(corner: Array, width: float, side: int) -> raysphere.Grid:
    """Rays along z through the pixels of a square, with x running fastest."""
    step = width / side
    return raysphere.Grid([*(corner + step / 2), -1], [[0, step, 0], [step, 0, 0]], [side, side], direction=[0, 0, 1])


def draw_map(client: raysphere.Client, side: int) -> Callable[..., raysphere.Values]:
    """A call that draws the unit square, and takes further options."""
    grid = square(np.zeros(2), 1, side)
    return lambda **options: client.rays(SET, grid, mode="sum", profile="cubic_spline", **options)


def count_buried(client: raysphere.Client) -> raysphere.Values:
    surfaces = raysphere.Surfaces(SAMPLES, offset=PROBE_RADIUS)
    return client.points(SET, surfaces, mode="any", radius=PROBE_RADIUS, group=SAMPLES)


def accessible_areas(atoms: Array, buried: Array) -> Array:
    return np.asarray(4 * np.pi * (atoms[:, 3] + PROBE_RADIUS) ** 2 * (1 - buried / SAMPLES))


def check_pixel_means(client: raysphere.Client, image: Array) -> None:
    """Around the brightest pixel, against the mean of many rays in each."""
    side = len(image)
    row, column = np.clip(np.array(np.unravel_index(image.argmax(), image.shape)) - WINDOW // 2, 0, side - WINDOW)
    grid = square(np.array([column, row]) / side, WINDOW / side, WINDOW * REFINEMENT)
    fine = client.rays(SET, grid, mode="sum", profile="cubic_spline")
    means = np.asarray(fine).reshape(WINDOW, REFINEMENT, WINDOW, REFINEMENT).mean(axis=(1, 3))
    brute_force.check_image(image[row : row + WINDOW, column : column + WINDOW], means, AREA_ERROR, "finer rays")


def _report_tiles(run: Run, way: str, particles: Array, image: Array) -> None:
    from loadtest import tiles

    draw = tiles.prepare(particles, len(image))
    brute_force.check_image(image, draw(), TILES_ERROR, "the tiles")
    run.report.add("tiles", way, wall_times(draw), "ms", note="float32, with its download")
    run.report.add(f"{way} / tiles", "map", [run.report.median(way, "map") / run.report.median("tiles", way)], "x")


def measure_maps(run: Run, way: str) -> None:
    particles, side = scenes.gas(run.size.particles), run.size.pixels
    rays = scenes.job("map", particles, side)
    channels = np.random.default_rng(8).uniform(0.5, 2, (len(CHANNELS), len(particles)))
    with run.client(way) as client:
        client.put(SET, particles, channels=dict(zip(CHANNELS, channels, strict=True)), durable=False)
        draw = draw_map(client, side)
        image = draw()
        brute_force.check_sums(image.ravel(), particles, rays, "cubic_spline")
        plain = run.report_call(way, "map", lambda: draw().timing_ms)
        if run.on_gpu and importlib.util.find_spec("cupy"):
            _report_tiles(run, way, particles, image)

        def report_variant(case: str, **options: object) -> None:
            stages = run.report_call(way, case, lambda: draw(**options).timing_ms)
            run.report.add(f"{way} / map's", case, [run.report.median(way, case) / run.report.median(way, "map")], "x")
            if way != IN_PROCESS:
                run.report.add("on the device / map's", case, [stages["compute"] / plain["compute"]], "x")

        sums = draw(channels=CHANNELS).reshape(side * side, len(CHANNELS))
        brute_force.check_sums(sums, particles, rays, "cubic_spline", channels=channels.T)
        report_variant("four channels", channels=CHANNELS)
        check_pixel_means(client, draw(sampling="area"))
        report_variant("sampling=area", sampling="area")


def measure_molecule(run: Run, way: str) -> None:
    atoms = scenes.atoms(run.size.atoms)
    voxels = raysphere.Grid([0, 0, 0], VOXEL_SPACING * np.eye(3), [run.size.voxels] * 3)
    with run.client(way) as client:
        client.put(SET, atoms, durable=False)

        def find_areas() -> dict[str, float]:
            buried = count_buried(client)
            accessible_areas(atoms, buried)
            return buried.timing_ms

        brute_force.check_buried(count_buried(client), atoms, SAMPLES, PROBE_RADIUS)
        run.report_call(way, "accessible area", find_areas)
        brute_force.check_voxels(client.points(SET, voxels, mode="any"), atoms, VOXEL_SPACING)
        run.report_call(way, "voxels", lambda: client.points(SET, voxels, mode="any").timing_ms)


def measure_local(run: Run) -> None:
    """Incoherent rays in the scene `uniform`."""
    spheres, rays = scenes.spheres("uniform"), scenes.rays("uniform", run.size.rays)
    with run.client(IN_PROCESS) as client:
        report_batches(run, IN_PROCESS, client, spheres, rays)
        checks.check_rays(checks.as_answer(client.rays(SET, *rays.head(1))), spheres, rays.head(1))
        calls = [partial(client.rays, SET, *ray) for ray in zip(*rays.head(SINGLE_RAYS), strict=True)]
        run.report.add(IN_PROCESS, "one ray", [1e3 * timed(call)[1] for call in calls], "us")
