"""Merges the answers of shards into the one that a single daemon would give."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from raysphere._errors import ApiError
from raysphere._probes import Surfaces
from raysphere._queries import Batch
from raysphere._results import Answer, offsets_from
from raysphere._tensors import Array, Tensors
from raysphere.dask._routing import Route

Part = tuple[Route, Answer]
"""The rows of a batch that went to one shard, and its answer."""

_ORDERS = {"hits": ("distance", "id"), "nearest": ("gap", "id")}
_ADDITIVE_MODES = ("count", "sum", "spectrum")
_UNION_MODES = ("any", "covered")  # A probe's result is known only once the shards' are merged.
_LARGEST_UNION_GROUP = 10**8
_MIDDLE = np.uint64(2**63)


def require_mergeable(batch: Batch) -> None:
    advice = "put the set with replicate=True"
    if batch.options["mode"] not in (*_ORDERS, "intervals", *_ADDITIVE_MODES, *_UNION_MODES, "probes"):
        detail = f"there is no way to merge mode {batch.options['mode']!r} from shards: check its name, or {advice}"
    elif isinstance(batch.made, Surfaces):
        detail = f"surfaces need all of a set's spheres in their order, which no shard has: {advice}"
    elif "row" in _fields(batch.options):
        detail = f"a row is a place in the whole set, which no shard has: use the field id, or {advice}"
    elif batch.options.get("group", 1) != batch.group:
        detail = f"group must be a whole number that divides the {len(batch)} probes, not {batch.options['group']!r}"
    elif batch.options["mode"] in _UNION_MODES and batch.group > _LARGEST_UNION_GROUP:
        detail = f"shards must return every probe of a group, and {batch.group} are too many: {advice}"
    else:
        return
    raise ApiError(400, "bad_input", detail)


def for_shards(batch: Batch) -> Batch:
    """Asks for what the merge needs: the keys of the order, intervals for `covered`, and every bit of the reals.

    Shards add up a group only if each of them sees all its probes, and their totals can be added in turn.
    """
    options, mode = dict(batch.options), batch.options["mode"]
    if options.get("dtype") == "f32":
        options["dtype"] = "f64"
    if mode == "covered":
        options["mode"] = "intervals"
    if mode in _ORDERS and (fields := _fields(options)):
        options["fields"] = [*fields, *(key for key in _ORDERS[mode] if key not in fields)]
    if mode in _UNION_MODES or (mode in _ADDITIVE_MODES and not batch.made):
        options.pop("group", None)
    return replace(batch, options=options)


def only_part(part: Part) -> Answer:
    return part[1]


def merge(options: Mapping[str, Any], count: int, *parts: Part) -> Answer:
    """Answers `count` probes with the caller's `options`."""
    mode = options["mode"]
    with np.errstate(over="ignore", invalid="ignore"):
        if mode in _ORDERS:
            limit = options.get("limit", 1 if mode == "nearest" else None)
            tensors = _merge_lists(parts, count, _ORDERS[mode], limit, _fields(options))
        elif mode == "intervals":
            tensors = _merge_intervals(parts, count, mode)
        else:
            values = _merge_intervals(parts, count, mode)[mode] if mode == "covered" else _add(parts, count, mode)
            if (group := options.get("group")) and len(values) == count:
                values = values.reshape(count // group, group, *values.shape[1:]).sum(axis=1)
            tensors = {mode: _require_finite(values, "a sum overflows")}
    if options.get("dtype") == "f32":
        tensors = {name: _narrowed(name, tensor) for name, tensor in tensors.items()}
    return Answer(tensors, [receipt for _, answer in parts for receipt in answer.receipts])


def _fields(options: Mapping[str, Any]) -> list[str]:
    fields = options.get("fields", [])
    return fields.split(",") if isinstance(fields, str) else list(fields)


def _add(parts: Sequence[Part], count: int, mode: str) -> Array:
    """Has a row for each probe, or for each group if the shards have added those up."""
    rows, answer = parts[0]
    first = answer.tensors[mode]
    total = np.zeros(first.shape if isinstance(rows, slice) else (count, *first.shape[1:]), first.dtype)
    for rows, answer in parts:
        total[rows] += answer.tensors[mode]  # For booleans, "or".
    return total


def _narrowed(name: str, tensor: Array) -> Array:
    if tensor.dtype.kind != "f":
        return tensor
    with np.errstate(over="ignore"):
        return _require_finite(tensor.astype(np.float32), f"{name} overflows f32: leave dtype out")


def _require_finite(values: Array, detail: str) -> Array:
    if not np.isfinite(values).all():
        raise ApiError(400, "bad_input", detail)
    return values


def _merge_lists(
    parts: Sequence[Part], count: int, keys: Sequence[str], limit: int | None, fields: Sequence[str]
) -> Tensors:
    """Ties between the images of a sphere keep the order that its shard gave them."""
    query, columns = _flatten(parts, count)
    order = _order(query, *(columns[key] for key in keys))
    counts = np.bincount(query, minlength=count)
    if limit is not None:
        rank = np.arange(len(order)) - np.repeat(offsets_from(counts)[:-1], counts)
        order, counts = order[rank < limit], np.minimum(counts, min(limit, len(order)))
    wanted = {name: column[order] for name, column in columns.items() if name in (fields or columns)}
    return {"offsets": offsets_from(counts), **wanted}


def _merge_intervals(parts: Sequence[Part], count: int, mode: str) -> Tensors:
    query, columns = _flatten(parts, count)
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


def _flatten(parts: Sequence[Part], count: int) -> tuple[Array, Tensors]:
    """The rows of all the parts' lists, and the query that each answers."""
    queries = np.arange(count)
    query = np.concatenate([np.repeat(queries[rows], np.diff(answer.tensors["offsets"])) for rows, answer in parts])
    names = [name for name in parts[0][1].tensors if name != "offsets"]
    return query, {name: np.concatenate([answer.tensors[name] for _, answer in parts]) for name in names}


def _order(*keys: Array) -> Array:
    """Sorts by several 8-byte keys: reals, or integers that are not negative.

    Counted up or down from the middle, their magnitudes compare as big-endian bytes do. As one string they reach
    NumPy's stable sort, which merges the runs that the shards have ordered, where lexsort would start from nothing.
    """
    joined = np.empty((len(keys[0]), len(keys)), ">u8")
    for index, key in enumerate(keys):
        magnitude = np.abs(key).view(np.uint64)
        joined[:, index] = np.where(key < 0, _MIDDLE - magnitude, _MIDDLE + magnitude)
    return np.argsort(joined.view(f"S{8 * len(keys)}").ravel(), kind="stable")
