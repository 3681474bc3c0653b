"""The spectrum of one sphere, by quadrature in thin slabs that are each taken as even."""

import numpy as np
from scipy.special import erfc

from support import oracle
from support.client import Document
from support.oracle import Array

SLABS = 600


def edges_of(options: Document) -> Array:
    if "edges" in options:
        return np.array(options["edges"])
    low, high = options["span"]
    return np.asarray(np.linspace(low, high, options["bins"] + 1))


def density(profile: str, distance: Array, radius: float) -> Array:
    return 1.0 * (distance < radius) if profile == "uniform" else oracle.kernel(profile, distance, np.array(radius))


def shares_below(edges: Array, velocities: Array, width: float) -> Array:
    """[edge, slab], for slabs whose faces move at `velocities`. The error function is integrated across each."""
    gaps = velocities - edges[:, None]
    if velocities[0] == velocities[-1]:
        return np.asarray(erfc(gaps[:, 1:] / width) / 2 if width else 1.0 * (gaps[:, 1:] < 0))
    integral = np.minimum(gaps, 0)
    if width:
        x = abs(gaps) / width
        integral -= width / 2 * (np.exp(-(x**2)) / np.sqrt(np.pi) - x * erfc(x))
    return np.asarray(np.diff(integral) / np.diff(velocities))


def spread(terms: Array, faces: Array, velocity: float, width: float, options: Document) -> Array:
    """`terms` are those of the slabs between the distances `faces`, with a column for each ray if there are several."""
    edges, velocities = edges_of(options), velocity + options.get("hubble", 0) * faces
    span, laps = edges[-1] - edges[0], range(1)
    if options.get("wrap"):
        first, last = (np.array([velocities.min() - 6 * width, velocities.max() + 6 * width]) - edges[0]) // span
        laps = range(int(first), int(last) + 1)
    return np.diff(sum(shares_below(edges + lap * span, velocities, width) @ terms for lap in laps), axis=0)


def slabs_along(sphere: Array, origin: Array, unit: Array, options: Document) -> tuple[Array, Array] | None:
    """A ray's terms and faces for `spread`, unless it misses."""
    offset, radius = sphere[:3] - origin, sphere[3]
    along = offset @ unit
    impact = oracle.norm(offset - along * unit)
    half = np.sqrt(max(radius**2 - impact**2, 0))
    start = max(along - half, options.get("min_distance", 0))
    end = min(along + half, options.get("max_distance", np.inf))
    if start >= end:
        return None
    faces = np.linspace(start, end, SLABS + 1)
    distances = np.hypot((faces[1:] + faces[:-1]) / 2 - along, impact)
    return density(options["profile"], distances, radius) * np.diff(faces), faces


def central_term(profile: str, radius: float) -> float:
    return float(2 * radius * density(profile, (np.arange(SLABS) + 0.5) / SLABS * radius, radius).mean())
