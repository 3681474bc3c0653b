"""What the two ways to an engine share: a request, asking a busy engine again, and refusals as exceptions."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Lock
from typing import TypeVar
from urllib.parse import quote

import numpy as np

from raysphere._errors import ApiError, TransportError
from raysphere._tensors import Body
from raysphere._version import __version__

USER_AGENT = f"raysphere-python/{__version__}"

Value = TypeVar("Value")


class Cancellation:
    """Lets one thread break off the requests that other threads are waiting for."""

    def __init__(self) -> None:
        self.requested = Event()
        self._lock = Lock()
        self._breakers: list[Callable[[], None]] = []

    def request(self) -> None:
        with self._lock:
            self.requested.set()
            for break_off in self._breakers:
                break_off()

    @contextmanager
    def reaching(self, break_off: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            if self.requested.is_set():
                raise TransportError("the request was cancelled")
            self._breakers.append(break_off)
        try:
            yield
        finally:
            with self._lock:
                self._breakers.remove(break_off)


@dataclass(slots=True)
class Request:
    """Parameters that are None are left out. `report` may be told what share is done while the reply is due."""

    method: str
    path: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    body: Sequence[bytes | memoryview] = ()
    cancellation: Cancellation | None = None
    report: Callable[[float], None] | None = None

    def query_string(self) -> str:
        given = self.parameters.items()
        return "&".join([f"{quote(name)}={quote(spell(value), ',')}" for name, value in given if value is not None])


@dataclass(slots=True)
class Refusal:
    """A reply other than 2xx, and the seconds after which it invites another try."""

    error: ApiError
    retry_after: float | None


class Transport(ABC):
    """Any thread may call."""

    def __init__(self, retries: int) -> None:
        self._retries = retries

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _exchange(self, request: Request, read: Callable[[Body], Value]) -> Value | Refusal:
        """Sends a request once, and gives the body of a 2xx reply to `read`."""

    def send(self, request: Request, read: Callable[[Body], Value], retry: bool = True) -> Value:
        retries = self._retries if retry else 0
        while isinstance(outcome := self._exchange(request, read), Refusal):
            if outcome.retry_after is None or retries <= 0:
                raise outcome.error
            retries -= 1
            (request.cancellation.requested.wait if request.cancellation else time.sleep)(outcome.retry_after)
        return outcome


def spell(value: object) -> str:
    """A parameter's text. Reals keep every bit."""
    if isinstance(value, str):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Iterable):
        return ",".join(map(spell, value))
    return json.dumps(value) if isinstance(value, bool) else str(value)


def problem(status: int, body: bytes) -> ApiError:
    said = json.loads(body)
    return ApiError(status, said["code"], said["detail"], said.get("limit"), said.get("index"))
