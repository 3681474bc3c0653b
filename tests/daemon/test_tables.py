"""What only the daemon does with text tables. tests/python/test_read_tables.py holds it to the rules for reading."""

import pytest

SET = "/v1/sets/table"
CSV = {"Content-Type": "text/csv"}
SPHERES = [[1.5, 2, 3, 0.25], [-4, 0.5, 6, 1]]
ROWS = "1.5,2,3,0.25\n-4,0.5,6,1\n"
BLANK_ROWS = ROWS.replace(",", " ")


def load(api, text, query=""):
    """The reply to the upload, and what was stored."""
    made = api.call("PUT", f"{SET}?durable=false{query}", text.encode(), CSV)
    return made, api.call("GET", f"{SET}/spheres")


@pytest.mark.parametrize(
    ("text", "query", "titles"),
    [
        ("# run 3\n\nx,y,z,r\n" + ROWS, "", 0),
        ("Packed bed, run 3\n\nSaved 2026-12-25,,,\nx,y,z,r\n" + ROWS, "", 2),
        ("Box,10,10,10\nSpheres with x y z and radius\nx,y,z,r\n" + ROWS, "", 2),
        ("Bed\n# x y z r\n2\n" + BLANK_ROWS, "", 2),
        ("2\nStep 100, time 0.5 s\nA bed of glass beads\n" + BLANK_ROWS, "", 3),
        ("a,b,c,d\n" + ROWS, "&columns=x,y,z,r", 1),
        (
            "ITEM: BOX\n-5 5\nITEM: ATOMS id x y z r\n7 1.5 2 3 0.25\n8 -4 0.5 6 1\n",
            "&columns=_,x,y,z,r&period=0,0,0",
            3,
        ),
    ],
    ids=ascii,
)
def test_titles_are_counted(api, text, query, titles):
    made, stored = load(api, text, query)
    assert (stored["spheres"], made["skipped_lines"]) == (SPHERES, titles)


def test_the_url_s_period_wins(api):
    assert load(api, "##PERIODIC:: 10 8 12\n" + ROWS, "&period=10,10,0")[0]["period"] == [10, 10, 0]


def test_a_bad_row_has_its_index(api):
    assert api.refuses(400, "line 5,", "PUT", SET, f"x,y,z,r\n{ROWS}\n1,2,3\n".encode(), CSV)["index"] == 2


@pytest.mark.parametrize(
    ("text", "query", "detail"),
    [
        ("", "", "the body is empty"),
        ("3 1.5 2 3.5 0.25\n8 -4 0.5 6 1\n", "", "a table without a header must be x y z r; name every column"),
        (
            'x,y,z,r,note\n1,2,3,4,"a\nb"\n1,2,3,,c\n',
            "",
            "line 4, field 4 (r) must be a radius from 0 to 1e100, not empty",
        ),
        ("x,y,z,r,note\n1,2,3,4,ITEM: 7\n1,2,3\n", "", 'line 3, "1,2,3", has 3 fields'),
        ("x,y,z,r,v" + ROWS.replace("\n", ""), "", "--data-binary"),
        (ROWS.replace("\n", ""), "", "--data-binary"),
        ('{"spheres":[[0,0,0,1]]}', "", "Content-Type: application/json"),
        ("two atoms\n2\n    1SOL     OW    1   0.126   1.624   1.679\n", "", "read_spheres"),
        ("ply\nend_header\n" + BLANK_ROWS, "", "looks like a PLY file"),
        ("ITEM: BOX\n-5 5\nITEM: ATOMS id x y z r\n7 1.5 2 3 0.25\n", "?columns=_,x,y,z,r", "a LAMMPS dump"),
        (ROWS, "?columns=x,y,z,rad", 'columns has the unknown name "rad"'),
        (ROWS, "?radius=1&radius_factor=2", "does not go with radius"),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_refused_tables_change_nothing(api, text, query, detail):
    before, _ = load(api, ROWS)
    api.refuses(400, detail, "PUT", SET + query, text.encode(), CSV)
    assert api.call("GET", SET)["version"] == before["version"]


@pytest.mark.parametrize("query", ["columns=x,y,z,r", "channels=mass", "radius=1", "radius_factor=2"])
def test_a_table_s_parameters_need_a_table(api, query):
    api.refuses(400, "text/csv", "PUT", f"{SET}?{query}", {"spheres": SPHERES})
