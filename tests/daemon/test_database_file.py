"""What other programs do to the database's files while the daemon runs, and what a restart finds."""

import contextlib
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from faults import DiskControls
from support.daemon import wait_until
from support.database import ask, change, garbage
from support.scenes import X_RAY

BALL = [[3, 0, 0, 1]]
DROPPED = "raysphere_log_rows_dropped_total"


@pytest.fixture
def db(tmp_path):
    return tmp_path / "sets.db"


def names(api):
    return [entry["name"] for entry in api.call("GET", "/v1/sets")["sets"]]


def refuses_to_store(api, file):
    for method, name, body in [
        ("PUT", "new", {"spheres": BALL}),
        ("PATCH", "a", {"delete": [0]}),
        ("DELETE", "a", None),
    ]:
        api.refuses(503, f"{file} was removed or replaced", method, f"/v1/sets/{name}", body)
    api.refuses(503, "removed or replaced", "GET", "/readyz")
    assert api.query("a", "rays", [X_RAY])[0]["count"] == 1


def test_writes_are_refused_while_a_file_is_away_and_go_on_when_it_is_back(start_daemon, db):
    daemon = start_daemon(db=db)
    daemon.api.put("a", BALL)
    for suffix in ("", "-wal", "-shm"):
        file = Path(f"{db}{suffix}")
        away = file.rename(db.with_name("away"))
        refuses_to_store(daemon.api, file.name)
        daemon.api.call("PUT", "/v1/sets/fleeting?durable=false", {"spheres": BALL})
        away.rename(file)
        daemon.api.call("GET", "/readyz")
        daemon.api.put(f"b{suffix}", BALL)
    daemon.kill()
    assert names(start_daemon(db=db).api) == ["a", "b", "b-shm", "b-wal"]


@pytest.mark.parametrize(
    ("replace", "mode"), [(shutil.move, "WAL"), (shutil.copyfile, "DELETE"), (shutil.copyfile, "WAL")]
)
def test_a_backup_put_in_the_files_place_is_noticed_and_left_intact(start_daemon, db, replace, mode):
    backup, old = db.with_name("backup.db"), db.with_name("old.db")
    daemon = start_daemon(db=db)
    daemon.api.put("a", BALL)
    change(db, f"VACUUM INTO '{backup}'")
    change(backup, f"PRAGMA journal_mode = {mode}")
    daemon.api.put("later", BALL * 5000)
    # The daemon must not be writing to the file while `cp` does.
    wait_until(lambda: np.array(BALL * 100, float).tobytes() in db.read_bytes(), "a checkpoint")
    daemon.api.refuses(412, "", "DELETE", "/v1/sets/a", headers={"If-Match": '"999"'})  # It waits for its end.
    old.hardlink_to(db)
    contents = backup.read_bytes()
    replace(backup, db)
    refuses_to_store(daemon.api, db.name)
    assert daemon.stop() == 0

    assert db.read_bytes() == contents
    assert names(start_daemon(db=db).api) == ["a"]
    assert ask(old, "SELECT count(*) FROM sets") == (2 if replace is shutil.move else 1)


def test_other_programs_may_write_vacuum_and_checkpoint(start_daemon, db):
    api = start_daemon(db=db).api
    for _ in range(2):
        api.put("a", BALL * 5000)
        api.put("a", BALL)
        wait_until(lambda: garbage(db) == 0, "the sweep")
        change(db, "DELETE FROM queries; VACUUM; PRAGMA wal_checkpoint(FULL)")
        api.call("GET", "/readyz")
    api.put("b", BALL)


@contextlib.contextmanager
def locked(db):
    with contextlib.closing(sqlite3.connect(db, isolation_level=None, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


def test_another_programs_lock_drops_no_log_row_and_holds_up_only_what_needs_the_file(start_daemon, db):
    api = start_daemon(db=db).api
    api.put("a", BALL)

    def waiting():
        return api.metrics()["raysphere_queue_depth"]

    def is_overtaken(*request):
        refusal = pool.submit(api.refuses, 503, "another program has locked", *request)
        wait_until(lambda: refusal.done() or waiting(), "the write to arrive")
        api.call("PUT", "/v1/sets/fleeting?durable=false", {"spheres": BALL})
        overtaken = waiting()
        assert refusal.result()["code"] == "busy"
        return overtaken

    with ThreadPoolExecutor() as pool, locked(db):
        ids = [api.call("POST", "/v1/sets/a/rays", {"rays": [X_RAY]})["query_id"] for _ in range(20)]
        assert any(is_overtaken("PUT", "/v1/sets/b", {"spheres": BALL}) for _ in range(3))
        api.refuses(503, "rows of the log wait", "GET", "/v1/queries")
        late = pool.submit(api.call, "DELETE", "/v1/sets/a")
        wait_until(waiting, "the write to arrive")
    late.result()
    assert [row["id"] for row in api.call("GET", "/v1/queries")["queries"]] == ids[::-1]
    assert api.metrics()[DROPPED] == 0
    assert names(api) == ["fleeting"]


def test_no_commit_can_overlap_a_checkpoint(start_daemon, db, tmp_path):
    """Before SQLite 3.51.3, one that does may be lost."""
    start_daemon(db=db).stop()
    disk = DiskControls.create(tmp_path)
    api = start_daemon(db=db, env=disk.env).api
    api.put("a", BALL * 5000)
    wait_until(lambda: disk.guarded_copies + disk.unguarded_copies > 10, "a checkpoint")
    assert disk.unguarded_copies == 0


def generate(api, name, count):
    return api.send("PUT", f"/v1/sets/{name}", {"generate": {"count": count, "radius": [0, 0.001]}}).status


def fill_up(api, write):
    """Writes until the device is full."""
    for i in range(1000):
        if (status := write(i)) == 507:
            assert i > 0
            return
        assert status < 300
    pytest.fail("the device never filled up")


def test_sets_that_fitted_fit_after_a_restart(start_daemon, db):
    """The large set was built while the device was empty, and small sets and channels have filled it since."""
    options, channel = ("--max-device-memory", "12M"), np.ones(2000).tolist()
    daemon = start_daemon(*options, db=db)
    api = daemon.api
    assert generate(api, "main", 30_000) == 201
    api.call("PATCH", "/v1/sets/main", {"delete": [5]})
    fill_up(api, lambda i: generate(api, f"halo{i}", 2000))
    for name in ("halo0", "halo1"):
        api.call("DELETE", f"/v1/sets/{name}")
    api.call("PATCH", "/v1/sets/main", {"layers": [2] * 29_999})  # Its version is now the newest, but not its tree.
    small = [name for name in names(api) if name != "main"]
    fill_up(
        api, lambda i: api.send("PATCH", f"/v1/sets/{small[i % len(small)]}", {"channels": {f"c{i}": channel}}).status
    )
    before = api.call("GET", "/v1/sets")
    daemon.stop()
    assert start_daemon(*options, db=db).api.call("GET", "/v1/sets") == before


def test_a_set_left_on_disk_does_not_take_the_room_of_those_that_were_served(start_daemon, db):
    options = ("--max-device-memory", "12M")
    with start_daemon(db=db) as roomy:
        for name in ("first", "second"):
            generate(roomy.api, name, 70_000)
        roomy.api.call("PATCH", "/v1/sets/second", {"ids": [0], "channels": {"mass": [1]}})

    with start_daemon(*options, db=db) as tight:
        second = tight.api.call("GET", "/v1/sets/second")
        assert (second["resident"], second["channels"]) == (False, ["mass"])
        tight.api.call("DELETE", "/v1/sets/first")
        fill_up(tight.api, lambda i: generate(tight.api, f"halo{i}", 10_000))
        before = tight.api.call("GET", "/v1/sets")
    with start_daemon(*options, db=db) as again:
        assert again.api.call("GET", "/v1/sets") == before
    assert start_daemon(db=db).api.call("GET", "/v1/sets/second")["resident"]
