"""A column-density map of a Plummer sphere made of SPH particles, checked against its known projection.

Needs a daemon, at RAYSPHERE_URL or the default address. Writes column_density.png.
"""

import os

import matplotlib.pyplot as plt
import numpy as np

import raysphere

PARTICLES, NEIGHBOURS = 100_000, 32
PIXELS, HALF_WIDTH = 128, 3.0

# Total mass 1 and scale radius 1. Each particle's kernel reaches about as far as its neighbours.
rng = np.random.default_rng(1)
distance = (rng.uniform(size=PARTICLES) ** (-2 / 3) - 1) ** -0.5
direction = rng.normal(size=(PARTICLES, 3))
centres = direction * (distance / np.linalg.norm(direction, axis=1))[:, np.newaxis]
radii = np.cbrt(NEIGHBOURS / PARTICLES * (1 + distance**2) ** 2.5)

client = raysphere.Client(os.environ.get("RAYSPHERE_URL", "http://127.0.0.1:8470"))
masses = np.full(PARTICLES, 1 / PARTICLES)
client.put("plummer", np.column_stack([centres, radii]), weights=masses, durable=False)

# One sightline along z through the middle of each pixel.
ticks = ((np.arange(PIXELS) + 0.5) / PIXELS * 2 - 1) * HALF_WIDTH
x, y = (grid.ravel() for grid in np.meshgrid(ticks, ticks))
origins = np.column_stack([x, y, np.full_like(x, -100)])
column = client.rays("plummer", origins, [0, 0, 1], mode="sum", profile="cubic_spline")

ring_edges = np.linspace(0, HALF_WIDTH, 13)
impact = np.hypot(x, y)
pixels = np.histogram(impact, ring_edges)[0]
measured = np.histogram(impact, ring_edges, weights=column)[0] / pixels
known = np.histogram(impact, ring_edges, weights=1 / (np.pi * (1 + impact**2) ** 2))[0] / pixels
print(f"largest error in a ring: {np.abs(measured / known - 1).max():.1%}")
np.testing.assert_allclose(measured, known, rtol=0.06)

figure, (picture, profile) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
image = picture.pcolormesh(ticks, ticks, column.reshape(PIXELS, PIXELS), norm="log", cmap="magma")
picture.set(aspect="equal", xlabel="x", ylabel="y")
figure.colorbar(image, label="column density")
rings = (ring_edges[1:] + ring_edges[:-1]) / 2
profile.semilogy(rings, known, label=r"$1 / \pi (1 + R^2)^2$")
profile.semilogy(rings, measured, "o", label="traced")
profile.set(xlabel="projected radius R", ylabel="mean column density")
profile.legend()
figure.savefig("column_density.png")
