"""Runs wrk with requests.lua against the measured set."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from loadtest.service import SET_PATH, Service

SCRIPT = Path(__file__).with_name("requests.lua")
TIMEOUT_SECONDS = 10
MOST_THREADS = 6


class Load(NamedTuple):
    """Latencies are wrk's, which also count the requests that a slow reply kept from being sent."""

    requests: int
    seconds: float
    median_ms: float
    p99_ms: float
    bad_replies: int
    socket_errors: int

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


class Wrk:
    """A run that has started. `drain` waits for the last replies, so that the count of requests is exact."""

    def __init__(
        self, program: str, service: Service, workload: str, connections: int, seconds: int, drain: bool = False
    ) -> None:
        threads = max(1, min(MOST_THREADS, connections, len(os.sched_getaffinity(0)) // 2))
        duration, limit = (seconds + TIMEOUT_SECONDS, [str(seconds)]) if drain else (seconds, [])
        options = [f"-t{threads}", f"-c{connections}", f"-d{duration}", f"--timeout={TIMEOUT_SECONDS}", f"-s{SCRIPT}"]
        command = [program, *options, service.url + SET_PATH, "--", workload, *limit]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def running(self) -> bool:
        return self._process.poll() is None

    def result(self) -> Load:
        """Waits for the end. Fails unless every reply was a success."""
        output, _ = self._process.communicate()
        assert self._process.returncode == 0, f"wrk ended with status {self._process.returncode}"
        load = Load(**json.loads(output.splitlines()[-1]))
        assert load.requests, "no request was answered"
        assert not load.bad_replies, f"{load.bad_replies:,} of {load.requests:,} replies were not 2xx"
        assert not load.socket_errors, f"{load.socket_errors:,} requests broke off or timed out"
        return load

    def __enter__(self) -> "Wrk":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.wait()


def run_wrk(program: str, service: Service, workload: str, connections: int, seconds: int) -> Load:
    with Wrk(program, service, workload, connections, seconds) as wrk:
        return wrk.result()
