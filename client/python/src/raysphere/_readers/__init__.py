"""`read_spheres`: tells a file's format from its content, and hands it to that format's reader."""

import inspect
import re
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from raysphere._errors import FileFormatError
from raysphere._readers.arrays import read_npy, read_xyzd
from raysphere._readers.columns import Radius, split_names
from raysphere._readers.lammps import read_dump
from raysphere._readers.pqr import read_pqr
from raysphere._readers.snapshot import read_snapshot
from raysphere._readers.table import read_table, read_xyzr
from raysphere._readers.text import naming_errors, open_bytes
from raysphere._readers.xyz import read_xyz
from raysphere._sets import SphereSet

READERS: dict[str, Callable[..., SphereSet]] = {
    "table": read_table,
    "xyzr": read_xyzr,
    "xyzd": read_xyzd,
    "pqr": read_pqr,
    "lammps": read_dump,
    "xyz": read_xyz,
    "npy": read_npy,
    "hdf5": read_snapshot,
}


def read_spheres(
    path: str | PathLike[str],
    *,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    radius: Radius = None,
    frame: int | None = None,
    smoothing_factor: float | None = None,
    particle_type: int | None = None,
) -> SphereSet:
    """Reads spheres from a file. Raises FileFormatError for a file that is malformed or ambiguous.

    format: table, xyzr, xyzd, pqr, lammps, xyz, npy or hdf5. By default the content decides.
    columns: a name for each column, such as "id,x,y,z,r", instead of the file's own. `_` skips one.
    radius: one number for all, the name of the column that holds it, or a number for each element or type.
    frame: counted from 0, or back from -1, the default.
    smoothing_factor: for a snapshot, a particle's radius over its smoothing length.
    particle_type: for a snapshot, by default 0, the gas.
    """
    choices = {
        "columns": split_names(columns),
        "radius": radius,
        "frame": frame,
        "smoothing_factor": smoothing_factor,
        "particle_type": particle_type,
    }
    given = {name: value for name, value in choices.items() if value is not None}
    with naming_errors(Path(path)):
        format = format or _detect_format(Path(path))
        if format not in READERS:
            raise FileFormatError(f"format must be one of {', '.join(READERS)}, not {format!r}")
        if unused := given.keys() - inspect.signature(READERS[format]).parameters:
            raise FileFormatError(f"{min(unused)}= does not apply to the format {format}")
        return READERS[format](Path(path), **given)


def _detect_format(path: Path) -> str:
    with open_bytes(path) as file:
        head = file.read(65536)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    text = head.decode("utf-8-sig", errors="replace")
    if head.startswith(b"\x89HDF"):
        return "hdf5"
    if head.startswith(b"\x93NUMPY"):
        return "npy"
    if suffix == ".xyzd":
        return "xyzd"
    if "\0" in text:
        raise FileFormatError("is not UTF-8 text; if it holds doubles x, y, z and diameter, pass format='xyzd'")
    if re.search(r"^ITEM: ", text, re.MULTILINE):
        return "lammps"
    if suffix in (".pqr", ".xyzr"):
        return suffix[1:]
    if re.search(r"^(ATOM +|HETATM *)\d", text, re.MULTILINE):
        raise FileFormatError("holds PDB records; if they end with a charge and a radius, pass format='pqr'")
    if re.match(r"\s*\d+[ \t]*[\r\n]", text) and (suffix in (".xyz", ".extxyz") or "properties=" in text.lower()):
        return "xyz"
    return "table"
