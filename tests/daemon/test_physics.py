"""Known physics, each result within five standard errors or its documented bound."""

import numpy as np
import pytest

from support.scenes import unit_vectors

COUNT, RADIUS = 200_000, 0.007  # In a periodic unit box, so the count is also the number density.
SAMPLES = 20_000
FILLING = COUNT * 4 / 3 * np.pi * RADIUS**3


@pytest.fixture
def gas(api, rng):
    """Independently placed spheres, so many that the set's own scatter is small beside the sampling error."""
    recipe = {"count": COUNT, "seed": int(rng.integers(2**32)), "radius": [RADIUS, RADIUS]}
    api.call("PUT", "/v1/sets/gas?durable=false", {"generate": recipe, "period": [1, 1, 1]})
    yield "/v1/sets/gas"
    api.call("DELETE", "/v1/sets/gas")


def assert_mean(samples, expected):
    assert samples.mean() == pytest.approx(expected, abs=5 * samples.std() / np.sqrt(len(samples)))


def test_uncovered_share_of_points(api, rng, gas):
    covered = api.binary("POST", f"{gas}/points?mode=any", points=rng.uniform(0, 1, (SAMPLES, 3)))["any"]
    assert_mean(~covered, np.exp(-FILLING))


def test_covered_share_and_summed_chords_of_lines(api, rng, gas):
    rays = {"origins": rng.uniform(0, 1, (SAMPLES, 3)), "directions": unit_vectors(rng, SAMPLES)}
    covered = api.binary("POST", f"{gas}/rays?mode=covered&max_distance=0.05", **rays)["covered"]
    assert_mean(covered / 0.05, 1 - np.exp(-FILLING))
    assert_mean(api.binary("POST", f"{gas}/rays?mode=sum&max_distance=0.05", **rays)["sum"] / 0.05, FILLING)


def test_mean_free_path_from_outside_the_spheres(api, rng, gas):
    points = rng.uniform(0, 1, (SAMPLES, 3))
    origins = points[~api.binary("POST", f"{gas}/points?mode=any", points=points)["any"]]
    directions = unit_vectors(rng, len(origins))
    first = api.binary("POST", f"{gas}/rays?limit=1&max_distance=2", origins=origins, directions=directions)
    assert len(first["distance"]) == len(origins)
    assert_mean(first["distance"], 1 / (COUNT * np.pi * RADIUS**2))


@pytest.mark.parametrize("profile", ["cubic_spline", "wendland_c2"])
def test_kernel_integrates_to_the_spheres_weight(api, profile):
    radius, weight = 1.5, 7
    api.put("scene", [[0, 0, 0, radius]], weights=[weight])
    nodes, widths = np.polynomial.legendre.leggauss(200)
    r, dr = (nodes + 1) * radius / 2, widths * radius / 2
    path, points = f"?mode=sum&profile={profile}", np.outer(r, [0.6, 0.8, 0])
    up = np.tile([0.0, 0, 1], (len(r), 1))

    column = api.binary("POST", f"/v1/sets/scene/rays{path}", origins=points - 5 * up, directions=up)["sum"]
    assert column @ (2 * np.pi * r * dr) == pytest.approx(weight, abs=1e-6 * column.max() * np.pi * radius**2)
    density = api.binary("POST", f"/v1/sets/scene/points{path}", points=points)["sum"]
    assert density @ (4 * np.pi * r**2 * dr) == pytest.approx(
        weight, abs=1e-6 * density.max() * 4 / 3 * np.pi * radius**3
    )
