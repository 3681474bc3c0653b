"""Probes that the device makes from a short description: grids, and samples of the spheres' surfaces."""

from __future__ import annotations

import math
import operator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from raysphere._arrays import Units, bare, note_unit
from raysphere._tensors import Array

_TILE_ROWS = 16  # The device walks a grid in tiles of this many rows.


@dataclass(frozen=True, eq=False)
class MadeProbes:
    """`first` and `count` ask for a stretch of the probes only. `unit` is that of the lengths, if they had one."""

    KEY: ClassVar[str]

    _: KW_ONLY
    first: int = 0
    count: int | None = None
    unit: str | None = field(default=None, repr=False)

    def _settle(self, lengths: dict[str, Any], **others: Any) -> None:
        """Stores the fields as plain numbers."""
        units: Units = {}
        note_unit(f"the {self.KEY}", self.unit, units)
        plain = {name: _reals(name, value, units) for name, value in lengths.items() if value is not None}
        vars(self).update(plain, **others, unit=next(iter(units), None))

    def description(self) -> dict[str, Any]:
        """The object that stands for the probes in a request."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {name: value for name, value in given.items() if name not in ("unit", "depth")}

    def tiles(self) -> list[int]:
        """The lengths of stretch that the device works on best, longest first."""
        return []

    def arrangement(self, group: int) -> tuple[int, ...] | None:
        """The shape of the results once each `group` is added up, or None if they lie in one row."""
        return None


@dataclass(frozen=True, eq=False, init=False)
class Grid(MadeProbes):
    """The points `origin + i * steps[0] + j * steps[1] + k * steps[2]`, for one to three steps and indices in `shape`.

    Rays start at the points and go along `direction`, or start at `eye` and go through them. `depth` is their
    `max_distance`, unless the call gives one.
    """

    KEY = "grid"

    origin: Array
    steps: Array
    shape: tuple[int, ...]
    direction: Array | None
    eye: Array | None
    depth: Array | None

    def __init__(
        self,
        origin: ArrayLike,
        steps: ArrayLike,
        shape: ArrayLike,
        direction: ArrayLike | None = None,
        eye: ArrayLike | None = None,
        depth: ArrayLike | None = None,
        **stretch: Any,
    ) -> None:
        super().__init__(**stretch)
        vars(self).update(eye=None, depth=None)
        self._settle(
            {"origin": origin, "steps": steps, "eye": eye, "depth": depth},
            shape=_whole_numbers(shape),
            direction=None if direction is None else _reals("direction", direction, {}),
        )
        vars(self).update(steps=np.atleast_2d(self.steps))

    @classmethod
    def box(cls, low: ArrayLike, high: ArrayLike, shape: ArrayLike) -> Grid:
        """The centres of the cells of the box between two corners, indexed [x, y, z]. `shape` is one count or three."""
        units: Units = {}
        start, end = (_vector(name, corner, units) for name, corner in (("low", low), ("high", high)))
        counts = _counts(shape, 3)
        cell = (end - start) / counts
        return cls(start + cell / 2, np.diag(cell), counts, unit=next(iter(units), None))

    @classmethod
    def image(
        cls,
        centre: ArrayLike,
        direction: ArrayLike,
        up: ArrayLike,
        width: ArrayLike,
        depth: ArrayLike,
        shape: ArrayLike,
    ) -> Grid:
        """A ray through the middle of each square pixel of an image, seen along `direction` with `up` at the top.

        The rays cover a slab around `centre` that is `width` across and `depth` deep. `shape` is the rows and columns,
        or one count for both. Row 0 is the top one, as `imshow` draws it.
        """
        units: Units = {}
        middle = _vector("centre", centre, units)
        across, deep = float(_reals("width", width, units)), float(_reals("depth", depth, units))
        if not (0 < across < math.inf and 0 <= deep < math.inf):
            raise ValueError(f"width must be above 0 and depth 0 or more, both finite, not {across} and {deep}")
        ahead = _unit_vector(_vector("direction", direction, {}), "direction must have a length")
        top = _unit_vector(_vector("up", up, {}), "up must have a length")
        right = _unit_vector(np.cross(ahead, top), "up must not lie along direction", shortest=1e-6)
        counts = _counts(shape, 2)
        steps = np.array([np.cross(ahead, right), right]) * (across / counts[1])
        origin = middle - ahead * deep / 2 - (np.array(counts) - 1) / 2 @ steps
        return cls(origin, steps, counts, ahead, depth=deep, unit=next(iter(units), None))

    @property
    def pixel_area(self) -> float:
        """The area between the two steps. A map's total times this is the mass in view."""
        if len(self.steps) != 2:
            raise ValueError(f"a grid of {len(self.steps)} steps has no pixels")
        return math.hypot(*np.cross(*self.steps))

    def tiles(self) -> list[int]:
        rows = [math.prod(self.shape[axis:]) for axis in range(1, len(self.shape))]
        return sorted([*rows, *(_TILE_ROWS * row for row in rows)], reverse=True)

    def arrangement(self, group: int) -> tuple[int, ...] | None:
        if self.first or self.count is not None:
            return None
        shape = list(self.shape)
        while group > 1 and len(shape) > 1 and group % shape[-1] == 0:
            group //= shape.pop()
        return None if shape[-1] % group else (*shape[:-1], shape[-1] // group)


@dataclass(frozen=True, eq=False)
class Surfaces(MadeProbes):
    """`samples` probes for each sphere in id order, at `offset` above its surface. Each ignores its own sphere.

    Points lie on a spiral. Rays start at random places and leave by the cosine law, as `seed` decides.
    """

    KEY = "surfaces"

    samples: int
    offset: ArrayLike | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        self._settle({"offset": self.offset}, samples=operator.index(self.samples))


def _reals(name: str, values: ArrayLike, units: Units) -> Array:
    return np.array(bare(name, values, units), np.float64)


def _vector(name: str, values: ArrayLike, units: Units) -> Array:
    vector = _reals(name, values, units)
    if vector.shape not in ((), (3,)):
        raise ValueError(f"{name} must be x, y and z, not an array of the shape {list(vector.shape)}")
    return np.broadcast_to(vector, 3)


def _unit_vector(vector: Array, complaint: str, shortest: float = 0) -> Array:
    if not shortest < (length := math.hypot(*vector)) < math.inf:
        raise ValueError(complaint)
    return vector / length


def _whole_numbers(shape: ArrayLike) -> tuple[int, ...]:
    counts = np.ravel(shape).tolist()
    if not all(isinstance(count, int | float) and count >= 1 and count % 1 == 0 for count in counts):
        raise ValueError(f"shape must be whole numbers of at least 1, not {shape!r}")
    return tuple(map(int, counts))


def _counts(shape: ArrayLike, axes: int) -> tuple[int, ...]:
    counts = _whole_numbers(shape)
    if len(counts) not in (1, axes):
        raise ValueError(f"shape must be one count or {axes}, not {shape!r}")
    return counts * (axes // len(counts))
