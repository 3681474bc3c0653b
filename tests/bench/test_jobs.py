"""The users' jobs run at a tiny size, and their checks catch spoiled answers. Nothing here judges a time."""

import json
import os
from unittest import mock

import numpy as np
import pytest

import raysphere
from loadtest import bench, brute_force, scenes
from loadtest.sections import calls, paths
from loadtest.service import SET

ATOMS = scenes.atoms(4)


@pytest.fixture
def client(daemon):
    with raysphere.Client(daemon.url) as connected:
        connected.put(SET, ATOMS, durable=False)
        yield connected


def test_sections_pass_their_checks_and_outlive_one_that_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("loadtest.service.FEWEST_RUNS", 1)
    monkeypatch.setattr("loadtest.service.MOST_RUNS", 1)
    sections = ["periodic", "bins", "grids", "local-molecule", "transfer", "paths", "neighbours", "tilt"]
    output = tmp_path / "results.json"
    with mock.patch.dict(os.environ):
        status = bench.main(["--size", "tiny", "--output", str(output), "--peers", "absent", "--only", *sections])
    results = json.loads(output.read_text())
    assert (status, results["failed_sections"]) == (1, ["ceiling"])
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


def test_rays_through_the_centres_do_not_pass_for_pixel_means(client):
    client.put(SET, [[0.5, 0.5, 0.5, 0.03]], durable=False)
    draw = calls.draw_map(client, calls.WINDOW)
    calls.check_pixel_means(client, draw(sampling="area"))
    with pytest.raises(AssertionError, match="finer rays"):
        calls.check_pixel_means(client, draw())
