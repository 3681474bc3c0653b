"""A daemon under measurement: requests that time themselves, and readings of its kernels and memory."""

import argparse
import http.client
import json
import re
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode

import safetensors.numpy

from support.client import SAFETENSORS, TIMEOUT, Document
from support.daemon import BINARY, Daemon
from support.oracle import Array

SET = "bench"
SET_PATH = f"/v1/sets/{SET}"
MEGABYTE = 1e6

FEWEST_RUNS, MOST_RUNS = 3, 7
ENOUGH_SECONDS, TOO_MANY_SECONDS = 1, 4
WARM_UPS = 4  # The memory of a large result is pinned on one of its second to fourth calls.

Value = TypeVar("Value")


def repeat(run: Callable[[], Value]) -> list[Value]:
    """The results of several runs: more of quick ones than of slow ones. The caller warms up."""
    start, results = time.monotonic(), list[Value]()
    while len(results) < MOST_RUNS:
        results.append(run())
        if time.monotonic() - start > (TOO_MANY_SECONDS if len(results) < FEWEST_RUNS else ENOUGH_SECONDS):
            break
    return results


def timed(call: Callable[[], Value]) -> tuple[Value, float]:
    """The call's result, and its wall time in milliseconds."""
    start = time.perf_counter()
    result = call()
    return result, (time.perf_counter() - start) * 1e3


def wall_times(call: Callable[[], object]) -> list[float]:
    return repeat(lambda: timed(call)[1])


class Request(NamedTuple):
    """Encoded beforehand, so that its time is the daemon's and the wire's."""

    method: str
    path: str
    body: bytes
    headers: dict[str, str]


def binary_query(kind: str, tensors: dict[str, Array], **options: object) -> Request:
    headers = {"Content-Type": SAFETENSORS, "Accept": SAFETENSORS}
    return Request("POST", f"{SET_PATH}/{kind}?{urlencode(options)}", safetensors.numpy.save(tensors), headers)


def put_in_memory(content: Array | Document, **parameters: object) -> Request:
    """An array of spheres goes as binary, a document as JSON."""
    if isinstance(content, dict):
        body, content_type = json.dumps(content, separators=(",", ":")).encode(), "application/json"
    else:
        body, content_type = safetensors.numpy.save({"spheres": content}), SAFETENSORS
    return Request(
        "PUT", f"{SET_PATH}?{urlencode({'durable': 'false', **parameters})}", body, {"Content-Type": content_type}
    )


class Timing(NamedTuple):
    """Runs of one request."""

    stage_ms: list[float]  # One stage of the daemon's timing_ms.
    wall_ms: list[float]  # From connecting to the last byte of the reply.
    kernel_ms: dict[str, float]  # The mean of the runs.


def stages(reply: Document) -> dict[str, float]:
    """The timing_ms of a reply in either format."""
    timing: dict[str, float] = reply.get("timing_ms") or json.loads(reply["__metadata__"]["timing_ms"])
    return timing


class Service(Daemon):
    def __enter__(self) -> "Service":
        return self

    def ask(self, request: Request) -> Document:
        return self.api.call(*request)

    def measure(self, request: Request, stage: str) -> Timing:
        def run() -> tuple[float, float]:
            document, wall_ms = timed(lambda: self._json_of_reply(request))
            return stages(json.loads(document))[stage], wall_ms

        before = self._kernel_seconds()
        stage_ms, wall_ms = map(list, zip(*repeat(run), strict=True))
        spent = {name: seconds - before.get(name, 0) for name, seconds in self._kernel_seconds().items()}
        return Timing(stage_ms, wall_ms, {name: 1e3 * total / len(wall_ms) for name, total in spent.items() if total})

    def stage_ms(self, request: Request, stage: str) -> float:
        return stages(json.loads(self._json_of_reply(request)))[stage]

    def _json_of_reply(self, request: Request) -> bytes:
        """Of a binary reply that is the header. Its tensors are dropped as they come, since they may be gigabytes."""
        with closing(http.client.HTTPConnection(self.api.address, timeout=TIMEOUT)) as connection:
            connection.request(*request)
            reply = connection.getresponse()
            assert reply.status < 300, f"{request.path} gave {reply.status}: {reply.read(400)!r}"
            if reply.headers.get_content_type() != SAFETENSORS:
                return reply.read()
            header, dropped = reply.read(int.from_bytes(reply.read(8), "little")), bytearray(2**20)
            while reply.readinto(dropped):
                pass
            return header

    def _kernel_seconds(self) -> dict[str, float]:
        pattern = re.compile(r'raysphere_kernel_seconds_total\{kernel="(.*)"\}')
        return {match[1]: value for name, value in self.api.metrics().items() if (match := pattern.fullmatch(name))}

    def device(self) -> Document:
        devices: list[Document] = self.api.call("GET", "/v1/devices")["devices"]
        return next(device for device in devices if device["selected"])

    def host_bytes(self) -> int:
        return self._status_bytes("VmRSS")

    def peak_host_bytes(self) -> int:
        """Since the start, or since forget_peak."""
        return self._status_bytes("VmHWM")

    def forget_peak(self) -> None:
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")  # See proc(5).

    def _status_bytes(self, field: str) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.partition(f"{field}:")[2].split()[0])


def in_turns(stage: str, *asks: tuple[Service, Request]) -> list[list[float]]:
    """Each turn's times of that stage. Taking turns keeps the host's drift out of their ratios."""
    for service, request in asks:
        service.stage_ms(request, stage)  # Warms up.
    return repeat(lambda: [service.stage_ms(request, stage) for service, request in asks])


def command_line(description: str | None) -> argparse.ArgumentParser:
    """The options that the benchmark, the load test and the soak share."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--daemon", type=lambda path: Path(path).resolve(), default=BINARY, help="the binary")
    parser.add_argument("--device", default="auto", help="auto, gpu, cpu or an index")
    parser.add_argument("--wrk", default="wrk", help="the load generator")
    return parser
