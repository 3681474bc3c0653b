"""The benchmark's spheres and rays.

Values are rounded to float32, so that single-precision peers get the same input. Ray origins double as query points.
"""

from typing import NamedTuple

import numpy as np

from support.client import Document
from support.oracle import Array

FULL_BATCH = 1_000_000
FAR_SPHERE = [1e100, 1e100, 1e100, 1]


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
SCENES["outlier"] = SCENES["uniform"]  # With FAR_SPHERE, which no query reaches.


class Rays(NamedTuple):
    origins: Array
    directions: Array

    def head(self, count: int) -> "Rays":
        return Rays(self.origins[:count], self.directions[:count])


def _rounded(values: Array) -> Array:
    return values.astype(np.float32).astype(np.float64)


def _directions(rng: np.random.Generator, count: int) -> Array:
    vectors = rng.normal(size=(count, 3))
    units: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return units


def _positions(rng: np.random.Generator, scene: Scene, count: int) -> Array:
    """Uniform in the unit cube, or in 64 Plummer clusters that are the same on every call."""
    if scene.radii:
        return rng.uniform(0, 1, (count, 3))
    centres = np.random.default_rng(7).uniform(0.1, 0.9, (64, 3))
    distance = 0.02 / np.sqrt(rng.uniform(1e-6, 0.99, count) ** (-2 / 3) - 1)
    positions: Array = centres[rng.integers(64, size=count)] + distance[:, None] * _directions(rng, count)
    return positions


def spheres(name: str) -> Array:
    scene, rng = SCENES[name], np.random.default_rng(1)
    centres = _positions(rng, scene, scene.sphere_count)
    if scene.radii:
        radii = rng.uniform(*scene.radii, scene.sphere_count)
    else:
        radii = 4e-4 * (1 - rng.uniform(0, 1 - 1e-5, scene.sphere_count)) ** (-1 / 2.2)
    table = _rounded(np.column_stack([centres, radii]))
    return np.vstack([table, FAR_SPHERE]) if name == "outlier" else table


def rays(name: str, count: int) -> Rays:
    """Incoherent rays that start among the spheres."""
    rng = np.random.default_rng(2)
    return Rays(_rounded(_positions(rng, SCENES[name], count)), _rounded(_directions(rng, count)))


def recipe(count: int, seed: int = 0) -> Document:
    """The body of a PUT that generates a set like `uniform`, with radii that keep a ray's hits near ten."""
    scale = (1_000_000 / count) ** 0.5
    return {"generate": {"count": count, "seed": seed, "radius": [0.001 * scale, 0.004 * scale]}}
