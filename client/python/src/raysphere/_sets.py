"""Sphere sets as plain data."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from raysphere._tensors import Tensors, as_integers, as_reals, as_rows


@dataclass(frozen=True, eq=False)
class SphereSet:
    """Spheres from a file or from a daemon, ready for `Client.put`. What the source does not give is None."""

    spheres: NDArray[np.float64]
    """[N, 4]: x, y, z and radius."""
    ids: NDArray[np.int64]
    layers: NDArray[np.integer] | None = None
    weights: NDArray[np.float64] | None = None
    period: tuple[float, ...] | None = None
    """The length after which each axis repeats, or 0 for an open axis."""
    channels: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """[N] values by name."""

    def __len__(self) -> int:
        return len(self.spheres)


class _Description(TypedDict):
    name: str
    count: int
    version: int
    bounds: list[list[float]] | None
    period: list[float] | None
    durable: bool
    resident: bool
    device_bytes: int


class SetInfo(_Description, total=False):
    """A set as the daemon describes it. Writes add `timing_ms`, and tables `skipped_lines`."""

    timing_ms: dict[str, float]
    skipped_lines: int


def set_columns(
    spheres: SphereSet | ArrayLike,
    ids: ArrayLike | None,
    layers: ArrayLike | None,
    weights: ArrayLike | None,
    period: ArrayLike | None,
) -> tuple[dict[str, Any], ArrayLike | None]:
    """The columns that a put was given, and its period. A SphereSet supplies what the other arguments leave out."""
    own = vars(spheres) if isinstance(spheres, SphereSet) else {"spheres": spheres}
    given = {"ids": ids, "layers": layers, "weights": weights, "period": period}
    columns = {name: value for name, value in (*own.items(), *given.items()) if value is not None}
    columns.pop("channels", None)
    return columns, columns.pop("period", None)


def sphere_tensors(
    spheres: ArrayLike, ids: ArrayLike | None = None, layers: ArrayLike | None = None, weights: ArrayLike | None = None
) -> Tensors:
    """The tensors of a write."""
    tensors = {"spheres": as_rows("spheres", spheres, 4)}
    if ids is not None:
        tensors["ids"] = as_integers("ids", ids)
    if layers is not None:
        tensors["layers"] = as_integers("layers", layers)
    if weights is not None:
        tensors["weights"] = as_reals(weights).reshape(-1)
    return tensors
