"""Tallies of paths: they add up the single paths however the job is cut, and give the view factors of theory."""

import numpy as np
import pytest

from faults import DeviceControls
from support.client import assert_same_tensors
from support.daemon import Daemon
from support.hogs import await_metric
from support.paths import SET, UNFINISHED, closed_room, follow, separate_spheres, tallies_of
from support.raw import Raw, message
from support.scenes import X_RAY, as_rays, cloud, unit_vectors

WALKS = 'raysphere_kernel_launches_total{kernel="walk"}'
SEARCHES = "raysphere_batch_requests_count"
TALLIES = 'raysphere_kernel_launches_total{kernel="tally_spheres"}'
GREY = {"absorptivity": 0.4, "bounces": 3, "seed": 5}


@pytest.fixture(scope="module")
def device(tmp_path_factory):
    return DeviceControls.create(tmp_path_factory.mktemp("controls"))


@pytest.fixture(scope="module")
def small(device):
    """A daemon whose chunks have a few thousand paths, on two cores of the CPU."""
    options = ("--device", "cpu", "--max-device-memory", "8M", "--max-hits", 3000, "--query-timeout", 1000)
    with Daemon(*options, env={**device.env, "POCL_MAX_PTHREAD_COUNT": 2}) as daemon:
        yield daemon


def put_slab(rng, *apis):
    """Returns the ids, which are in no order. All four fates occur in it."""
    spheres, ids = cloud(rng, 40, 0.2), rng.permutation(900)[:40]
    for api in apis:
        api.put("paths", spheres, ids=ids.tolist(), period=[1, 1, 0], durable=False)
    return ids


def counting(api, call, *metrics):
    """The call's result, and by how much each metric has risen."""
    before, result = api.metrics(), call()
    return result, *(api.metrics()[name] - before[name] for name in metrics)


@pytest.mark.parametrize(
    "source", [{"samples": 1}, {"samples": 400}, {"samples": 9000, "first": 27000, "count": 27000}]
)
def test_tallies_add_up_the_paths_in_one_chunk_or_many(api, small, rng, source):
    """The last source's spheres each take several chunks."""
    ids = put_slab(rng, api, small.api)
    paths = follow(api, surfaces=source, **GREY)
    assert len(set(paths["fate"])) == 4 or source["samples"] != 400
    for per, want in (("sphere", tallies_of(paths, ids)), ("pair", tallies_of(paths, ids, source["samples"]))):
        ask = {"surfaces": source, "per": per, **GREY}
        assert_same_tensors(follow(api, **ask), want, per)
        cut, searches = counting(small.api, lambda ask=ask: follow(small.api, **ask), SEARCHES)
        assert_same_tensors(cut, want, per)
        assert searches >= len(paths["fate"]) / 4000
        reply = api.call("POST", f"{SET}/rays", {"mode": "paths", **ask})
        assert "results" not in reply
        assert_same_tensors({name: reply[name] for name in want}, want, per)


def test_a_chunk_that_is_run_again_counts_once(api, small, device):
    """The device seems so slow that the first chunk is given up at its first pause."""
    ask = {"surfaces": {"samples": 1500, "first": 56 * 1500}, "per": "sphere", "absorptivity": 0.005, "bounces": 200}
    for client in (api, small.api):
        client.put("paths", np.vstack([closed_room(), [0, 0, 0, 0.2]]), durable=False)
    device.command_ns = 9_000_000_000
    try:
        got, searches, tallies = counting(small.api, lambda: follow(small.api, **ask), SEARCHES, TALLIES)
    finally:
        device.command_ns = 0
    assert searches > tallies > 1
    assert_same_tensors(got, follow(api, **ask))
    assert got["absorbed"].sum() + got["unfinished"] == 1500


def test_long_paths_are_parked_between_launches_and_keep_their_bits(api, small, device, rng):
    ask = {"rays": as_rays(np.zeros((5, 3)), unit_vectors(rng, 5)), "absorptivity": 0, "bounces": 3000, "specular": 0.5}
    spheres = separate_spheres(rng, 2)
    for client in (api, small.api):
        client.put("paths", spheres, period=[1, 1, 1], durable=False)
    device.command_ns = 50_000_000
    try:
        got, launches = counting(small.api, lambda: follow(small.api, **ask) and follow(small.api, **ask), WALKS)
    finally:
        device.command_ns = 0
    assert launches > 50
    assert set(got["fate"]) == {UNFINISHED}
    assert_same_tensors(got, follow(api, **ask))


def test_an_endless_path_lets_others_by_and_ends_with_its_client(small):
    small.api.put("paths", [[3, 0, 0, 1], [-3, 0, 0, 1]], durable=False)
    endless = f"{SET}/rays?origin=0,0,0&direction=1,0,0&mode=paths&absorptivity=0&specular=1&bounces={2**31 - 1}"
    with Raw(small.port, message("GET", endless, b"")):
        await_metric(small.api, "queue_depth", 1)
        assert follow(small.api, rays=[X_RAY], per="sphere")["absorbed"].tolist() == [1, 0]
        assert small.api.metrics()["raysphere_queue_depth"] == 1
    await_metric(small.api, "queue_depth", 0)


def test_trapped_paths_obey_the_deadline(start_daemon):
    api = start_daemon("--query-timeout", 0.3).api
    api.put("paths", np.vstack([closed_room(), [0, 0, 0, 0.2]]), durable=False)
    trapped = {"surfaces": {"samples": 10**4, "first": 56 * 10**4}, "absorptivity": 0, "bounces": 2**31 - 1}
    problem = api.refuses(503, "--query-timeout", "POST", f"{SET}/rays", {"mode": "paths", "per": "sphere", **trapped})
    assert problem["code"] == "deadline"


def test_a_matrix_beyond_the_limit_is_refused_and_the_daemon_goes_on(small, rng):
    small.api.put("paths", separate_spheres(rng, 6), period=[1, 1, 1], durable=False)
    ask = {"mode": "paths", "per": "pair", "surfaces": {"samples": 60}}
    assert small.api.refuses(413, "pairs", "POST", f"{SET}/rays", ask)["limit"] == "--max-hits"
    assert follow(small.api, per="pair", surfaces={"samples": 60, "count": 600})["count"].sum() == 600


@pytest.mark.parametrize("count", [0, 2])
def test_no_paths_give_tallies_of_zeros(api, count):
    api.put("paths", np.ones((count, 4)), durable=False)
    zeros = {"absorbed": [0] * count, "escaped": np.zeros((3, 2)), "unfinished": [0], "buried": [0]}
    assert_same_tensors(follow(api, rays=[], per="sphere"), zeros)
    pairs = follow(api, surfaces={"samples": 3, "count": 0}, per="pair")
    assert {name: tensor.tolist() for name, tensor in pairs.items() if tensor.size} == {"offsets": [0]}


def view_factors(api, count, samples, **options):
    pairs = follow(api, surfaces={"samples": samples, "seed": options["seed"]}, per="pair", **options)
    factors = np.zeros((count, count))
    factors[np.repeat(np.arange(count), np.diff(pairs["offsets"])), pairs["row"]] = pairs["count"] / samples
    return factors


def touching_view_factor():
    """By quadrature over the lines that join two unit spheres.

    Of the parallel lines at an angle to the axis, those that meet both fill the lens that their outlines share.
    """
    cosines = (np.arange(1000) + 0.5) / 1000
    half_gap = np.sqrt(1 - cosines**2)
    lens = 2 * (np.arccos(half_gap) - half_gap * cosines)
    return 2 * np.pi * lens.mean() / (4 * np.pi**2)


def test_two_touching_spheres_have_the_view_factor_of_theory(api, rng):
    api.put("paths", [[0, 0, 0, 1], [2, 0, 0, 1]], durable=False)
    factors = view_factors(api, 2, 200_000, seed=int(rng.integers(2**31)))
    np.testing.assert_allclose(factors, touching_view_factor() * (1 - np.eye(2)), rtol=0.035)


def test_exchange_is_reciprocal_with_any_reflections(api, rng):
    spheres, dark = separate_spheres(rng, 2), rng.uniform(0.3, 1, 8)
    api.put("paths", spheres, period=[1, 1, 1], weights=dark.tolist(), durable=False)
    factors = view_factors(api, 8, 20_000, absorptivity="weight", specular=0.5, seed=int(rng.integers(2**31)))
    np.testing.assert_allclose(factors.sum(axis=1), 1)
    emitted = (dark * spheres[:, 3] ** 2)[:, None]
    flow, variance = emitted * factors, emitted**2 * factors / 20_000
    assert (abs(flow - flow.T) < 4.5 * np.sqrt(variance + variance.T)).all()
