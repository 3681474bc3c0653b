"""Bringing a file of format 1 to the present one."""

import itertools
import json
import shutil
import signal
import subprocess

import pytest

from faults import DiskControls
from support.daemon import BINARY, ROOT, environment, wait_until
from support.database import ask, change, garbage, includes, shell

FIXTURE = ROOT / "tests/fixtures/format-1.db"
OLD_TABLES = """SELECT name, version, count, period_x, period_y, period_z, patch_load FROM sets;
                SELECT version, set_name, sphere_count, deleted_count FROM writes;
                SELECT version, first_row, hex(spheres), hex(ids), hex(layers), hex(weights), hex(deleted) FROM chunks;
                SELECT id, time, set_name, status, total_ms, request, serial FROM queries"""


@pytest.fixture
def db(tmp_path):
    return shutil.copy(FIXTURE, tmp_path / "old.db")


def open_only(db, disk):
    """Runs a daemon as far as opening the database: it then finds that there is no such device."""
    env = environment({**disk.env, "RAYSPHERE_DB": db, "RAYSPHERE_LISTEN": "127.0.0.1:0"})
    return subprocess.run([BINARY, "serve", "--device", "999"], env=env, capture_output=True, check=False).returncode


def test_a_kill_at_any_write_of_the_migration_loses_nothing(start_daemon, db, tmp_path):
    disk, contents, formats = DiskControls.create(tmp_path), shell(db, OLD_TABLES), set()
    for write in itertools.count(1):
        for file in tmp_path.glob("old.db*"):
            file.unlink()
        shutil.copy(FIXTURE, db)
        disk.kill_countdown = write
        if open_only(db, disk) != -signal.SIGKILL:
            break
        for file in tmp_path.glob("old.db*"):  # Looking would mend the files, so a copy is looked at.
            shutil.copy(file, tmp_path / file.name.replace("old", "seen"))
        seen = tmp_path / "seen.db"
        assert shell(seen, f"PRAGMA integrity_check; {OLD_TABLES}") == f"ok\n{contents}"
        version = ask(seen, "PRAGMA user_version")
        assert ask(seen, "SELECT count(*) FROM pragma_table_info('queries')") == {1: 17, 2: 21}[version]
        if version not in formats and write > 10:
            formats.add(version)
            with start_daemon(db=db) as daemon:
                for path, reply in json.loads(FIXTURE.with_suffix(".json").read_text()).items():
                    assert includes(daemon.api.call("GET", path), reply), path
    assert formats == {1, 2}


def test_neither_a_large_log_nor_a_large_set_is_rewritten(start_daemon, db, tmp_path):
    change(
        db,
        """WITH RECURSIVE ids(id) AS (SELECT 4 UNION ALL SELECT id + 1 FROM ids WHERE id < 100000)
           INSERT INTO queries SELECT id, '2026-01-01T00:00:00.000000Z', 'a', 1, 'rays', 'hits', 'tree',
                                      1, 1, 200, 0, 0, 0, 0, 0, NULL, id FROM ids;
           UPDATE counters SET reserved = 100000;
           INSERT INTO sets VALUES ('large', 100, 65536, 0, 0, 0, 0);
           INSERT INTO writes VALUES (100, 'large', 65536, 0);
           INSERT INTO chunks VALUES (100, 0, zeroblob(32 * 65536), NULL, NULL, zeroblob(8 * 65536), NULL)""",
    )
    disk = DiskControls.create(tmp_path)
    with start_daemon(db=db, env=disk.env) as daemon:
        assert daemon.api.call("GET", "/v1/sets/large/spheres?offset=65535")["weights"] == [0]
        [failed] = daemon.api.call("GET", "/v1/queries?status=404&not_client=page")["queries"]
        assert [failed[key] for key in ("id", "peer", "client", "options", "code")] == [3, None, None, None, None]
    assert ask(db, "SELECT count(*) FROM queries") == 100_000
    assert disk.bytes_written < 2**20 < db.stat().st_size / 8


def test_a_set_of_format_1_takes_channels_and_can_be_swept_away(start_daemon, db):
    with start_daemon(db=db) as first:
        first.api.call("PATCH", "/v1/sets/patched", {"ids": [40], "channels": {"mass": [2]}, "layers": [9]})
        expected = first.api.call("GET", "/v1/sets/patched/spheres")
    assert ask(db, "SELECT count(*) FROM writes WHERE set_name = 'patched'") == 4
    api = start_daemon(db=db).api
    assert api.call("GET", "/v1/sets/patched/spheres") == expected
    api.call("DELETE", "/v1/sets/patched")
    wait_until(lambda: garbage(db) == 0, "the sweep")
