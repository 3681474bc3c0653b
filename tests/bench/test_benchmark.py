"""The benchmark's checks pass a real daemon's answers and catch spoiled ones. Nothing here judges a time."""

import json
import subprocess

import numpy as np
import pytest

from loadtest import brute_force, checks, scenes, soak
from loadtest.service import SET, Service, binary_query, put_in_memory
from loadtest.wrk import SCRIPT, run_wrk
from support.scenes import as_rays, cloud

SPHERES = cloud(np.random.default_rng(1), 2000, 0.15)
RAYS = scenes.rays("uniform", 100)


@pytest.fixture(scope="module")
def service():
    with Service() as started:
        started.ask(put_in_memory(SPHERES))
        yield started


def ask_rays(service, **options):
    return service.ask(binary_query("rays", RAYS._asdict(), **options))


def with_change(answer, tensor, row, amount):
    changed = answer[tensor].copy()
    changed[row] += amount
    return {**answer, tensor: changed}


def without_first_hit(answer):
    assert answer["offsets"][1] > 0
    columns = {field: answer[field][1:] for field in ("id", "distance", "exit") if field in answer}
    return {"offsets": np.maximum(answer["offsets"] - 1, 0), **columns}


def test_lists_are_held_against_brute_force(service):
    rays, points = ask_rays(service), service.ask(binary_query("points", {"points": RAYS.origins}))
    checks.check_rays(rays, SPHERES, RAYS)
    checks.check_points(points, SPHERES, RAYS.origins)
    with pytest.raises(AssertionError, match="missed ids"):
        checks.check_rays(without_first_hit(rays), SPHERES, RAYS)
    with pytest.raises(AssertionError, match="missed ids"):
        checks.check_points(without_first_hit(points), SPHERES, RAYS.origins)
    with pytest.raises(AssertionError, match="off the surface"):
        checks.check_rays(with_change(rays, "exit", 0, 1e-9), SPHERES, RAYS)


@pytest.mark.parametrize(("ids", "distances"), [([5, 1, 2], [9, 2, 1]), ([5, 2, 1], [9, 1, 1]), ([5, 1, 1], [9, 1, 1])])
def test_order_is_by_distance_then_id_within_each_list(ids, distances):
    offsets = np.array([0, 0, 1, 3, 3])
    checks.check_order({"offsets": offsets, "id": np.array([5, 1, 2]), "distance": np.array([9, 1, 1])})
    with pytest.raises(AssertionError, match="hit 2 is out of order"):
        checks.check_order({"offsets": offsets, "id": np.array(ids), "distance": np.array(distances)})


def test_a_total_must_be_exact():
    answer = {"offsets": np.array([0, 1000])}
    checks.check_total(answer, 1000)
    with pytest.raises(AssertionError, match="999 are known"):
        checks.check_total(answer, 999)


@pytest.mark.parametrize(
    ("check", "options", "tensor"),
    [
        (checks.check_nearest, {"limit": 1}, "id"),
        (checks.check_counts, {"mode": "count"}, "count"),
        (checks.check_head, {"method": "flat"}, "distance"),
    ],
)
def test_other_answers_are_held_against_the_lists(service, check, options, tensor):
    all_hits, answer = ask_rays(service, method="tree"), ask_rays(service, **options)
    check(answer, all_hits)
    with pytest.raises(AssertionError, match=tensor):
        check(with_change(answer, tensor, -1, 1), all_hits)


def test_json_is_held_against_binary(service):
    results, answer = service.api.query(SET, "rays", as_rays(*RAYS)), ask_rays(service)
    checks.check_json(results, answer)
    with pytest.raises(AssertionError, match="JSON"):
        checks.check_json(results, without_first_hit(answer))


@pytest.mark.parametrize("profile", ["uniform", "cubic_spline", "wendland_c2"])
def test_sums_are_held_against_quadrature(service, profile):
    sums = ask_rays(service, mode="sum", profile=profile)["sum"]
    brute_force.check_sums(sums, SPHERES, RAYS, profile)
    with pytest.raises(AssertionError, match="sums to"):
        brute_force.check_sums(sums * 1.0001, SPHERES, RAYS, profile)


def test_wrk_fails_on_replies_that_are_not_2xx():
    with Service() as without_the_set, pytest.raises(AssertionError, match="not 2xx"):
        run_wrk("wrk", without_the_set, "ray", connections=1, seconds=1)


def test_wrk_sends_the_key_that_it_is_given(start_daemon):
    daemon = start_daemon("--demo", "--api-key", "secret")
    options = ["-t1", "-c1", "-d1", f"-s{SCRIPT}", "-HAuthorization: Bearer secret"]
    printed = subprocess.check_output(["wrk", *options, f"{daemon.url}/v1/sets/demo", "--", "ray"], text=True)
    load = json.loads(printed.splitlines()[-1])
    assert load["requests"] > load["bad_replies"] == 0


def test_the_soak_notices_growing_memory():
    warming_up = [0, 5e8] + [1e9] * 6
    assert soak.check_flat("host", warming_up) == "host memory went from 1000.0 to 1000.0 MB"
    with pytest.raises(AssertionError, match="host memory went from"):
        soak.check_flat("host", [1e9 + 1e7 * turn for turn in range(8)])
