"""The client of one daemon."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike

from raysphere._errors import ApiError, TransportError
from raysphere._queries import Batch, Queries
from raysphere._results import Answer, Receipt
from raysphere._sets import SetInfo, SphereSet, set_columns, sphere_tensors
from raysphere._splitting import Splitter
from raysphere._tensors import MEDIA_TYPE, as_integers, pack, unpack
from raysphere._transport import Transport

DEFAULT_URL = "http://127.0.0.1:8470"


class Client(Queries):
    """Talks to one daemon, over connections that it keeps open. Threads may share it.

    `timeout` is the seconds that a reply may keep us waiting, and `retries` how often a busy daemon is asked again.
    `ca_file` holds the certificates to trust instead of the system's. A batch above `batch_size` goes in several
    parts, with a progress bar if `progress` is true and stderr is a terminal. A big part is shared among as many
    `connections`.

    Every call on a set takes `if_match`, a version, and fails with status 412 if the set has another.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        timeout: float = 600.0,
        retries: int = 5,
        ca_file: str | PathLike[str] | None = None,
        batch_size: int = 2**20,
        connections: int = 8,
        progress: bool = True,
    ) -> None:
        if min(batch_size, connections) < 1:
            raise ValueError("batch_size and connections must be at least 1")
        self._transport = Transport(url, api_key, timeout, retries, ca_file)
        self._splitter = Splitter(batch_size, connections, progress)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self._transport.url!r})"

    def put(
        self,
        name: str,
        spheres: SphereSet | ArrayLike,
        *,
        ids: ArrayLike | None = None,
        layers: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        period: ArrayLike | None = None,
        durable: bool = True,
        if_match: int | None = None,
    ) -> SetInfo:
        """Creates or replaces a set, from [N, 4] rows of x, y, z and radius or from a SphereSet.

        The other arguments win over a SphereSet's own values. A set that is not `durable` lives in memory only.
        """
        columns, period = set_columns(spheres, ids, layers, weights, period)
        body = pack(sphere_tensors(**columns))
        return self._write("PUT", name, {"period": period, "durable": durable}, body, MEDIA_TYPE, if_match)

    def put_table(
        self,
        name: str,
        path: str | PathLike[str],
        *,
        columns: str | Sequence[str] | None = None,
        period: ArrayLike | None = None,
        durable: bool = True,
        if_match: int | None = None,
    ) -> SetInfo:
        """Creates or replaces a set from a text table, which the daemon reads."""
        parameters = {"columns": columns, "period": period, "durable": durable}
        return self._write("PUT", name, parameters, [Path(path).read_bytes()], "text/plain", if_match)

    def generate(
        self,
        name: str,
        count: int,
        radius: float | Sequence[float],
        *,
        seed: int = 0,
        bounds: ArrayLike = ((0, 0, 0), (1, 1, 1)),
        period: ArrayLike | None = None,
        durable: bool = True,
        if_match: int | None = None,
    ) -> SetInfo:
        """Creates or replaces a set of uniform random spheres. `radius` is one value, or the lowest and the highest."""
        recipe = {"count": count, "radius": np.broadcast_to(radius, 2), "seed": seed, "bounds": bounds}
        body = json.dumps({"generate": recipe}, default=lambda array: array.tolist()).encode()
        return self._write("PUT", name, {"period": period, "durable": durable}, [body], "application/json", if_match)

    def patch(
        self,
        name: str,
        spheres: ArrayLike | None = None,
        *,
        ids: ArrayLike | None = None,
        layers: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        delete: ArrayLike | None = None,
        if_match: int | None = None,
    ) -> SetInfo:
        """Inserts or overwrites `spheres` by their `ids`, and removes the ids in `delete`, all at once."""
        if spheres is None and not (ids is None and layers is None and weights is None):
            raise TypeError("ids, layers and weights go with spheres")
        tensors = {} if spheres is None else sphere_tensors(spheres, ids, layers, weights)
        if delete is not None:
            tensors["delete"] = as_integers("delete", delete)
        return self._write("PATCH", name, {}, pack(tensors), MEDIA_TYPE, if_match)

    def delete(self, name: str, *, if_match: int | None = None) -> None:
        self._transport.send("DELETE", _set_path(name), if_match=if_match)

    def sets(self) -> list[SetInfo]:
        return cast(list[SetInfo], self._get("/v1/sets")["sets"])

    def describe(self, name: str, *, if_match: int | None = None) -> SetInfo:
        return cast(SetInfo, self._get(_set_path(name), if_match=if_match))

    def spheres(
        self, name: str, *, offset: int = 0, limit: int | None = None, if_match: int | None = None
    ) -> SphereSet:
        """Reads a set back in id order, bit for bit as stored."""
        path, page = f"{_set_path(name)}/spheres", {"offset": offset, "limit": limit}
        tensors, _ = unpack(self._transport.send("GET", path, page, accept=MEDIA_TYPE, if_match=if_match))
        period = self.describe(name, if_match=if_match)["period"]
        return SphereSet(
            tensors["spheres"], tensors["ids"], tensors["layers"], tensors["weights"], tuple(period) if period else None
        )

    def queries(
        self, set: str | None = None, *, limit: int | None = None, before: int | None = None
    ) -> list[dict[str, Any]]:
        """Rows of the query log, newest first."""
        page = {"set": set, "limit": limit, "before": before}
        return cast(list[dict[str, Any]], self._get("/v1/queries", page)["queries"])

    def query(self, query_id: int) -> dict[str, Any]:
        """One row of the query log."""
        return self._get(f"/v1/queries/{query_id:d}")

    def devices(self) -> list[dict[str, Any]]:
        return cast(list[dict[str, Any]], self._get("/v1/devices")["devices"])

    def openapi(self) -> dict[str, Any]:
        return self._get("/openapi.json")

    def metrics(self) -> str:
        """The daemon's metrics in Prometheus's text format."""
        return self._transport.send("GET", "/metrics", accept="text/plain").tobytes().decode()

    def healthy(self) -> bool:
        """Whether the daemon answers at all."""
        return self._probe("/healthz")

    def ready(self) -> bool:
        """Whether the daemon takes queries."""
        return self._probe("/readyz")

    def _probe(self, path: str) -> bool:
        try:
            self._transport.send("GET", path, retry=False)
        except (ApiError, TransportError):
            return False
        return True

    def _get(
        self, path: str, parameters: Mapping[str, object] | None = None, if_match: int | None = None
    ) -> dict[str, Any]:
        reply = self._transport.send("GET", path, parameters, if_match=if_match)
        return cast(dict[str, Any], json.loads(reply.tobytes()))

    def _write(
        self,
        method: str,
        name: str,
        parameters: Mapping[str, object],
        body: Sequence[bytes | memoryview],
        content_type: str,
        if_match: int | None,
    ) -> SetInfo:
        path = _set_path(name)
        reply = self._transport.send(method, path, parameters, body=body, content_type=content_type, if_match=if_match)
        return cast(SetInfo, json.loads(reply.tobytes()))

    def _answer(self, name: str, batch: Batch, if_match: int | None) -> Answer:
        return self._splitter.answer(partial(self._request, name), batch, if_match)

    def _request(self, name: str, batch: Batch, if_match: int | None) -> Answer:
        reply = self._transport.send(
            "POST",
            f"{_set_path(name)}/{batch.kind}",
            batch.options,
            body=pack(batch.tensors),
            content_type=MEDIA_TYPE,
            accept=MEDIA_TYPE,
            if_match=if_match,
        )
        tensors, said = unpack(reply)
        timing = json.loads(said["timing_ms"])
        return Answer(tensors, [Receipt(name, int(said["version"]), int(said["query_id"]), said["method"], timing)])


def _set_path(name: str) -> str:
    return f"/v1/sets/{quote(name, safe='')}"
