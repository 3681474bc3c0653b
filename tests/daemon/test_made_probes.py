"""Grids and surfaces: where their probes lie, their stretches and groups, and what is refused."""

import numpy as np
import pytest

from support.client import SAFETENSORS, as_parameters, as_results, assert_same_tensors
from support.reference import Scene
from support.scenes import X_RAY, cloud, describe

SET = "/v1/sets/scene"
SHEET = {"origin": [0.01, 0.02, -0.1], "steps": [[0.001, 0.041, 0], [0.023, 0, 0.002]], "shape": [24, 40]}
BLOCK = {"origin": [1, 0, 0], "steps": [[-0.1, 0, 0], [0, 0.12, 0.01], [0, 0, 0.08]], "shape": [10, 8, 12]}
MAP = {"origin": [0, 0, 0], "steps": [[1, 0, 0], [0, 1, 0]], "shape": [2, 3], "direction": [0, 0, 1]}
LINE = {"origin": [0, 0, 0], "steps": [[1, 0, 0]], "shape": [6]}
SOURCES = {
    "parallel": ("rays", "grid", {**SHEET, "direction": [0.1, 0, 1]}),
    "eye": ("rays", "grid", {**SHEET, "eye": [0.5, 0.4, -1]}),
    "voxels": ("points", "grid", BLOCK),
    "shells": ("points", "surfaces", {"samples": 4, "offset": 0.01}),
    "glow": ("rays", "surfaces", {"samples": 4, "seed": 2**64 - 1}),
}


def ask(api, kind, **body):
    reply = api.call("POST", f"{SET}/{kind}", body, {"Accept": SAFETENSORS})
    return {name: tensor for name, tensor in reply.items() if name != "__metadata__"}


def send(api, kind, probes, **options):
    reply = api.binary("POST", f"{SET}/{kind}?{as_parameters(options)}", **probes)
    return {name: tensor for name, tensor in reply.items() if name != "__metadata__"}


def grid_points(grid):
    points = np.array(grid["origin"], float)
    for step, size in zip(grid["steps"], grid["shape"], strict=True):
        points = points[..., None, :] + np.arange(size)[:, None] * np.array(step, float)
    return points.reshape(-1, 3)


@pytest.fixture
def scene(api, rng, request):
    made = Scene.labelled(rng, cloud(rng, 240, 0.12), period=getattr(request, "param", (0, 0, 0)))
    made.upload(api)
    return made


@pytest.mark.parametrize("scene", [(1, 1, 1)], indirect=True)
@pytest.mark.usefixtures("scene")
def test_a_grid_has_the_bits_of_its_formula(api):
    for grid in (LINE, SHEET, BLOCK):
        points = grid_points(grid)
        same = np.broadcast_to([0.3, 0.1, 2], points.shape)
        assert_same_tensors(ask(api, "points", grid=grid, mode="probes"), {"points": points})
        parallel, seen = (
            ask(api, "rays", grid={**grid, key: [0.3, 0.1, 2]}, mode="probes") for key in ("direction", "eye")
        )
        assert_same_tensors(parallel, {"origins": points, "directions": same})
        assert_same_tensors(seen, {"origins": same, "directions": points - same})
    far = {**BLOCK, "steps": np.eye(3).tolist(), "shape": [2**20] * 3, "first": (5 << 40) + (6 << 20) + 7, "count": 1}
    assert ask(api, "points", grid=far, mode="probes", dtype="f32")["points"].tolist() == [[6, 6, 7]]


def test_surface_points_follow_the_spiral(api, scene):
    samples = np.arange(37)
    height, turn = 1 - (2 * samples + 1) / 37, samples * np.pi * (3 - np.sqrt(np.longdouble(5)))
    units = np.column_stack([np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn), height])
    want = scene.spheres[:, None, :3] + (scene.spheres[:, None, 3:] + 0.5) * units
    got = ask(api, "points", surfaces={"samples": 37, "offset": 0.5}, mode="probes")
    np.testing.assert_allclose(got["points"], want.reshape(-1, 3), rtol=0, atol=1e-14)
    np.testing.assert_array_equal(got["exclude"], np.repeat(scene.ids, 37))


def test_surface_rays_give_the_view_factor(api):
    """A small sphere sends (1 - cos a) / 2 of its rays to one of angular radius a, and they leave by the cosine law."""
    api.put("scene", [[0, 0, 0, 1e-3], [1, 2, 2, 1.8]], ids=[2**52, 2**52 + 1])
    source = {"samples": 60_000, "count": 60_000, "offset": 1e-3}
    [seen] = ask(api, "rays", surfaces=source, mode="any", group=60_000)["any"]
    assert seen / 60_000 == pytest.approx(0.1, abs=0.005)
    rays = ask(api, "rays", surfaces=source, mode="probes")
    normals = rays["origins"] / 2e-3
    cosines = (normals * rays["directions"]).sum(1) / np.linalg.norm(rays["directions"], axis=1)
    np.testing.assert_allclose(np.linalg.norm(normals, axis=1), 1, rtol=1e-14)
    for uniform in (*(normals.T + 1) / 2, cosines * abs(cosines)):
        np.testing.assert_allclose(np.sort(uniform), np.linspace(0, 1, 60_000), atol=0.01)


def test_surface_rays_depend_on_seed_id_and_sample_alone(api):
    def directions(ids, **source):
        api.put("scene", [[id_ % 7, 0, 0, 1] for id_ in ids], ids=ids)
        return ask(api, "rays", surfaces=source, mode="probes")["directions"].reshape(len(ids), -1, 3)

    both = directions([5, 5 + 2**32], samples=3)
    np.testing.assert_array_equal(directions([5 + 2**32], samples=2, seed=0)[0], both[1, :2])
    assert (both[0] != both[1]).all()
    assert (directions([5], samples=3, seed=2**32) != both[0]).all()


@pytest.mark.parametrize("scene", [(0, 0, 0), (1, 0, 1.5)], indirect=True, ids=str)
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.usefixtures("scene")
def test_made_probes_answer_as_sent_ones_do(api, rng, source):
    kind, key, whole = SOURCES[source]
    probes = ask(api, kind, **{key: whole}, mode="probes")
    variants = [{"fields": ["id", "term", "image"], "layers": 3}, {"limit": 2}, {"mode": "count"}, {"mode": "any"}]
    variants += [{"mode": "sum", "profile": "cubic_spline", "radius": 0.02, "channels": ["weight"]}]
    variants += [{"mode": "intervals"}, {"mode": "sum", "bins": 3}] if kind == "rays" else [{"mode": "nearest"}]
    reach = {"max_distance": 1.6} if kind == "rays" else {}
    for first, count, method in ((0, 960, "tree"), (333, 201, "flat"), (955, 5, "tree")):
        stretch = {key: {**whole, "first": first, **({"count": count} if first + count < 960 else {})}}
        part = {name: tensor[first : first + count] for name, tensor in probes.items()}
        assert_same_tensors(ask(api, kind, **stretch, mode="probes"), part)
        for options in variants:
            assert_same_tensors(
                ask(api, kind, **stretch, **options, **reach, method=method), send(api, kind, part, **options, **reach)
            )
        radii = rng.uniform(0, 0.1, count)
        assert_same_tensors(
            ask(api, kind, **stretch, **reach, radius=radii.tolist()),
            send(api, kind, {**part, "radius": radii}, **reach),
        )


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.usefixtures("scene")
def test_probes_in_json(api, source):
    kind, key, whole = SOURCES[source]
    body = {key: {**whole, "first": 7, "count": 3}, "mode": "probes"}
    columns = {name.removesuffix("s"): tensor.tolist() for name, tensor in ask(api, kind, **body).items()}
    want = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    assert api.call("POST", f"{SET}/{kind}", body)["results"] == want


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "count"},
        {"mode": "any"},
        {"mode": "any", "method": "flat"},
        {"mode": "covered"},
        {"mode": "sum", "dtype": "f32"},
        {"mode": "sum", "edges": [0, 0.4, 2], "channels": ["weight"]},
    ],
    ids=describe,
)
def test_groups_add_up_within_and_across_chunks(start_daemon, rng, options):
    """The daemon has so little memory that a chunk holds a few hundred rays."""
    api = start_daemon("--max-device-memory", "4M").api
    Scene.labelled(rng, cloud(rng, 300, 0.08)).upload(api)
    grid = {**SHEET, "steps": [[0.01, 0, 0], [0, 0.01, 0]], "shape": [100, 100], "direction": [0, 0, 1], "first": 13}
    mode = options["mode"]
    for count, groups in ((6, (1, 3)), (9000, (1, 9, 1500, 4500, 9000))):
        stretch = {**grid, "count": count}
        each = ask(api, "rays", grid=stretch, **{**options, "dtype": "f64"})[mode]
        for group in groups:
            before = api.metrics()["raysphere_batch_requests_count"]
            got = ask(api, "rays", grid=stretch, group=group, **options)[mode]
            want = each.reshape(-1, group, *each.shape[1:]).sum(1)
            assert got.dtype == ("f4" if "dtype" in options else want.dtype)
            np.testing.assert_allclose(got, want, rtol=1e-6 if mode == "sum" else 1e-7 if "dtype" in options else 1e-12)
    assert want.all()
    assert api.metrics()["raysphere_batch_requests_count"] > before + 2, "the last group did not span chunks"


@pytest.mark.usefixtures("scene")
def test_groups_of_sent_probes(api, rng):
    points = rng.uniform(0, 1, (40, 3))
    each = send(api, "points", {"points": points}, mode="any")["any"]
    want = as_results({"any": each.reshape(-1, 8).sum(1)}, "any")
    got = api.call("POST", f"{SET}/points", {"points": points.tolist(), "mode": "any", "group": 8})["results"]
    assert repr(got) == repr(want)


def test_lists_that_outgrow_their_estimate(api):
    """The first chunks find nothing."""
    api.put("scene", [[99_000, 0, 0, 1000.5], [60_000, 0, 0, 2]])
    got = ask(api, "points", grid={**LINE, "shape": [100_000]})
    assert got["id"].tolist() == [1] * 5 + [0] * 2000
    np.testing.assert_array_equal(np.flatnonzero(np.diff(got["offsets"])), np.r_[59_998:60_003, 98_000:100_000])


def test_empty_stretches_keep_their_shapes(api):
    api.put("scene", [])
    assert ask(api, "points", surfaces={"samples": 5}, mode="nearest")["offsets"].tolist() == [0]
    assert ask(api, "rays", grid={**MAP, "first": 6}, mode="sum", bins=4, group=3)["sum"].shape == (0, 4)
    assert ask(api, "rays", grid={**MAP, "count": 0}, mode="probes")["origins"].shape == (0, 3)


@pytest.mark.parametrize(
    ("kind", "body", "detail"),
    [
        ("points", {"grid": {**LINE, "steps": [[0, 0, 0]]}}, "grid.steps[0] has length zero"),
        ("points", {"grid": {**SHEET, "steps": [[0.1, 0.2, 0.3], [-0.3, -0.6, -0.9]]}}, "parallel steps"),
        ("points", {"grid": {**BLOCK, "steps": [[1e-300, 0, 0], [0, 1, 0], [1e90, 0, 0]]}}, "steps[0] and steps[2]"),
        ("points", {"grid": {**LINE, "steps": []}}, "grid.steps is empty"),
        ("points", {"grid": {**BLOCK, "shape": [1] * 4}}, "grid.shape[3] is one too many"),
        ("points", {"grid": {**LINE, "shape": [2, 2]}}, "1 steps, but its shape has 2"),
        ("points", {"grid": {**LINE, "shape": [0]}}, "grid.shape[0] must be a whole number from 1"),
        ("points", {"grid": {**BLOCK, "shape": [2**32, 2**32, 1]}}, "shape that overflows"),
        ("points", {"grid": {**LINE, "steps": [[1e100, 0, 0]]}}, "beyond 1e100"),
        ("points", {"grid": {"shape": [1]}}, "grid has no origin or steps"),
        ("points", {"grid": MAP}, 'unknown key "direction"'),
        ("points", {"grid": {**LINE, "first": 7}}, "grid.first is 7, past the end"),
        ("points", {"grid": {**LINE, "first": 2, "count": 2**64 - 1}}, "grid.count"),
        ("points", {"grid": LINE, "points": []}, "points cannot stand beside grid"),
        ("points", {"grid": LINE, "exclude": [1]}, "exclude has length 1, but grid has length 6"),
        ("points", {"grid": {**LINE, "count": 4}, "mode": "any", "group": 3}, "group is 3"),
        ("points", {"grid": LINE, "group": 3}, "group applies to mode count, any or sum, not to mode hits"),
        ("points", {"points": [], "mode": "probes"}, "mode probes applies to a grid or surfaces"),
        ("points", {"surfaces": {}}, "surfaces has no samples"),
        ("points", {"surfaces": {"samples": 0}}, "surfaces.samples"),
        ("points", {"surfaces": {"samples": 2, "offset": -1}}, "surfaces.offset"),
        ("points", {"surfaces": {"samples": 2, "first": 1, "count": 2}}, "surfaces.count is 2"),
        ("points", {"surfaces": {"samples": 2}, "exclude": [0, 0]}, "exclude cannot stand beside surfaces"),
        ("points", {"surfaces": {"samples": 2}, "radius": [0]}, "radius has length 1, but surfaces has length 2"),
        ("rays", {"grid": LINE}, "grid needs either direction or eye"),
        ("rays", {"grid": {**MAP, "eye": [0, 0, 9]}}, "grid needs either direction or eye"),
        ("rays", {"grid": MAP, "sampling": "area"}, "sampling applies to mode sum"),
        ("rays", {"grid": MAP, "mode": "sum", "sampling": "area", "radius": [0] * 6}, "one radius"),
        ("rays", {"rays": [X_RAY], "mode": "sum", "sampling": "area"}, "sampling=area needs a grid"),
        ("rays", {"grid": {**SHEET, "eye": [0, 0, 9]}, "mode": "sum", "sampling": "area"}, "and a direction"),
        ("rays", {"grid": {**MAP, **LINE}, "mode": "sum", "sampling": "area"}, "two steps"),
        ("rays", {"grid": {**MAP, "direction": [0, 2e-9, 1]}, "mode": "sum", "sampling": "area"}, "grid.direction"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_field(api, kind, body, detail):
    api.put("scene", [[0, 0, 0, 1]])
    api.refuses(400, detail, "POST", f"{SET}/{kind}", body)


@pytest.mark.parametrize(("size", "first"), [(9, 2), (100_000, 10)])
def test_a_point_at_the_eye_is_named(api, size, first):
    api.put("scene", [[0, 0, 0, 1]])
    grid = {**LINE, "shape": [size], "eye": [size - 2, 0, 0], "first": first}
    assert (
        api.refuses(400, "grid.eye", "POST", f"{SET}/rays", {"grid": grid, "mode": "any"})["index"] == size - 2 - first
    )


def test_limits_are_checked_before_any_work(start_daemon):
    api = start_daemon("--max-hits", 100, "--max-probes", 1000, "--max-wraps", 10).api
    api.put("scene", [[0.5, 0.5, 0.5, 0.01]], period=[1, 1, 1])
    before = api.metrics()["raysphere_batch_requests_count"]
    sums = {"mode": "sum", "max_distance": 1}
    for kind, body, limit in [
        ("points", {"grid": {**LINE, "shape": [1001]}, "mode": "any", "group": 1001}, "--max-probes"),
        ("points", {"surfaces": {"samples": 2**64 - 1}}, "--max-probes"),
        ("points", {"points": [[0, 0, 0]] * 1001, "mode": "any"}, "--max-probes"),
        ("points", {"grid": {**LINE, "shape": [202]}, "mode": "any", "group": 2}, "--max-hits"),
        ("points", {"grid": {**LINE, "shape": [101]}}, "--max-hits"),
        ("points", {"grid": {**LINE, "shape": [34]}, "mode": "probes"}, "--max-hits"),
        ("rays", {"rays": [X_RAY] * 2, **sums, "bins": 51}, "--max-hits"),
        ("rays", {"rays": [X_RAY] * 2, **sums, "bins": 2**63, "channels": ["weight"]}, "--max-hits"),
        ("rays", {"grid": MAP, "max_distance": 11}, "--max-wraps"),
        ("rays", {"surfaces": {"samples": 1}, "max_distance": 11}, "--max-wraps"),
    ]:
        assert api.refuses(413, limit, "POST", f"{SET}/{kind}", body)["limit"] == limit
    api.refuses(400, "max_distance", "POST", f"{SET}/rays", {"grid": MAP})
    assert api.metrics()["raysphere_batch_requests_count"] == before

    assert len(ask(api, "points", grid={**LINE, "shape": [10**15], "count": 1000}, mode="any", group=10)["any"]) == 100
    assert len(ask(api, "rays", rays=[X_RAY] * 1000, **sums)["sum"]) == 1000
    assert ask(api, "rays", rays=[X_RAY] * 4, **sums, bins=50, group=2)["sum"].shape == (2, 50)


def test_the_deadline_ends_ten_billion_probes(start_daemon):
    api = start_daemon("--query-timeout", 0.2).api
    api.put("scene", [[0, 0, 0, 1]])
    body = {"grid": {**SHEET, "shape": [10**5] * 2}, "mode": "count", "group": 10**10}
    assert api.refuses(503, "--query-timeout", "POST", f"{SET}/points", body)["code"] == "deadline"
