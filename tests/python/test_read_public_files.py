"""read_spheres on public files from the tools that write these formats.

They are not part of the project. SPHERE_FILES names a folder with copies.
"""

import math
import os
from pathlib import Path

import pytest

from raysphere import read_spheres

FOLDER = os.environ.get("SPHERE_FILES")

pytestmark = pytest.mark.skipif(not FOLDER, reason="SPHERE_FILES is not set")


@pytest.mark.parametrize(
    ("name", "count", "radii", "coordinates"),
    [
        ("1AFS_chain.pqr", 10524, (0, 2), (-53.5, 87.945)),
        ("3VI4_pockets.pqr", 7305, (3.4, 5.83), (-110.77, 55.065)),
        ("achbp.pqr", 16090, (1, 2), (-3.053, 85.566)),
        ("ahf_tiny.AHF_halos", 9, (57.96, 152.4), (14698.6, 25060.6)),
        ("balls_2zsk.xyzr", 3545, (1.49, 2.01), (-13.481, 65.946)),
        ("deme_TeddyBear.csv", 18, (0.15, 0.5748), (-0.826474, 0.875609)),
        ("deme_output_0001.csv", 26208, (0.016, 0.016), (-0.96002, 0.949802)),
        ("liggghts_packing.particles", 22410, (0.001, 0.021), (0.000779412, 1.59622)),
        ("nufeb_diameter.lammmps", 1841, (3.88e-07, 9.839e-07), (3.94121e-07, 9.95774e-05)),
        ("packing.xyzd", 10000, (0.4996, 0.4996), (0.000877076, 20.0818)),
        ("voro_pack_six_cube_poly", 159, (0.2511, 0.7463), (-2.73562, 6.20228)),
    ],
)
def test_public_file(name, count, radii, coordinates):
    found = read_spheres(Path(FOLDER, name), columns="id,x,y,z,r" if name.startswith("voro") else None)
    centres, radius = found.spheres[:, :3], found.spheres[:, 3]
    assert len(found) == len(set(found.ids)) == count
    assert (radius.min(), radius.max()) == pytest.approx(radii, rel=2e-4, abs=0)
    assert (centres.min(), centres.max()) == pytest.approx(coordinates, rel=1e-5, abs=0)


def test_an_arepo_snapshot():
    path = Path(FOLDER, "galaxy_interaction.hdf5")
    gas = read_spheres(path, volume_factor=1, channels="Density")
    assert (len(gas), gas.period, len(read_spheres(path, radius=1, particle_type=4))) == (7217, None, 3716)
    assert gas.weights.sum() == pytest.approx(0.446815, rel=1e-6)
    assert 4 / 3 * math.pi * gas.spheres[:, 3] ** 3 * gas.channels["Density"] == pytest.approx(gas.weights, rel=1e-12)
