"""One run of the benchmark: what its sections share."""

import os
import statistics
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import raysphere
from loadtest.report import Report
from loadtest.scenes import Size
from loadtest.service import Service, Timing, repeat, timed
from support.daemon import environment

THROUGH_HTTP, IN_PROCESS = "through HTTP", "in process"


@dataclass(frozen=True)
class Run:
    daemon: Path
    device_option: str
    device_name: str
    device_bytes: int
    on_gpu: bool
    size: Size
    peers: Path | None  # The folder of their programs.
    wrk: str
    wrk_seconds: int
    report: Report

    def start(self) -> Service:
        """A fresh daemon with default limits, so that no section's memory or failure shows in another."""
        return Service("--device", self.device_option, binary=self.daemon)

    @contextmanager
    def client(self, way: str) -> Iterator[raysphere.Client]:
        """The Python client, of a fresh daemon or of an engine in this process."""
        if way == IN_PROCESS:
            os.environ.update(environment())
            with raysphere.local(device=self.device_option, progress=False) as client:
                yield client
        else:
            with self.start() as service, raysphere.Client(service.url, progress=False) as client:
                yield client

    def report_timing(self, name: str, case: str, timing: Timing) -> None:
        self.report.add(name, case, timing.stage_ms, "ms", wall_ms=timing.wall_ms, kernel_ms=timing.kernel_ms)

    def report_call(self, name: str, case: str, call: Callable[[], Mapping[str, float]]) -> dict[str, float]:
        """The row is the call's wall time. The call returns the engine's timing_ms, and this the median of each."""
        runs = repeat(lambda: timed(call))
        stages = {stage: statistics.median(timing[stage] for timing, _ in runs) for stage in runs[0][0]}
        note = "in the engine: " + ", ".join(f"{stage} {ms:.1f}" for stage, ms in stages.items())
        self.report.add(name, case, [wall_ms for _, wall_ms in runs], "ms", note=note)
        return stages
