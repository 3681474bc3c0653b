"""Which shards a query can touch. It may name a shard too many, but never one too few."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from raysphere._queries import Batch
from raysphere._sets import SetInfo
from raysphere._tensors import Array

_MAX_MAGNITUDE = 1e100
# Boxes grow by far more than the daemon's band of doubt, 1e-12 of the distances involved, and the rounding here.
_RELATIVE_MARGIN = 1e-9
_ABSOLUTE_MARGIN = 1e-130

Route = Array | slice
"""The rows of a batch that go to one shard. A slice stands for all of them."""


def route(batch: Batch, shards: Sequence[SetInfo]) -> dict[int, Route]:
    """By the number of the shard. If none is needed, one still checks the options and says what an answer is like."""
    if batch.made:
        return {index: slice(None) for index, shard in enumerate(shards) if shard["count"]} or {0: slice(None)}
    with np.errstate(all="ignore"):
        segments = _Segments(batch)
        touched = [np.flatnonzero(segments.suspect | segments.touch(shard)) for shard in shards]
    return {index: rows for index, rows in enumerate(touched) if len(rows)} or {0: np.arange(0)}


class _Segments:
    """Queries as origin + t * unit, for t from start to end. A point is one of length zero. Vectors are [3, N]."""

    def __init__(self, batch: Batch) -> None:
        given = {name: np.array(tensor.T, np.float64, order="C") for name, tensor in batch.tensors.items()}
        self.origins = given["origins" if batch.kind == "rays" else "points"]
        vectors = given.get("directions", given.get("ends", self.origins) - self.origins)
        scale = np.abs(vectors).max(axis=0)  # Keeps the squares in range.
        scaled = vectors / np.where(scale > 0, scale, 1)
        norm = np.maximum(np.sqrt((scaled * scaled).sum(axis=0)), 1)
        self.units = scaled / norm
        length = np.inf if "directions" in given else scale * norm * (1 + _RELATIVE_MARGIN)
        max_distance = given.get("max_distance", batch.options.get("max_distance", np.inf))
        radius = given.get("radius", batch.options.get("radius", 0.0))
        self.reach = radius
        if batch.options["mode"] == "nearest":  # Its max_distance bounds the gap, and may be negative.
            max_distance = np.where(max_distance < -_MAX_MAGNITUDE, np.nan, np.maximum(max_distance, 0))
            self.reach = radius + max_distance
        self.start = given.get("min_distance", batch.options.get("min_distance", 0.0))
        self.end = np.minimum(max_distance, length)
        self.reach = self.reach + _RELATIVE_MARGIN * (self.reach + np.abs(self.origins).max(axis=0)) + _ABSOLUTE_MARGIN

        # What a daemon would refuse goes to all, so that it is refused even if it misses everything.
        valid = [np.abs(given[name]).max(axis=0) <= _MAX_MAGNITUDE for name in given if given[name].ndim == 2]
        valid += [self.start >= 0, self.start <= _MAX_MAGNITUDE, max_distance >= 0, given.get("exclude", 0) >= -1]
        valid += [radius >= 0, radius <= _MAX_MAGNITUDE, (scale > 0) | ("directions" not in given)]
        self.suspect: Array = ~reduce(np.logical_and, valid)

    def touch(self, shard: SetInfo) -> Array:
        """Clips the segments to the box in the open directions, then looks for an image of it along each other one."""
        if shard["bounds"] is None:
            return np.zeros_like(self.suspect)
        low, high = np.array(shard["bounds"], np.float64)
        normals, period = _faces(np.array(shard["cell"] or np.zeros((3, 3)), np.float64))
        margin = self.reach + _RELATIVE_MARGIN * np.abs([low, high, *(shard["cell"] or ())]).max()
        if period.any():
            margin = margin + _RELATIVE_MARGIN * self.end  # An image may be as far away as the ray is long.
        middle = normals @ (((low + high) / 2)[:, np.newaxis] - self.origins)
        half = (np.abs(normals) @ (high - low) / 2)[:, np.newaxis] + margin
        near, far, units = middle - half, middle + half, normals @ self.units
        start, end = self.start, self.end
        for axis in np.flatnonzero(period == 0):
            crossings = near[axis] / units[axis], far[axis] / units[axis]
            start, end = np.fmax(start, np.fmin(*crossings)), np.fmin(end, np.fmax(*crossings))
        missed: Array = (start > end) | (start == np.inf)
        for axis in np.flatnonzero(period):
            reached = start * units[axis], end * units[axis]
            first_image = np.ceil((np.minimum(*reached) - far[axis]) / period[axis])
            last_image = np.floor((np.maximum(*reached) - near[axis]) / period[axis])
            missed |= first_image > last_image
        return ~missed


def _faces(cell: Array) -> tuple[Array, Array]:
    """Unit normals to the cell's faces and then its open directions, and the period along each, or 0."""
    edges = cell[cell.any(axis=1)]
    scales = np.abs(edges).max(axis=1, initial=0)
    if not len(edges):
        return np.eye(3), np.zeros(3)
    edges = edges / scales[:, np.newaxis]
    duals = np.linalg.inv(np.vstack([edges, np.linalg.svd(edges)[2][len(edges) :]])).T
    lengths = np.linalg.norm(duals, axis=1)
    return duals / lengths[:, np.newaxis], np.pad(scales, (0, 3 - len(edges))) / lengths
