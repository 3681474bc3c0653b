"""Mode transfer, against quadrature and closed forms."""

import json

import numpy as np
import pytest

from support.client import SAFETENSORS, as_parameters
from support.light import Sightline
from support.neighbours import SET, SIDE, pencil
from support.scenes import X_RAY, cloud

BANDS = {"absorption": ["dust", "smoke"], "emission": ["light", "mixed"], "tau": 1}
ONE_BAND = {"absorption": ["weight"], "emission": ["light"]}
IMAGE = {"origin": [0.4, 0.4, -1], "steps": [[1 / 64, 0, 0], [0, 1 / 64, 0]], "shape": [12, 12], "direction": [0, 0, 1]}


def put(api, spheres, period=(0, 0, 0), **channels):
    tensors = {f"channels.{name}".replace("channels.weight", "weights"): values for name, values in channels.items()}
    tensors = {name: np.array(values, float) for name, values in {"spheres": spheres, **tensors}.items()}
    api.binary("PUT", f"{SET}?{as_parameters({'durable': 'false', 'period': period})}", **tensors)


def ask(api, probes, **options):
    """`probes` are tensors, or rays or a grid under that key."""
    options = {"mode": "transfer", **options}
    if "origins" in probes:
        reply = api.binary("POST", f"{SET}/rays?{as_parameters(options)}", **probes)
    else:
        reply = api.call("POST", f"{SET}/rays", probes | options, {"Accept": SAFETENSORS})
    return {name: tensor for name, tensor in reply.items() if name != "__metadata__"}


def along_x(api, **options):
    return {name: tensor[0] for name, tensor in ask(api, {"rays": [X_RAY]}, **options).items()}


def gas(rng, count=150, opacity=1.0, profile="cubic_spline"):
    """Stars, dust and both at once. `mixed` has either sign."""
    spheres = cloud(rng, count, 0.25)
    scale = 1 / spheres[:, 3] if profile == "uniform" else 4 * spheres[:, 3] ** 2
    dust, smoke, light, mixed = rng.uniform(0, 1, (4, count)) * (rng.random((4, count)) < 0.6) * scale
    return spheres, {"dust": opacity * dust, "smoke": smoke / 4, "light": light, "mixed": mixed - light}


def check(got, rays, spheres, channels, options, rows):
    for row in rows:
        span = options.get("min_distance", 0), options.get("max_distance", 4)
        line = Sightline.through(spheres, rays["origins"][row], rays["directions"][row], span, options["profile"])
        line.check({name: tensor[row] for name, tensor in got.items()}, channels, options)


@pytest.mark.parametrize(
    ("profile", "opacity", "more"),
    [
        ("cubic_spline", 1, {}),
        ("wendland_c2", 0.01, {"absorption": ["dust"], "tau": 0.01}),
        ("cubic_spline", 30, {"min_distance": 0.1, "max_distance": 0.7, "tau": 25, "method": "flat"}),
        ("uniform", 1, {"absorption": ["dust", "dust"]}),
        ("uniform", 1e6, {"tau": 1e-3}),
    ],
)
def test_scattered_rays_follow_the_equation(api, rng, profile, opacity, more):
    spheres, channels = gas(rng, 150, opacity, profile)
    put(api, spheres, **channels)
    rays = {"origins": rng.uniform(0.2, 0.8, (20, 3)), "directions": rng.normal(size=(20, 3))}
    options = BANDS | {"profile": profile} | more
    got = ask(api, rays, **options)
    assert np.isfinite(got["depth"]).any()
    check(got, rays, spheres, channels, options, range(20))


@pytest.mark.parametrize(("name", "profile", "opacity"), [("map", "cubic_spline", 1), ("camera", "uniform", 1e12)])
def test_neighbouring_rays_march_in_bundles(api, rng, name, profile, opacity):
    spheres, channels = gas(rng, 60, opacity, profile)
    put(api, spheres, **channels)
    rays = pencil(name, rng)
    options = BANDS | {"profile": profile}
    before = api.metrics()["raysphere_bundled_probes_total"]
    got = ask(api, rays, **options)
    assert SIDE**2 / 2 < api.metrics()["raysphere_bundled_probes_total"] - before <= SIDE**2
    check(got, rays, spheres, channels, options, range(0, SIDE**2, 208))


def test_periodic_rays_see_every_image(api, rng):
    spheres, channels = gas(rng, 30)
    put(api, spheres, (1, 0, 0), **channels)
    rays = {"origins": rng.uniform(0, 1, (8, 3)), "directions": rng.normal([9, 0, 0], size=(8, 3))}
    options = BANDS | {"profile": "cubic_spline", "max_distance": 2.5}
    images = np.vstack([spheres + np.array([shift, 0, 0, 0]) for shift in range(-1, 5)])
    tiled = {name: np.tile(values, 6) for name, values in channels.items()}
    check(ask(api, rays, **options), rays, images, tiled, options, range(8))


def test_an_endless_ray_leaves_a_layer_that_repeats(api):
    put(api, [[0, 0, 2, 0.5], [0, 0, 4, 0.5]], (1, 1, 0), weight=[0.1, 0], light=[1, 1])
    ray = {"origin": [3, -2, 0], "direction": [0, 0, 1]}
    [got] = ask(api, {"rays": [ray]}, **ONE_BAND)["intensity"]
    assert got == pytest.approx(10 * (1 - np.exp(-0.1)) + np.exp(-0.1), rel=0.02)


@pytest.mark.parametrize(("count", "spread"), [(6, 9), (1100, 0.01)], ids=["alone", "in bundles"])
def test_filters_hold_in_every_slab(api, rng, count, spread):
    """Skipping the spheres that hold the start of each slab would lose most of the gas."""
    spheres, channels = gas(rng)
    layers = rng.integers(1, 4, len(spheres))
    put(api, spheres, **channels)
    api.binary("PATCH", SET, layers=layers)
    rays = {"origins": np.full((count, 3), 0.5), "directions": rng.normal(1, spread, (count, 3))}
    options = BANDS | {"profile": "cubic_spline", "inside": "skip", "layers": 1, "radius": 0.05}
    thickened = spheres + np.array([0, 0, 0, 0.05])
    outside = np.linalg.norm(spheres[:, :3] - 0.5, axis=1) > thickened[:, 3]
    assert not outside[layers != 2].all()
    counting = {name: values * (outside & (layers != 2)) for name, values in channels.items()}
    check(ask(api, rays, **options), rays, thickened, counting, options, range(6))


@pytest.mark.parametrize("profile", ["uniform", "wendland_c2"])
@pytest.mark.parametrize("tau", [1e-30, 1e-5, 3, 1e6, 1e30])
def test_any_optical_depth_gives_the_source_function(api, profile, tau):
    weight = tau / (2 if profile == "uniform" else 7 / np.pi)
    put(api, [[3, 0, 0, 1]], weight=[weight], light=[5 * weight])
    got = along_x(api, **ONE_BAND, profile=profile, tau=tau / 2)
    assert got["intensity"] == pytest.approx(-5 * np.expm1(-tau), rel=1e-3, abs=0)
    assert got["transmission"] == pytest.approx(np.exp(-tau), rel=1e-5)
    assert got["depth"] == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize("unit", [1e-60, 1, 1e60])
def test_a_source_inside_dust_beside_far_outliers(api, unit):
    """Compositing whole spheres gives 1 or 0.018 of its light."""
    spheres = np.array([[3, 0, 0, 0.1], [3, 0, 0, 1], [1e30, 0, 0, 1], [-1e30, 0, 0, 1]]) * unit
    put(api, spheres, weight=np.array([0, 2, 0, 0]) / unit, light=np.array([5, 0, 0, 0]) / unit)
    assert along_x(api, **ONE_BAND)["intensity"] == pytest.approx(5 * np.exp(-2) * np.sinh(0.2), rel=0.02)


def test_light_of_both_signs_is_placed_though_it_cancels(api):
    put(api, [[2, 0, 0, 0.5], [4, 0, 0, 0.5], [6, 0, 0, 0.5]], weight=[0, 1, 0], light=[1, 0, -1])
    assert along_x(api, **ONE_BAND)["intensity"] == pytest.approx(1 - np.exp(-1), abs=0.027)


def test_a_ray_may_start_in_opaque_gas_or_meet_none(api):
    put(api, [[0.3, 0, 0, 1]], weight=[1e30], light=[7e30])
    rays = [X_RAY, {**X_RAY, "origin": [0, 5, 0]}, {**X_RAY, "min_distance": 1, "max_distance": 0.5}]
    inside, *blind = api.query("scene", "rays", rays, mode="transfer", **ONE_BAND, tau=1)
    assert inside == {"transmission": [0], "intensity": [pytest.approx(7, 1e-5)], "depth": pytest.approx(0, abs=1e-12)}
    assert blind == [{"transmission": [1], "intensity": [0], "depth": None}] * 2
    put(api, np.empty((0, 4)))
    assert along_x(api, absorption=["weight"], emission=["weight"])["intensity"] == 0


def test_means_keep_the_light_of_stars_smaller_than_a_pixel(api):
    """A clump that small shades its whole pixel, and lies between the two stars."""
    spheres = [[0.503, 0.503, 0.2, 1e-4], [0.497, 0.497, 0.5, 1e-5], [0.503, 0.497, 0.8, 0]]
    put(api, spheres, weight=[0, 2 / 64**2, 0], light=[3, 0, 5])
    grid = IMAGE | {"origin": [0.375, 0.375, -1]}
    got = ask(api, {"grid": grid}, **ONE_BAND, profile="cubic_spline", sampling="area", tau=1)
    known = np.zeros((12, 12))
    known[8, 8] = 3 + 5 * np.exp(-2)
    np.testing.assert_allclose(got["intensity"].reshape(12, 12) / 64**2, known, rtol=0.02)
    assert got["depth"].reshape(12, 12)[8, 8] == pytest.approx(1.5, abs=1e-6)


@pytest.mark.parametrize("profile", ["uniform", "cubic_spline"])
def test_means_do_not_creep_through_gas_whose_rounding_is_opaque(api, profile):
    put(api, [[0.5, 0.5, 1, 0.15]], weight=[1e30], light=[5e30])
    passes = 'raysphere_kernel_launches_total{kernel="march_rays"}'
    before = api.metrics()[passes]
    got = ask(api, {"grid": IMAGE}, **ONE_BAND, profile=profile, sampling="area", method="tree")
    np.testing.assert_allclose(got["intensity"], 5, rtol=1e-4)
    assert api.metrics()[passes] - before < 1000


def test_groups_add_up_across_chunks_and_in_single_precision(start_daemon, rng):
    api = start_daemon("--max-device-memory", "2M").api
    spheres, channels = gas(rng, 30)
    put(api, spheres, **channels)
    options = {"absorption": ["dust"], "emission": ["light", "smoke"], "profile": "cubic_spline"}
    grid = {"grid": IMAGE | {"shape": [50, 40]}}
    each, before = ask(api, grid, **options), api.metrics()['raysphere_kernel_launches_total{kernel="make_probes"}']
    assert before > 2
    for name, total in ask(api, grid, **options, group=1000, dtype="f32").items():
        assert total.dtype == np.float32
        np.testing.assert_allclose(total, each[name].reshape(2, 1000, -1).sum(axis=1), rtol=0.01)


def test_json_has_the_numbers_of_the_tensors_in_many_bands(api, rng):
    names = [f"band{index}" for index in range(64)]
    put(api, [[3, 0, 0, 1]], **dict(zip(names, rng.uniform(0, 1, (64, 1)), strict=True)))
    options = {"absorption": names, "emission": names[::-1], "tau": 1e-3}
    [result] = api.query("scene", "rays", [X_RAY], mode="transfer", **options)
    assert result == {name: tensor.tolist() for name, tensor in along_x(api, **options).items()}
    assert np.ptp(result["intensity"]) > 0


def test_the_log_has_the_options_and_counts_each_hit_once(api):
    put(api, [[3, 0, 0, 1], [4, 0, 0, 1]], light=[1, 2])
    options = {"mode": "transfer", **ONE_BAND, "tau": 0.5}
    reply = api.call("POST", f"{SET}/rays", {"rays": [X_RAY], **options})
    row = api.call("GET", f"/v1/queries/{reply['query_id']}")
    assert (row["options"], row["hit_count"]) == (options, 2)


def test_a_deadline_ends_a_march_between_its_slabs(start_daemon):
    """Each of these tiny, glowing spheres takes dozens of slabs to find, and no walk is long enough to pause."""
    api = start_daemon("--query-timeout", 0.3).api
    centres, names = np.arange(1.0, 8001), [f"band{index}" for index in range(40)]
    spheres = np.column_stack([centres, np.zeros((len(centres), 2)), 1e-9 * centres])
    put(api, spheres, **{name: (centres % 40 == index) * 0.05 / spheres[:, 3] for index, name in enumerate(names)})
    body = {"rays": [X_RAY], "mode": "transfer", "absorption": names, "emission": names}
    api.refuses(503, "--query-timeout", "POST", f"{SET}/rays", body)
    assert api.metrics()['raysphere_kernel_launches_total{kernel="march_rays"}'] > 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "needs absorption"),
        ({"absorption": []}, "absorption is empty"),
        ({"absorption": ["soot"]}, "absorption names soot, but"),
        ({"absorption": ["weight", "barely"]}, "absorption names barely, which in set scene has values below 0"),
        ({"absorption": ["weight"], "emission": ["soot"]}, "emission names soot"),
        ({"absorption": ["weight", "light"], "emission": ["light"]}, "emission names 1 and absorption 2"),
        (ONE_BAND | {"tau": 0}, "tau must be a number above 0"),
        (ONE_BAND | {"tau": 1, "group": 1}, "group does not go with tau"),
        (ONE_BAND | {"channels": ["light"]}, "channels applies to"),
        (ONE_BAND | {"bins": 2}, "bins applies to"),
        (ONE_BAND | {"mode": "sum"}, "absorption applies to mode transfer"),
        ({"absorption": ["zero"], "emission": ["light"], "dtype": "f32"}, "too large for dtype f32"),
    ],
)
def test_refusals_name_the_option(api, options, words):
    put(api, [[3, 0, 0, 1]], light=[1e100], barely=[-5e-324], zero=[-0.0])
    api.refuses(400, words, "POST", f"{SET}/rays", {"rays": [X_RAY], "mode": "transfer", **options})


def test_a_channels_range_follows_patches_and_restarts(start_daemon, tmp_path):
    body = json.dumps({"rays": [X_RAY], "mode": "transfer", "absorption": ["weight"]}).encode()
    first = start_daemon(db=tmp_path / "kept.db")
    weights = np.append(np.ones(2500), -1)
    first.api.binary("PUT", SET, spheres=np.tile([3.0, 0, 0, 1], (len(weights), 1)), weights=weights)
    first.stop()
    api = start_daemon(db=tmp_path / "kept.db").api
    api.refuses(400, "below 0", "POST", f"{SET}/rays", body)
    api.call("PATCH", SET, {"delete": [2500]})
    assert api.call("POST", f"{SET}/rays", body)["results"] == [{"transmission": [0]}]


def test_a_reply_too_large_is_refused_at_once(api):
    put(api, [[3, 0, 0, 1]])
    body = {"grid": IMAGE | {"shape": [2**13] * 2}, "mode": "transfer", "absorption": ["weight"] * 60}
    api.refuses(413, "--max-hits", "POST", f"{SET}/rays", body)
