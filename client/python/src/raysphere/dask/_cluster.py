"""Sets on a Dask cluster, and queries on them as Dask tasks."""

from __future__ import annotations

import itertools
import logging
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

import distributed
import numpy as np
from dask.base import tokenize
from numpy.typing import ArrayLike

from raysphere._arrays import Rows
from raysphere._errors import ApiError, Error
from raysphere._progress import Progress
from raysphere._queries import Batch, Queries, renumbered
from raysphere._results import Answer
from raysphere._sets import Channels, SetInfo, SphereSet, set_columns
from raysphere.dask import _partition, _scheduler, _worker
from raysphere.dask._merge import for_shards, merge, only_part, require_mergeable
from raysphere.dask._neighbours import neighbourly_order
from raysphere.dask._routing import Route, route

_RETRIES = 2  # Of a task whose daemon died.
_SMALLEST_SHARE = 1024  # Fewer queries are not worth a replica's task.
_CHUNKS_AHEAD = 4  # For each worker. A grid can have far more chunks than a scheduler has room for.

Tasks = Mapping[int, "distributed.Future[Any]"]
"""Tasks by the number of their shard."""


class ShardError(Error):
    """Shards of a set could not answer, nor be rebuilt. `shards` has their numbers."""

    def __init__(self, message: str, shards: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.shards = list(shards)


@dataclass(frozen=True)
class _Set:
    info: SetInfo
    replicated: bool
    shards: Sequence[_worker.Shard]
    homes: Sequence[str]
    """The worker that each shard was first put on."""
    tensors: Sequence[distributed.Future[Any]]
    """While these live, Dask keeps the shards and the way to make them again."""


@dataclass(frozen=True)
class _Chunk:
    """The tasks that answer `size` consecutive probes."""

    merged: distributed.Future[Any]
    parts: Tasks
    size: int

    def release(self) -> None:
        _release([self.merged, *self.parts.values()])


class Cluster(Queries):
    """Runs a daemon beside each worker of a Dask client's cluster, and answers `rays` and `points` as one daemon would.

    Clusters that agree in `command`, `options` and `device` share their daemons, but not their sets.

    Args:
        dask_client: The `distributed.Client` of the cluster.
        command: The daemon's binary on the workers, by default the installed one.
        options: Words for its `serve`, such as ["--max-body", "8G"].
        device: Its `--device`, or a function from the worker to that, for hosts with several GPUs.
        timeout: The seconds to wait for a shard, its rebuilding included.
        batch_size: The most results that one task gives.
        progress: Whether long work shows a bar, if stderr is a terminal.
    """

    def __init__(
        self,
        dask_client: distributed.Client,
        *,
        command: str | None = None,
        options: Sequence[str] = (),
        device: str | Callable[[distributed.Worker], object] | None = None,
        timeout: float = 3600.0,
        batch_size: int = 100_000,
        progress: bool = True,
    ) -> None:
        if batch_size < 1:
            raise ValueError("batch_size must be at least 1")
        self._dask = dask_client
        self._timeout = timeout
        self._batch_size = batch_size
        self._progress = progress
        self._sets: dict[str, _Set] = {}
        self._versions = itertools.count(1)
        self._turns = itertools.count()
        self._id = uuid.uuid4().hex
        self._plugin = f"raysphere-{tokenize(command, list(options), device)}"
        pinned = [_prefix(task) for task in (_partition.join, _worker.load, _worker.ask)]
        dask_client.run_on_scheduler(_scheduler.forbid_stealing, pinned)
        dask_client.run_on_scheduler(_scheduler.enter, self._plugin, self._id, dask_client.id)
        try:
            dask_client.register_plugin(_worker.DaemonPlugin(command, options, device), name=self._plugin)
        except Error:
            self.close()
            raise
        self._report_fallbacks()

    def _report_fallbacks(self) -> None:
        said = self._dask.run(_worker.fallback, self._plugin, on_error="ignore")  # A worker may be coming or going.
        for text, count in Counter(filter(None, said.values())).items():
            logging.getLogger("raysphere.dask").warning("%s (on %d of %d workers)", text, count, len(said))

    def close(self) -> None:
        """Forgets the sets, and stops the daemons unless another Cluster uses them."""
        for name in list(self._sets):
            self.delete(name)
        if self._dask.run_on_scheduler(_scheduler.leave, self._plugin, self._id):
            with suppress(ValueError):  # They are stopped already.
                self._dask.unregister_worker_plugin(self._plugin)

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def put(
        self,
        name: str,
        spheres: SphereSet | Rows,
        *,
        ids: ArrayLike | None = None,
        layers: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        channels: Channels | None = None,
        period: ArrayLike | None = None,
        cell: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        neighbours: int | None = None,
        replicate: bool = False,
    ) -> SetInfo:
        """Creates or replaces a set from Dask or NumPy arrays, and returns its description.

        Args:
            name: The set.
            spheres: An [N, 4] array of x, y, z and radius, a table with such columns, or the `SphereSet` that
                `read_spheres` gives for a file. The other arguments win over a table's or a SphereSet's own values.
            ids: Unique whole numbers, by which hits name the spheres. By default the rows, from 0.
            layers: A 32-bit mask for each sphere, by which queries choose spheres. By default 1.
            weights: A value for each sphere, such as its mass, which sums add up. By default 1.
            channels: More such values by name, as in {"heat": values}, or the names of columns of the table.
            period: The lengths after which x, y and z repeat. 0 leaves an axis open.
            cell: In its place, any three edges by which space repeats, as rows. Zeros leave a direction open.
            radius: One radius for all, or one each. With this or `neighbours`, `spheres` may be [N, 3] centres.
            neighbours: Makes each radius the distance to this nearest other centre, from the 1st to the 256th.
                It needs `replicate=True`.
            replicate: True puts a copy on each worker, for batches that are too big for one device. By default each
                worker gets a shard, for sets that are.
        """
        workers = sorted(self._dask.nthreads())
        if not workers:
            raise Error("the Dask cluster has no workers")
        if neighbours is not None and not replicate:
            raise ApiError(
                400, "bad_input", "neighbours needs all the centres on one device; put the set with replicate=True"
            )
        columns, options = set_columns(
            spheres, ids, layers, weights, channels, period=period, cell=cell, radius=radius, neighbours=neighbours
        )
        arrays = _partition.aligned(columns, neighbours is None)
        if replicate:
            pieces = [_partition.chunks_of(arrays)] * len(workers)
        else:
            if "ids" in columns:
                _partition.require_unique(self._dask, arrays["ids"], len(workers))
            pieces = _partition.split_spatially(self._dask, arrays, len(workers))
        tensors = self._assemble(pieces, workers)
        loads = {
            index: self._submit(_worker.load, [worker], _worker.Shard(self._plugin, str(future.key), options), future)
            for index, (worker, future) in enumerate(zip(workers, tensors, strict=True))
        }
        try:
            shards = [self._result(name, load, loads) for load in loads.values()]
        except BaseException:
            _release([*tensors, *loads.values()])
            raise
        info = _describe(name, next(self._versions), _infos(shards), replicate)
        if name in self._sets:
            self.delete(name)
        self._sets[name] = _Set(info, replicate, shards, workers, tensors)
        return info

    def delete(self, name: str) -> None:
        """Deletes a set from all the workers."""
        deleted = self._find(name)
        del self._sets[name]
        _release(deleted.tensors)
        # After a rebuild has failed, Dask may forget the other shards without telling their workers.
        self._dask.run(_worker.unload, deleted.shards, on_error="ignore")

    def sets(self) -> list[SetInfo]:
        """The descriptions of this Cluster's sets."""
        return [self.describe(name) for name in sorted(self._sets)]

    def describe(self, name: str) -> SetInfo:
        """A set's description, which adds up those of its shards."""
        return self._find(name).info

    def _find(self, name: str, if_match: int | None = None) -> _Set:
        if not (found := self._sets.get(name)):
            raise ApiError(404, "not_found", f"there is no set named {name}")
        if if_match not in (None, found.info["version"]):
            raise ApiError(412, "stale_version", f"{name} has version {found.info['version']}, not {if_match}")
        return found

    def _assemble(self, pieces: Sequence[Sequence[Any]], workers: Sequence[str]) -> list[distributed.Future[Any]]:
        """Computes all the pieces in one graph, which reads each chunk once, and joins each shard's on its worker."""
        futures = iter(self._dask.compute([piece for own in pieces for piece in own]))
        return [
            self._submit(_partition.join, [worker], *itertools.islice(futures, len(own)))
            for own, worker in zip(pieces, workers, strict=True)
        ]

    def _submit(self, task: Callable[..., Any], workers: Sequence[str], *arguments: Any) -> distributed.Future[Any]:
        """Runs a task on one of `workers`, or on any other once they have died."""
        key = f"{_prefix(task)}-{uuid.uuid4().hex}"
        place = {"workers": workers, "allow_other_workers": True} if workers else {}
        return self._dask.submit(task, *arguments, key=key, retries=_RETRIES, **place)

    def _result(self, name: str, future: distributed.Future[Any], needed: Tasks) -> Any:
        """Waits for a future. If it fails, blames those of the shards' tasks behind it that have not finished."""
        try:
            return future.result(self._timeout)
        except (Exception, distributed.CancelledError) as error:
            if isinstance(error, ApiError) and error.status < 500:
                raise
            failed = [index for index, task in needed.items() if task.status in ("error", "cancelled")]
            failed = failed or [index for index, task in needed.items() if task.status != "finished"] or list(needed)
            cause = f"{type(error).__name__}: {error}"
            raise ShardError(f"shard {', '.join(map(str, failed))} of {name} failed: {cause}", failed) from error

    def _answer(self, name: str, batch: Batch, if_match: int | None) -> Answer:
        target = self._find(name, if_match)
        if not target.replicated:
            require_mergeable(batch)
        size = self._chunk_size(target, batch)
        if batch.made or not batch.mode.bundled or len(batch) <= size:
            return self._answer_in_chunks(name, target, batch, size)
        order = neighbourly_order(batch, size, target.info)
        rows = (order[:, np.newaxis] * batch.group + np.arange(batch.group)).ravel()
        try:
            answer = self._answer_in_chunks(name, target, batch.take(rows), size)
        except ApiError as error:
            raise renumbered(error, rows.item) from None
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return Answer({label: tensor[places] for label, tensor in answer.tensors.items()}, answer.receipts)

    def _chunk_size(self, target: _Set, batch: Batch) -> int:
        if _one_shard_suffices(target, batch):
            share = max(-(-len(batch) // len(target.shards)), _SMALLEST_SHARE)
            if batch.made and batch.mode.summed:  # Its answer is as large for few probes as for many.
                return batch.cut(max(min(self._batch_size, share), share // _CHUNKS_AHEAD))
            return batch.cut(min(self._batch_size * (batch.group if batch.made else 1), share))
        return batch.cut(self._batch_size * (for_shards(batch).group if batch.made else 1))

    def _answer_in_chunks(self, name: str, target: _Set, batch: Batch, size: int) -> Answer:
        answers, waiting, done = list[Answer](), deque[_Chunk](), 0
        chunks = self._submit_chunks(target, batch, size)
        try:
            with Progress(batch, self._progress) as progress:
                waiting += itertools.islice(chunks, _CHUNKS_AHEAD * len(target.shards))
                while waiting:
                    answers = batch.gathered([*answers, self._result(name, waiting[0].merged, waiting[0].parts)])
                    progress.reach(done := done + waiting[0].size)
                    waiting.popleft().release()
                    waiting += itertools.islice(chunks, 1)
        finally:
            for chunk in waiting:
                chunk.release()
        whole = Answer.join(answers)
        return Answer(whole.tensors, [replace(r, set=name, version=target.info["version"]) for r in whole.receipts])

    def _submit_chunks(self, target: _Set, batch: Batch, size: int) -> Iterator[_Chunk]:
        """Cuts a batch into chunks, and submits the tasks of each when it is asked for."""
        count, holders = len(target.shards), self._dask.who_has(target.tensors)
        one_suffices = _one_shard_suffices(target, batch)
        sent = batch if one_suffices else for_shards(batch)
        for first in range(0, max(len(batch), 1), size):
            chunk = sent.take(slice(first, first + size))
            routes: dict[int, Route] = (
                {next(self._turns) % count: slice(None)} if one_suffices else route(chunk, _infos(target.shards))
            )
            parts = {}
            for index, rows in routes.items():
                shard, tensors = target.shards[index], target.tensors[index]
                workers = holders.get(shard.key) or [target.homes[index]]
                parts[index] = self._submit(_worker.ask, workers, shard, tensors, chunk.take(rows), first, rows)
            if one_suffices:
                merged = self._submit(only_part, [], *parts.values())
            else:
                merged = self._submit(merge, [], batch.options, len(chunk), *parts.values())
            yield _Chunk(merged, parts, len(chunk))


def _one_shard_suffices(target: _Set, batch: Batch) -> bool:
    return target.replicated or batch.options["mode"] == "probes"


def _prefix(task: Callable[..., Any]) -> str:
    return f"raysphere-{task.__name__}"


def _release(futures: Iterable[distributed.Future[Any]]) -> None:
    """Waiting for them to be collected would leave work queued, and shards on GPUs, as long as a traceback lives."""
    for future in futures:
        future.release()


def _infos(shards: Sequence[_worker.Shard]) -> list[SetInfo]:
    return [cast(SetInfo, shard.info) for shard in shards]


def _describe(name: str, version: int, shards: Sequence[SetInfo], replicated: bool) -> SetInfo:
    corners = [corner for shard in shards for corner in shard["bounds"] or ()]
    return SetInfo(
        name=name,
        count=shards[0]["count"] if replicated else sum(shard["count"] for shard in shards),
        version=version,
        bounds=[np.min(corners, axis=0).tolist(), np.max(corners, axis=0).tolist()] if corners else None,
        period=shards[0]["period"],
        cell=shards[0]["cell"],
        channels=shards[0].get("channels", []),
        durable=False,
        resident=True,
        device_bytes=sum(shard["device_bytes"] for shard in shards),
    )
