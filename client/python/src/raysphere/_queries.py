"""The calls `rays` and `points`, which one engine and a cluster of them share."""

from __future__ import annotations

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from raysphere._arrays import Rows, Units, bare, note_unit, vectors
from raysphere._errors import ApiError
from raysphere._modes import MODES, TALLIES, UNKNOWN_MODE, Mode
from raysphere._options import AllRayOptions, PointOptions, RayOptions, require_known, spelling_out
from raysphere._paths import Pairs, Paths, Tally, add_tallies
from raysphere._probes import Grid, MadeProbes, Surfaces
from raysphere._results import Answer, Hits, Probes, Result, Shape, Transfer, Values
from raysphere._sets import SetInfo
from raysphere._tensors import Array, Tensors, as_integers, as_reals, as_rows

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class Batch:
    """Rays or points: tensors with a row for each, and the options that they share.

    If the device makes the probes, `made` describes them and `made_count` counts them. A matrix of
    pairs has `sphere_count` columns.
    """

    kind: str
    tensors: Tensors
    options: dict[str, Any]
    made: MadeProbes | None = None
    made_count: int = 0
    sphere_count: int = 0

    def __len__(self) -> int:
        return self.made_count if self.made else len(next(iter(self.tensors.values())))

    @property
    def mode(self) -> Mode:
        return TALLIES.get(str(self.options.get("per"))) or MODES.get(self.options["mode"], UNKNOWN_MODE)

    def gathered(self, answers: list[Answer]) -> list[Answer]:
        """The answers to its parts so far, added up at once if they are tallies, which may each be large."""
        return [add_tallies(answers)] if self.mode.summed and len(answers) > 1 else answers

    def result(self, answer: Answer) -> Result:
        """The answer to the whole batch, as users get it."""
        shape: Shape = self.made._arrangement(self.group) if self.made else None
        if self.mode is TALLIES["pair"]:
            shape = len(self) // self.group, self.sphere_count
        return self.mode.result(answer.tensors, answer.receipts, shape)

    @property
    def group(self) -> int:
        """How many probes give one result. A `group` that the engine will refuse keeps them all together."""
        group = self.options.get("group", 1)
        if self.mode is TALLIES["pair"]:
            group = self.made.samples if isinstance(self.made, Surfaces) else None
        divides = isinstance(group, int | np.integer) and group > 0 and len(self) % int(group) == 0
        return int(group) if divides else max(len(self), 1)

    def unit(self, size: int) -> int:
        """What a part of about `size` probes is a multiple of: a group, and a grid's row of tiles if one fits."""
        units = [math.lcm(tile, self.group) for tile in (self.made._tiles() if self.made else ())]
        return next((unit for unit in units if unit <= size), self.group)

    def cut(self, size: int) -> int:
        """The size for parts of at most `size` probes, or of one group if that has more."""
        if size >= len(self):
            return max(len(self), 1)
        unit = self.unit(size)
        return max(size - size % unit, unit)

    def take(self, rows: slice | Array) -> Batch:
        """Some of the probes. Of made ones, `rows` must be a slice."""
        tensors = {name: tensor[rows] for name, tensor in self.tensors.items()}
        if not self.made:
            first = self.options.get("first", 0)
            if self.options["mode"] == "paths" and isinstance(rows, slice) and isinstance(first, Integral):
                return replace(self, tensors=tensors, options=self.options | {"first": int(first) + (rows.start or 0)})
            return replace(self, tensors=tensors)
        assert isinstance(rows, slice)
        stretch = range(len(self))[rows]
        if len(stretch) == len(self):
            return self
        made = replace(self.made, first=self.made.first + stretch.start, count=len(stretch))
        return replace(self, tensors=tensors, made=made, made_count=len(stretch))


class Queries(ABC):
    @abstractmethod
    def describe(self, name: str) -> SetInfo: ...

    @abstractmethod
    def _answer(self, name: str, batch: Batch, if_match: int | None) -> Answer: ...

    @overload
    def rays(
        self,
        name: str,
        origins: Rows | Grid | Surfaces,
        directions: Rows | None = None,
        *,
        mode: Literal["hits", "intervals"] = "hits",
        **options: Unpack[RayOptions],
    ) -> Hits: ...

    @overload
    def rays(
        self,
        name: str,
        origins: Rows | Grid | Surfaces,
        directions: Rows | None = None,
        *,
        mode: Literal["count", "any", "sum", "covered", "spectrum"],
        **options: Unpack[RayOptions],
    ) -> Values: ...

    @overload
    def rays(
        self, name: str, origins: Grid | Surfaces, *, mode: Literal["probes"], **options: Unpack[RayOptions]
    ) -> Probes: ...

    @overload
    def rays(
        self,
        name: str,
        origins: Rows | Grid | Surfaces,
        directions: Rows | None = None,
        *,
        mode: Literal["transfer"],
        **options: Unpack[RayOptions],
    ) -> Transfer: ...

    @overload
    def rays(
        self,
        name: str,
        origins: Rows | Grid | Surfaces,
        directions: Rows | None = None,
        *,
        mode: Literal["paths"],
        per: Literal["ray"] | None = None,
        **options: Unpack[RayOptions],
    ) -> Paths: ...

    @overload
    def rays(
        self,
        name: str,
        origins: Rows | Grid | Surfaces,
        directions: Rows | None = None,
        *,
        mode: Literal["paths"],
        per: Literal["sphere"],
        **options: Unpack[RayOptions],
    ) -> Tally: ...

    @overload
    def rays(
        self,
        name: str,
        origins: Surfaces,
        *,
        mode: Literal["paths"],
        per: Literal["pair"],
        **options: Unpack[RayOptions],
    ) -> Pairs: ...

    @spelling_out(AllRayOptions)
    def rays(
        self,
        name: str,
        origins: Rows | Grid | Surfaces,
        directions: Rows | None = None,
        *,
        mode: str = "hits",
        **options: Any,
    ) -> Result:
        """Finds the spheres that each ray hits, or counts them, or sums along it.

            hits = client.rays("bed", [0, 0, 0], [[1, 0, 0], [0, 1, 0]], limit=1)
            column = client.rays("gas", Grid.image(...), mode="sum", profile="cubic_spline")

        An option that is None is left out, and one that does not go with the mode is refused.

        Args:
            name: The set.
            origins: Where the rays start: an [N, 3] array, one row for all, or a table with the columns x, y and z.
                Or a `Grid` or `Surfaces`, whose rays the device makes.
            directions: Where they head, in the same forms, and of any length but 0.
            ends: In place of `directions`: where they end, which makes them segments.
            mode: What is made of the hits, and so the type of the result.

                - "hits": `Hits`, the spheres on each ray, ordered by distance and then id.
                - "intervals": `Hits` with `distance` and `exit`, the stretches that lie inside any sphere.
                - "count", "any": `Values`, how many spheres each ray hits, or whether it hits one.
                - "sum": `Values`, the sum of each sphere's weight times its `profile` along the ray.
                - "spectrum": `Values`, that sum spread over bins of velocity, which add an axis.
                - "covered": `Values`, the length that lies inside any sphere.
                - "transfer": `Transfer`, the `emission` that reaches each ray's start through the `absorption`.
                - "paths": each ray flies to the first sphere that it enters, and is absorbed there or reflected and
                  flies on. `Paths`, `Tally` or `Pairs`, as `per` says.
                - "probes": `Probes`, the rays of a `Grid` or `Surfaces` themselves.
            min_distance: Where a ray's range begins, by default at its origin. One value, or for arrays one a ray.
            max_distance: Where it ends, likewise. By default at a `Grid`'s depth, or nowhere. A periodic set
                needs it, unless the ray leaves through an open side. For "paths" it is the length of the whole
                path, and endless by default.
            radius: Thickens the rays, as if it were added to every sphere's radius. One value, or one a ray.
            layers: A bit mask. Only the spheres whose own mask shares a bit with it count.
            exclude: The id of a sphere to ignore, such as the one that a ray leaves, or -1. One value, or one a ray.
            inside: "skip" ignores the spheres that contain the start of the range. By default they are "hit".
            limit: For "hits": keeps only so many of the nearest. With 1, a ray has its first hit or none.
            fields: For "hits": what each hit carries, by default ["id", "distance", "exit"]. There are also "row",
                "position", "normal", "sphere", "approach", "impact", "term" and "image", which `Hits` explains.
                For "paths": some of the arrays of `Paths`, by default all.
            profile: For the modes that sum, and the field "term": how a weight is spread over its sphere. "uniform",
                the default, gives the weight times the chord. A kernel, which ends at the radius, gives a column
                density: "top_hat", "cubic_spline", "quartic_spline", "quintic_spline", "wendland_c2", "wendland_c4"
                or "wendland_c6".
            channels: For "sum" and "spectrum": the names of channels to sum in place of the weight, which is named
                "weight". They add a last axis to the result, also if there is only one.
            bins: For "sum": cuts each ray's range into so many equal parts, which add an axis before the channels'.
                For "spectrum": cuts `span` likewise.
            edges: In place of `bins`: the rising distances between which to sum, or a spectrum's velocities.
            span: For "spectrum" with `bins`: the lowest and the highest velocity.
            velocity: For "spectrum": the names of three channels, whose part along the ray counts, or of one that
                counts as it is. Positive is away from the ray's origin. By default 0.
            width: For "spectrum": b in exp(-(v/b)^2), as a number or a channel's name. By default 0, a sharp line.
            hubble: For "spectrum": added to the velocity for each unit of distance from the ray's origin. The centre
                of a `Grid.image` is then at hubble * depth / 2.
            wrap: For "spectrum": if true, what passes one end of the bins comes in at the other.
            absorption: For "transfer", which needs it: the name of a channel for each band, or of one for all. Its sum
                along a ray is the optical depth, so with a kernel it holds opacity times mass.
            emission: For "transfer": the name of a channel for each band, such as a luminosity.
            tau: For "transfer": an optical depth, whose distance along each ray the result then has as `depth`.
            absorptivity: For "paths": the chance of ending on a sphere, as a number or a channel's name. 1 by default.
            specular: For "paths": likewise, the chance that a reflection is a mirror's and not diffuse. 0 by default.
            bounces: For "paths": the most reflections, 10,000 by default. A path that needs more is unfinished.
            seed: For "paths": decides the chances, 0 by default. A path depends only on it, its ray and its index.
            first: For "paths": the index of the first ray of the arrays, 0 by default. Made rays have their own.
            per: For "paths": "ray", the default, gives `Paths`, the end of each. "sphere" gives a `Tally` of what each
                sphere absorbed and what escaped. "pair", for `Surfaces`, gives `Pairs`, with the view factors.
            sampling: For the modes that sum, on a `Grid` of parallel rays: "area" gives the mean over each pixel, which
                keeps the mass of small spheres, and "centre" the ray through its middle. The default is the grid's own.
            group: For the modes that give no lists: adds up the results of each so many consecutive rays. "any" then
                counts the rays that hit.
            dtype: "f32" rounds the result's reals to single precision, which halves its size.
            method: "tree" walks the set's hierarchy and "flat" tests every sphere. By default "auto" chooses.
            if_match: The version that the set must have. With any other, the call fails with status 412.

        Raises:
            ApiError: If the engine refuses. The message names the argument, and the ray, at fault.
        """
        require_known("rays", options, AllRayOptions)
        ends = options.pop("ends", None)
        options["mode"] = mode
        if isinstance(origins, MadeProbes):
            if directions is not None or ends is not None:
                raise TypeError("a Grid or Surfaces takes no directions or ends; give a Grid its direction= or eye=")
            if isinstance(origins, Grid) and options.get("max_distance") is None and mode not in ("probes", "paths"):
                options["max_distance"] = origins.depth
            return self._ask_made(name, "rays", origins, options)
        if (directions is None) == (ends is None):
            raise TypeError("give either directions or ends")
        targets = {"directions": directions} if directions is not None else {"ends": ends}
        return self._ask(name, "rays", {"origins": origins, **targets}, options)

    @overload
    def points(
        self,
        name: str,
        points: Rows | Grid | Surfaces,
        *,
        mode: Literal["hits", "nearest"] = "hits",
        **options: Unpack[PointOptions],
    ) -> Hits: ...

    @overload
    def points(
        self,
        name: str,
        points: Rows | Grid | Surfaces,
        *,
        mode: Literal["count", "any", "sum"],
        **options: Unpack[PointOptions],
    ) -> Values: ...

    @overload
    def points(
        self, name: str, points: Grid | Surfaces, *, mode: Literal["probes"], **options: Unpack[PointOptions]
    ) -> Probes: ...

    @spelling_out(PointOptions)
    def points(self, name: str, points: Rows | Grid | Surfaces, *, mode: str = "hits", **options: Any) -> Result:
        """Finds the spheres that contain each point or are nearest to it, or sums over them.

            solid = client.points("bed", Grid.box([0, 0, 0], [1, 1, 1], 64), mode="any")
            density = client.points("gas", positions, mode="sum", profile="cubic_spline")

        An option that is None is left out, and one that does not go with the mode is refused.

        Args:
            name: The set.
            points: An [N, 3] array, one row, or a table with the columns x, y and z. Or a `Grid` or `Surfaces`, whose
                points the device makes. A `Grid.image` gives the plane through its centre: a slice.
            mode: What is made of the spheres, and so the type of the result.

                - "hits": `Hits`, the spheres that contain each point, ordered by distance to the centre and then id.
                - "nearest": `Hits`, the spheres with the nearest surfaces. Their `gap` is negative from inside.
                - "count", "any": `Values`, how many spheres contain each point, or whether one does.
                - "sum": `Values`, the sum of each sphere's weight times its `profile` at the point.
                - "probes": `Probes`, the points of a `Grid` or `Surfaces` themselves.
            max_distance: For "nearest": drops larger gaps. One value, or for arrays one a point.
            radius: Makes the points balls, as if it were added to every sphere's radius. One value, or one a point.
            layers: A bit mask. Only the spheres whose own mask shares a bit with it count.
            exclude: The id of a sphere to ignore, or -1. One value, or one a point.
            limit: For "hits" and "nearest": keeps only so many of the nearest. For "nearest" it is 1 by default.
            fields: For "hits" and "nearest": what each hit carries, by default "id" and "distance" or "gap". There are
                also "row", "sphere", "image" and, for "hits", "term", which `Hits` explains.
            profile: For "sum" and the field "term": how a weight is spread over its sphere. "uniform", the default,
                gives the weight itself. A kernel, which ends at the radius, gives a density: "top_hat",
                "cubic_spline", "quartic_spline", "quintic_spline", "wendland_c2", "wendland_c4" or "wendland_c6".
            channels: For "sum": the names of channels to sum in place of the weight, which is named "weight". They
                add a last axis to the result, also if there is only one.
            sampling: For "sum" on a `Grid` of three steps: "area" gives the mean over each cell, which keeps the mass
                of small spheres, and "centre" the value at its middle. The default is the grid's own.
            group: For "count", "any" and "sum": adds up the results of each so many consecutive points. "any" then
                counts the points that are inside.
            dtype: "f32" rounds the result's reals to single precision, which halves its size.
            method: "tree" walks the set's hierarchy and "flat" tests every sphere. By default "auto" chooses.
            if_match: The version that the set must have. With any other, the call fails with status 412.

        Raises:
            ApiError: If the engine refuses. The message names the argument, and the point, at fault.
        """
        require_known("points", options, PointOptions)
        options["mode"] = mode
        if isinstance(points, Grid):
            points = points._as_points()
        if isinstance(points, MadeProbes):
            return self._ask_made(name, "points", points, options)
        return self._ask(name, "points", {"points": points}, options)

    def _ask(self, name: str, kind: str, rows: Mapping[str, Rows], options: dict[str, Any]) -> Result:
        if_match = options.pop("if_match", None)
        lengths: Units = {}
        tensors = {label: as_rows(label, vectors(label, given, lengths), 3) for label, given in rows.items()}
        columns, shared = _sort_options(options, lengths)
        batch = Batch(kind, _broadcast(tensors | columns), shared)
        return batch.result(self._answer(name, batch, if_match))

    def _ask_made(self, name: str, kind: str, made: MadeProbes, options: dict[str, Any]) -> Result:
        if_match = options.pop("if_match", None)
        lengths: Units = {}
        note_unit(f"the {made._KEY}", made.unit, lengths)
        columns, shared = _sort_options(options, lengths)
        for option in ("min_distance", "max_distance"):
            if option in columns:
                advice = 'for one each, get the probes with mode="probes" and pass those arrays'
                raise ValueError(f"with a Grid or Surfaces, {option} takes one value for all {kind}; {advice}")
        # Means do not go with a radius for each probe.
        if MODES.get(shared["mode"], UNKNOWN_MODE).means and "radius" not in columns and made._gives_means(kind):
            shared.setdefault("sampling", "area")
        count, counted_version, sphere_count, in_pairs = made.count, None, 0, shared.get("per") == "pair"
        if isinstance(made, Surfaces) and (count is None or in_pairs):
            info = self.describe(name)
            sphere_count, counted_version = info["count"], info["version"]
            count = sphere_count * made.samples - made.first if count is None else count
        elif count is None:
            assert isinstance(made, Grid)
            count = math.prod(made.shape) - made.first
        count = min(max(count, 0), sys.maxsize)  # The engine says what is wrong with a count outside these.
        columns = _broadcast({label: column.reshape(-1) for label, column in columns.items()}, count)
        batch = Batch(kind, columns, shared, made, count, sphere_count)
        answer = self._answer(name, batch, if_match)
        if (in_pairs or len(answer.receipts) > 1) and counted_version not in (None, answer.receipts[0].version):
            raise ApiError(412, "stale_version", f"the set {name} changed while its surfaces were being counted")
        return batch.result(answer)


def _sort_options(options: Mapping[str, Any], lengths: Units) -> tuple[Tensors, dict[str, Any]]:
    """Parts the options with a value for each query from those that all share."""
    columns, shared = {}, {}
    for option, value in options.items():
        if value is None:
            continue
        if option == "exclude":
            columns[option] = as_integers(option, bare(option, value))
        elif option in ("span", "edges") and options.get("mode") == "spectrum":  # These are no lengths.
            shared[option] = as_reals(bare(option, value)).tolist()
        elif option in ("min_distance", "max_distance", "radius", "edges"):
            reals = as_reals(bare(option, value, lengths))
            if option != "edges" and reals.ndim:
                columns[option] = reals
            elif option != "max_distance" or reals != np.inf:
                shared[option] = reals.tolist()
        else:
            shared[option] = value
    return columns, shared


def _broadcast(tensors: Tensors, probes: int | None = None) -> Tensors:
    """Repeats each tensor of one row, without copying it, to the length of the others or the number of `probes`."""
    lengths = {name: len(tensor) for name, tensor in tensors.items() if len(tensor) != 1}
    if probes is not None:
        lengths["probes"] = probes
    if not lengths:
        return tensors
    if len(set(lengths.values())) > 1:
        raise ValueError(f"lengths differ: {', '.join(f'{length} {name}' for name, length in lengths.items())}")
    count = max(lengths.values())
    return {
        name: tensor if len(tensor) == count else np.broadcast_to(tensor, (count, *tensor.shape[1:]))
        for name, tensor in tensors.items()
    }


def renumbered(error: ApiError, label: Callable[[int], object]) -> ApiError:
    """Makes the refusal of a part name the row as the caller of the whole knows it: by a number, or else in words."""
    if error.index is None:
        return error
    row = label(error.index)
    detail = error.detail.replace(f"[{error.index}]", f"[{row}]", 1)
    return ApiError(error.status, error.code, detail, error.limit, int(row) if isinstance(row, Integral) else None)
