"""`local`: the engine in this process, as a second transport under the same client."""

import atexit
import ctypes
import logging
import math
import os
import re
import signal
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from os import PathLike
from threading import Event, Thread
from typing import Any, NoReturn

import numpy as np

from raysphere import _library
from raysphere._client import Client
from raysphere._errors import ApiError, TransportError
from raysphere._library import Library, SentPiece, load_library, strings
from raysphere._splitting import Splitter
from raysphere._tensors import Array, Body, DType
from raysphere._transport import USER_AGENT, Refusal, Request, Transport, Value, problem, spell

_log = logging.getLogger("raysphere")
_TICK = 0.05  # Seconds between looks at Ctrl-C.
_QUIET_TIME = 0.5  # Seconds that a call may take without showing its progress.
_BUSY_PAUSE = 1.0  # Seconds, as the daemon's Retry-After.
_SMALL = 4096  # Bytes. So few are quicker to copy than to lend, and their copy keeps no reply alive.
_FORKED = (
    "raysphere.local() cannot work in a child forked from a process that has used it, since OpenCL does not survive a"
    ' fork. Start workers with multiprocessing.get_context("spawn") and call local() in each, or use threads'
)


def local(
    db: str | PathLike[str] | None = None,
    device: str | int = "auto",
    *,
    name: str | None = None,
    retries: int = 5,
    batch_size: int | None = None,
    progress: bool = True,
    **options: object,
) -> Client:
    """Opens the engine in this process, and returns a client of it. Threads may share that.

        with raysphere.local() as client:
            client.put("pair", [[3, 0, 0, 1], [6, 0, 0, 1]])
            hits = client.rays("pair", [0, 0, 0], [1, 0, 0])

    Args:
        db: A file for the sets and the query log, which a daemon can serve once this is closed. Without it, they stay
            in memory.
        device: "auto", "gpu", "cpu", or an index from the command `raysphere devices`.
        name: Stands for this client in the query log.
        retries: How often a busy engine is asked again.
        batch_size: The most queries in one part. By default a batch is split only when a limit refuses it.
        progress: Whether long work shows a bar, if stderr is a terminal.
        options: Those of `raysphere serve` that do not concern the network: `kernel_cache`, `log_rows`, `max_spheres`,
            `max_hits`, `max_probes`, `max_wraps`, `max_queue`, `max_device_memory` and `query_timeout`. An example is
            `max_hits="1G"`.
    """
    if batch_size is not None and batch_size < 1:
        raise ValueError("batch_size must be at least 1")
    if isinstance(db, int | str) and re.fullmatch(r"auto|[cg]pu|cuda(:\d+)?|\d+", str(db), re.IGNORECASE):
        raise ValueError(f'the first argument is a database file: pass device= to choose a device, or db="./{db}"')
    if db == ":memory:":
        db = None
    # Without --device, RAYSPHERE_DEVICE may settle what auto means.
    options |= {"db": None if db is None else os.fspath(db), "device": None if device == "auto" else device}
    flags = [f"--{option.replace('_', '-')}={spell(value)}" for option, value in options.items() if value is not None]
    size = batch_size or sys.maxsize
    return _LocalClient(_in_thread(lambda: _LocalTransport(flags, name, retries)), Splitter(progress, size, size, size))


class _LocalClient(Client):
    def __init__(self, transport: Transport, splitter: Splitter) -> None:
        self._transport = transport
        self._splitter = splitter

    def __repr__(self) -> str:
        return "raysphere.local()"

    def __reduce__(self) -> NoReturn:
        raise TypeError("raysphere.local() cannot leave its process: call it in each worker, or share a Client(url)")


def _in_thread(work: Callable[[], Value]) -> Value:
    """Leaves this thread free for Ctrl-C while an engine opens. An engine that nobody waits for closes itself.

    C's exit() destroys the driver's compiler, which crashes any thread that is using it. So Python waits for this
    thread at its end, and then for each open engine to close.
    """
    outcome: Future[Value] = Future()
    ended = Event()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)
        finally:
            ended.set()

    Thread(target=run, name="raysphere", daemon=False).start()
    try:
        return outcome.result()
    finally:
        if not outcome.done():
            atexit.register(_die_unless, ended, os.getpid())


def _die_unless(ended: Event, process: int) -> None:
    """Another Ctrl-C has cut Python's wait short. Dying of it is the one way out that does not call exit()."""
    if not ended.is_set() and process == os.getpid():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)


def _log_notice(_: object, text: bytes) -> None:
    _log.warning("raysphere: %s", text.decode(errors="replace"))


_notice = _library.Notice(_log_notice)


class _LocalTransport(Transport):
    def __init__(self, flags: Sequence[str], name: str | None, retries: int) -> None:
        super().__init__(retries)
        self._library = load_library()
        if self._library.inherited:
            raise TransportError(_FORKED)
        # Or PoCL compiles each kernel again for each size of launch. The library leaves the environment to its caller.
        os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
        failure = _library.Failure()
        self._engine = self._library.open(strings(*flags), _notice, None, failure)
        if not self._engine:
            raise ApiError(failure.status, failure.code.decode(), failure.detail.decode(errors="replace"))
        self._headers = ["X-Client-Name", name or USER_AGENT]
        self._starting: list[None] = []  # An item for each thread that is starting a call.
        self._close = weakref.finalize(self, _close, self._library, self._engine, self._starting)

    def close(self) -> None:
        self._close()

    def _exchange(self, request: Request, read: Callable[[Body], Value]) -> Value | Refusal:
        if self._library.inherited:
            raise TransportError(_FORKED)
        pieces = [b"".join(request.body)] if 0 < sum(map(len, request.body)) <= _SMALL else request.body
        call = self._start(request, pieces)
        try:
            reply = self._wait(call, request.report)
        except BaseException:
            call.free()  # Returns once the engine has let go of the caller's arrays.
            raise
        body = _Pieces(call, reply)
        if reply.status < 300:
            return read(body)
        error = problem(reply.status, body.read())
        return Refusal(error, _BUSY_PAUSE if error.code == "busy" else None)

    def _start(self, request: Request, pieces: Sequence[bytes | memoryview]) -> Any:
        parameters: list[str] = []
        headers = self._headers.copy()
        for name, value in request.parameters.items():
            if value is not None:
                parameters += name, spell(value)
        for header in request.headers.items():
            headers += header
        body = (SentPiece * len(pieces))(*map(_lend, pieces))
        line = request.method.encode(), request.path.encode()
        plain = _library.Request(*line, strings(*parameters), strings(*headers), body, len(pieces))
        try:
            self._starting.append(None)
            if not self._close.alive:
                raise TransportError("this raysphere.local() is closed")
            if not (call := self._library.start(self._engine, plain)):
                raise MemoryError
            return call
        finally:
            self._starting.pop()

    def _wait(self, call: Any, report: Callable[[float], None] | None) -> Any:
        waited = 0.0
        while not (reply := self._library.wait(call, _TICK)):
            waited += _TICK
            if report and waited > _QUIET_TIME:
                report(self._library.progress(call))
        return reply[0]


def _close(library: Library, engine: int, starting: list[None]) -> None:
    if not library.inherited:
        while starting:  # No start may overlap with the close, and none begins from now on.
            time.sleep(0.001)
        library.close(engine)


def _lend(piece: bytes | memoryview) -> SentPiece:
    return SentPiece(piece if isinstance(piece, bytes) else np.frombuffer(piece, np.uint8).ctypes.data, len(piece))


class _Loan:
    """Memory of a reply, for NumPy to view. The reply lasts as long as any such view."""

    def __init__(self, call: object, address: int, shape: Sequence[int], dtype: DType) -> None:
        self._call = call
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": tuple(shape), "typestr": dtype.str}


class _Pieces:
    """A reply's body, where the library holds it."""

    def __init__(self, call: object, reply: Any) -> None:
        self._call = call
        self._rest = [(piece.data, piece.size) for piece in reply.body[: reply.piece_count] if piece.size][::-1]

    def _next(self, most: int) -> tuple[int, int]:
        """The address and size of the next bytes that lie together."""
        address, size = self._rest.pop()
        if size <= most:
            return address, size
        self._rest.append((address + most, size - most))
        return address, most

    def read(self, size: int | None = None) -> bytes:
        """Text, and a safetensors header, lie in one piece."""
        return ctypes.string_at(*self._next(size or sys.maxsize)) if self._rest else b""

    def take(self, shape: Sequence[int], dtype: DType) -> Array:
        size = math.prod(shape) * dtype.itemsize
        if not size or size > self._rest[-1][1]:
            return self.fill(np.empty(shape, dtype))
        if size <= _SMALL:
            return np.ndarray(shape, dtype, bytearray(ctypes.string_at(*self._next(size))))
        return np.asarray(_Loan(self._call, self._next(size)[0], shape, dtype))

    def fill(self, array: Array) -> Array:
        target, missing = array.ctypes.data, array.nbytes
        while missing:
            address, size = self._next(missing)
            ctypes.memmove(target, address, size)
            target, missing = target + size, missing - size
        return array
