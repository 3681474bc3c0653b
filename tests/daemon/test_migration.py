"""Bringing the files that releases wrote to the present format."""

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
PRESENT_FORMAT = len(list(ROOT.glob("schema/[0-9]*.sql")))
SCHEMA = "SELECT sql FROM sqlite_schema ORDER BY name"
OLD_TABLES = """SELECT name, version, count, {}, patch_load FROM sets;
                SELECT version, set_name, sphere_count, deleted_count FROM writes;
                SELECT version, first_row, hex(spheres), hex(ids), hex(layers), hex(weights), hex(deleted) FROM chunks;
                SELECT id, time, set_name, status, total_ms, request, serial FROM queries"""


@pytest.fixture
def db(tmp_path):
    return shutil.copy(FIXTURE, tmp_path / "old.db")


def old_contents(db):
    renamed = ask(db, "PRAGMA user_version") >= 3
    return shell(db, OLD_TABLES.format("cell_ax, cell_by, cell_cz" if renamed else "period_x, period_y, period_z"))


def open_only(db, disk):
    """Runs a daemon as far as opening the database: it then finds that there is no such device."""
    env = environment({**disk.env, "RAYSPHERE_DB": db, "RAYSPHERE_LISTEN": "127.0.0.1:0"})
    return subprocess.run([BINARY, "serve", "--device", "999"], env=env, capture_output=True, check=False).returncode


@pytest.mark.parametrize("released", [1, 2])
def test_a_kill_at_any_write_of_the_migration_loses_nothing(start_daemon, db, tmp_path, released):
    fixture = FIXTURE.with_stem(f"format-{released}")
    shutil.copy(fixture, db)
    disk, contents, schemas = DiskControls.create(tmp_path), old_contents(db), {released: shell(db, SCHEMA)}
    with start_daemon(db=db) as daemon:
        assert f"from format {released} to {PRESENT_FORMAT}" in daemon.log
    schemas[PRESENT_FORMAT], formats = shell(db, SCHEMA), set()
    for write in itertools.count(1):
        for file in tmp_path.glob("old.db*"):
            file.unlink()
        shutil.copy(fixture, db)
        disk.kill_countdown = write
        if open_only(db, disk) != -signal.SIGKILL:
            break
        for file in tmp_path.glob("old.db*"):  # Looking would mend the files, so a copy is looked at.
            shutil.copy(file, tmp_path / file.name.replace("old", "seen"))
        seen = tmp_path / "seen.db"
        assert (ask(seen, "PRAGMA integrity_check"), old_contents(seen)) == ("ok", contents)
        version = ask(seen, "PRAGMA user_version")
        assert shell(seen, SCHEMA) == schemas[version]
        if version not in formats and write > 2:
            formats.add(version)
            with start_daemon(db=db) as daemon:
                for path, reply in json.loads(fixture.with_suffix(".json").read_text()).items():
                    assert includes(daemon.api.call("GET", path), reply), path
    assert formats == set(schemas)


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
