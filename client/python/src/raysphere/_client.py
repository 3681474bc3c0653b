"""The client of one engine."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike

from raysphere._arrays import Rows, Units, bare
from raysphere._errors import ApiError, TransportError
from raysphere._http import HttpTransport
from raysphere._queries import Batch, Queries
from raysphere._results import Answer, Receipt
from raysphere._sets import Channels, SetInfo, SphereSet, channels_of, set_columns, space_options, sphere_tensors
from raysphere._splitting import Splitter, require_room
from raysphere._tensors import MEDIA_TYPE, Place, Tensors, pack, unpack
from raysphere._transport import Cancellation, Request, Transport

DEFAULT_URL = "http://127.0.0.1:8470"
_JSON = "application/json"
_PART_SIZES = 2**20, 2**23, 2**27  # As Splitter takes them. A GPU takes about 2^23 probes at a time.


class Client(Queries):
    """Talks to one daemon, over connections that it keeps open. Threads, forked children and pickles may share it.

    `put` stores a set of spheres, and `rays` and `points` query it. `raysphere.local()` gives a client that needs no
    daemon.

    Args:
        url: The daemon's address.
        api_key: The key, if the daemon needs one.
        name: Stands for this client in the query log.
        timeout: The seconds in which nothing may move, while sending or waiting.
        retries: How often a busy daemon is asked again.
        ca_file: The certificates to trust for https, instead of the system's.
        batch_size: The most queries in one part. A larger batch goes in several, one after another.
        connections: The most connections that share a part, which they do where that is quicker.
        progress: Whether long work shows a bar, if stderr is a terminal.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        api_key: str | None = None,
        name: str | None = None,
        timeout: float = 600.0,
        retries: int = 5,
        ca_file: str | PathLike[str] | None = None,
        batch_size: int | None = None,
        connections: int = 8,
        progress: bool = True,
    ) -> None:
        if connections < 1 or (batch_size is not None and batch_size < 1):
            raise ValueError("batch_size and connections must be at least 1")
        self._transport: Transport = HttpTransport(url, api_key, name, timeout, retries, ca_file)
        sent, bundled, made = (batch_size or size for size in _PART_SIZES)
        self._splitter = Splitter(progress, sent, bundled, made, connections, paced=True)

    def close(self) -> None:
        """Closes the connections, or the engine of `local()`. Results stay valid. A `with` block does this too."""
        self._transport.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self._transport!r})"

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
        durable: bool = True,
        replace: bool = True,
        if_match: int | None = None,
    ) -> SetInfo:
        """Creates or replaces a set, and returns its description.

            client.put("pair", [[0, 0, 0, 1], [3, 0, 0, 0.5]], weights=[2, 7])
            client.put("bed", raysphere.read_spheres("packing.dump"))
            client.put("stars", centres, neighbours=48)

        Args:
            name: Up to 64 letters, digits, dots, underscores and hyphens.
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
            durable: False keeps the set in memory only. Otherwise it is in the database, if there is one, on return.
            replace: False makes a name that is taken fail with status 412.
            if_match: The version that the set must have. With any other, the call fails with status 412.
        """
        columns, options = set_columns(
            spheres, ids, layers, weights, channels, period=period, cell=cell, radius=radius, neighbours=neighbours
        )
        body = pack(sphere_tensors(neighbours is None, **columns))
        return self._write("PUT", name, options | {"durable": durable}, body, MEDIA_TYPE, if_match, replace)

    def put_table(
        self,
        name: str,
        path: str | PathLike[str],
        *,
        columns: str | Sequence[str] | Mapping[str, str] | None = None,
        radius: float | None = None,
        radius_factor: float | None = None,
        channels: str | Sequence[str] | None = None,
        period: ArrayLike | None = None,
        cell: ArrayLike | None = None,
        neighbours: int | None = None,
        durable: bool = True,
        replace: bool = True,
        if_match: int | None = None,
    ) -> SetInfo:
        """Creates or replaces a set from a text table, which the engine reads. For other files, see `read_spheres`.

        Args:
            name: Up to 64 letters, digits, dots, underscores and hyphens.
            path: The file, such as a CSV.
            columns: A name for each column, as in "id,x,y,z,r", where `_` skips one. Or headings by role, as in
                {"r": "Rvir"}. By default the table's header decides.
            radius: One radius for all spheres.
            radius_factor: Multiplies the radii, as when their unit is not that of the centres.
            channels: The columns to keep as channels.
            period: The lengths after which x, y and z repeat. 0 leaves an axis open.
            cell: In its place, any three edges by which space repeats, as rows. Zeros leave a direction open.
            neighbours: Makes each radius the distance to this nearest other centre, from the 1st to the 256th.
            durable: False keeps the set in memory only. Otherwise it is in the database, if there is one, on return.
            replace: False makes a name that is taken fail with status 412.
            if_match: The version that the set must have. With any other, the call fails with status 412.
        """
        if isinstance(columns, Mapping):
            columns = [f"{role}:{heading}" for role, heading in columns.items()]
        lengths: Units = {}
        parameters = {
            "columns": columns,
            "radius_factor": radius_factor,
            "channels": channels or None,
            "durable": durable,
        }
        parameters |= {"radius": bare("radius", radius, lengths), "neighbours": neighbours}
        parameters |= space_options(period, cell, lengths)
        return self._write("PUT", name, parameters, [Path(path).read_bytes()], "text/plain", if_match, replace)

    def generate(
        self,
        name: str,
        count: int,
        radius: float | Sequence[float],
        *,
        seed: int = 0,
        bounds: ArrayLike = ((0, 0, 0), (1, 1, 1)),
        period: ArrayLike | None = None,
        cell: ArrayLike | None = None,
        durable: bool = True,
        replace: bool = True,
        if_match: int | None = None,
    ) -> SetInfo:
        """Creates or replaces a set of uniform random spheres, and returns its description.

        Args:
            name: Up to 64 letters, digits, dots, underscores and hyphens.
            count: The number of spheres.
            radius: One value, or the lowest and the highest.
            seed: The same seed gives the same spheres on every device.
            bounds: The low and the high corner of the box that holds the centres.
            period: The lengths after which x, y and z repeat. 0 leaves an axis open.
            cell: In its place, any three edges by which space repeats, as rows. Zeros leave a direction open.
            durable: False keeps the set in memory only. Otherwise it is in the database, if there is one, on return.
            replace: False makes a name that is taken fail with status 412.
            if_match: The version that the set must have. With any other, the call fails with status 412.
        """
        lengths: Units = {}
        radii, corners = np.broadcast_to(bare("radius", radius, lengths), 2), bare("bounds", bounds, lengths)
        body = _json({"generate": {"count": count, "radius": radii, "seed": seed, "bounds": corners}})
        parameters = space_options(period, cell, lengths) | {"durable": durable}
        return self._write("PUT", name, parameters, body, _JSON, if_match, replace)

    def patch(
        self,
        name: str,
        spheres: SphereSet | Rows | None = None,
        *,
        ids: ArrayLike | None = None,
        layers: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        channels: Channels | None = None,
        drop_channels: str | Sequence[str] | None = None,
        delete: ArrayLike | None = None,
        if_match: int | None = None,
    ) -> SetInfo:
        """Changes a set, all at once, and returns its description.

            client.patch("bed", [[1, 0, 0, 0.5]], ids=[13], delete=[12])
            client.patch("bed", channels={"heat": values})

        Args:
            name: The set.
            spheres: Spheres to insert or overwrite by their `ids`, in the forms that `put` takes. An overwritten one
                keeps the values that the call leaves out.
            ids: The spheres that the other arguments are for. Without them, all the set's, in its order.
            layers: Their new masks.
            weights: Their new weights.
            channels: Their new values by name, as for `put`. A new name adds a channel, which is 0 for other spheres.
            drop_channels: The names of channels to remove.
            delete: The ids of spheres to remove. Beside it, values for other spheres need `spheres` too.
            if_match: The version that the set must have. With any other, the call fails with status 412.
        """
        columns, _ = set_columns(spheres, ids, layers, weights, channels)
        if delete is not None:
            if spheres is None and columns:
                raise TypeError("beside delete, ids, layers, weights and channels go with spheres")
            columns["delete"] = delete
        parameters = {"drop_channels": drop_channels or None}
        return self._write("PATCH", name, parameters, pack(sphere_tensors(**columns)), MEDIA_TYPE, if_match)

    def delete(self, name: str, *, if_match: int | None = None) -> None:
        """Deletes a set. With `if_match`, it fails with status 412 unless the set has that version."""
        self._fetch(Request("DELETE", _set_path(name), headers=_headers(if_match)))

    def sets(self) -> list[SetInfo]:
        """The descriptions of all the sets."""
        return cast(list[SetInfo], self._get("/v1/sets")["sets"])

    def describe(self, name: str, *, if_match: int | None = None) -> SetInfo:
        """A set's description. With `if_match`, it fails with status 412 unless the set has that version."""
        return cast(SetInfo, self._get(_set_path(name), if_match=if_match))

    def spheres(
        self, name: str, *, offset: int = 0, limit: int | None = None, if_match: int | None = None
    ) -> SphereSet:
        """Reads a set back in its order, bit for bit as stored.

        Args:
            name: The set.
            offset: The row to begin with.
            limit: The most spheres to read, by default all.
            if_match: The version that the set must have. With any other, the call fails with status 412.
        """
        page = {"offset": offset, "limit": limit}
        request = Request("GET", f"{_set_path(name)}/spheres", page, _headers(if_match, MEDIA_TYPE))
        tensors, said = self._transport.send(request, unpack)
        period, cell = json.loads(said["period"]), json.loads(said["cell"])
        columns: dict[str, Any] = {column: tensors[column] for column in ("spheres", "ids", "layers", "weights")}
        columns |= {"period": tuple(period)} if period else {"cell": cell and tuple(map(tuple, cell))}
        return SphereSet(**columns, channels=channels_of(tensors))

    def queries(
        self,
        set: str | None = None,
        *,
        limit: int | None = None,
        before: int | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        status: int | None = None,
        min_ms: float | None = None,
        client: str | None = None,
        not_client: str | None = None,
    ) -> list[dict[str, Any]]:
        """Rows of the query log as dictionaries, newest first.

        Args:
            set: Only the queries on this set.
            limit: The most rows.
            before: Only the rows with a lower id. The last id of one page gives the next.
            since: Only the rows from this time on: RFC 3339, or a datetime, which is local unless it has a zone.
            until: Only the rows up to this time, likewise.
            status: Only the rows with this status, such as 400.
            min_ms: Only the queries that took at least so long.
            client: Only the rows of the client with this `name`.
            not_client: All but those.
        """
        page = {"set": set, "limit": limit, "before": before, "since": _moment(since), "until": _moment(until)}
        page |= {"status": status, "client": client, "not_client": not_client}
        return cast(list[dict[str, Any]], self._get("/v1/queries", {**page, "min_ms": min_ms})["queries"])

    def query(self, query_id: int) -> dict[str, Any]:
        """One row of the query log, by the `query_id` of a result."""
        return self._get(f"/v1/queries/{query_id:d}")

    def devices(self) -> list[dict[str, Any]]:
        """The OpenCL devices that the engine found. The one in use is `selected`."""
        return cast(list[dict[str, Any]], self._get("/v1/devices")["devices"])

    def openapi(self) -> dict[str, Any]:
        """The OpenAPI document of the daemon's routes."""
        return self._get("/openapi.json")

    def metrics(self) -> str:
        """The engine's metrics in Prometheus's text format."""
        return self._fetch(Request("GET", "/metrics", headers=_headers(None, "text/plain"))).decode()

    def healthy(self) -> bool:
        """Whether the engine answers at all."""
        return self._probe("/healthz")

    def ready(self) -> bool:
        """Whether the engine takes queries."""
        return self._probe("/readyz")

    def _probe(self, path: str) -> bool:
        try:
            self._fetch(Request("GET", path), retry=False)
        except (ApiError, TransportError):
            return False
        return True

    def _fetch(self, request: Request, retry: bool = True) -> bytes:
        return self._transport.send(request, lambda body: body.read(), retry)

    def _get(
        self, path: str, parameters: Mapping[str, object] | None = None, if_match: int | None = None
    ) -> dict[str, Any]:
        return cast(dict[str, Any], json.loads(self._fetch(Request("GET", path, parameters or {}, _headers(if_match)))))

    def _write(
        self,
        method: str,
        name: str,
        parameters: Mapping[str, object],
        body: Sequence[bytes | memoryview],
        content_type: str,
        if_match: int | None,
        replace: bool = True,
    ) -> SetInfo:
        headers = _headers(if_match) | {"Content-Type": content_type} | ({} if replace else {"If-None-Match": "*"})
        return cast(SetInfo, json.loads(self._fetch(Request(method, _set_path(name), parameters, headers, body))))

    def _answer(self, name: str, batch: Batch, if_match: int | None) -> Answer:
        require_room(batch, partial(self.describe, name))
        return self._splitter.answer(partial(self._request, name), batch, if_match)

    def _request(
        self,
        name: str,
        batch: Batch,
        if_match: int | None,
        place: Place | None = None,
        cancellation: Cancellation | None = None,
        report: Callable[[float], None] | None = None,
    ) -> Answer:
        headers, options = _headers(if_match, MEDIA_TYPE), dict(batch.options)
        edges = {"edges": np.array(options.pop("edges"))} if "edges" in options else {}  # They may not fit in a URL.
        if batch.made:
            body = _json({batch.made._KEY: batch.made._description(), **batch.tensors, **edges})
        else:
            body = pack(_without_repeats(batch.tensors) | edges)
        headers["Content-Type"] = _JSON if batch.made else MEDIA_TYPE
        request = Request("POST", f"{_set_path(name)}/{batch.kind}", options, headers, body, cancellation, report)
        tensors, said = self._transport.send(request, partial(unpack, place=place))
        receipt = Receipt(name, int(said["version"]), int(said["query_id"]), said["method"], said["timing_ms"])
        return Answer(tensors, [receipt])


@lru_cache
def _set_path(name: str) -> str:
    return f"/v1/sets/{quote(name, safe='')}"


def _headers(if_match: int | None, accept: str = _JSON) -> dict[str, str]:
    return {"Accept": accept} if if_match is None else {"Accept": accept, "If-Match": f'"{if_match}"'}


def _json(document: object) -> list[memoryview]:
    return [memoryview(json.dumps(document, default=lambda array: array.tolist()).encode())]


def _moment(time: datetime | str | None) -> str | None:
    return time.astimezone(timezone.utc).isoformat() if isinstance(time, datetime) else time


def _without_repeats(tensors: Tensors) -> Tensors:
    """Sends a row that all rays share once, as long as their other vector says how many they are."""
    for name in ("directions", "ends", "origins"):
        if name in tensors and len(tensors[name]) > 1 and tensors[name].strides[0] == 0:
            return tensors | {name: tensors[name][:1]}
    return tensors
