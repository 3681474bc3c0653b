"""A fixed series of requests that reaches every kind of write and every variant of the query kernels."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from support.client import SAFETENSORS, Client, Document, as_parameters, assert_same_tensors
from support.oracle import Array
from support.scenes import MODES, RAY_FIELDS, cloud

SET = "/v1/sets/tour"
MOST_MADE_PROBES = 3000  # Each source has a few more.

Replies = Iterator[tuple[str, Document]]  # A label and the tensors of each.


def tour(api: Client, sphere_count: int, batch_sizes: list[int]) -> Replies:
    """The inputs have the same bits on every machine."""
    rng = np.random.default_rng(0)

    def ask(label: str, kind: str, options: Document, count: int) -> tuple[str, Document]:
        origins, ends = rng.uniform(0, 1, (count, 3)), rng.uniform(-1, 2, (count, 3))
        tensors = {"origins": origins, "ends": ends} if kind == "rays" else {"points": origins}
        parameters = as_parameters(options)
        reply = api.binary("POST", f"{SET}/{kind}?{parameters}", exclude=rng.integers(-1, 9, count), **tensors)
        return f"{label}, {count} {kind}, {parameters}", reply

    def ask_for_lists(label: str, count: int) -> Replies:
        for method in ("tree", "flat"):
            options = {"fields": RAY_FIELDS, "method": method, "radius": 0.0625, "layers": 1, "inside": "skip"}
            yield ask(label, "rays", options, count)

    # About two spheres hold a point.
    spheres = cloud(rng, sphere_count, min(round(1.2 / sphere_count ** (1 / 3), 3), 0.4))
    labels = {"ids": rng.permutation(sphere_count) * 3, "weights": rng.uniform(1, 2, sphere_count)}
    for label, period in (("open", ""), ("periodic", "?period=1,1,0")):
        api.binary("PUT", SET + period, spheres=spheres, layers=rng.integers(4, size=sphere_count), **labels)
        for (kind, options), method, count in product(MODES, ("tree", "flat"), batch_sizes):
            yield ask(label, kind, {**options, "method": method}, count)
        yield from ask_for_lists(label, batch_sizes[-1])

    recipe = {"count": sphere_count, "seed": 3, "radius": [0.5, 2]}
    api.call("PUT", f"{SET}?durable=false", {"generate": recipe})
    yield ask("long lists", "rays", {"method": "tree"}, batch_sizes[0])
    yield ask("long lists", "points", {"method": "flat", "dtype": "f32"}, batch_sizes[0])

    outliers = np.array([[1e100, 0, 0, 1], [0, -1e9, 0, 2e9], [3, 3, 3, 0.5]])
    api.binary("PATCH", SET, spheres=outliers, ids=np.array([1, 5, 2**40]), delete=np.array([0, 2, 2**41]))
    yield "patched", {"spheres": api.binary("GET", f"{SET}/spheres")["spheres"]}
    yield ask("patched", "points", {"method": "tree"}, batch_sizes[0])
    yield from ask_for_lists("patched", batch_sizes[0])

    for label, period in (("open", ""), ("periodic", "?period=1,1,0")):
        api.binary("PUT", SET + period, spheres=spheres, **labels, **{"channels.heat": labels["weights"] - 1})
        yield from _ask_for_made_probes(api, label, min(batch_sizes[-1], MOST_MADE_PROBES))
    yield from _ask_for_paths(api, spheres, labels)
    api.call("DELETE", SET)


def _ask_for_paths(api: Client, spheres: Array, labels: Document) -> Replies:
    """Among smaller spheres, most of which are apart. The last is the first one's twin."""
    spheres = np.vstack([spheres[:-1], spheres[0]]) * [1, 1, 1, 0.375]
    beam = {"origin": [0, 0, -1], "steps": [[0.03125, 0, 0], [0, 0.03125, 0]], "shape": [32, 32], "eye": [0.5, 0.5, -3]}
    grey = {"mode": "paths", "absorptivity": "dark", "specular": 0.25, "bounces": 40, "seed": 7}
    questions: list[Document] = [
        {"grid": beam},
        {"grid": beam, "per": "sphere", "max_distance": 3},
        {"surfaces": {"samples": 2}},
        {"surfaces": {"samples": 5}, "per": "pair"},
    ]
    for space in ("period=0,0,0", "period=1,1,0", "cell=1,0,0,0.25,1,0,0.125,0.25,1"):
        api.binary("PUT", f"{SET}?{space}", spheres=spheres, **labels, **{"channels.dark": (labels["weights"] - 1) / 4})
        for question in questions:
            reply = api.call("POST", f"{SET}/rays", question | grey, {"Accept": SAFETENSORS})
            yield f"{space}, paths from {next(iter(question))}, per {question.get('per', 'ray')}", reply


def _ask_for_made_probes(api: Client, label: str, count: int) -> Replies:
    sheet = {"origin": [0.1, 0.2, -0.1], "steps": [[0.0003, 0.011, 0], [0.017, 0, 0.001]], "shape": [70, 50]}
    block = {"origin": [0.1, 0.2, 0.3], "steps": [[0.07, 0, 0], [0, 0.06, 0.01], [0, 0, 0.03]], "shape": [14, 15, 16]}
    sums = {"mode": "sum", "profile": "cubic_spline", "channels": ["heat", "weight"]}
    gaps = {"mode": "nearest", "fields": ["id", "gap", "distance", "image"]}
    ray_options: list[Document] = [
        {"fields": ["id", "normal", "term"]},
        {**sums, "bins": 5},
        {**sums, "edges": [0.2, 0.5, 0.6]},
    ]
    sources: list[tuple[str, str, Document, list[Document]]] = [
        ("rays", "grid", {**sheet, "direction": [0.1, 0.3, 1]}, [sums, {"mode": "covered", "group": count}]),
        ("rays", "grid", {**sheet, "eye": [0.5, 0.4, -1]}, ray_options),
        ("rays", "surfaces", {"samples": 7, "seed": 5}, [{"mode": "any", "group": count}]),
        ("points", "grid", block, [gaps, {**gaps, "limit": 40, "radius": 0.0625}, {**sums, "group": count}]),
        ("points", "surfaces", {"samples": 997, "offset": 0.01}, [{"mode": "count", "group": count}]),
    ]
    for kind, key, source, variants in sources:
        body = {key: {**source, "first": 11, "count": count}, **({"max_distance": 2} if kind == "rays" else {})}
        for options in ({"mode": "probes"}, *({**v, "method": m} for v in variants for m in ("tree", "flat"))):
            reply = api.call("POST", f"{SET}/{kind}", {**body, **options}, {"Accept": SAFETENSORS})
            yield f"{label}, {count} {kind} of {key} with {'/'.join(source)}, {as_parameters(options)}", reply

    many = {"grid": {**block, "count": 300}, "mode": "sum", "group": 300}
    yield f"{label}, a long group", api.call("POST", f"{SET}/points", many, {"Accept": SAFETENSORS})


def assert_same_replies(requests: Callable[[Client], Replies], api: Client, other: Client) -> None:
    for (label, got), (_, want) in zip(requests(api), requests(other), strict=True):
        assert_same_tensors(got, want, label)
