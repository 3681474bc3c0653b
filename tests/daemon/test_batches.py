"""An answer has the same bits alone, in a batch of any size, and merged with other callers' requests."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import oracle
from support.client import as_results, assert_same_tensors
from support.scenes import as_rays, cloud, random_rays

SIZES = [1, 2, 31, 32, 33, 64, 65, 255, 256, 257, 1023, 1025, 4097, 20_000]
TOTAL = 100_000


def ask(api, kind, options, tensors, rows):
    reply = api.binary("POST", f"/v1/sets/batch/{kind}?{options}", **{k: v[rows] for k, v in tensors.items()})
    del reply["__metadata__"]
    return reply


def part(reply, rows):
    """The reply that these rows would get by themselves."""
    if "offsets" not in reply:
        return {name: column[rows] for name, column in reply.items()}
    offsets = reply["offsets"][rows.start : rows.stop + 1]
    return {
        **{name: column[offsets[0] : offsets[-1]] for name, column in reply.items()},
        "offsets": offsets - offsets[0],
    }


@pytest.fixture
def spheres(api, rng):
    """Sparse, but for one knot that gives a few queries long lists."""
    table = np.vstack([cloud(rng, 700), cloud(rng, 300, 1) * 0.03 + [0.5, 0.5, 0.5, 0]])
    api.binary("PUT", "/v1/sets/batch?durable=false", spheres=table)
    return table


def random_tensors(rng, kind):
    points, exclude = rng.uniform(0, 1, (TOTAL, 3)), rng.integers(-1, 1000, TOTAL)
    if kind == "points":
        return {"points": points, "exclude": exclude}
    ranges = {"min_distance": rng.uniform(0, 0.1, TOTAL), "max_distance": rng.uniform(0, 2, TOTAL)}
    return {"origins": points, "directions": rng.normal(size=(TOTAL, 3)), "exclude": exclude, **ranges}


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("rays", "fields=id,distance,exit,position,impact"),
        ("rays", "limit=1"),
        ("rays", "limit=3"),
        ("rays", "mode=count"),
        ("rays", "mode=any"),
        ("rays", "mode=sum"),
        ("rays", "mode=intervals"),
        ("rays", "mode=covered"),
        ("points", "mode=hits"),
        ("points", "mode=count"),
    ],
)
@pytest.mark.usefixtures("spheres")
def test_any_part_of_a_batch_gets_the_same_answer(api, rng, kind, options):
    tensors = random_tensors(rng, kind)
    whole = ask(api, kind, f"{options}&method=tree", tensors, slice(TOTAL))
    for size in SIZES:
        first = rng.integers(TOTAL - size)
        for method, rows in (("auto", slice(TOTAL - size, TOTAL)), ("tree", slice(first, first + size))):
            assert_same_tensors(ask(api, kind, f"{options}&method={method}", tensors, rows), part(whole, rows))
    rows = slice(0, 5000)
    assert_same_tensors(ask(api, kind, f"{options}&method=flat", tensors, rows), part(whole, rows))


def test_large_batch_is_right_by_both_methods(api, rng, spheres):
    tensors = {"origins": rng.uniform(0, 1, (TOTAL, 3)), "directions": rng.normal(size=(TOTAL, 3))}
    whole = ask(api, "rays", "method=tree", tensors, slice(TOTAL))
    assert_same_tensors(ask(api, "rays", "method=flat", tensors, slice(TOTAL)), whole)
    longest = np.argsort(np.diff(whole["offsets"]))[-20:]
    for row in (0, TOTAL - 1, *longest, *rng.integers(TOTAL, size=200)):
        rows = slice(row, row + 1)
        [ray] = as_rays(tensors["origins"][rows], tensors["directions"][rows])
        [result] = as_results(part(whole, rows), "hits")
        oracle.check_ray(spheres, np.arange(len(spheres)), ray, result["hits"])


def test_concurrent_callers_get_their_own_answers(api, rng):
    rays, names = random_rays(rng, 50), ("batch", "batch-2")
    for name in names:
        api.put(name, cloud(rng, 3000, 0.08), layers=rng.integers(1, 4, 3000).tolist())
    variants = [{}, {"limit": 1}, {"limit": 4}, {"mode": "count"}, {"radius": 0.02}, {"layers": 2}, {"inside": "skip"}]
    variants += [{"max_distance": 0.3}, {"fields": ["id"]}]
    cases = [(name, options, api.query(name, "rays", rays, **options)) for name in names for options in variants]

    def agrees(draw):
        (name, options, whole), rows = cases[draw[0]], slice(draw[1], draw[1] + draw[2])
        return api.query(name, "rays", rays[rows], **options) == whole[rows]

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(agrees, rng.integers([0, 0, 1], [len(cases), len(rays), 4], (800, 3))))
