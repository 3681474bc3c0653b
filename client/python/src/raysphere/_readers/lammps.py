"""Text dumps of LAMMPS and LIGGGHTS."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import Radius, spheres_from_rows
from raysphere._readers.text import Line, choose_frame, frame_rows, period_of, read_lines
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


def read_dump(path: Path, columns: Sequence[str] | None = None, radius: Radius = None, frame: int = -1) -> SphereSet:
    items = choose_frame(_frames(read_lines(path)), frame)
    if missing := [title for title in _TITLES if title not in items]:
        raise FileFormatError(f"frame {frame} has no ITEM: {missing[0]}; frame=-2 reads the one before the last")
    count, box, atoms = (items[title] for title in _TITLES)
    headings, scaled = _plain_headings(columns or atoms.words)
    if radius is None and "radius" in headings:
        radius = "radius"  # Even beside a diameter, which says the same.
    rows = frame_rows(atoms.body, int(count.numbers((1, 1)).item()), count.line)
    spheres = spheres_from_rows(rows, headings, radius)
    origin, cell = _cell(box)
    if scaled:
        spheres.spheres[:, :3] = origin + spheres.spheres[:, :3] @ cell
    boundaries = box.words[-3:] if len(box.words) >= 3 else ["ff"] * 3
    return replace(spheres, period=period_of(cell, [boundary == "pp" for boundary in boundaries]))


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


def _plain_headings(headings: Sequence[str]) -> tuple[list[str], bool]:
    """Renames one kind of coordinates to x, y and z, and says whether they are scaled."""
    for ending in _COORDINATE_ENDINGS:
        plain = {axis + ending: axis for axis in "xyz"}
        if plain.keys() <= set(headings):
            return [plain.get(heading, heading) for heading in headings], "s" in ending
    return list(headings), False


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
