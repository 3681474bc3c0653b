"""Random spheres and rays, and the check that holds a daemon's answers for them against the oracle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from support import oracle
from support.client import Client, Document
from support.oracle import Array

X_RAY = {"origin": [0, 0, 0], "direction": [1, 0, 0]}
RAY_FIELDS = ["id", "distance", "exit", "sphere", "position", "approach", "impact"]

_SHARED_MODES: list[Document] = [{}, {"limit": 1}, {"limit": 3}, {"mode": "count"}, {"mode": "any"}]
_SHARED_MODES += [{"mode": "sum", "profile": profile} for profile in ("uniform", "cubic_spline", "wendland_c2")]
# Every kind of query with the options of every mode that it has.
MODES = [(kind, options) for kind in ("rays", "points") for options in _SHARED_MODES]
MODES += [("rays", {"mode": "intervals"}), ("rays", {"mode": "covered"})]


def describe(value: object) -> str | None:
    """Names a test after its options."""
    return (",".join(f"{k}={v}" for k, v in value.items()) or "hits") if isinstance(value, dict) else None


def cloud(rng: Generator, count: int, radius: float = 0.05) -> Array:
    """Spheres of up to this radius, centred in the unit cube."""
    return np.column_stack([rng.uniform(0, 1, (count, 3)), rng.uniform(0.2, 1, count) * radius])


def crowded(rng: Generator) -> Array:
    """About the fewest spheres that give a tree a nested part. The first six are large."""
    return np.vstack([cloud(rng, 6, 0.4), cloud(rng, 30, 0.01), cloud(rng, 34, 0.3) * 1e-8 + [0.5, 0.5, 0.25, 0]])


def unit_vectors(rng: Generator, count: int) -> Array:
    vectors = rng.normal(size=(count, 3))
    return vectors / oracle.norm(vectors)[:, None]


def as_rays(origins: Array, vectors: Array, key: str = "direction") -> list[Document]:
    return [{"origin": o, key: v} for o, v in zip(origins.tolist(), vectors.tolist(), strict=True)]


def random_rays(rng: Generator, count: int) -> list[Document]:
    """Rays that start in or near the unit cube."""
    return as_rays(rng.uniform(-0.1, 1.1, (count, 3)), rng.normal(size=(count, 3)))


def verify(
    api: Client, spheres: ArrayLike, kind: str, queries: Sequence[Any], ids: Array | None = None, exact: bool = False
) -> list[Document]:
    """Uploads the set `scene`, holds every method against the oracle and the others, and returns the results."""
    table = np.array(spheres, float).reshape(-1, 4)
    api.binary("PUT", "/v1/sets/scene?durable=false", spheres=table, **({} if ids is None else {"ids": ids}))
    results = api.query("scene", kind, queries, method="tree")
    check = oracle.check_ray if kind == "rays" else oracle.check_point
    for query, result in zip(queries, results, strict=True):
        assert result["count"] == len(result["hits"])
        check(table, np.arange(len(table)) if ids is None else ids, query, result["hits"], exact)
    for method in ("flat", "auto"):
        same = api.query("scene", kind, queries, method=method) == results
        assert same, f"{method} differs from tree"
    return results
