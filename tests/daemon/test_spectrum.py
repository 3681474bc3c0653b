"""Mode spectrum, against quadrature and closed forms."""

import numpy as np
import pytest
from scipy.special import erfc

from support.client import SAFETENSORS, as_parameters
from support.neighbours import SET, SIDE, pencil
from support.scenes import X_RAY, cloud
from support.spectra import central_term, density, edges_of, slabs_along, spread

AXIS = {"bins": 50, "span": [-30, 70]}
MOVING = {"velocity": ["u", "v", "w"], "width": "b", "profile": "cubic_spline"}
IMAGE = {"origin": [-1.4, -1.4, -2], "steps": [[0.4, 0, 0], [0, 0.4, 0]], "shape": [8, 8], "direction": [0, 0, 1]}


def put(api, spheres, period=(0, 0, 0), **channels):
    tensors = {f"channels.{name}".replace("channels.weight", "weights"): values for name, values in channels.items()}
    tensors = {name: np.array(values, float) for name, values in {"spheres": spheres, **tensors}.items()}
    api.binary("PUT", f"{SET}?{as_parameters({'durable': 'false', 'period': period})}", **tensors)


def ask(api, probes, **options):
    """`probes` are tensors, or rays or a grid under that key."""
    options = {"mode": "spectrum", **options}
    if "origins" not in probes:
        return api.call("POST", f"{SET}/rays", probes | options, {"Accept": SAFETENSORS})[options["mode"]]
    options |= {"wrap": "true"} if options.get("wrap") else {}
    return api.binary("POST", f"{SET}/rays?{as_parameters(options)}", **probes)[options["mode"]]


def along_x(api, **options):
    return ask(api, {"rays": [X_RAY]}, **options)[0]


def gas(rng, count):
    """Widths have either sign, and some are 0."""
    spheres, motion = cloud(rng, count, 0.3), rng.normal(0, 15, (3, count))
    widths = rng.choice([-1, 0, 1], count) * 10 ** rng.uniform(-1, 1, count)
    return spheres, dict(zip("uvw", motion, strict=True), b=widths, weight=spheres[:, 3] ** 2)


def check(got, rays, spheres, channels, options, rows):
    for row in rows:
        unit = rays["directions"][row] / np.linalg.norm(rays["directions"][row])
        known, allowed = np.zeros(got.shape[1]), 0
        for i, sphere in enumerate(spheres):
            if slabs := slabs_along(sphere, rays["origins"][row], unit, options):
                velocity = unit @ [channels[name][i] for name in "uvw"]
                known += channels["weight"][i] * spread(*slabs, velocity, abs(channels["b"][i]), options)
                allowed += 1e-3 * channels["weight"][i] * central_term(options["profile"], sphere[3])
        assert abs(got[row] - known).sum() <= allowed, row
    assert got[rows].any()


@pytest.mark.parametrize(
    "more",
    [
        AXIS,
        AXIS | {"hubble": 60, "min_distance": 0.1, "max_distance": 0.6, "method": "flat"},
        AXIS | {"hubble": -200, "wrap": True, "profile": "uniform"},
        {"edges": [-40, -3, -2.999, 0, 1, 2, 3, 5, 8, 13, 21, 34], "wrap": True},
        {"edges": [-40, -3, -2.999, 0, 1, 2, 3, 5, 8, 13, 21, 34], "hubble": 30, "profile": "wendland_c2"},
    ],
)
def test_scattered_rays_follow_the_formula(api, rng, more):
    spheres, channels = gas(rng, 60)
    put(api, spheres, **channels)
    rays = {"origins": rng.uniform(0.2, 0.8, (8, 3)), "directions": rng.normal(size=(8, 3))}
    check(ask(api, rays, **MOVING | more), rays, spheres, channels, MOVING | more, range(8))


@pytest.mark.parametrize("profile", ["uniform", "cubic_spline", "wendland_c2"])
def test_one_hit_keeps_its_bound_for_any_ratio_of_width_and_flow(api, rng, profile):
    sphere = np.array([3, 0, 0, 1.0])
    put(api, [sphere])
    for width in [0, 1e-5, 1e-3, 0.03, 0.1, 0.2, 0.225, 0.3, 1, 30, 1e4]:
        origin, reach = np.array([0, rng.choice([0, rng.random()]), 0]), 1 + 5 * width
        options = {"profile": profile, "hubble": 1, "bins": 150, "span": [3 - reach, 3 + reach]}
        options["min_distance"] = rng.choice([0, rng.uniform(2, 3)])
        [got] = ask(api, {"origins": origin[None], "directions": np.eye(3)[:1]}, width=width, **options)
        known = spread(*slabs_along(sphere, origin, np.eye(3)[0], options), 0, width, options)
        assert abs(got - known).sum() < 1e-3 * central_term(profile, 1), width


@pytest.mark.parametrize(("hubble", "width"), [(0, 0.3), (0, 0.99), (0, 5), (8.7, 0), (9.3, 0.02), (-61.7, 0)])
@pytest.mark.parametrize("profile", ["uniform", "wendland_c2"])
def test_a_line_may_wrap_many_times(api, profile, hubble, width):
    sphere = np.array([3, 0, 0, 1.0])
    put(api, [sphere], u=[-1e6 + 0.2])
    options = {"profile": profile, "hubble": hubble, "bins": 16, "span": [2, 3], "wrap": True, "min_distance": 2.7}
    known = spread(*slabs_along(sphere, np.zeros(3), np.eye(3)[0], options), 0.2, width, options)
    assert abs(along_x(api, velocity=["u"], width=width, **options) - known).sum() < 1e-3 * central_term(profile, 1)


@pytest.mark.parametrize("bins", [3, 64, 2000, 100_000])
@pytest.mark.parametrize("sent", [False, True])
def test_each_bin_in_the_wings_has_its_share(api, bins, sent):
    put(api, [[3, 0, 0, 0.5]], u=[1e7 + 0.01])
    axis = {"bins": bins, "span": [1e7 - 7.98, 1e7 + 8]}
    ray, x = {"origins": np.zeros((1, 3)), "directions": np.eye(3)[:1]}, (edges_of(axis) - (1e7 + 0.01)) / 2
    [got] = ask(api, ray | ({"edges": edges_of(axis)} if sent else {}), velocity=["u"], width=2, **{} if sent else axis)
    np.testing.assert_allclose(got, np.where(x[1:] < 0, np.diff(erfc(-x)), -np.diff(erfc(x))) / 2, rtol=1e-3)


def test_without_a_width_it_is_numpys_histogram(api, rng):
    edges = np.linspace(-0.7, 2.3, 31)
    values = np.concatenate([edges, np.nextafter(edges, -9), rng.uniform(-1, 3, 600)])
    masses = rng.integers(1, 99, len(values))
    put(api, np.tile([3, 0, 0, 0.5], (len(values), 1)), heat=values, mass=masses)
    kept = values != edges[-1]  # NumPy's last bin alone includes its upper edge.
    known = [np.histogram(values[kept], edges, weights=weights)[0] for weights in (masses[kept], None)]
    for axis in ({"bins": 30, "span": [-0.7, 2.3]}, {"edges": edges.tolist()}):
        got = along_x(api, velocity=["heat"], channels=["mass", "weight"], **axis)
        np.testing.assert_allclose(got.T, known, rtol=1e-12)


def test_extreme_values_lose_nothing(api):
    sizes = [0, 5e-324, 1e-200, 1e-30, 1, 1e30, 1e100]
    speeds, widths = np.reshape(np.meshgrid([*sizes, -1e100], sizes), (2, -1))
    put(api, np.tile([3, 0, 0, 0.5], (len(speeds), 1)), u=speeds, b=widths)
    for hubble in (0, 5e-324, 1e-200, 1, -1e100):
        for span in ([-1e-280, 1e-280], [0, 1], [-1e100, 1e100]):
            options = {"velocity": ["u"], "width": "b", "hubble": hubble, "bins": 6, "span": span}
            assert along_x(api, **options, wrap=True).sum() == pytest.approx(len(speeds), rel=1e-6), options
            assert 0 <= along_x(api, **options).sum() <= len(speeds), options


def test_bundles_and_groups_in_a_periodic_set(api, rng):
    spheres, channels = gas(rng, 40)
    put(api, spheres, (0, 0, 1), **channels)
    rays = pencil("map", rng)
    options = MOVING | AXIS | {"hubble": 100, "wrap": True, "max_distance": 1.5}
    before = api.metrics()["raysphere_bundled_probes_total"]
    got = ask(api, rays, **options)
    assert api.metrics()["raysphere_bundled_probes_total"] - before > SIDE**2 / 2
    images = np.vstack([spheres + np.array([0, 0, shift, 0]) for shift in range(-2, 2)])
    check(got, rays, images, {name: np.tile(each, 4) for name, each in channels.items()}, options, range(0, 1100, 275))
    sums = ask(api, rays, mode="sum", profile="cubic_spline", max_distance=1.5)
    np.testing.assert_allclose(got.sum(axis=1), sums, atol=2e-5)
    grouped = ask(api, rays, **options, group=SIDE, dtype="f32")
    np.testing.assert_allclose(grouped, got.reshape(SIDE, SIDE, -1).sum(axis=1), rtol=1e-6)


@pytest.mark.parametrize(
    "more",
    [{}, {"wrap": True, "span": [-40, 10]}, {"wrap": True, "span": [0, 2]}],
    ids=str,
)
def test_parallel_rays_share_a_spheres_line(api, rng, more):
    spheres, channels = gas(rng, 40)
    put(api, spheres, (0, 0, 1), **channels)
    rays = pencil("map", rng)
    options = MOVING | AXIS | {"max_distance": 1.5} | more
    before = api.metrics()["raysphere_bundled_probes_total"]
    got = ask(api, rays, **options)
    assert api.metrics()["raysphere_bundled_probes_total"] - before > SIDE**2 / 2
    images = np.vstack([spheres + np.array([0, 0, shift, 0]) for shift in range(-2, 2)])
    check(got, rays, images, {name: np.tile(each, 4) for name, each in channels.items()}, options, range(0, 1100, 137))
    np.testing.assert_allclose(ask(api, rays, **options, channels=["u", "weight"])[..., 1], got, rtol=1e-12)


@pytest.mark.parametrize(
    ("profile", "hubble", "width", "end"),
    [
        ("wendland_c2", 0, 0.5, 4),
        ("wendland_c2", 1, 0, 4),
        ("wendland_c2", 1, 4.1, 4),
        ("wendland_c2", 1, 0.76, 4),
        ("cubic_spline", -1, 0.3, 2.2),
        ("uniform", 1, 0.05, 4),
    ],
)
def test_a_cube_has_the_means_across_its_pixels(api, profile, hubble, width, end):
    put(api, [[0.07, -0.03, 0, 1]])
    options = {
        "profile": profile,
        "hubble": hubble,
        "bins": 40,
        "span": [2 * hubble - 1 - 3 * width, 2 * hubble + 1 + 3 * width],
    }
    got = ask(api, {"grid": IMAGE}, sampling="area", width=width, max_distance=end, **options)
    across, faces = (np.arange(160) + 0.5) / 50 - 1.6, np.linspace(1, min(end, 3), 101)
    x, y, z = np.meshgrid(across - 0.07, across + 0.03, (faces[1:] + faces[:-1]) / 2 - 2, indexing="ij", sparse=True)
    terms = density(profile, np.sqrt(x**2 + y**2 + z**2), 1).reshape(8, 20, 8, 20, -1).mean(axis=(1, 3)) * np.diff(
        faces
    )
    known = spread(terms.reshape(64, -1).T, faces, 0, width, options).T
    assert abs(got - known).sum() < 0.01 * known.sum()


def test_a_cube_is_the_same_whether_its_pixels_share_lines_or_not(api, rng):
    spheres, channels = gas(rng, 300)
    spheres[:, 3] = 10 ** rng.uniform(-3, -0.7, 300)
    put(api, spheres, **channels)
    grid = {"origin": [0, 0, 0.2], "steps": [[0.025, 0, 0], [0, 0.025, 0]], "shape": [40, 40], "direction": [0, 0, 1]}
    options = MOVING | AXIS | {"profile": "uniform", "sampling": "area", "max_distance": 0.6}
    shared, apart = (ask(api, {"grid": grid}, **options, hubble=hubble) for hubble in (0, 1e-9))
    assert abs(shared - apart).sum() < 1e-4 * apart.sum()


@pytest.mark.parametrize("radius", [0, 1e-14, 1e-3])
def test_a_cube_keeps_the_smallest_spheres(api, radius):
    put(api, [[0.1, 0.1, 0.25, radius]], weight=[3])
    cube = ask(api, {"grid": IMAGE}, sampling="area", profile="cubic_spline", hubble=2, bins=8, span=[0, 8])
    np.testing.assert_allclose(cube.sum(axis=0) * 0.4**2, 3 * np.eye(8)[4], rtol=1e-6)


def test_json_and_the_log(api):
    put(api, [[3, 0, 0, 1], [4, 0, 0, 1]], u=[1, 2.5])
    options = {"mode": "spectrum", "bins": 2, "span": [-1.5, 2.5], "velocity": ["u"], "width": 0, "wrap": True}
    reply = api.call("GET", f"{SET}/rays?origin=0,0,0&direction=1,0,0&{as_parameters(options | {'wrap': 'true'})}")
    assert reply["results"] == [{"spectrum": [2, 2]}]
    row = api.call("GET", f"/v1/queries/{reply['query_id']}")
    assert (row["options"], row["hit_count"]) == (options, 2)


def test_a_deadline_ends_a_cube_of_broad_lines(start_daemon, rng):
    api = start_daemon("--query-timeout", 0.2).api
    put(api, np.column_stack([rng.normal(0, 0.1, (100_000, 3)), np.full(100_000, 1.9)]))
    grid = IMAGE | {"steps": [[1e-3, 0, 0], [0, 1e-3, 0]], "shape": [64, 64], "origin": [0, 0, -2]}
    body = {"grid": grid, "mode": "spectrum", "sampling": "area", "hubble": 1, "width": 1, "bins": 100, "span": [0, 4]}
    api.refuses(503, "--query-timeout", "POST", f"{SET}/rays", body)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "needs bins with span=low,high, or edges"),
        ({"bins": 4}, "needs bins with span"),
        ({"span": [0, 1]}, "needs bins with span"),
        ({"edges": [0, 1], "span": [0, 1]}, "span goes with bins"),
        ({"edges": [-1, -2]}, "edges must rise"),
        (AXIS | {"span": [1, 1]}, "span must rise"),
        (AXIS | {"span": [1]}, "span must have 2 numbers"),
        (AXIS | {"span": [1, 1 + 1e-15]}, "span is too narrow"),
        (AXIS | {"velocity": ["u", "u"]}, "velocity names 2 channels"),
        (AXIS | {"velocity": ["speed"]}, "velocity names speed, but"),
        (AXIS | {"width": "heat"}, "width names heat, but"),
        (AXIS | {"width": -1}, "width must be a number from 0"),
        (AXIS | {"wrap": 1}, "wrap"),
        (AXIS | {"limit": 1}, "limit applies to"),
        (AXIS | {"mode": "sum"}, "span applies to mode spectrum"),
    ],
)
def test_refusals_name_the_option(api, options, words):
    put(api, [[3, 0, 0, 1]], u=[1])
    api.refuses(400, words, "POST", f"{SET}/rays", {"rays": [X_RAY], "mode": "spectrum", **options})


def test_a_reply_too_large_is_refused_at_once(api):
    put(api, [[3, 0, 0, 1]])
    api.refuses(413, "--max-hits", "POST", f"{SET}/rays", {"rays": [X_RAY], "mode": "spectrum", **AXIS, "bins": 2**62})
