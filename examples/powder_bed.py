"""Lights a powder bed from above, and finds where the light is absorbed: powder_bed.py [BED.dump]"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import samples

import raysphere

ABSORPTIVITY = 0.3  # Of a grain's surface. The rest is reflected diffusely.
SIDE = 500  # The beam has SIDE^2 paths.
LAYERS = 24

bed = raysphere.read_spheres(sys.argv[1] if len(sys.argv) > 1 else samples.powder())
centres, radii = bed.spheres[:, :3], bed.spheres[:, 3]
period = np.array(bed.period or (0, 0, 0)) * [1, 1, 0]  # A bed has a top and a bottom.
low, size = centres.min(axis=0), np.where(period > 0, period, np.ptp(centres, axis=0))
top, steps = (centres[:, 2] + radii).max(), np.diag(size)[:2] / SIDE
beam = raysphere.Grid([*low[:2], top] + steps.sum(axis=0) / 2, steps, [SIDE, SIDE], direction=[0, 0, -1])

with raysphere.local() as client:
    client.put("bed", bed, period=period)
    tally = client.rays("bed", beam, mode="paths", absorptivity=ABSORPTIVITY, per="sphere")
shares = tally.absorbed / SIDE**2
passed, reflected = tally.escaped[2] / SIDE**2
error = np.sqrt(reflected * (1 - reflected)) / SIDE
print(f"absorbed {shares.sum():.4f}, reflected {reflected:.4f} +- {error:.4f}, passed {passed:.4f}")

figure, (side, profile) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained", sharey=True)
depths = top - centres[:, 2]
figure.colorbar(side.scatter(centres[:, 0], depths, 12, shares, norm="log"), label="a grain's share of the beam")
side.set(xlabel="x", ylabel="depth of the grain's centre", ylim=(depths.max() + radii.max(), 0))
profile.hist(depths, LAYERS, weights=shares, orientation="horizontal")
profile.set(xlabel="share of the beam that is absorbed")
figure.savefig("powder_bed.png")
