"""From columns of numbers to spheres, if their values can be right."""

from collections.abc import Callable, Mapping
from typing import cast

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.request import CHANNEL, Request
from raysphere._sets import SphereSet
from raysphere._tensors import Array

Locate = Callable[[int], str]
"""Says where a row came from, such as "line 7"."""

IDS_HINT = "ids=False numbers the rows instead"

_INTEGER_BITS = {"id": 53, "layers": 32}
_LARGEST = np.float64(1e100)


def validity(role: str, values: Array) -> tuple[Array, str]:
    """Which values suit the role, and what completes "must be"."""
    if bits := _INTEGER_BITS.get(role):
        valid = (values >= 0) & (values < float(2**bits)) & (values % 1 == 0 if values.dtype.kind == "f" else True)
        return valid, f"a whole number from 0 to 2^{bits} - 1" + (f"; {IDS_HINT}" if role == "id" else "")
    low = 0 if role == "radius" else -_LARGEST
    return (values >= low) & (values <= _LARGEST) & np.isfinite(values), f"a number from {low:g} to 1e+100"


def check_values(columns: Mapping[str, Array], locate: Locate) -> None:
    for role, values in columns.items():
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            raise FileFormatError(f"the column for {role.removeprefix(CHANNEL)} does not hold one number in each row")
        valid, rule = validity(role, values)
        if not valid.all():
            row = int(valid.argmin())
            raise FileFormatError(f"{locate(row)}: {role.removeprefix(CHANNEL)} is {values[row]}, but must be {rule}")


def assemble(columns: Mapping[str, Array], request: Request, locate: Locate, diameter: bool = False) -> SphereSet:
    """Puts valid columns together, which are keyed by role."""
    spheres = np.empty((len(columns["x"]), 4))
    for index, axis in enumerate("xyz"):
        spheres[:, index] = columns[axis]
    spheres[:, 3] = columns.get("radius", cast(float, request.radius))
    spheres[:, 3] *= (1 if request.radius_factor is None else request.radius_factor) / (2 if diameter else 1)
    ids = columns["id"].astype(np.int64) if "id" in columns else np.arange(len(spheres))
    if repeat := _first_repeat(ids):
        first, second = repeat
        raise FileFormatError(f"{locate(second)} repeats the id {ids[first]} of {locate(first)}; {IDS_HINT}")
    return SphereSet(
        spheres,
        ids=ids,
        layers=columns["layers"].astype(np.uint32) if "layers" in columns else None,
        weights=columns["weight"].astype(np.float64) if "weight" in columns else None,
        channels={name: columns[CHANNEL + name].astype(np.float64) for name in request.channels},
    )


def _first_repeat(ids: Array) -> tuple[int, int] | None:
    """The first row whose id an earlier row has, after that row."""
    if np.all(ids[1:] > ids[:-1]) or np.diff(np.sort(ids)).all():
        return None
    order = np.argsort(ids, kind="stable")
    second = int(order[1:][np.diff(ids[order]) == 0].min())
    return int((ids == ids[second]).argmax()), second
