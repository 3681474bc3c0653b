"""A small HTTP client for the tests, independent of the project's own clients."""

import http.client
import json
import struct
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import numpy as np
from numpy.typing import ArrayLike, NDArray

SAFETENSORS = "application/x-safetensors"
DTYPES = {"F64": "<f8", "F32": "<f4", "I64": "<i8", "I32": "<i4", "U64": "<u8", "U32": "<u4", "BOOL": "|b1"}
RAY_TENSORS = {"origin": "origins", "direction": "directions", "end": "ends"}
SUMS = ("sum", "spectrum", "transmission", "covered")
TIMEOUT = 400  # Seconds. A query may have to compile its kernels first.

Headers = Mapping[str, str] | None
Document = dict[str, Any]


def pack(**tensors: NDArray[Any]) -> bytes:
    """A safetensors body."""
    names = {code: name for name, code in DTYPES.items()}
    header, size = {}, 0
    for name, array in tensors.items():
        span = [size, size := size + array.nbytes]
        header[name] = {"dtype": names[array.dtype.str], "shape": array.shape, "data_offsets": span}
    text = json.dumps(header).encode()
    return b"".join([struct.pack("<Q", len(text)), text, *(array.tobytes() for array in tensors.values())])


def unpack(body: bytes) -> Document:
    """The tensors of a safetensors body, and its `__metadata__`."""
    start = 8 + struct.unpack_from("<Q", body)[0]
    header, data = json.loads(body[8:start]), memoryview(body)[start:]
    tensors = {"__metadata__": header.pop("__metadata__")}
    for name, entry in header.items():
        first, last = entry["data_offsets"]
        tensors[name] = np.frombuffer(data[first:last], DTYPES[entry["dtype"]]).reshape(entry["shape"])
    return tensors


def as_parameters(options: Document) -> str:
    """Options as a URL's query, with commas in lists."""
    return urlencode({key: ",".join(map(str, np.atleast_1d(value))) for key, value in options.items()}, safe=",")


def as_results(tensors: Document, mode: str) -> list[Document]:
    """A binary reply in the shape of a JSON one."""
    columns = {name: tensor.tolist() for name, tensor in tensors.items() if name != "__metadata__"}
    if "offsets" not in columns:
        return [{mode: value} for value in columns[mode]]
    offsets = columns.pop("offsets")
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [
        {"count": last - first, mode.replace("nearest", "hits"): rows[first:last]} for first, last in pairwise(offsets)
    ]


def assert_same_tensors(got: Document, want: Document, label: str = "") -> None:
    """Bit for bit, but for sums. Those have a bound, in which the largest stands in for a probe through the centres."""
    assert got.keys() == want.keys()
    for name in want.keys() - {"__metadata__"}:
        if name in SUMS:
            np.testing.assert_allclose(
                got[name], want[name], 0, 1e-6 * np.abs(want[name]).max(initial=0), err_msg=f"{label} {name}"
            )
        else:
            np.testing.assert_array_equal(got[name], want[name], f"{label} {name}")


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def decode(self) -> Document:
        """JSON or tensors, as the reply's type says."""
        if self.headers.get_content_type() == SAFETENSORS:
            return unpack(self.body)
        document: Document = json.loads(self.body or "{}")
        return document


class Client:
    """Opens a connection for each request, so threads may share one. `headers` go with every request."""

    def __init__(self, url: str, headers: Headers = None) -> None:
        self.address, self.headers = urlsplit(url).netloc, headers or {}

    def send(self, method: str, path: str, body: object = None, headers: Headers = None) -> Reply:
        """Any body but bytes is sent as JSON."""
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPConnection(self.address, timeout=TIMEOUT)
        try:
            connection.request(method, path, payload, {**self.headers, **(headers or {})})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def call(self, method: str, path: str, body: object = None, headers: Headers = None) -> Document:
        """A request that must succeed."""
        reply = self.send(method, path, body, headers)
        assert reply.status < 300, f"{method} {path} gave {reply.status}: {reply.body[:400]!r}"
        return reply.decode()

    def refuses(
        self, status: int, word: str, method: str, path: str, body: object = None, headers: Headers = None
    ) -> Document:
        """A request that must fail with this status and a detail that holds `word`. Returns the problem."""
        reply = self.send(method, path, body, headers)
        assert reply.status == status, f"{method} {path} {str(body)[:80]} gave {reply.status}: {reply.body[:400]!r}"
        assert reply.headers.get_content_type() == "application/problem+json"
        problem = reply.decode()
        assert problem["code"]
        assert word in problem["detail"], f"the detail does not name {word!r}: {problem}"
        return problem

    def put(self, name: str, spheres: ArrayLike, **more: object) -> Document:
        return self.call("PUT", f"/v1/sets/{name}", {"spheres": np.asarray(spheres).tolist(), **more})

    def query(self, name: str, kind: str, queries: Sequence[object], **options: object) -> list[Document]:
        """Asks in JSON, where `kind` is rays or points, and returns a result for each query."""
        results: list[Document] = self.call("POST", f"/v1/sets/{name}/{kind}", {kind: queries, **options})["results"]
        assert len(results) == len(queries)
        return results

    def binary(self, method: str, path: str, **tensors: NDArray[Any]) -> Document:
        """Sends tensors, and gets tensors back from a query or a read."""
        if method == "GET":
            return self.call(method, path, headers={"Accept": SAFETENSORS})
        accept = SAFETENSORS if method == "POST" else "application/json"
        return self.call(method, path, pack(**tensors), {"Content-Type": SAFETENSORS, "Accept": accept})

    def query_in_binary(self, name: str, kind: str, queries: Sequence[Any], **options: Any) -> list[Document]:
        """Takes and returns what `query` does, but sends and receives tensors. All rays must have the same keys."""
        if kind == "points":
            tensors = {"points": np.array(queries, float)}
        else:
            tensors = {RAY_TENSORS.get(key, key): np.array([ray[key] for ray in queries], float) for key in queries[0]}
        if "exclude" in options:
            tensors["exclude"] = np.array(options.pop("exclude"), np.int64)
        if np.ndim(options.get("radius", 0)):
            tensors["radius"] = np.array(options.pop("radius"), float)
        reply = self.binary("POST", f"/v1/sets/{name}/{kind}?{as_parameters(options)}", **tensors)
        return as_results(reply, options.get("mode", "hits"))

    def metrics(self) -> dict[str, float]:
        """Each sample by its name and labels, as the daemon prints them."""
        reply = self.send("GET", "/metrics")
        assert reply.status == 200
        samples = (line.rpartition(" ") for line in reply.body.decode().splitlines() if line and line[0] != "#")
        return {name: float(value) for name, _, value in samples}
