"""From named columns to spheres: which column means what, and whether its values can be right."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.text import Row, parse_columns
from raysphere._sets import SphereSet
from raysphere._tensors import Array

Radius = float | str | Mapping[Any, float] | None
"""One radius for all, the name of a column, or a radius for each element or type."""

_ROLES = {
    **{role: role for role in ("x", "y", "z", "radius", "diameter", "id", "layers", "weight")},
    "r": "radius",
    "diam": "diameter",
    "ids": "id",
    "weights": "weight",
}
_HALO_ROLES = {"xc": "x", "yc": "y", "zc": "z", "rvir": "radius"}  # As AHF names them.
_TYPE_NAMES = ("element", "species", "type")
_ANNOTATED_NAME = re.compile(r"(.+?)\s*[(\[](.*)[)\]]")  # Such as "x [mm]" or "Xc(6)".
_INTEGER_BITS = {"id": 53, "layers": 32}


def split_names(names: str | Sequence[str] | None) -> list[str] | None:
    if names is None:
        return None
    return names.replace(",", " ").split() if isinstance(names, str) else list(names)


def name_and_unit(heading: str) -> tuple[str, str]:
    heading = heading.strip().lower()
    if match := _ANNOTATED_NAME.fullmatch(heading):
        return match[1], "" if match[2].isdigit() else match[2]
    return heading, ""


def roles_of(headings: Sequence[str]) -> list[str | None]:
    names = [name_and_unit(heading)[0] for heading in headings]
    known = _ROLES | _HALO_ROLES if "xc" in names and "x" not in names else _ROLES
    return [known.get(name) for name in names]


def find_layout(headings: Sequence[str], radius: Radius) -> dict[str, int]:
    """The column that plays each role."""
    roles = roles_of(headings)
    if radius is not None:
        roles = [None if role in ("radius", "diameter") else role for role in roles]
    if isinstance(radius, str):
        roles[_index_of(radius, headings)] = "radius"
    layout = {role: index for index, role in enumerate(roles) if role}
    listed = ", ".join(heading.strip() for heading in headings)
    sizes = [index for index, role in enumerate(roles) if role in ("radius", "diameter")]
    if missing := [axis for axis in "xyz" if axis not in layout]:
        raise FileFormatError(f"none of the columns ({listed}) is {missing[0]}; name them all with columns=")
    if len(sizes) > 1:
        raise FileFormatError(f"several of the columns ({listed}) may give the radius; choose one with radius='NAME'")
    if not sizes and radius is None:
        raise FileFormatError(
            f"none of the columns ({listed}) is a radius or diameter; pass radius=,"
            " as a number, a column's name, or a number for each element or type"
        )
    if repeated := [role for role in layout if roles.count(role) > 1]:
        raise FileFormatError(f"several of the columns ({listed}) are {repeated[0]}; name them all with columns=")
    units = {name_and_unit(headings[index])[1] for index in (*(layout[axis] for axis in "xyz"), *sizes)} - {""}
    if len(units) > 1:
        raise FileFormatError(f"the lengths have different units ({', '.join(sorted(units))}); convert them to one")
    return layout


def _index_of(name: str, headings: Sequence[str]) -> int:
    for index, heading in enumerate(headings):
        if name.lower() in (heading.strip().lower(), name_and_unit(heading)[0]):
            return index
    raise FileFormatError(f"radius={name!r} is none of the columns ({', '.join(headings)})")


def spheres_from_rows(rows: Iterable[Row], headings: Sequence[str], radius: Radius) -> SphereSet:
    if isinstance(radius, Mapping):
        rows, headings, radius = _with_radii(rows, headings, radius), ["radius by type", *headings], "radius by type"
    layout = find_layout(headings, radius)
    values, lines = parse_columns(rows, headings, list(layout.values()))
    return spheres_from_columns(dict(zip(layout, values.T, strict=True)), radius, lambda row: f"line {lines[row]}")


def _with_radii(rows: Iterable[Row], headings: Sequence[str], radii: Mapping[Any, float]) -> Iterator[Row]:
    """Puts before each row the radius of its element or type."""
    names = [name_and_unit(heading)[0] for heading in headings]
    indices = [names.index(name) for name in _TYPE_NAMES if name in names]
    if not indices:
        raise FileFormatError(f"a radius for each type needs a column named {' or '.join(_TYPE_NAMES)}")
    texts = {str(label): repr(float(radius)) for label, radius in radii.items()}
    for line, fields in rows:
        labels = [fields[index].strip() for index in indices if index < len(fields)]
        if not (found := [texts[label] for label in labels if label in texts]):
            raise FileFormatError(f"line {line}: radius= has no entry for {' or '.join(labels) or 'this row'}")
        yield line, [found[0], *fields]


def spheres_from_columns(columns: Mapping[str, Array], radius: Radius, locate: Callable[[int], str]) -> SphereSet:
    """Checks the columns, which are keyed by role, and puts them together. `locate` says where a row came from."""
    for role, column in columns.items():
        valid, rule = _validity(role, column)
        if not valid.all():
            row = int(valid.argmin())
            raise FileFormatError(f"{locate(row)}: {role} is {column[row]}, but must be {rule}")
    spheres = np.empty((len(columns["x"]), 4))
    for index, axis in enumerate("xyz"):
        spheres[:, index] = columns[axis]
    spheres[:, 3] = columns["diameter"] / 2 if "diameter" in columns else columns.get("radius", cast(float, radius))
    return SphereSet(
        spheres,
        ids=columns["id"].astype(np.int64) if "id" in columns else np.arange(len(spheres)),
        layers=columns["layers"].astype(np.uint32) if "layers" in columns else None,
        weights=columns["weight"].astype(np.float64) if "weight" in columns else None,
    )


def _validity(role: str, column: Array) -> tuple[Array, str]:
    if bits := _INTEGER_BITS.get(role):
        valid = (column >= 0) & (column < 2**bits) & (column == np.floor(column))
        return valid, f"a whole number from 0 to 2^{bits} - 1"
    if role in ("radius", "diameter"):
        return np.isfinite(column) & (column >= 0), "finite and not negative"
    return np.isfinite(column), "finite"
