"""kill -9 at random moments during writes. KILLS says how many; `make test-crash` makes 200."""

import http.client
import os
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from faults import DiskControls
from support.client import SAFETENSORS, pack
from support.daemon import Daemon, wait_until
from support.database import ask, garbage
from support.set_model import as_bytes, random_columns, random_patch

KILLS = int(os.environ.get("KILLS", "25"))
CUT_OFF = (OSError, http.client.HTTPException)


def replay(writes, id_range):
    """What support.set_model would give, from arrays indexed by id: its dictionary is too slow for large sets."""
    present, arrival, written = np.zeros(id_range, bool), np.zeros(id_range), 0
    columns = {"spheres": np.ones((id_range, 4)), "layers": np.ones(id_range), "weights": np.ones(id_range)}
    for tensors in writes:
        ids, deleted = tensors.get("ids", np.arange(len(tensors["spheres"]))), tensors.get("delete", [])
        arrival[ids] = np.where(present[ids], arrival[ids], written + np.arange(len(ids)))
        written += len(ids)
        present[ids], present[deleted] = True, False
        for name, column in columns.items():
            column[ids], column[deleted] = tensors.get(name, column[ids]), 1
    ids = np.flatnonzero(present)[np.argsort(arrival[present])]
    return as_bytes({"ids": ids} | {name: column[ids] for name, column in columns.items()})


class Writer:
    """Writes to one set until it is cut off, and knows what the set may hold afterwards."""

    def __init__(self, name, size, rng):
        self.path, self.size, self.rng = f"/v1/sets/{name}", size, rng
        self.puts = [random_columns(rng, size - i) for i in range(3)]
        self.history = []  # The last acknowledged PUT and the patches since. Empty: there is no set.
        self.in_flight = []  # The history if the write that got no reply was stored.
        self.version = self.acknowledged = 0

    def next_write(self):
        """A method, its body, and the history that it leads to."""
        method = self.rng.choice(["PUT", "PATCH", "DELETE"], p=[0.4, 0.5, 0.1]) if self.history else "PUT"
        if method == "DELETE":
            return method, None, []
        if method == "PUT":
            self.puts.append(self.puts.pop(0))
            return method, pack(**self.puts[0]), [self.puts[0]]
        patch = random_patch(self.rng, 2 * self.size, self.size // 3)
        return method, pack(**patch), [*self.history, patch]

    def write_until_cut_off(self, api):
        while True:
            method, body, self.in_flight = self.next_write()
            try:
                reply = api.call(method, self.path, body, {"Content-Type": SAFETENSORS} if body else None)
            except CUT_OFF:
                return
            if self.in_flight:
                assert reply["version"] > self.version
                self.version = reply["version"]
            self.history = self.in_flight
            self.acknowledged += 1

    def check(self, api):
        """The set is what was last acknowledged, or what the write in flight made of that. Says which."""
        reply = api.send("GET", f"{self.path}/spheres", headers={"Accept": SAFETENSORS})
        assert reply.status in (200, 404), reply.body
        tensors = reply.decode() if reply.status == 200 else None
        version = int(tensors["__metadata__"]["version"]) if tensors else None
        landed = version != (self.version if self.history else None)
        if landed:
            assert version is None or version > self.version, "an acknowledged write is lost"
            self.history, self.version = self.in_flight, version or self.version
        expected = replay(self.history, 2 * self.size) if self.history else None
        whole = (tensors and as_bytes(tensors)) == expected
        assert whole, f"{self.path} at version {version} is not what was written"
        return "in flight and stored" if landed else "in flight and not stored"


def query_until_cut_off(api, ids):
    try:
        while True:
            ids.append(api.call("POST", "/v1/sets/still/points", {"points": []})["query_id"])
            time.sleep(0.005)
    except CUT_OFF:
        return


@pytest.mark.timeout(600 + 20 * KILLS)
def test_kills_lose_no_acknowledged_write_and_leave_no_half_written_set(tmp_path, rng):
    db, disk = tmp_path / "crash.db", DiskControls.create(tmp_path)
    # The large set takes three transactions to write.
    writers = [Writer("small", 300, rng.spawn(1)[0]), Writer("large", 140_000, rng.spawn(1)[0])]
    query_ids, outcomes = [], Counter()
    with Daemon(db=db) as daemon:
        daemon.api.put("still", [[0, 0, 0, 1]])

    for kill in range(KILLS):
        with Daemon(db=db, env=disk.env) as daemon, ThreadPoolExecutor() as pool:
            outcomes.update(writer.check(daemon.api) for writer in writers if kill)
            tasks = [pool.submit(writer.write_until_cut_off, daemon.api) for writer in writers]
            tasks.append(pool.submit(query_until_cut_off, daemon.api, query_ids))
            try:
                if kill % 2:  # By the clock alone, few kills would fall inside a transaction or a checkpoint.
                    disk.kill_countdown = rng.integers(1, 2500)
                    assert daemon.process.wait(60) == -signal.SIGKILL, daemon.log
                else:
                    time.sleep(rng.uniform(0, 0.7))
                    assert daemon.process.poll() is None, daemon.log
            finally:
                daemon.kill()
                for task in tasks:
                    task.result()

    with Daemon(db=db) as daemon:
        outcomes.update(writer.check(daemon.api) for writer in writers)
        wait_until(lambda: garbage(db) == 0, "the sweep")
    assert query_ids == sorted(set(query_ids))
    assert ask(db, "PRAGMA integrity_check") == "ok"
    assert all(writer.acknowledged for writer in writers)
    print(f"\n{KILLS} kills; writes: {sum(writer.acknowledged for writer in writers)} acknowledged, {dict(outcomes)}")
