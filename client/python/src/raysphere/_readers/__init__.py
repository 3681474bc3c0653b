"""`read_spheres`: tells a file's format from its content, and hands it to that format's reader."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from raysphere._errors import FileFormatError
from raysphere._readers.arrays import read_npy, read_xyzd
from raysphere._readers.foreign import describe, read_head, recognise, refuse_binary
from raysphere._readers.lammps import read_dump
from raysphere._readers.pqr import read_pqr
from raysphere._readers.request import Names, Radius, Request, as_length
from raysphere._readers.snapshot import read_snapshot
from raysphere._readers.table import read_table, read_xyzr
from raysphere._readers.xyz import read_xyz
from raysphere._sets import SphereSet

_BY_COLUMNS = ("columns", "radius", "channels")

READERS: dict[str, tuple[Callable[[Path, Request], SphereSet], tuple[str, ...]]] = {
    "table": (read_table, _BY_COLUMNS),
    "xyzr": (read_xyzr, _BY_COLUMNS),
    "xyzd": (read_xyzd, ("columns",)),
    "pqr": (read_pqr, ("channels", "frame")),
    "lammps": (read_dump, (*_BY_COLUMNS, "frame")),
    "xyz": (read_xyz, (*_BY_COLUMNS, "frame")),
    "npy": (read_npy, _BY_COLUMNS),
    "hdf5": (read_snapshot, ("radius", "channels", "smoothing_factor", "volume_factor", "particle_type")),
}
"""Each format's reader, and the arguments that it takes besides `ids`, `period` and `radius_factor`."""


def read_spheres(
    path: str | PathLike[str],
    *,
    format: str | None = None,
    columns: Names = None,
    radius: Radius = None,
    radius_factor: float | None = None,
    channels: Names = None,
    ids: bool = True,
    period: ArrayLike | None = None,
    frame: int | None = None,
    smoothing_factor: float | None = None,
    volume_factor: float | None = None,
    particle_type: int | None = None,
) -> SphereSet:
    """Reads spheres from a file.

    Raises FileFormatError for a file that is malformed or ambiguous. The message says what settles it.

    format: table, xyzr, xyzd, pqr, lammps, xyz, npy or hdf5. By default the content decides.
    columns: a name for each column, such as "id,x,y,z,r", where `_` skips one. Or headings for some: "x:Xc,r:Rvir".
    radius: one number for all, the name of the column or dataset that holds it, or a number for each element or type.
    radius_factor: multiplies the radii, as when their unit is not that of the centres.
    channels: columns or datasets to carry along, such as ["mass", "heat:Temperature"]. A vector gives three.
    ids: False numbers the rows, whatever ids the file has.
    period: the length after which each axis repeats, instead of the file's cell. 0 leaves an axis open.
    frame: counted from 0, or back from -1, the default.
    smoothing_factor: for a snapshot, the radius over the smoothing length. Needed if the file states no kernel.
    volume_factor: for a snapshot, the radius over (3 mass / (4 pi density))^(1/3), as for the cells of AREPO.
    particle_type: for a snapshot, by default 0, the gas.
    """
    path = Path(path)
    factors = {"smoothing_factor": smoothing_factor, "volume_factor": volume_factor}
    chosen = {
        "columns": columns,
        "radius": radius,
        "channels": channels,
        "frame": frame,
        "particle_type": particle_type,
    }
    request = Request(
        radius_factor=radius_factor,
        frame=-1 if frame is None else frame,
        smoothing_factor=smoothing_factor,
        volume_factor=volume_factor,
        particle_type=particle_type or 0,
        format=format,
    )
    with reporting(path):
        for name, factor in (factors | {"radius_factor": radius_factor}).items():
            as_length(name, factor or 0)
        request.choose_radius(radius)
        request.choose_period(period)
        request.choose_columns(columns)
        request.choose_channels(channels)
        if not ids:
            request.unwanted.add("id")
            request.headings.pop("id", None)
        if format and format not in READERS:
            raise FileFormatError(f"format must be one of {', '.join(READERS)}, not {format!r}")
        found = _read(path, request, {name for name, value in (chosen | factors).items() if value is not None})
    return found if request.period is None else replace(found, period=request.period if any(request.period) else None)


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Puts the file's name before what a reader, NumPy or gzip finds wrong with it."""
    try:
        yield
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileFormatError(f"{path}: {error}") from None


def _read(path: Path, request: Request, given: set[str]) -> SphereSet:
    """Advice on columns does not help with a format that is not read here, so its name takes the refusal's place."""
    head, format = read_head(path), request.format
    try:
        format = format or _detect_format(path, head)
        if format not in ("hdf5", "npy", "xyzd"):
            refuse_binary(head)
        read, taken = READERS[format]
        if unused := given.difference(taken):
            raise FileFormatError(f"{min(unused)}= does not apply to the format {format}")
        found = read(path, request)
    except FileFormatError:
        if format in (None, "table") and (foreign := recognise(head)):
            raise FileFormatError(describe(foreign)) from None
        raise
    if format == "table" and not (request.format or request.positions) and (foreign := recognise(head)):
        raise FileFormatError(f"{describe(foreign)}; or to read its rows as a table, pass format='table'")
    return found


def _detect_format(path: Path, head: bytes) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    text = head.decode("utf-8-sig", errors="replace").replace("\r", "\n")
    if head.startswith(b"\x89HDF"):
        return "hdf5"
    if head.startswith(b"\x93NUMPY"):
        return "npy"
    if suffix in (".xyzd", ".pqr", ".xyzr"):
        return suffix[1:]
    if re.match(r'\s*(?:\{\s*"|\[\s*[\[{])', text):
        raise FileFormatError("is JSON, which read_spheres does not read; give its arrays to put")
    if re.search(r"^ITEM: ", text, re.MULTILINE):
        return "lammps"
    if re.search(r"^(ATOM +|HETATM *)\d", text, re.MULTILINE):
        raise FileFormatError("holds PDB records; if they end with a charge and a radius, pass format='pqr'")
    if re.match(r"\s*\d+[ \t]*\n", text) and (
        suffix in (".xyz", ".extxyz") or re.search(r"""properties["']?=""", text, re.IGNORECASE)
    ):
        return "xyz"
    return "table"
