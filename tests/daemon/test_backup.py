"""Backup and restore of a running daemon, by the commands of docs/storage.md."""

import itertools
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.daemon import ROOT, StartError, wait_until
from support.database import ask, change, garbage
from support.set_model import differing, random_columns, served_bytes


def run_documented(heading, folder, replacements=None):
    """Runs the first shell block under a heading."""
    page = (ROOT / "docs/storage.md").read_text()
    script = re.search(rf"^#+ {heading}\n.*?^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]
    for old, new in (replacements or {}).items():
        script = script.replace(old, new)
    subprocess.run(["bash", "-e", "-o", "pipefail", "-c", script], cwd=folder, check=True)


def test_backups_under_load_hold_whole_sets(start_daemon, tmp_path, rng):
    live = start_daemon(db=tmp_path / "raysphere.db")
    spheres = random_columns(rng, 140_000)["spheres"]
    weight_of, query_ids, done = {}, [], threading.Event()

    def keep_writing():
        for weight in itertools.takewhile(lambda _: not done.is_set(), itertools.count(2.0)):
            reply = live.api.binary("PUT", "/v1/sets/bed", spheres=spheres, weights=np.full(len(spheres), weight))
            weight_of[reply["version"]] = weight

    def keep_querying():
        wait_until(lambda: weight_of or done.is_set(), "the set")
        while not done.is_set():
            query_ids.append(live.api.call("GET", "/v1/sets/bed/points?point=0,0,0")["query_id"])

    backups = []
    with ThreadPoolExecutor() as pool:
        tasks = [pool.submit(keep_writing), pool.submit(keep_querying)]
        try:
            for i in range(3):
                wait_until(lambda i=i: (len(weight_of) > i and query_ids) or tasks[0].done(), "a further write")
                logged = live.api.call("GET", f"/v1/queries/{query_ids[-1]}")
                version = max(weight_of)
                run_documented("Back up", tmp_path)
                backups.append(((tmp_path / "backup.db").rename(tmp_path / f"backup-{i}.db"), version, logged))
        finally:
            done.set()
        for task in tasks:
            task.result()

    for backup, least_version, logged in backups:
        assert ask(backup, "PRAGMA integrity_check") == "ok"
        with start_daemon(db=backup) as restored:
            served = restored.api.binary("GET", "/v1/sets/bed/spheres")
            version = int(served["__metadata__"]["version"])
            assert version >= least_version
            assert np.array_equal(served["spheres"], spheres)
            assert set(served["weights"]) == {weight_of[version]}
            assert restored.api.call("GET", f"/v1/queries/{logged['id']}") == logged
            wait_until(lambda backup=backup: garbage(backup) == 0, "the sweep")


def test_restoring_the_file_after_a_crash(start_daemon, tmp_path, rng):
    db = tmp_path / "raysphere.db"
    daemon = start_daemon(db=db)
    daemon.api.binary("PUT", "/v1/sets/bed", **random_columns(rng, 1000))
    expected = served_bytes(daemon.api, "bed")
    run_documented("Back up", tmp_path)
    later_version = daemon.api.put("bed", [])["version"]
    daemon.kill()

    run_documented("Restore the whole file", tmp_path)
    api = start_daemon(db=db).api
    assert not differing(served_bytes(api, "bed"), expected)
    assert api.put("bed", [])["version"] > later_version


def test_restoring_one_set_into_a_running_daemon(start_daemon, tmp_path, rng):
    live = start_daemon(db=tmp_path / "raysphere.db")
    live.api.binary("PUT", "/v1/sets/bed", **random_columns(rng, 1000, 3 * rng.permutation(1000)))
    expected = served_bytes(live.api, "bed")
    run_documented("Back up", tmp_path)
    live.api.call("DELETE", "/v1/sets/bed")

    spare = start_daemon(db=tmp_path / "backup.db")
    addresses = {"http://127.0.0.1:8470/": f"{live.url}/", "http://127.0.0.1:8471/": f"{spare.url}/"}
    run_documented("Restore one set while running", tmp_path, addresses)
    assert not differing(served_bytes(live.api, "bed"), expected)


def test_dropping_a_damaged_set_keeps_the_others(start_daemon, tmp_path):
    db = tmp_path / "raysphere.db"
    with start_daemon(db=db) as first:
        version = first.api.put("bed", [[0, 0, 0, 1]])["version"]
        first.api.put("sound", [[0, 0, 0, 1]])
    change(db, f"DELETE FROM pieces WHERE version = {version}")
    with pytest.raises(StartError, match="bed is damaged"):
        start_daemon(db=db)

    run_documented("Drop a damaged set", tmp_path)
    assert [entry["name"] for entry in start_daemon(db=db).api.call("GET", "/v1/sets")["sets"]] == ["sound"]
