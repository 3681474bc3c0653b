"""A daemon as a child process, private to the worker that starts it."""

import ctypes
import logging
import os
import re
import secrets
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

from raysphere._client import Client
from raysphere._errors import Error

_log = logging.getLogger("raysphere.dask")
_PR_SET_PDEATHSIG = 1
_STOP_TIMEOUT = 10  # Seconds.


class Daemon:
    """Is ready once made. It listens on loopback behind a key of its own, and keeps its database under `folder`."""

    def __init__(self, command: Sequence[str], folder: str) -> None:
        self.fallback: str | None = None  # What it said, if it took the CPU for want of a GPU.
        key = secrets.token_hex(16)
        url: Future[str] = Future()
        threading.Thread(target=self._run, args=(command, folder, key, url), name="raysphere", daemon=True).start()
        self.client = Client(url.result(), api_key=key, progress=False)

    def _run(self, command: Sequence[str], folder: str, key: str, url: Future[str]) -> None:
        """Starts the process and relays what it prints.

        Linux kills the process when this thread ends, so a worker that is killed leaves nothing on its GPU.
        """
        said = []
        try:
            prctl = ctypes.CDLL(None).prctl
            with (
                tempfile.TemporaryDirectory(prefix="raysphere-", dir=folder) as home,
                subprocess.Popen(
                    [*command, "--listen", "127.0.0.1:0", "--db", f"{home}/raysphere.db"],
                    env={**os.environ, "RAYSPHERE_API_KEY": key},
                    stderr=subprocess.PIPE,
                    errors="replace",
                    preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
                ) as self._process,
            ):
                for line in self._process.stderr or ():
                    _log.info("%s", line.rstrip())
                    if not url.done():
                        said.append(line.strip())
                        if "run on the CPU" in line:
                            self.fallback = line.strip()
                        if match := re.search(r"http://127\.0\.0\.1:\d+", line):
                            url.set_result(match[0])
        except OSError as error:
            said.append(str(error))
        finally:
            if not url.done():
                url.set_exception(Error(f"{command[0]} did not start: {' '.join(said)}"))

    def has_ended(self, within: float = 0) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(within)
        return self._process.returncode is not None

    def stop(self) -> None:
        self.client.close()
        self._process.terminate()
        if not self.has_ended(_STOP_TIMEOUT):
            self._process.kill()
