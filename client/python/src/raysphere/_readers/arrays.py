"""Files that hold a bare array: NumPy's .npy, and xyzd."""

from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import POSITIONS_HINT, find_columns
from raysphere._readers.foreign import refuse_utf16
from raysphere._readers.request import Request
from raysphere._readers.table import load_text, spheres_of_table
from raysphere._readers.text import open_bytes
from raysphere._readers.values import assemble, check_values
from raysphere._sets import SphereSet
from raysphere._tensors import Array

_XYZD = ("x", "y", "z", "diameter")


def read_npy(path: Path, request: Request) -> SphereSet:
    """Takes [N, 4], [N, 3] with a radius, an array with named fields, or any [N, M] with columns."""
    with open_bytes(path) as file:
        array = np.load(file, allow_pickle=False)
    return _spheres(array, request, "xyz" if request.radius is not None and array.shape[1:] == (3,) else "xyzr")


def read_xyzd(path: Path, request: Request) -> SphereSet:
    """Little-endian doubles x, y, z and diameter, as PackingGeneration writes them, or the same as text."""
    with open_bytes(path) as file:
        content = file.read()
    if content.removeprefix(BOM_UTF8).isascii() and b"\0" not in content:
        return spheres_of_table(load_text(path), request, _XYZD)
    refuse_utf16(content)
    if len(content) % 32:
        raise FileFormatError(f"has {len(content)} bytes, but each sphere takes 32: four doubles")
    return _spheres(np.frombuffer(content, "<f8").reshape(-1, 4), request, _XYZD)


def npy_columns(array: Array, request: Request, unnamed: Sequence[str]) -> tuple[dict[str, Array], bool]:
    """The array's columns by role, and whether that for the radius holds diameters."""
    if array.ndim != (1 if array.dtype.names else 2):
        raise FileFormatError(f"has the shape {list(array.shape)}, not [N, {len(unnamed)}]")
    data = [array[name] for name in array.dtype.names] if array.dtype.names else list(array.T)
    headings = array.dtype.names or unnamed
    if len(request.positions or headings) != len(data):
        raise FileFormatError(f"has {len(data)} columns; {POSITIONS_HINT}")
    picks = find_columns(headings, request, "the array").picks
    columns = {role: data[pick.index] for role, pick in picks.items()}
    check_values(columns, _locate)
    return columns, "radius" in picks and picks["radius"].diameter


def _spheres(array: Array, request: Request, unnamed: Sequence[str]) -> SphereSet:
    if isinstance(request.radius, Mapping):
        raise FileFormatError("a radius for each type applies to text files only")
    columns, diameter = npy_columns(array, request, unnamed)
    return assemble(columns, request, _locate, diameter)


def _locate(row: int) -> str:
    return f"row {row}"
