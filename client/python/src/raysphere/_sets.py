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

Cell = tuple[tuple[float, ...], ...]
"""The three edges by which space repeats. An edge of zeros leaves its direction open."""

_CHANNEL_PREFIX = "channels."


class _CellOfPeriod(tuple[tuple[float, ...], ...]):
    """A cell that only spells out a period, and so follows it through `dataclasses.replace`."""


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
    """The length after which each axis repeats, or 0 for an open axis. None if the cell is tilted."""
    channels: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """[N] values by name."""
    header: dict[str, Any] = field(default_factory=dict)
    """What a snapshot says of itself, such as its redshift and its units."""
    kernel: Profile | None = None
    """The kernel that a snapshot states, as the `profile` of a sum."""
    cell: Cell | None = None
    """The edges by which space repeats, as three rows. Give either this or `period`."""

    def __post_init__(self) -> None:
        if self.cell is None or isinstance(self.cell, _CellOfPeriod):
            edges = np.diag(np.zeros(3) if self.period is None else np.ravel(self.period))
            object.__setattr__(self, "cell", _CellOfPeriod(map(tuple, edges.tolist())) if edges.any() else None)

    def __len__(self) -> int:
        return len(self.spheres)

    def __repr__(self) -> str:
        parts = [f"{len(self):,} spheres"]
        if len(self):
            ranges = zip(("x", "y", "z", "radius"), self.spheres.min(axis=0), self.spheres.max(axis=0), strict=True)
            parts += [f"{name} {low:.4g} to {high:.4g}" for name, low, high in ranges]
        parts += [name for name in ("layers", "weights") if getattr(self, name) is not None]
        named = {"channels": list(self.channels) or None, **_space_of(self), "kernel": self.kernel}
        parts += [f"{name} {value}" for name, value in named.items() if value is not None]
        return f"<SphereSet: {', '.join(parts)}>"


def _space_of(spheres: SphereSet) -> dict[str, Any]:
    """The period or the cell that it was made with."""
    return {"period": spheres.period, "cell": None if isinstance(spheres.cell, _CellOfPeriod) else spheres.cell}


class _Description(TypedDict):
    name: str
    count: int
    version: int
    bounds: list[list[float]] | None
    period: list[float] | None
    cell: list[list[float]] | None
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
        period: The length after which each axis repeats. None if the set is open, or its cell tilted.
        cell: The three edges by which space repeats, or None.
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


def space_options(period: ArrayLike | None, cell: ArrayLike | None, lengths: Units) -> dict[str, Any]:
    """How space repeats, as the parameters of a PUT."""
    edges = bare("cell", cell, lengths)
    if edges is not None and (edges := np.asarray(edges, np.float64)).shape not in ((3, 3), (9,)):
        raise ValueError(
            f"cell must be three edges as the rows of a 3 by 3 array, not of the shape {list(edges.shape)}"
        )
    return {"period": bare("period", period, lengths), "cell": edges}


def set_columns(
    spheres: SphereSet | Rows | None,
    ids: ArrayLike | None,
    layers: ArrayLike | None,
    weights: ArrayLike | None,
    channels: Channels | None,
    *,
    period: ArrayLike | None = None,
    cell: ArrayLike | None = None,
    radius: ArrayLike | None = None,
    neighbours: int | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The columns that a write was given, under their tensors' names, and a PUT's options. Lazy arrays stay lazy.

    A SphereSet or a table supplies what the other arguments leave out. With `neighbours`, `spheres` may be [N, 3].
    """
    if isinstance(spheres, str | PathLike):
        raise TypeError(f"spheres is a path, so read the file first: pass raysphere.read_spheres({str(spheres)!r})")
    if radius is not None and neighbours is not None:
        raise ValueError("neighbours gives the radii, so it does not go with radius")
    lengths: Units = {}
    space = {"period": period, "cell": cell}
    if isinstance(spheres, SphereSet):
        own = {name: getattr(spheres, name) for name in ("spheres", "ids", "layers", "weights")}
        own |= _channel_columns(spheres.channels, None)
        space = _space_of(spheres) if period is None and cell is None else space
    else:
        own = sphere_columns(spheres, lengths, with_radii=radius is None and neighbours is None)
    if radius is not None:
        own["spheres"] = _with_radii(own["spheres"], bare("radius", radius, lengths))
    given = {"ids": ids, "layers": layers, "weights": weights, **_channel_columns(channels, spheres)}
    columns = {name: bare(name, value) for name, value in (*own.items(), *given.items()) if value is not None}
    return columns, space_options(space["period"], space["cell"], lengths) | {"neighbours": neighbours}


def _with_radii(spheres: Any, radius: Any) -> Any:
    is_lazy = hasattr(spheres, "dask")
    centres = (spheres if is_lazy else _centres_or_spheres(spheres))[:, :3].astype(np.float64)
    if np.shape(radius) not in ((), centres.shape[:1]):
        raise ValueError(f"radius must be one number, or one for each of the {len(centres)} centres")
    radii = np.zeros_like(centres[:, 0]) + (radius if hasattr(radius, "dask") else np.asarray(radius, np.float64))
    return np.concatenate([centres, radii[:, np.newaxis]], axis=1)


def _centres_or_spheres(column: ArrayLike) -> Array:
    rows = as_reals(column)
    return as_rows("spheres", rows, 4 if rows.shape[-1:] == (4,) else 3)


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


def sphere_tensors(needs_radii: bool = True, /, **columns: ArrayLike) -> Tensors:
    """The tensors of a write, from its columns."""
    return {name: _tensor(name, bare(name, column), needs_radii) for name, column in columns.items()}


def _tensor(name: str, column: ArrayLike, needs_radii: bool) -> Array:
    if name == "spheres":
        rows = as_reals(column)
        if needs_radii and rows.shape[1:] == (3,):
            raise ValueError(
                f"spheres must have the shape [N, 4], not {list(rows.shape)}; put takes bare centres with radius= or"
                " neighbours="
            )
        return as_rows(name, rows, 4) if needs_radii else _centres_or_spheres(rows)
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
