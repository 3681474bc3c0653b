"""Text dumps of LAMMPS and LIGGGHTS."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import Columns, find_columns
from raysphere._readers.request import Request
from raysphere._readers.rows import RowReader
from raysphere._readers.text import Line, choose_frame, frame_rows, quote, read_lines, refuse_cut_number, with_cell
from raysphere._sets import SphereSet
from raysphere._tensors import Array

_TITLES = ("NUMBER OF ATOMS", "BOX BOUNDS", "ATOMS")
_COORDINATE_ENDINGS = ("", "u", "s", "su")  # Plain, unwrapped, scaled, and both.


@dataclass
class _Item:
    """A line `ITEM: TITLE words` and the lines below it."""

    line: int
    words: list[str]
    body: list[Line] = field(default_factory=list)

    def numbers(self, *shapes: tuple[int, int]) -> Array:
        try:
            values = np.array([text.split() for _, text in self.body], float)
        except ValueError:
            values = np.empty(0)
        if values.shape not in shapes:
            raise FileFormatError(f"the item on line {self.line} is not followed by the numbers that it should have")
        return values


def read_dump(path: Path, request: Request) -> SphereSet:
    items, advice = choose_frame(_frames(read_lines(path)), request.frame)
    if missing := [title for title in _TITLES if title not in items]:
        raise FileFormatError(f"frame {request.frame} has no ITEM: {missing[0]}{advice}")
    count, box, atoms = (items[title] for title in _TITLES)
    rows = frame_rows(atoms.body, int(count.numbers((1, 1)).item()), count.line, advice)
    columns = _find_columns(atoms, request)
    if columns.last_is_read(request):
        refuse_cut_number(atoms.body, advice, always=True)
    spheres = RowReader(columns, request).spheres(rows)
    periodic = _periodic_axes(box)
    origin, cell = _cell(box)
    scaled = np.array([_is_scaled(columns, atoms.words, axis) for axis in "xyz"])
    if scaled.any():
        if not scaled.all() and np.any(cell != np.diag(cell.diagonal())):
            raise FileFormatError(f"line {atoms.line}: in a tilted box, all coordinates or none must be scaled")
        np.copyto(spheres.spheres[:, :3], origin + spheres.spheres[:, :3] @ cell, where=scaled)
    return spheres if request.period else with_cell(spheres, cell, periodic, box.line)


def _frames(lines: Iterable[Line]) -> Iterator[dict[str, _Item]]:
    items: dict[str, _Item] = {}
    body: list[Line] = []
    for line in lines:
        number, text = line
        if text.startswith("ITEM:"):
            if "ATOMS" in items:
                yield items
                items = {}
            heading = " ".join(text.split()[1:])
            title = next((title for title in _TITLES if heading.startswith(title)), heading)
            items[title] = _Item(number, heading.removeprefix(title).split())
            body = items[title].body
        elif text.lstrip()[:1] not in ("", "#"):
            body.append(line)
    if items:
        yield items


def _find_columns(atoms: _Item, request: Request) -> Columns:
    """Takes coordinates of one kind if the dump has all three, and otherwise each axis' plainest."""
    names = {name.lower() for name in request.positions or atoms.words}
    whole = [ending for ending in _COORDINATE_ENDINGS if all(axis + ending in names for axis in "xyz")]
    usual = {
        axis: axis + ending
        for ending in (whole or _COORDINATE_ENDINGS)[::-1]
        for axis in "xyz"
        if axis + ending in names
    }
    if "radius" in names and "radius" not in request.unwanted:
        usual["radius"] = "radius"  # Even beside a diameter, which says the same.
    return find_columns(atoms.words, replace(request, headings=usual | request.headings), f"line {atoms.line}")


def _is_scaled(columns: Columns, own: Sequence[str], axis: str) -> bool:
    """By the caller's name for the column, or by the dump's own."""
    index = columns.picks[axis].index
    return any(re.fullmatch("[xyz]su?", name.lower()) for name in (columns.names[index], *own[index : index + 1]))


def _periodic_axes(box: _Item) -> list[bool]:
    """Programs differ in whether the boundaries come before the words that announce a tilt. Old dumps have none."""
    boundaries = [word for word in box.words if word not in ("xy", "xz", "yz", "abc", "origin")] or ["ff"] * 3
    if len(boundaries) != 3 or not all(re.fullmatch("[pfsm]{2}", boundary) for boundary in boundaries):
        raise FileFormatError(
            f"line {box.line}: BOX BOUNDS has {quote(' '.join(boundaries))}, not three boundaries such as pp pp ff;"
            " tilts belong in a third column of the lines below"
        )
    return [boundary == "pp" for boundary in boundaries]


def _cell(box: _Item) -> tuple[Array, Array]:
    """The box's corner, and its edges as rows."""
    if "abc" in box.words:
        values = box.numbers((3, 4))
        return values[:, 3], values[:, :3]
    values = box.numbers((3, 2), (3, 3))
    xy, xz, yz = values[:, 2] if values.shape[1] == 3 else (0, 0, 0)
    # A tilted box is written as the bounds that enclose it.
    low = values[:, 0] - [min(0, xy, xz, xy + xz), min(0, yz), 0]
    high = values[:, 1] - [max(0, xy, xz, xy + xz), max(0, yz), 0]
    return low, np.diag(high - low) + np.array([[0, 0, 0], [xy, 0, 0], [xz, yz, 0]])
