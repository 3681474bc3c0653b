"""Starts and stops a real daemon on a free port of loopback.

TEST_BINARY names another binary than build/raysphere, and RAYSPHERE_DEVICE chooses the device.
"""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from support.client import Client

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
BINARY = Path(os.environ.get("TEST_BINARY", BUILD / "raysphere")).resolve()
CACHE = BUILD / "cache"
SHARED_SETTINGS = {
    "RAYSPHERE_KERNEL_CACHE": CACHE / "kernels",
    "RAYSPHERE_LIBRARY": BUILD / "libraysphere.so",
    "POCL_CACHE_DIR": CACHE / "pocl",
    "LSAN_OPTIONS": f'suppressions="{Path(__file__).with_name("compiler-leaks.txt")}":print_suppressions=0',
}
PATIENCE = 400  # Seconds. A cold start compiles every kernel, perhaps on a busy machine.

Value = TypeVar("Value")


def wait_until(condition: Callable[[], Value | None], what: str, timeout: float = PATIENCE) -> Value:
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.005)
    return value


def environment(extra: Mapping[str, object] | None = None) -> dict[str, str]:
    """The caller's environment without its daemon settings, and with the shared caches. None in `extra` unsets."""
    inherited = {k: v for k, v in os.environ.items() if k == "RAYSPHERE_DEVICE" or not k.startswith("RAYSPHERE_")}
    settings = {**inherited, **SHARED_SETTINGS, **(extra or {})}
    return {name: str(value) for name, value in settings.items() if value is not None}


class StartError(RuntimeError):
    """The daemon ended before it was ready."""

    def __init__(self, status: int, log: str) -> None:
        super().__init__(f"the daemon ended with status {status} before it was ready:\n{log}")
        self.status, self.log = status, log


class Daemon:
    """A daemon that is ready: `with Daemon("--max-hits", 10) as daemon: daemon.api.call(...)`.

    Without `db` it has a fresh database, which goes when the daemon is closed. `wrapper` is a command that runs
    the binary in its own process, such as `prlimit` or `oclgrind`.
    """

    def __init__(
        self,
        *options: object,
        db: Path | None = None,
        env: Mapping[str, object] | None = None,
        binary: Path = BINARY,
        wrapper: Sequence[object] = (),
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="raysphere-")
        folder = Path(self._folder.name)
        self.db = db or folder / "raysphere.db"
        self._log = folder / "stderr"
        defaults = {"RAYSPHERE_LISTEN": "127.0.0.1:0", "RAYSPHERE_DB": self.db.absolute()}
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in (*wrapper, binary, "serve", *options)],
                cwd=folder,
                env=environment({**defaults, **(env or {})}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.url = wait_until(self._announced_url, "the daemon to be ready")
        except BaseException:
            self.close()
            raise
        self.port = int(self.url.rpartition(":")[2])
        self.api = Client(self.url)

    def _announced_url(self) -> str | None:
        if (status := self.process.poll()) is not None:
            raise StartError(status, self.log)
        match = re.search(r"(https?://\S+:\d+).*\n", self.log)
        return match[1] if match else None

    @property
    def log(self) -> str:
        """All that the daemon has printed."""
        return self._log.read_text(errors="replace")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Signals the daemon if it still runs, and returns its exit status."""
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def kill(self) -> int:
        return self.stop(signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._folder.cleanup()

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *exception: object) -> None:
        """A daemon that the caller has not stopped or waited for must stop cleanly."""
        try:
            if self.process.returncode is None and (status := self.stop()) != 0:
                raise AssertionError(f"the daemon ended with status {status}:\n{self.log}")
        finally:
            self.close()
