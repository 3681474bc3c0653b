"""Scenes for mode paths, and the tallies that single paths come to."""

from typing import Any

import numpy as np
from numpy.random import Generator

from support.client import SAFETENSORS, Client, Document
from support.oracle import Array

ABSORBED, ESCAPED, UNFINISHED, BURIED = range(4)
OTHER_FATES = {"escaped": ESCAPED, "unfinished": UNFINISHED, "buried": BURIED}
SET = "/v1/sets/paths"


def follow(api: Client, **body: Any) -> Document:
    """The tensors of a query in mode paths on the set `paths`. Arrays may stand for lists."""
    plain = {key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in body.items()}
    tensors = api.call("POST", f"{SET}/rays", {"mode": "paths", **plain}, {"Accept": SAFETENSORS})
    del tensors["__metadata__"]
    return tensors


def separate_spheres(rng: Generator, side: int) -> Array:
    """Spheres in the unit cube that do not touch, even if it repeats."""
    radii = rng.uniform(0.25, 0.4, (side**3, 1))
    centres = np.indices((side,) * 3).reshape(3, -1).T + 0.5 + (0.5 - radii) * rng.uniform(-1, 1, (side**3, 3))
    return np.hstack([centres / side, radii / side])


def closed_room() -> Array:
    """A wall of overlapping spheres around the origin, with creases and corners but no gap."""
    sites = np.indices((4, 4, 4)).reshape(3, -1).T - 1.5
    wall = sites[abs(sites).max(axis=1) == 1.5]
    return np.column_stack([wall, np.full(len(wall), 0.75)])


def tallies_of(paths: Document, ids: Array, samples: int | None = None) -> Document:
    """What per=sphere should give for these paths or, with the `samples` of their surfaces, per=pair."""
    fate, count = paths["fate"], len(ids)
    rows = np.argsort(ids)[np.searchsorted(np.sort(ids), paths["id"][fate == ABSORBED])]
    if samples is None:
        down = paths["direction"][fate == ESCAPED] < 0
        totals: Document = {name: [(fate == number).sum()] for name, number in OTHER_FATES.items()}
        escaped = np.column_stack([down.sum(axis=0), (~down).sum(axis=0)])
        return totals | {"absorbed": np.bincount(rows, minlength=count), "escaped": escaped}
    sources, source_count = np.arange(len(fate)) // samples, len(fate) // samples
    pairs, counts = np.unique(sources[fate == ABSORBED] * count + rows, return_counts=True)
    totals = {name: np.bincount(sources[fate == n], minlength=source_count) for name, n in OTHER_FATES.items()}
    offsets = np.searchsorted(pairs, np.arange(source_count + 1) * count)
    return totals | {"offsets": offsets, "row": pairs % count, "count": counts}
