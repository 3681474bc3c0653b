"""Recognises files that are not read here, so that a message can name them and say what reads them."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path
from typing import NamedTuple

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.text import open_bytes


class Foreign(NamedTuple):
    name: str
    signature: str
    """A pattern that the start of the file holds, with a character for each byte."""
    tool: str
    recipe: str
    """Its heading in docs/files.md."""


_IS_UTF16 = "is UTF-16, not UTF-8 text; save it as CSV in UTF-8"
_HEAD_SIZE = 1 << 16
_REAL = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"

PDB_RECORD = re.compile(r"(?:ATOM  |HETATM).{48}  [01]\.\d\d(?:[ \d]{2}\d\.\d\d)(?!\d)")
"""With an occupancy and a temperature factor in their columns."""
PDB = Foreign(
    "a PDB file",
    rf"^(?:{PDB_RECORD.pattern}|(?:ATOM  |HETATM).{{44}}\.\d{{3}} *$|CRYST1|SEQRES|EXPDTA)",
    "gemmi",
    "PDB and mmCIF",
)
_MOLECULES = "CIF and SDF"
_FORMATS = (
    Foreign("an mmCIF file", r"^_(?:atom_site|entry|audit_conform)\.\w", "gemmi", PDB.recipe),
    Foreign("a CIF file", r"^ *_(?:atom_site_fract_x|cell_length_a)", "ASE", _MOLECULES),
    Foreign(
        "a GROMACS .gro file",
        r"\A.*\n *\d+ *\n[ \d]{4}\d(?=.{0,9}[A-Za-z]).{10}[ \d]{4}\d *-?\d+\.\d+ ",
        "ASE",
        "GRO",
    ),
    Foreign("an SDF or MOL file", r"\A(?:.*\n){3}.* V2000 *$", "ASE", _MOLECULES),
    Foreign("a LAMMPS data file", rf"^[ \t]*{_REAL}\s+{_REAL}\s+xlo\s+xhi", "NumPy", "LAMMPS data"),
    Foreign("an LSMGenGeo geometry", r"\A\s*LSMGeometry ", "NumPy", "LSMGenGeo"),
    Foreign(
        "a MercuryDPM data file",
        rf"\A *\d+(?: +{_REAL}){{7}} *\n *{_REAL}(?: +{_REAL}){{13}} *$",
        "NumPy",
        "MercuryDPM",
    ),
    Foreign("a GSD file", r"\A\xdf\x65\xdf\x65\xdf\x65\xdf\x65", "gsd", "GSD"),
    Foreign("a VTK file", r"\A(?:# vtk DataFile|(?:<[?!][^>]*>\s*)*<VTKFile)", "PyVista", "VTK and PLY"),
    Foreign("a PLY file", r"\Aply\nformat ", "PyVista", "VTK and PLY"),
    PDB,
)


def read_head(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read(_HEAD_SIZE)


def recognise(head: bytes) -> Foreign | None:
    text = re.sub(r"\A\xef\xbb\xbf|\r(?=\n)", "", head.decode("latin-1")).replace("\r", "\n")
    return next((foreign for foreign in _FORMATS if re.search(foreign.signature, text, re.MULTILINE)), None)


def describe(foreign: Foreign) -> str:
    """Completes a sentence that starts with the file."""
    return (
        f"is {foreign.name}, which read_spheres does not read; convert it with {foreign.tool},"
        f' in the few lines that docs/files.md has under "{foreign.recipe}"'
    )


def refuse_utf16(head: bytes) -> None:
    """By the zero beside each of the first characters."""
    if re.match(rb"(?:\xff\xfe|\xfe\xff)?(?:(?:[^\0]\0){4}|(?:\0[^\0]){4})", head):
        raise FileFormatError(_IS_UTF16)


def refuse_binary(head: bytes) -> None:
    """Refuses what has a zero byte, which no text in UTF-8 has."""
    if b"\0" not in head:
        return
    refuse_utf16(head)
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise FileFormatError(_IS_UTF16)
    if head.startswith(b"\x1f\x8b"):
        raise FileFormatError("is packed with gzip, not UTF-8 text; end its name with .gz")
    if _may_be_xyzd(head):
        raise FileFormatError("is binary, not UTF-8 text; if it holds doubles x, y, z and diameter, pass format='xyzd'")
    line = len(head[: head.index(0) + 1].splitlines())
    raise FileFormatError(
        f"is binary, not UTF-8 text: line {line} has a zero byte;"
        " unpack an archive, save a workbook as CSV in UTF-8, or read a binary snapshot (Gadget, Tipsy, Phantom) with"
        " pynbody or Sarracen and give its arrays to put"
    )


def _may_be_xyzd(head: bytes) -> bool:
    values = np.frombuffer(head, "<f8", len(head) // 32 * 4).reshape(-1, 4)
    plausible = (values == 0) | ((np.abs(values) > 1e-100) & (np.abs(values) < 1e100))
    return len(values) > 0 and bool(plausible.all() and np.all(values[:, 3] >= 0))
