"""The calls `rays` and `points`, which one daemon and a cluster of them share."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from raysphere._errors import ApiError
from raysphere._results import Answer, Hits, Values
from raysphere._tensors import Array, Tensors, as_integers, as_reals, as_rows

if TYPE_CHECKING:
    from typing_extensions import Unpack


class PointOptions(TypedDict, total=False):
    limit: int | None
    method: Literal["auto", "flat", "tree"] | None
    radius: float | None
    layers: int | None
    exclude: ArrayLike | None
    fields: str | Sequence[str] | None
    profile: Literal["uniform", "cubic_spline", "wendland_c2"] | None
    dtype: Literal["f32", "f64"] | None
    if_match: int | None


class RayOptions(PointOptions, total=False):
    ends: ArrayLike | None
    min_distance: ArrayLike | None
    max_distance: ArrayLike | None
    inside: Literal["hit", "skip"] | None


@dataclass(frozen=True)
class Batch:
    """Rays or points: tensors with a row for each, and the options that they share."""

    kind: str
    tensors: Tensors
    options: dict[str, Any]

    def __len__(self) -> int:
        return len(next(iter(self.tensors.values())))

    def take(self, rows: slice | Array) -> Batch:
        return replace(self, tensors={name: tensor[rows] for name, tensor in self.tensors.items()})


class Queries(ABC):
    @abstractmethod
    def _answer(self, name: str, batch: Batch, if_match: int | None) -> Answer: ...

    @overload
    def rays(
        self,
        name: str,
        origins: ArrayLike,
        directions: ArrayLike | None = None,
        *,
        mode: Literal["hits", "intervals"] = "hits",
        **options: Unpack[RayOptions],
    ) -> Hits: ...

    @overload
    def rays(
        self,
        name: str,
        origins: ArrayLike,
        directions: ArrayLike | None = None,
        *,
        mode: Literal["count", "any", "sum", "covered"],
        **options: Unpack[RayOptions],
    ) -> Values: ...

    def rays(
        self, name: str, origins: ArrayLike, directions: ArrayLike | None = None, *, mode: str = "hits", **options: Any
    ) -> Hits | Values:
        """Traces rays from `origins` along `directions`, or to `ends`: each [N, 3], or one row for all.

        The options are the daemon's, and None leaves one out. `min_distance`, `max_distance` and `exclude` take one
        value or N. `if_match` is the version that the set must have.
        """
        ends = options.pop("ends", None)
        if (directions is None) == (ends is None):
            raise TypeError("give either directions or ends")
        vectors = {"directions": directions} if directions is not None else {"ends": ends}
        return self._ask(name, "rays", {"origins": origins, **vectors}, {"mode": mode, **options})

    @overload
    def points(
        self, name: str, points: ArrayLike, *, mode: Literal["hits"] = "hits", **options: Unpack[PointOptions]
    ) -> Hits: ...

    @overload
    def points(
        self, name: str, points: ArrayLike, *, mode: Literal["count", "any", "sum"], **options: Unpack[PointOptions]
    ) -> Values: ...

    def points(self, name: str, points: ArrayLike, *, mode: str = "hits", **options: Any) -> Hits | Values:
        """Finds the spheres that contain each of `points`, [N, 3]. The options are as for `rays`."""
        return self._ask(name, "points", {"points": points}, {"mode": mode, **options})

    def _ask(self, name: str, kind: str, vectors: Mapping[str, ArrayLike], options: dict[str, Any]) -> Hits | Values:
        options = {option: value for option, value in options.items() if value is not None}
        if_match = options.pop("if_match", None)
        tensors = {label: as_rows(label, rows, 3) for label, rows in vectors.items()}
        if "exclude" in options:
            tensors["exclude"] = as_integers("exclude", options.pop("exclude"))
        for option in ("min_distance", "max_distance"):
            if np.ndim(options.get(option, 0)):
                tensors[option] = as_reals(options.pop(option))
        if options.get("max_distance") == np.inf:
            del options["max_distance"]
        return self._answer(name, Batch(kind, _broadcast(tensors), options), if_match).result()


def _broadcast(tensors: Tensors) -> Tensors:
    """Repeats each tensor of one row to the length of the others."""
    lengths = {name: len(tensor) for name, tensor in tensors.items() if len(tensor) != 1}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"lengths differ: {', '.join(f'{length} {name}' for name, length in lengths.items())}")
    count = max(lengths.values(), default=1)
    return {
        name: tensor if len(tensor) == count else np.broadcast_to(tensor, (count, *tensor.shape[1:]))
        for name, tensor in tensors.items()
    }


class Progress:
    """A progress bar that is made only once a batch turns out to need a second request."""

    def __init__(self, batch: Batch, wanted: bool) -> None:
        self._batch = batch
        self._wanted = wanted
        self._bar: tqdm[Any] | None = None

    def reach(self, done: int) -> None:
        total = len(self._batch)
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._wanted and done < total:
            unit = f" {self._batch.kind}"
            self._bar = tqdm(total=total, initial=done, unit=unit, unit_scale=True, leave=False, disable=None)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()


def renumbered(error: ApiError, label: Callable[[int], object]) -> ApiError:
    """Makes the refusal of a part, such as `origins[3] ...`, name the row as the caller of the whole knows it."""
    detail = re.sub(r"(?<=[a-z]\[)\d+", lambda row: str(label(int(row[0]))), error.detail)
    return ApiError(error.status, error.code, detail)
