"""The calls `rays` and `points`, which one engine and a cluster of them share."""

from __future__ import annotations

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

import numpy as np
from numpy.typing import ArrayLike

from raysphere._arrays import Rows, Units, bare, note_unit, vectors
from raysphere._errors import ApiError
from raysphere._probes import Grid, MadeProbes, Surfaces
from raysphere._results import Answer, Hits, Probes, Result, Values
from raysphere._sets import SetInfo
from raysphere._tensors import Array, Tensors, as_integers, as_reals, as_rows

if TYPE_CHECKING:
    from tqdm import tqdm
    from typing_extensions import Unpack

Profile = Literal[
    "uniform",
    "top_hat",
    "cubic_spline",
    "quartic_spline",
    "quintic_spline",
    "wendland_c2",
    "wendland_c4",
    "wendland_c6",
]


class PointOptions(TypedDict, total=False):
    limit: int | None
    method: Literal["auto", "flat", "tree"] | None
    max_distance: ArrayLike | None
    radius: ArrayLike | None
    layers: int | None
    exclude: ArrayLike | None
    fields: str | Sequence[str] | None
    profile: Profile | None
    channels: str | Sequence[str] | None
    group: int | None
    dtype: Literal["f32", "f64"] | None
    if_match: int | None


class RayOptions(PointOptions, total=False):
    ends: Rows | None
    min_distance: ArrayLike | None
    inside: Literal["hit", "skip"] | None
    bins: int | None
    edges: ArrayLike | None
    sampling: Literal["centre", "area"] | None


@dataclass(frozen=True)
class Batch:
    """Rays or points: tensors with a row for each, and the options that they share.

    If the device makes the probes, `made` describes them and `made_count` counts them.
    """

    kind: str
    tensors: Tensors
    options: dict[str, Any]
    made: MadeProbes | None = None
    made_count: int = 0

    def __len__(self) -> int:
        return self.made_count if self.made else len(next(iter(self.tensors.values())))

    @property
    def group(self) -> int:
        """How many probes give one result. A `group` that the engine will refuse keeps them all together."""
        group = self.options.get("group", 1)
        divides = isinstance(group, int | np.integer) and group > 0 and len(self) % int(group) == 0
        return int(group) if divides else max(len(self), 1)

    def unit(self, size: int) -> int:
        """What a part of about `size` probes is a multiple of: a group, and a grid's row of tiles if one fits."""
        units = [math.lcm(tile, self.group) for tile in (self.made.tiles() if self.made else ())]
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
        origins: Rows | MadeProbes,
        directions: Rows | None = None,
        *,
        mode: Literal["hits", "intervals"] = "hits",
        **options: Unpack[RayOptions],
    ) -> Hits: ...

    @overload
    def rays(
        self,
        name: str,
        origins: Rows | MadeProbes,
        directions: Rows | None = None,
        *,
        mode: Literal["count", "any", "sum", "covered"],
        **options: Unpack[RayOptions],
    ) -> Values: ...

    @overload
    def rays(
        self, name: str, origins: MadeProbes, *, mode: Literal["probes"], **options: Unpack[RayOptions]
    ) -> Probes: ...

    def rays(
        self,
        name: str,
        origins: Rows | MadeProbes,
        directions: Rows | None = None,
        *,
        mode: str = "hits",
        **options: Any,
    ) -> Result:
        """Traces the rays of a Grid or of Surfaces, or from `origins` along `directions` or to `ends`.

        Arrays are [N, 3], or one row for all. The options are the engine's, and None leaves one out. `min_distance`,
        `max_distance`, `radius` and `exclude` take one value or N, except that a Grid or Surfaces has one range for
        all. `if_match` is the version that the set must have.
        """
        ends = options.pop("ends", None)
        options["mode"] = mode
        if isinstance(origins, MadeProbes):
            if directions is not None or ends is not None:
                raise TypeError("a Grid or Surfaces takes no directions or ends; give a Grid its direction= or eye=")
            if isinstance(origins, Grid) and options.get("max_distance") is None and mode != "probes":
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
        points: Rows | MadeProbes,
        *,
        mode: Literal["hits", "nearest"] = "hits",
        **options: Unpack[PointOptions],
    ) -> Hits: ...

    @overload
    def points(
        self,
        name: str,
        points: Rows | MadeProbes,
        *,
        mode: Literal["count", "any", "sum"],
        **options: Unpack[PointOptions],
    ) -> Values: ...

    @overload
    def points(
        self, name: str, points: MadeProbes, *, mode: Literal["probes"], **options: Unpack[PointOptions]
    ) -> Probes: ...

    def points(self, name: str, points: Rows | MadeProbes, *, mode: str = "hits", **options: Any) -> Result:
        """Finds the spheres that contain, or are nearest to, each of `points`: [N, 3], a Grid or Surfaces.

        The options are as for `rays`.
        """
        options["mode"] = mode
        if isinstance(points, MadeProbes):
            return self._ask_made(name, "points", points, options)
        return self._ask(name, "points", {"points": points}, options)

    def _ask(self, name: str, kind: str, rows: Mapping[str, Rows], options: dict[str, Any]) -> Result:
        if_match = options.pop("if_match", None)
        lengths: Units = {}
        tensors = {label: as_rows(label, vectors(label, given, lengths), 3) for label, given in rows.items()}
        columns, shared = _sort_options(options, lengths)
        return self._answer(name, Batch(kind, _broadcast(tensors | columns), shared), if_match).result()

    def _ask_made(self, name: str, kind: str, made: MadeProbes, options: dict[str, Any]) -> Result:
        if_match = options.pop("if_match", None)
        lengths: Units = {}
        note_unit(f"the {made.KEY}", made.unit, lengths)
        columns, shared = _sort_options(options, lengths)
        for option in ("min_distance", "max_distance"):
            if option in columns:
                advice = 'for one each, get the probes with mode="probes" and pass those arrays'
                raise ValueError(f"with a Grid or Surfaces, {option} takes one value for all {kind}; {advice}")
        count, counted_version = made.count, None
        if count is None and isinstance(made, Surfaces):
            info = self.describe(name)
            count, counted_version = info["count"] * made.samples - made.first, info["version"]
        elif count is None:
            assert isinstance(made, Grid)
            count = math.prod(made.shape) - made.first
        count = min(max(count, 0), sys.maxsize)  # The engine says what is wrong with a count outside these.
        columns = _broadcast({label: column.reshape(-1) for label, column in columns.items()}, count)
        batch = Batch(kind, columns, shared, made, count)
        answer = self._answer(name, batch, if_match)
        if len(answer.receipts) > 1 and counted_version not in (None, answer.receipts[0].version):
            raise ApiError(412, "stale_version", f"the set {name} changed while its surfaces were being divided")
        return answer.result(made.arrangement(batch.group))


def _sort_options(options: Mapping[str, Any], lengths: Units) -> tuple[Tensors, dict[str, Any]]:
    """Parts the options with a value for each query from those that all share."""
    columns, shared = {}, {}
    for option, value in options.items():
        if value is None:
            continue
        if option == "exclude":
            columns[option] = as_integers(option, bare(option, value))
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


class Progress:
    """A progress bar on a terminal, which is made only once a batch turns out to be long."""

    def __init__(self, batch: Batch, wanted: bool) -> None:
        self._batch = batch
        self._wanted = wanted
        self._bar: tqdm[Any] | None = None

    @property
    def visible(self) -> bool:
        return self._wanted and hasattr(sys.stderr, "isatty") and sys.stderr.isatty()

    def reach(self, done: int) -> None:
        total = len(self._batch)
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif done < total and self.visible:
            from tqdm import tqdm  # Slow to import, and most runs draw no bar.

            unit = f" {self._batch.kind}"
            self._bar = tqdm(total=total, initial=done, unit=unit, unit_scale=True, leave=False, miniters=0)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()


def renumbered(error: ApiError, label: Callable[[int], object]) -> ApiError:
    """Makes the refusal of a part name the row as the caller of the whole knows it: by a number, or else in words."""
    if error.index is None:
        return error
    row = label(error.index)
    detail = error.detail.replace(f"[{error.index}]", f"[{row}]", 1)
    return ApiError(error.status, error.code, detail, error.limit, int(row) if isinstance(row, Integral) else None)
