"""The right answers, by brute force in extended precision.

Within the precision band that docs/queries.md defines, either answer passes.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from support.client import Document

Array = NDArray[Any]
Real = np.longdouble
RELATIVE_BAND = 1e-12
SMALLEST_BAND = 1e-140


def norm(vectors: Array) -> Array:
    lengths: Array = np.sqrt((vectors**2).sum(-1))
    return lengths


def band(distance: Array, radius: Array) -> Array:
    width: Array = np.maximum(RELATIVE_BAND * (distance + radius), SMALLEST_BAND)
    return width


def column(hits: Sequence[Document], field: str) -> Array:
    return np.array([hit[field] for hit in hits], Real)


class Ray:
    """A ray as the API spells it, turned into an origin, a unit direction and a closed range."""

    def __init__(self, ray: Document) -> None:
        self.origin = np.array(ray["origin"], Real)
        vector = np.array(ray["end"], Real) - self.origin if "end" in ray else np.array(ray["direction"], Real)
        length = norm(vector)
        self.unit = vector / length if length else np.array([1, 0, 0], Real)
        self.low = Real(ray.get("min_distance", 0))
        self.high = min(Real(ray.get("max_distance", np.inf)), Real(length if "end" in ray else np.inf))


def _check_membership(hits: Sequence[Document], ids: Array, must: Array, may: Array) -> Array:
    """Checks the order and the set of ids. Returns the row of each hit."""
    keys = [(hit["distance"], hit["id"]) for hit in hits]
    in_order = keys == sorted(keys)
    assert in_order, "hits are not ordered by (distance, id)"
    got = np.array([hit["id"] for hit in hits], np.int64)
    assert len(np.unique(got)) == len(got), "a sphere is reported twice"
    missing, extra = np.setdiff1d(ids[must], got), np.setdiff1d(got, ids[may])
    assert not missing.size, f"missed ids {missing[:5]}"
    assert not extra.size, f"false hits {extra[:5]}"
    rows = np.flatnonzero(may)
    rows = rows[np.argsort(ids[rows])]
    return rows[np.searchsorted(ids[rows], got)]


def check_ray(spheres: Array, ids: Array, query: Document, hits: Sequence[Document], exact: bool = False) -> None:
    """`exact` says that the inputs are small dyadic numbers, so an axis-parallel touch must be a hit."""
    ray = Ray(query)
    if ray.low > ray.high:
        assert not hits, "an empty range has hits"
        return
    offset, radius = spheres[:, :3].astype(Real) - ray.origin, spheres[:, 3].astype(Real)
    along, slack = offset @ ray.unit, band(norm(offset), radius)
    gap = norm(offset - np.clip(along, ray.low, ray.high)[:, None] * ray.unit) - radius
    must = gap <= 0 if exact and np.count_nonzero(ray.unit) == 1 else gap < -slack
    rows = _check_membership(hits, ids, must, gap <= slack)

    offset, radius, along, slack = offset[rows], radius[rows], along[rows], slack[rows]
    enter, leave = column(hits, "distance"), column(hits, "exit")
    in_range = (ray.low - slack <= enter) & (enter <= leave) & (leave <= ray.high + slack)
    assert in_range.all(), f"{hits[int(in_range.argmin())]} lies outside the range of {query}"
    for t, limit, side in ((enter, ray.low, 1), (leave, ray.high, -1)):
        height = norm(offset - t[:, None] * ray.unit) - radius
        clipped = (abs(t - limit) <= slack) & (height <= slack)
        right = clipped | ((abs(height) <= slack) & (side * (t - along) <= slack))
        assert right.all(), f"{hits[int(right.argmin())]} of {query} is {height[right.argmin()]:.3g} off the surface"


def check_point(spheres: Array, ids: Array, point: Any, hits: Sequence[Document], exact: bool = False) -> None:
    distance = norm(spheres[:, :3].astype(Real) - np.array(point, Real))
    gap, slack = distance - spheres[:, 3], band(distance, spheres[:, 3])
    rows = _check_membership(hits, ids, gap <= 0 if exact else gap < -slack, gap <= slack)
    right = abs(column(hits, "distance") - distance[rows]) <= slack[rows]
    assert right.all(), f"{hits[int(right.argmin())]} of {point} should be at {distance[rows][right.argmin()]}"


def _spline(q: Array, degree: int, factors: dict[float, int]) -> Array:
    return np.asarray(sum(factor * np.maximum(knot - q, 0) ** degree for knot, factor in factors.items()))


def kernel(profile: str, distance: Array, radius: Array) -> Array:
    """A 3D kernel of unit volume integral that reaches zero at `radius`."""
    q = np.minimum(distance / radius, 1)
    shapes: dict[str, Callable[[], Array]] = {
        "top_hat": lambda: 3 / (4 * np.pi) * (distance <= radius),
        "cubic_spline": lambda: 8 / np.pi * np.where(q < 0.5, 1 - 6 * q**2 + 6 * q**3, 2 * (1 - q) ** 3),
        "wendland_c2": lambda: 21 / (2 * np.pi) * (1 - q) ** 4 * (1 + 4 * q),
        "wendland_c4": lambda: 495 / (32 * np.pi) * (1 - q) ** 6 * (1 + 6 * q + 35 / 3 * q**2),
        "wendland_c6": lambda: 1365 / (64 * np.pi) * (1 - q) ** 8 * (1 + 8 * q + 25 * q**2 + 32 * q**3),
        "quartic_spline": lambda: 15625 / (512 * np.pi) * _spline(q, 4, {1: 1, 3 / 5: -5, 1 / 5: 10}),
        "quintic_spline": lambda: 2187 / (40 * np.pi) * _spline(q, 5, {1: 1, 2 / 3: -6, 1 / 3: 15}),
    }
    density: Array = shapes[profile]() / radius**3
    return density
