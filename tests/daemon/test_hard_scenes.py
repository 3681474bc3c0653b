"""Random and degenerate scenes that strain float32 culling and the tree, against the oracle."""

import numpy as np
import pytest

from support.scenes import as_rays, cloud, random_rays, unit_vectors, verify


def far_outlier(distance, radius=1):
    return lambda rng: np.vstack([cloud(rng, 1500), [distance, -distance / 2, distance / 3, radius]])


def far_clusters(rng):
    places = [(0, 0, 0), (1e3, 0, 0), (0, -1e6, 1e6), (1e9, 1e9, 1e9), (-1e11, 0, 5)]
    return np.vstack([cloud(rng, 300) + np.array([*place, 0]) for place in places])


def nested_scales(rng):
    return np.vstack([(cloud(rng, 60) + np.array([1, 0, 0, 0])) * 10.0**power for power in range(-90, 91, 10)])


def doubling_chain(rng):
    sizes = 2.0 ** np.arange(-320, 320)
    return np.column_stack([sizes, 0 * sizes, 0 * sizes, sizes / 4])


def power_law_radii(rng):
    return np.column_stack([rng.uniform(0, 1, (1500, 3)), 10 ** rng.uniform(-9, 0, 1500)])


SCENES = {
    "outlier at 1e6": far_outlier(1e6),
    "outlier at 1e30": far_outlier(1e30, 1e29),
    "outlier at 1e100": far_outlier(9e99, 1e98),
    "one sphere around all": far_outlier(1, 1e99),
    "far clusters": far_clusters,
    "nested scales": nested_scales,
    "doubling chain": doubling_chain,
    "power-law radii": power_law_radii,
    "identical": lambda rng: np.tile([0.5, -2, 7, 0.25], (300, 1)),
    "concentric": lambda rng: cloud(rng, 300) * [0, 0, 0, 1],
    "mostly identical": lambda rng: np.vstack([np.tile([0.5, 0.5, 0.5, 0], (400, 1)), cloud(rng, 5)]),
    "on a line": lambda rng: cloud(rng, 500) * [1, 0, 0, 1],
    "in a plane": lambda rng: cloud(rng, 1500) * [1, 1, 0, 1],
    "stretched": lambda rng: cloud(rng, 1500) * [1e9, 1, 1, 1],
    "tiny": lambda rng: cloud(rng, 1500) * 1e-120,
    "huge": lambda rng: cloud(rng, 1500) * 1e98,
    "far from zero": lambda rng: cloud(rng, 1500) + np.array([1e11, -1e10, 1e9, 0]),
}


def points_near(rng, spheres, count):
    """Points in and just outside spheres, always including the first and the last."""
    chosen = spheres[[0, -1, *rng.integers(len(spheres), size=count - 2)]]
    return chosen[:, :3] + unit_vectors(rng, count) * chosen[:, 3:] * rng.uniform(0, 1.5, (count, 1))


def total(results):
    return sum(result["count"] for result in results)


@pytest.mark.parametrize("name", SCENES)
def test_scene(api, rng, name):
    spheres = SCENES[name](rng)
    ids = rng.permutation(len(spheres))
    starts, ends = points_near(rng, spheres, 30), rng.permutation(points_near(rng, spheres, 30))
    rays = as_rays(starts, unit_vectors(rng, 30)) + as_rays(starts, ends, "end")
    for kind, queries in (("rays", rays), ("points", starts.tolist())):
        whole = verify(api, spheres, kind, queries, ids)
        assert total(whole) > 0
        for limit in (1, 3):
            heads = api.query("scene", kind, queries, limit=limit, method="tree")
            assert [head["hits"] for head in heads] == [result["hits"][:limit] for result in whole]


def test_ray_along_a_doubling_chain_hits_every_link(api, rng):
    spheres = doubling_chain(rng)
    rays = [{"origin": [0, 0, 0], "direction": [1, 0, 0]}, {"origin": [2.0**321, 0, 0], "direction": [-1, 0, 0]}]
    outward, _ = verify(api, spheres, "rays", rays)
    assert [hit["id"] for hit in outward["hits"]] == list(range(len(spheres)))


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 8, 9, 63, 64, 65, 255, 256, 257, 1025, 4097, 66_000])
def test_set_sizes_around_leaves_and_work_groups(api, rng, count):
    spheres, ids = cloud(rng, count, 0.5 / count**0.3), rng.choice(2**53, count, replace=False)
    points = np.vstack([points_near(rng, spheres, 10), spheres[[0, -1], :3]])
    assert total(verify(api, spheres, "rays", as_rays(points, unit_vectors(rng, 12)), ids)) > 0
    assert total(verify(api, spheres, "points", points.tolist(), ids)) > 0


@pytest.mark.parametrize(
    ("scale", "shift", "away"), [(1, 0, 1), (1, 0, 1e4), (1, 0, 1e6), (1, 1e5, 1), (1e-40, 0, 1), (1e40, 3, 10)]
)
def test_grazing_rays(api, rng, scale, shift, away):
    """Each ray passes just inside or outside a sphere, by far less than float32 can tell."""
    spheres = cloud(rng, 2000, 0.01) + np.array([shift, shift, shift, 0])
    unit = unit_vectors(rng, 100)
    side = np.cross(unit, np.eye(3)[rng.integers(3, size=100)])
    side /= np.linalg.norm(side, axis=1, keepdims=True)
    margin = rng.choice([-1e-9, 1e-9], 100) * away
    origins = spheres[:100, :3] + side * (spheres[:100, 3] + margin)[:, None] - unit * away
    results = verify(api, spheres * scale, "rays", as_rays(origins * scale, unit))
    touched = [any(hit["id"] == row for hit in result["hits"]) for row, result in enumerate(results)]
    assert touched == (margin < 0).tolist()


@pytest.mark.parametrize("away", [1e3, 1e8, 1e11, 1e30, 1e99])
def test_far_origins(api, rng, away):
    spheres, unit = cloud(rng, 1000), np.vstack([unit_vectors(rng, 20), np.eye(3), -np.eye(3)])
    origins = spheres[:26, :3] - unit * away
    assert total(verify(api, spheres, "rays", as_rays(origins, unit))) > 0
    assert total(verify(api, spheres, "points", origins.tolist())) == 0


@pytest.mark.parametrize("length", [1e-320, 1e-200, 1e-42, 1e42, 1e99])
def test_any_length_of_direction(api, rng, length):
    rays = as_rays(rng.uniform(0, 1, (30, 3)), unit_vectors(rng, 30) * length)
    assert total(verify(api, cloud(rng, 1000), "rays", rays)) > 0


def test_rays_nearly_parallel_to_an_axis(api, rng):
    directions = rng.permuted(np.array([[1, 1e-8, 0], [-1, 1e-40, -1e-46], [1, 1e-300, 0.5]] * 20), axis=1)
    assert total(verify(api, cloud(rng, 2000), "rays", as_rays(rng.uniform(0, 1, (60, 3)), directions))) > 0


def test_segments_of_no_length_hit_what_their_points_do(api, rng):
    spheres, points = cloud(rng, 2000, 0.15), rng.uniform(0, 1, (40, 3))
    segments = verify(api, spheres, "rays", as_rays(points, points, "end"))
    inside = api.query("scene", "points", points.tolist())
    assert total(inside) > 0
    for segment, point in zip(segments, inside, strict=True):
        assert [hit["id"] for hit in segment["hits"]] == sorted(hit["id"] for hit in point["hits"])


def test_ranges_and_segments(api, rng):
    limits = np.sort(rng.uniform(0, 1, (40, 2))).tolist()
    rays = [
        {**ray, "min_distance": a, "max_distance": b} for ray, (a, b) in zip(random_rays(rng, 40), limits, strict=True)
    ]
    rays += as_rays(*rng.uniform(0, 1, (2, 40, 3)), "end")
    assert total(verify(api, cloud(rng, 3000, 0.08), "rays", rays)) > 0


def test_lists_of_every_length(api, rng):
    """Lists are sorted in different ways by length. Each of these rays is cut off after a chosen number of hits."""
    lengths = sorted({*range(40), *(2**power + step for power in range(6, 13) for step in (-1, 0, 1))})
    spheres = np.column_stack([rng.permutation(4100) + 1, np.zeros((4100, 2)), np.full(4100, 0.25)])
    rays = [{"origin": [0, 0, 0], "direction": [1, 0, 0], "max_distance": n + 0.5} for n in lengths]
    assert [result["count"] for result in verify(api, spheres, "rays", rays)] == lengths


@pytest.mark.parametrize(
    ("kind", "query"), [("rays", {"origin": [-3, 0.5, 0.5], "direction": [1, 0, 0]}), ("points", [0.5, 0.5, 0.5])]
)
def test_list_of_100_000_hits_with_ties(api, rng, kind, query):
    spheres = np.vstack([np.tile([0.5, 0.5, 0.5, 1.5], (20_000, 1)), cloud(rng, 80_000) + np.array([0, 0, 0, 1.5])])
    [whole] = verify(api, spheres, kind, [query], rng.choice(2**53, 100_000, replace=False))
    assert whole["count"] == 100_000
    for method in ("flat", "tree"):
        for limit in (1, 7, 500):
            assert api.query("scene", kind, [query], limit=limit, method=method)[0]["hits"] == whole["hits"][:limit]
