"""The client's calls on a real daemon, held against the same requests in JSON."""

import pickle
from concurrent.futures import ThreadPoolExecutor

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
    client.put("py-cloud", cloud(rng, 500, 0.15), weights=rng.uniform(size=500), durable=False)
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
    assert np.shares_memory(hits.id.base, hits.distance), "the columns are views of one reply"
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
    assert client.spheres("py-row").spheres.tolist() == ROW
    assert client.points("py-row", columns[:, :3]).id.tolist() == [0, 1, 2]


def test_bodies_are_safetensors_sent_from_the_arrays_own_memory():
    tensors = {"origins": np.ones((3, 3), np.float32), "exclude": np.arange(3)}
    header, *pieces = pack(tensors)
    assert len(header) % 8 == 0
    assert [np.shares_memory(piece, tensors["exclude"]) for piece in pieces] == [True, False], "widest first"
    assert np.shares_memory(pieces[1], tensors["origins"])
    np.testing.assert_equal(safetensors.numpy.load(b"".join([header, *pieces])), tensors)


def test_the_life_of_a_set(client):
    first = client.put("py-life", ROW, ids=[5, 6, 7], layers=[1, 2, 4], weights=[1, 0.1, 3], period=[20, 0, 0.1 + 9])
    assert (first["count"], first["durable"], first["period"]) == (3, True, [20, 0, 0.1 + 9])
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


def test_generate(client, api):
    recipe = {"count": 50, "seed": 3, "bounds": [[0, 0, 0], [1, 2, 3]], "radius": [0.1, 0.2]}
    api.call("PUT", "/v1/sets/py-made?durable=false", {"generate": recipe})
    expected = client.spheres("py-made").spheres
    client.generate("py-made", np.int64(50), (0.1, 0.2), seed=3, bounds=np.array(recipe["bounds"]), durable=False)
    np.testing.assert_array_equal(client.spheres("py-made").spheres, expected)
    client.generate("py-made", 5, 0.25, durable=False)
    assert client.spheres("py-made").spheres[:, 3].tolist() == [0.25] * 5


def test_put_table(client, tmp_path):
    (path := tmp_path / "bed.txt").write_text("A title\nC 1 2 3 4\n")
    assert client.put_table("py-table", path, columns=["_", "x", "y", "z", "r"], durable=False)["skipped_lines"] == 1
    assert client.spheres("py-table").spheres.tolist() == [[1, 2, 3, 4]]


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
    assert (error.status, error.code, error.detail) == (400, "bad_input", caught.value.detail)
    with pytest.raises(raysphere.ApiError, match="limt"):
        client.rays("py-row", ORIGIN, ALONG_X, limt=1)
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
