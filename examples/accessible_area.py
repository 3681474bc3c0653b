"""Each atom's solvent-accessible area, by the method of Shrake and Rupley: accessible_area.py [PROTEIN.pqr]"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import samples

import raysphere

PROBE = 1.4  # The radius of water, in angstroms.
PLACES = 1000  # On each atom.

protein = raysphere.read_spheres(sys.argv[1] if len(sys.argv) > 1 else samples.helix())
atoms = protein.spheres

with raysphere.local() as client:
    client.put("protein", protein)
    # Rolls the probe over each atom, and counts the places where it touches another.
    buried = client.points("protein", raysphere.Surfaces(PLACES, offset=PROBE), mode="any", radius=PROBE, group=PLACES)
areas = 4 * np.pi * (atoms[:, 3] + PROBE) ** 2 * (1 - buried / PLACES)
print(f"accessible area: {areas.sum():,.1f} square angstroms, on {np.count_nonzero(areas)} of {len(atoms)} atoms")

figure, axes = plt.subplots(figsize=(9, 3), layout="constrained")
order = np.argsort(atoms[:, 1])
drawn = axes.scatter(atoms[order, 2], atoms[order, 0], s=1000 / len(atoms) ** 0.5, c=areas[order])
axes.set(aspect="equal", xlabel="z (Å)", ylabel="x (Å)")
figure.colorbar(drawn, label="accessible area (Å²)")
figure.savefig("accessible_area.png")
