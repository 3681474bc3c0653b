"""Files that hold a bare array: NumPy's .npy, and xyzd."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import Radius, find_layout, spheres_from_columns, spheres_from_rows
from raysphere._readers.table import split_table
from raysphere._readers.text import open_bytes, read_lines
from raysphere._sets import SphereSet
from raysphere._tensors import Array

_XYZD = ("x", "y", "z", "diameter")


def read_npy(path: Path, columns: Sequence[str] | None = None, radius: Radius = None) -> SphereSet:
    """Takes [N, 4], [N, 3] with a radius, an array with named fields, or any [N, M] with columns."""
    with open_bytes(path) as file:
        array = np.load(file, allow_pickle=False)
    if array.ndim != (1 if array.dtype.names else 2):
        raise FileFormatError(f"has the shape {list(array.shape)}, not [N, 4]")
    data = [array[name] for name in array.dtype.names] if array.dtype.names else list(array.T)
    headings = columns or array.dtype.names or ("xyzr" if radius is None or len(data) == 4 else "xyz")
    if len(headings) != len(data):
        raise FileFormatError(f"has {len(data)} columns; name them all with columns=, such as 'id,x,y,z,r'")
    return _from_arrays(data, headings, radius)


def read_xyzd(path: Path) -> SphereSet:
    """Little-endian doubles x, y, z and diameter, as PackingGeneration writes them, or the same as text."""
    with open_bytes(path) as file:
        content = file.read()
    if content.isascii() and b"\0" not in content:
        table = split_table(read_lines(path), None)
        return spheres_from_rows(table.rows, table.headings or _XYZD, None)
    if len(content) % 32:
        raise FileFormatError(f"has {len(content)} bytes, but each sphere takes 32: four doubles")
    return _from_arrays(list(np.frombuffer(content, "<f8").reshape(-1, 4).T), _XYZD, None)


def _from_arrays(data: Sequence[Array], headings: Sequence[str], radius: Radius) -> SphereSet:
    if isinstance(radius, Mapping):
        raise FileFormatError("a radius for each type applies to text files only")
    columns = {role: data[index].astype(np.float64) for role, index in find_layout(headings, radius).items()}
    return spheres_from_columns(columns, radius, lambda row: f"row {row}")
