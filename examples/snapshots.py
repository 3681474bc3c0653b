"""A snapshot's gas, for the examples that draw it."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import raysphere

KELVIN = 48.5e-10  # For each (cm/s)^2 of internal energy, in ionised gas.


def read_gas(path: str | Path, *channels: str) -> raysphere.SphereSet:
    """Each particle reaches as far as the file's kernel. If the file states none, it holds 64 times its volume."""
    try:
        return raysphere.read_spheres(path, channels=["InternalEnergy", *channels])
    except raysphere.FileFormatError:
        return raysphere.read_spheres(path, channels=["InternalEnergy", *channels], volume_factor=4)


def temperatures(gas: raysphere.SphereSet) -> NDArray[np.float64]:
    """In kelvin, by the file's unit of speed. Where it states none, that is km/s."""
    header = gas.header
    if "Unit time in cgs (U_t)" in header:  # SWIFT, whose energies are comoving.
        speed = header["Unit length in cgs (U_L)"] / header["Unit time in cgs (U_t)"] / header.get("Scale-factor", 1)
    else:
        speed = header.get("UnitVelocity_in_cm_per_s") or header.get("UnitVelocity_In_CGS") or 1e5
    return np.asarray(KELVIN * speed**2 * gas.channels["InternalEnergy"], np.float64)


def unit_of_column(gas: raysphere.SphereSet) -> float:
    """The unit of mass over that of length squared, in g/cm^2. By default they are 1e10 suns and a kiloparsec."""
    header = gas.header
    if "Unit mass in cgs (U_M)" in header:  # SWIFT, whose lengths are comoving.
        length = header["Unit length in cgs (U_L)"] * header.get("Scale-factor", 1)
        return float(header["Unit mass in cgs (U_M)"] / length**2)
    # In Gadget's family, both units also hold a factor of 1/h.
    mass = header.get("UnitMass_in_g") or header.get("UnitMass_In_CGS") or 1.989e43
    length = header.get("UnitLength_in_cm") or header.get("UnitLength_In_CGS") or 3.085678e21
    return float(mass / (length / (1 + header.get("Redshift", 0))) ** 2 * (header.get("HubbleParam") or 1))
