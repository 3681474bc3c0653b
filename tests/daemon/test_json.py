"""JSON bodies and URL parameters: what is read, what is printed, and what each refusal says."""

import json

import numpy as np
import pytest

from support.client import pack
from support.scenes import X_RAY, cloud, random_rays

SET = "/v1/sets/json"
ROW = [[3, 0, 0, 1], [6, 0, 0, 1], [9, 0, 0, 1]]
RAY = json.dumps(X_RAY)
MAX_ID = 2**53 - 1


@pytest.fixture
def row(api):
    return api.put("json", ROW)


def rays(more):
    return f'{{"rays":[{RAY}],{more}}}'


def short(value):
    return ascii(value)[:50]


def hit_ids(reply):
    return [[hit["id"] for hit in result["hits"]] for result in reply["results"]]


def test_doubles_come_back_bit_for_bit(api, rng):
    values = rng.normal(size=(2000, 5)) * 10.0 ** rng.integers(-320, 99, (2000, 5))
    values[0] = [-0.0, 5e-324, -1e100, 1e100, 0.1 + 0.2]
    values[1, 0] = 1.2345678901234567e20
    values[:, 3] = abs(values[:, 3])
    api.put("json", values[:, :4], weights=values[:, 4].tolist())
    stored = api.call("GET", f"{SET}/spheres")
    assert np.column_stack([stored["spheres"], stored["weights"]]).tobytes() == values.tobytes()


@pytest.mark.parametrize(
    ("text", "value"),
    [("3.0", 3), ("1e3", 1000), ("1200E-2", 12), ("0.05e+2", 5), ("-0", 0), ("0e999", 0), (f"{MAX_ID}.00", MAX_ID)],
)
def test_whole_numbers_in_any_spelling(api, text, value):
    api.call("PUT", SET, f'{{"spheres":[[0,0,0,1]],"ids":[{text}]}}'.encode())
    assert api.call("GET", f"{SET}/spheres")["ids"] == [value]


@pytest.mark.parametrize("text", [2**53, 2**53 + 1, f"{MAX_ID - 1}.5", "3.00000000000000000001", "1e-999", -1, '"7"'])
def test_ids_are_never_rounded(api, text):
    body = f'{{"spheres":[[0,0,0,1]],"ids":[{text}]}}'.encode()
    api.refuses(400, f"ids[0] must be a whole number from 0 to 2^53-1, not {text}", "PUT", SET, body)


def test_every_bit_of_a_seed_counts(api):
    made = []
    for seed in (2**64 - 1, 2**64 - 2, 2**63 - 1):
        api.call("PUT", SET, {"generate": {"count": 1, "radius": [0, 1], "seed": seed}})
        made.append(tuple(api.call("GET", f"{SET}/spheres")["spheres"][0]))
    assert len(set(made)) == 3


@pytest.mark.usefixtures("row")
@pytest.mark.parametrize(
    "text",
    [
        rays('"limit":2'),
        "\ufeff" + rays('"limit":2'),
        json.dumps({"limit": 2.0, "rays": [X_RAY]}, indent="\t").replace("\n", "\r\n") + "\n",
        rays('"\\u006cimit":2,"mode":"\\u0068its"'),
        '{"max_distance":6,"rays":[{"direction":[1E+0,-0.0,1e-999],"origin":[0,0,0]}]}',
    ],
    ids=short,
)
def test_spellings_of_one_query(api, text):
    reply = api.call("POST", f"{SET}/rays", text.encode())
    assert hit_ids(reply) == [[0, 1]]
    assert api.call("GET", f"/v1/queries/{reply['query_id']}")["request"] == json.loads(text.encode())


@pytest.mark.usefixtures("row")
@pytest.mark.parametrize("order", [1, -1])
def test_rays_of_every_form_share_a_batch(api, order):
    batch = [
        (X_RAY, [1]),
        ({"origin": [0, 0, 0], "end": [4.5, 0, 0]}, []),
        ({**X_RAY, "max_distance": 20}, [1, 2]),
        ({"origin": [0, 0, 0], "end": [20, 0, 0], "min_distance": 0}, [0, 1]),
    ][::order]
    reply = api.call("POST", f"{SET}/rays?min_distance=4.25", {"rays": [ray for ray, _ in batch], "max_distance": 7})
    assert hit_ids(reply) == [ids for _, ids in batch]


@pytest.mark.usefixtures("row")
@pytest.mark.parametrize(
    ("url", "ids"),
    [
        ("rays?origin=0,0,0&direction=.5,0,0", [0, 1, 2]),
        ("rays?origin=0,%200,%200&end=6e+0,0,0", [0, 1]),
        ("rays?origin=3,0,0&direction=1,0,0&inside=skip&exclude=1&fields=id,exit&method=flat", [2]),
        ("points?point=4.25,0,0&radius=1&exclude=-1", [0, 1]),
    ],
)
def test_a_probe_in_the_url(api, url, ids):
    assert hit_ids(api.call("GET", f"{SET}/{url}")) == [ids]


def test_a_reply_of_many_buffers_equals_the_binary_one(api, rng):
    api.put("json", cloud(rng, 3000, 0.1))
    batch, fields = random_rays(rng, 1500), ["id", "distance", "sphere", "position"]
    for dtype, real in (("f64", np.float64), ("f32", np.float32)):
        body = {"rays": batch, "fields": fields, "dtype": dtype}
        hits = [hit for result in api.call("POST", f"{SET}/rays", body)["results"] for hit in result["hits"]]
        tensors = api.call("POST", f"{SET}/rays", body, {"Accept": "application/x-safetensors"})
        assert len(hits) > 20_000
        for field in fields:
            assert np.array_equal(np.array([hit[field] for hit in hits], real), tensors[field])


@pytest.mark.usefixtures("row")
@pytest.mark.parametrize(
    ("url", "text", "detail"),
    [
        ("rays", "", "the body is empty"),
        ("rays", "{}", "rays is missing"),
        ("rays", f"[{RAY}]", "the body must be an object, not a list"),
        ("rays", "[" * 100_000, "not a JSON object"),
        ("rays", f'{{"rays":[{RAY}', "rays is not valid JSON: line 1, column 55 needs a comma or ], not the end"),
        ("rays", '{"rays":[],\n}', 'line 2, column 1 needs a key in double quotes, not "}"'),
        ("rays", "{'rays':[]}", "needs a key in double quotes, not 'rays'"),
        ("rays", '{"rays":[]}{}', "needs the end of the text, not an object"),
        ("rays", '{"rays":[]}\0', "needs the end of the text"),
        ("rays", f'{{"rays":[{RAY},]}}', 'rays[1] must be an object, not "]"'),
        ("rays", f'{{"rays":{RAY}}}', "rays must be a list, not an object"),
        ("rays", '{"points":[]}', 'unknown key "points"; it takes rays, grid, surfaces,'),
        ("rays", rays('"Limit":1'), 'unknown key "Limit"'),
        ("rays", rays('"limit\\u0000x":1'), "unknown key"),
        ("rays", rays('"limit":1,"limit":1'), 'has the key "limit" twice'),
        ("rays?limit=1", rays('"limit":1'), "limit is in both the URL and the body"),
        ("rays?limit=1&limit=1", rays('"radius":0'), "limit is in the URL twice"),
        ("rays?origin=0,0,0", rays('"radius":0'), 'unknown parameter "origin"'),
        ("rays", '{"rays":[{"direction":[1,0,0]}]}', "rays[0] has no origin"),
        ("rays", '{"rays":[{"origin":[1,0,0]}]}', "rays[0] needs either direction or end"),
        ("rays", json.dumps({"rays": [{**X_RAY, "end": [1, 1, 1]}]}), "rays[0] needs either direction or end"),
        ("rays", json.dumps({"rays": [X_RAY, {"direction": [0, -0.0, 0]}]}), "rays[1].direction has length zero"),
        ("rays", json.dumps({"rays": [{**X_RAY, "limit": 1}]}), 'rays[0] has the unknown key "limit"'),
        ("rays", json.dumps({"rays": [{**X_RAY, "min_distance": -1}]}), "rays[0].min_distance must be a number from 0"),
        ("rays", rays('"max_distance":null'), "max_distance must be a number from 0 to 1e100, not null"),
        ("rays", rays('"limit":1.5'), "limit must be a whole number from 1 to 2^64-1, not 1.5"),
        ("rays", rays(f'"limit":{2**64}'), "limit must be"),
        ("rays", rays(f'"layers":{2**32}'), "layers must be a whole number from 0 to 2^32-1"),
        ("rays", rays('"method":"bvh"'), 'method must be auto, flat or tree, not "bvh"'),
        ("rays", rays('"mode":3'), "mode must be a string, not 3"),
        ("rays", rays('"mode":"count","limit":1'), "limit applies to mode hits, not to mode count"),
        ("rays", rays('"mode":"intervals","fields":["id"]'), "fields applies to mode hits"),
        ("rays", rays('"profile":"uniform"'), "profile applies to mode sum, transfer or spectrum, not to mode hits"),
        ("rays", rays('"fields":[]'), "fields is empty"),
        ("rays", rays('"fields":["id","id"]'), "fields[1] repeats id"),
        ("rays", rays('"exclude":[1,2]'), "exclude has length 2, but rays has length 1"),
        ("rays", rays('"exclude":[-2]'), "exclude[0] must be an id from 0 to 2^53-1, or -1 for none"),
        ("points", '{"points":[1,2,3]}', "points[0] must be a list [x,y,z], not 1"),
        ("points", '{"points":[[1,2,3],[1,2,3,4]]}', "points[1] must have 3 numbers (x,y,z), not 4"),
        (
            "points",
            '{"points":[],"mode":"covered"}',
            'mode must be hits, count, any, sum, nearest or probes, not "covered"',
        ),
        (
            "points",
            '{"points":[],"fields":["exit"]}',
            "fields[0] must be id, row, gap, distance, sphere, image or term",
        ),
        ("points?inside=hit", '{"points":[]}', 'unknown parameter "inside"'),
        ("points", '{"points":[],"max_distance":1}', "max_distance applies to mode nearest, not to mode hits"),
        ("points", '{"points":[],"min_distance":1}', '"min_distance"; it takes points, grid, surfaces, exclude,'),
    ],
    ids=short,
)
def test_bad_queries(api, url, text, detail):
    api.refuses(400, detail, "POST", f"{SET}/{url}", text.encode())


@pytest.mark.usefixtures("row")
@pytest.mark.parametrize(
    "text", ["NaN", "-Infinity", "nan", "1e999", "-1.1e100", "01", "1.", ".5", "+1", "true", '"1"']
)
def test_bad_numbers(api, text):
    detail = f"points[0][1] must be a number from -1e100 to 1e100, not {text}"
    api.refuses(400, detail, "POST", f"{SET}/points", f'{{"points":[[0,{text},0]]}}'.encode())


@pytest.mark.usefixtures("row")
@pytest.mark.parametrize(
    ("url", "detail"),
    [
        ("rays?direction=1,0,0", "origin is missing"),
        ("rays?origin=0,0,0", "origin needs either direction or end"),
        ("rays?origin=0,0,0&direction=0,0,0", "direction has length zero"),
        ("points", "point is missing"),
        ("points?point=1,2", "point must have 3 numbers (x,y,z), not 2"),
        ("points?point=1,,3", 'point[1] must be a number from -1e100 to 1e100, not ""'),
        ("points?point=1,2,3mm", 'not "3mm"'),
        ("points?point=1,2,nan", 'not "nan"'),
        ("points?point=1,2,3&limit=1,2", 'limit takes one value, not "1,2"'),
        ("points?point=1,2,3&mode", "mode must be hits"),
        ("points?point=1,2,3&exclude=1,2", "exclude has length 2"),
    ],
)
def test_bad_urls(api, url, detail):
    api.refuses(400, detail, "GET", f"{SET}/{url}")


ONE = {"spheres": ROW[:1]}
RECIPE = {"count": 1, "radius": [0, 1]}


@pytest.mark.parametrize(
    ("method", "query", "body", "detail"),
    [
        ("PUT", "", {}, "needs spheres or, in JSON, generate"),
        ("PUT", "", {"spheres": [[0, 0, 0, -1]]}, "spheres[0][3] must be a radius from 0 to 1e100, not -1"),
        ("PUT", "", {**ONE, "weights": []}, "weights has length 0, but spheres has length 1"),
        ("PUT", "", {**ONE, "layers": [-1]}, "layers[0] must be a whole number"),
        ("PUT", "", {**ONE, "delete": []}, 'unknown key "delete"'),
        ("PUT", "", {**ONE, "period": [9, 9, -9]}, "period[2] must be a number from 0"),
        ("PUT", "?period=9,9,9", {**ONE, "period": [9, 9, 9]}, "period is in both"),
        ("PUT", "?durable=no", ONE, 'durable must be true or false, not "no"'),
        ("PUT", "", {**ONE, "durable": "false"}, 'durable must be true or false, not "false"'),
        ("PUT", "?columns=x,y,z,r", ONE, "columns in the URL applies to a table"),
        ("PUT", "", {**ONE, "generate": RECIPE}, "both spheres and generate"),
        ("PUT", "", {"generate": RECIPE, "ids": [1]}, "ids needs spheres"),
        ("PUT", "", {"generate": {"count": 1}}, "generate has no radius"),
        ("PUT", "", {"generate": {**RECIPE, "radius": [2, 1]}}, "generate.radius must have its low end first"),
        ("PUT", "", {"generate": {**RECIPE, "seed": 2**64}}, "generate.seed must be a whole number from 0 to 2^64-1"),
        ("PUT", "", {"generate": {**RECIPE, "bounds": [[0, 0, 0]]}}, "generate.bounds must have 2 corners"),
        ("PUT", "", {"generate": {**RECIPE, "bounds": [[0, 2, 0], [1, 1, 1]]}}, "its y goes down"),
        ("PUT", "", b"x,y,z,r\n0,0,0,1\n", "Content-Type: text/csv"),
        ("PUT", "", b"0 0 0 1", "Content-Type: text/csv"),
        ("PUT", "", pack(spheres=np.ones((1, 4))), "Content-Type: application/x-safetensors"),
        ("PATCH", "", {}, "a patch needs spheres with their ids, delete, channels,"),
        ("PATCH", "", ONE, "ids is missing"),
        ("PATCH", "", {"ids": [1]}, "ids needs spheres, channels, weights or layers"),
        ("PATCH", "", {"delete": [0.5]}, "delete[0] must be a whole number"),
        ("PATCH", "?durable=false", {"delete": [0]}, 'unknown parameter "durable"; it takes drop_channels'),
    ],
    ids=short,
)
def test_bad_writes_change_nothing(api, row, method, query, body, detail):
    api.refuses(400, detail, method, SET + query, body)
    assert api.call("GET", SET)["version"] == row["version"]


@pytest.mark.parametrize("key", ["é" * 5000, "a" + "😀" * 5000, '<b>\\"%s%n'], ids=short)
def test_a_detail_quotes_the_start_of_the_text(api, key):
    detail = api.refuses(400, key[:10], "PUT", SET, f'{{"{key}":1}}'.encode())["detail"]
    assert detail.endswith("set or version")
    assert len(detail) < 200


@pytest.mark.parametrize("key", [b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\xe2\x82", b"\x01"])
def test_a_detail_shows_bad_bytes_as_escapes(api, key):
    api.refuses(400, f"\\x{key[0]:02x}", "PUT", SET, b'{"' + key + b'":1}')
