"""Clusters far smaller than the set, which get frames of their own in the tree."""

import numpy as np
import pytest

from support.client import assert_same_tensors
from support.scenes import as_rays, cloud, unit_vectors, verify


def droplets(rng, size=1e-7, clusters=12, each=100):
    places = np.repeat(cloud(rng, clusters, 0), each, axis=0)
    return places + cloud(rng, clusters * each, 0.15) * size


def droplets_in_droplets(rng):
    return np.repeat(cloud(rng, 4, 0), 400, axis=0) + np.vstack([droplets(rng, 1e-6, 4) for _ in range(4)]) * 1e-5


def halo(rng, count=3000):
    distances = 10 ** rng.uniform(-9, -0.5, (count, 1))
    return np.hstack([0.5 + unit_vectors(rng, count) * distances, distances * 0.2])


SCENES = {
    "droplets": droplets,
    "droplets in droplets": droplets_in_droplets,
    "droplets among large spheres": lambda rng: np.vstack([droplets(rng), cloud(rng, 500, 0.2)]),
    "piles": lambda rng: droplets(rng, 0) + np.array([0, 0, 0, 1e-9]),
    "halo": lambda rng: np.vstack([halo(rng), cloud(rng, 4000, 0.01)]),
}


def starts_and_ends(rng, spheres, count):
    """Places in and beside spheres. Half of the ends lie near their starts, and half anywhere."""
    rows = rng.integers(len(spheres) - 1, size=count)
    ends = np.where(np.arange(count) % 2, rows + 1, rng.permutation(rows))
    return [spheres[r, :3] + unit_vectors(rng, count) * spheres[r, 3:] * 0.9 for r in (rows, ends)]


@pytest.mark.parametrize("name", SCENES)
def test_against_the_oracle(api, rng, name):
    spheres = SCENES[name](rng)
    starts, ends = starts_and_ends(rng, spheres, 16)
    rays = as_rays(starts, ends, "end") + as_rays(starts, unit_vectors(rng, 16))
    for kind, queries in (("rays", rays), ("points", starts.tolist())):
        whole = verify(api, spheres, kind, queries)
        assert all(result["count"] for result in whole)
        for limit in (1, 3):
            heads = api.query("scene", kind, queries, limit=limit, method="tree")
            assert [head["hits"] for head in heads] == [result["hits"][:limit] for result in whole]


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("period", ["0,0,0", "1,1,1"])
def test_batches_agree_with_the_flat_method(api, rng, name, period):
    spheres = SCENES[name](rng)
    api.binary("PUT", f"/v1/sets/scene?durable=false&period={period}", spheres=spheres)
    starts, ends = starts_and_ends(rng, spheres, 600)
    if period != "0,0,0":
        ends += rng.integers(-1, 2, ends.shape)
    for kind, probes in (("rays", {"origins": starts, "ends": ends}), ("points", {"points": starts})):
        for options in ("", "&limit=1", "&radius=3e-8&mode=count", *["&mode=nearest&limit=3"] * (kind == "points")):
            tree, flat = (
                api.binary("POST", f"/v1/sets/scene/{kind}?method={m}{options}", **probes) for m in ("tree", "flat")
            )
            assert_same_tensors(tree, flat, kind + options)
            assert (tree["count"] if "count" in options else np.diff(tree["offsets"])).all()
