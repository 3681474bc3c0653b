"""XYZ and extended XYZ."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import find_columns
from raysphere._readers.request import Request, part_endings
from raysphere._readers.rows import RowReader
from raysphere._readers.text import (
    OPEN_HINT,
    Line,
    choose_frame,
    frame_rows,
    parse_number,
    read_lines,
    refuse_cut_number,
    with_cell,
)
from raysphere._sets import SphereSet

_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_KEY_AND_VALUE = re.compile(
    rf"""(?<![\w-])["']?([\w-]+)["']?\s*=\s*({_QUOTED}|\[\s*\[.*?\]\s*\]|\[.*?\]|\{{.*?\}}|\S+)"""
)
_WORD = re.compile(r"""[^\s"',\[\]{}]+""")
_PROPERTY = re.compile(r"([^:]+):[SRIL]:(\d{1,4}):?", re.IGNORECASE)
_RENAMED = {"pos": ["x", "y", "z"], "positions": ["x", "y", "z"], "z": ["atomic number"]}
_PLAIN = ("element", "x", "y", "z")


def read_xyz(path: Path, request: Request) -> SphereSet:
    (start, count, comment, lines), advice = choose_frame(_frames(read_lines(path)), request.frame)
    rows = frame_rows(lines, count, start, advice)
    keys = {key.lower(): _WORD.findall(value) for key, value in _KEY_AND_VALUE.findall(comment)}
    headings = _headings("".join(keys.get("properties", "")), request)
    if not headings and not request.positions and lines:
        _check_plain(lines, request)
    columns = find_columns(headings or _PLAIN, request, f"line {start + 1}")
    if columns.last_is_read(request):
        refuse_cut_number(lines, advice)
    spheres = RowReader(columns, request).spheres(rows)
    return spheres if request.period else _with_lattice(spheres, keys, start + 1)


def _frames(lines: Iterator[Line]) -> Iterator[tuple[int, int, str, list[Line]]]:
    """Each frame's first line number, count of atoms, comment and rows."""
    filled = (line for line in lines if line[1].strip())
    for number, text in filled:
        if not text.strip().isdecimal():
            raise FileFormatError(f"line {number} should begin a frame with its number of atoms")
        _, comment = next(lines, (0, ""))
        yield number, int(text), comment, list(islice(filled, int(text)))


def _headings(properties: str, request: Request) -> list[str]:
    """Also splits each channel that is a vector."""
    headings: list[str] = []
    for name, width in _PROPERTY.findall(properties):
        parts = [name] if width == "1" else [name + ending for ending in part_endings(int(width))]
        headings += _RENAMED.get(name.lower(), parts)
        for channel, heading in request.channels.items():
            if width != "1" and heading.lower() == name.lower():
                request.split_channel(channel, int(width))
    return headings


def _check_plain(lines: Sequence[Line], request: Request) -> None:
    """Rows of x, y, z and radius have four fields too. An element or a type is a word or a whole number."""
    if len(lines[0][1].split()) != len(_PLAIN):
        raise FileFormatError(
            f"line {lines[0][0] - 1} has no Properties, and the rows are not just an element, x, y and z;"
            " name all the columns with columns='element,x,y,z,r' or the like"
        )
    remedy = "if the rows are x, y, z and radius, pass columns='x,y,z,r'"
    for number, text in lines:
        first = text.split(None, 1)[0]
        if not first[0].isalpha() and not first.isdecimal() and parse_number(first) is not None:
            raise FileFormatError(f"line {number} does not begin with an element; {remedy}")
    if not isinstance(request.radius, Mapping) and all(re.match(r"\s*\d+\s+-?\d+\s", text) for _, text in lines):
        if request.radius is None:
            raise FileFormatError(f"has no radii, so pass radius=; but {remedy}")
        raise FileFormatError(f"line {lines[0][0]} may begin with a type: then pass columns='type,x,y,z'; {remedy}")


def _with_lattice(spheres: SphereSet, keys: Mapping[str, list[str]], line: int) -> SphereSet:
    """A plain comment may speak of a lattice too, but not with several numbers."""
    lattice = [parse_number(word) for word in keys.get("lattice", [])]
    if len(lattice) < 2 or lattice[0] is None:
        return spheres
    periodic = [flag[0] in "Tt1" for flag in keys.get("pbc", "T")]
    periodic *= 3 if len(periodic) == 1 else 1
    if len(lattice) != 9 or None in lattice or len(periodic) != 3:
        raise FileFormatError(
            f"line {line}: Lattice must have nine numbers, and pbc three flags;"
            f" give period= as three lengths, or {OPEN_HINT}"
        )
    return with_cell(spheres, np.array(lattice).reshape(3, 3), periodic, line)
