"""Arrays as users hold them: tables, masks and units."""

import numpy as np
import pandas as pd
import pytest

from raysphere import Grid, SphereSet, Surfaces

ROW = [[3, 0, 0, 1], [6, 0, 0, 1]]
ORIGIN, ALONG_X = [0, 0, 0], [1, 0, 0]


def frame(headings, *row):
    return pd.DataFrame([row], columns=headings.split(","))


def records(headings, *row):
    return np.array(
        [row], [(name, "f8", np.shape(value)) for name, value in zip(headings.split(","), row, strict=True)]
    )


def dictionary(headings, *row):
    return {name: [value] for name, value in zip(headings.split(","), row, strict=True)}


def subclassed(values, unit, attribute="units"):
    """As unyt and pynbody carry a unit, and astropy under the name `unit`."""
    return np.array(values, float).view(type("Quantity", (np.ndarray,), {attribute: unit}))


class Wrapped:
    """As pint carries one."""

    def __init__(self, magnitude, units):
        self.magnitude, self.units = magnitude, units


@pytest.fixture
def row(remote):
    remote.put("py-arrays", ROW, durable=False)
    return remote


@pytest.mark.parametrize("table", [frame, records, dictionary])
@pytest.mark.parametrize(
    ("headings", "values"),
    [
        ("x,y,z,r", (1, 2, 3, 0.5)),
        ("Radius,Z,Y,X", (0.5, 3, 2, 1)),
        ("x [mm],y [mm],z [mm],diameter [mm]", (1, 2, 3, 1)),
        ("speed,x,y,z,radius,units", (9, 1, 2, 3, 0.5, 9)),
        ("x,y,z,r,g,b,radius", (1, 2, 3, 255, 0, 0, 0.5)),
        ("f0,f1,f2,f3", (1, 2, 3, 0.5)),
        ("diameter,px,py,pz", (1, 1, 2, 3)),
    ],
)
def test_columns_go_by_known_names_and_else_by_position(remote, table, headings, values):
    remote.put("py-arrays", table(headings, *values), durable=False)
    assert remote.spheres("py-arrays").spheres.tolist() == [[1, 2, 3, 0.5]]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame([[1, 2, 3, 0.5]]),
        pd.DataFrame([[1, 2, 3, 0.5]], columns=[0, 1, 2, 0]),
        records("r,position", 0.5, (1, 2, 3)),
        records("x,y,z,r", 1, 2, 3, 0.5)[0],
        records("x,y,z,r", 1, 2, 3, 0.5).view(np.recarray),
        np.ma.array(records("x,y,z,r,other", 1, 2, 3, 0.5, 0), mask=[(0, 0, 0, 0, 1)]),
        np.ma.array([[1, 2, 3, 0.5]], mask=False),
        frame("r,z,y,x", 0.5, 3, 2, 1).iloc[0],
        pd.Series([1, 2, 3, 0.5]),
        frame("element,a,b,c,r", "C", 1, 2, 3, 0.5),
        frame("x,y,z,r", 1, 2, 3, 0.5).convert_dtypes(),
    ],
)
def test_other_tables(remote, table):
    remote.put("py-arrays", table, durable=False)
    assert remote.spheres("py-arrays").spheres.tolist() == [[1, 2, 3, 0.5]]


def test_a_table_brings_ids_layers_weights_and_channels(client):
    table = frame("name,id,x,y,z,r,layers,weight,mass", "Fe", 2**53 - 1, 1, 2, 3, 4, 6, 0.25, 56)
    client.put("py-arrays", table, channels=["mass"], layers=[8], durable=False)
    client.patch("py-arrays", table.assign(id=7), channels=table[["mass"]] * 2)
    stored = client.spheres("py-arrays")
    assert (stored.ids.tolist(), stored.layers.tolist()) == ([2**53 - 1, 7], [8, 6])
    assert (stored.weights.tolist(), stored.channels["mass"].tolist()) == ([0.25, 0.25], [56, 112])


@pytest.mark.parametrize("table", [frame, records, dictionary])
def test_queries_from_tables(row, table):
    assert row.points("py-arrays", table("z,y,x,r", 0, 0, 6, 9)).id.tolist() == [1]
    assert row.points("py-arrays", table("r,s,t", 6, 0, 0)).id.tolist() == [1]
    rays = table("dz,dy,dx,x,y,z", 0, 0, -1, 4.5, 0, 0)
    assert row.rays("py-arrays", rays, rays).id.tolist() == [0]
    assert row.rays("py-arrays", rays, table("z,y,x", 0, 0, 1)).id.tolist() == [1]
    assert row.rays("py-arrays", ORIGIN, ends=rays).id.tolist() == [0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.put("a", frame("id,x,y,z", 1, 2, 3, 4)), r"no column of spheres \(id, x, y, z\) is radius"),
        (lambda c: c.put("a", frame("x,y,z,a,b", 1, 2, 3, 4, 5)), r"is radius.*\[N, 4\]"),
        (lambda c: c.put("a", frame("Temperature,Points:0,Points:1,Points:2", 1, 2, 3, 4)), "is radius"),
        (lambda c: c.put("a", frame("x,y,z,size", 1, 2, 3, 4)), "is radius"),
        (lambda c: c.put("a", frame("x,y,z,radius,diameter", 1, 2, 3, 4, 5)), "several columns .* radius"),
        (lambda c: c.put("a", frame("x,y,z,r", 1, 2, 3, 4), channels=["mass"]), "channels must"),
        (lambda c: c.put("a", frame("x [mm],y,z,r [um]", 1, 2, 3, 4)), "mm but .* um"),
        (lambda c: c.put("a", frame("x,y,z,r,g,b", *range(6))), "is radius"),
        (lambda c: c.points("a", frame("x,y,r", 1, 2, 3)), "is z"),
        (lambda c: c.rays("a", ORIGIN, frame("x,y,z,vx,vy,vz", *range(6))), "as dx, dy, dz"),
    ],
)
def test_unclear_tables_are_refused(remote, call, message):
    with pytest.raises(ValueError, match=message):
        call(remote)


def masked(values):
    array = np.ma.array(values)
    array[1] = np.ma.masked
    return array


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda c: c.put("a", masked(ROW)), "spheres"),
        (lambda c: c.put("a", list(masked(ROW))), "spheres"),
        (lambda c: c.put("a", [[1, 2, np.ma.masked, 4]]), "spheres"),
        (lambda c: c.put("a", masked(records("x,y,z,r", 1, 2, 3, 4).repeat(2))), "column x of spheres"),
        (lambda c: c.put("a", SphereSet(masked(ROW), np.arange(2))), "spheres"),
        (lambda c: c.put("a", ROW, ids=masked([1, 2])), "ids"),
        (lambda c: c.put("a", ROW, period=masked([9, 9, 9])), "period"),
        (lambda c: c.patch("a", channels={"mass": masked([1, 2])}), "mass"),
        (lambda c: c.patch("a", delete=masked([1, 2])), "delete"),
        (lambda c: c.points("a", masked([ORIGIN, ORIGIN])), "points"),
        (lambda c: c.rays("a", ORIGIN, masked(ALONG_X)), "directions"),
        (lambda c: c.rays("a", ORIGIN, ALONG_X, max_distance=masked([1, 2])), "max_distance"),
        (lambda c: c.rays("a", ORIGIN, ALONG_X, exclude=masked([1, 2])), "exclude"),
        (lambda c: Grid(masked(ORIGIN), ALONG_X, 1), "origin"),
    ],
)
def test_a_masked_value_is_never_used(remote, call, name):
    with pytest.raises(ValueError, match=f"{name} has masked values"):
        call(remote)


@pytest.mark.parametrize("quantity", [subclassed, lambda *given: subclassed(*given, "unit"), Wrapped])
@pytest.mark.parametrize(
    "call",
    [
        lambda c, a, b: c.rays("py-arrays", a(ORIGIN), ends=b([9, 0, 0]), mode="count"),
        lambda c, a, b: c.rays("py-arrays", [a(0), b(0), 0], ALONG_X, mode="count"),
        lambda c, a, b: c.rays("py-arrays", a(ORIGIN), ALONG_X, max_distance=b(9), mode="count"),
        lambda c, a, b: c.rays("py-arrays", a(ORIGIN), ALONG_X, edges=b([0, 4]), mode="sum")[0],
        lambda c, a, b: c.points("py-arrays", a(ORIGIN), radius=b([9]), mode="count"),
        lambda c, a, b: c.points("py-arrays", Grid(a(ORIGIN), b(ALONG_X), 1), radius=9, mode="count"),
        lambda c, a, b: c.points("py-arrays", Grid.box(a(0), a(1), 1), radius=b(9), mode="count").ravel(),
        lambda c, a, b: c.rays("py-arrays", Grid.image(a(ORIGIN), ALONG_X, [0, 0, 1], b(1), 20, 1)).counts[0],
        lambda c, a, b: c.points("py-arrays", Surfaces(1, offset=a(1)), radius=b(9), mode="count", group=2),
        lambda c, a, b: [c.put("py-units", a(ROW), period=b([9, 9, 9]), durable=False)["count"]],
        lambda c, a, b: [c.put("py-units", {"xyz": a([ORIGIN] * 2), "r": b([1, 1])}, durable=False)["count"]],
        lambda c, a, b: [c.generate("py-units", 2, a(0.1), bounds=b([ORIGIN, [1, 1, 1]]), durable=False)["count"]],
    ],
)
def test_the_lengths_of_a_call_share_one_unit(row, quantity, call):
    kpc, mpc = (lambda values, unit=unit: quantity(values, unit) for unit in ("kpc", "Mpc"))
    assert list(call(row, kpc, kpc)) == [2]
    with pytest.raises(ValueError, match=r"units differ: (?=.* kpc)(?=.* Mpc)"):
        call(row, kpc, mpc)


def test_directions_weights_and_channels_have_units_of_their_own(remote):
    values = {"weights": subclassed([1, 2], "Msun"), "channels": {"heat": Wrapped([3, 4], "K")}}
    remote.put("py-arrays", subclassed(ROW, "kpc"), **values, durable=False)
    rays = subclassed(ORIGIN, "kpc"), subclassed(ALONG_X, "km/s")
    assert remote.rays("py-arrays", *rays, mode="sum", channels=["weight", "heat"]).tolist() == [[6, 14]]
