"""Text tables as people save and type them: each gives the same spheres as a clean one, or a refusal that says why."""

import itertools

import pytest

SET = "/v1/sets/table"
CSV = {"Content-Type": "text/csv"}
SPHERES = [[1.5, 2, 3, 0.25], [-4, 0.5, 6, 1]]
ROWS = "1.5,2,3,0.25\n-4,0.5,6,1\n"
BLANK_ROWS = ROWS.replace(",", " ")


def load(api, text, query=""):
    """The reply to the upload, and what was stored."""
    made = api.call("PUT", f"{SET}?durable=false{query}", text if isinstance(text, bytes) else text.encode(), CSV)
    return made, api.call("GET", f"{SET}/spheres")


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", " ", "  \t "])
def test_separators_line_ends_quotes_and_headers_combine(api, separator):
    marks = ["."] if "," in separator else [".", ","]
    for ending, quote, mark, header in itertools.product(["\n", "\r\n", "\r"], ["", '"'], marks, [[], [list("xYzR")]]):
        rows = [[f"{quote}{cell}{quote}".replace(".", mark) for cell in row] for row in header + SPHERES]
        text = ending.join(separator.join(row) for row in rows)
        made, stored = load(api, text)
        assert (stored["spheres"], made["skipped_lines"]) == (SPHERES, 0), repr(text)


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ('\ufeff"Diameter", Z ,Y,X,note\r\n0.5,3,2,1.5,"a, b"\r\n\r\n2,6,0.5,-4,\r\n,,,,\r\n', 0),
        (",x,y,z,radius\n0,1.5,2,3,0.25\n1,-4,0.5,6,1\n", 0),
        ("x,y,z,r,\n1.5,2,3,0.25,\n-4,0.5,6,1\n", 0),
        ('note,x,y,z,r,"mass\n(kg)"\n"say ""hi"",\n1,2,3,4",1.5,2,3,0.25,\n5" ball #2,-4,0.5,6,1,#N/A\n', 0),
        ("name\tx\ty\tz\tr\nbig ball\t1.5\t2\t3\t0.25\n\t-4\t0.5\t6\t1\n", 0),
        ("Größe;x;y;z;r\né;1,5;2;3;0,25\n;-4;0,5;6;1\n".encode("latin-1"), 0),
        ("1.5\t2\t3\t0.25\n  -4 \t0.5\t\t6 1 \n", 0),
        ("+1.5 2. 3.0D+00 .25\n\u22124 5E-01 06 1\n", 0),
        ('x,y,z,r\n"1,500",2,3,"0,250"\n-4,"0,500",6,1\n', 0),
        ("# x y z r\n" + ROWS, 0),
        ("#r,z,y,x\n0.25,3,2,1.5\n1,6,0.5,-4\n", 0),
        ("# run 3\n# Columns: x, y, z, diameter\n# in mm\n1.5 2 3 0.5\n-4 0.5 6 2\n", 0),
        ("x y z r # in mm\n# r z y x\n1.5 2 3 0.25 # first\n#9 9 9 9\n\n-4 0.5 6 1\n# end", 0),
        ("Packed bed, run 3\n\nSaved 2026-12-25,,,\nx,y,z,r\n" + ROWS, 2),
        ("sep=;\nX;Y;Z;Radius\n1,5;2;3;0,25\n-4;0,5;6;1", 1),
        ("Box,10,10,10\nSpheres with x y z and radius\nx,y,z,r\n" + ROWS, 2),
        ('"Unclosed title\n' + ROWS, 1),
        ("2\nStep 100 time 0.5\nBed of glass beads\n" + BLANK_ROWS, 3),
    ],
    ids=ascii,
)
def test_forms_of_one_table(api, text, titles):
    made, stored = load(api, text)
    assert (stored["spheres"], stored["ids"], made["skipped_lines"]) == (SPHERES, [0, 1], titles)


@pytest.mark.parametrize(
    ("columns", "text", "titles"),
    [
        ("_,x,y,z,r", "C 1.5 2 3 0.25\nN -4 0.5 6 1\n", 0),
        ("Diameter,X,Y,Z,_", "x,y,z,r,m\n0.5,1.5,2,3,9\n2,-4,0.5,6,9\n", 1),
        ("_,x,y,z,r", "ITEM: BOX\n-5 5\n0 1 0.5\nITEM: ATOMS id x y z radius\n7 1.5 2 3 0.25\n8 -4 0.5 6 1\n", 4),
    ],
    ids=ascii,
)
def test_columns_named_in_the_url(api, columns, text, titles):
    made, stored = load(api, text, f"&columns={columns}")
    assert (stored["spheres"], made["skipped_lines"]) == (SPHERES, titles)


def test_ids_layers_weights_and_period(api):
    text = f"Weight,ID,x,y,z,r,layers\n-2.5,{2**53 - 1},-4,0.5,6,1,{2**32 - 1}\n1e-3,7.0,1.5,2,3,0.25,0\n"
    made, stored = load(api, text, "&period=10,10,0")
    assert made["period"] == [10, 10, 0]
    assert (stored["spheres"], stored["ids"]) == (SPHERES, [7, 2**53 - 1])
    assert (stored["layers"], stored["weights"]) == ([0, 2**32 - 1], [1e-3, -2.5])


def test_a_header_alone_is_an_empty_set(api):
    assert load(api, "x,y,z,r")[0]["count"] == 0


def test_a_long_table_is_exact(api, rng):
    spheres = rng.uniform(0, 1, (20_000, 4)).tolist()
    assert load(api, "\n".join(" ".join(map(repr, row)) for row in spheres))[1]["spheres"] == spheres


@pytest.mark.parametrize("header", ["", "x,y,z,r\n", "Title\n# x y z r\n"], ids=ascii)
@pytest.mark.parametrize(
    "row", ["1,,3,1", "1,2,3", "1,2,3,1,5", "1,2,3,-1", "1,NA,NA,1", "nan,2,3,1", "#N/A,2,3,1", "1,2,3,1mm", '"1,2,3,1']
)
def test_a_bad_row_is_refused_by_its_line_wherever_it_stands(api, header, row):
    for above, below in ((header, ROWS), (header + ROWS + "\n", ROWS), (header + ROWS, "")):
        line = above.count("\n") + 1
        for ending in ("\n", "\r\n", "\r"):
            api.refuses(400, f"line {line},", "PUT", SET, f"{above}{row}\n{below}".replace("\n", ending).encode(), CSV)


@pytest.mark.parametrize(
    ("text", "detail"),
    [
        ("", "the body is empty"),
        ("Nothing here\n\n", "lines 1 to 2 have no row of numbers"),
        ("1 2 3 4 5\n2 3 4 5 6\n", "has 5 fields, but a table without a header must be x y z r; name every column"),
        ("A 1 N 22.4 56.2 12.4 1.7\n", "?columns="),
        ("x,y,z,d\n" + ROWS, 'line 1, "x,y,z,d", looks like a header but has no column radius'),
        ("# id x y z\n" + BLANK_ROWS, "looks like a header"),
        ("u v w diameter\n" + BLANK_ROWS, "looks like a header"),
        ("xc yc zc size\n" + BLANK_ROWS, "looks like a header"),
        ("x,y,z,r,g,b,radius\n1,2,3,9,9,9,1\n", 'line 1: the column "radius" repeats an earlier one'),
        ("ITEM: ATOMS id x y z radius\n1 2 3 4 5\n", "has 5 fields, but the header on line 1 has 7"),
        ("x,y,z,r\nmm,mm,mm,mm\n" + ROWS, 'line 2, field 1 (x) must be a number from -1e100 to 1e100, not "mm"'),
        ("x,y,z,r\n" + ROWS + "x,y,z,r\n" + ROWS, "line 4, field 1 (x)"),
        ("x,y,z,r\n" + ROWS + "END\n", 'line 4, "END", has 1 field, but the rows above have 4'),
        ("x y z r mass\n1 2 3 4 5\n1 2 4 5\n", "line 3"),
        ('x,y,z,r,note\n1,2,3,4,"a\nb"\n1,2,3,,c\n', "line 4, field 4 (r) must be a radius from 0 to 1e100, not empty"),
        ("id,x,y,z,r\n9007199254740993,0,0,0,1\n", "line 2, field 1 (id) must be a whole number from 0 to 2^53-1"),
        ("x;y;z;r\n1.234;2;3;1\n1;2;3;0,5\n", 'line 3 has "0,5", but line 2 has "1.234"; write one decimal mark'),
        ('x,y,z,r\n"1,234",2,3,1\n', 'line 2 has "1,234", whose comma may be decimal or set off thousands'),
        ("x,y,z,r,v" + ROWS.replace("\n", ""), "--data-binary"),
        (ROWS.replace("\n", ""), "--data-binary"),
        (ROWS.encode("utf-16"), "not UTF-8"),
        ('{"spheres":[[0,0,0,1]]}', "Content-Type: application/json"),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_doubtful_tables_change_nothing(api, text, detail):
    before, _ = load(api, ROWS)
    api.refuses(400, detail, "PUT", SET, text if isinstance(text, bytes) else text.encode(), CSV)
    assert api.call("GET", SET)["version"] == before["version"]


@pytest.mark.parametrize(
    ("columns", "detail"),
    [
        ("x,y,z,rad", 'columns has the unknown name "rad"'),
        ("x,y,_,r", "columns has no z"),
        ("x,y,z,r,diameter", '"diameter", which repeats an earlier column'),
        ("id,x,y,z,r", 'line 1, "1.5,2,3,0.25", has 4 fields, but columns names 5'),
    ],
)
def test_bad_columns(api, columns, detail):
    api.refuses(400, detail, "PUT", f"{SET}?columns={columns}", ROWS.encode(), CSV)
