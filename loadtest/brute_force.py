"""Holds a sample of the values that a job gives against every sphere, before the job is timed."""

from itertools import pairwise

import numpy as np

from loadtest.checks import near, sample
from loadtest.scenes import Rays
from support import oracle
from support.oracle import Array

NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(128)
TERM_ERROR = 1e-6  # Of what a ray through the centre gets.
SPECTRUM_ERROR = 1e-3  # Likewise, for all bins together.
GAP_ERROR = 1e-11
FINE_BINS = 256  # For each bin of a spectrum.


def with_images(spheres: Array) -> Array:
    """What a periodic unit cube holds: the spheres moved into it, and the images that reach in through its faces."""
    images = np.column_stack([spheres[:, :3] % 1, spheres[:, 3]])
    for axis, shift in enumerate(np.eye(3, 4)):
        low, high = images[:, axis] < images[:, 3], 1 - images[:, axis] < images[:, 3]
        images = np.concatenate([images, images[low] + shift, images[high] - shift])
    return images


class Line:
    """The spheres that the line of one ray crosses."""

    def __init__(self, spheres: Array, origin: Array, direction: Array) -> None:
        rows, unit = near(spheres, origin, direction), direction / np.linalg.norm(direction)
        offset, radius = spheres[rows, :3] - origin, spheres[rows, 3]
        along = offset @ unit
        impact = oracle.norm(offset - along[:, None] * unit)
        self.rows, self.along, self.impact, self.radius = (a[impact <= radius] for a in (rows, along, impact, radius))
        self.half_chord = np.sqrt(self.radius**2 - self.impact**2)

    def hit(self, low: float, high: float) -> Array:
        return np.flatnonzero((self.along + self.half_chord >= low) & (self.along - self.half_chord <= high))

    def terms(self, profile: str, low: float, high: float) -> tuple[Array, Array, Array]:
        """The rows of the spheres hit in a range, their terms by quadrature, and each one's term through its centre."""
        hit = self.hit(low, high)
        rows, along, half, radius = self.rows[hit], self.along[hit], self.half_chord[hit], self.radius[hit]

        def integral(impact: Array, start: Array, end: Array) -> Array:
            if profile == "uniform":
                return np.asarray(end - start)
            distance = np.hypot(impact, start + np.outer((NODES + 1) / 2, end - start))
            return np.asarray(NODE_WEIGHTS @ oracle.kernel(profile, distance, radius) * (end - start) / 2)

        clipped = np.maximum(-half, low - along), np.minimum(half, high - along)
        return rows, integral(self.impact[hit], *clipped), integral(0 * radius, -radius, radius)


def _lines(spheres: Array, rays: Rays, values: Array) -> dict[int, Line]:
    """Of an even sample, and of the ray with the largest value."""
    assert len(values) == len(rays.origins), "there is not one result for each ray"
    queries = [*sample(spheres, len(values)), int(values.reshape(len(values), -1).sum(axis=1).argmax())]
    return {query: Line(spheres, rays.origins[query], rays.directions[query]) for query in queries}


def check_counts(counts: Array, spheres: Array, rays: Rays, end: float = np.inf) -> None:
    for query, line in _lines(spheres, rays, counts).items():
        assert counts[query] == len(line.hit(0, end)), f"ray {query} hits {len(line.hit(0, end))}, not {counts[query]}"


def check_sums(
    sums: Array,
    spheres: Array,
    rays: Rays,
    profile: str,
    edges: Array | tuple[float, float] = (0, np.inf),
    channels: Array | None = None,
) -> None:
    """For each ray, `sums` has a value for each bin between `edges` and each column of `channels`, or for weight 1."""
    for query, line in _lines(spheres, rays, sums).items():
        for got, (low, high) in zip(sums[query].reshape(len(edges) - 1, -1), pairwise(edges), strict=True):
            rows, terms, central = line.terms(profile, low, high)
            weights = np.ones((len(rows), 1)) if channels is None else channels[rows]
            expected, allowed = terms @ weights, TERM_ERROR * central @ abs(weights)
            assert (abs(got - expected) <= allowed).all(), f"ray {query} sums to {expected} from {low}, not {got}"


def check_wrapped_spectra(
    spectra: Array, spheres: Array, rays: Rays, profile: str, velocities: Array, width: float, hubble: float
) -> None:
    """For rays of length 1, and bins from 0 to `hubble`. Sharp lines are laid in fine bins, and then blurred."""
    count = spectra.shape[1] * FINE_BINS
    blur = np.exp(-((np.pi * width * np.fft.rfftfreq(count, hubble / count)) ** 2))
    for query, line in _lines(spheres, rays, spectra).items():
        hit = line.hit(0, 1)
        along, half = line.along[hit], line.half_chord[hit]
        start, end = np.maximum(along - half, 0), np.minimum(along + half, 1)
        places = start + np.outer((NODES + 1) / 2, end - start)
        density = oracle.kernel(profile, np.hypot(line.impact[hit], places - along), line.radius[hit])
        amounts = density * np.outer(NODE_WEIGHTS, end - start) / 2
        sharp = np.histogram((places + velocities[line.rows[hit]] / hubble) % 1, count, (0, 1), weights=amounts)[0]
        expected = np.fft.irfft(np.fft.rfft(sharp) * blur).reshape(-1, FINE_BINS).sum(axis=1)
        error = abs(spectra[query] - expected).sum() / line.terms(profile, 0, 1)[2].sum()
        assert error <= SPECTRUM_ERROR, f"the spectrum of ray {query} is off by {error:.2g}"


def check_densities(densities: Array, spheres: Array, profile: str) -> None:
    """At the middles of the unit cube's cells: a sample of its diagonal, and the densest."""
    side, densest = len(densities), np.unravel_index(densities.argmax(), densities.shape)
    for cell in [*((index,) * 3 for index in sample(spheres, side)), tuple(map(int, densest))]:
        point = (np.array(cell) + 0.5) / side
        met = spheres[near(spheres, point)]
        expected = oracle.kernel(profile, oracle.norm(met[:, :3] - point), met[:, 3]).sum()
        allowed = TERM_ERROR * oracle.kernel(profile, np.zeros(len(met)), met[:, 3]).sum()
        assert abs(densities[cell] - expected) <= allowed, f"the density at {point} is {expected}"


def gaps(spheres: Array, points: Array) -> Array:
    """From each point to each surface."""
    return np.asarray(oracle.norm(points[:, None] - spheres[:, :3]) - spheres[:, 3])


def check_gaps(ids: Array, found: Array, spheres: Array, points: Array) -> None:
    """Each point's nearest surface. Ids are row numbers."""
    assert len(ids) == len(points), "there is not one surface for each point"
    for query in sample(spheres, len(points)):
        (expected,) = gaps(spheres, points[[query]])
        assert ids[query] == expected.argmin(), f"point {query} is nearest to {expected.argmin()}, not {ids[query]}"
        assert abs(found[query] - expected.min()) <= GAP_ERROR, f"point {query} has a gap of {expected.min()}"


def check_voxels(filled: Array, spheres: Array, spacing: float) -> None:
    """Whole rows of a cubic grid that starts at the origin."""
    for row in sample(spheres, filled[..., 0].size):
        i, j = divmod(row, filled.shape[1])
        points = spacing * np.array([(i, j, k) for k in range(filled.shape[2])])
        expected = (gaps(spheres[near(spheres, points[0], np.eye(3)[2])], points) <= 0).any(axis=1)
        assert np.array_equal(filled[i, j], expected), f"the voxels of row {i}, {j} are wrong"


def check_buried(buried: Array, atoms: Array, samples: int, probe: float) -> None:
    """How many places on each atom's spiral are too close to another atom for the probe."""
    assert len(buried) == len(atoms), "there is not one count for each atom"
    height, turn = 1 - (2 * np.arange(samples) + 1) / samples, np.arange(samples) * np.pi * (3 - np.sqrt(5))
    spiral = np.column_stack([np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn), height])
    for atom in sample(atoms, len(atoms)):
        centre, reach = atoms[atom, :3], atoms[atom, 3] + probe
        others = np.setdiff1d(near(atoms + np.array([0, 0, 0, reach + probe]), centre), [atom])
        expected = (gaps(atoms[others], centre + reach * spiral) <= probe).any(axis=1).sum()
        assert buried[atom] == expected, f"atom {atom} has {expected} buried places, not {buried[atom]}"


def check_image(image: Array, other: Array, tolerance: float, source: str) -> None:
    """The pixels' differences add up to less than a share of the total."""
    assert image.shape == other.shape, f"the map has the shape {image.shape}, and that from {source} {other.shape}"
    share = abs(image - other).sum() / other.sum()
    assert share <= tolerance, f"the map differs by {share:.2g} of its total from {source}"
