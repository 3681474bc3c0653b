"""One run of the benchmark: what its sections share."""

import os
import statistics
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import raysphere
from loadtest import doubles
from loadtest.report import FLOAT64, Report
from loadtest.scenes import Size
from loadtest.service import WARM_UPS, Service, Timing, repeat, timed
from support.daemon import environment

THROUGH_HTTP, IN_PROCESS, ON_THE_DEVICE = "through HTTP", "in process", "on the device"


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

    @property
    def library(self) -> Path:
        return self.daemon.with_name("libraysphere.so")

    def start(self) -> Service:
        """A fresh daemon with default limits, so that no section's memory or failure shows in another."""
        return Service("--device", self.device_option, binary=self.daemon)

    @contextmanager
    def client(self, way: str) -> Iterator[raysphere.Client]:
        """The Python client, of a fresh daemon or of an engine in this process."""
        if way == IN_PROCESS:
            os.environ.update(environment({"RAYSPHERE_LIBRARY": self.library}))
            with raysphere.local(device=self.device_option, progress=False) as client:
                yield client
        else:
            with self.start() as service, raysphere.Client(service.url, progress=False) as client:
                yield client

    def report_timing(self, name: str, case: str, timing: Timing) -> None:
        self.report.add(name, case, timing.stage_ms, "ms", wall_ms=timing.wall_ms, kernel_ms=timing.kernel_ms)

    def report_call(self, name: str, case: str, call: Callable[[], Mapping[str, float]]) -> None:
        """The call returns the engine's timing_ms. The row is its wall time, unless it is named ON_THE_DEVICE."""
        runs = repeat(lambda: timed(call))
        times = [timing["compute"] if name == ON_THE_DEVICE else wall_ms for timing, wall_ms in runs]
        stages = {stage: statistics.median(timing[stage] for timing, _ in runs) for stage in runs[0][0]}
        note = "in the engine: " + ", ".join(f"{stage} {ms:.1f}" for stage, ms in stages.items())
        self.report.add(name, case, times, "ms", note=note)

    def report_job(self, name: str, case: str, call: Callable[[], Any], check: Callable[[Any], object]) -> None:
        """Checks a query's result, warms up, and reports its time and, on a card that can tell, that of its doubles."""
        with self.report.checking(name, case):
            check(call())
        for _ in range(WARM_UPS - 1):
            call()
        self.report_call(name, case, lambda: call().timing_ms)
        if self.on_gpu and doubles.has_counter(self.device_name):
            busy_ms = doubles.busy_ms(call)
            self.report.add(name + FLOAT64, case, [busy_ms], "ms")
            if ("float64 / time", case) in self.report.targets:
                self.report.add("float64 / time", case, [busy_ms / self.report.median(name, case)], "x")
