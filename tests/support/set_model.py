"""What a set should hold after a run of writes, as a dictionary in its order, and random writes to try it with."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from support.client import Client

Tensors = dict[str, NDArray[Any]]
Model = dict[int, dict[str, Any]]
Columns = dict[str, bytes]

DEFAULTS = {"layers": 1, "weights": 1.0}
TYPES = {"spheres": "<f8", "ids": "<i8", "layers": "<u4", "weights": "<f8"}


def random_columns(
    rng: Generator, count: int, ids: ArrayLike | None = None, optional: Sequence[str] = tuple(DEFAULTS)
) -> Tensors:
    """The tensors of a PUT or a PATCH."""
    columns: Tensors = {
        "spheres": rng.random((count, 4)) * [1, 1, 1, 0.01],
        "layers": rng.integers(2**32, size=count, dtype=np.uint32),
        "weights": rng.random(count),
    }
    chosen = {name: columns[name] for name in ("spheres", *optional)}
    return chosen if ids is None else {**chosen, "ids": np.asarray(ids, np.int64)}


def some_optional(rng: Generator) -> list[str]:
    return [name for name in DEFAULTS if rng.random() < 0.5]


def random_patch(rng: Generator, id_range: int, most: int) -> Tensors:
    """Writes and deletes up to `most` ids below `id_range`, present or not. Deletions may repeat."""
    ids = rng.choice(id_range, rng.integers(1, most + 1), replace=False)
    written, doomed = np.split(ids, [rng.integers(len(ids) + 1)])
    columns = random_columns(rng, len(written), written, some_optional(rng))
    return {**columns, "delete": np.concatenate([doomed, doomed[:2]])}


def patched(model: Model, tensors: Tensors) -> Model:
    """The model after a PATCH. That of a PUT is `patched({}, tensors)`."""
    result = dict(model)
    columns = {name: tensors[name].tolist() for name in ("spheres", *DEFAULTS) if name in tensors}
    ids = tensors["ids"].tolist() if "ids" in tensors else range(len(tensors["spheres"]))
    for row, sphere_id in enumerate(ids):
        result[sphere_id] = {**result.get(sphere_id, DEFAULTS), **{name: v[row] for name, v in columns.items()}}
    for sphere_id in tensors.get("delete", ()):
        result.pop(sphere_id, None)
    return result


def as_bytes(columns: Mapping[str, ArrayLike]) -> Columns:
    return {name: np.asarray(columns[name], dtype).tobytes() for name, dtype in TYPES.items()}


def model_bytes(model: Model) -> Columns:
    ids = list(model)
    return as_bytes({"ids": ids} | {name: [model[i][name] for i in ids] for name in ("spheres", *DEFAULTS)})


def served_bytes(api: Client, name: str) -> Columns:
    return as_bytes(api.binary("GET", f"/v1/sets/{name}/spheres"))


def differing(found: Columns, expected: Columns) -> list[str]:
    """The names of the columns whose bytes differ, which reads better in a failure than the bytes do."""
    return [name for name in TYPES if found[name] != expected[name]]
