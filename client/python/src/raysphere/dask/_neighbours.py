"""Orders sent probes so that each chunk holds neighbours, which share their walks on the device."""

import numpy as np

from raysphere._queries import Batch
from raysphere._sets import SetInfo
from raysphere._tensors import Array

_SAMPLE = 1024  # Probes that decide along which axis to cut.


def neighbourly_order(batch: Batch, size: int, info: SetInfo) -> Array:
    """An order of the batch's groups in which each `size` probes are one leaf of a k-d tree."""
    leaf = size // batch.group
    with np.errstate(all="ignore"):  # A daemon refuses what is not finite.
        places = _places(batch, info)
        order = np.arange(len(places))
        stretches = [order]
        while stretches:
            groups = stretches.pop()
            if len(groups) > leaf:
                sample = places[groups[:: -(-len(groups) // _SAMPLE)]]
                low, high = np.percentile(sample, [5, 95], axis=0)
                cut = -(-len(groups) // leaf) // 2 * leaf
                groups[:] = groups[np.argpartition(places[groups, np.argmax(high - low)], cut)]
                stretches += groups[:cut], groups[cut:]
    return order


def _places(batch: Batch, info: SetInfo) -> Array:
    """Where each group's first probe starts, and its end or its way across the set: lengths, so that they compare."""
    given = {name: tensor[:: batch.group] for name, tensor in batch.tensors.items()}
    if "directions" in given:
        low, high = np.array(info["bounds"] or [[0], [1]])
        lengths = np.sqrt(np.einsum("ij,ij->i", given["directions"], given["directions"]))
        given["ends"] = given["directions"] * (np.linalg.norm(high - low) / lengths[:, np.newaxis])
    return np.hstack([given[name] for name in ("points", "origins", "ends") if name in given])
