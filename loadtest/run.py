"""One run of the benchmark: what its sections share."""

from dataclasses import dataclass
from pathlib import Path

from loadtest.report import Report
from loadtest.service import Service


@dataclass(frozen=True)
class Run:
    daemon: Path
    device_option: str
    device_name: str
    device_bytes: int
    ray_count: int
    peers: Path | None  # The folder of their programs.
    wrk: str
    wrk_seconds: int
    report: Report

    def start(self) -> Service:
        """A fresh daemon with default limits, so that no section's memory or failure shows in another."""
        return Service("--device", self.device_option, binary=self.daemon)
