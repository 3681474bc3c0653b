"""Arrays to safetensors bodies and back, without copying them."""

import json
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

MEDIA_TYPE = "application/x-safetensors"

Array = NDArray[Any]
DType = np.dtype[Any]
Tensors = dict[str, Array]
Place = Callable[[str, Sequence[int], DType], Array]
"""Gives the array that a tensor of some name, shape and dtype is to be read into."""

_DTYPE_NAMES = {"<f8": "F64", "<f4": "F32", "<i8": "I64", "<i4": "I32", "<u8": "U64", "<u4": "U32", "|b1": "BOOL"}
_DTYPES = {name: np.dtype(code) for code, name in _DTYPE_NAMES.items()}
_HEADER_SIZE = struct.Struct("<Q")


class Body(Protocol):
    """A reply's body. Each call goes on where the last one ended."""

    def read(self, size: int | None = None) -> bytes:
        """The next `size` bytes, or all the rest."""

    def take(self, shape: Sequence[int], dtype: DType) -> Array:
        """The next array, with as few copies as the transport can."""

    def fill(self, array: Array) -> Array:
        """Reads into a contiguous array, and returns it."""


def as_reals(values: ArrayLike) -> Array:
    """Keeps single precision, which halves the bytes to send, and makes anything else double."""
    array = np.asarray(values)
    return array if array.dtype in (_DTYPES["F64"], _DTYPES["F32"]) else array.astype("<f8")


def as_integers(name: str, values: ArrayLike) -> Array:
    """Takes whole numbers of any type."""
    array = np.atleast_1d(values)
    if array.dtype.kind in "iu" and array.dtype.str in _DTYPE_NAMES:
        return array
    if array.dtype.kind not in "iuf" or not np.all((np.abs(array, dtype=float) < 2**53) & (array == np.rint(array))):
        raise ValueError(f"{name} must be whole numbers below 2^53")
    return array.astype("<i8")


def as_rows(name: str, values: ArrayLike, width: int) -> Array:
    """Takes [N, width] reals, one such row, or an empty list."""
    array = as_reals(values)
    if array.shape in ((0,), (width,)):
        return array.reshape(-1, width)
    if array.ndim != 2 or array.shape[1] != width:
        raise ValueError(f"{name} must have the shape [N, {width}], not {list(array.shape)}")
    return array


def pack(tensors: Mapping[str, Array]) -> list[memoryview]:
    """Returns a body as its header and then each array's own memory, aligned so that the engine can use it in place."""
    header, order = _header(*[(name, array.dtype, array.shape) for name, array in tensors.items()])
    return [header, *[bytes_of(tensors[name]) for name in order]]


@lru_cache(maxsize=64)  # A loop of small queries asks for the same one again and again.
def _header(*tensors: tuple[str, DType, tuple[int, ...]]) -> tuple[memoryview, tuple[str, ...]]:
    """The header, and the order of the tensors: widest first."""
    entries, offset = {}, 0
    for name, dtype, shape in sorted(tensors, key=lambda tensor: -tensor[1].itemsize):
        end = offset + math.prod(shape) * dtype.itemsize
        entries[name] = {"dtype": _DTYPE_NAMES[dtype.str], "shape": shape, "data_offsets": [offset, end]}
        offset = end
    text = json.dumps(entries).encode()
    text += b" " * (-len(text) % 8)
    return memoryview(_HEADER_SIZE.pack(len(text)) + text), tuple(entries)


def unpack(body: Body, place: Place | None = None) -> tuple[Tensors, dict[str, str]]:
    """Returns a body's tensors and its metadata. With `place`, each tensor is read into the array that it gives."""
    (header_size,) = _HEADER_SIZE.unpack(body.read(_HEADER_SIZE.size))
    header = json.loads(body.read(header_size).decode())
    metadata = header.pop("__metadata__")
    tensors = {}
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        dtype, shape = _DTYPES[entry["dtype"]], entry["shape"]
        tensors[name] = body.fill(place(name, shape, dtype)) if place else body.take(shape, dtype)
    return tensors, metadata


def bytes_of(array: Array) -> memoryview:
    """The array's own memory if it is contiguous, else a copy."""
    return array.ravel().data.cast("B")
