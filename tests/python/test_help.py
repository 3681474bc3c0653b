"""The client explains itself: in help(), in its errors and in the reprs of its results."""

import inspect
import json
import re
from pathlib import Path

import numpy as np
import pytest

import raysphere
from raysphere import Client, Grid, Surfaces
from raysphere._modes import MODES
from raysphere.dask import Cluster

ROW = [[3, 0, 0, 1], [6, 0, 0, 1], [9, 0, 0, 1.5]]
ORIGIN, ALONG_X = [0, 0, 0], [1, 0, 0]
SCHEMA = json.loads((Path(__file__).parents[2] / "schema/openapi.json").read_text())
METHODS = [getattr(owner, name) for owner in (Client, Cluster) for name in dir(owner) if not name.startswith("_")]
MAKERS = [Client, Cluster, Grid, Grid.box, Grid.image, Grid.camera, Surfaces, raysphere.local, raysphere.read_spheres]


@pytest.fixture
def row(remote):
    remote.put("py-help", ROW, ids=[10, 11, 12], channels={"mass": [1, 2, 3]}, durable=False)
    return remote


def test_the_help_of_each_call_explains_each_argument():
    unexplained = [
        f"{call.__qualname__}: {name}"
        for call in METHODS + MAKERS
        for name in {*inspect.signature(call).parameters} - {"self", "name", "path"}
        if not re.search(rf"`{name}`|^ *{name}:", call.__doc__, re.MULTILINE)
    ]
    assert all(call.__doc__ for call in METHODS)
    assert unexplained == []


@pytest.mark.parametrize("kind", ["rays", "points"])
def test_a_query_spells_out_the_engines_options_and_modes(row, kind):
    call = getattr(row, kind)
    parameters = SCHEMA["paths"][f"/v1/sets/{{name}}/{kind}"]["parameters"]
    shared = SCHEMA["components"]["parameters"]
    parameters = [shared[each["$ref"].split("/")[-1]] if "$ref" in each else each for each in parameters]
    options = {each["name"] for each in parameters if each["in"] == "query"}
    assert options == {*inspect.signature(call).parameters} - {
        "name",
        "points",
        "origins",
        "directions",
        "ends",
        "if_match",
    }

    with pytest.raises(raysphere.ApiError) as refusal:
        call("py-help", Grid.image(0, [0, 0, 1], [0, 1, 0], 1, 1, 1), mode="unknown")
    offered = {*re.findall(r"\w+", refusal.value.detail)} & {*MODES}
    assert offered == {name for name, mode in MODES.items() if kind in mode.kinds}
    assert [mode for mode in offered if f'"{mode}"' not in call.__doc__] == []


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda row: row.rays("py-help", ORIGIN, ALONG_X, limt=1), TypeError, "no argument limt; did you mean limit"),
        (lambda row: row.points("py-help", ORIGIN, bins=2), TypeError, r"points\(\) has no argument bins; it takes"),
        (lambda row: row.put("py-help", "bed.dump"), TypeError, r"read_spheres\('bed.dump'\)"),
        (lambda row: row.patch("py-help", Path("bed.dump")), TypeError, r"read_spheres\('bed.dump'\)"),
        (lambda row: row.points("py-help", ORIGIN).sphere, AttributeError, r'fields=\["id", "distance", "sphere"\]'),
        (lambda row: row.points("py-help", ORIGIN)[0].gap, AttributeError, 'mode="nearest"'),
        (lambda row: row.points("py-help", ORIGIN).ids, AttributeError, "no ids: they have id, distance"),
        (lambda row: row.points("py-help", ORIGIN)["id"], TypeError, "hits.id"),
        (lambda row: row.points("py-help", Surfaces(1), mode="probes").origins, AttributeError, "has .*points"),
    ],
)
def test_mistakes_say_what_to_do(row, call, error, message):
    with pytest.raises(error, match=message):
        call(row)


def test_hits_become_a_table(row):
    hits = row.rays("py-help", ORIGIN, ends=[[6, 0, 0], [0, 1, 0], [2, 0, 0]], fields=["id", "position"])
    table = hits.to_pandas()
    assert list(table) == ["query", "id", "position_x", "position_y", "position_z"]
    assert table.to_numpy().tolist() == [[0, 10, 2, 0, 0], [0, 11, 5, 0, 0], [2, 10, 2, 0, 0]]
    assert table["id"].dtype == np.int64
    assert row.points("py-help", []).to_pandas().shape == (0, 3)


def test_reprs(row):
    hits = row.rays("py-help", [[0, 9, 0], ORIGIN, ORIGIN, ORIGIN], ALONG_X, fields=["id", "exit"])
    lines = repr(hits).splitlines()
    assert lines[:3] == ["<Hits: 9 for 4 queries in py-help>", "query  id  exit", "    1  10     4"]
    assert lines[-2:] == ["    2  12  10.5", "and 3 more"]
    assert repr(hits[0]) == "<HitList of 0>\nid  exit"
    assert repr(row.points("py-help", Grid.box(0, 1, 2), mode="probes")) == "<Probes in py-help: points [8, 3]>"
    assert re.match(r"<SphereSet: 3 spheres, x 3 to 9, .*radius 1 to 1.5, .*\['mass'\]>", repr(row.spheres("py-help")))
    assert repr(Surfaces(5, 0.5, count=0)) == "Surfaces(samples=5, offset=0.5, count=0)"
    grid = Grid.image(0, [0, 0, 1], [0, 1, 0], 2, 3, 4)
    np.testing.assert_equal(vars(eval(repr(grid))), vars(grid))
