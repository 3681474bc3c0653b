"""Channels on the write side: the forms they come and go in, what patches do to them, and what is refused."""

import json

import numpy as np
import pytest

from support.client import SAFETENSORS, pack
from support.database import ask
from support.scenes import X_RAY

SET = "/v1/sets/channels"
BALLS = [[3, 0, 0, 1], [6, 0, 0, 1]]
CSV = {"Content-Type": "text/csv"}
LONGEST = "L" + "o_9" * 10 + "g"
FALLBACKS = {"layers": 1, "weights": 1.0}


def read(api, path=SET):
    """A set's columns by their tensors' names, after checking that JSON and binary agree."""
    tensors, document = api.binary("GET", f"{path}/spheres"), api.call("GET", f"{path}/spheres")
    assert json.loads(tensors.pop("__metadata__")["period"]) == document["period"]
    columns = {name: tensor.tolist() for name, tensor in tensors.items()}
    channels = {f"channels.{name}": values for name, values in document["channels"].items()}
    assert columns == {name: document[name] for name in ("spheres", "ids", *FALLBACKS)} | channels
    assert list(document["channels"]) == api.call("GET", path)["channels"] == sorted(document["channels"])
    return columns


def test_channels_come_as_json_as_tensors_and_in_tables(api):
    mass, heat = [2.5, -1e100], [0.1 + 0.2, 5e-324]
    expected = {"spheres": BALLS, "ids": [7, 4], "layers": [1, 1], "weights": [1, 1]}
    expected |= {"channels.mass": mass, "channels.Heat": heat}
    assert api.put("channels", BALLS, ids=[7, 4], channels={"mass": mass, "Heat": heat})["channels"] == ["Heat", "mass"]
    assert read(api) == expected
    tensors = {"channels.mass": np.array(mass), "channels.Heat": np.array(heat)}
    api.binary("PUT", SET, spheres=np.array(BALLS, np.float32), ids=np.array([7, 4]), **tensors)
    assert read(api) == expected
    table = f"id,x,y,z,r,MASS,heat\n7,3,0,0,1,{mass[0]},{heat[0]}\n4,6,0,0,1,{mass[1]},{heat[1]}\n"
    api.call("PUT", f"{SET}?channels=mass,Heat&period=20,0,0.3e2", table.encode(), CSV)
    assert read(api) == expected
    page = api.call("GET", f"{SET}/spheres?offset=1&limit=5")
    assert (page["channels"], page["period"]) == ({"Heat": heat[1:], "mass": mass[1:]}, [20, 0, 30])
    assert api.put("channels", BALLS)["channels"] == []


def test_a_set_takes_64_channels_of_any_name(api):
    names = ["spheres", "ids", "layers", "weights", "deleted", "Weight", "channels", "NAME"]
    names += [f"{LONGEST[:-2]}{i:02}" for i in range(56)]
    tensors = {f"channels.{name}": np.array([i, -i], float) for i, name in enumerate(names)}
    api.binary("PUT", SET, spheres=np.array(BALLS, float), ids=np.array([1, 0]), **tensors)
    assert {name: read(api)[name] for name in list(tensors)[:9]} == {
        n: t.tolist() for n, t in list(tensors.items())[:9]
    }
    api.refuses(400, "extra", "PATCH", SET, {"channels": {"extra": [1, 2]}})
    swapped = api.call("PATCH", SET, {"channels": {"extra": [1, 2]}, "drop_channels": ["ids"]})
    assert swapped["channels"] == sorted({*names, "extra"} - {"ids"})
    assert read(api)["ids"] == [1, 0]


def test_an_empty_set_keeps_its_channels(api):
    assert api.put("channels", [], channels={"mass": []})["channels"] == ["mass"]
    assert api.call("PATCH", SET, {"channels": {"heat": []}})["channels"] == ["heat", "mass"]
    assert read(api)["channels.mass"] == []
    api.refuses(400, "5", "PATCH", SET, {"ids": [5], "weights": [1]})
    api.call("PATCH", SET, {"spheres": BALLS[:1], "ids": [3]})
    assert read(api)["channels.mass"] == [0]


def test_channels_are_dropped_by_key_or_by_url(api):
    api.put("channels", BALLS, channels=dict.fromkeys("abcde", (1, 2)))
    assert api.call("PATCH", SET, {"drop_channels": ["a", "absent", "a"]})["channels"] == list("bcde")
    assert api.call("PATCH", f"{SET}?drop_channels=b,c")["channels"] == list("de")
    assert api.binary("PATCH", f"{SET}?drop_channels=d", weights=np.ones(2))["channels"] == ["e"]
    api.call("PATCH", SET, {"ids": [1], "channels": {"a": [9]}})
    assert read(api)["channels.a"] == [0, 9]


def tensors_of(body):
    channels = {f"channels.{name}": np.array(values, float) for name, values in body.get("channels", {}).items()}
    others = {name: np.array(body[name], int) for name in ("ids", "delete") if name in body}
    return channels | others | ({"spheres": np.array(body["spheres"], float)} if "spheres" in body else {})


BAD_CHANNELS = {
    "weight": {"weight": [1, 2]},
    "9lives": {"9lives": [1, 2]},
    "_mass": {"_mass": [1, 2]},
    "a.b": {"a.b": [1, 2]},
    "two words": {"two words": [1, 2]},
    "temp": {"température": [1, 2]},
    '""': {"": [1, 2]},
    LONGEST + "x": {LONGEST + "x": [1, 2]},
    "short": {"fine": [1, 2], "short": [1]},
    "long": {"long": [1, 2, 3]},
    "huge[1]": {"huge": [1, 1.1e100]},
    "nan[0]": {"nan": [float("nan"), 1]},
    "wide": {"wide": [[1, 2], [3, 4]]},
    "c64": {f"c{i}": [1, 2] for i in range(65)},
}
BAD_PATCHES = [
    ("99", {"ids": [0, 99], "channels": {"mass": [1, 2]}}),
    ("ids[0] and ids[2]", {"ids": [1, 0, 1], "channels": {"mass": [1, 2, 3]}}),
    ("channels.mass has length 2", {"ids": [1], "channels": {"mass": [1, 2]}}),
    ("channels.mass needs spheres", {"ids": [1], "channels": {"mass": [1]}, "delete": [0]}),
    ("ids needs", {"ids": [1]}),
    ("ids is missing", {"spheres": BALLS, "channels": {"mass": [1, 2]}}),
]


def test_a_bad_write_names_its_cause_and_changes_nothing(api):
    version = api.put("channels", BALLS, channels={"mass": [1, 2]})["version"]
    cases = [("PATCH", word, body) for word, body in BAD_PATCHES]
    for word, channels in BAD_CHANNELS.items():
        cases += [("PUT", word, {"spheres": BALLS, "channels": channels}), ("PATCH", word, {"channels": channels})]
    for method, word, body in cases:
        api.refuses(400, word, method, SET, body)
        api.refuses(400, word, method, SET, pack(**tensors_of(body)), {"Content-Type": SAFETENSORS})

    api.refuses(400, "mass is given twice", "PATCH", SET, b'{"channels": {"mass": [1, 2], "m\\u0061ss": [3, 4]}}')
    api.refuses(400, "channels must be an object", "PATCH", SET, {"channels": ["mass"]})
    api.refuses(400, "channels.mass[1]", "PATCH", SET, {"channels": {"mass": [1, None]}})
    api.refuses(400, "weights has length 1", "PATCH", SET, {"weights": [1]})
    api.refuses(400, "mass", "PATCH", f"{SET}?drop_channels=mass", {"channels": {"mass": [1, 2]}})
    api.refuses(400, "both the URL and the body", "PATCH", f"{SET}?drop_channels=a", {"drop_channels": ["b"]})
    api.refuses(400, "weight", "PATCH", SET, {"drop_channels": ["weight"]})
    api.refuses(400, "a patch needs", "PATCH", SET, {})
    api.refuses(400, "drop_channels", "PUT", SET, {"spheres": BALLS, "drop_channels": ["mass"]})
    api.refuses(400, "channels.a", "PUT", SET, {"generate": {"count": 1, "radius": [0, 1]}, "channels": {"a": [1]}})
    assert api.refuses(400, "99", "PATCH", SET, {"ids": [0, 99, 98], "layers": [1, 2, 3]})["index"] == 1
    assert api.call("GET", SET)["version"] == version


def test_a_repeated_id_in_a_table_is_named_by_its_lines(api):
    table = b"Bed 3\nid,x,y,z,r\n7,0,0,0,1\n\n# later\n4,1,0,0,1\n7,2,0,0,1\n"
    problem = api.refuses(400, "line 7 repeats the id 7 of line 3", "PUT", SET, table, CSV)
    assert problem["index"] == 2
    api.call("PUT", SET + next(word for word in problem["detail"].split() if word.startswith("?")), table, CSV)
    assert read(api)["ids"] == [0, 1, 2]


def test_a_patch_of_attributes_builds_no_tree_and_outlives_the_version_that_did(start_daemon):
    api = start_daemon().api

    def tree_launches():
        return sum(count for name, count in api.metrics().items() if "launches" in name and "fit_level" in name)

    bare = api.metrics()["raysphere_set_memory_bytes"]
    first = api.put("channels", BALLS, ids=[4, 7])
    launches = tree_launches()
    assert launches > 0
    for body in ({"channels": {"mass": [2, 3]}}, {"drop_channels": ["mass"]}, {"ids": [7], "weights": [5]}):
        reply = api.call("PATCH", SET, body)
        assert (reply["timing_ms"]["build"], reply["bounds"]) == (0, first["bounds"])
    assert tree_launches() == launches

    api.put("other", [[0, 9, 0, 1]] * 2, ids=[1, 2])  # It would get the buffers, had the first version freed them.
    assert api.query("channels", "rays", [X_RAY], mode="sum", method="tree") == [{"sum": 12}]
    assert read(api)["ids"] == [4, 7]
    for name in ("channels", "other"):
        api.call("DELETE", f"/v1/sets/{name}")
    assert api.metrics()["raysphere_set_memory_bytes"] == bare


class Model:
    """A set as a dictionary of rows, each with only the values that it was given."""

    def __init__(self, rng, size):
        self.rng, self.size, self.rows, self.channels = rng, size, {}, set()

    def values(self, count):
        names = [name for name in (*FALLBACKS, "channels.a", "channels.b", "channels.c") if self.rng.random() < 0.35]
        return {n: self.rng.integers(2**32, size=count) if n == "layers" else self.rng.random(count) for n in names}

    def random_patch(self, kind):
        rng, tensors = self.rng, {}
        if kind == "spheres":
            ids = rng.choice(2 * self.size, 12, replace=False)
            tensors = {"spheres": rng.random((8, 4)), "ids": ids[:8], "delete": ids[8:], **self.values(8)}
        elif kind == "ids":
            tensors = {
                "ids": rng.choice(list(self.rows), 6, replace=False),
                "channels.a": rng.random(6),
                **self.values(6),
            }
        elif kind == "all":
            tensors = {"channels.b": rng.random(len(self.rows)), **self.values(len(self.rows))}
        return tensors, [name for name in "abc" if f"channels.{name}" not in tensors and rng.random() < 0.2]

    def apply(self, tensors, dropped=()):
        gone = {f"channels.{name}" for name in dropped}
        self.rows = {i: {n: v for n, v in row.items() if n not in gone} for i, row in self.rows.items()}
        self.channels = self.channels - gone | {name for name in tensors if name.startswith("channels.")}
        ids = tensors["ids"].tolist() if "ids" in tensors else list(self.rows) or range(self.size)
        for name in tensors.keys() - {"ids", "delete"}:
            for sphere_id, value in zip(ids, tensors[name].tolist(), strict=True):
                self.rows.setdefault(sphere_id, {})[name] = value
        for sphere_id in tensors.get("delete", ()):
            self.rows.pop(sphere_id, None)

    def columns(self):
        ids = list(self.rows)
        names = ("spheres", *FALLBACKS, *self.channels)
        return {"ids": ids} | {name: [self.rows[i].get(name, FALLBACKS.get(name, 0)) for i in ids] for name in names}


def test_patches_of_every_kind_match_a_model_on_the_device_and_after_restarts(start_daemon, tmp_path, rng):
    db = tmp_path / "channels.db"
    kinds = {"still": ["ids", "ids", "all", "drop"], "moving": ["spheres", "ids", "drop"]}
    kinds["both"] = ["spheres", "ids", "all", "drop"]
    daemon, models = start_daemon(db=db), {name: Model(rng, 400) for name in kinds}
    for name, model in models.items():
        tensors = {"spheres": rng.random((400, 4)), **model.values(400)}
        daemon.api.binary("PUT", f"/v1/sets/{name}", **tensors)
        model.apply(tensors)

    replayed = set()
    for ending in ("kill", "stop", "kill", "stop"):
        for name, model in models.items():
            for kind in [*rng.choice(kinds[name], 5), *kinds[name]]:
                tensors, dropped = model.random_patch(kind)
                daemon.api.binary("PATCH", f"/v1/sets/{name}?drop_channels={','.join(dropped)}", **tensors)
                model.apply(tensors, dropped)
            assert read(daemon.api, f"/v1/sets/{name}") == model.columns(), name
        described = daemon.api.call("GET", "/v1/sets")
        getattr(daemon, ending)()
        daemon = start_daemon(db=db)
        assert daemon.api.call("GET", "/v1/sets") == described
        for name, model in models.items():
            assert read(daemon.api, f"/v1/sets/{name}") == model.columns(), name
        replayed.update(ask(db, "SELECT group_concat(kind) FROM writes WHERE set_name NOT NULL").split(","))
    assert replayed == {"spheres", "attributes", "columns"}


@pytest.mark.parametrize("by_id", [False, True])
def test_a_channel_of_a_large_set_is_stored_without_the_spheres(start_daemon, tmp_path, rng, by_id):
    db, count = tmp_path / "channels.db", 150_000
    ids = rng.permutation(count)[: count // 2] if by_id else np.arange(count)
    values, expected = rng.random(len(ids)), np.zeros(count)
    expected[ids] = values
    with start_daemon(db=db) as first:
        first.api.call("PUT", SET, {"generate": {"count": count, "radius": [0, 0.001]}})
        first.api.binary("PATCH", SET, **{"channels.mass": values}, **({"ids": ids} if by_id else {}))
    assert ask(db, "SELECT count(DISTINCT version) FROM pieces WHERE name = 'spheres'") == 1
    assert ask(db, "SELECT count(*) FROM writes") == 2
    np.testing.assert_array_equal(start_daemon(db=db).api.binary("GET", f"{SET}/spheres")["channels.mass"], expected)
