"""Sphere sets as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from raysphere._arrays import Rows, Units, bare, named_columns, sphere_columns
from raysphere._options import Profile
from raysphere._tensors import Array, Tensors, as_integers, as_reals, as_rows

Channels = Mapping[str, ArrayLike] | Sequence[str]
"""Arrays by name, or the names of columns in the table that holds the spheres."""

_CHANNEL_PREFIX = "channels."


@dataclass(frozen=True, eq=False, repr=False)
class SphereSet:
    """Spheres from a file or from a daemon, ready for `Client.put`. What the source does not give is None."""

    spheres: NDArray[np.float64]
    """[N, 4]: x, y, z and radius."""
    ids: NDArray[np.int64]
    """[N] whole numbers, by which hits name the spheres."""
    layers: NDArray[np.integer] | None = None
    """[N] bit masks, by which queries choose spheres."""
    weights: NDArray[np.float64] | None = None
    """[N] values that sums add up, such as masses."""
    period: tuple[float, ...] | None = None
    """The length after which each axis repeats, or 0 for an open axis."""
    channels: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """[N] values by name."""
    header: dict[str, Any] = field(default_factory=dict)
    """What a snapshot says of itself, such as its redshift and its units."""
    kernel: Profile | None = None
    """The kernel that a snapshot states, as the `profile` of a sum."""

    def __len__(self) -> int:
        return len(self.spheres)

    def __repr__(self) -> str:
        parts = [f"{len(self):,} spheres"]
        if len(self):
            ranges = zip(("x", "y", "z", "radius"), self.spheres.min(axis=0), self.spheres.max(axis=0), strict=True)
            parts += [f"{name} {low:.4g} to {high:.4g}" for name, low, high in ranges]
        parts += [name for name in ("layers", "weights") if getattr(self, name) is not None]
        named = {"channels": list(self.channels), "period": self.period, "kernel": self.kernel}
        return f"<SphereSet: {', '.join([*parts, *(f'{name} {value}' for name, value in named.items() if value)])}>"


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
    """A dictionary that describes a set.

    Attributes:
        name: Its name.
        count: The number of its spheres.
        version: Rises with each write. Calls take it as `if_match`.
        bounds: The low and the high corner, radii included. None if the set is empty or not resident.
        period: The length after which each axis repeats, or None.
        channels: The names of its channels, sorted.
        durable: False if it lives in memory only.
        resident: Whether it is on the device.
        device_bytes: The room that it takes there.
        timing_ms: After a write, where the time went.
        skipped_lines: After `put_table`, the lines of title that stood above the table.
    """

    channels: list[str]
    timing_ms: dict[str, float]
    skipped_lines: int


def set_columns(
    spheres: SphereSet | Rows | None,
    ids: ArrayLike | None,
    layers: ArrayLike | None,
    weights: ArrayLike | None,
    period: ArrayLike | None,
    channels: Channels | None = None,
) -> tuple[dict[str, Any], ArrayLike | None]:
    """The columns that a write was given, under their tensors' names, and its period. Lazy arrays stay lazy.

    A SphereSet or a table supplies what the other arguments leave out.
    """
    if isinstance(spheres, str | PathLike):
        raise TypeError(f"spheres is a path, so read the file first: pass raysphere.read_spheres({str(spheres)!r})")
    lengths: Units = {}
    if isinstance(spheres, SphereSet):
        own = {name: getattr(spheres, name) for name in ("spheres", "ids", "layers", "weights", "period")}
        own |= _channel_columns(spheres.channels, None)
    else:
        own = sphere_columns(spheres, lengths)
    given = {"ids": ids, "layers": layers, "weights": weights, "period": period, **_channel_columns(channels, spheres)}
    columns = {name: value for name, value in (*own.items(), *given.items()) if value is not None}
    period = bare("period", columns.pop("period", None), lengths)
    return {name: bare(name, column) for name, column in columns.items()}, period


def _channel_columns(channels: Channels | None, spheres: object) -> dict[str, Any]:
    if channels is None:
        return {}
    if (columns := named_columns(channels)) is None:
        names = channels.split(",") if isinstance(channels, str) else channels
        offered = dict(named_columns(spheres) or ())
        if not all(isinstance(name, str) and name in offered for name in names):
            raise ValueError("channels must map names to arrays, or list columns of the table that holds the spheres")
        columns = [(name, offered[name]) for name in names]
    return {_CHANNEL_PREFIX + name: values for name, values in columns}


def sphere_tensors(**columns: ArrayLike) -> Tensors:
    """The tensors of a write, from its columns."""
    return {name: _tensor(name, bare(name, column)) for name, column in columns.items()}


def _tensor(name: str, column: ArrayLike) -> Array:
    if name == "spheres":
        return as_rows(name, column, 4)
    if name in ("ids", "layers", "delete"):
        return as_integers(name, column)
    return as_reals(column).reshape(-1)


def channels_of(tensors: Tensors) -> Tensors:
    """The channels among a set's tensors, by their own names."""
    return {
        name.removeprefix(_CHANNEL_PREFIX): tensor
        for name, tensor in tensors.items()
        if name.startswith(_CHANNEL_PREFIX)
    }
