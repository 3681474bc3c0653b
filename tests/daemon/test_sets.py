"""Writing sets: round trips, versions, patches, If-Match, and readers beside writers."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.reference import Scene, check
from support.scenes import X_RAY, cloud, random_rays

SET = "/v1/sets/scene"
COLUMNS = ("spheres", "ids", "layers", "weights")


def read(api, parameters=""):
    reply = api.call("GET", f"{SET}/spheres{parameters}")
    return {name: reply[name] for name in COLUMNS}


def as_given(scene, rows=slice(None)):
    return {name: getattr(scene, name)[rows].tolist() for name in COLUMNS}


def test_spheres_come_back_as_given_bit_for_bit(api, rng):
    scene = Scene.labelled(rng, cloud(rng, 500) * 10 ** rng.uniform(-300, 100, (500, 4)))
    scene.upload(api)
    assert read(api) == as_given(scene)
    assert read(api, "?offset=490&limit=7") == as_given(scene, slice(490, 497))
    assert read(api, "?offset=600") == {name: [] for name in COLUMNS}
    tensors = api.binary("GET", f"{SET}/spheres")
    assert {name: tensors[name].tolist() for name in COLUMNS} == as_given(scene)


def test_description_and_defaults(api):
    api.send("DELETE", SET)
    spheres = [[0, 0, 0, 1], [5, -2, 0, 2]]
    assert [api.send("PUT", SET, {"spheres": spheres}).status for _ in range(2)] == [201, 200]
    description = api.call("GET", SET)
    assert (description["count"], description["bounds"]) == (2, [[-1, -4, -2], [7, 1, 2]])
    assert description in api.call("GET", "/v1/sets")["sets"]
    assert read(api) == {"spheres": spheres, "ids": [0, 1], "layers": [1, 1], "weights": [1, 1]}
    assert api.put("scene", [])["bounds"] is None


def test_versions_only_rise(api):
    versions = [api.put("scene", [[0, 0, 0, 1]])["version"], api.call("PATCH", SET, {"delete": [0]})["version"]]
    assert api.send("DELETE", SET).status == 204
    api.refuses(404, "scene", "POST", f"{SET}/rays", {"rays": [X_RAY]})
    api.refuses(404, "scene", "PATCH", SET, {"delete": [0]})
    versions += [api.call("PUT", f"{SET}?durable={flag}", {"spheres": []})["version"] for flag in ("false", "true")]
    assert versions == sorted(set(versions))
    assert api.call("POST", f"{SET}/rays", {"rays": [X_RAY]})["version"] == versions[-1]


@pytest.mark.parametrize(
    ("method", "word", "body"),
    [
        ("PUT", "spheres[1]", {"spheres": [[0, 0, 0, 1], [0, 0, 0, -1]]}),
        ("PUT", "ids", {"spheres": [[0, 0, 0, 1]] * 3, "ids": [4, 9, 4]}),
        ("PATCH", "ids", {"spheres": [[0, 0, 0, 1]] * 3, "ids": [4, 9, 4]}),
        ("PATCH", "ids", {"spheres": [[0, 0, 0, 1]]}),
        ("PATCH", "delete", {"spheres": [[0, 0, 0, 1]], "ids": [4], "delete": [0, 4]}),
    ],
)
def test_refused_write_changes_nothing(api, method, word, body):
    version = api.put("scene", [[3, 0, 0, 1]])["version"]
    api.refuses(400, word, method, SET, body)
    assert api.call("GET", SET)["version"] == version
    assert read(api)["spheres"] == [[3, 0, 0, 1]]


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "", None),
        ("GET", "/spheres", None),
        ("POST", "/rays", {"rays": [X_RAY]}),
        ("GET", "/points?point=0,0,0", None),
        ("PUT", "", {"spheres": []}),
        ("PATCH", "", {"delete": [0]}),
        ("DELETE", "", None),
    ],
)
def test_if_match(api, method, path, body):
    stale, current = (api.send("PUT", SET, {"spheres": [[3, 0, 0, 1]]}).headers["ETag"] for _ in range(2))
    api.refuses(412, "version", method, SET + path, body, {"If-Match": stale})
    assert current == f'"{api.call("GET", SET)["version"]}"'
    api.call(method, SET + path, body, {"If-Match": current})


def test_one_of_many_conditional_writers_wins(api):
    condition = {"If-Match": f'"{api.put("scene", [])["version"]}"'}

    def write(sphere_id):
        return api.send("PATCH", SET, {"spheres": [[0, 0, 0, 1]], "ids": [sphere_id]}, condition).status

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(write, range(8)))
    assert sorted(statuses) == [200] + [412] * 7
    assert read(api)["ids"] == [statuses.index(200)]


def test_concurrent_patches_all_land(api):
    api.put("scene", [])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: api.call("PATCH", SET, {"spheres": [[i, 0, 0, 1]], "ids": [i]}), range(40)))
    assert sorted(read(api)["spheres"]) == [[i, 0, 0, 1] for i in range(40)]


def random_patch(rng, written, deleted, optional):
    ids = rng.choice(3000, written + deleted, replace=False)
    extras = {"layers": rng.integers(0, 8, written), "weights": rng.uniform(1, 2, written)}
    patch = {"spheres": cloud(rng, written, 0.1), "ids": ids[:written], "delete": ids[written:]}
    return patch | {name: extras[name] for name in optional}


def apply_patch(rows, patch):
    """`rows` maps an id to its sphere's value in each column."""
    for sphere_id in patch["delete"]:
        rows.pop(sphere_id, None)
    for index, sphere_id in enumerate(patch["ids"]):
        kept = rows.get(sphere_id, {"layers": 1, "weights": 1.0})
        rows[sphere_id] = kept | {name: patch[name][index] for name in COLUMNS if name in patch}


@pytest.mark.parametrize("durable", ["true", "false"])
def test_patches_move_add_and_delete(api, rng, durable):
    spheres = cloud(rng, 2000, 0.1)
    api.binary("PUT", f"{SET}?durable={durable}", spheres=spheres)
    rows = {}
    apply_patch(rows, {"spheres": spheres, "ids": range(2000), "delete": []})
    steps = [(1, 0, []), (300, 200, ["layers"]), (0, 500, []), (700, 1, ["weights"]), (3000, 0, []), (40, 2900, [])]
    for step, (written, deleted, optional) in enumerate(steps):
        patch = random_patch(rng, written, deleted, optional)
        apply_patch(rows, patch)
        if step % 2:
            reply = api.binary("PATCH", SET, **patch)
        else:
            reply = api.call("PATCH", SET, {name: column.tolist() for name, column in patch.items()})
        scene = Scene(*(np.array([row[name] for row in rows.values()]) for name in COLUMNS))
        assert reply["count"] == len(rows)
        assert read(api) == as_given(scene)
        check(api, scene, "rays", random_rays(rng, 20))
        check(api, scene, "rays", random_rays(rng, 20), mode="sum", layers=3, radius=0.05)


def test_set_can_be_patched_empty_and_back(api):
    api.put("scene", [[3, 0, 0, 1]])
    assert api.call("PATCH", SET, {"delete": [0, 0, 77]})["bounds"] is None
    assert api.query("scene", "rays", [X_RAY]) == [{"count": 0, "hits": []}]
    assert api.call("PATCH", SET, {"spheres": [[1e50, 0, 0, 1e49]], "ids": [5]})["count"] == 1
    assert api.query("scene", "rays", [X_RAY])[0]["hits"][0]["id"] == 5


def test_readers_see_one_version_whole(api):
    """Each write gives every sphere one new radius, so two radii in a reply would be half a write."""
    ids = np.arange(2000)
    radii = {}

    def write(step):
        spheres = np.column_stack([3.0 * ids, np.zeros((len(ids), 2)), np.full(len(ids), 1 + step / 64)])
        radii[api.binary("PATCH" if step % 2 else "PUT", SET, spheres=spheres, ids=ids)["version"]] = spheres[0, 3]

    def read_back():
        reply = api.binary("GET", f"{SET}/spheres")
        return int(reply["__metadata__"]["version"]), set(reply["spheres"][:, 3])

    def probe(count):
        centres = np.outer(3.0 * np.resize(ids, count), [1, 0, 0])
        reply = api.binary("POST", f"{SET}/points?fields=sphere", points=centres)
        assert len(reply["sphere"]) == count
        return int(reply["__metadata__"]["version"]), set(reply["sphere"][:, 3])

    def watch(look):
        seen = []
        while not writer.done():
            seen.append(look())
        return seen

    write(0)
    with ThreadPoolExecutor(4) as pool:
        writer = pool.submit(lambda: [write(step) for step in range(1, 30)])
        watchers = list(pool.map(watch, [read_back, lambda: probe(20), lambda: probe(70_000)]))
    writer.result()
    assert len({version for seen in watchers for version, _ in seen}) > 1
    for seen in watchers:
        assert [version for version, _ in seen] == sorted(version for version, _ in seen)
        assert all(found == {radii[version]} for version, found in seen)


@pytest.mark.parametrize("large", [2**16, 2**32, 2**48, 2**53 - 1])
def test_a_patch_finds_ids_of_any_size_whichever_side_has_the_largest(api, large):
    def ids_after(**patch):
        api.call("PATCH", "/v1/sets/sizes", patch)
        return api.call("GET", "/v1/sets/sizes/spheres")["ids"]

    sphere = [[0, 0, 0, 1]]
    api.put("sizes", sphere * 3)
    assert ids_after(delete=[1, large, 1]) == [0, 2]
    assert ids_after(spheres=sphere, ids=[large]) == [0, 2, large]
    assert ids_after(spheres=sphere, ids=[1]) == [0, 2, large, 1]
    assert ids_after(spheres=sphere * 2, ids=[large, 1], delete=[2]) == [0, large, 1]
