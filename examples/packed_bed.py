"""Porosity and chord lengths of a periodic close-packed bed, checked against their closed forms.

Needs a daemon, at RAYSPHERE_URL or the default address. Writes packed_bed.png.
"""

import os

import matplotlib.pyplot as plt
import numpy as np

import raysphere

POINTS, RAYS, RAY_LENGTH = 200_000, 5_000, 40.0

# Touching spheres of diameter 1, face-centred cubic: every other site of a cubic lattice.
sites = np.indices((8, 8, 8)).reshape(3, -1).T
centres = sites[sites.sum(axis=1) % 2 == 0] / np.sqrt(2)
side = 8 / np.sqrt(2)

client = raysphere.Client(os.environ.get("RAYSPHERE_URL", "http://127.0.0.1:8470"))
client.put("fcc", np.column_stack([centres, np.full(len(centres), 0.5)]), period=[side] * 3, durable=False)

rng = np.random.default_rng(1)
porosity = 1 - client.points("fcc", rng.uniform(0, side, (POINTS, 3)), mode="any").mean()

origins, directions = rng.uniform(0, side, (RAYS, 3)), rng.normal(size=(RAYS, 3))
solid = client.rays("fcc", origins, directions, mode="intervals", max_distance=RAY_LENGTH)
chords = solid.exit - solid.distance
entries = np.count_nonzero(solid.distance > 0)  # A chord that a ray starts in was not entered.
mean_solid = chords.sum() / entries
mean_void = (RAYS * RAY_LENGTH - chords.sum()) / entries

# The mean chord of any phase is four times its volume over its surface.
known_porosity = 1 - np.pi / np.sqrt(18)
for label, measured, known in (
    ("porosity", porosity, known_porosity),
    ("mean solid chord", mean_solid, 2 / 3),
    ("mean void chord", mean_void, 2 / 3 * known_porosity / (1 - known_porosity)),
):
    print(f"{label}: {measured:.4f}, known {known:.4f}")
    np.testing.assert_allclose(measured, known, rtol=0.015)

figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
whole_chords = chords[(solid.distance > 0) & (solid.exit < RAY_LENGTH)]
voids = np.concatenate([ray.distance[1:] - ray.exit[:-1] for ray in solid])
for label, lengths in (("solid", whole_chords), ("void", voids)):
    axes.hist(lengths, bins=60, range=(0, 1.5), density=True, alpha=0.6, label=label)
axes.plot([0, 1], [0, 2], "k--", label="a sphere: 2 l")
axes.set(xlabel="chord length l, in diameters", ylabel="probability density", title=f"porosity {porosity:.3f}")
axes.legend()
figure.savefig("packed_bed.png")
