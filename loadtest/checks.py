"""Checks on lists of hits, made before anything is timed. An answer is a dictionary of tensors."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import raysphere
from loadtest.scenes import Rays
from support import oracle
from support.client import Document
from support.oracle import Array

SAMPLED_PAIRS = 20_000_000  # Of a query and a sphere, which bounds the time that brute force takes.
SAMPLE_SIZES = (5, 20)
BLOCK = 50_000  # Spheres whose temporaries stay in the cache.


def as_answer(hits: raysphere.Hits) -> Document:
    return {"offsets": hits.offsets, **hits.fields}


def check_total(answer: Document, known: int) -> None:
    total = answer["offsets"][-1]
    assert total == known, f"{total:,} hits, where {known:,} are known"


def check_order(answer: Document) -> None:
    """Every list rises by (distance, id)."""
    offsets, ids, distance = answer["offsets"], answer["id"], answer["distance"]
    assert (offsets[0], offsets[-1]) == (0, len(ids)), "the offsets do not span the hits"
    assert (np.diff(offsets) >= 0).all(), "the offsets fall"
    rises = np.ones(len(ids) + 1, bool)
    rises[1:-1] = (distance[:-1] < distance[1:]) | ((distance[:-1] == distance[1:]) & (ids[:-1] < ids[1:]))
    rises[offsets] = True
    assert rises.all(), f"hit {rises.argmin()} is out of order"


def sample(spheres: Array, query_count: int) -> list[int]:
    """Evenly spread queries, from the first to the last."""
    size = np.clip(SAMPLED_PAIRS // len(spheres), *SAMPLE_SIZES)
    return sorted(set(np.linspace(0, query_count - 1, size, dtype=int).tolist()))


def near(spheres: Array, origin: Array, direction: Array | None = None) -> Array:
    """The rows of spheres that come close to a point, or to a line. It spares the slow oracle the others."""
    unit = np.zeros(3) if direction is None else direction / np.linalg.norm(direction)

    def in_block(block: Array) -> Array:
        offset = block[:, :3] - origin
        squared, along = np.einsum("ij,ij->i", offset, offset), np.einsum("ij,j->i", offset, unit)
        close: Array = squared * (1 - 1e-9) - along**2 <= block[:, 3] ** 2
        return close

    with ThreadPoolExecutor() as threads:
        blocks = np.array_split(spheres, len(spheres) // BLOCK + 1)
        return np.flatnonzero(np.concatenate([*threads.map(in_block, blocks)]))


def _hits(answer: Document, query: int) -> list[Document]:
    fields = [field for field in ("id", "distance", "exit") if field in answer]
    return [{field: answer[field][row] for field in fields} for row in range(*answer["offsets"][query : query + 2])]


def check_rays(answer: Document, spheres: Array, rays: Rays) -> None:
    """The order of all lists, and a sample of them against brute force. Ids are row numbers."""
    assert len(answer["offsets"]) == len(rays.origins) + 1, "there is not one list for each ray"
    check_order(answer)
    for query in sample(spheres, len(rays.origins)):
        origin, direction = rays.origins[query], rays.directions[query]
        rows = near(spheres, origin, direction)
        oracle.check_ray(spheres[rows], rows, {"origin": origin, "direction": direction}, _hits(answer, query))


def check_points(answer: Document, spheres: Array, points: Array) -> None:
    """As check_rays. Most points hit nothing, so the one with the longest list joins the sample."""
    assert len(answer["offsets"]) == len(points) + 1, "there is not one list for each point"
    check_order(answer)
    for query in [*sample(spheres, len(points)), int(np.diff(answer["offsets"]).argmax())]:
        rows = near(spheres, points[query])
        oracle.check_point(spheres[rows], rows, points[query], _hits(answer, query))


def check_nearest(answer: Document, all_hits: Document) -> None:
    found = np.diff(all_hits["offsets"]) > 0
    assert np.array_equal(np.diff(answer["offsets"]), found), "limit=1 does not give one hit where there are any"
    for field in ("id", "distance"):
        heads = all_hits[field][all_hits["offsets"][:-1][found]]
        assert np.array_equal(answer[field], heads), f"the nearest hit's {field} is not that of the list's head"


def check_counts(answer: Document, all_hits: Document) -> None:
    assert np.array_equal(answer["count"], np.diff(all_hits["offsets"])), "counts differ from the lists' lengths"


def check_head(answer: Document, longer: Document) -> None:
    """`longer` answers the same queries, and perhaps more after them."""
    for tensor in ("offsets", "id", "distance"):
        head = longer[tensor][: len(answer[tensor])]
        assert np.array_equal(answer[tensor], head), f"two answers to one query differ in {tensor}"


def check_json(results: list[Document], answer: Document) -> None:
    expected = [_hits(answer, query) for query in range(len(answer["offsets"]) - 1)]
    assert [result["hits"] for result in results] == expected, "the answers in JSON differ from those in binary"


def check_peer(peer: str, hits: int, ours: int) -> None:
    """A float32 peer may decide a few grazing hits differently, but must be doing the same job."""
    assert abs(hits - ours) <= 2 + 1e-4 * ours, f"{peer} found {hits:,} hits, where we find {ours:,}"
