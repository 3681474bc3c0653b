"""Snapshots of Gadget, AREPO, GIZMO and SWIFT in HDF5. Lengths and masses stay in the file's own units."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.request import CHANNEL, Request
from raysphere._readers.snapshot_header import (
    attribute,
    dimensions_of,
    header_of,
    kernel_of,
    period_of,
    smoothing_factor_of,
)
from raysphere._readers.values import assemble, check_values
from raysphere._sets import SphereSet
from raysphere._tensors import Array, Tensors

# Each entry has the names that the codes give one dataset.
_MASSES = ("Masses", "Mass", "DynamicalMasses")
_SYNONYMS = (
    _MASSES,
    ("Density", "Densities"),
    ("SmoothingLength", "SmoothingLengths"),
    ("InternalEnergy", "InternalEnergies"),
    ("Velocities", "Velocity"),
)


def read_snapshot(path: Path, request: Request) -> SphereSet:
    """The particles' masses become the weights."""
    _check_radius_arguments(request)
    group = f"PartType{request.particle_type}"
    parts = {}
    with _open(path) as first:
        if "Header" not in first:
            raise FileFormatError("has no Header group, so it is no snapshot of Gadget, AREPO, GIZMO or SWIFT")
        if (dimensions := dimensions_of(first)) != 3 and request.radius is None and "radius" not in request.headings:
            raise FileFormatError(
                f"is a run in {dimensions} dimensions, whose kernels and volumes are not those of spheres;"
                " to read its particles as spheres all the same, pass radius=, as a number or a dataset's name"
            )
        for part_path in _all_files(path, first, request.particle_type):
            with _open(part_path) as file:
                if len(file.get(group, ())):
                    parts[part_path.name] = _Particles(file, request).columns()
        if not parts:
            others = ", ".join(name for name in first if re.fullmatch(r"PartType\d+", name))
            raise FileFormatError(f"has no {group}; choose among ({others}) with particle_type=")
        columns = _split_vectors(_join(parts), request)
        check_values(columns, _locate)
        spheres = assemble(columns, request, _locate)
        period = request.period or period_of(first, spheres.spheres[:, :3])
        return replace(spheres, period=period, header=header_of(first), kernel=kernel_of(first))


def _open(path: Path) -> Any:
    try:
        import h5py
    except ImportError as error:
        raise ImportError("reading HDF5 needs h5py, which the extra `hdf5` installs") from error
    try:
        return h5py.File(path)
    except OSError as error:
        raise FileFormatError(f"HDF5 cannot open {path.name}: {error}") from None


def _locate(row: int) -> str:
    return f"particle {row}"


def _join(parts: Mapping[str, Tensors]) -> Tensors:
    """The columns of all the files, which are keyed by their names."""
    for role, dataset in (("weight", "Masses"), ("id", "ParticleIDs")):
        lacking = [name for name, part in parts.items() if role not in part]
        if 0 < len(lacking) < len(parts):
            raise FileFormatError(f"{lacking[0]} has no {dataset}, though other files of the snapshot have")
    first, *others = parts.values()
    return {role: np.concatenate([part[role] for part in parts.values()]) for role in first} if others else first


def _check_radius_arguments(request: Request) -> None:
    if isinstance(request.radius, Mapping):
        raise FileFormatError("a radius for each type applies to text files only")
    by_dataset = "radius" in request.headings or request.smoothing_factor is not None
    if by_dataset + (request.radius is not None) + (request.volume_factor is not None) > 1:
        raise FileFormatError("pass only one of smoothing_factor=, volume_factor= and radius=")


def _all_files(path: Path, file: Any, particle_type: int) -> list[Path]:
    """A virtual file has the particles of all the files that it stands for, and a cut-out all that it counts."""
    count = int(attribute(file, "Header", "NumFilesPerSnapshot", 1))
    virtual = getattr(file.get(f"PartType{particle_type}/Coordinates"), "is_virtual", False)
    here, total = (np.ravel(attribute(file, "Header", f"NumPart_{of}", 0)) for of in ("ThisFile", "Total"))
    if (
        count <= 1
        or virtual
        or int(attribute(file, "Header", "Virtual", 0))
        or (here.any() and np.array_equal(here, total))
    ):
        return [path]
    match = re.fullmatch(r"(.*)\.\d+(\.\w+)", path.name)
    paths = [path.with_name(f"{match[1]}.{index}{match[2]}") for index in range(count)] if match else []
    if not paths or not all(part.exists() for part in paths):
        raise FileFormatError(
            f"is one of {count} files, which must all lie side by side as NAME.0.hdf5 and so on;"
            " to read it alone, set its header's NumFilesPerSnapshot to 1"
        )
    return paths


class _Particles:
    """Those of one type in one file."""

    def __init__(self, file: Any, request: Request) -> None:
        self._file, self._request = file, request
        self._group = file[f"PartType{request.particle_type}"]
        paths: list[str] = []
        self._group.visit(paths.append)
        links = [name for name in self._group if name in self._group]  # Which a visit does not follow.
        self._names = {name.lower(): name for name in (*paths, *links) if hasattr(self._group.get(name), "shape")}
        self._coordinates = self._require("Coordinates")
        if self._coordinates.shape[1:] != (3,):
            raise FileFormatError(
                f"{self._group.name}/Coordinates has the shape {list(self._coordinates.shape)}, not [N, 3]"
            )

    def columns(self) -> Tensors:
        request = self._request
        columns = dict(zip("xyz", self._coordinates.T, strict=True))
        if request.radius is None:
            columns["radius"] = self._radii()
        if "id" not in request.unwanted and (ids := self._read("ParticleIDs")) is not None:
            columns["id"] = ids
        if (masses := self._read("Masses")) is not None:
            columns["weight"] = masses
        columns |= {CHANNEL + name: self._require(dataset) for name, dataset in request.channels.items()}
        for role, values in columns.items():
            if values.shape[:1] != self._coordinates.shape[:1]:
                raise FileFormatError(
                    f"the dataset for {role.removeprefix(CHANNEL)} does not have a row for each particle"
                )
        return columns

    def _find(self, name: str) -> str | None:
        """In any letter case, and by any code's name for it."""
        kin = [names for names in _SYNONYMS if name.lower() in map(str.lower, names)]
        return next((self._names[one.lower()] for one in (name, *sum(kin, ())) if one.lower() in self._names), None)

    def _read(self, name: str) -> Array | None:
        if found := self._find(name):
            dataset = self._group[found]
            for source in dataset.virtual_sources() if dataset.is_virtual else ():
                # HDF5 would fill in zeros without a word.
                beside = Path(self._file.filename).parent
                places = (beside / source.file_name, beside / Path(source.file_name).name)
                if not any(place.exists() for place in places):
                    raise FileFormatError(f"stands for {source.file_name} among others, which must lie beside it")
            return np.asarray(dataset)
        mass = dict(enumerate(self._file["Header"].attrs.get("MassTable", ()))).get(self._request.particle_type)
        return np.full(len(self._coordinates), mass) if mass and name.capitalize() in _MASSES else None

    def _require(self, name: str) -> Array:
        if (values := self._read(name)) is None:
            raise FileFormatError(f"{self._group.name} has no {name} among ({', '.join(self._names.values())})")
        return values

    def _radii(self) -> Array:
        request = self._request
        if request.volume_factor is not None:
            with np.errstate(divide="ignore", invalid="ignore"):  # Such a radius is refused by its particle.
                volumes = self._require("Masses").astype(np.float64) / self._require("Density")
            return np.asarray(request.volume_factor * np.cbrt(3 * volumes / (4 * np.pi)))
        factor = request.smoothing_factor
        if "radius" in request.headings:
            return self._require(request.headings["radius"]).astype(np.float64) * (1 if factor is None else factor)
        if not self._find("SmoothingLength"):
            by_volume = "volume_factor=, the radius over that of a ball of the cell's volume, or "
            raise FileFormatError(
                f"{self._group.name} has no smoothing lengths; pass {by_volume if self._find('Density') else ''}"
                "radius=, as a number or a dataset's name; or read it with radius=0, and put it with neighbours=48"
            )
        if factor is None and (factor := smoothing_factor_of(self._file)) is None:
            raise FileFormatError(
                "does not state the kernel's reach; pass smoothing_factor=, the radius over the smoothing length"
                " (1 for Gadget and GIZMO; for SWIFT the kernel's gamma, 1.825742 for the cubic spline), or radius="
            )
        return self._require("SmoothingLength").astype(np.float64) * float(factor)


def _split_vectors(columns: Tensors, request: Request) -> Tensors:
    for name in request.channels:
        if (values := columns[CHANNEL + name]).ndim == 2:
            del columns[CHANNEL + name]
            columns |= zip(request.split_channel(name, values.shape[1]), values.T, strict=True)
    return columns
