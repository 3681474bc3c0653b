"""The soak: queries of many modes from wrk while their set is replaced and patched.

It passes if no request fails, host and device memory stay flat, and the log got a row for each query.
"""

import contextlib
import sqlite3
import statistics
import time
from collections.abc import Sequence

import numpy as np

from loadtest import scenes
from loadtest.service import MEGABYTE, SET_PATH, Service, command_line
from loadtest.wrk import Wrk

SPHERES = 100_000
PATCHED = 100
CONNECTIONS = 64
KEPT_ROWS = 100_000  # Few enough that rows expire all through the soak.
WRITE_INTERVAL = 0.5  # Seconds.
ALLOWED_GROWTH, ALLOWED_BYTES = 1.02, 4 * MEGABYTE


def check_flat(what: str, readings: Sequence[float]) -> str:
    """Compares the last quarter with the second. In the first, pools and caches fill."""
    quarter = len(readings) // 4
    assert quarter, "the soak was too short to judge memory"
    early, late = statistics.median(readings[quarter : 2 * quarter]), statistics.median(readings[-quarter:])
    change = f"{what} memory went from {early / MEGABYTE:.1f} to {late / MEGABYTE:.1f} MB"
    assert late <= early * ALLOWED_GROWTH + ALLOWED_BYTES, change
    return change


def check_log(service: Service, requests: int) -> None:
    service.api.call("GET", "/v1/queries?limit=1")  # Waits for the rows that are on their way.
    metrics = service.api.metrics()
    written, dropped = metrics["raysphere_log_rows_total"], metrics["raysphere_log_rows_dropped_total"]
    assert (written, dropped) == (requests, 0), f"{requests:,} queries: {written:,.0f} logged, {dropped:,.0f} dropped"
    with contextlib.closing(sqlite3.connect(service.db)) as database:
        (kept,) = database.execute("SELECT count(*) FROM queries").fetchone()
    assert kept == min(requests, KEPT_ROWS), f"the table holds {kept:,} rows after {requests:,} queries"


def rewrite(service: Service, turn: int) -> None:
    """Replaces the set, by turns on disk and in memory, and patches it."""
    service.api.call("PUT", f"{SET_PATH}?durable={'false' if turn % 2 else 'true'}", scenes.recipe(SPHERES, turn))
    rng = np.random.default_rng(turn)
    moved = rng.uniform(0, [1, 1, 1, 0.01], (PATCHED, 4))
    service.api.binary("PATCH", SET_PATH, spheres=moved, ids=rng.choice(SPHERES, PATCHED, replace=False))


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="of load")
    options = parser.parse_args()

    with Service("--device", options.device, "--log-rows", KEPT_ROWS, binary=options.daemon) as service:
        print(f"Soaking {service.device()['name']} for {options.seconds} s", flush=True)
        rewrite(service, 0)
        host: list[float] = []
        device: list[float] = []
        deadline = time.monotonic() + options.seconds
        with Wrk(options.wrk, service, "every_mode", CONNECTIONS, options.seconds, drain=True) as wrk:
            while wrk.running() and time.monotonic() < deadline:
                time.sleep(WRITE_INTERVAL)
                host.append(service.host_bytes())
                device.append(service.api.metrics()["raysphere_device_memory_bytes"])
                rewrite(service, turn=len(host))
            requests = wrk.result().requests
        print(f"{requests:,} queries, {len(host):,} replacements and as many patches, no error")
        check_log(service, requests)
        print(f"{requests:,} log rows, none dropped")
        print(check_flat("host", host))
        print(check_flat("device", device))


if __name__ == "__main__":
    main()
