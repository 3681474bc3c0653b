"""Safetensors bodies, held against the public package and against JSON."""

import json
import struct

import numpy as np
import pytest
import safetensors.numpy

from support.client import SAFETENSORS, pack
from support.scenes import MODES, RAY_FIELDS, as_rays, cloud, describe

SET = "/v1/sets/binary"
SENDS = {"Content-Type": SAFETENSORS}
POINT = {"dtype": "F64", "shape": [1, 3], "data_offsets": [0, 24]}


def assemble(header, data, misalignment=0):
    text = json.dumps(header).encode()
    text += b" " * ((misalignment - len(text)) % 8)
    return struct.pack("<Q", len(text)) + text + data


def split(body):
    start = 8 + struct.unpack_from("<Q", body)[0]
    return json.loads(body[8:start]), start


def exchange(api, method, path, **tensors):
    """Both ways through the public package, which refuses gaps. Also checks each tensor's alignment."""
    body = safetensors.numpy.save(tensors, metadata={"made by": "a test"}) if tensors else None
    reply = api.send(method, path, body, {**SENDS, "Accept": SAFETENSORS})
    assert reply.status == 200, reply.body
    loaded, (header, start) = safetensors.numpy.load(reply.body), split(reply.body)
    for name, array in loaded.items():
        assert (start + header[name]["data_offsets"][0]) % array.itemsize == 0
    return loaded, header["__metadata__"]


@pytest.fixture
def scene(api, rng):
    return api.put("binary", cloud(rng, 500, 0.15))


@pytest.mark.usefixtures("scene")
@pytest.mark.parametrize("count", [0, 101])
@pytest.mark.parametrize(("kind", "options"), MODES, ids=describe)
def test_every_mode_equals_json(api, rng, kind, options, count):
    origins, ends = rng.uniform(0, 1, (2, count, 3))
    tensors = {"origins": origins, "ends": ends} if kind == "rays" else {"points": origins}
    query = "&".join(f"{key}={value}" for key, value in {**options, "method": "tree"}.items())
    out, _ = exchange(api, "POST", f"{SET}/{kind}?{query}", **tensors)
    probes = as_rays(origins, ends, "end") if kind == "rays" else origins.tolist()
    results = api.query("binary", kind, probes, **options, method="tree")

    mode = options.get("mode", "hits")
    if mode in ("hits", "intervals"):
        assert out.pop("offsets").tolist() == np.cumsum([0] + [result["count"] for result in results]).tolist()
        assert len(out) == 1 + (kind == "rays") + (mode == "hits")
        for field, column in out.items():
            assert column.dtype == (np.int64 if field == "id" else np.float64)
            assert column.tolist() == [hit[field] for result in results for hit in result[mode]]
    else:
        assert list(out) == [mode]
        assert out[mode].dtype == {"count": np.int64, "any": np.bool_}.get(mode, np.float64)
        assert out[mode].tolist() == pytest.approx([result[mode] for result in results], rel=1e-12)


def test_every_field_narrowed_with_an_odd_number_of_hits(api):
    made = api.put("binary", [[0.1, 0.05, 0, 0.2]], period=[1, 0, 0])
    path = f"{SET}/rays?max_distance=2.5&fields={','.join(RAY_FIELDS)},image"
    ray = {"origins": np.zeros((1, 3)), "directions": np.eye(3)[:1]}
    wide, metadata = exchange(api, "POST", path, **ray)
    narrow, _ = exchange(api, "POST", f"{path}&dtype=f32", **ray)

    assert wide["image"].tolist() == [[0, 0, 0], [1, 0, 0], [2, 0, 0]]
    assert (wide["sphere"].shape, wide["position"].shape, wide["impact"].shape) == ((3, 4), (3, 3), (3,))
    for name, column in wide.items():
        assert narrow[name].dtype == (np.int64 if name in ("offsets", "id", "image") else np.float32)
        assert np.array_equal(narrow[name], column.astype(narrow[name].dtype))
    assert (metadata["set"], metadata["version"]) == ("binary", str(made["version"]))
    assert api.call("GET", f"/v1/queries/{metadata['query_id']}")["method"] == metadata["method"]
    assert list(json.loads(metadata["timing_ms"])) == ["queue", "upload", "compute", "download", "total"]


def test_a_reply_of_many_pieces_is_one_set_of_tensors(api):
    api.put("binary", [[0, 0, 0, 1], [0, 0, 0, 2]])
    points = np.zeros((600_000, 3))
    points[:, 0] = np.arange(len(points)) % 4
    out, _ = exchange(api, "POST", f"{SET}/points", points=points)
    assert np.array_equal(np.diff(out["offsets"]), np.tile([2, 2, 1, 0], len(points) // 4))
    assert np.array_equal(out["id"], np.tile([0, 1, 0, 1, 1], len(points) // 4))


@pytest.mark.parametrize("misalignment", [0, 1, 4])
@pytest.mark.parametrize(("real", "integer"), [("<f8", "<i8"), ("<f8", "<u8"), ("<f4", "<i4"), ("<f4", "<u4")])
def test_sets_in_any_dtype_and_alignment(api, rng, real, integer, misalignment):
    top = np.iinfo(integer).max
    sent = {
        "spheres": cloud(rng, 101).astype(real),
        "ids": (min(top, 2**53 - 1) - np.arange(101)[::-1]).astype(integer),
        "layers": (min(top, 2**32 - 1) - np.arange(101)).astype(integer),
        "weights": rng.normal(size=101).astype(real),
    }
    body = pack(**sent)
    header, start = split(body)
    made = api.call("PUT", SET, assemble(header, body[start:], misalignment), SENDS)
    stored, metadata = exchange(api, "GET", f"{SET}/spheres")
    assert {name: array.tolist() for name, array in stored.items()} == {n: a.tolist() for n, a in sent.items()}
    assert metadata == {"set": "binary", "version": str(made["version"]), "period": "null", "cell": "null"}


@pytest.mark.parametrize("kind", [SAFETENSORS, "application/json"])
@pytest.mark.parametrize("period", [None, [1 / 3, 2e100 / 3, 0]])
def test_a_read_back_makes_the_same_set(api, kind, period):
    api.put("binary", [[0.1, 0, 0, 0.1]], ids=[7], channels={"m": [2]}, period=period or [0, 0, 0])
    download = api.send("GET", f"{SET}/spheres", headers={"Accept": kind}).body
    before = api.call("GET", f"{SET}/spheres")
    assert api.call("PUT", SET, download, {"Content-Type": kind})["period"] == period
    assert api.call("GET", f"{SET}/spheres") | {"version": before["version"]} == before


@pytest.mark.parametrize("text", ["1 box", "[1,1]", "[1,1,-1]", "[1,1,1]x", "nul", ""])
def test_a_period_in_the_metadata_must_be_clear_unless_the_url_has_one(api, text):
    body = safetensors.numpy.save({"spheres": np.full((1, 4), 0.1)}, metadata={"period": text})
    api.refuses(400, "__metadata__.period must be", "PUT", SET, body, SENDS)
    assert api.call("PUT", f"{SET}?period=2,0,0", body, SENDS)["period"] == [2, 0, 0]


@pytest.mark.usefixtures("scene")
def test_a_download_uploads_again_and_takes_a_patch(api):
    download = api.send("GET", f"{SET}/spheres?limit=3", headers={"Accept": SAFETENSORS}).body
    assert api.call("PUT", SET, download, SENDS)["count"] == 3
    api.binary("PATCH", SET, spheres=np.ones((1, 4)), ids=np.array([9]), delete=np.array([0, 2], np.int32))
    assert api.call("GET", f"{SET}/spheres")["ids"] == [1, 9]


def test_each_ray_has_its_own_range_and_exclusion(api):
    api.put("binary", [[3, 0, 0, 1], [6, 0, 0, 1], [9, 0, 0, 1]])
    out, _ = exchange(
        api,
        "POST",
        f"{SET}/rays?max_distance=1",
        origins=np.zeros((3, 3)),
        directions=np.eye(3)[[0, 0, 0]],
        min_distance=np.array([0, 4.5, 0], np.float32),
        max_distance=np.array([6, np.inf, np.inf]),
        exclude=np.array([-1, -1, 1], np.int32),
    )
    assert (out["offsets"].tolist(), out["id"].tolist()) == ([0, 2, 4, 6], [0, 1, 1, 2, 0, 2])


@pytest.mark.usefixtures("scene")
@pytest.mark.parametrize("row", [0, 63, 99])
@pytest.mark.parametrize(
    ("name", "value", "detail"),
    [
        ("origins", [0, np.nan, 0], "[1] must be a number from -1e100 to 1e100, not nan"),
        ("origins", [-np.inf, 0, 0], "[0] must be a number from -1e100 to 1e100, not -inf"),
        ("directions", [1, 1, np.nextafter(1e100, np.inf)], "[2] must be a number"),
        ("directions", [0, -0.0, 0], " has length zero"),
        ("min_distance", np.inf, " must be a number from 0 to 1e100, not inf"),
        ("max_distance", -1e-300, " must be a number from 0 to 1e100, not -1e-300"),
        ("exclude", -2, " must be an id from 0 to 2^53-1, or -1 for none, not -2"),
    ],
)
def test_a_bad_value_is_found_in_any_row(api, name, value, detail, row):
    tensors = {"origins": np.ones((100, 3)), "directions": np.ones((100, 3)), "exclude": np.ones(100, int)}
    tensors |= {"min_distance": np.ones(100), "max_distance": np.ones(100)}
    tensors[name][row] = value
    api.refuses(400, f"{name}[{row}]{detail}", "POST", f"{SET}/rays", pack(**tensors), SENDS)


@pytest.mark.parametrize(
    ("tensors", "detail"),
    [
        ({"spheres": np.ones((64, 4)) * [1, 1, 1, -1]}, "spheres[0][3] must be a radius"),
        ({"spheres": np.ones((1, 3))}, "spheres.shape must be [N,4], with x,y,z,r in each row"),
        ({"spheres": np.ones((1, 4), int)}, 'spheres.dtype must be F32 or F64, not "I64"'),
        ({"ids": np.ones(1)}, 'ids.dtype must be I32, U32, I64 or U64, not "F64"'),
        ({"ids": np.ones((1, 1), int)}, "ids.shape must be [N]"),
        ({"ids": np.array([2**53])}, f"ids[0] must be a whole number from 0 to 2^53-1, not {2**53}"),
        ({"ids": np.array([2**64 - 1], np.uint64)}, f"not {2**64 - 1}"),
        ({"layers": np.array([-1], np.int32)}, "layers[0] must be a whole number from 0 to 2^32-1, not -1"),
        ({"weights": np.ones(2)}, "weights has length 2, but spheres has length 1"),
        ({"radii": np.ones(1)}, 'unknown key "radii"; it takes spheres, ids, layers, weights'),
    ],
)
def test_bad_sets_change_nothing(api, scene, tensors, detail):
    api.refuses(400, detail, "PUT", SET, pack(**{"spheres": np.ones((1, 4)), **tensors}), SENDS)
    assert api.call("GET", SET)["version"] == scene["version"]


ONES = np.ones((1, 3))
EXCLUDE = {"dtype": "I64", "shape": [1], "data_offsets": [16, 24]}


@pytest.mark.usefixtures("scene")
@pytest.mark.parametrize(
    ("url", "body", "detail"),
    [
        ("points", b"", "not safetensors"),
        ("points", b'{"points":[[0,0,0]]}', "not safetensors"),
        ("points", struct.pack("<Q", 2**64 - 4) + b"{}", "not safetensors"),
        ("points", struct.pack("<Q", 1) + b"{}", "the safetensors header is not valid JSON"),
        ("points", assemble({}, b""), "points is missing"),
        ("points", assemble({"points": POINT}, bytes(23)), "ends at byte 24, but the data has only 23"),
        ("points", assemble({"points": POINT}, bytes(25)), "cover 24 bytes, but must cover all 25"),
        ("points", assemble({"points": {**POINT, "shape": [2**61 + 1, 3]}}, bytes(24)), "spans 24 bytes"),
        ("points", assemble({"points": {**POINT, "data_offsets": [24, 0]}}, bytes(24)), "must be [begin,end]"),
        ("points", assemble({"points": {"dtype": "F64"}}, b""), "points has no shape or data_offsets"),
        ("points", assemble({"points": POINT, "exclude": EXCLUDE}, bytes(32)), "points and exclude overlap"),
        ("points", pack(points=ONES, pointz=ONES).replace(b"pointz", b"points"), 'has the key "points" twice'),
        ("points", pack(points=ONES, exclude=np.array([2**64 - 1], np.uint64)), "exclude[0] must be an id"),
        ("points?exclude=1", pack(points=ONES, exclude=np.array([1])), "exclude is in both"),
        ("rays", pack(origins=ONES), "origins needs either directions or ends"),
        ("rays", pack(origins=ONES, directions=ONES, ends=ONES), "and not both"),
        ("rays", pack(origins=np.ones((3, 3)), ends=np.ones((2, 3))), "ends has length 2, but origins has length 3"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_bad_layouts(api, url, body, detail):
    api.refuses(400, detail, "POST", f"{SET}/{url}", body, SENDS)
