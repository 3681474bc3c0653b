"""Solvent-accessible area by the Shrake-Rupley method, checked on two overlapping atoms, which have a closed form.

Needs a daemon, at RAYSPHERE_URL or the default address. Writes accessible_area.png.
"""

import os

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import raysphere

PROBE, CARBON, OXYGEN = 1.4, 1.7, 1.52  # Radii in angstroms.
DOTS = 2000

# Dots spread evenly over the unit sphere, along a golden spiral.
height = (np.arange(DOTS) + 0.5) / DOTS * 2 - 1
angle = np.arange(DOTS) * np.pi * (3 - np.sqrt(5))
ring = np.sqrt(1 - height**2)
UNIT_DOTS = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])


def accessible_area(client: raysphere.Client, atoms: NDArray[np.float64]) -> float:
    """Rolls the probe over each atom, and counts the places where it touches no other. Takes any [N, 4] molecule."""
    client.put("molecule", atoms, durable=False)
    reach = atoms[:, 3] + PROBE
    probes = atoms[:, np.newaxis, :3] + reach[:, np.newaxis, np.newaxis] * UNIT_DOTS
    own_atom = np.repeat(np.arange(len(atoms)), DOTS)
    blocked = client.points("molecule", probes.reshape(-1, 3), mode="any", radius=PROBE, exclude=own_atom)
    return float(4 * np.pi * reach**2 @ (1 - blocked.reshape(-1, DOTS).mean(axis=1)))


def closed_form(separation: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each swollen atom keeps the part on its own side of the plane where the two surfaces meet."""
    a, b = CARBON + PROBE, OXYGEN + PROBE
    distance = np.minimum(separation, a + b)
    plane = (distance**2 + a**2 - b**2) / (2 * distance)
    area: NDArray[np.float64] = 2 * np.pi * (a * (a + plane) + b * (b + distance - plane))
    return area


client = raysphere.Client(os.environ.get("RAYSPHERE_URL", "http://127.0.0.1:8470"))
separations = np.linspace(0.5, 7, 14)
measured = [accessible_area(client, np.array([[0, 0, 0, CARBON], [d, 0, 0, OXYGEN]])) for d in separations]
print(f"largest error: {np.abs(measured / closed_form(separations) - 1).max():.2%}")
np.testing.assert_allclose(measured, closed_form(separations), rtol=0.005)

figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
curve = np.linspace(0.5, 7, 200)
axes.plot(curve, closed_form(curve), label="closed form")
axes.plot(separations, measured, "o", label=f"{DOTS} probes an atom")
axes.set(xlabel="distance from carbon to oxygen (Å)", ylabel="accessible area (Å²)")
axes.legend()
figure.savefig("accessible_area.png")
