"""Answers to queries: as the daemon sends them, and as users get them."""

from __future__ import annotations

import json
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from raysphere._columns import PREVIEW_ROWS, flat_columns, preview
from raysphere._tensors import Array, Tensors

if TYPE_CHECKING:
    import pandas

Shape = tuple[int, ...] | None
"""How a batch's queries are arranged, or None if they lie in one row."""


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


def offsets_from(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts)])


class _Provenance:
    """Where a result came from."""

    _receipts: Sequence[Receipt]

    @property
    def set(self) -> str:
        """The name of the set that answered."""
        return self._receipts[0].set

    @property
    def version(self) -> int:
        """The version of the set that answered."""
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

    fields: Tensors
    """The arrays of the fields that were asked for, by name."""
    id: NDArray[np.int64]
    """The sphere's id."""
    row: NDArray[np.int64]
    """Its place in the set's order, so that `values[hits.row]` picks from your own arrays."""
    distance: NDArray[np.floating[Any]]
    """Where the ray enters the sphere, within its range. For a point, the distance to the centre."""
    exit: NDArray[np.floating[Any]]
    """Where the ray leaves the sphere, within its range."""
    sphere: NDArray[np.floating[Any]]
    """[H, 4]: x, y, z and radius, as stored."""
    position: NDArray[np.floating[Any]]
    """[H, 3]: the point at `distance` along the ray."""
    approach: NDArray[np.floating[Any]]
    """The distance along the ray's line to where it passes the centre."""
    impact: NDArray[np.floating[Any]]
    """The impact parameter: that line's distance from the centre."""
    image: NDArray[np.int64]
    """[H, 3]: in a periodic set, the shift, in edges of the cell, from the stored sphere to the one that was hit."""
    term: NDArray[np.floating[Any]]
    """What the hit would add to a sum at weight 1."""
    normal: NDArray[np.floating[Any]]
    """[H, 3]: the unit vector from the centre to `position`."""
    gap: NDArray[np.floating[Any]]
    """For the mode "nearest": the distance to the surface, negative from inside."""

    def __init__(self, fields: Tensors) -> None:
        self.fields = fields
        vars(self).update(fields)

    if not TYPE_CHECKING:  # Or a type checker would let any name pass.

        def __getattr__(self, name: str) -> NoReturn:
            held = list(vars(self).get("fields", ()))
            advice = "they have " + ", ".join(held)
            if name in _Fields.__annotations__:
                source = 'mode="nearest"' if name == "gap" else "the query"
                advice = f"ask {source} for it with fields={json.dumps([name] if name == 'gap' else [*held, name])}"
            raise AttributeError(f"these hits have no {name}: {advice}")


class HitList(_Fields):
    """The hits or intervals of one query, in order: `hits[i]`. It has the same fields as the `Hits`."""

    def __len__(self) -> int:
        return len(next(iter(self.fields.values())))

    def __repr__(self) -> str:
        return f"<HitList of {len(self)}>\n{preview(flat_columns(self.fields), len(self))}"


class Hits(_Fields, _Provenance):
    """The hits or intervals of a batch: a flat array for each field that was asked for, with a row for each hit.

    Those of query i are `hits[i]`, the rows `offsets[i]:offsets[i + 1]`. For a grid, `hits[i, j]` works too. `len` and
    iteration go over the queries, and `to_pandas()` gives a table of all the hits. The fields are:

    - `id`, and `row`: the sphere's id, and its place in the set's order, which indexes your own arrays.
    - `distance`, `exit`: where the ray enters and leaves. For a point, `distance` is to the centre.
    - `position`, `normal`: the point where the ray enters, and the unit vector from the centre to it.
    - `approach`, `impact`: how far along the ray's line it passes the centre, and at what distance.
    - `sphere`: x, y, z and radius. `image`: in a periodic set, its shift in edges of the cell.
    - `term`: what the hit would add to a sum at weight 1.
    - `gap`: for the mode "nearest", the distance to the surface, negative from inside.
    """

    offsets: NDArray[np.int64]
    """[N + 1]: the row at which each query's hits begin, and at last the number of rows."""
    shape: tuple[int, ...]
    """How the queries are arranged: as their grid, or else in one row."""

    def __init__(self, tensors: Tensors, receipts: Sequence[Receipt], shape: Shape = None) -> None:
        super().__init__({name: column for name, column in tensors.items() if name != "offsets"})
        self.offsets = tensors["offsets"]
        self.shape = shape or (len(self),)
        self._receipts = receipts

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of hits of each query."""
        return np.diff(self.offsets).reshape(self.shape)

    def to_dict(self) -> Tensors:
        """A column of numbers for each field, or for each axis of it, as in `position_x`, with a row for each hit.

        The first column, `query`, numbers the hit's ray or point from 0.
        """
        return {"query": np.repeat(np.arange(len(self)), np.diff(self.offsets)), **flat_columns(self.fields)}

    def to_pandas(self) -> pandas.DataFrame:
        """The columns of `to_dict()` as a DataFrame. Needs pandas."""
        import pandas

        return pandas.DataFrame(self.to_dict())

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, query: SupportsIndex | tuple[SupportsIndex, ...]) -> HitList:
        if isinstance(query, str):
            raise TypeError(f"hits[i] are the hits of query i; the field is hits.{query}")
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
        total = int(self.offsets[-1])
        queries = np.searchsorted(self.offsets, np.arange(min(total, PREVIEW_ROWS)), "right") - 1
        table = preview({"query": queries, **flat_columns(self.fields)}, total)
        return f"<Hits: {total:,} for {' x '.join(f'{size:,}' for size in self.shape)} queries in {self.set}>\n{table}"


class Values(_Provenance, np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array with one value for each query, which also says where it came from.

    It has a grid's shape, and then an axis for `bins` and one for `channels`, if the query had those.
    """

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


def values_of(tensors: Tensors, receipts: Sequence[Receipt], shape: Shape) -> Values:
    (values,) = tensors.values()
    return Values(_arranged(values, shape), receipts)


def _arranged(tensor: Array, shape: Shape) -> Array:
    return tensor.reshape(*shape, *tensor.shape[1:]) if shape else tensor


class Arrays(_Provenance, dict[str, Array]):
    """The base of results that are several arrays, each an attribute and an item. They begin with a grid's shape."""

    def __init__(self, tensors: Tensors, receipts: Sequence[Receipt], shape: Shape = None) -> None:
        super().__init__({name: _arranged(tensor, shape) for name, tensor in tensors.items()})
        vars(self).update(self)
        self._receipts = receipts

    if not TYPE_CHECKING:  # Or a type checker would let any name pass.

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(f"this result has no {name}: it has {', '.join(self)}")

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name} {list(array.shape)}" for name, array in self.items())
        return f"<{type(self).__name__} in {self.set}: {shapes}>"


class Probes(Arrays):
    """Probes that the device made, a row for each, as a dictionary that `rays(name, **probes)` or `points` takes."""

    points: NDArray[np.floating[Any]]
    """[N, 3], from `points`."""
    origins: NDArray[np.floating[Any]]
    """[N, 3], from `rays`."""
    directions: NDArray[np.floating[Any]]
    """[N, 3], from `rays`. They may have any length."""
    exclude: NDArray[np.int64]
    """[N], for `Surfaces`: the id of the sphere that each probe lies on."""

    def __init__(self, tensors: Tensors, receipts: Sequence[Receipt], shape: Shape = None) -> None:
        super().__init__(tensors, receipts)  # A query takes them back only in one row.


class Transfer(Arrays):
    """Light through gas: the result of the mode "transfer". Each array begins with a grid's shape, or a row a ray."""

    transmission: NDArray[np.floating[Any]]
    """exp(-tau) through the whole range, with a last axis for each `absorption`."""
    intensity: NDArray[np.floating[Any]]
    """If the query has `emission`: the light that reaches the start of the range, with a last axis for each."""
    depth: NDArray[np.floating[Any]]
    """If the query has `tau`: the distance at which the first absorption reaches that optical depth, or infinity."""


Result = Hits | Values | Arrays
