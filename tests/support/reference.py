"""Every option and mode by brute force, and the check that holds a daemon against it.

Unlike the oracle it expects one answer, so it suits random scenes, where no query grazes a sphere.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from support.client import SUMS, Client, Document, as_parameters
from support.oracle import Array, Ray, Real, kernel, norm

NEIGHBOURS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(200)
KERNEL_ERROR = 1e-6  # Of what a query through the sphere's centre gets.

Hits = dict[str, Array]  # A column for each field, and `weight` and `reach`, the radius with the query's added.


@dataclass
class Scene:
    spheres: Array
    ids: Array
    layers: Array
    weights: Array
    period: tuple[float, float, float] = (0, 0, 0)

    @classmethod
    def labelled(cls, rng: np.random.Generator, spheres: Array, **more: Any) -> "Scene":
        """The spheres with random ids, layers and weights."""
        count = len(spheres)
        layers = rng.choice([0, 1, 2, 3, 6, 2**31], count)
        return cls(spheres, rng.choice(2**53, count, replace=False), layers, rng.uniform(0.5, 2, count), **more)

    def upload(self, api: Client, name: str = "scene") -> Document:
        options = as_parameters({"durable": "false", **({"period": self.period} if any(self.period) else {})})
        columns = {"spheres": self.spheres, "ids": self.ids, "layers": self.layers, "weights": self.weights}
        return api.binary("PUT", f"/v1/sets/{name}?{options}", **columns)

    def cells(self, points: Array) -> Array:
        period = np.array(self.period)
        return np.where(period > 0, np.floor(points / np.where(period > 0, period, 1)), 0).astype(np.int64)

    def images_near(self, ray: Ray) -> tuple[Array, Array]:
        """The row and the shift of every image that could touch the ray, and of many that could not."""
        path = ray.origin[None]
        if any(self.period):
            step = min(length for length in self.period if length) / 4
            path = ray.origin + np.arange(ray.low, ray.high + step, step)[:, None] * ray.unit
        around = self.cells(path)[:, None] + NEIGHBOURS * (np.array(self.period) > 0)
        cells = np.unique(around.reshape(-1, 3), axis=0)
        shifts = cells[:, None] - self.cells(self.spheres[:, :3])
        return np.tile(np.arange(len(self.spheres)), len(cells)), shifts.reshape(-1, 3)


def find_hits(scene: Scene, query: Any, options: Document, excluded: int) -> Hits:
    """The ordered hits of a ray, or of a point, which is a ray that ends where it starts."""
    is_ray = isinstance(query, dict)
    limits: Document = {key: options[key] for key in ("min_distance", "max_distance") if key in options}
    ray = Ray({**limits, **query} if is_ray else {"origin": query, "end": query})
    rows, shifts = scene.images_near(ray)
    period = np.array(scene.period, Real)
    offset = scene.spheres[rows, :3] - ray.origin + shifts * period
    reach = scene.spheres[rows, 3] + options.get("radius", 0)
    approach = offset @ ray.unit
    impact = norm(offset - approach[:, None] * ray.unit)
    half_chord = np.sqrt(np.maximum(reach**2 - impact**2, 0))
    enter, leave = np.maximum(approach - half_chord, ray.low), np.minimum(approach + half_chord, ray.high)

    keep = (impact <= reach) & (enter <= leave)
    is_nearest_image = ((period == 0) | (abs(offset) <= period / 2)).all(1)
    keep &= ~((scene.ids[rows] == excluded) & is_nearest_image)
    if "layers" in options:
        keep &= scene.layers[rows] & options["layers"] != 0
    if options.get("inside") == "skip":
        keep &= approach - half_chord > ray.low

    columns = {
        "id": scene.ids[rows],
        "distance": enter if is_ray else norm(offset),
        "exit": leave,
        "sphere": scene.spheres[rows],
        "position": ray.origin + enter[:, None] * ray.unit,
        "approach": approach,
        "impact": impact,
        "image": shifts,
        "weight": scene.weights[rows],
        "reach": reach,
    }
    kept = np.flatnonzero(keep)
    order = kept[np.lexsort((columns["id"][kept], columns["distance"][kept]))][: options.get("limit")]
    return {
        name: values[order].astype(float if values.dtype == Real else values.dtype) for name, values in columns.items()
    }


def merged(hits: Hits) -> Array:
    """Rows of distance and exit."""
    spans: list[list[float]] = []
    for enter, leave in zip(hits["distance"], hits["exit"], strict=True):
        if spans and enter <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], leave)
        else:
            spans.append([enter, leave])
    return np.array(spans).reshape(-1, 2)


def line_integrals(profile: str, impact: Array, reach: Array, start: Array, end: Array) -> Array:
    """By quadrature, from `start` to `end`, which are measured from the closest approach."""
    half = (end - start) / 2
    along = start + half * (NODES[:, None] + 1)
    integrals: Array = NODE_WEIGHTS @ kernel(profile, np.hypot(along, impact), reach) * half
    return integrals


def peak_terms(kind: str, profile: str, reach: Array) -> Array:
    """What spheres of weight 1 add to probes through their centres."""
    if profile == "uniform":
        return 2 * reach if kind == "rays" else np.ones_like(reach)
    one = np.ones(1)
    peak = line_integrals(profile, 0 * one, one, -one, one) if kind == "rays" else kernel(profile, 0 * one, one)
    per_reach = 1 / np.where(reach > 0, reach, np.inf)
    return np.asarray(peak * per_reach ** (2 if kind == "rays" else 3), float)


def weighted_sum(hits: Hits, kind: str, profile: str) -> tuple[float, float]:
    """The sum, and the error that the kernel's terms may have."""
    weight, reach, enter, leave = hits["weight"], hits["reach"], hits["distance"], hits["exit"]
    if profile == "uniform":
        return float(weight @ (leave - enter) if kind == "rays" else weight.sum()), 0
    if kind == "points":
        terms = kernel(profile, enter, reach)
    else:
        terms = line_integrals(profile, hits["impact"], reach, enter - hits["approach"], leave - hits["approach"])
    return float(weight @ terms), KERNEL_ERROR * float(abs(weight) @ peak_terms(kind, profile, reach))


def check_result(result: Document, hits: Hits, kind: str, options: Document, tolerance: float) -> None:
    def check_list(rows: list[Document], columns: Hits, fields: Sequence[str]) -> None:
        assert result["count"] == len(rows) == len(columns["distance"])
        assert all(row.keys() == set(fields) for row in rows)
        for field in fields:
            got = np.array([row[field] for row in rows], columns[field].dtype).reshape(columns[field].shape)
            is_right = (
                got == columns[field] if field in ("id", "sphere", "image") else abs(got - columns[field]) <= tolerance
            )
            assert is_right.all(), f"{field} is {got[~is_right][:3]}, not {columns[field][~is_right][:3]}"

    mode, count = options.get("mode", "hits"), len(hits["id"])
    if mode == "hits":
        default = ("id", "distance", "exit") if kind == "rays" else ("id", "distance")
        check_list(result["hits"], hits, options.get("fields", default))
    elif mode == "intervals":
        check_list(
            result["intervals"], dict(zip(("distance", "exit"), merged(hits).T, strict=True)), ("distance", "exit")
        )
    elif mode == "covered":
        assert abs(result["covered"] - np.diff(merged(hits)).sum()) <= count * tolerance
    elif mode == "sum":
        want, error = weighted_sum(hits, kind, options.get("profile", "uniform"))
        assert abs(result["sum"] - want) <= error + tolerance * abs(hits["weight"]).sum()
    else:
        assert result == {mode: count if mode == "count" else count > 0}


def check(
    api: Client, scene: Scene, kind: str, queries: Sequence[Any], tolerance: float = 1e-10, **options: Any
) -> list[Hits]:
    """Holds both methods, in JSON and binary, against brute force. The scene must be uploaded as `scene`.

    Returns the hits, so that a test can show that it met the case it is about.
    """
    excluded = options.get("exclude", [-1] * len(queries))
    expected = [find_hits(scene, query, options, skip) for query, skip in zip(queries, excluded, strict=True)]
    assert any(len(hits["id"]) for hits in expected), "nothing is hit, so nothing is checked"
    answers = [
        ask("scene", kind, queries, method=method, **options)
        for ask in (api.query, api.query_in_binary)
        for method in ("tree", "flat")
    ]
    if options.get("mode") not in SUMS:
        differing = [index for index, answer in enumerate(answers) if answer != answers[0]]
        assert not differing, "of JSON tree, JSON flat, binary tree and binary flat, these differ from the first"
        del answers[1:]
    for answer in answers:
        for result, hits in zip(answer, expected, strict=True):
            check_result(result, hits, kind, options, tolerance)
    return expected
