"""Probes that the device makes from a short description: grids, and samples of the spheres' surfaces."""

from __future__ import annotations

import math
import operator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from raysphere._arrays import Units, bare, note_unit
from raysphere._options import Sampling
from raysphere._tensors import Array

_TILE_ROWS = 16  # The device walks a grid in tiles of this many rows.
_MOST_MEANS = 10**15  # The engine's limit on the pixels or cells of a grid with means.


@dataclass(frozen=True, eq=False, repr=False)
class MadeProbes:
    """`first` and `count` ask for a stretch of the probes only. `unit` is that of the lengths, if they had one."""

    _KEY: ClassVar[str]

    _: KW_ONLY
    first: int = 0
    count: int | None = None
    unit: str | None = None

    def _settle(self, lengths: dict[str, Any], **others: Any) -> None:
        """Stores the fields as plain numbers."""
        units: Units = {}
        note_unit(f"the {self._KEY}", self.unit, units)
        plain = {name: _reals(name, value, units) for name, value in lengths.items() if value is not None}
        vars(self).update(plain, **others, unit=next(iter(units), None))

    def _description(self) -> dict[str, Any]:
        """The object that stands for the probes in a request."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {name: value for name, value in given.items() if name not in ("unit", "depth", "sampling")}

    def _gives_means(self, kind: str) -> bool:
        """Whether the sums of these rays or points are means unless the call says otherwise."""
        return False

    def __repr__(self) -> str:
        given = {name: value for name, value in vars(self).items() if value is not None}
        plain = {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in given.items()}
        stretch = {name: plain.pop(name) for name in ("first", "count", "unit") if name in plain}
        shown = plain | {name: value for name, value in stretch.items() if (name, value) != ("first", 0)}
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    def _tiles(self) -> list[int]:
        """The lengths of stretch that the device works on best, longest first."""
        return []

    def _arrangement(self, group: int) -> tuple[int, ...] | None:
        """The shape of the results once each `group` is added up, or None if they lie in one row."""
        return None


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Grid(MadeProbes):
    """Rays or points on a lattice, which the device makes. Results have the grid's `shape`.

    Most grids are made by `Grid.image` for a map or a slice, `Grid.box` for voxels, or `Grid.camera` for a view in
    perspective. In general, point (i, j, k) is `origin + i * steps[0] + j * steps[1] + k * steps[2]`.

    Args:
        origin: The first point.
        steps: One to three vectors, each from a point to the next along an axis.
        shape: The number of points along each axis.
        direction: For parallel rays, which start at the points.
        eye: In its place, for rays that start there and go through the points.
        depth: The rays' `max_distance`, unless the call gives one.
        sampling: "area" makes sums means over each pixel or cell, where the call allows it and gives no `sampling`.
        first: Asks for a stretch only, from this probe on. The last index runs fastest, and results lie in one row.
        count: The number of probes in the stretch, by default the rest.
        unit: The unit of the lengths, which quantities bring along. A call refuses lengths in another.
    """

    _KEY = "grid"

    origin: Array
    steps: Array
    shape: tuple[int, ...]
    direction: Array | None
    eye: Array | None
    depth: Array | None
    sampling: Sampling

    def __init__(
        self,
        origin: ArrayLike,
        steps: ArrayLike,
        shape: ArrayLike,
        direction: ArrayLike | None = None,
        eye: ArrayLike | None = None,
        depth: ArrayLike | None = None,
        *,
        sampling: Sampling = "centre",
        first: int = 0,
        count: int | None = None,
        unit: str | None = None,
    ) -> None:
        if sampling not in ("centre", "area"):
            raise ValueError(f'sampling must be "centre" or "area", not {sampling!r}')
        super().__init__(first=first, count=count, unit=unit)
        vars(self).update(origin=None, steps=None, shape=None, direction=None, eye=None, depth=None, sampling=sampling)
        self._settle(
            {"origin": origin, "steps": steps, "eye": eye, "depth": depth},
            shape=_whole_numbers(shape),
            direction=None if direction is None else _reals("direction", direction, {}),
        )
        vars(self).update(steps=np.atleast_2d(self.steps))

    @classmethod
    def box(cls, low: ArrayLike, high: ArrayLike, shape: ArrayLike) -> Grid:
        """The cells of a box, for `points`. Results are indexed [x, y, z].

        A sum is the mean over each cell, so that the total times a cell's volume is the mass in the box. With
        `sampling="centre"` or a `radius` for each point, and in other modes, a cell is the point at its middle.

        Args:
            low: The corner with the least x, y and z, or one number for all three.
            high: The opposite corner.
            shape: The number of cells along x, y and z, or one number for all three.
        """
        units: Units = {}
        start, end = (_vector(name, corner, units) for name, corner in (("low", low), ("high", high)))
        counts = _counts(shape, 3)
        cell = (end - start) / counts
        return cls(start + cell / 2, np.diag(cell), counts, sampling="area", unit=next(iter(units), None))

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
        """An image of square pixels: a projection through a slab for `rays`, and a slice for `points`.

        A sum along its rays is the mean over each pixel, so that the map's total times `pixel_area` is the mass in
        view. With `sampling="centre"` or a `radius` for each ray, and in other modes, a pixel is the ray through its
        middle. Row 0 is the top one, as `imshow` draws it.

        Args:
            centre: The middle of the slab, and of the slice.
            direction: The line of sight, such as [0, 0, -1] to look down on the xy plane.
            up: What points to the top of the image. It need not be at right angles to `direction`.
            width: The length from the left edge to the right.
            depth: The slab's thickness. The rays start half of it before `centre`.
            shape: The numbers of rows and columns, or one number for both.
        """
        units: Units = {}
        middle = _vector("centre", centre, units)
        across, deep = float(_reals("width", width, units)), float(_reals("depth", depth, units))
        if not (0 < across < math.inf and 0 <= deep < math.inf):
            raise ValueError(f"width must be above 0 and depth 0 or more, both finite, not {across} and {deep}")
        ahead = _unit_vector(_vector("direction", direction, {}), "direction must have a length")
        counts = _counts(shape, 2)
        steps = _down_and_right(ahead, up, "direction") * (across / counts[1])
        origin = middle - ahead * deep / 2 - (np.array(counts) - 1) / 2 @ steps
        return cls(origin, steps, counts, ahead, depth=deep, sampling="area", unit=next(iter(units), None))

    @classmethod
    def camera(
        cls, eye: ArrayLike, target: ArrayLike, *, up: ArrayLike = (0, 0, 1), fov: float, shape: ArrayLike
    ) -> Grid:
        """A view in perspective, for `rays`: one from the eye through the middle of each square pixel.

        Row 0 is the top one, as `imshow` draws it. Distances are from the eye, and the rays go on past the target.

        Args:
            eye: Where the rays start.
            target: The point that is seen in the middle of the picture.
            up: What points to the top of the picture. It must not lie along the line of sight.
            fov: The vertical field of view in degrees, from the top edge to the bottom, above 0 and below 180.
            shape: The numbers of rows and columns, or one number for both.
        """
        units: Units = {}
        start, middle = _vector("eye", eye, units), _vector("target", target, units)
        if not 0 < fov < 180:
            raise ValueError(f"fov must be above 0 and below 180 degrees, not {fov}")
        ahead = _unit_vector(middle - start, "eye and target must be finite, and differ")
        counts = _counts(shape, 2)
        height = 2 * math.dist(start, middle) * math.tan(math.radians(fov) / 2)
        steps = _down_and_right(ahead, up, "the line from eye to target") * (height / counts[0])
        return cls(middle - (np.array(counts) - 1) / 2 @ steps, steps, counts, eye=start, unit=next(iter(units), None))

    @property
    def pixel_area(self) -> float:
        """The area between the two steps. A map's total times this is the mass in view."""
        if len(self.steps) != 2:
            raise ValueError(f"a grid of {len(self.steps)} steps has no pixels")
        return math.hypot(*np.cross(*self.steps))

    def _as_points(self) -> Grid:
        """The grid that `points` reads: for rays through a slab, as those of an image, the plane half way along."""
        if self.direction is None or self.depth is None:
            return self
        ahead = _unit_vector(self.direction, "direction must have a length")
        return replace(self, origin=self.origin + ahead * self.depth / 2, direction=None, depth=None)

    def _gives_means(self, kind: str) -> bool:
        has_cells = len(self.steps) == (2 if kind == "rays" else 3) and self.eye is None
        return self.sampling == "area" and has_cells and math.prod(self.shape) <= _MOST_MEANS

    def _tiles(self) -> list[int]:
        rows = [math.prod(self.shape[axis:]) for axis in range(1, len(self.shape))]
        return sorted([*rows, *(_TILE_ROWS * row for row in rows)], reverse=True)

    def _arrangement(self, group: int) -> tuple[int, ...] | None:
        if self.first or self.count is not None:
            return None
        shape = list(self.shape)
        while group > 1 and len(shape) > 1 and group % shape[-1] == 0:
            group //= shape.pop()
        return None if shape[-1] % group else (*shape[:-1], shape[-1] // group)


@dataclass(frozen=True, eq=False, repr=False)
class Surfaces(MadeProbes):
    """Probes on every sphere of the set, in the set's order, which the device makes. Each ignores its own sphere.

    Points lie evenly on a spiral. Rays start at random places and leave by the cosine law. A query with
    `group=samples` gives one result for each sphere.

    Args:
        samples: The number of probes on each sphere.
        offset: Their height above its surface, 0 by default.
        seed: Decides the rays, 0 by default.
        first: Asks for a stretch only, from this probe on.
        count: The number of probes in the stretch, by default the rest.
        unit: The unit of `offset`, which a quantity brings along. A call refuses lengths in another.
    """

    _KEY = "surfaces"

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


def _down_and_right(ahead: Array, up: ArrayLike, sight: str) -> Array:
    """The unit vectors to a picture's next row and next column."""
    top = _unit_vector(_vector("up", up, {}), "up must have a length")
    right = _unit_vector(np.cross(ahead, top), f"up must not lie along {sight}", shortest=1e-6)
    return np.array([np.cross(ahead, right), right])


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
