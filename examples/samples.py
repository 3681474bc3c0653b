"""The files that the examples read when they are given none. Most have an answer in closed form."""

from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray


def plummer_snapshot() -> Path:
    """A Plummer sphere of gas in equilibrium, of unit mass and scale radius, that expands as v = r."""
    lattice = (np.indices((40, 40, 40)).reshape(3, -1).T - 19.5) / 20
    ball = lattice[(lattice**2).sum(axis=1) < 0.999]
    positions = ball / np.sqrt(1 - (ball**2).sum(axis=1, keepdims=True))  # Stretching a lattice adds no noise.
    spread = 1 + (positions**2).sum(axis=1)
    with h5py.File("plummer.hdf5", "w") as file:
        file.create_group("Header")
        file["PartType0/Coordinates"] = positions
        file["PartType0/Velocities"] = positions
        file["PartType0/Masses"] = np.full(len(ball), 3 / (4 * np.pi * 20**3))
        file["PartType0/Density"] = 3 / (4 * np.pi) * spread**-2.5
        file["PartType0/InternalEnergy"] = 1000 * spread**-0.5
    return Path("plummer.hdf5")


def disc_columns(x: NDArray[np.float64], y: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The surface densities of gas and of stars in `spiral_galaxy`. The gas's arms lie inside those of the stars."""
    radius = np.hypot(x, y)
    phase, arms = 2 * np.arctan2(y, x) - 0.7 * radius, radius**2 / (radius**2 + 9)
    gas = 2e-3 * np.exp(-((radius / 7) ** 2)) * (1 + 0.95 * arms * np.cos(phase + 1.5))
    return gas, 1e-2 * np.exp(-((radius / 5.5) ** 2)) * (1 + 0.8 * arms * np.cos(phase))


def spiral_galaxy() -> Path:
    """A thin disc of gas and stars, and a Gaussian bulge of unit width and mass 0.5, in kiloparsecs and 1e10 suns."""
    step = 0.3
    disc = step * (np.indices((91, 91, 1)).reshape(3, -1).T - [45, 45, 0])
    disc = disc[np.linalg.norm(disc, axis=1) < 13.5]
    bulge = step * (np.indices((25, 25, 25)).reshape(3, -1).T - 12)
    bulge = bulge[np.linalg.norm(bulge, axis=1) < 3.6]
    gas, stars = disc_columns(disc[:, 0], disc[:, 1])
    bulge_density = 0.5 * np.exp(-(bulge**2).sum(axis=1) / 2) / (2 * np.pi) ** 1.5
    with h5py.File("spiral.hdf5", "w") as file:
        file.create_group("Header")
        file.create_group("HydroScheme").attrs.update({"Kernel function": b"Cubic spline (M4)", "Kernel gamma": [1.0]})
        file["PartType0/Coordinates"] = disc
        file["PartType0/Masses"] = gas * step**2
        file["PartType0/SmoothingLengths"] = np.full(len(disc), 0.5)
        file["PartType0/InternalEnergy"] = np.full(len(disc), 200.0)
        file["PartType4/Coordinates"] = np.vstack([disc, bulge])
        file["PartType4/Masses"] = np.append(stars * step**2, bulge_density * step**3)
    return Path("spiral.hdf5")


def helix() -> Path:
    """A chain of atoms, about 3.8 angstroms apart, in which a probe of 1.4 can touch no three at once."""
    turn = 0.6 * np.arange(60)
    radii = np.random.default_rng(1).choice([1.2, 1.52, 1.55, 1.7, 1.8], len(turn))
    np.savetxt("helix.xyzr", np.column_stack([6 * np.cos(turn), 6 * np.sin(turn), 2.2 * turn, radii]))
    return Path("helix.xyzr")


def close_packing() -> Path:
    """Touching spheres of radius 1, face-centred cubic, in a periodic box."""
    sites = np.indices((4, 4, 4)).reshape(3, -1).T
    centres, side = np.sqrt(2) * sites[sites.sum(axis=1) % 2 == 0], 4 * np.sqrt(2)
    header = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(centres)}\nITEM: BOX BOUNDS pp pp pp\n"
    header += f"0 {side}\n" * 3 + "ITEM: ATOMS x y z radius"
    np.savetxt("packing.dump", np.column_stack([centres, np.ones(len(centres))]), header=header, comments="")
    return Path("packing.dump")


def satellites() -> Path:
    """A sphere of radius 1, and small ones around it at growing distances."""
    distance, angle = np.geomspace(1.2, 4, 8), 2.4 * np.arange(8)
    small = np.column_stack([distance * np.cos(angle), distance * np.sin(angle), np.zeros(8), np.full(8, 0.05)])
    np.savetxt("satellites.xyzr", np.vstack([[0, 0, 0, 1], small]))
    return Path("satellites.xyzr")


def powder() -> Path:
    """A loose bed of grains that repeats along x and y. They lie at random, and some overlap."""
    count, radius, side, depth = 6000, 0.5, 30, 12
    centres = np.random.default_rng(1).uniform(0, [side, side, depth], (count, 3))
    header = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{count}\nITEM: BOX BOUNDS pp pp ff\n"
    header += f"0 {side}\n0 {side}\n0 {depth}\nITEM: ATOMS x y z radius"
    np.savetxt("powder.dump", np.column_stack([centres, np.full(count, radius)]), header=header, comments="")
    return Path("powder.dump")


def forest_snapshot() -> Path:
    """A periodic box of 10 Mpc/h at redshift 3, whose gas a few dozen waves have moved from a lattice."""
    rng, count, side, redshift = np.random.default_rng(2), 24, 1e4, 3
    lattice = (np.indices((count,) * 3).reshape(3, -1).T + 0.5) * side / count
    waves = 2 * np.pi / side * rng.integers(1, 5, (40, 3)) * rng.choice([-1, 1], (40, 3))
    phases = lattice @ waves.T + rng.uniform(0, 2 * np.pi, len(waves))
    shifts = -0.2 * np.sin(phases) @ (waves / (waves**2).sum(axis=1, keepdims=True))
    contrast = np.exp(0.2 * np.cos(phases).sum(axis=1))
    mass = 0.045 * 2.775e-8 * (side / count) ** 3  # Baryons' share of the critical density, in 1e10 suns over kpc^3.
    with h5py.File("forest.hdf5", "w") as file:
        cosmology = {"Redshift": redshift, "HubbleParam": 0.7, "Omega0": 0.3, "OmegaLambda": 0.7}
        file.create_group("Header").attrs.update({"BoxSize": side, **cosmology})
        file["PartType0/Coordinates"] = (lattice + shifts) % side
        file["PartType0/Velocities"] = shifts * 0.1 * np.sqrt(0.3) * (1 + redshift)  # As the waves grow.
        file["PartType0/Masses"] = np.full(len(lattice), mass)
        file["PartType0/Density"] = mass * (count / side) ** 3 * contrast
        file["PartType0/InternalEnergy"] = 200 * contrast**0.6
        file["PartType0/NeutralHydrogenAbundance"] = 3e-6 * contrast
    return Path("forest.hdf5")
