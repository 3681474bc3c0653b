"""Arrays as users hold them: tables with named columns, masked arrays, and quantities with units."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from raysphere._headings import name_and_unit, roles_of, sized

Rows = ArrayLike | Mapping[str, ArrayLike]
"""An array, or a table: a DataFrame, a record array or a dictionary of columns."""
Units = dict[str, str]
"""The units met so far among values that must share one, each with the argument that had it."""
Columns = list[tuple[str, Any]]

_PLAIN = {float, int, bool, str, type(None), np.ndarray, np.float64, np.float32, np.int64}
_LISTS = {list, tuple}
_NO_UNIT = ("", "dimensionless", "NoUnit()")  # As astropy, unyt and pint, and pynbody spell it.
_NUMBERED = re.compile(r"f?\d+")  # As pandas and NumPy head columns that have no names.
_ARGUMENTS = {"id": "ids", "layers": "layers", "weight": "weights"}


def note_unit(name: str, unit: object, units: Units) -> None:
    """Refuses a second unit. A set has none, so nothing says which of the two it would be right to convert."""
    if unit is not None and str(unit) not in _NO_UNIT:
        units.setdefault(str(unit), name)
        if len(units) > 1:
            found = " but ".join(f"{holder} is in {held}" for held, holder in units.items())
            raise ValueError(f"the units differ: {found}; convert them to one unit, that of the set's spheres")


def bare(name: str, values: Any, units: Units | None = None) -> Any:
    """The numbers alone. Refuses masked ones, and a unit other than that in `units`, which a call's lengths share."""
    if type(values) in _PLAIN:
        return values
    units = {} if units is None else units
    if isinstance(values, list | tuple):
        return np.asarray(values if _holds_plain(values) else [bare(name, item, units) for item in values])
    unit = getattr(values, "units", getattr(values, "unit", None))
    if unit is None and hasattr(getattr(values, "dtype", None), "units"):  # A pandas column of pint's.
        unit, values = values.dtype.units, values.pint
    if unit is not None:
        note_unit(name, unit, units)
        values = getattr(values, "magnitude", values)
    if np.ma.is_masked(values):
        row = np.argwhere(np.atleast_1d(np.ma.getmask(values)))[0, 0]
        raise ValueError(f"{name} has masked values, first in row {row}; leave those rows out, or fill them")
    return np.asarray(values) if isinstance(values, np.ndarray) else values


def _holds_plain(items: Sequence[Any]) -> bool:
    """Looks through nested lists a level at a time, which is far quicker than item by item."""
    while (kinds := set(map(type, items))) and kinds <= _LISTS:
        items = list(chain.from_iterable(items))
    return kinds <= _PLAIN


def named_columns(table: Any) -> Columns | None:
    """A table's headings and columns, or None for anything else."""
    if type(table) in _LISTS or (type(table) is np.ndarray and not table.dtype.names):
        return None
    if names := getattr(getattr(table, "dtype", None), "names", None):
        return [(name, table[name]) for name in names]
    is_row = getattr(getattr(table, "index", None), "inferred_type", None) == "string"  # Of a DataFrame.
    if not (isinstance(table, Mapping) or hasattr(table, "columns") or is_row):
        return None
    if hasattr(table, "items"):  # Only this keeps apart a DataFrame's columns of one name.
        return [(str(heading), column) for heading, column in table.items()]
    return [(str(heading), table[heading]) for heading in getattr(table, "column_names", table.columns)]


def vectors(name: str, values: Any, lengths: Units) -> Any:
    """Origins, ends, points or directions. A table gives its x, y and z, or for directions its dx, dy and dz."""
    units = {} if name == "directions" else lengths
    if (columns := named_columns(values)) is None:
        return bare(name, values, units)
    roles, axes = roles_of([heading for heading, _ in columns]), ["x", "y", "z"]
    if name == "directions" and (len(columns) != 3 or not set(axes) & set(roles)):
        axes = ["dx", "dy", "dz"]
        roles = [own if (own := name_and_unit(heading)[0]) in axes else None for heading, _ in columns]
    if not set(axes) & set(roles):
        roles = [None] * len(columns)
    return np.column_stack(_pick(name, columns, roles, axes, units))


def sphere_columns(spheres: Any, lengths: Units, with_radii: bool = True) -> dict[str, Any]:
    """The rows of x, y, z and perhaps radius, and the ids, layers and weights of a table that has them."""
    if (columns := named_columns(spheres)) is None:
        return {"spheres": bare("spheres", spheres, lengths)}
    headings = [heading for heading, _ in columns]
    if len(columns) > 4 and {"g", "b"} <= {heading.lower() for heading in headings}:  # Then r is red.
        headings = ["" if heading.lower() == "r" else heading for heading in headings]
    roles = roles_of(headings)
    wanted = [*"xyz", "radius"] if with_radii else [*"xyz"]
    picked = _pick("spheres", columns, [role and sized(role) for role in roles], wanted, lengths)
    found = {
        "spheres": np.column_stack([*picked[:3], *(size / 2 if "diameter" in roles else size for size in picked[3:])])
    }
    for role, argument in _ARGUMENTS.items():
        if role in roles:
            (found[argument],) = _pick("spheres", columns, roles, [role], {})
    return found


def _pick(name: str, columns: Columns, roles: Sequence[str | None], wanted: Sequence[str], units: Units) -> list[Any]:
    """A column for each role that is wanted: by name, and the others by position from the columns of unknown name.

    Such a name may stand for a diameter or a temperature, so it never gives the radius.
    """

    def numbers(index: int) -> Any:
        heading, column = columns[index]
        label = f"the column {heading} of {name}"
        note_unit(label, name_and_unit(heading)[1], units)
        return np.atleast_1d(bare(label, column, units))

    listed = ", ".join(heading for heading, _ in columns)
    if repeated := [role for role in wanted if roles.count(role) > 1]:
        raise ValueError(f"several columns of {name} ({listed}) may be the {repeated[0]}; pass a table with one")
    found = {role: numbers(roles.index(role)) for role in wanted if role in roles}
    if missing := [role for role in wanted if role not in found]:
        unknown = [numbers(index) for index, role in enumerate(roles) if role is None]
        unknown = [column for column in unknown if not any(isinstance(cell, str | bytes) for cell in column[:1])]
        spare = [axis for column in unknown for axis in np.atleast_2d(column.T)]  # A field may hold a whole vector.
        if "radius" in missing and not all(_NUMBERED.fullmatch(heading) for heading, _ in columns):
            missing, spare = ["radius"], []
        if len(spare) != len(missing):
            raise ValueError(
                f"no column of {name} ({listed}) is {missing[0]}; name the columns as {', '.join(wanted)},"
                f" or pass an array of the shape [N, {len(wanted)}]"
            )
        found.update(zip(missing, spare, strict=True))
    return [found[role] for role in wanted]
