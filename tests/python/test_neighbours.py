"""What the rest of a process may do with the database that `raysphere.local` has open in it.

APSW links a SQLite of its own, as many Pythons do, and `sqlite3` shares the engine's if Python is the system's.
"""

import contextlib
import errno
import fcntl
import os
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import apsw
import pytest

import raysphere
from support.database import shell

BALL = [[0, 0, 0, 1]]
IN_USE_BYTE = 128  # Of the WAL's index. A connection that can lock it takes itself for the first, and empties the file.


@pytest.fixture
def db(library, tmp_path):
    (tmp_path / "run").mkdir()
    return tmp_path / "run" / "sets.db"


@pytest.fixture(params=[sqlite3.connect, apsw.Connection], ids=["sqlite3", "apsw"])
def connect(request, db):
    return lambda: contextlib.closing(request.param(str(db)))


def count_sets(connection):
    return connection.execute("SELECT count(*) FROM sets").fetchall()[0][0]


def open_files(db):
    return [link for link in Path("/proc/self/fd").iterdir() if str(db) in os.path.realpath(link)]


def test_the_engines_locks_hold_within_the_process_and_outlast_a_copy_of_the_folder(db):
    with raysphere.local(db):
        shutil.copytree(db.parent, db.parent.with_name("copy"))
        with Path(f"{db}-shm").open("r+b") as index, pytest.raises(OSError, match=os.strerror(errno.EAGAIN)):
            fcntl.lockf(index, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, IN_USE_BYTE)
    assert list(db.parent.iterdir()) == [db]
    assert not open_files(db)


def test_no_set_is_lost_while_readers_come_and_go(db, connect, rng):
    def read_until_done():
        counts = []
        while not done.is_set():
            with connect() as reader:
                counts.append(count_sets(reader))
        return counts

    done, spheres = threading.Event(), rng.random((2000, 4))
    with ThreadPoolExecutor() as threads, raysphere.local(db) as client:
        reading = threads.submit(read_until_done)
        try:
            for number in range(40):
                client.put(f"s{number}", spheres)
        finally:
            done.set()
        counts = reading.result()
    assert counts == sorted(counts)
    assert shell(db, "PRAGMA integrity_check; SELECT count(*) FROM sets").split() == ["ok", "40"]


def test_a_reader_keeps_its_snapshot_and_its_locks_while_engines_open_and_close(db, connect):
    with raysphere.local(db) as client:
        client.put("first", BALL)
    with connect() as reader:
        reader.execute("BEGIN")
        assert count_sets(reader) == 1
        for name in ("second", "third"):
            with raysphere.local(db) as client:
                client.put(name, BALL)
                with pytest.raises(raysphere.ApiError, match="another raysphere"):
                    raysphere.local(db)
            assert Path(f"{db}-wal").exists()
        assert count_sets(reader) == 1
        reader.execute("COMMIT")
        assert count_sets(reader) == 3
    with raysphere.local(db) as client:
        assert len(client.sets()) == 3
    assert not open_files(db)
