"""A galaxy's stars as seen through the dust in its gas, in three bands: dusty_galaxy.py [SNAPSHOT.hdf5]"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import samples
import snapshots

import raysphere

# Milky Way dust has a magnitude of E(B-V) for 5.8e21 hydrogen atoms a cm^2 (Bohlin, Savage and Drake 1978, ApJ 224,
# 132). A_V is 3.1 times that, and the bands follow Cardelli, Clayton and Mathis (1989, ApJ 345, 245, table 3).
GRAMS_PER_ATOM = 1.4 * 1.67e-24  # With its share of helium.
OPACITY_V = 0.4 * np.log(10) * 3.1 / 5.8e21 / GRAMS_PER_ATOM  # cm^2 for each gram of gas.
BANDS = {"R": 0.751, "V": 1.0, "B": 1.337}
STAR_RADIUS, INCLINATION = 0.5, np.radians(60)  # The radius is in the file's unit.

path = sys.argv[1] if len(sys.argv) > 1 else samples.spiral_galaxy()
gas, stars = snapshots.read_gas(path), raysphere.read_spheres(path, particle_type=4, radius=STAR_RADIUS)
assert gas.weights is not None  # They are the masses.
assert stars.weights is not None
# Stars and gas share one set. Each star shines by its mass, and alike in all bands.
light = np.append(np.zeros(len(gas.weights)), stars.weights)
dust = np.append(gas.weights, np.zeros(len(stars.weights))) * OPACITY_V * snapshots.unit_of_column(gas)
channels = {"light": light} | {band: share * dust for band, share in BANDS.items()}

centre = np.median(stars.spheres[:, :3], axis=0)
width = 2.2 * np.percentile(np.linalg.norm(stars.spheres[:, :3] - centre, axis=1), 90)
direction = [0, np.sin(INCLINATION), -np.cos(INCLINATION)]
view = raysphere.Grid.image(centre, direction, up=[0, 0, 1], width=width, depth=2 * width, shape=(64, 112))

with raysphere.local() as client:
    client.put("galaxy", np.vstack([gas.spheres, stars.spheres]), channels=channels, period=gas.period)
    kernel = gas.kernel or "cubic_spline"
    seen = client.rays("galaxy", view, mode="transfer", profile=kernel, absorption=list(BANDS), emission=["light"] * 3)
    emitted = client.rays("galaxy", view, mode="sum", profile=kernel, channels="light")
for band, share in zip(BANDS, seen.intensity.sum(axis=(0, 1)) / emitted.sum(), strict=True):
    print(f"{band}: {share:.1%} of the light in view gets out")

figure, panels = plt.subplots(1, 2, figsize=(9, 2.9), layout="constrained")
for axes, image, title in zip(panels, (emitted.repeat(3, 2), seen.intensity), ("emitted", "seen"), strict=True):
    colours = np.arcsinh(100 * image / emitted.max()) / np.arcsinh(100)
    axes.imshow(colours.clip(0, 1), interpolation="bilinear")
    axes.set(title=title, xticks=[], yticks=[])
figure.savefig("dusty_galaxy.png")
