"""Merges the answers of shards into the one that a single daemon would give."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from raysphere._errors import ApiError
from raysphere._queries import Batch
from raysphere._results import Answer, offsets_from
from raysphere._tensors import Array, Tensors

Part = tuple[Array, Answer]
"""The rows of a batch that went to one shard, and its answer."""


def for_shards(batch: Batch) -> Batch:
    """Asks for what the merge needs: the keys of the order, intervals for `covered`, and every bit of the reals."""
    options = dict(batch.options)
    if options.get("dtype") == "f32":
        options["dtype"] = "f64"
    if options["mode"] == "covered":
        options["mode"] = "intervals"
    if options["mode"] == "hits" and (fields := _fields(options)):
        options["fields"] = [*fields, *(key for key in ("id", "distance") if key not in fields)]
    return replace(batch, options=options)


def merge(options: Mapping[str, Any], count: int, *parts: Part) -> Answer:
    """Answers `count` queries with the caller's `options`."""
    mode = options["mode"]
    if mode == "hits":
        tensors = _merge_hits(parts, count, options.get("limit"), _fields(options))
    elif mode in ("intervals", "covered"):
        tensors = _merge_intervals(parts, count, mode)
    else:
        tensors = _add_values(parts, count, mode)
    if options.get("dtype") == "f32":
        tensors = {name: _narrowed(name, tensor) for name, tensor in tensors.items()}
    return Answer(tensors, [receipt for _, answer in parts for receipt in answer.receipts])


def _fields(options: Mapping[str, Any]) -> list[str]:
    fields = options.get("fields", [])
    return fields.split(",") if isinstance(fields, str) else list(fields)


def _add_values(parts: Sequence[Part], count: int, mode: str) -> Tensors:
    total = np.zeros(count, parts[0][1].tensors[mode].dtype)
    with np.errstate(over="ignore"):
        for rows, answer in parts:
            total[rows] += answer.tensors[mode]  # For booleans, "or".
    return {mode: _require_finite(total, "a sum overflows")}


def _narrowed(name: str, tensor: Array) -> Array:
    if tensor.dtype.kind != "f":
        return tensor
    with np.errstate(over="ignore"):
        return _require_finite(tensor.astype(np.float32), f"{name} overflows f32: leave dtype out")


def _require_finite(values: Array, detail: str) -> Array:
    if not np.isfinite(values).all():
        raise ApiError(400, "bad_input", detail)
    return values


def _merge_hits(parts: Sequence[Part], count: int, limit: int | None, fields: Sequence[str]) -> Tensors:
    query, columns = _flatten(parts)
    order = _order(query, columns["distance"], columns["id"])
    counts = np.bincount(query, minlength=count)
    if limit is not None:
        rank = np.arange(len(order)) - np.repeat(offsets_from(counts)[:-1], counts)
        order, counts = order[rank < limit], np.minimum(counts, min(limit, len(order)))
    wanted = {name: column[order] for name, column in columns.items() if name in (fields or columns)}
    return {"offsets": offsets_from(counts), **wanted}


def _merge_intervals(parts: Sequence[Part], count: int, mode: str) -> Tensors:
    query, columns = _flatten(parts)
    order = _order(query, columns["distance"])
    query, distance = query[order], columns["distance"][order]
    # Complex numbers compare by their real part first, so this running maximum starts afresh with each query.
    reached = np.maximum.accumulate(query + 1j * columns["exit"][order]).imag
    opens = np.ones(len(query), bool)
    opens[1:] = (query[1:] != query[:-1]) | (distance[1:] > reached[:-1])
    query, distance, exits = query[opens], distance[opens], reached[np.roll(opens, -1)]
    if mode == "covered":
        # bincount adds from left to right as the daemon does, so the rounding is the same.
        return {mode: np.bincount(query, exits - distance, count).astype(np.float64, copy=False)}
    return {"offsets": offsets_from(np.bincount(query, minlength=count)), "distance": distance, "exit": exits}


def _flatten(parts: Sequence[Part]) -> tuple[Array, Tensors]:
    """The rows of all the parts' lists, and the query that each answers."""
    query = np.concatenate([np.repeat(rows, np.diff(answer.tensors["offsets"])) for rows, answer in parts])
    names = [name for name in parts[0][1].tensors if name != "offsets"]
    return query, {name: np.concatenate([answer.tensors[name] for _, answer in parts]) for name in names}


def _order(*keys: Array) -> Array:
    """Sorts by several 8-byte keys, none negative.

    Such keys compare as their big-endian bytes do. As one string they reach NumPy's stable sort, which merges the
    runs that the shards have ordered already, where lexsort would start from nothing.
    """
    joined = np.empty((len(keys[0]), len(keys)), ">u8")
    for index, key in enumerate(keys):
        joined[:, index] = np.abs(key).view(np.uint64)  # abs turns -0.0 into 0.0.
    return np.argsort(joined.view(f"S{8 * len(keys)}").ravel(), kind="stable")
