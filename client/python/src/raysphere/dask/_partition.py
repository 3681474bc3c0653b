"""Splits Dask arrays of spheres into shards, chunk by chunk, so that no machine holds them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import distributed
import numpy as np
from dask.delayed import Delayed, delayed

from raysphere._errors import ApiError
from raysphere._sets import sphere_tensors
from raysphere._tensors import Array, Tensors

_SAMPLES_PER_SHARD = 2000  # Evens the shards to within a few percent.
_ID_MODULUS = 1_000_003  # A prime, so that ids in regular steps still spread over the groups.


@dataclass(frozen=True)
class _Cut:
    """A node of a k-d tree whose leaves are shards."""

    axis: int
    position: float
    below: "_Cut | int"
    above: "_Cut | int"


def aligned(columns: Mapping[str, Any], needs_radii: bool) -> dict[str, da.Array]:
    """The columns as Dask arrays with the same chunks of rows. Ids are row numbers unless given."""
    arrays = {name: da.asarray(column) for name, column in columns.items()}
    arrays = {name: a.compute_chunk_sizes() if np.isnan(a.shape).any() else a for name, a in arrays.items()}
    spheres = arrays.pop("spheres")
    if not needs_radii and spheres.shape[1:] == (3,):
        spheres = da.pad(spheres, ((0, 0), (0, 1)))
    if spheres.ndim != 2 or spheres.shape[1] != 4:
        raise ValueError(f"spheres must have the shape [N, 4], not {list(spheres.shape)}")
    rows = spheres.chunks[:1]
    arrays.setdefault("ids", da.arange(len(spheres), chunks=rows, dtype=np.int64))
    for name, array in arrays.items():
        if array.shape != (len(spheres),):
            raise ValueError(f"{name} must have the shape [{len(spheres)}], not {list(array.shape)}")
    return {"spheres": spheres.rechunk({1: 4}), **{name: array.rechunk(rows) for name, array in arrays.items()}}


def chunks_of(arrays: Mapping[str, da.Array]) -> list[Delayed]:
    """The tensors of each chunk."""
    blocks = zip(*(array.to_delayed().ravel() for array in arrays.values()), strict=True)
    return [delayed(sphere_tensors)(**dict(zip(arrays, block, strict=True))) for block in blocks]


def split_spatially(dask_client: distributed.Client, arrays: Mapping[str, da.Array], count: int) -> list[list[Delayed]]:
    """For each of `count` shards, its piece of every chunk."""
    spheres = arrays["spheres"]
    share = min(1, _SAMPLES_PER_SHARD * count / max(len(spheres), 1))
    samples = [delayed(_sample)(block, share) for block in spheres.to_delayed().ravel()]
    tree = build_tree(np.concatenate(dask_client.compute(samples, sync=True)), range(count))
    splits = [delayed(split)(chunk, delayed(tree, traverse=False)) for chunk in chunks_of(arrays)]
    return [[pieces[shard] for pieces in splits] for shard in range(count)]


def join(*pieces: Tensors) -> Tensors:
    return {name: np.ascontiguousarray(np.concatenate([piece[name] for piece in pieces])) for name in pieces[0]}


def _sample(spheres: Array, share: float) -> Array:
    rows = np.random.default_rng(0).choice(len(spheres), int(np.ceil(share * len(spheres))), replace=False)
    return spheres[rows, :3]


def build_tree(centres: Array, shards: range) -> _Cut | int:
    """Cuts along the widest axis, so that each side has its shards' share of the centres."""
    if len(shards) == 1:
        return shards[0]
    half, axis, position = len(shards) // 2, 0, 0.0
    if len(centres):
        low, high = np.quantile(centres, [0.05, 0.95], axis=0, method="nearest")
        axis = int(np.argmax(high - low))
        position = float(np.quantile(centres[:, axis], half / len(shards), method="nearest"))
    below = centres[:, axis] < position
    return _Cut(axis, position, build_tree(centres[below], shards[:half]), build_tree(centres[~below], shards[half:]))


def split(tensors: Tensors, node: _Cut | int) -> list[Tensors]:
    if isinstance(node, int):
        return [tensors]
    below = tensors["spheres"][:, node.axis] < node.position
    return [
        piece
        for rows, child in ((below, node.below), (~below, node.above))
        for piece in split({name: tensor[rows] for name, tensor in tensors.items()}, child)
    ]


def require_unique(dask_client: distributed.Client, ids: da.Array, count: int) -> None:
    """A daemon sees only its own shard's ids, so regroup them by value and look in each of `count` groups."""
    groups = [delayed(_group_ids)(block, count) for block in ids.to_delayed()]
    searches = [delayed(_repeated_ids)([group[index] for group in groups]) for index in range(count)]
    if len(repeated := np.concatenate(dask_client.compute(searches, sync=True))):
        raise ApiError(400, "bad_input", f"ids must be unique, but {repeated.min()} is repeated")


def _group_ids(ids: Array, count: int) -> list[Array]:
    group = ids % _ID_MODULUS % count
    return [ids[group == index] for index in range(count)]


def _repeated_ids(pieces: Sequence[Array]) -> Array:
    ids = np.sort(np.concatenate(pieces))
    repeated: Array = ids[1:][ids[1:] == ids[:-1]]
    return repeated[:1]
