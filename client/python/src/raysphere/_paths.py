"""The results of the mode "paths": single paths, and their tallies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from raysphere._columns import flat_columns
from raysphere._results import Answer, Arrays, Receipt, Shape
from raysphere._tensors import Tensors

if TYPE_CHECKING:
    import scipy.sparse

_OTHER_FATES = ("escaped", "unfinished", "buried")


class Paths(Arrays):
    """Where each path ended. Each array begins with a grid's shape, or has a row for each ray."""

    ABSORBED: ClassVar[int] = 0
    """The fate of a path that ended on a sphere."""
    ESCAPED: ClassVar[int] = 1
    """Of one that left the set's bounds, or never met them."""
    UNFINISHED: ClassVar[int] = 2
    """Of one that ran out of `bounces` or `max_distance`, or in one flight of the engine's `max_wraps`."""
    BURIED: ClassVar[int] = 3
    """Of one that started inside a sphere."""

    fate: NDArray[np.int64]
    """`Paths.ABSORBED`, `ESCAPED`, `UNFINISHED` or `BURIED`."""
    id: NDArray[np.int64]
    """The sphere that absorbed the path, or -1."""
    bounces: NDArray[np.int64]
    """The number of its reflections."""
    distance: NDArray[np.floating[Any]]
    """How far it flew, up to `position`."""
    position: NDArray[np.floating[Any]]
    """Where it ended or, if it escaped, where its last flight began. Not wrapped into a periodic cell."""
    direction: NDArray[np.floating[Any]]
    """That of its last flight, of length 1."""

    def to_dict(self) -> Tensors:
        """A column of numbers for each field, or for each axis of it, with a row for each path."""
        vectors = ("position", "direction")
        fields = {name: array.reshape(-1, 3) if name in vectors else array.ravel() for name, array in self.items()}
        return {"query": np.arange(len(next(iter(fields.values())))), **flat_columns(fields)}


class Tally(Arrays):
    """How many paths ended in each way: the result of `per="sphere"`."""

    absorbed: NDArray[np.int64]
    """[M]: those that each sphere absorbed, in the set's order."""
    escaped: NDArray[np.int64]
    """[3, 2]: for x, y and z, the escapes whose direction is negative there, and the others. Each row has them all."""
    unfinished: NDArray[np.int64]
    """[1]: those that ran out of `bounces` or `max_distance`, or in one flight of the engine's `max_wraps`."""
    buried: NDArray[np.int64]
    """[1]: those that started inside a sphere."""

    def __init__(self, tensors: Tensors, receipts: Sequence[Receipt], shape: Shape = None) -> None:
        super().__init__(tensors, receipts)  # A grid's shape says nothing about it.

    def to_dict(self) -> Tensors:
        """The columns `fate`, `row` and `count`. Escapes are listed once for each axis, as in "escaped_x_negative"."""
        sides = [f"escaped_{axis}_{side}" for axis in "xyz" for side in ("negative", "other")]
        others = [*sides, "unfinished", "buried"]
        return {
            "fate": np.array(["absorbed"] * len(self.absorbed) + others),
            "row": np.append(np.arange(len(self.absorbed)), [-1] * len(others)),
            "count": np.concatenate([self[name].ravel() for name in ("absorbed", *_OTHER_FATES)]),
        }


def add_tallies(parts: Sequence[Answer]) -> Answer:
    tensors = {name: np.sum([part.tensors[name] for part in parts], axis=0) for name in parts[0].tensors}
    return Answer(tensors, [receipt for part in parts for receipt in part.receipts])


class Pairs(Arrays):
    """Where the paths from each sphere's surface ended: the result of `per="pair"`, a sparse matrix.

    Source i has `count[j]` paths absorbed by the sphere `row[j]`, for j in `offsets[i]:offsets[i + 1]`. Spheres go by
    their place in the set's order, and sources count from the first that `Surfaces` takes.
    """

    offsets: NDArray[np.int64]
    """Where each source's pairs begin, and at last their number."""
    row: NDArray[np.int64]
    """For each pair, the sphere that absorbed. They rise within a source."""
    count: NDArray[np.int64]
    """For each pair, the number of paths."""
    escaped: NDArray[np.int64]
    """For each source, the paths that left the set's bounds."""
    unfinished: NDArray[np.int64]
    """For each source, those that ran out of `bounces` or `max_distance`, or in one flight of `max_wraps`."""
    buried: NDArray[np.int64]
    """For each source, those that started inside another sphere."""
    shape: tuple[int, ...]
    """The numbers of sources and of the set's spheres."""

    def __init__(self, tensors: Tensors, receipts: Sequence[Receipt], shape: Shape = None) -> None:
        super().__init__(tensors, receipts)
        self.shape = shape or ()

    def to_scipy(self) -> scipy.sparse.csr_array:
        """The counts, with a row for each source and a column for each sphere. Needs SciPy."""
        import scipy.sparse

        return scipy.sparse.csr_array((self.count, self.row, self.offsets), self.shape)

    def view_factors(self) -> scipy.sparse.csr_array:
        """`to_scipy()` over each source's paths that were not buried. Needs SciPy."""
        matrix = self.to_scipy()
        sent = matrix.sum(axis=1) + self.escaped + self.unfinished
        matrix.data = self.count / np.repeat(sent, np.diff(self.offsets))
        return matrix

    def to_dict(self) -> Tensors:
        """The columns `source`, `fate`, `row` and `count`: the pairs, and then the other fates, whose `row` is -1."""
        sources = np.arange(len(self.buried))
        return {
            "source": np.append(np.repeat(sources, np.diff(self.offsets)), np.tile(sources, len(_OTHER_FATES))),
            "fate": np.repeat(["absorbed", *_OTHER_FATES], [len(self.row)] + [len(sources)] * len(_OTHER_FATES)),
            "row": np.append(self.row, np.full(len(_OTHER_FATES) * len(sources), -1)),
            "count": np.concatenate([self[name] for name in ("count", *_OTHER_FATES)]),
        }
