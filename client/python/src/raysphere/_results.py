"""Answers to queries: as the daemon sends them, and as users get them."""

from __future__ import annotations

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from raysphere._tensors import Array, Tensors


@dataclass(frozen=True)
class Receipt:
    """What the daemon says about one request besides its results."""

    set: str
    version: int
    query_id: int
    method: str
    timing_ms: str
    """In JSON, since few callers ever look."""


@dataclass(frozen=True)
class Answer:
    """The tensors that answer a batch, and a receipt for each request that it took."""

    tensors: Tensors
    receipts: Sequence[Receipt]

    @classmethod
    def join(cls, parts: Sequence[Answer], run: Callable[..., Iterable[None]] = map) -> Answer:
        """Puts the answers to consecutive batches together. `run` is a `map` that may copy them in threads."""
        if len(parts) == 1:
            return parts[0]
        tensors, sources, targets = {}, [], []
        for name, first in parts[0].tensors.items():
            columns = [part.tensors[name] for part in parts]
            if name == "offsets":
                starts = offsets_from(np.array([offsets[-1] for offsets in columns[:-1]]))
                columns = [first[:1], *(offsets[1:] + start for offsets, start in zip(columns, starts, strict=True))]
            *cuts, length = np.cumsum([len(column) for column in columns])
            tensors[name] = np.empty((length, *first.shape[1:]), first.dtype)
            sources += columns
            targets += np.split(tensors[name], cuts)
        list(run(np.copyto, targets, sources))
        return cls(tensors, [receipt for part in parts for receipt in part.receipts])

    def result(self, shape: tuple[int, ...] | None = None) -> Result:
        """`shape` arranges the queries, which otherwise lie in one row."""
        if "offsets" in self.tensors:
            return Hits(self.tensors, self.receipts, shape)
        if "points" in self.tensors or "origins" in self.tensors:
            return Probes(self.tensors, self.receipts)
        (values,) = self.tensors.values()
        return Values(values.reshape(*shape, *values.shape[1:]) if shape else values, self.receipts)


def offsets_from(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts)])


class _Provenance:
    """Where a result came from."""

    _receipts: Sequence[Receipt]

    @property
    def set(self) -> str:
        return self._receipts[0].set

    @property
    def version(self) -> int:
        return self._receipts[0].version

    @property
    def method(self) -> str:
        """The method that ran the first request."""
        return self._receipts[0].method

    @property
    def query_id(self) -> int:
        """The first request's row in the query log."""
        return self._receipts[0].query_id

    @property
    def query_ids(self) -> list[int]:
        """The rows of all the requests, for a batch that was split."""
        return [receipt.query_id for receipt in self._receipts]

    @property
    def timing_ms(self) -> dict[str, float]:
        """The daemon's time in each stage, added up over the requests."""
        timings = [json.loads(receipt.timing_ms) for receipt in self._receipts]
        return {stage: sum(timing[stage] for timing in timings) for stage in timings[0]}


class _Fields:
    """An array for each field that the query asked for, with a row for each hit."""

    id: NDArray[np.int64]
    distance: NDArray[np.floating[Any]]
    exit: NDArray[np.floating[Any]]
    sphere: NDArray[np.floating[Any]]
    position: NDArray[np.floating[Any]]
    approach: NDArray[np.floating[Any]]
    impact: NDArray[np.floating[Any]]
    image: NDArray[np.int64]
    term: NDArray[np.floating[Any]]
    normal: NDArray[np.floating[Any]]
    gap: NDArray[np.floating[Any]]

    def __init__(self, fields: Tensors) -> None:
        self.fields = fields
        vars(self).update(fields)


class HitList(_Fields):
    """The hits or intervals of one query, in order."""

    def __len__(self) -> int:
        return len(next(iter(self.fields.values())))

    def __repr__(self) -> str:
        return f"HitList({', '.join(f'{name}={column}' for name, column in self.fields.items())})"


class Hits(_Fields, _Provenance):
    """The hits or intervals of a batch. Those of query i are `hits[i]`: rows `offsets[i]:offsets[i + 1]`.

    For a grid, `counts` has its `shape`, and `hits[i, j]` works too.
    """

    def __init__(self, tensors: Tensors, receipts: Sequence[Receipt], shape: tuple[int, ...] | None = None) -> None:
        super().__init__({name: column for name, column in tensors.items() if name != "offsets"})
        self.offsets: NDArray[np.int64] = tensors["offsets"]
        self.shape = shape or (len(self),)
        self._receipts = receipts

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of hits of each query."""
        return np.diff(self.offsets).reshape(self.shape)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, query: SupportsIndex | tuple[SupportsIndex, ...]) -> HitList:
        if isinstance(query, tuple):
            if len(query) != len(self.shape):
                raise IndexError(f"no query {query} in a batch of the shape {self.shape}")
            cell = [range(length)[index] for length, index in zip(self.shape, query, strict=True)]
            query = int(np.ravel_multi_index(cell, self.shape))
        index = operator.index(query)
        if not -len(self) <= index < len(self):
            raise IndexError(f"no query {index} in a batch of {len(self)}")
        rows = slice(self.offsets[:-1][index], self.offsets[1:][index])
        return HitList({name: column[rows] for name, column in self.fields.items()})

    def __iter__(self) -> Iterator[HitList]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Hits: {self.offsets[-1]} for {len(self)} queries, with {', '.join(self.fields)}>"


class Values(_Provenance, np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array with one value for each query, which also says where it came from."""

    def __new__(cls, values: Array, receipts: Sequence[Receipt]) -> Values:
        array = values.view(cls)
        array._receipts = receipts
        return array

    def __array_finalize__(self, source: Array | None) -> None:
        self._receipts = getattr(source, "_receipts", ())

    def __array_wrap__(self, array: Array, context: object = None, return_scalar: bool = False) -> Any:
        """Arithmetic gives plain arrays, and reductions plain numbers."""
        return np.asarray(array)[()]

    def __reduce__(self) -> tuple[type[Values], tuple[Array, Sequence[Receipt]]]:
        return Values, (np.asarray(self), self._receipts)


class Probes(_Provenance, dict[str, Array]):
    """Probes that the device made, a row for each, under the names by which `rays` or `points` takes them."""

    points: NDArray[np.floating[Any]]
    origins: NDArray[np.floating[Any]]
    directions: NDArray[np.floating[Any]]
    exclude: NDArray[np.int64]

    def __init__(self, tensors: Tensors, receipts: Sequence[Receipt]) -> None:
        super().__init__(tensors)
        vars(self).update(tensors)
        self._receipts = receipts


Result = Hits | Values | Probes
