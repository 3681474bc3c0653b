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
from loadtest.sections import calls, light, maps
from loadtest.service import SET, repeat, timed
from support.oracle import Array

ATOM_RADII = (1.52, 1.55, 1.7, 1.8)
GRID_SPACING = 0.5
NEIGHBOURS = 32
SAMPLES = {"accessible area": 100, "accessible area, 960 points": 960}
KERNELS_DIFFER = 0.04  # swiftsimio spreads a particle over the same disc, but by a two-dimensional Wendland kernel.
MASS_ERROR = 2e-3

SPECTRA_PARTICLES, SIGHTLINES = 32_768, 1000
SPECTRA_DIFFER = 0.02
MERGED_BINS = 64  # fake_spectra samples a chord at seven points, which the Hubble flow sets some 20 bins apart.
# fake_spectra takes temperatures and gives optical depths. These are its constants, in cgs.
PROTON_MASS, BOLTZMANN, THOMSON, LIGHT_SPEED = 1.67262178e-24, 1.3806504e-16, 6.652458558e-25, 2.99792458e10
KILOMETRE = 1e5


def _clock(call: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds on the wall, and of all this process's threads."""
    start = time.process_time()
    return timed(call)[1], (time.process_time() - start) * 1e3


def _race(run: Run, case: str, ours: Callable[[], object], theirs: Callable[[], object], peer: str) -> None:
    """They take turns, so noise meets both."""
    walls, cpus = np.transpose(repeat(lambda: (_clock(ours), _clock(theirs))), (2, 1, 0))
    run.report.add("raysphere", case, walls[0].tolist(), "ms", note=f"{statistics.median(cpus[0]):,.0f} ms of CPU time")
    run.report.add("peer", case, walls[1].tolist(), "ms", note=peer)
    run.report.add("time / peer's", case, (walls[0] / walls[1]).tolist(), "x")
    run.report.add("CPU time / peer's", case, (cpus[0] / cpus[1]).tolist(), "x")


def measure_swiftsimio(run: Run) -> None:
    from swiftsimio.visualisation.projection_backends import backends, backends_parallel, kernels

    particles, side = scenes.gas(run.size.particles), run.size.pixels
    masses, smoothing = np.ones(len(particles), np.float32), (particles[:, 3] / kernels.kernel_gamma).astype(np.float32)
    with run.client(IN_PROCESS) as client:

        def draw(sampling: str, period: float) -> Array:
            client.put(SET, particles, period=[period] * 3, durable=False)
            return maps.columns(client)(maps.square(side), sampling=sampling, max_distance=period or None)

        for case, sampling, period, backend, how in (
            ("map", "centre", 0.0, backends_parallel["fast"], "`fast`, on all cores"),
            ("periodic map", "centre", 1.0, backends_parallel["fast"], "`fast`, on all cores"),
            ("means", "area", 0.0, backends["subsampled"], "`subsampled`, on one core"),
        ):
            x, y = (particles[:, :2] % period if period else particles[:, :2]).T.copy()
            ours = partial(draw, sampling, period)
            theirs = partial(backend, x, y, masses, smoothing, side, period, period)
            image, their_image = ours(), theirs().T
            brute_force.check_image(image, their_image, KERNELS_DIFFER, "swiftsimio")
            np.testing.assert_allclose(image.sum(), their_image.sum(dtype=float), MASS_ERROR, err_msg="the mass")
            _race(run, case, ours, theirs, f"swiftsimio {version('swiftsimio')}, {how}")


def measure_freesasa(run: Run) -> None:
    import freesasa

    atoms = scenes.atoms(run.size.atoms, ATOM_RADII)
    with run.client(IN_PROCESS) as client:

        def find_areas(samples: int) -> Array:
            client.put(SET, atoms, durable=False)
            exposed = 1 - calls.count_buried(client, samples) / samples
            return np.asarray(4 * np.pi * (atoms[:, 3] + calls.PROBE_RADIUS) ** 2 * exposed)

        for case, samples in SAMPLES.items():
            settings = {"algorithm": freesasa.ShrakeRupley, "n-points": samples, "probe-radius": calls.PROBE_RADIUS}
            ours = partial(find_areas, samples)
            theirs = partial(
                freesasa.calcCoord, atoms[:, :3].ravel(), atoms[:, 3].copy(), freesasa.Parameters(settings)
            )
            # It lays its points on the same spiral, so each atom's area agrees.
            np.testing.assert_allclose(ours(), list(map(theirs().atomArea, range(len(atoms)))), atol=1e-9)
            _race(run, case, ours, theirs, f"FreeSASA {version('freesasa')}, Shrake-Rupley, on one core")


def measure_fake_spectra(run: Run) -> None:
    """Its core, for a line of unit wavelength, strength and atomic mass without damping, in a box of unit size."""
    from fake_spectra._spectra_priv import _Particle_Interpolate

    count = min(SPECTRA_PARTICLES, run.size.particles)
    particles, velocities, origins = light.moving_gas(count, min(SIGHTLINES, 2 * run.size.sightlines))
    centres, radii = particles[:, :3] % 1, particles[:, 3].copy()
    temperatures = np.full(count, (light.WIDTH * KILOMETRE) ** 2 * PROTON_MASS / (2 * BOLTZMANN))
    cross_section = np.sqrt(3 * np.pi * THOMSON / 8) * LIGHT_SPEED / KILOMETRE
    densities = light.HUBBLE / light.SPECTRUM_BINS / cross_section / radii**3
    optical_depths, cubic_spline, along_z = 1, 1, np.full(len(origins), 3, np.int32)
    box, line, least_depth = (1.0, light.HUBBLE, 1.0), (1.0, 0.0, 1.0, 1.0), 1e-7 * count / light.SPECTRUM_BINS
    settings = optical_depths, light.SPECTRUM_BINS, cubic_spline, *box, *line, least_depth
    theirs = partial(
        _Particle_Interpolate, *settings, centres, velocities, densities, temperatures, radii, along_z, origins
    )
    with run.client(IN_PROCESS) as client:

        def ours() -> Array:
            light.put_moving(client, particles, velocities, period=1)
            return light.forest(client, origins)

        found, expected = (np.reshape(call(), (-1, MERGED_BINS)).sum(axis=1) for call in (ours, theirs))
        brute_force.check_image(found, expected, SPECTRA_DIFFER, "fake_spectra")
        _race(run, "spectra", ours, theirs, f"fake_spectra {version('fake_spectra')}, on all cores")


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
