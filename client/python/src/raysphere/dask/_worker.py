"""What runs on a worker: the plugin that keeps its daemon, and the tasks that use it.

A shard is an ordinary Dask result, which Dask places, moves and recomputes. The daemon's copy is a cache of it: made
when a task first needs it, and dropped when Dask releases the shard from this worker.
"""

import asyncio
import threading
import uuid
import zlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, cast

from distributed import Worker, WorkerPlugin, get_worker

from raysphere._client import Client
from raysphere._engine import daemon_command
from raysphere._errors import ApiError, Error, TransportError
from raysphere._queries import Batch, renumbered
from raysphere._results import Answer
from raysphere._sets import SetInfo, channels_of
from raysphere._tensors import Tensors
from raysphere.dask._daemon import Daemon
from raysphere.dask._routing import Route

_DYING_TIME = 5  # Seconds from a daemon's last sign of life to its exit.


@dataclass(frozen=True)
class Shard:
    """Describes the Dask result `key`, which holds a shard's tensors for the daemons of `plugin`.

    `load` fills in the rest.
    """

    plugin: str
    key: str
    options: Mapping[str, Any]
    """The period, cell and neighbours for `put`."""
    checksum: int | None = None
    info: SetInfo | None = None


class DaemonPlugin(WorkerPlugin):
    """Starts a daemon with its worker, again whenever it has died, and stops it with the worker."""

    idempotent = True  # Registering its name again leaves the running daemons alone.

    def __init__(
        self, command: str | None, options: Sequence[str], device: str | Callable[[Worker], object] | None
    ) -> None:
        self._command = command
        self._options = list(options)
        self._device = device

    async def setup(self, worker: Worker) -> None:
        if self._device is not None:
            self._options += ["--device", str(self._device(worker) if callable(self._device) else self._device)]
        self._worker = worker
        self._lock = threading.Lock()
        self._daemon: Daemon | None = None
        self._loaded: dict[Hashable, Shard] = {}
        await asyncio.to_thread(self._running_daemon)

    async def teardown(self, worker: Worker) -> None:
        if self._daemon:
            await asyncio.to_thread(self._daemon.stop)

    def transition(self, key: Hashable, start: str, finish: str, **details: Any) -> None:
        if start == "memory":
            self.drop(key)

    def drop(self, key: Hashable) -> None:
        if (shard := self._loaded.pop(key, None)) and shard.info and self._daemon:
            threading.Thread(target=_delete, args=(self._daemon.client, shard.info["name"]), daemon=True).start()

    @property
    def fallback(self) -> str | None:
        return self._daemon.fallback if self._daemon else None

    def _running_daemon(self) -> Daemon:
        if self._daemon is None or self._daemon.has_ended():
            self._loaded.clear()
            self._daemon = Daemon(
                [self._command or daemon_command(), "serve", *self._options], self._worker.local_directory
            )
        return self._daemon

    @contextmanager
    def serving(self, shard: Shard, tensors: Tensors) -> Iterator[tuple[Client, Shard]]:
        """Gives a client of the daemon, and the shard as that daemon holds it."""
        try:
            with self._lock:
                client = self._running_daemon().client
                loaded = self._loaded.get(shard.key) or _upload(client, shard, tensors)
                self._loaded[shard.key] = loaded
            yield client, loaded
        except (TransportError, ApiError) as error:
            if self._daemon and (isinstance(error, TransportError) or error.code in ("device_error", "unavailable")):
                self._daemon.has_ended(within=_DYING_TIME)  # So that Dask's next try starts a new one.
            raise
        finally:
            # A cancelled task runs on, so Dask may have released the shard before it was loaded.
            if not (task := self._worker.state.tasks.get(shard.key)) or task.state != "memory":
                self.drop(shard.key)


def _upload(client: Client, shard: Shard, tensors: Tensors) -> Shard:
    checksum = 0
    for tensor in tensors.values():
        checksum = zlib.crc32(tensor.data, checksum)
    if shard.checksum not in (None, checksum):
        raise Error("the source array now gives other spheres than when the set was put")
    columns: dict[str, Any] = {name: tensors.get(name) for name in ("spheres", "ids", "layers", "weights")}
    try:
        info = client.put(uuid.uuid4().hex, **columns, channels=channels_of(tensors), **shard.options, durable=False)
    except ApiError as error:
        raise renumbered(error, lambda row: f"id {tensors['ids'][row]}") from None
    return replace(shard, checksum=checksum, info=info)


def _delete(client: Client, name: str) -> None:
    with suppress(Error):  # A daemon that has gone holds nothing.
        client.delete(name)


def _plugin(worker: Worker, shard: Shard) -> DaemonPlugin:
    return cast(DaemonPlugin, worker.plugins[shard.plugin])


def fallback(plugin: str, dask_worker: Worker) -> str | None:
    return cast(DaemonPlugin, dask_worker.plugins[plugin]).fallback


def load(shard: Shard, tensors: Tensors) -> Shard:
    with _plugin(get_worker(), shard).serving(shard, tensors) as (_, loaded):
        return loaded


def unload(shards: Sequence[Shard], dask_worker: Worker) -> None:
    for shard in shards:
        _plugin(dask_worker, shard).drop(shard.key)


def ask(shard: Shard, tensors: Tensors, batch: Batch, first: int, rows: Route) -> tuple[Route, Answer]:
    """Answers a batch made of `rows` of a chunk, which begins at row `first` of the caller's batch."""
    with _plugin(get_worker(), shard).serving(shard, tensors) as (client, loaded):
        assert loaded.info
        try:
            return rows, client._answer(loaded.info["name"], batch, None)
        except ApiError as error:
            raise renumbered(error, lambda row: first + (row if isinstance(rows, slice) else rows[row])) from None
