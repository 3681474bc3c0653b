"""The users' jobs run at a tiny size, and their checks catch spoiled answers. Nothing here judges a time."""

import json
import os
from functools import partial
from unittest import mock

import numpy as np
import pytest

import raysphere
from loadtest import bench, brute_force, scenes
from loadtest.sections import calls, light, maps, paths
from loadtest.service import SET

ATOMS = scenes.atoms(4)


@pytest.fixture
def client(daemon):
    with raysphere.Client(daemon.url) as connected:
        connected.put(SET, ATOMS, durable=False)
        yield connected


def test_sections_pass_their_checks_and_outlive_one_that_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("loadtest.service.MOST_RUNS", 1)
    monkeypatch.setattr("loadtest.run.WARM_UPS", 1)
    monkeypatch.setitem(bench.SECTIONS, "client", bench.Section(mock.Mock(side_effect=RuntimeError)))
    sections = ["periodic", "sightlines", "maps", "volumes", "local-molecule", "transfer", "spectra", "paths"]
    output = tmp_path / "results.json"
    with mock.patch.dict(os.environ):
        status = bench.main(["--size", "tiny", "--output", str(output), "--only", "client", *sections])
    results = json.loads(output.read_text())
    assert (status, results["failed_sections"]) == (1, ["client"])
    assert {row["section"] for row in results["rows"]} == {"map", *sections}


def test_counts_gaps_voxels_and_buried_points_are_held_against_every_sphere(client):
    rays = scenes.rays("uniform", 30)
    nearest, voxels = client.points(SET, rays.origins, mode="nearest"), raysphere.Grid([0, 0, 0], np.eye(3), [9] * 3)
    for answer, check in (
        (client.rays(SET, *rays, mode="count"), lambda counts: brute_force.check_counts(counts, ATOMS, rays)),
        (nearest.id, lambda ids: brute_force.check_gaps(ids, nearest.gap, ATOMS, rays.origins)),
        (nearest.gap, lambda gaps: brute_force.check_gaps(nearest.id, gaps, ATOMS, rays.origins)),
        (client.points(SET, voxels, mode="any"), lambda filled: brute_force.check_voxels(filled, ATOMS, 1)),
        (calls.count_buried(client), lambda buried: brute_force.check_buried(buried, ATOMS, 100, 1.4)),
    ):
        check(answer)
        spoiled = np.array(answer, float)
        spoiled.flat[-1] += 1
        with pytest.raises(AssertionError):
            check(spoiled)


def test_bins_and_channels_must_be_in_their_places(client, rng):
    rays, channels, edges = scenes.rays("uniform", 10), rng.normal(size=(len(ATOMS), 2)), np.linspace(0, 4, 4)
    client.patch(SET, channels={"a": channels[:, 0], "b": channels[:, 1]})
    sums = client.rays(SET, *rays, mode="sum", profile="cubic_spline", edges=edges, channels=["a", "b"])
    brute_force.check_sums(sums, ATOMS, rays, "cubic_spline", edges, channels)
    for spoiled in (sums[:, ::-1], sums[..., ::-1]):
        with pytest.raises(AssertionError, match="sums to"):
            brute_force.check_sums(spoiled, ATOMS, rays, "cubic_spline", edges, channels)


def test_a_wrong_reflectance_and_a_lopsided_matrix_are_caught(client):
    with pytest.raises(AssertionError, match="the bed reflects"):
        paths.check_reflectance(round(0.6463 * 4096**2), 4096**2, scenes.SIZES["full"].bed)
    spheres, period = scenes.bed(2)
    client.put(SET, spheres, period=[period, period, 0], durable=False)
    pairs = client.rays(SET, raysphere.Surfaces(paths.SAMPLES), mode="paths", per="pair")
    paths.check_pairs(pairs, spheres)
    with pytest.raises(AssertionError, match="not reciprocal"):
        paths.check_pairs(pairs, spheres ** [1, 1, 1, 3])


def test_probes_at_the_centres_do_not_pass_for_means(client):
    client.put(SET, [[0.5, 0.5, 0.5, 0.15]], durable=False)
    densities = partial(client.points, SET, mode="sum", profile=maps.PROFILE)
    for ask, grid in ((maps.columns(client), maps.square), (densities, maps.cube)):
        maps.check_means(ask(grid(maps.WINDOW), sampling="area"), ask, grid)
        with pytest.raises(AssertionError, match="finer probes"):
            maps.check_means(ask(grid(maps.WINDOW), sampling="centre"), ask, grid)


def test_shifted_spectra_and_scaled_densities_are_caught(client):
    particles, velocities, origins = light.moving_gas(300, 2)
    light.put_moving(client, particles, velocities)
    rays, shifted = scenes.Rays(origins, np.tile([0.0, 0, 1], (2, 1))), np.roll(light.forest(client, origins), 1, 1)
    line = velocities[:, 2], light.WIDTH, light.HUBBLE
    with pytest.raises(AssertionError, match="is off by"):
        brute_force.check_wrapped_spectra(shifted, particles, rays, maps.PROFILE, *line)
    densities = client.points(SET, maps.cube(4), mode="sum", profile=maps.PROFILE, sampling="centre")
    with pytest.raises(AssertionError, match="the density at"):
        brute_force.check_densities(1.001 * densities, particles, maps.PROFILE)
