"""A molecule and scattered rays, from the Python call to the array."""

from functools import partial

import numpy as np

import raysphere
from loadtest import brute_force, checks, scenes
from loadtest.run import IN_PROCESS, Run
from loadtest.sections.bulk import report_batches
from loadtest.service import SET, timed
from support.oracle import Array

SAMPLES, PROBE_RADIUS = 100, 1.4
VOXEL_SPACING = 0.4
SINGLE_RAYS = 2000


def count_buried(client: raysphere.Client, samples: int = SAMPLES) -> raysphere.Values:
    surfaces = raysphere.Surfaces(samples, offset=PROBE_RADIUS)
    return client.points(SET, surfaces, mode="any", radius=PROBE_RADIUS, group=samples)


def measure_molecule(run: Run, way: str) -> None:
    atoms = scenes.atoms(run.size.atoms)
    voxels = raysphere.Grid([0, 0, 0], VOXEL_SPACING * np.eye(3), [run.size.voxels] * 3)
    with run.client(way) as client:
        client.put(SET, atoms, durable=False)

        def check_buried(buried: Array) -> None:
            brute_force.check_buried(buried, atoms, SAMPLES, PROBE_RADIUS)

        run.report_job(way, "accessible area", partial(count_buried, client), check_buried)
        fill = partial(client.points, SET, voxels, mode="any")
        run.report_job(way, "voxels", fill, lambda filled: brute_force.check_voxels(filled, atoms, VOXEL_SPACING))


def measure_local(run: Run) -> None:
    """Incoherent rays in the scene `uniform`."""
    spheres, rays = scenes.spheres("uniform"), scenes.rays("uniform", run.size.rays)
    with run.client(IN_PROCESS) as client:
        report_batches(run, IN_PROCESS, client, spheres, rays)
        checks.check_rays(checks.as_answer(client.rays(SET, *rays.head(1))), spheres, rays.head(1))
        calls = [partial(client.rays, SET, *ray) for ray in zip(*rays.head(SINGLE_RAYS), strict=True)]
        run.report.add(IN_PROCESS, "one ray", [1e3 * timed(call)[1] for call in calls], "us")
