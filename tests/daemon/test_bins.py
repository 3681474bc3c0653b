"""Sums with more than one value: bins, edges and channels."""

from itertools import pairwise

import numpy as np
import pytest

from support import reference
from support.client import as_parameters, assert_same_tensors
from support.reference import Scene
from support.scenes import X_RAY, as_rays, cloud, describe

SET = "/v1/sets/scene"
PERIODS = [(0, 0, 0), (1, 1, 0)]


def put_gas(api, rng, period):
    """Returns the scene, and its weights and channels by name, as functions of the id."""
    scene = Scene.labelled(rng, cloud(rng, 600, 0.15), period=period)
    scene.upload(api)
    channels = {"weight": scene.weights, "heat": rng.normal(size=600), "A" * 32: rng.normal(size=600)}
    api.binary("PATCH", SET, ids=scene.ids, **{f"channels.{k}": v for k, v in channels.items() if k != "weight"})
    return scene, {name: dict(zip(scene.ids, values, strict=True)) for name, values in channels.items()}


def sums_between(hits, kind, profile, channels, edges):
    """Sums and their allowed errors, each [bin, channel]."""
    cells = []
    for low, high in pairwise(edges):
        cut = {**hits, "distance": np.clip(hits["distance"], low, high), "exit": np.clip(hits["exit"], low, high)}
        weights = ([channel[id_] for id_ in hits["id"]] for channel in channels)
        cells.append([reference.weighted_sum({**cut, "weight": np.array(w)}, kind, profile) for w in weights])
    return np.moveaxis(cells, -1, 0)


def every_answer(api, kind, queries, **options):
    for ask in (api.query, api.query_in_binary):
        for method in ("tree", "flat"):
            yield np.array(
                [result["sum"] for result in ask("scene", kind, queries, mode="sum", method=method, **options)]
            )


@pytest.mark.parametrize("period", PERIODS, ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {"bins": 1},
        {"bins": 7, "profile": "cubic_spline", "channels": ["heat", "weight", "A" * 32]},
        {"bins": 40, "channels": ["heat"], "layers": 2, "inside": "skip", "radius": 0.05},
        {"edges": [0, 0.05, 0.3, 0.3001, 1.1, 9], "profile": "wendland_c2", "channels": ["weight", "heat"]},
        {"edges": [0.4, 0.5]},
    ],
    ids=describe,
)
def test_bins_match_brute_force(api, rng, period, options):
    scene, channels = put_gas(api, rng, period)
    rays = as_rays(rng.uniform(0.3, 0.7, (5, 3)), rng.uniform(-1, 2, (5, 3)), "end")
    rays = [{**ray, "min_distance": rng.uniform(0, 0.2), "max_distance": rng.uniform(0.6, 2)} for ray in rays]
    exclude = [int(reference.find_hits(scene, ray, options, -1)["id"][0]) for ray in rays]
    picked, expected = [channels[name] for name in options.get("channels", ["weight"])], []
    for ray, skip in zip(rays, exclude, strict=True):
        end = min(ray["max_distance"], np.linalg.norm(np.subtract(ray["end"], ray["origin"])))
        edges = options.get("edges") or np.linspace(ray["min_distance"], end, options["bins"] + 1)
        hits = reference.find_hits(scene, ray, options, skip)
        expected.append(sums_between(hits, "rays", options.get("profile", "uniform"), picked, edges))
    want, error = np.moveaxis(expected, 1, 0)[..., slice(None) if "channels" in options else 0]
    assert want.any()
    for got in every_answer(api, "rays", rays, exclude=exclude, **options):
        assert got.shape == want.shape
        assert (abs(got - want) <= error + 1e-11).all()


@pytest.mark.parametrize("period", PERIODS, ids=str)
@pytest.mark.parametrize("kind", ["rays", "points"])
@pytest.mark.parametrize("names", [["heat"], ["A" * 32, "weight", "heat"]], ids=len)
def test_channels_match_brute_force(api, rng, period, kind, names):
    scene, channels = put_gas(api, rng, period)
    points = rng.uniform(0, 1, (6, 3))
    queries = points.tolist() if kind == "points" else as_rays(points, rng.uniform(-1, 2, (6, 3)), "end")
    picked, options = [channels[name] for name in names], {"profile": "cubic_spline", "layers": 3, "radius": 0.1}
    expected = [
        sums_between(reference.find_hits(scene, query, options, -1), kind, "cubic_spline", picked, [0, np.inf])
        for query in queries
    ]
    want, error = np.moveaxis(expected, 1, 0)[:, :, 0]
    for got in every_answer(api, kind, queries, channels=names, **options):
        assert got.shape == want.shape
        assert (abs(got - want) <= error).all()


def test_all_channels_at_once(api):
    names = [f"c{i}" for i in range(64)]
    api.put("scene", [[3, 0, 0, 1]], weights=[-1], channels={name: [i] for i, name in enumerate(names)})
    [result] = api.query("scene", "rays", [X_RAY], mode="sum", channels=[*names, "weight"], edges=[0, 2.5, 9])
    assert result["sum"] == np.outer([0.5, 1.5], [*range(64), -1]).tolist()


def test_many_bins_take_several_chunks_and_add_up(start_daemon, rng):
    api = start_daemon("--max-device-memory", "8M").api
    put_gas(api, rng, PERIODS[0])
    rays = {"origins": rng.uniform(0, 1, (50, 3)), "ends": rng.uniform(0, 1, (50, 3))}
    url = f"{SET}/rays?" + as_parameters({"mode": "sum", "profile": "wendland_c2", "channels": ["weight", "heat"]})
    whole, fine = (api.binary("POST", url + bins, **rays)["sum"] for bins in ("", "&bins=3000"))
    np.testing.assert_allclose(fine.sum(1), whole, atol=1e-5 * whole.max())
    assert (fine[..., 0] >= 0).all()

    edges = np.linspace(0, 2, 5000)
    in_json = api.query("scene", "rays", as_rays(*rays.values(), "end")[:2], mode="sum", edges=edges.tolist())
    as_tensor = api.binary("POST", f"{SET}/rays?mode=sum", edges=edges, **rays)
    assert_same_tensors({"sum": as_tensor["sum"][:2]}, {"sum": [result["sum"] for result in in_json]})
    api.refuses(507, "--max-device-memory", "GET", f"{SET}/rays?origin=0,0,0&end=1,1,1&mode=sum&bins=1000000")


def test_degenerate_ranges_and_distant_spheres(api):
    api.put("scene", [[3, 0, 0, 1], [3, 0, 0, 0], [2**40, 0, 0, 2**-10]])
    ranges = [(3, 3), (4, 2), (2, 4), (2**40 - 1, 2**40 + 1)]
    rays = [{**X_RAY, "min_distance": low, "max_distance": high} for low, high in ranges]
    for got in every_answer(api, "rays", rays, bins=2):
        assert got.tolist() == [[0, 0], [0, 0], [1, 1], [2**-10] * 2]
    for got in every_answer(api, "rays", rays[:3], edges=[0, 3, 9], profile="cubic_spline"):
        np.testing.assert_allclose(got, [[0, 0], [0, 0], [3 / np.pi] * 2], atol=2e-6)


@pytest.mark.parametrize(
    ("options", "detail"),
    [
        ({"bins": 0}, "bins must be a whole number from 1"),
        ({"bins": 2, "mode": "count"}, "bins applies to mode sum"),
        ({"bins": 2, "edges": [0, 1]}, "edges cannot stand beside bins"),
        ({"edges": [1]}, "edges must have two or more"),
        ({"edges": [0, 1, 1]}, "edges must rise strictly, but edges[2]"),
        ({"edges": [-1, 1]}, "edges[0] must be a number from 0"),
        ({"channels": []}, "channels is empty"),
        ({"channels": ["weight", "weight"]}, "channels[1] repeats weight"),
        ({"channels": ["weight", "Heat"]}, "channels names Heat"),
        ({"channels": ["a b"]}, '"a b"'),
        ({"channels": [f"c{i}" for i in range(66)]}, "channels[65] is one too many"),
        ({"channels": ["heat"], "mode": "hits"}, "channels applies to mode sum"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_field(api, options, detail):
    api.put("scene", [[3, 0, 0, 1]], channels={"heat": [1]})
    assert "index" not in api.refuses(400, detail, "POST", f"{SET}/rays", {"rays": [X_RAY], "mode": "sum", **options})


def test_an_endless_ray_has_no_bins(api):
    api.put("scene", [[3, 0, 0, 1]])
    body = {"rays": [{**X_RAY, "max_distance": 1}, X_RAY], "mode": "sum", "bins": 2}
    assert api.refuses(400, "bins", "POST", f"{SET}/rays", body)["index"] == 1
