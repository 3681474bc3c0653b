"""Workers and daemons that die, and what is left afterwards."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import distributed
import numpy as np
import psutil
import pytest

import raysphere
from raysphere.dask import Cluster, ShardError
from raysphere.dask._scheduler import forbid_stealing
from support import daemon as launcher
from support.daemon import BINARY
from support.scenes import cloud

wait_until = partial(launcher.wait_until, timeout=90)


def daemons(dask_client):
    """Each worker's daemon, as a process."""
    dask_client.wait_for_workers(3)
    workers = map(psutil.Process, sorted(dask_client.run(os.getpid).values()))
    return [child for worker in workers for child in worker.children() if child.name() == BINARY.name]


def address_of(dask_client, daemon):
    return next(address for address, pid in dask_client.run(os.getpid).items() if pid == daemon.ppid())


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def plugin_of(worker):
    (plugin,) = (plugin for name, plugin in worker.plugins.items() if name.startswith("raysphere"))
    return plugin


def resident_counts(dask_client):
    def counts(dask_worker):
        return [info["count"] for info in plugin_of(dask_worker)._daemon.client.sets()]

    return sorted(dask_client.run(counts).values())


def kill_mid_query(dask_client, query, victim):
    """Freezes a daemon, and once a task waits for it kills the process that `victim` chooses."""
    frozen = daemons(dask_client)[0]
    address = address_of(dask_client, frozen)
    frozen.suspend()
    with ThreadPoolExecutor(1) as pool:
        try:
            running = pool.submit(query)
            wait_until(
                lambda: any("raysphere-ask" in key for key in dask_client.call_stack().get(address, ())), "a task"
            )
            victim(frozen).send_signal(signal.SIGKILL)
            wait_until(lambda: has_ended(frozen), "the daemon to end")
        finally:
            if not has_ended(frozen):
                frozen.resume()
        return running.result()


@pytest.fixture
def source(tmp_path, rng):
    """A Dask array that reads its chunks from files whenever it is computed."""
    for index in range(4):
        np.save(tmp_path / f"{index}.npy", cloud(rng, 750))
    return da.concatenate(
        [da.from_delayed(dask.delayed(np.load)(path), (750, 4), float) for path in sorted(tmp_path.glob("*.npy"))]
    )


@pytest.fixture
def trace(cluster, dask_client, rng):
    """Traces the same rays through the set `cloud` of a client. Each test starts with three workers."""
    dask_client.wait_for_workers(3)
    origins, directions = rng.uniform(size=(3000, 3)), rng.normal(size=(3000, 3))
    return lambda client=cluster: client.rays("cloud", origins, directions)


@pytest.mark.parametrize(
    ("victim", "replicate"),
    [(lambda daemon: daemon, False), (psutil.Process.parent, False), (psutil.Process.parent, True)],
    ids=["daemon", "worker", "worker-of-a-replica"],
)
def test_a_death_mid_query_changes_no_answer(cluster, dask_client, single, source, trace, victim, replicate):
    cluster.put("cloud", source, replicate=replicate)
    single.put("cloud", source.compute(), durable=False)
    got, want = kill_mid_query(dask_client, trace, victim), trace(single)
    np.testing.assert_equal((got.offsets, got.fields), (want.offsets, want.fields))


def shrink(path):
    np.save(path, np.load(path) * [1, 1, 1, 0.5])


@pytest.mark.parametrize(("spoil", "cause"), [(Path.unlink, "No such file"), (shrink, "other spheres")])
def test_a_shard_that_cannot_be_rebuilt_is_named(cluster, dask_client, source, trace, tmp_path, spoil, cause):
    cluster.put("cloud", source)
    spoil(tmp_path / "2.npy")
    lost = cluster._sets["cloud"].homes.index(address_of(dask_client, daemons(dask_client)[0]))
    with pytest.raises(ShardError, match=rf"shard [\d, ]*{lost}[\d, ]* of cloud failed: .*{cause}") as caught:
        kill_mid_query(dask_client, trace, psutil.Process.parent)
    # When a chunk cannot be read, Dask may fail the other shards that were made from it too.
    assert (lost in caught.value.shards) if spoil is Path.unlink else (caught.value.shards == [lost])
    cluster.delete("cloud")
    dask_client.wait_for_workers(3)
    wait_until(lambda: resident_counts(dask_client) == [[]] * 3, "the shards to go while the error is held")


def test_a_shard_that_never_answers_is_named_and_stays_put(cluster, dask_client, source, trace, monkeypatch):
    cluster.put("cloud", source)
    monkeypatch.setattr(cluster, "_timeout", 3)  # Long enough for idle workers to look for work.
    frozen = daemons(dask_client)[0]
    frozen.suspend()
    try:
        with pytest.raises(ShardError, match=r"shard \d.* of cloud failed: TimeoutError"):
            trace()
    finally:
        frozen.resume()
    assert [len(counts) for counts in resident_counts(dask_client)] == [1, 1, 1]


def test_a_shard_deleted_on_its_way_to_a_daemon_does_not_stay_there(cluster, dask_client, source, trace, monkeypatch):
    def lose_daemon_and_hold_the_next(dask_worker):
        plugin = plugin_of(dask_worker)
        plugin._lock.acquire()
        plugin._daemon.stop()

    def holds_a_shard(dask_worker):
        return any(key in dask_worker.data for key in keys)

    cluster.put("cloud", source)
    keys = [shard.key for shard in cluster._sets["cloud"].shards]
    monkeypatch.setattr(cluster, "_timeout", 1)
    dask_client.run(lose_daemon_and_hold_the_next)
    try:
        with pytest.raises(ShardError):
            trace()
        cluster.delete("cloud")
        wait_until(lambda: not any(dask_client.run(holds_a_shard).values()), "the release")
    finally:
        dask_client.run(lambda dask_worker: plugin_of(dask_worker)._lock.release())
    wait_until(lambda: not any(dask_client.run(lambda dask_worker: dask_worker.state.executing_count).values()), "idle")
    wait_until(lambda: resident_counts(dask_client) == [[]] * 3, "the shards to go")


def test_shards_are_even_and_leave_the_daemons_with_their_set(cluster, dask_client, source):
    dask_client.wait_for_workers(3)
    cluster.put("cloud", source, replicate=True)
    wait_until(lambda: resident_counts(dask_client) == [[3000]] * 3, "a copy on each worker")
    cluster.put("cloud", source)
    wait_until(lambda: all(len(counts) == 1 for counts in resident_counts(dask_client)), "the copies to go")
    assert resident_counts(dask_client) == [[pytest.approx(1000, abs=2)]] * 3
    cluster.delete("cloud")
    wait_until(lambda: resident_counts(dask_client) == [[]] * 3, "the shards to go")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"command": "/absent/raysphere"}, "No such file"), ({"device": lambda worker: 90 + worker.name}, r"9\d")],
)
def test_daemons_say_why_they_do_not_start(cluster, dask_client, settings, cause):
    running = daemons(dask_client)
    with pytest.raises(raysphere.Error, match=f"did not start: .*{cause}"):
        Cluster(dask_client, **{"command": str(BINARY), **settings})
    assert daemons(dask_client) == running


def test_a_second_cluster_shares_the_daemons_but_not_the_sets(cluster, dask_client):
    running = daemons(dask_client)
    cluster.put("one", [[3, 0, 0, 1]])
    with Cluster(dask_client, command=str(BINARY)) as second:
        second.put("one", [[7, 0, 0, 1]])
        assert [each.rays("one", [0, 0, 0], [1, 0, 0]).distance[0] for each in (cluster, second)] == [2, 6]
    second.close()
    assert cluster.rays("one", [0, 0, 0], [1, 0, 0]).distance[0] == 2
    assert daemons(dask_client) == running
    cluster.delete("one")


def test_daemons_stop_with_the_last_cluster_whose_client_lives(cluster, dask_client):
    """Workers find the daemon by themselves here, so these are not the daemons of `cluster`."""
    before = set(daemons(dask_client))
    with distributed.Client(dask_client.scheduler.address, set_as_default=False) as leaving:
        Cluster(leaving)
        last = Cluster(dask_client)
    wait_until(
        lambda: dask_client.run_on_scheduler(
            lambda dask_scheduler, id: id not in dask_scheduler.clients, id=leaving.id
        ),
        "the client to go",
    )
    assert len(set(daemons(dask_client)) - before) == 3
    last.close()
    assert set(daemons(dask_client)) == before


def test_a_scheduler_that_cannot_spare_tasks_from_stealing_is_refused(monkeypatch):
    monkeypatch.delattr("distributed.stealing.fast_tasks")
    with pytest.raises(raysphere.Error, match="work-stealing set to false"):
        forbid_stealing(["task"])
    with dask.config.set({"distributed.scheduler.work-stealing": False}):
        forbid_stealing(["task"])


def test_a_fallback_to_the_cpu_is_reported_to_the_user(cluster, dask_client, single, caplog):
    has_gpu = any(device["type"] == "gpu" and device["usable"] for device in single.devices())
    falls_back = not has_gpu and os.environ.get("RAYSPHERE_DEVICE", "auto") == "auto"
    with Cluster(dask_client, command=str(BINARY)):
        assert ("run on the CPU" in caplog.text and "(on 3 of 3 workers)" in caplog.text) == falls_back
