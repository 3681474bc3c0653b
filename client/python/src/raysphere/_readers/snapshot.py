"""Gadget and SWIFT snapshots in HDF5. Lengths and masses stay in the file's own units."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import Radius, spheres_from_columns
from raysphere._sets import SphereSet
from raysphere._tensors import Tensors


def read_snapshot(
    path: Path, smoothing_factor: float | None = None, particle_type: int = 0, radius: Radius = None
) -> SphereSet:
    """The particles' masses become the weights."""
    try:
        import h5py
    except ImportError as error:
        raise ImportError("reading HDF5 needs h5py, which the extra `hdf5` installs") from error
    if (smoothing_factor is None) == (radius is None) or not isinstance(radius or 0, int | float | np.number):
        raise FileFormatError(
            "pass either smoothing_factor=, the radius over the smoothing length (1 for Gadget;"
            " for SWIFT the kernel's gamma, 1.825742 for the cubic spline), or radius=, one number for all"
        )
    with h5py.File(path) as file:
        if "Header" not in file:
            raise FileFormatError("has no Header group, so it is no Gadget or SWIFT snapshot")
        period = _period(file)
        paths = _all_files(path, int(np.ravel(file["Header"].attrs.get("NumFilesPerSnapshot", 1))[0]))
    parts = []
    for part_path in paths:
        with h5py.File(part_path) as file:
            if f"PartType{particle_type}" in file:
                parts.append(_columns(file, particle_type, smoothing_factor))
    if not parts:
        raise FileFormatError(f"has no PartType{particle_type}; choose another with particle_type=")
    columns = {role: np.concatenate([part[role] for part in parts]) for role in parts[0]}
    return replace(spheres_from_columns(columns, radius, lambda row: f"particle {row}"), period=period)


def _all_files(path: Path, count: int) -> list[Path]:
    if count <= 1:
        return [path]
    match = re.fullmatch(r"(.*)\.\d+(\.\w+)", path.name)
    paths = [path.with_name(f"{match[1]}.{index}{match[2]}") for index in range(count)] if match else []
    if not paths or not all(part.exists() for part in paths):
        raise FileFormatError(f"is one of {count} files, which must all lie side by side as NAME.0.hdf5 and so on")
    return paths


def _columns(file: Any, particle_type: int, smoothing_factor: float | None) -> Tensors:
    group = file[f"PartType{particle_type}"]
    if "Coordinates" not in group:
        raise FileFormatError(f"{group.name} has no Coordinates")
    columns = dict(zip("xyz", group["Coordinates"][:].T, strict=True))
    if smoothing_factor is not None:
        lengths = group.get("SmoothingLength", group.get("SmoothingLengths"))
        if lengths is None:
            raise FileFormatError(f"{group.name} has no smoothing lengths; pass radius= instead")
        columns["radius"] = lengths[:].astype(np.float64) * smoothing_factor
    if "ParticleIDs" in group:
        columns["id"] = group["ParticleIDs"][:]
    if "Masses" in group:
        columns["weight"] = group["Masses"][:]
    elif mass := dict(enumerate(file["Header"].attrs.get("MassTable", ()))).get(particle_type):
        columns["weight"] = np.full(len(columns["x"]), mass)
    return columns


def _period(file: Any) -> tuple[float, ...] | None:
    """The box repeats if it has a size, unless the file says that it does not."""
    size = np.broadcast_to(file["Header"].attrs.get("BoxSize", 0), 3).astype(np.float64)
    for group, flag in (("Parameters", "InitialConditions:periodic"), ("RuntimePars", "PeriodicBoundariesOn")):  # SWIFT
        if group in file and not int(np.ravel(file[group].attrs.get(flag, 1))[0]):
            return None
    return tuple(size.tolist()) if size.any() else None
