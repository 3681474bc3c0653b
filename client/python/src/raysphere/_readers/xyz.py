"""XYZ and extended XYZ."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import Radius, spheres_from_rows
from raysphere._readers.text import Line, choose_frame, frame_rows, period_of, read_lines
from raysphere._sets import SphereSet

_KEY_AND_VALUE = re.compile(r'(\w+)\s*=\s*("[^"]*"|\[\[.*?\]\]|\[.*?\]|\{.*?\}|\S+)')
_WORD = re.compile(r'[^\s",\[\]{}]+')
_PROPERTY = re.compile(r"([^:]+):[SRIL]:(\d+):?", re.IGNORECASE)
_RENAMED = {"pos": ["x", "y", "z"], "z": ["atomic number"], "radii": ["radius"]}


def read_xyz(path: Path, columns: Sequence[str] | None = None, radius: Radius = None, frame: int = -1) -> SphereSet:
    start, count, comment, lines = choose_frame(_frames(read_lines(path)), frame)
    keys = {key.lower(): _WORD.findall(value) for key, value in _KEY_AND_VALUE.findall(comment)}
    if not columns and "properties" not in keys and lines and len(lines[0][1].split()) != 4:
        raise FileFormatError(
            f"line {start + 1} has no Properties, and the rows are not just an element, x, y and z;"
            " name all the columns with columns=, such as 'element,x,y,z,r'"
        )
    headings = columns or _headings("".join(keys.get("properties", ["species:S:1:pos:R:3"])))
    spheres = spheres_from_rows(frame_rows(lines, count, start), headings, radius)
    if "lattice" not in keys:
        return spheres
    periodic = [flag[0] in "Tt1" for flag in keys.get("pbc", "TTT")]
    if len(keys["lattice"]) != 9 or len(periodic) != 3:
        raise FileFormatError(f"line {start + 1}: Lattice must have nine numbers, and pbc three flags")
    return replace(spheres, period=period_of(np.array(keys["lattice"], float).reshape(3, 3), periodic))


def _frames(lines: Iterator[Line]) -> Iterator[tuple[int, int, str, list[Line]]]:
    """Each frame's first line number, count of atoms, comment and rows."""
    filled = (line for line in lines if line[1].strip())
    for number, text in filled:
        if not text.strip().isdecimal():
            raise FileFormatError(f"line {number} should begin a frame with its number of atoms")
        _, comment = next(lines, (0, ""))
        yield number, int(text), comment, list(islice(filled, int(text)))


def _headings(properties: str) -> list[str]:
    headings: list[str] = []
    for name, width in _PROPERTY.findall(properties):
        headings += _RENAMED.get(name.lower(), [name] if width == "1" else ["_"] * int(width))
    return headings
