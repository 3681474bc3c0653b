"""On a CPU: whole jobs in this process, beside the tools that their users have. Both sides start from arrays.

Those tools are in requirements.txt, and each is imported only by its own section.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import numpy as np

import raysphere
from loadtest import brute_force, scenes
from loadtest.run import IN_PROCESS, Run
from loadtest.sections import calls
from loadtest.service import SET, repeat, timed
from support.oracle import Array

ATOM_RADII = (1.52, 1.55, 1.7, 1.8)
GRID_SPACING = 0.5
NEIGHBOURS = 32
KERNELS_DIFFER = 0.04  # swiftsimio spreads a particle over the same disc, but by a two-dimensional Wendland kernel.
MASS_ERROR = 2e-3


def _clock(call: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds on the wall, and of all this process's threads."""
    start = time.process_time()
    return timed(call)[1], (time.process_time() - start) * 1e3


def _race(run: Run, case: str, ours: Callable[[], object], theirs: Callable[[], object], peer: str) -> None:
    """They take turns, so noise meets both."""
    walls, cpus = np.transpose(repeat(lambda: (_clock(ours), _clock(theirs))), (2, 1, 0))
    for row, wall, cpu in zip(("raysphere", "peer"), walls, cpus, strict=True):
        run.report.add(row, case, wall.tolist(), "ms", note=f"{statistics.median(cpu):,.0f} ms of CPU time")
    run.report.add("time / peer's", case, (walls[0] / walls[1]).tolist(), "x", note=peer)
    run.report.add("CPU time / peer's", case, (cpus[0] / cpus[1]).tolist(), "x")


def measure_swiftsimio(run: Run) -> None:
    from swiftsimio.visualisation.projection_backends import backends, backends_parallel, kernels

    particles, side = scenes.gas(run.size.particles), run.size.pixels
    x, y = particles[:, :2].T.copy()
    masses, smoothing = np.ones(len(particles), np.float32), (particles[:, 3] / kernels.kernel_gamma).astype(np.float32)
    with run.client(IN_PROCESS) as client:

        def draw(sampling: str) -> Array:
            client.put(SET, particles, durable=False)
            return calls.draw_map(client, side)(sampling=sampling)

        for case, sampling, backend, how in (
            ("map", "centre", backends_parallel["fast"], "`fast`, on all cores"),
            ("sampling=area", "area", backends["subsampled"], "`subsampled`, on one core"),
        ):
            ours, theirs = partial(draw, sampling), partial(backend, x, y, masses, smoothing, side)
            image, their_image = ours(), theirs().T
            brute_force.check_image(image, their_image, KERNELS_DIFFER, "swiftsimio")
            np.testing.assert_allclose(image.sum(), their_image.sum(dtype=float), MASS_ERROR, err_msg="the mass")
            _race(run, case, ours, theirs, f"swiftsimio {version('swiftsimio')}, {how}")


def measure_freesasa(run: Run) -> None:
    import freesasa

    atoms = scenes.atoms(run.size.atoms, ATOM_RADII)
    settings = {"algorithm": freesasa.ShrakeRupley, "n-points": calls.SAMPLES, "probe-radius": calls.PROBE_RADIUS}
    theirs = partial(freesasa.calcCoord, atoms[:, :3].ravel(), atoms[:, 3].copy(), freesasa.Parameters(settings))
    with run.client(IN_PROCESS) as client:

        def ours() -> Array:
            client.put(SET, atoms, durable=False)
            return calls.accessible_areas(atoms, calls.count_buried(client))

        # It lays its points on the same spiral, so each atom's area agrees.
        np.testing.assert_allclose(ours(), list(map(theirs().atomArea, range(len(atoms)))), atol=1e-9)
        _race(run, "accessible area", ours, theirs, f"FreeSASA {version('freesasa')}, Shrake-Rupley, on one core")


def measure_kd_tree(run: Run) -> None:
    from scipy.spatial import cKDTree

    atoms = scenes.atoms(run.size.atoms, ATOM_RADII)
    shape = [round(run.size.atoms * scenes.ATOM_SPACING / GRID_SPACING)] * 3
    grid = raysphere.Grid([0, 0, 0], GRID_SPACING * np.eye(3), shape)
    points = GRID_SPACING * np.indices(shape).reshape(3, -1).T.copy()

    def theirs() -> Array:
        trees = {radius: cKDTree(atoms[atoms[:, 3] == radius, :3]) for radius in ATOM_RADII}
        return np.asarray(np.min([tree.query(points, workers=-1)[0] - radius for radius, tree in trees.items()], 0))

    with run.client(IN_PROCESS) as client:

        def ours() -> Array:
            client.put(SET, atoms, durable=False)
            return client.points(SET, grid, mode="nearest", fields=["gap"]).gap

        np.testing.assert_allclose(ours(), theirs(), rtol=0, atol=brute_force.GAP_ERROR)
        peer = f"SciPy {version('scipy')}, a cKDTree for each radius, on all cores"
        _race(run, "nearest surface", ours, theirs, peer)


def measure_kd_tree_radii(run: Run) -> None:
    from scipy.spatial import cKDTree

    centres = scenes.gas(run.size.particles)[:, :3].copy()

    def theirs() -> Array:
        return np.asarray(cKDTree(centres).query(centres, [NEIGHBOURS + 1], workers=-1)[0][:, 0])

    with run.client(IN_PROCESS) as client:

        def ours() -> Array:
            client.put(SET, centres, neighbours=NEIGHBOURS, durable=False)
            return client.spheres(SET).spheres[:, 3]

        np.testing.assert_allclose(ours(), theirs(), rtol=1e-12)
        _race(run, "neighbours", ours, theirs, f"SciPy {version('scipy')}, a cKDTree on all cores")
