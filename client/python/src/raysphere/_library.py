"""libraysphere through ctypes, which releases the GIL in every call. server/library/raysphere.h is the manual."""

import ctypes
import os
from ctypes import POINTER, Structure, c_char, c_char_p, c_double, c_int, c_size_t, c_void_p
from functools import cache, lru_cache
from typing import Any, ClassVar

from raysphere._engine import library_path
from raysphere._errors import Error

Notice = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)


class Failure(Structure):
    _fields_ = (("status", c_int), ("code", c_char_p), ("detail", c_char * 512))


class Piece(Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t))


class SentPiece(Structure):
    """The same, with data that may also be set to a bytes object."""

    _fields_ = (("data", c_char_p), ("size", c_size_t))


class Request(Structure):
    _fields_ = (
        ("method", c_char_p),
        ("path", c_char_p),
        ("parameters", POINTER(c_char_p)),
        ("headers", POINTER(c_char_p)),
        ("body", POINTER(SentPiece)),
        ("piece_count", c_size_t),
    )


class Reply(Structure):
    _fields_ = (("status", c_int), ("content_type", c_char_p), ("body", POINTER(Piece)), ("piece_count", c_size_t))


class Library:
    """In a forked child it is `inherited`, and must be left alone: neither engines nor OpenCL drivers survive that."""

    def __init__(self, path: str) -> None:
        try:
            loaded = ctypes.CDLL(path)
        except OSError as error:
            raise Error(f"the engine did not load: {error}") from None

        def declare(name: str, result: Any, *arguments: Any) -> Any:
            return ctypes.CFUNCTYPE(result, *arguments)((f"raysphere_{name}", loaded))

        class Call(c_void_p):
            """Is freed with its last reference. ctypes makes it, so not even Ctrl-C can come between and lose one."""

            library: ClassVar = self

            def free(self) -> None:
                if self.value and not self.library.inherited:
                    address, self.value = self.value, None
                    self.library.free(address)

            __del__ = free

        self.open = declare("open", c_void_p, POINTER(c_char_p), Notice, c_void_p, POINTER(Failure))
        self.close = declare("close", None, c_void_p)
        self.start = declare("start", Call, c_void_p, POINTER(Request))
        self.wait = declare("wait", POINTER(Reply), c_void_p, c_double)
        self.progress = declare("progress", c_double, c_void_p)
        self.free = declare("free", None, c_void_p)
        self.inherited = False
        os.register_at_fork(after_in_child=lambda: setattr(self, "inherited", True))


@cache
def load_library() -> Library:
    return Library(library_path())


@lru_cache
def strings(*texts: str) -> "ctypes.Array[c_char_p]":
    """A list that ends with NULL."""
    encoded = [os.fsencode(text) for text in texts]
    return (c_char_p * (len(encoded) + 1))(*encoded)
