"""PQR: PDB records that end with a charge and a radius."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import find_columns
from raysphere._readers.foreign import PDB, PDB_RECORD, describe
from raysphere._readers.request import Request
from raysphere._readers.rows import RowReader
from raysphere._readers.text import Line, Rows, choose_frame, in_batches, quote, read_lines, refuse_cut_number
from raysphere._sets import SphereSet

_ATOM = re.compile(r"\s*(?:ATOM|HETATM)\s*\S", re.IGNORECASE)
# Behind something else, such as a terminal's colour code.
_HIDDEN_ATOM = re.compile(r"(?!\s*(?:REMARK|#)).*(?:ATOM|HETATM)(?:.*?\d\.\d){3}")
_RECORD_NAME = re.compile(r"\n\s*(?:ATOM|HETATM)", re.IGNORECASE)
# Where fixed columns overflow: before a minus sign, or between three decimals and the next four digits.
_BEFORE_MINUS = re.compile(r"-(?<=\d-)")
_BEFORE_DIGITS = re.compile(r"\.\d{3}(?=\d{4}\.)")
_RESIDUE_NUMBER = re.compile(r"[A-Za-z]?-?\d+[A-Za-z]?")  # With any chain and insertion code that touch it.
_HEADINGS = ("x", "y", "z", "charge", "radius")


def read_pqr(path: Path, request: Request) -> SphereSet:
    """The ids are the atoms' serial numbers if those tell the atoms apart, and otherwise row numbers."""
    atoms, advice = choose_frame(_models(read_lines(path)), request.frame)
    if _has_pdb_columns(atoms):
        if path.name.lower().removesuffix(".gz").endswith((".pdb", ".ent")):
            raise FileFormatError(describe(PDB))
        if len(atoms) > 1 and not request.format:
            raise FileFormatError(
                f"line {atoms[0][0]} and those below may end with charges and radii: then pass format='pqr'."
                f" If those are occupancies and temperature factors, it {describe(PDB)}"
            )
    refuse_cut_number(atoms, advice)
    serials: list[int] = []
    spheres = RowReader(find_columns(_HEADINGS, request, "a PQR file"), request).spheres(_rows(atoms, serials))
    if "id" in request.unwanted or len(set(serials)) != len(atoms):
        return spheres
    return replace(spheres, ids=np.array(serials, np.int64))


def _models(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Each model's atoms."""
    models, atoms = 0, []
    for line in lines:
        if _ATOM.match(line[1]):
            atoms.append(line)
        elif line[1].startswith("ENDMDL") and atoms:
            yield atoms
            models, atoms = models + 1, []
        elif _HIDDEN_ATOM.match(line[1]):
            raise FileFormatError(
                f"line {line[0]}, {quote(line[1])}, may be an atom or a remark; start it with ATOM or with REMARK"
            )
    if atoms:
        yield atoms
    elif not models:
        raise FileFormatError("has no ATOM or HETATM records")


def _has_pdb_columns(atoms: Sequence[Line]) -> bool:
    """Some programs write charges and radii just there, but then some charge is negative, or all are zero."""
    if not all(PDB_RECORD.match(text) for _, text in atoms):
        return False
    return any(float(text[54:60]) for _, text in atoms) or not any(float(text[60:66]) for _, text in atoms)


def _rows(atoms: Sequence[Line], serials: list[int]) -> Iterator[Rows]:
    """Also collects the serial numbers. Counts from the end of a record, since the labels before the numbers vary."""
    for numbers, texts in in_batches(atoms):
        text = _BEFORE_DIGITS.sub(r"\g<0> ", _BEFORE_MINUS.sub(" -", "".join(texts)))
        records = list(map(str.split, _RECORD_NAME.sub("\n", "\n" + text).split("\n")[1 : len(texts) + 1]))
        for number, fields in zip(numbers, records, strict=True):
            if fields[-1].isalpha():
                fields.pop()  # The element, which some programs add.
            if len(fields) < 7 or not _RESIDUE_NUMBER.fullmatch(fields[-6]):
                raise FileFormatError(f"line {number} should end with a residue number, x, y, z, charge and radius")
        serials += [int(fields[0]) for fields in records if fields[0].isdecimal()]
        yield Rows(numbers, [fields[-5:] for fields in records])
