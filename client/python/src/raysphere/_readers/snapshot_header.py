"""What a snapshot says of itself, in the words of Gadget, AREPO, GIZMO or SWIFT: its box and its kernel."""

from typing import Any

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._options import Profile
from raysphere._tensors import Array

_PERIODIC_FLAGS = (
    ("Parameters", "InitialConditions:periodic"),  # SWIFT
    ("RuntimePars", "PeriodicBoundariesOn"),  # EAGLE, and early SWIFT
    ("Parameters", "PeriodicBoundariesOn"),  # AREPO and Gadget-3
)
_DRIFT = 0.1  # Of the box: particles that have not been wrapped yet may lie this far outside it.
_KERNELS: dict[Profile, tuple[str, int]] = {  # Each profile with SWIFT's name for it, and GIZMO's number.
    "cubic_spline": ("Cubic spline (M4)", 3),
    "quartic_spline": ("Quartic spline (M5)", 4),
    "quintic_spline": ("Quintic spline (M6)", 5),
    "wendland_c2": ("Wendland C2", 6),
    "wendland_c4": ("Wendland C4", 7),
    "wendland_c6": ("Wendland C6", 9),
}


def _attributes(file: Any, group: str) -> Any:
    return file[group].attrs if group in file else {}


def _plain(value: Any) -> Any:
    """A code may have written one value as an array of one, and text as bytes."""
    value = np.asarray(value).item() if np.size(value) == 1 else value
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def attribute(file: Any, group: str, name: str, default: Any = None) -> Any:
    return _plain(_attributes(file, group).get(name, default))


def header_of(file: Any) -> dict[str, Any]:
    """Each code keeps its units in another of these groups."""
    groups = ("Parameters", "Units", "Header")
    return {name: _plain(value) for group in groups for name, value in _attributes(file, group).items()}


def dimensions_of(file: Any) -> int:
    options = _attributes(file, "Config")  # AREPO and Gadget-4
    return 1 if "ONEDIMS" in options else 2 if "TWODIMS" in options else int(attribute(file, "Header", "Dimension", 3))


def kernel_of(file: Any) -> Profile | None:
    if dimensions_of(file) != 3:
        return None
    stated = attribute(file, "HydroScheme", "Kernel function") or attribute(file, "Header", "Kernel_Function_ID")
    options = _attributes(file, "Config")  # Gadget-4 has WENDLAND_C4_KERNEL and the like.
    return next(
        (name for name, codes in _KERNELS.items() if stated in codes or f"{name.upper()}_KERNEL" in options), None
    )


def smoothing_factor_of(file: Any) -> float | None:
    """SWIFT states it. For the other codes that name their kernel, the smoothing length is its whole reach."""
    return attribute(file, "HydroScheme", "Kernel gamma") if "HydroScheme" in file else 1 if kernel_of(file) else None


def _stated_periodicity(file: Any) -> bool | None:
    for group, flag in _PERIODIC_FLAGS:
        if (value := attribute(file, group, flag)) is not None:
            return bool(int(value))
    # Without such a parameter, the options that the code was built with tell.
    options = set(_attributes(file, "Config"))
    if options & {"VORONOI", "HAVE_HDF5"}:  # AREPO
        return "GRAVITY_NOT_PERIODIC" not in options
    return "PERIODIC" in options if options else None  # Gadget-4


def _box(file: Any) -> Array:
    """Its sides, with 0 for one that does not repeat."""
    size = np.broadcast_to(attribute(file, "Header", "BoxSize", 0), 3).astype(np.float64)
    for index, axis in enumerate("XYZ"):
        size[index] *= float(attribute(file, "Config", f"LONG_{axis}") or 1)  # AREPO
        size[index] /= 2 ** float(attribute(file, "Config", f"LONG_{axis}_BITS") or 0)  # Gadget-4
        size[index] *= attribute(file, "Config", f"REFLECTIVE_{axis}") is None  # AREPO
        size[index] *= attribute(file, "Config", "GRAVITY_TALLBOX") != index  # Gadget-4
    return size


def period_of(file: Any, centres: Array) -> tuple[float, ...] | None:
    """The box repeats if the file says so, or says nothing and the particles lie in it."""
    size, periodic = _box(file), _stated_periodicity(file)
    if periodic is False or not size.any():
        return None
    period = tuple(size.tolist())
    if periodic or not len(centres):
        return period
    low, high = centres.min(axis=0), centres.max(axis=0)
    if "GIZMO_version" in file["Header"].attrs and low.min() < 0:
        return None  # GIZMO wraps a periodic run's output into the box.
    if np.any((size > 0) & (np.maximum(-low, high - size) > _DRIFT * size)):
        raise FileFormatError(
            f"has particles outside BoxSize, and does not say whether the box repeats; pass period={period} if it does,"
            " or period=(0, 0, 0) if not"
        )
    return period
