"""PQR: PDB records that end with a charge and a radius."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import spheres_from_rows
from raysphere._readers.text import Line, Row, choose_frame, read_lines
from raysphere._sets import SphereSet

_ATOM = re.compile(r"\s*(?:ATOM|HETATM)\s*(\S+)(.*)", re.IGNORECASE)
# Where fixed columns overflow: before a minus sign, or between three decimals and the next four digits.
_MISSING_BLANK = re.compile(r"(?<=\d)(?=-)|(?<=\.\d{3})(?=\d{4}\.)")
_RESIDUE_NUMBER = re.compile(r"[A-Za-z]?-?\d+[A-Za-z]?")  # With any chain and insertion code that touch it.
_HEADINGS = ("x", "y", "z", "charge", "radius")


def read_pqr(path: Path, frame: int = -1) -> SphereSet:
    """The ids are the atoms' serial numbers if those tell the atoms apart, and otherwise row numbers."""
    atoms = choose_frame(_models(read_lines(path)), frame)
    spheres = spheres_from_rows((_row(line, text) for line, _, text in atoms), _HEADINGS, None)
    serials = [int(serial) for _, serial, _ in atoms if serial.isdecimal()]
    return replace(spheres, ids=np.array(serials, np.int64)) if len(set(serials)) == len(atoms) else spheres


def _models(lines: Iterable[Line]) -> Iterator[list[tuple[int, str, str]]]:
    """Each model's atoms, as line number, serial number and the rest of the record."""
    models, atoms = 0, []
    for number, text in lines:
        if match := _ATOM.match(text):
            atoms.append((number, match[1], match[2]))
        elif text.startswith("ENDMDL") and atoms:
            yield atoms
            models, atoms = models + 1, []
    if atoms:
        yield atoms
    elif not models:
        raise FileFormatError("has no ATOM or HETATM records")


def _row(line: int, text: str) -> Row:
    """Counts from the end of the record, since the labels before the numbers come and go."""
    fields = _MISSING_BLANK.sub(" ", text).split()
    if fields and fields[-1].isalpha():
        fields.pop()  # The element, which some programs add.
    if len(fields) < 6 or not _RESIDUE_NUMBER.fullmatch(fields[-6]):
        raise FileFormatError(f"line {line} should end with a residue number, x, y, z, charge and radius")
    return line, fields[-5:]
