"""HTTP to one daemon, over connections that stay open."""

import os
import selectors
import socket
import ssl
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection, IncompleteRead
from os import PathLike
from typing import Any
from urllib.parse import quote, urlsplit

import numpy as np

from raysphere._errors import ApiError, TransportError
from raysphere._tensors import Array, Body, DType, bytes_of
from raysphere._transport import USER_AGENT, Refusal, Request, Transport, Value, problem

_CONNECT_TIMEOUT = 10.0  # Seconds.
_IDLE_CONNECTIONS = 32
_SAFE_IDLE_TIME = 0.5  # Half the least --idle-timeout.
_SMALL_BODY = 2**16  # Bytes. Such a body is quicker to join than to send in pieces.
_HUNG_UP = (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError)


@dataclass(frozen=True)
class _Idle:
    connection: HTTPConnection
    process: int
    since: float

    def is_safe(self) -> bool:
        """Whether the other end has neither closed it, which makes it readable, nor can be about to."""
        with selectors.DefaultSelector() as selector:
            selector.register(self.connection.sock, selectors.EVENT_READ)
            return time.monotonic() - self.since < _SAFE_IDLE_TIME and not selector.select(0)


class HttpTransport(Transport):
    """A forked child and an unpickled copy each make their own connections."""

    def __init__(
        self,
        url: str,
        api_key: str | None,
        name: str | None,
        timeout: float,
        retries: int,
        ca_file: str | PathLike[str] | None,
    ) -> None:
        super().__init__(retries)
        self._arguments = (url, api_key, name, timeout, retries, ca_file)
        address = urlsplit(url.strip())
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError(f"{url!r} must start with http:// or https:// and name a host")
        self.url = url
        self._prefix = quote(address.path.rstrip("/"), "/%")
        self._timeout = timeout
        self._headers = {"User-Agent": USER_AGENT}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key}"
        if name:
            self._headers["X-Client-Name"] = name
        self._connection: Callable[..., HTTPConnection] = partial(HTTPConnection, address.hostname, address.port or 80)
        if address.scheme == "https":
            context = ssl.create_default_context(cafile=ca_file)
            self._connection = partial(HTTPSConnection, address.hostname, address.port or 443, context=context)
        self._idle: deque[_Idle] = deque()  # No lock, which a fork could leave held.
        self._close_all = weakref.finalize(self, _close_all, self._idle)
        self._close_all.atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        return HttpTransport, self._arguments

    def __repr__(self) -> str:
        return repr(self.url)

    def close(self) -> None:
        self._close_all()

    def _exchange(self, request: Request, read: Callable[[Body], Value]) -> Value | Refusal:
        if not self._close_all.alive:
            raise TransportError(f"the client of {self.url} is closed")
        repeatable = request.method in ("GET", "POST")  # A POST is a query.
        try:
            if connection := self._kept_connection(repeatable):
                try:
                    return self._exchange_on(connection, request, read)
                except _Unanswered:
                    if not repeatable:
                        raise
            return self._exchange_on(self._connection(timeout=min(self._timeout, _CONNECT_TIMEOUT)), request, read)
        except (HTTPException, OSError) as error:
            raise TransportError(f"no answer from {self.url}: {error}") from error

    def _kept_connection(self, repeatable: bool) -> HTTPConnection | None:
        with suppress(IndexError):
            while idle := self._idle.pop():
                if idle.process == os.getpid() and (repeatable or idle.is_safe()):
                    return idle.connection
                idle.connection.close()
        return None

    def _exchange_on(
        self, connection: HTTPConnection, request: Request, read: Callable[[Body], Value]
    ) -> Value | Refusal:
        """Keeps the connection only if the whole reply was read. Closing it makes the daemon drop the work."""
        reusable = False
        try:
            if not connection.sock:
                connection.connect()
                connection.sock.settimeout(self._timeout)
            cancellation = request.cancellation
            with (
                cancellation.reaching(partial(_shut, connection.sock)) if cancellation else nullcontext(),
                self._ask(connection, request) as reply,
            ):
                outcome = read(_Stream(reply)) if reply.status < 300 else _refusal(reply)
                reply.read()
                reusable = not reply.will_close
        finally:
            if reusable and len(self._idle) < _IDLE_CONNECTIONS and self._close_all.alive:
                self._idle.append(_Idle(connection, os.getpid(), time.monotonic()))
            else:
                connection.close()
        return outcome

    def _ask(self, connection: HTTPConnection, request: Request) -> HTTPResponse:
        query, size = request.query_string(), sum(map(len, request.body))
        connection.putrequest(request.method, self._prefix + request.path + (f"?{query}" if query else ""))
        for name, value in (self._headers | request.headers).items():
            connection.putheader(name, value.encode())
        if request.body:
            connection.putheader("Content-Length", str(size))
        with suppress(*_HUNG_UP):  # A server that hangs up on a body may have said why.
            connection.endheaders()
            for piece in [b"".join(request.body)] if size <= _SMALL_BODY else request.body:
                _send(connection.sock, memoryview(piece))
        try:
            return connection.getresponse()
        except _HUNG_UP as error:
            raise _Unanswered(str(error)) from error


class _Unanswered(ConnectionError):
    """The connection ended before a reply began, as a kept one does if the daemon has just closed it."""


class _Stream:
    """Reads from the socket straight into NumPy's memory, whose huge pages are the quickest to fill."""

    def __init__(self, reply: HTTPResponse) -> None:
        self._reply = reply

    def read(self, size: int | None = None) -> bytes:
        return self._reply.read() if size is None else self.fill(np.empty(size, np.uint8)).tobytes()

    def take(self, shape: Sequence[int], dtype: DType) -> Array:
        return self.fill(np.empty(shape, dtype))

    def fill(self, array: Array) -> Array:
        if array.size and (size := self._reply.readinto(bytes_of(array))) < array.nbytes:
            raise IncompleteRead(b"", array.nbytes - size)
        return array


def _send(sock: socket.socket, piece: memoryview) -> None:
    """Unlike `sendall`, times out only when nothing moves, so that a slow link may take as long as it needs."""
    while piece:
        piece = piece[sock.send(piece) :]


def _shut(sock: socket.socket) -> None:
    """Wakes the thread that waits on a socket, beneath any TLS that it is using."""
    with suppress(OSError):
        socket.socket.shutdown(sock, socket.SHUT_RDWR)


def _close_all(idle: deque[_Idle]) -> None:
    with suppress(IndexError):
        while True:
            idle.pop().connection.close()


def _refusal(reply: HTTPResponse) -> Refusal:
    if reply.headers.get_content_type() == "application/problem+json":
        error = problem(reply.status, reply.read())
    else:  # From a proxy, or another kind of server.
        error = ApiError(reply.status, "http_error", reply.reason or "refused")
    pause = reply.getheader("Retry-After") if reply.status in (429, 503) else None
    return Refusal(error, None if pause is None else float(pause) if pause.isdecimal() else 1.0)
