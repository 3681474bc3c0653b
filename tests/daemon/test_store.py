"""Sets across restarts, versions, and the files that the daemon must refuse."""

import contextlib
import json
import shutil
import sqlite3

import numpy as np
import pytest

from support.daemon import ROOT, StartError, wait_until
from support.database import ask, change, garbage, includes
from support.scenes import X_RAY, random_rays
from support.set_model import differing, model_bytes, patched, random_columns, random_patch, served_bytes, some_optional

CHUNK_ROWS = 65536
BALL = [[3, 0, 0, 1]]


@pytest.fixture
def db(tmp_path):
    return tmp_path / "sets.db"


def descriptions(api):
    """Without device_bytes, which is not stored."""
    return [{**entry, "device_bytes": None} for entry in api.call("GET", "/v1/sets")["sets"]]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_sets_survive_bit_for_bit(start_daemon, db, rng, ending):
    sets = {
        "empty": {"spheres": np.zeros((0, 4))},
        "one-chunk": random_columns(rng, CHUNK_ROWS, optional=()),
        "two-chunks": random_columns(rng, CHUNK_ROWS + 1, 7 * rng.permutation(CHUNK_ROWS + 1)),
        "weighted": random_columns(rng, 100, optional=["weights"]),
        "Weighted": random_columns(rng, 100, optional=["layers"]),
        "extreme": {
            "spheres": np.array([[-0.0, 5e-324, 0.1 + 0.2, 0], [1e100, -1e100, 1e-300, 1e100]]),
            "ids": np.array([2**53 - 1, 0]),
            "layers": np.array([2**32 - 1, 0], np.uint32),
            "weights": np.array([-0.0, -1e100]),
        },
    }
    first = start_daemon(db=db)
    for name, tensors in sets.items():
        first.api.binary("PUT", f"/v1/sets/{name}", **tensors)
    recipe = {"count": 5000, "seed": 3, "radius": [0.01, 0.02]}
    first.api.call("PUT", "/v1/sets/made", {"generate": recipe, "period": [1.1, 0, 0.1 + 0.2]})
    rays = random_rays(rng, 50)
    described, made = descriptions(first.api), served_bytes(first.api, "made")
    hits = first.api.query("made", "rays", rays, max_distance=3)
    getattr(first, ending)()

    api = start_daemon(db=db).api
    assert descriptions(api) == described
    for name, tensors in sets.items():
        assert not differing(served_bytes(api, name), model_bytes(patched({}, tensors))), name
    assert not differing(served_bytes(api, "made"), made)
    assert api.query("made", "rays", rays, max_distance=3) == hits


def test_versions_rise_across_deletes_restarts_and_crashes(start_daemon, db):
    versions = []
    for ending in ("stop", "kill", "stop"):
        daemon = start_daemon(db=db)
        versions.append(daemon.api.put("a", BALL)["version"])
        daemon.api.call("DELETE", "/v1/sets/a")
        versions.append(daemon.api.call("PUT", "/v1/sets/a?durable=false", {"spheres": []})["version"])
        getattr(daemon, ending)()
    assert versions == sorted(set(versions))
    assert versions[2] == versions[1] + 1, "a clean restart leaves no gap"


def test_deleted_and_in_memory_sets_do_not_come_back(start_daemon, db):
    first = start_daemon(db=db)
    for name in ("deleted", "erased", "kept"):
        first.api.put(name, BALL)
    first.api.call("DELETE", "/v1/sets/deleted")
    for name in ("erased", "fleeting", "promoted"):
        first.api.call("PUT", f"/v1/sets/{name}?durable=false", {"spheres": BALL})
        first.api.call("PATCH", f"/v1/sets/{name}", {"spheres": BALL, "ids": [9]})
    first.api.put("promoted", BALL)
    first.kill()

    assert [entry["name"] for entry in descriptions(start_daemon(db=db).api)] == ["kept", "promoted"]
    wait_until(lambda: garbage(db) == 0, "the sweep")


def test_a_refused_write_leaves_the_stored_set(start_daemon, db):
    first = start_daemon(db=db)
    first.api.put("a", BALL)
    before = descriptions(first.api)
    first.api.refuses(400, "", "PUT", "/v1/sets/a?durable=false", {"spheres": BALL * 2, "ids": [4, 4]})
    first.api.refuses(400, "", "PATCH", "/v1/sets/a", {"spheres": BALL, "ids": [0], "delete": [0]})
    first.api.refuses(412, "", "DELETE", "/v1/sets/a", headers={"If-Match": '"999"'})
    first.kill()
    assert descriptions(start_daemon(db=db).api) == before


def test_random_patches_match_a_model_across_restarts(start_daemon, db, rng):
    """Each set draws ids from twice its size, so they are overwritten, deleted and inserted again many times."""
    sizes = {"tiny": 5, "small": 200, "roomy": 1500, "renumbered": 1000}
    daemon, models = start_daemon(db=db), {}
    for name, size in sizes.items():
        ids = rng.permutation(2 * size)[:size] if name == "renumbered" else None
        tensors = random_columns(rng, size, ids, some_optional(rng))
        daemon.api.binary("PUT", f"/v1/sets/{name}", **tensors)
        models[name] = patched({}, tensors)

    write_counts = set()
    for ending in ("kill", "stop", "kill"):
        for name, size in sizes.items():
            for _ in range(20):
                patch = random_patch(rng, 2 * size, min(size, 60))
                daemon.api.binary("PATCH", f"/v1/sets/{name}", **patch)
                models[name] = patched(models[name], patch)
            assert not differing(served_bytes(daemon.api, name), model_bytes(models[name])), name
        described = descriptions(daemon.api)
        getattr(daemon, ending)()
        daemon = start_daemon(db=db)
        assert descriptions(daemon.api) == described
        for name, model in models.items():
            assert not differing(served_bytes(daemon.api, name), model_bytes(model)), name
            write_counts.add(ask(db, "SELECT count(*) FROM writes WHERE set_name = ?", name))
    assert min(write_counts) == 1, "no set was written afresh"
    assert max(write_counts) > 20, "no long run of patches was folded"


def test_patches_of_several_chunks_survive(start_daemon, db, rng):
    count = 5 * CHUNK_ROWS
    ids = rng.permutation(count)
    base = random_columns(rng, count, optional=["weights"])
    moved = random_columns(rng, CHUNK_ROWS + 10, ids[: CHUNK_ROWS + 10], ["layers"])
    first = start_daemon(db=db)
    first.api.binary("PUT", "/v1/sets/a", **base)
    first.api.binary("PATCH", "/v1/sets/a", **moved, delete=ids[-5:])
    first.api.binary("PATCH", "/v1/sets/a", **random_columns(rng, 3, ids[-3:]), delete=ids[5 : CHUNK_ROWS + 6])
    expected = served_bytes(first.api, "a")
    first.kill()

    api = start_daemon(db=db).api
    assert ask(db, "SELECT count(*) FROM writes WHERE set_name = 'a'") == 3
    assert not differing(served_bytes(api, "a"), expected)


def test_replacing_a_set_reuses_its_space(start_daemon, db, rng):
    daemon, spheres = start_daemon(db=db), random_columns(rng, 50_000)["spheres"]
    for _ in range(5):
        daemon.api.binary("PUT", "/v1/sets/a", spheres=spheres)
        wait_until(lambda: garbage(db) == 0, "the sweep")
    daemon.stop()
    assert db.stat().st_size < 2.5 * spheres.nbytes


def test_a_second_daemon_is_refused(start_daemon, db, tmp_path):
    first = start_daemon(db=db)
    first.api.put("a", BALL)
    link = tmp_path / "link.db"
    link.symlink_to(db)
    for path in (db, link):
        with pytest.raises(StartError, match="another raysphere is using it"):
            start_daemon(db=path)

    # Had the first daemon lost its SQLite locks, this reader would delete the WAL under it on leaving.
    assert ask(db, "SELECT count(*) FROM sets") == 1
    first.api.put("b", BALL)
    first.kill()
    assert len(descriptions(start_daemon(db=db).api)) == 2


def copy_fixture(path, number=1):
    shutil.copy(ROOT / f"tests/fixtures/format-{number}.db", path)


def crash_after(path, script):
    """Leaves the files as a program in WAL mode would that ran the script and was killed."""
    scratch = path.with_name("scratch")
    if path.exists():
        path.rename(scratch)
    with contextlib.closing(sqlite3.connect(scratch)) as connection:
        connection.executescript(f"PRAGMA journal_mode = WAL; {script}")
        for suffix in ("", "-wal"):
            shutil.copy(f"{scratch}{suffix}", f"{path}{suffix}")
    scratch.unlink()


UNUSABLE_FILES = {
    "text": (lambda path: path.write_text("x,y,z,r\n" + "1,2,3,4\n" * 100), "nor any SQLite file"),
    "one byte": (lambda path: path.write_text("\n"), "nor any SQLite file"),
    "foreign": (lambda path: change(path, "CREATE TABLE sets (name); PRAGMA user_version = 1"), "another program"),
    "foreign, crashed": (lambda path: crash_after(path, "CREATE TABLE notes (text)"), "another program"),
    "newer": (lambda path: (copy_fixture(path), change(path, "PRAGMA user_version = 999")), "format 999"),
    "newer, crashed": (lambda path: (copy_fixture(path), crash_after(path, "PRAGMA user_version = 999")), "format 999"),
}


@pytest.mark.parametrize(("make", "cause"), UNUSABLE_FILES.values(), ids=UNUSABLE_FILES)
def test_a_foreign_or_newer_file_is_refused_untouched(start_daemon, db, make, cause):
    def contents():
        """The -shm file is an index that any reader rebuilds."""
        return {path.name: path.read_bytes() for path in db.parent.iterdir() if not path.name.endswith("-shm")}

    make(db)
    before = contents()
    with pytest.raises(StartError, match=cause) as refusal:
        start_daemon(db=db)
    assert refusal.value.status > 0
    assert str(db) in refusal.value.log
    assert contents() == before


def test_a_path_that_cannot_be_opened_is_named(start_daemon, tmp_path):
    with pytest.raises(StartError, match=r"missing/sets\.db: No such file"):
        start_daemon(db=tmp_path / "missing" / "sets.db")


def test_a_path_is_never_a_uri(start_daemon, tmp_path):
    db = tmp_path / "file:my sets?mode=memory%20é"
    start_daemon("--db", db.name, wrapper=["env", "--chdir", tmp_path]).api.put("a", BALL)
    assert ask(db, "SELECT name FROM sets") == "a"


@pytest.mark.parametrize(
    ("number", "damage"),
    [
        (1, "DELETE FROM chunks"),
        (1, "UPDATE chunks SET weights = x'00' WHERE weights NOT NULL"),
        (1, "UPDATE chunks SET ids = NULL"),
        (1, "UPDATE writes SET sphere_count = sphere_count - 1"),
        (1, "UPDATE sets SET count = count + 1"),
        (2, "DELETE FROM pieces WHERE name = 'channels.heat'"),
        (2, "UPDATE pieces SET data = substr(data, 9) WHERE name = 'channels.mass'"),
        (2, "UPDATE pieces SET first_row = -1"),
        (2, "DELETE FROM set_columns"),
    ],
)
def test_a_damaged_set_is_named_and_never_served(start_daemon, db, number, damage):
    copy_fixture(db, number)
    change(db, damage)
    with pytest.raises(StartError, match=r"stored set \w+ is damaged"):
        start_daemon(db=db)


@pytest.mark.parametrize("fixture", sorted((ROOT / "tests/fixtures").glob("*.db")), ids=lambda path: path.stem)
def test_a_file_of_every_released_format_opens(start_daemon, db, fixture):
    shutil.copy(fixture, db)
    replies = json.loads(fixture.with_suffix(".json").read_text())
    api = start_daemon(db=db).api
    for path, reply in replies.items():
        assert includes(api.call("GET", path), reply), path

    assert api.put("new", BALL)["version"] > max(entry["version"] for entry in replies["/v1/sets"]["sets"])
    reply = api.call("POST", "/v1/sets/new/rays", {"rays": [X_RAY]})
    assert reply["query_id"] > replies["/v1/queries"]["queries"][0]["id"]
