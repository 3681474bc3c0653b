"""The client's calls on both transports, held against the same requests in JSON."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
import safetensors.numpy

import raysphere
from raysphere._tensors import pack
from support.scenes import MODES, RAY_FIELDS, as_rays, cloud, describe

ROW = [[3, 0, 0, 1], [6, 0, 0, 1], [9, 0, 0, 1]]
ORIGIN, ALONG_X = [0, 0, 0], [1, 0, 0]


def as_json(result, mode):
    if not isinstance(result, raysphere.Hits):
        return [{mode: value} for value in result.tolist()]
    lists = [
        [{name: column[row].tolist() for name, column in hits.fields.items()} for row in range(len(hits))]
        for hits in result
    ]
    return [{"count": len(hits), mode: hits} for hits in lists]


@pytest.mark.parametrize(("kind", "options"), [*MODES, ("rays", {"fields": RAY_FIELDS})], ids=describe)
def test_answers_equal_those_in_json(client, api, rng, kind, options):
    spheres, weights = cloud(rng, 500, 0.15), rng.uniform(size=500)
    api.call("PUT", "/v1/sets/py-cloud?durable=false", {"spheres": spheres.tolist(), "weights": weights.tolist()})
    client.put("py-cloud", spheres, weights=weights, durable=False)
    origins, directions = rng.uniform(size=(30, 3)), rng.normal(size=(30, 3))
    options = {**options, "method": "tree"}
    if kind == "rays":
        got, queries = client.rays("py-cloud", origins, directions, **options), as_rays(origins, directions)
    else:
        got, queries = client.points("py-cloud", origins, **options), origins.tolist()
    assert as_json(got, options.get("mode", "hits")) == api.query("py-cloud", kind, queries, **options)


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({"limit": np.int64(2), "radius": None}, [[0, 1], [0, 1]]),
        ({"min_distance": 4.5, "max_distance": np.inf}, [[1, 2], [1, 2]]),
        ({"max_distance": 1e20}, [[0, 1, 2], [0, 1, 2]]),
        ({"min_distance": [0, 8], "max_distance": [2, np.inf]}, [[0], [2]]),
        ({"min_distance": 3, "inside": "skip"}, [[1, 2], [1, 2]]),
        ({"radius": [0, 2], "max_distance": 3.5}, [[0], [0, 1]]),
        ({"exclude": [1, -1]}, [[0, 2], [0, 1, 2]]),
        ({"exclude": 0, "layers": 3}, [[1], [1]]),
    ],
)
def test_options(client, options, ids):
    client.put("py-row", ROW, layers=[1, 2, 4], durable=False)
    assert [hits.id.tolist() for hits in client.rays("py-row", [ORIGIN] * 2, ALONG_X, **options)] == ids


def test_hits(client):
    version = client.put("py-row", ROW, durable=False)["version"]
    hits = client.rays("py-row", ORIGIN, ends=[[6, 0, 0], [0, 1, 0], [2, 0, 0]], method="flat")
    assert (len(hits), hits.offsets.tolist(), hits.counts.tolist()) == (3, [0, 2, 2, 3], [2, 0, 1])
    assert (hits[0].distance.tolist(), hits[0].exit.tolist(), hits[-1].id.tolist()) == ([2, 5], [4, 6], [0])
    assert not hits[1]
    assert (hits.set, hits.version, hits.method) == ("py-row", version, "flat")
    assert hits.timing_ms["total"] >= hits.timing_ms["compute"] > 0
    assert client.query(hits.query_id)["hit_count"] == 3
    assert client.queries("py-row", limit=1, before=hits.query_id + 1)[0]["id"] == hits.query_id
    assert pickle.loads(pickle.dumps(hits))[0].id.tolist() == [0, 1]
    with pytest.raises(IndexError):
        hits[3]


def test_values_are_arrays(client):
    client.put("py-row", ROW, durable=False)
    points = np.array([[3, 0, 0], [0, 0, 0]])
    inside = client.points("py-row", points, mode="any")
    assert points[inside].tolist() == [[3, 0, 0]]
    assert type(inside.mean()) is np.float64
    assert type(~inside) is np.ndarray
    assert pickle.loads(pickle.dumps(inside)).query_id == inside.query_id
    assert client.rays("py-row", ORIGIN, ALONG_X, mode="covered", dtype="f32").dtype == np.float32


def test_empty_sets_and_batches(client):
    assert client.put("py-empty", [], durable=False)["bounds"] is None
    assert client.spheres("py-empty").spheres.shape == (0, 4)
    assert client.rays("py-empty", ORIGIN, ALONG_X).offsets.tolist() == [0, 0]
    assert len(client.rays("py-empty", [], ALONG_X)) == len(client.points("py-empty", [], mode="count")) == 0


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", "f2", "i1", "u8"])
def test_any_layout_of_array(client, dtype):
    columns = np.asfortranarray(np.array(ROW, dtype))
    client.put("py-row", columns[::-1], ids=np.array([2, 1, 0], dtype), durable=False)
    assert client.spheres("py-row").spheres.tolist() == ROW[::-1]
    assert client.points("py-row", columns[:, :3]).id.tolist() == [0, 1, 2]


def test_bodies_are_safetensors_sent_from_the_arrays_own_memory():
    tensors = {"origins": np.ones((3, 3), np.float32), "exclude": np.arange(3)}
    header, *pieces = pack(tensors)
    assert len(header) % 8 == 0
    assert [np.shares_memory(piece, tensors["exclude"]) for piece in pieces] == [True, False], "widest first"
    assert np.shares_memory(pieces[1], tensors["origins"])
    np.testing.assert_equal(safetensors.numpy.load(b"".join([header, *pieces])), tensors)


def test_the_life_of_a_set(client):
    stores = type(client) is raysphere.Client  # The local engine has no file.
    first = client.put("py-life", ROW, ids=[5, 6, 7], layers=[1, 2, 4], weights=[1, 0.1, 3], period=[20, 0, 0.1 + 9])
    assert (first["count"], first["durable"], first["period"]) == (3, stores, [20, 0, 0.1 + 9])
    second = client.patch("py-life", [1, 1, 1, 2], ids=6, delete=[5], if_match=first["version"])
    assert client.describe("py-life") in client.sets()

    client.put("py-copy", client.spheres("py-life"), weights=[8, 9], durable=False)
    copy = client.spheres("py-copy", offset=0, limit=1)
    assert (copy.spheres.tolist(), copy.ids.tolist(), copy.layers.tolist()) == ([[1, 1, 1, 2]], [6], [2])
    assert (copy.weights.tolist(), copy.period) == ([8], (20, 0, 0.1 + 9))

    with pytest.raises(raysphere.ApiError, match="412"):
        client.delete("py-life", if_match=first["version"])
    assert client.patch("py-life", delete=7, if_match=second["version"])["count"] == 1
    client.delete("py-life")
    assert "py-life" not in [info["name"] for info in client.sets()]


def test_channels(client):
    info = client.put("py-gas", ROW, ids=[5, 6, 7], channels={"mass": [1, 2, 3], "heat": [0, -1, 4]}, durable=False)
    assert info["channels"] == ["heat", "mass"]
    assert client.rays("py-gas", ORIGIN, ALONG_X, mode="sum", channels=["mass", "heat"]).tolist() == [[12, 6]]
    assert client.points("py-gas", ROW[1][:3], mode="sum", channels="mass").tolist() == [[2]]

    client.patch("py-gas", ids=[6], channels={"metal": [9]}, weights=[3])
    client.patch("py-gas", channels={"mass": [7, 8, 9]})
    assert client.patch("py-gas", drop_channels=["heat", "absent"])["channels"] == ["mass", "metal"]
    client.put("py-copy", client.spheres("py-gas"), channels={"metal": [1, 1, 2]}, durable=False)
    client.patch("py-copy", client.spheres("py-gas", offset=1, limit=1))
    copy = client.spheres("py-copy")
    np.testing.assert_equal((copy.channels, copy.weights), ({"mass": [7, 8, 9], "metal": [1, 9, 2]}, [1, 3, 1]))
    with pytest.raises(raysphere.ApiError, match="mass"):
        client.patch("py-gas", channels={"mass": [1, 2]})


def test_bins_and_edges(client):
    client.put("py-row", ROW, channels={"mass": [1, 2, 3]}, durable=False)
    binned = client.rays("py-row", ORIGIN, ends=[12, 0, 0], mode="sum", bins=2, channels=["weight", "mass"])
    np.testing.assert_allclose(binned, [[[3, 4], [3, 8]]])
    edges = np.linspace(0, 12, 3001)  # Too many for a URL.
    for rays in ((ORIGIN, ALONG_X), [raysphere.Grid(ORIGIN, [0, 1, 0], 1, direction=ALONG_X)]):
        np.testing.assert_allclose(client.rays("py-row", *rays, mode="sum", edges=edges).cumsum()[[999, -1]], [2, 6])


def test_nearest_terms_and_normals(client):
    client.put("py-row", ROW, durable=False)
    nearest = client.points("py-row", [ORIGIN, [6, 0, 0]], mode="nearest", limit=2, max_distance=2)
    assert (nearest.counts.tolist(), nearest.id.tolist(), nearest.gap.tolist()) == ([1, 2], [0, 1, 0], [2, -1, 2])
    hits = client.rays("py-row", ORIGIN, ends=[6, 0, 0], fields=["term", "normal"])
    assert (hits.term.tolist(), hits.normal.tolist()) == ([2, 1], [[-1, 0, 0]] * 2)


def test_create_only(client, tmp_path):
    (path := tmp_path / "bed.txt").write_text("1 2 3 4\n")
    version = client.put("py-once", ROW, durable=False, replace=False)["version"]
    for write in (
        lambda: client.put("py-once", [], replace=False),
        lambda: client.put_table("py-once", path, replace=False),
        lambda: client.generate("py-once", 1, 1, replace=False),
    ):
        with pytest.raises(raysphere.ApiError, match="412"):
            write()
    client.delete("py-once", if_match=version)


def test_the_period_comes_with_the_spheres(client, monkeypatch):
    def send_and_replace(*arguments):
        reply = send(*arguments)
        monkeypatch.undo()
        client.put("py-row", [], period=[7, 7, 7], durable=False)
        return reply

    client.put("py-row", ROW, period=[20, 0, 0], durable=False)
    send = client._transport.send
    monkeypatch.setattr(client._transport, "send", send_and_replace)
    assert client.spheres("py-row").period == (20, 0, 0)


def test_the_logs_filters(client):
    client.put("py-log", ROW, durable=False)
    counted = client.points("py-log", ORIGIN, mode="count", radius=0.5).query_id
    with pytest.raises(raysphere.ApiError):
        client.points("py-log", ORIGIN, mode="covered")
    failed, row = client.queries("py-log", limit=2)
    assert (row["id"], row["options"], failed["code"]) == (counted, {"mode": "count", "radius": 0.5}, "bad_input")
    assert row["client"] == f"raysphere-python/{raysphere.__version__}"

    now, hour = datetime.now(timezone(timedelta(hours=5))), timedelta(hours=1)
    for filters, rows in [
        ({"status": 400}, [failed]),
        ({"since": now - hour, "until": datetime.now() + hour, "client": row["client"]}, [failed, row]),
        ({"since": row["time"], "until": row["time"], "status": 200}, [row]),
        ({"since": now + hour}, []),
        ({"min_ms": 1e9}, []),
        ({"not_client": row["client"]}, []),
    ]:
        assert client.queries("py-log", **filters) == rows


def test_generate(client, api):
    recipe = {"count": 50, "seed": 3, "bounds": [[0, 0, 0], [1, 2, 3]], "radius": [0.1, 0.2]}
    api.call("PUT", "/v1/sets/py-made?durable=false", {"generate": recipe})
    expected = api.call("GET", "/v1/sets/py-made/spheres")["spheres"]
    client.generate("py-made", np.int64(50), (0.1, 0.2), seed=3, bounds=np.array(recipe["bounds"]), durable=False)
    np.testing.assert_array_equal(client.spheres("py-made").spheres, expected)
    client.generate("py-made", 5, 0.25, durable=False)
    assert client.spheres("py-made").spheres[:, 3].tolist() == [0.25] * 5


def test_put_table(client, tmp_path):
    (path := tmp_path / "bed.txt").write_text("A title\nC 1 2 3 4\n")
    assert client.put_table("py-table", path, columns=["_", "x", "y", "z", "r"], durable=False)["skipped_lines"] == 1
    assert client.spheres("py-table").spheres.tolist() == [[1, 2, 3, 4]]


def test_put_table_picks_columns(client, tmp_path):
    (path := tmp_path / "halos.csv").write_text("a,b,c,Mass\n1,2,3,4\n")
    client.put_table("py-table", path, columns={"x": "c", "y": "b", "z": "a"}, radius=0.5, channels=["mass"])
    stored = client.spheres("py-table")
    assert (stored.spheres.tolist(), stored.channels["mass"].tolist()) == ([[3, 2, 1, 0.5]], [4])


def test_service_routes(client):
    assert client.healthy()
    assert client.ready()
    assert [device["selected"] for device in client.devices()].count(True) == 1
    assert "raysphere_log_rows_total" in client.metrics()
    assert "/v1/sets" in client.openapi()["paths"]


def test_a_refusal_carries_the_daemons_words(client):
    client.put("py-row", ROW, durable=False)
    with pytest.raises(raysphere.ApiError, match=r"directions\[1\]") as caught:
        client.rays("py-row", ORIGIN, [ALONG_X, ORIGIN])
    error = pickle.loads(pickle.dumps(caught.value))
    assert caught.value.__context__ is None, "Dask would pickle that too"
    assert (error.status, error.code, error.detail, error.index) == (400, "bad_input", caught.value.detail, 1)
    with pytest.raises(raysphere.ApiError, match="name"):
        client.delete("py-row?durable=false")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda client: client.put("py-bad", [[1, 2, 3]]), r"spheres must have the shape \[N, 4\]"),
        (lambda client: client.put("py-bad", ROW, ids=[0.5, 1, 2]), "ids must be whole"),
        (lambda client: client.rays("py-bad", np.ones((2, 3)), np.ones((3, 3))), "2 origins, 3 directions"),
        (lambda client: client.rays("py-bad", ORIGIN), "either directions or ends"),
        (lambda client: client.patch("py-bad", ids=[1], delete=[2]), "go with spheres"),
        (lambda client: raysphere.Client("localhost:8470"), "must start with http"),
    ],
)
def test_bad_arguments(client, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(client)


def test_threads_share_a_client(client):
    client.put("py-row", ROW, durable=False)
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda i: client.points("py-row", ROW[i % 3][:3]).id.tolist(), range(200))
    assert list(found) == [[i % 3] for i in range(200)]
