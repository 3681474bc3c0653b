"""A cluster gives the answers of a single daemon, bit for bit."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pytest

import raysphere
from raysphere._queries import Batch
from raysphere.dask._neighbours import neighbourly_order
from support.scenes import MODES, RAY_FIELDS, cloud, describe

FILTERS = [
    ("rays", {"radius": 0.05, "layers": 2, "inside": "skip", "limit": 4}),
    ("rays", {"fields": ["sphere", "exit"], "dtype": "f32", "limit": 2**64 - 1}),
    ("rays", {"fields": ",".join(RAY_FIELDS), "method": "flat"}),
    ("rays", {"mode": "covered", "dtype": "f32", "radius": 0.02}),
    ("points", {"radius": 0.1, "layers": 5, "limit": 2, "fields": "sphere"}),
    ("rays", {"fields": ["term", "normal"], "profile": "wendland_c4", "limit": 3}),
    ("rays", {"mode": "sum", "channels": ["charge", "weight"], "bins": 5, "group": 12}),
    ("points", {"mode": "nearest"}),
    ("points", {"mode": "nearest", "limit": 5, "radius": 0.02, "layers": 4, "fields": ["distance", "image"]}),
    ("points", {"mode": "nearest", "limit": 3, "max_distance": -0.02}),
    ("points", {"mode": "nearest", "limit": 3, "max_distance": 0.1}),
    ("points", {"mode": "any", "group": 3}),
]

SHEET = raysphere.Grid.image([0.5, 0.5, 0.5], [0.2, 0.1, 1], [0, 1, 0], width=1.4, depth=1.5, shape=(24, 30))
CAMERA = raysphere.Grid(SHEET.origin, SHEET.steps, SHEET.shape, eye=[0.5, 0.5, -2], depth=3, first=30, count=600)
BLOCK = raysphere.Grid.box(-0.2, 1.2, (8, 9, 10))
GRIDS = [
    ("rays", SHEET, {"mode": "sum", "profile": "cubic_spline", "channels": ["mass", "charge"]}),
    ("rays", SHEET, {"mode": "sum", "edges": [0.1, 0.5, 0.6], "group": 30}),
    ("rays", SHEET, {"mode": "spectrum", "velocity": "charge", "width": 0.2, "edges": [-1, 0, 2], "group": 30}),
    ("rays", SHEET, {"mode": "covered", "group": 720}),
    ("rays", SHEET, {"mode": "probes"}),
    ("rays", CAMERA, {"limit": 2}),
    ("rays", CAMERA, {"mode": "count", "group": 1}),
    ("points", SHEET, {"mode": "count"}),
    ("points", BLOCK, {"mode": "any"}),
    ("points", BLOCK, {"mode": "any", "group": 10}),
    ("points", BLOCK, {"mode": "nearest", "limit": 2}),
]


def put_on_both(cluster, single, name, spheres, period=None, replicate=False, channels=None, **columns):
    chunked = {key: da.from_array(column, chunks=777) for key, column in columns.items()}
    chunked["channels"] = {key: da.from_array(column, chunks=900) for key, column in (channels or {}).items()}
    many = cluster.put(name, da.from_array(spheres, chunks=(1000, 2)), period=period, replicate=replicate, **chunked)
    one = single.put(name, spheres, period=period, durable=False, channels=channels, **columns)
    for key in ("count", "bounds", "period", "channels"):
        assert many[key] == one[key]


def assert_same(cluster, single, kind, *arguments, **options):
    # The one daemon goes first, so that the workers find its kernels in the cache instead of each compiling them.
    want, got = (getattr(client, kind)(*arguments, **options) for client in (single, cluster))
    if options.get("mode") in ("sum", "spectrum") or (options.get("mode") == "covered" and "group" in options):
        bound = 1e-12 if options["mode"] == "covered" else 1e-6
        np.testing.assert_allclose(got, want, rtol=0, atol=bound * np.abs(want).max(initial=0), strict=True)
    else:
        assert bits(got) == bits(want)
    return got


def bits(result):
    if isinstance(result, raysphere.Hits):
        columns = {"offsets": result.offsets, "counts": result.counts, **result.fields}
    else:
        columns = result if isinstance(result, dict) else {"": result}
    return {name: (column.dtype, column.shape, column.tobytes()) for name, column in columns.items()}


@pytest.fixture(scope="module", params=["open", "periodic", "replicated"])
def scene(request, cluster, daemon):
    """Overlapping spheres, so that most rays start in several and the order of ties is at stake."""
    rng = np.random.default_rng(request.config.getoption("seed"))
    spheres = cloud(rng, 3000, 0.12)
    spheres[:100, :3] += rng.integers(-1, 2, (100, 3))
    columns = {"ids": rng.permutation(3000) * 3, "layers": rng.integers(1, 8, 3000), "weights": rng.uniform(size=3000)}
    columns["channels"] = {"mass": rng.uniform(size=3000), "charge": rng.normal(size=3000)}
    period = [1, 0, 0.9] if request.param == "periodic" else None
    with raysphere.Client(daemon.url) as single:
        put_on_both(cluster, single, request.param, spheres, period, request.param == "replicated", **columns)
    return request.param


@pytest.mark.parametrize(("kind", "options"), MODES + FILTERS, ids=describe)
def test_every_mode_and_filter(cluster, single, scene, rng, kind, options):
    origins = rng.uniform(-0.2, 1.2, (600, 3))
    nearest = single.points(scene, origins, limit=1)
    exclude = np.full(600, -1)
    exclude[nearest.counts > 0] = nearest.id
    if kind == "rays":
        ranges = {"min_distance": rng.choice([0, 0.2], 600), "max_distance": rng.uniform(0, 2, 600)}
        options = {**options, **ranges, "directions": rng.normal(size=(600, 3))}
    got = assert_same(cluster, single, kind, scene, origins, exclude=exclude, **options)
    assert len(got.query_ids) > 1
    assert (got.set, got.version) == (scene, cluster.describe(scene)["version"])


@pytest.mark.parametrize(("kind", "grid", "options"), GRIDS, ids=describe)
def test_grids(cluster, single, scene, kind, grid, options):
    assert_same(cluster, single, kind, scene, grid, **options)


def test_a_radius_for_each_query_widens_its_reach(cluster, single, scene, rng):
    points, radii = rng.uniform(-0.4, 1.4, (300, 3)), rng.uniform(0, 0.3, 300)
    assert_same(cluster, single, "points", scene, points, mode="count", radius=radii)
    radii[123], points[123] = -1, 50
    with pytest.raises(raysphere.ApiError, match=r"radius\[123\]"):
        cluster.points(scene, points, radius=radii)


def test_each_chunk_of_scattered_probes_holds_neighbours(rng):
    sky = {"origins": np.zeros((8000, 3)), "directions": rng.normal(size=(8000, 3)) * rng.uniform(1, 99, (8000, 1))}
    order = neighbourly_order(Batch("rays", sky, {"mode": "sum"}), 1000, {"bounds": [[0, 0, 0], [1, 1, 1]]})
    units = sky["directions"] / np.linalg.norm(sky["directions"], axis=1, keepdims=True)
    assert sorted(order) == list(range(8000))
    assert np.linalg.norm(units[order].reshape(8, 1000, 3).mean(axis=1), axis=1).min() > 0.8  # An octant has 0.87.


def test_surfaces_need_replicas(cluster, single, scene):
    surfaces = raysphere.Surfaces(3, offset=0.01, seed=5)
    if scene == "replicated":
        assert len(assert_same(cluster, single, "points", scene, surfaces, mode="any", group=3).query_ids) > 1
        assert_same(cluster, single, "rays", scene, replace(surfaces, first=700, count=1500), limit=1)
    else:
        with pytest.raises(raysphere.ApiError, match="replicate=True"):
            cluster.points(scene, surfaces, mode="any")


def test_rows_need_replicas(cluster):
    spheres, ids, points = [[0, 0, 0, 1], [5, 0, 0, 1], [9, 0, 0, 1]], [7, 2, 4], [[9, 0, 0], [0, 0, 0]]
    cluster.put("rows", spheres, ids=ids, replicate=True)
    assert cluster.points("rows", points, fields=["row"]).row.tolist() == [2, 0]
    cluster.put("rows", spheres, ids=ids)
    with pytest.raises(raysphere.ApiError, match=r"a row is.*replicate=True"):
        cluster.points("rows", points, fields=["row"])
    cluster.delete("rows")


def test_transfer_needs_replicas(cluster):
    spheres, light = [[3, 0, 0, 1], [6, 0, 0, 1]], {"mode": "transfer", "absorption": "weight", "emission": "weight"}
    cluster.put("dust", spheres, replicate=True)
    seen = cluster.rays("dust", [0, 0, 0], [[1, 0, 0], [0, 1, 0]], **light)
    np.testing.assert_allclose(seen.intensity, [[1 - np.exp(-4)], [0]], rtol=1e-4)
    cluster.put("dust", spheres)
    with pytest.raises(raysphere.ApiError, match=r"transfer.*replicate=True"):
        cluster.rays("dust", [0, 0, 0], [1, 0, 0], **light)
    cluster.delete("dust")


def test_paths_need_replicas_and_then_keep_their_bits(cluster, single, rng):
    spheres, grey = cloud(rng, 60, 0.15), {"mode": "paths", "absorptivity": 0.4, "seed": 2}
    put_on_both(cluster, single, "bed", spheres, period=[1, 1, 0], replicate=True)
    sent, made = (rng.uniform(0, 1, (3000, 3)), [0, 0.5, 1]), (raysphere.Surfaces(50),)
    for probes, per in ((sent, "ray"), (sent, "sphere"), (made, "sphere"), (made, "pair")):
        got, want = (client.rays("bed", *probes, per=per, **grey) for client in (cluster, single))
        assert len(got.query_ids) > 1
        np.testing.assert_equal(dict(got), dict(want))
    assert got.shape == (60, 60)
    cluster.put("bed", spheres)
    with pytest.raises(raysphere.ApiError, match=r"paths.*replicate=True"):
        cluster.rays("bed", *sent, **grey)
    cluster.delete("bed")


def test_a_mode_without_a_merge_is_refused(cluster):
    cluster.put("unmerged", [[0, 0, 0, 1], [5, 0, 0, 1]])
    with pytest.raises(raysphere.ApiError, match=r"merge mode 'median'.*replicate=True"):
        cluster.points("unmerged", [0, 0, 0], mode="median")


def test_nearest_images_tie_as_on_one_daemon(cluster, single):
    spheres = np.column_stack([np.indices((3, 3, 3)).reshape(3, -1).T * 2.0, np.full(27, 0.5)])
    put_on_both(cluster, single, "ties", spheres, [6, 6, 6], ids=np.arange(27)[::-1])
    points = raysphere.Grid([0, 0, 0], np.eye(3), [4, 4, 4])
    assert_same(cluster, single, "points", "ties", points, mode="nearest", limit=60, fields=["id", "gap", "image"])


def test_segments_and_empty_batches(cluster, single, scene, rng):
    origins, ends = rng.uniform(-0.5, 1.5, (2, 200, 3)).astype(np.float32)
    ends[:50] = origins[:50]
    assert_same(cluster, single, "rays", scene, origins, ends=ends, fields=["id", "distance", "image"])
    for mode in ("hits", "intervals", "covered", "count", "any"):
        assert_same(cluster, single, "rays", scene, [], ends=[], mode=mode)
        assert_same(cluster, single, "rays", scene, [0, 9, 0], ends=[0, 8, 0], mode=mode)


@pytest.mark.parametrize("scale", [2.0**-300, 1, 2.0**300])
@pytest.mark.parametrize("period", [0, 12])
def test_touching_spheres_and_tangent_queries(cluster, single, rng, scale, period):
    centres = np.indices((6, 6, 6)).reshape(3, -1).T * 2.0
    spheres = np.column_stack([centres, np.ones(216)]) * scale
    put_on_both(cluster, single, "lattice", spheres, [period * scale] * 3, ids=rng.permutation(216))
    origins = rng.integers(-3, 14, (400, 3)) * scale
    directions = np.eye(3)[rng.integers(3, size=400)] * rng.choice([-1e-100, 1e100], (400, 1))
    assert assert_same(cluster, single, "points", "lattice", origins).counts.max() == 2
    for mode in ("hits", "intervals"):
        assert_same(cluster, single, "rays", "lattice", origins, directions, mode=mode, max_distance=15 * scale)


@pytest.mark.parametrize("count", [0, 1, 50])
def test_sets_that_leave_shards_empty(cluster, single, count):
    put_on_both(cluster, single, "pile", np.tile([3.0, 0, 0, 1], (count, 1)))
    assert assert_same(cluster, single, "rays", "pile", [0, 0, 0], [1, 0, 0]).id.tolist() == list(range(count))


def test_a_query_goes_only_to_the_shards_that_it_can_touch(cluster):
    cluster.put("row", np.arange(300)[:, np.newaxis] * [1.0, 0, 0, 0] + [0, 0, 0, 0.25])
    for end, shards in ((50, 1), (150, 2), (250, 3)):
        hits = cluster.rays("row", [0, 0, 0], ends=[end, 0, 0])
        assert (len(hits.id), len(hits.query_ids)) == (end + 1, shards)
    assert len(cluster.rays("row", [250, 0, 0], [1, 0, 0]).query_ids) == 1
    assert len(cluster.rays("row", [150, -5, 0], [0, 1, 0]).query_ids) == 1


def test_a_result_too_big_for_f32_is_refused(cluster, single):
    put_on_both(cluster, single, "far", np.array([[1e60, 0, 0, 1e59]]))
    for client in (cluster, single):
        with pytest.raises(raysphere.ApiError, match="f32"):
            client.rays("far", [0, 0, 0], [1, 0, 0], dtype="f32")


def test_an_array_of_unknown_length(cluster, single, rng):
    spheres = cloud(rng, 500, 0.2)
    source = da.from_array(spheres, chunks=(100, 4))
    cluster.put("chosen", source[source[:, 0] > 0.5])
    single.put("chosen", spheres[spheres[:, 0] > 0.5], durable=False)
    assert_same(cluster, single, "points", "chosen", spheres[:, :3])


def test_bad_input_is_refused_and_changes_nothing(cluster, rng):
    spheres = cloud(rng, 100)
    before = cluster.put("kept", spheres)
    ids = np.arange(100)
    ids[spheres[:, :3].sum(axis=1).argmin()] = repeated = spheres[:, :3].sum(axis=1).argmax()
    with pytest.raises(raysphere.ApiError, match=f"{repeated} is repeated"):
        cluster.put("kept", spheres, ids=ids)
    spheres[42, 3] = -1
    with pytest.raises(raysphere.ApiError, match=r"spheres\[id 42\]"):
        cluster.put("kept", spheres)
    assert cluster.describe("kept") == before

    far, directions = [9, 9, 9], np.ones((700, 3))
    directions[654] = 0
    for message, options in (
        (r"directions\[654\]", {"directions": directions}),
        (r"min_distance\[1\]", {"directions": far, "min_distance": [0, -1]}),
        (r"directions\[654\]", {"directions": directions, "mode": "count"}),
        ("limit", {"directions": far, "mode": "covered", "limit": 1}),
        ("group", {"directions": np.ones((7, 3)), "mode": "any", "group": 2}),
        ("group", {"directions": far, "group": 1}),
        ("absent", {"directions": far, "mode": "sum", "channels": ["absent"]}),
        ("412", {"directions": far, "if_match": before["version"] + 1}),
    ):
        with pytest.raises(raysphere.ApiError, match=message):
            cluster.rays("kept", far, **options)
    with pytest.raises(raysphere.ApiError, match="replicate=True"):
        cluster.points("kept", raysphere.Grid.box(0, 1, 1000), mode="any", group=10**9)
    cluster.delete("kept")
    with pytest.raises(raysphere.ApiError, match="404"):
        cluster.points("kept", far)


@pytest.mark.parametrize("last_edge", [[0.3, -0.4, 0.9], [0, 0, 0]])
def test_a_tilted_cell(cluster, single, rng, last_edge):
    """The spheres fill little of the cell, so most probes are kept from most shards."""
    spheres, cell = cloud(rng, 300, 0.1), 2 * np.array([[0.8, 0.6, 0.1], [2.1, 2.6, 0.5], last_edge])
    many = cluster.put("tilted", da.from_array(spheres[:, :3], chunks=100), radius=spheres[:, 3], cell=cell)
    assert many["cell"] == single.put("tilted", spheres, cell=cell, durable=False)["cell"]
    origins, directions = rng.uniform(-3, 3, (1000, 3)), rng.normal(size=(1000, 3))
    reach = {"max_distance": 0.7} if any(last_edge) else {}
    directions[:, 2] += np.copysign(3, directions[:, 2])  # None runs along the slab.
    assert len(assert_same(cluster, single, "rays", "tilted", origins, directions, fields=["id", "image"], **reach).id)
    assert assert_same(cluster, single, "points", "tilted", origins, mode="count", radius=0.2).any()
    cluster.delete("tilted")


def test_radii_from_neighbours_need_replicas(cluster, single, rng):
    centres = rng.uniform(0, 1, (200, 3))
    with pytest.raises(raysphere.ApiError, match=r"neighbours.*replicate=True"):
        cluster.put("stars", centres, neighbours=8)
    cluster.put("stars", da.from_array(centres, chunks=50), neighbours=8, replicate=True)
    single.put("stars", centres, neighbours=8, durable=False)
    assert_same(cluster, single, "points", "stars", centres, fields=["id", "sphere"])
    cluster.delete("stars")
