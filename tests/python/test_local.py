"""What only `raysphere.local` does. The other tests of the client run on it too."""

import gc
import io
import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import raysphere
from support.daemon import ROOT, environment, wait_until

# Hours of work on any device, with a reply of one number.
ENDLESS = {"points": raysphere.Grid.box(0, 1, 2000), "mode": "count", "group": 2000**3, "method": "flat"}


def start_endless(client):
    client.generate("endless", 1_000_000, 0.001, durable=False)
    return lambda: client.points("endless", **ENDLESS)


def is_working(client):
    return "raysphere_queue_depth 0" not in client.metrics()


def run_script(script, **variables):
    settings = {"PYTHONPATH": ROOT / "client/python/src"}
    command = [sys.executable, "-c", f"import raysphere\n{script}"]
    return subprocess.run(command, env=environment(settings | variables), capture_output=True, text=True)


def test_arrays_are_read_and_returned_in_place_and_outlast_the_engine(library):
    origins, directions = np.zeros((100_000, 3)), np.tile([1.0, 0, 0], (100_000, 1))
    with raysphere.local() as client:
        client.put("row", [[3, 0, 0, 1], [6, 0, 0, 1]])
        tracemalloc.start()
        hits = client.rays("row", origins, directions)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        exits = hits.exit[1::2]
    assert peak < hits.offsets.nbytes / 4, "no array was copied"
    with pytest.raises(raysphere.TransportError, match="closed"):
        client.sets()
    del hits, client
    gc.collect()
    exits += 1
    assert set(exits) == {8}


def test_results_that_are_kept_count_against_no_limit(library):
    with raysphere.local(max_hits=1000, retries=0) as client:
        client.put("one", [[0, 0, 0, 1]])
        kept = [client.points("one", np.full((900, 3), turn / 100)) for turn in range(20)]
    np.testing.assert_allclose([hits.distance[-1] for hits in kept], np.arange(20) / 100 * 3**0.5)


def test_engines_keep_to_themselves_and_leave_no_file(local, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with raysphere.local(name="mine", batch_size=1) as other:
        other.put("only-here", [])
        other.points("only-here", np.zeros((2, 3)))
        assert [row["client"] for row in other.queries()] == ["mine", "mine"]
        assert "only-here" not in [info["name"] for info in local.sets()]
    assert not list(tmp_path.iterdir())


def test_a_daemon_serves_the_file_of_a_script_that_never_closed_it(library, start_daemon, tmp_path):
    script = f"""
client = raysphere.local({str(tmp_path / "own.db")!r})
client.put("gas", [[0, 0, 0, 1]], channels={{"mass": [3]}})
kept = client.points("gas", raysphere.Grid.box(0, 1, 20), mode="count")
"""
    assert run_script(script).returncode == 0
    client = raysphere.Client(start_daemon(db=tmp_path / "own.db").url)
    assert client.spheres("gas").channels["mass"].tolist() == [3]
    assert [row["query_count"] for row in client.queries()] == [8000]


def test_ctrl_c_stops_a_query_which_holds_no_lock_and_shows_progress(local, monkeypatch):
    def interrupt_once_shown():
        wait_until(lambda: "%" in stderr.getvalue() and is_working(local), "a progress bar")
        os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr("sys.stderr", stderr := io.StringIO())
    stderr.isatty = lambda: True
    endless, previous = start_endless(local), signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_once_shown).start()
    with pytest.raises(KeyboardInterrupt):
        endless()
    signal.signal(signal.SIGINT, previous)
    assert [row["status"] for row in local.queries("endless")] == [499]
    local.delete("endless")


def test_the_programs_signal_handlers_stay_its_own(library):
    script = """
import os, signal
def signal_and_wait(number):
    os.kill(os.getpid(), number)
    while number not in heard:
        pass
heard = []
signal.alarm(300)
for number in (signal.SIGUSR1, signal.SIGINT):
    signal.signal(number, lambda number, _: heard.append(number))
def caught():
    return next(line for line in open("/proc/self/status") if line.startswith("SigCgt")).split()[1][-7:]
before = caught()
client = raysphere.local()
client.put("one", [[0, 0, 0, 1]])
assert caught() == before
signal.signal(signal.SIGTERM, lambda number, _: heard.append(number))
for number in (signal.SIGUSR1, signal.SIGINT, signal.SIGTERM):
    signal_and_wait(number)
"""
    done = run_script(script)
    assert done.returncode == 0, done.stderr


def test_an_interrupted_program_waits_for_the_engine_that_is_opening(library, tmp_path):
    """That may be compiling, and exit() would destroy the compiler under it. Here a lock holds it up instead."""
    db = tmp_path / "sets.db"
    raysphere.local(db).close()
    script = f"""
import atexit, signal, sqlite3, threading
lock = sqlite3.connect({str(db)!r}, check_same_thread=False)
lock.execute("BEGIN IMMEDIATE")
atexit.register(lambda: print([thread.name for thread in threading.enumerate()]))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    raysphere.local({str(db)!r})
except KeyboardInterrupt:
    lock.close()
"""
    done = run_script(script)
    assert (done.returncode, done.stdout) == (0, "['MainThread']\n"), done.stderr


def test_close_ends_another_threads_query(library):
    with ThreadPoolExecutor() as threads, raysphere.local() as client:
        running = threads.submit(start_endless(client))
        wait_until(lambda: is_working(client), "the query")
    assert running.exception().status == 503


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_told_what_to_do(local):
    def use_and_close():
        for use in (local.sets, raysphere.local):
            with pytest.raises(raysphere.Error, match=r"forked.*spawn"):
                use()
        local.close()

    (child := multiprocessing.get_context("fork").Process(target=use_and_close)).start()
    child.join()
    assert child.exitcode == 0
    assert local.ready()
    with pytest.raises(TypeError, match="each worker"):
        pickle.dumps(local)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"device": 99}, "no OpenCL device 99"), ({"max_hitz": 1}, "max-hitz"), ({"db": "/dev/null/x.db"}, "x.db")],
)
def test_what_cannot_open_says_why(library, arguments, message):
    with pytest.raises(raysphere.ApiError, match=message):
        raysphere.local(**arguments)


def test_neither_a_device_nor_sqlites_word_for_memory_becomes_a_file(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for device in ("gpu", "CPU", "auto", "cuda:0", "1", 0):
        with pytest.raises(ValueError, match="device="):
            raysphere.local(device)
    with raysphere.local(":memory:") as client:
        client.put("fleeting", [])
    assert not list(tmp_path.iterdir())


def test_without_a_driver_it_says_what_to_install(library, tmp_path):
    said = run_script("raysphere.local()", OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES=None).stderr
    assert "pocl-opencl-icd" in said
    assert "conda-forge" in said


def test_it_says_what_it_compiles_and_when_it_falls_back(local, tmp_path):
    script = """
import sys
client = raysphere.local()
print("opened", file=sys.stderr)
client.put("one", [[0, 0, 0, 1]])
client.points("one", [0, 0, 0], mode="count")
"""
    said = run_script(script, RAYSPHERE_KERNEL_CACHE=tmp_path, RAYSPHERE_DEVICE=None).stderr
    waited_for = re.findall(r"compiling the kernels for (.*) \(only once\)", said.partition("opened")[2])
    assert waited_for == ["building sets", "queries", "counts of points"]
    assert said.count("compiling") == len(waited_for)
    assert ("CPU" in said) == all(device["type"] != "gpu" for device in local.devices())
