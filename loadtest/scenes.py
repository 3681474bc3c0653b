"""The benchmark's spheres and rays.

Values are rounded to float32, so that single-precision peers get the same input. Ray origins double as query points.
A scene that takes long to make is made once, and is read-only.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from support.client import Document
from support.oracle import Array

FULL_BATCH = 1_000_000
CLUSTER_CENTRES = np.random.default_rng(7).uniform(0.1, 0.9, (64, 3))
CLUSTER_RADIUS = 0.02
NEIGHBOURS = 48  # That a particle of the gas reaches.
ATOM_SPACING = 2.7
BED_DEPTH = 16  # In cells of its lattice.
JOBS = ("map", "shuffled", "slanted", "periodic", "camera", "sky", "stars")


class Size(NamedTuple):
    rays: int  # In a batch of incoherent queries.
    particles: int  # Of the gas.
    pixels: int  # Along a side of its map.
    sightlines: int
    atoms: int  # Along a side of the molecule.
    voxels: int  # Along a side of its grid.
    bed: int  # Lattice cells along a side of the packed bed.
    beam: int  # Paths along a side of its light.


SIZES = {
    "full": Size(FULL_BATCH, 10_000_000, 2048, 10_000, 60, 400, 64, 4096),
    "small": Size(50_000, 200_000, 512, 500, 24, 160, 8, 512),
    "tiny": Size(500, 3000, 64, 4, 6, 40, 2, 40),
}


class Scene(NamedTuple):
    sphere_count: int
    radii: tuple[float, float] | None  # None: clusters of spheres whose radii follow a power law.
    # Of a full batch, from a separate program that tests every pair of a query and a sphere in float64.
    ray_hits: int
    point_hits: int


SCENES = {
    "uniform": Scene(1_000_000, (0.001, 0.004), 9_911_404, 88_335),
    "clustered": Scene(1_000_000, None, 10_669_787, 2_326_229),
    "dense": Scene(1_000_000, (0.008, 0.016), 214_260_252, 7_926_975),
    "large": Scene(20_000_000, (0.00022, 0.0009), 9_934_471, 20_011),
}


class Rays(NamedTuple):
    origins: Array
    directions: Array

    def head(self, count: int) -> "Rays":
        return Rays(self.origins[:count], self.directions[:count])


def _frozen(values: Array) -> Array:
    values.flags.writeable = False
    return values


def _rounded(values: Array) -> Array:
    return values.astype(np.float32).astype(np.float64)


def directions(rng: np.random.Generator, count: int) -> Array:
    vectors = rng.normal(size=(count, 3))
    units: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return units


def _positions(rng: np.random.Generator, scene: Scene, count: int) -> Array:
    """Uniform in the unit cube, or in 64 Plummer clusters."""
    if scene.radii:
        return rng.uniform(0, 1, (count, 3))
    distance = CLUSTER_RADIUS / np.sqrt(rng.uniform(1e-6, 0.99, count) ** (-2 / 3) - 1)
    positions: Array = CLUSTER_CENTRES[rng.integers(64, size=count)] + distance[:, None] * directions(rng, count)
    return positions


@cache
def spheres(name: str) -> Array:
    scene, rng = SCENES[name], np.random.default_rng(1)
    centres = _positions(rng, scene, scene.sphere_count)
    if scene.radii:
        radii = rng.uniform(*scene.radii, scene.sphere_count)
    else:
        radii = 4e-4 * (1 - rng.uniform(0, 1 - 1e-5, scene.sphere_count)) ** (-1 / 2.2)
    return _frozen(_rounded(np.column_stack([centres, radii])))


def rays(name: str, count: int) -> Rays:
    """Incoherent rays that start among the spheres."""
    rng = np.random.default_rng(2)
    return Rays(_rounded(_positions(rng, SCENES[name], count)), _rounded(directions(rng, count)))


def _gas_density(centres: Array) -> Array:
    """Of the distribution that the gas is drawn from."""
    density, peak = np.full(len(centres), 0.5, np.float32), 0.5 / 64 * 3 / (4 * np.pi * CLUSTER_RADIUS**3)
    for cluster in CLUSTER_CENTRES.astype(np.float32):
        offset = centres - cluster
        spread = 1 + np.einsum("ij,ij->i", offset, offset) / np.float32(CLUSTER_RADIUS**2)
        density += np.float32(peak) / (spread * spread * np.sqrt(spread))
    return density


@cache
def gas(count: int) -> Array:
    """SPH particles in random order: half in the clusters and half all over the unit cube."""
    rng = np.random.default_rng(3)
    halves = _positions(rng, SCENES["clustered"], count // 2), _positions(rng, SCENES["uniform"], count - count // 2)
    centres = np.concatenate(halves).astype(np.float32)
    with ThreadPoolExecutor() as threads:
        density = np.concatenate([*threads.map(_gas_density, np.array_split(centres, count // 100_000 + 1))])
    radii = np.cbrt(3 * NEIGHBOURS / (4 * np.pi * count * density))
    return _frozen(_rounded(rng.permutation(np.column_stack([centres, radii]))))


def pixels(side: int, z: float) -> Array:
    """The centres of the unit square's pixels, with x running fastest."""
    ticks = (np.arange(side) + 0.5) / side
    return np.column_stack([np.tile(ticks, side), np.repeat(ticks, side), np.full(side * side, z)])


def job(name: str, particles: Array, side: int) -> Rays:
    """The rays of one of JOBS, on a gas whose map has `side` pixels a side."""
    rng, along_z, eye = np.random.default_rng(4), [0, 0, 1], [0.5, 0.5, -1]
    recipes: dict[str, Callable[[], tuple[ArrayLike, ArrayLike]]] = {
        "map": lambda: (pixels(side, -1), along_z),
        "shuffled": lambda: (rng.permutation(pixels(side, -1)), along_z),
        "slanted": lambda: (pixels(side, -1) - [0.3, 0.15, 0], [0.2, 0.1, 1]),
        "periodic": lambda: (pixels(side, 0), along_z),
        "camera": lambda: (eye, pixels(side, 0.5) - eye),
        "sky": lambda: ([0.5, 0.5, 0.5], rng.normal(size=(12 * (side // 8) ** 2, 3))),
        "stars": lambda: (rng.choice(particles, len(particles) // 10, replace=False)[:, :3], along_z),
    }
    return Rays(*(rows.astype(float, order="C") for rows in np.broadcast_arrays(*recipes[name]())))


def atoms(side: int, radii: Sequence[float] = (1.7,)) -> Array:
    """A jittered lattice about as dense as a protein's heavy atoms, in angstroms."""
    rng = np.random.default_rng(5)
    centres = np.indices((side,) * 3).reshape(3, -1).T * ATOM_SPACING + rng.normal(0, 0.6, (side**3, 3))
    return np.column_stack([centres, rng.choice(radii, side**3)])


def bed(side: int) -> tuple[Array, float]:
    """A shaken face-centred lattice of spheres that do not touch, 39% solid, and its period along x and y."""
    rng, edge = np.random.default_rng(8), np.sqrt(2)
    corners = np.indices((side, side, BED_DEPTH)).reshape(3, -1).T[:, None]
    sites = (corners + np.array([[0, 0, 0], [0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]])).reshape(-1, 3) * edge
    radii = rng.uniform(0.35, 0.45, len(sites))
    centres = sites + (0.499 - radii)[:, None] * directions(rng, len(sites))
    return _rounded(np.column_stack([centres, radii])), side * edge


def tiny_clusters() -> Array:
    """A hundred clusters, each 1e-7 of the scene across, as in a zoom simulation or a spray."""
    rng = np.random.default_rng(6)
    centres = (rng.uniform(0, 1, (100, 1, 3)) + rng.uniform(0, 1e-7, (100, 10_000, 3))).reshape(-1, 3)
    return np.column_stack([centres, np.full(len(centres), 1e-9)])


def halo(count: int) -> Array:
    """A cusp at the origin, with as many spheres in each of nearly seven decades of distance."""
    rng = np.random.default_rng(0)
    distance = 10 ** rng.uniform(-7, np.log10(0.4), count)
    return np.column_stack([directions(rng, count) * distance[:, None], 0.05 * distance])


def recipe(count: int, seed: int = 0) -> Document:
    """The body of a PUT that generates a set like `uniform`, with radii that keep a ray's hits near ten."""
    scale = (1_000_000 / count) ** 0.5
    return {"generate": {"count": count, "seed": seed, "radius": [0.001 * scale, 0.004 * scale]}}
