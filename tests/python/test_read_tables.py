"""One list of text tables for both readers, the daemon's and read_spheres, and random ones to read alike."""

import itertools
import random
import re
import warnings
from dataclasses import dataclass, field
from urllib.parse import urlencode

import numpy as np
import pytest

from raysphere import FileFormatError

SET = "/v1/sets/either-reader"
SPHERES = [[1.5, 2, 3, 0.25], [-4, 0.5, 6, 1]]
HALVES = [[1.5, 2, 3, 0.5], [-4, 0.5, 6, 0.5]]
ROWS = "1.5,2,3,0.25\n-4,0.5,6,1\n"
BLANK_ROWS = ROWS.replace(",", " ")
DIAMETERS = "1.5,2,3,0.5\n-4,0.5,6,2\n"
BLANK_DIAMETERS = DIAMETERS.replace(",", " ")


@dataclass
class Outcome:
    """Rows are in the order of their ids."""

    refusal: str | None = None
    warnings: list = field(default_factory=list)
    spheres: list | None = None
    more: dict = field(default_factory=dict)

    @property
    def said(self):
        return self.refusal or " ".join(self.warnings)


def encoded(text):
    return text if isinstance(text, bytes) else text.encode()


@pytest.fixture
def by_daemon(api):
    def load(text, **options):
        url = f"{SET}?{urlencode({'durable': 'false', **options})}"
        reply = api.send("PUT", url, encoded(text), {"Content-Type": "text/csv"})
        if reply.status == 400:
            return Outcome(reply.decode()["detail"])
        made, stored = reply.decode(), api.call("GET", f"{SET}/spheres")
        more = {name: stored[name] for name in ("ids", "layers", "weights")}
        more |= {"channels": stored.get("channels", {}), "period": made["period"]}
        return Outcome(None, made.get("warnings", []), stored["spheres"], more)

    return load


@pytest.fixture
def by_python(read):
    def load(text, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                found = read(text, "bed.csv", **options)
            except FileFormatError as error:
                return Outcome(str(error).partition("bed.csv: ")[2])

        def listed(values):
            return [1] * len(found) if values is None else values[np.argsort(found.ids)].tolist()

        more = {name: listed(getattr(found, name)) for name in ("ids", "layers", "weights")}
        more["channels"] = {name: listed(values) for name, values in found.channels.items()}
        more["period"] = found.period and list(found.period)
        said = [str(warning.message).partition("bed.csv: ")[2] for warning in caught]
        return Outcome(None, said, listed(found.spheres), more)

    return load


@pytest.fixture(params=["by_daemon", "by_python"])
def load(request):
    return request.getfixturevalue(request.param)


def short(value):
    return ascii(value)[:50]


def assert_quiet(outcome, spheres=SPHERES):
    assert (outcome.said, outcome.spheres) == ("", spheres)


def names_line(message, line):
    return re.match(rf"line {line}\b", message)


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t", " ", "  \t "])
def test_separators_line_ends_quotes_and_headers_combine(load, separator):
    marks = ["."] if "," in separator else [".", ","]
    for ending, quote, mark, header in itertools.product(["\n", "\r\n", "\r"], ["", '"'], marks, [[], [list("xYzR")]]):
        rows = [[f"{quote}{cell}{quote}".replace(".", mark) for cell in row] for row in header + SPHERES]
        assert_quiet(load(ending.join(separator.join(row) for row in rows)))


@pytest.mark.parametrize(
    "text",
    [
        # Cells.
        '\ufeff"Diameter", Z ,Y,X,note\r\n0.5,3,2,1.5,"a, b"\r\n\r\n2,6,0.5,-4,\r\n,,,,\r\n',
        "1.5, 2, 3, 0.25,\n-4, 0.5, 6, 1,\n",
        "x,y,z,r,\n1.5,2,3,0.25,\n-4,0.5,6,1\n",
        'note,x,y,z,r,"mass\n(kg)"\n"say ""hi"",\n1,2,3,4",1.5,2,3,0.25,\n5" ball #2,-4,0.5,6,1,#N/A\n',
        'name\tx\ty\tz\tr\n"big\nball"\t1.5\t2\t3\t0.25\n\t-4\t0.5\t6\t1\n',
        'x,y,z,r,note\n1.5,2,3,0.25,"open\n-4,0.5,6,1,\n',
        "Größe;x;y;z;r\né;1,5;2;3;0,25\n;-4;0,5;6;1\n".encode("latin-1"),
        "1.5\t2\t3\t0.25\n  -4 \t0.5\t\t6 1 \n",
        "x y z r colour\n1.5 2 3 0.25 #ff8800\n-4 0.5 6 1 #0044cc\n",
        # Numbers.
        "+1.5 2. 3.0D+00 .25\n\N{MINUS SIGN}4 5E-01 06 1\n",
        'x,y,z,r\n"1,500",2,3,"0,250"\n-4,"0,500",6,1\n',
        "x;y;z;r\n1,500;2,000;3,000;0,250\n-4,000;0,500;6,000;1,000\n",
        "x;y;z;r\n1,5;2;3;,25\n-4;,5;6;1\n",
        # Headers.
        ",x,y,z,radius\n0,1.5,2,3,0.25\n1,-4,0.5,6,1\n",
        "x (mm),y (mm),z (mm),r (mm)\n" + ROWS,
        "X[m],Y[m],Z[m],Diam[m]\n" + DIAMETERS,
        'name x (m) y (m) z (m) r (m)\n"bead 1" 1.5 2 3 0.25\n"" -4 0.5 6 1\n',
        "# x [kpc / h] y [kpc / h] z [kpc / h] radii [kpc / h]\n" + BLANK_ROWS,
        "#Xc(1)\tYc(2)\tZc(3)\tRvir(4)\tRmax(5)\n 1.5\t 2\t 3\t 0.25\t 9\t\n -4\t 0.5\t 6\t 1\t 9\t\n",
        "x,y,z,r,x (px),diam,Xc,Rvir\n1.5,2,3,0.25,9,9,9,9\n-4,0.5,6,1,9,9,9,9\n",
        "% x y z r\n" + BLANK_ROWS,
        "//X,Y,Z,Radius\n" + ROWS,
        '"#x","y","z","r"\n' + ROWS,
        # Comments.
        "#r,z,y,x\n0.25,3,2,1.5\n1,6,0.5,-4\n",
        "# run 3\n# Columns: x, y, z, diameter\n# in mm\n" + BLANK_DIAMETERS,
        "x y z r # in mm\n# r z y x\n1.5 2 3 0.25 # first\n#9 9 9 9\n\n-4 0.5 6 1 #second\n# end",
        "x,y,z,r\n1.5,2,3,0.25 # first, and small\n-4,0.5,6,1\n",
        'x,y,z,r\n1.5,2,3,0.25\n"# half, way",,,\n-4,0.5,6,1\n',
        "name,x,y,z,r\na,1.5,2,3,0.25\n# b,9,9,9,9\nc,-4,0.5,6,1\n",
        "# made with a script\n# x and y as measured here\n" + BLANK_ROWS,
        "# Sphere centres and radii\n" + BLANK_ROWS,
        "#format x_y_z_r\n" + BLANK_ROWS,
        # Titles.
        "Packed bed, run 3\n\nSaved 2026-12-25,,,\nx,y,z,r\n" + ROWS,
        "Packed bed, run 3\n2\n" + BLANK_ROWS,
        "# x y z r\n2\n" + BLANK_ROWS,
        "Count,2,,\n" + ROWS,
        "sep=;\nX;Y;Z;Radius\n1,5;2;3;0,25\n-4;0,5;6;1",
        "Box,10,10,10\nSpheres with x y z and radius\nx,y,z,r\n" + ROWS,
        '"Unclosed title\n' + ROWS,
        "Sphere count: 2\nCell size (x,y,z):  8, 8, 8\nBox size = 8 8 8\n" + BLANK_ROWS,
        # Neighbours of what is doubted.
        "# positions in mm, radii in millimetres, speeds in m/s\nx y z r m\n1.5 2 3 0.25 7\n-4 0.5 6 1 7\n",
        "name,x,y,z,r\nsummit,1.5,2,3,0.25\nmax_2,-4,0.5,6,1\n",
        "x,y,z,r,g\n1.5,2,3,0.25,9\n-4,0.5,6,1,9\n",
    ],
    ids=short,
)
def test_forms_of_one_table(load, text):
    outcome = load(text)
    assert_quiet(outcome)
    assert outcome.more == {"ids": [0, 1], "layers": [1, 1], "weights": [1, 1], "channels": {}, "period": None}


@pytest.mark.parametrize(
    ("separator", "spheres"),
    [
        (" ", [[x, y, 0.5, 0.5] for y in (1, 2) for x in (1, 2, 3)]),
        (" ", [[x, 0.5, 0, 0.5] for x in range(9)]),
        (",", [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 0.5]]),
        (",", [[-1, -1, -1, 1], [1, 1, 1, 1], [0, 0, 0, 1]]),
        (" ", [[1.125, 2.375, 3, 1], [4.625, 5, 6, 1]]),
        ("\t", [[1.125, 2.375, 3.125, 1.625]]),
    ],
    ids=short,
)
def test_regular_arrangements_raise_no_doubt(load, separator, spheres):
    assert_quiet(load("".join(separator.join(map(str, row)) + "\n" for row in spheres)), spheres)


@pytest.mark.parametrize(
    "header", ["Weight,ID,x,y,z,r,layers", "weights,ids,x,y,z,r,Layers", "weight (kg),id(2),x,y,z,r,layers"]
)
def test_ids_layers_and_weights(load, header):
    outcome = load(f"{header}\n-2.5,{2**53 - 1},-4,0.5,6,1,{2**32 - 1}\n1e-3,7.0,1.5,2,3,0.25,0\n")
    assert_quiet(outcome)
    assert [outcome.more[name] for name in ("ids", "layers", "weights")] == [
        [7, 2**53 - 1],
        [0, 2**32 - 1],
        [1e-3, -2.5],
    ]


def test_a_column_that_only_resembles_a_known_one_may_hold_something_else(load):
    text = "x,y,z,r,weight (kg),ids\n1.5,2,3,0.25,4,9\n-4,0.5,6,1,heavy,12\n"
    assert_quiet(load(text, columns="weight:_"))
    outcome = load(text)
    assert (outcome.spheres, outcome.more["weights"], outcome.more["ids"]) == (SPHERES, [1, 1], [9, 12])
    assert re.fullmatch(r"line 3 has .heavy., .* .weight \(kg\)., so that column was ignored", outcome.said)


def test_values_that_repeat_under_a_name_like_ids_are_no_ids(load):
    outcome = load("x,y,z,r,ids\n1.5,2,3,0.25,9\n\n-4,0.5,6,1,9\n")
    assert (outcome.spheres, outcome.more["ids"]) == (SPHERES, [0, 1])
    assert re.fullmatch(r"line 4 has .9., .* .ids., so that column was ignored", outcome.said)


@pytest.mark.parametrize(
    ("text", "options", "spheres"),
    [
        ("C 1.5 2 3 0.25\nN -4 0.5 6 1\n", {"columns": "_,x,y,z,r"}, SPHERES),
        ("x,y,z,r,m\n0.5,1.5,2,3,9\n2,-4,0.5,6,9\n", {"columns": "Diameter,X,Y,Z,_"}, SPHERES),
        ("Z,Y,X,r,Rvir (kpc)\n1.5,2,3,9,0.25\n-4,0.5,6,9,1\n", {"columns": "x:z,z:x,r:rvir"}, SPHERES),
        ("Points:0,Points:1,Points:2,r\n" + ROWS, {"columns": "x:Points:0,y:Points:1,z:Points:2"}, SPHERES),
        ("pos x,y,z,grain size\n" + DIAMETERS, {"columns": "x:Pos X, diameter: grain size"}, SPHERES),
        ("x,y,z,r,id\n1.5,2,3,0.25,A7\n-4,0.5,6,1,A7\n", {"columns": "id:_"}, SPHERES),
        ("x,y,z,r\n" + ROWS, {"radius": 0.5}, HALVES),
        ("x,y,z,r,radius\n1.5,2,3,-1,\n-4,0.5,6,none,\n", {"radius": 0.5}, HALVES),
        ("1.5 2 3\n-4 0.5 6\n", {"radius": 0.5}, HALVES),
        (ROWS, {"columns": "x,y,z,r", "radius": 0.5}, HALVES),
        ("x,y,z,diameter\n1.5,2,3,1\n-4,0.5,6,4\n", {"radius_factor": 0.5}, SPHERES),
        ("a\n" + "1\n" * 999, {"columns": "x:a,y:a,z:a,r:a"}, [[1, 1, 1, 1]] * 999),
        ("x,y,z,r", {}, []),
    ],
    ids=short,
)
def test_arguments(load, text, options, spheres):
    assert_quiet(load(text, **options), spheres)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("x,y,z,r,MASS (kg),Heat\n", {"channels": "mass,heat,height:z"}),
        ("# x y z r m T[K]\n", {"channels": "mass:m,heat:T[K],height:Z"}),
        ("", {"channels": "mass,heat,height:z", "columns": "x,y,z,r,mass,heat"}),
        ("a,b,c,d,mass,heat\n", {"channels": "mass,heat,height:z", "columns": "x,y,z,r,_,_"}),
    ],
    ids=short,
)
def test_channels(load, header, options):
    outcome = load(header + "1.5,2,3,0.25,2,-7.5\n-4,0.5,6,1,5,1e9\n", **options)
    assert_quiet(outcome)
    assert outcome.more["channels"] == {"mass": [2, 5], "heat": [-7.5, 1e9], "height": [3, 6]}


def test_the_period_of_a_yade_packing(load):
    outcome = load("##PERIODIC:: 10 8 12\n1.5 2 3 0.25 -1\n-4 0.5 6 1 -1\n", columns="x,y,z,r,_")
    assert (outcome.said, outcome.spheres, outcome.more["period"]) == ("", SPHERES, [10, 8, 12])


def test_a_long_table_is_exact_and_names_a_late_line(load, rng):
    spheres = (np.abs(rng.normal(size=(3000, 4))) * 10.0 ** rng.integers(-90, 90, (3000, 4))).tolist()
    notes = ["a", '"b, c"', '"two\nlines"']
    lines = [f"{notes[row // 1000]},{','.join(map(repr, sphere))}\n" for row, sphere in enumerate(spheres)]
    assert_quiet(load("".join(["note,x,y,z,r\n", *lines])), spheres)
    assert names_line(load("".join(["note,x,y,z,r\n", *lines, "d,1,2,3,\n"])).refusal, 4002)


COUNTED = "".join(f"{row + 1} {x} {y} 2\n" for row, (x, y) in enumerate([(0.5, 1), (0.5, 2), (0.75, 1)]))
COUNTED_SPHERES = [[0.5, 1, 2, 0.5], [0.5, 2, 2, 0.5], [0.75, 1, 2, 0.5]]
NAMED = "name,x,y,z,r\na,1.5,2,3,0.25\nb,-4,0.5,6,1\n"
COLOURS = "x,y,z,r,g,b,size\n1.5,2,3,255,0,0,0.25\n-4,0.5,6,30,144,255,1\n"
HALOES = "#Rvir X Y Z\n{}\n250 1.5 2 3\n1000 -4 0.5 6\n"
KILO = {"columns": "r:Rvir", "radius_factor": 0.001}
THOUSANDS = [[1500, 2250, 900, 250]]


def case(text, line, words, remedy, spheres=SPHERES, **options):
    """`remedy` is the arguments that settle it, or what to replace in the text and by what."""
    return pytest.param(text, options, line, words, remedy, spheres, id=short(text))


def follow(load, text, options, remedy):
    return load(text, **options | remedy) if isinstance(remedy, dict) else load(text.replace(*remedy), **options)


@pytest.mark.parametrize(
    ("text", "options", "line", "words", "remedy", "spheres"),
    [
        case(COUNTED, 1, "may be an id.*id,x,y,z.*radius=", {"columns": "id,x,y,z", "radius": 0.5}, COUNTED_SPHERES),
        case(
            "7 .5 1 2\n3 .5 2 2\n40 .75 1 2\n",
            1,
            "columns='?x,y,z,r",
            {"columns": "x,y,z,r"},
            [[7, 0.5, 1, 2], [3, 0.5, 2, 2], [40, 0.75, 1, 2]],
        ),
        case("0,1,2,3\n" + ROWS, 1, "numbers the columns.*x:0,y:1,z:2,r:3", {"columns": "x:0,y:1,z:2,r:3"}),
        case(",0,1,2,3\n0,1.5,2,3,0.25\n1,-4,0.5,6,1\n", 1, "x:0", {"columns": "x:0,y:1,z:2,r:3"}, columns="_,x,y,z,r"),
        case("# px py pz dia\n" + BLANK_DIAMETERS, 1, "may be a header.*columns=", {"columns": "x,y,z,diameter"}),
        case("# east, north, up, width\n" + DIAMETERS, 1, "may be a header", {"columns": "x,y,z,diameter"}),
        case("# u v w size\n" + BLANK_DIAMETERS, 1, "may be a header", {"columns": "x,y,z,diameter"}),
        case("# Sphere centres and diameters\n" + BLANK_DIAMETERS, 1, "may be", {"columns": "x,y,z,diameter"}),
        case("V1 V2 V3 V4\n" + BLANK_DIAMETERS, 1, "may be a header", {"columns": "x,y,z,diameter"}),
        case("NA,NA,NA,0.75\n" + ROWS, 1, 'may be a row.*start it with "# "', ("NA,NA,NA", "# NA,NA,NA")),
        case("lost,lost,lost,0.75\n" + ROWS, 1, "may be a row", ("lost,lost,lost", "# ")),
        case("Bed\n? n/a null 0.75\n" + BLANK_ROWS, 2, "may be a row", ("?", "# ?")),
        case("1.5 2\n-4 0.5 6 1\n", 1, "may be a row; mend it", ("1.5 2", "1.5 2 3 0.25")),
        case("1.5mm 2mm 3mm 0.25mm\n-4 0.5 6 1\n", 1, "may be a row; mend it", ("mm", "")),
        case("c,9,9,9,9\n" + NAMED, 1, "may be a row", ("c,", "# c,")),
        case(NAMED.replace("\nb", "\n#0044cc"), 3, "as comments.*in double quotes", ("#0044cc", '"#0044cc"')),
        case(NAMED + "#c,9,9,9,9\n", 4, "as comments.*a blank after", ("#", "# ")),
        case("id,x,y,z,r\n#1,1.5,2,3,0.25\n#2,-4,0.5,6,1\n", 2, "as comments", ("#", "")),
        case("name,x,y,z,r\n# 1,1.5,2,3,0.25\n# 2,-4,0.5,6,1\n", 2, "as comments", ("# ", "")),
        case("# positions Mpc, radii kpc\n1.5 2 3 250\n-4 0.5 6 1000\n", 1, "kpc.*Mpc", {"radius_factor": 0.001}),
        case(NAMED + "Total,-2.5,2.5,9,1.25\n", 4, 'sum up.*start it with "# "', ("Total", "# Total")),
        case(NAMED + "Mean (mm):,-1.25,1.25,4.5,0.625\n# end\n", 4, "sum up", ("Mean", "# Mean")),
        case(NAMED + ",-2.5,2.5,9,1.25\n", 4, "sum up", (",-2.5", "# ,-2.5")),
        case("x\ty\tz\tr\n1,500\t2,250\t900\t250\n", 2, "thousands.*without", (",", ""), THOUSANDS),
        case("x;y;z;r\n1.500;2.250;900;250\n", 2, "thousands.*without", (".", ""), THOUSANDS),
        case(COLOURS, 1, "colour.*(columns=r:size|radius=)", {"columns": "r:size"}),
        case(COLOURS, 1, "colour.*radius=", {"radius": 0.5}, HALVES),
        case(
            HALOES.format("#Units: Positions in Mpc / h\n#Units: Lengths, and Radii in kpc / h"),
            3,
            "kpc.*Mpc.*radius_factor=",
            KILO,
            columns="r:Rvir",
        ),
        case(
            HALOES.format("#X/Y/Z: Halo position (Mpc/h).\n#Rvir: Virial size (kpc/h)."),
            3,
            "kpc.*Mpc",
            KILO,
            columns="r:Rvir",
        ),
        case(
            "Centres in mm, diameters in µm\n1.5,2,3,500\n-4,0.5,6,2000\n",
            1,
            "µm.*mm",
            {"radius_factor": 0.001},
            columns="x,y,z,diameter",
        ),
        case(
            "x_m,y,z,r_mm\n1.5,2,3,250\n-4,0.5,6,1000\n",
            1,
            "mm.*radius_factor=",
            {"radius_factor": 0.001},
            columns="x:x_m,r:r_mm",
        ),
    ],
)
def test_a_guess_is_made_aloud_and_its_remedy_works(load, text, options, line, words, remedy, spheres):
    (warning,) = load(text, **options).warnings
    assert names_line(warning, line)
    assert re.search(words, warning)
    assert_quiet(follow(load, text, options, remedy), spheres)


@pytest.mark.parametrize(
    ("text", "options", "line", "words", "remedy", "spheres"),
    [
        case("1 1.5 2 3 0.25\n1 -4 0.5 6 1\n", 1, "5 fields.*columns=", {"columns": "_,x,y,z,r"}),
        case("A 1 N 1.5 2 3 0.25\nA 1 C -4 0.5 6 1\n", 1, "columns=", {"columns": "_,_,_,x,y,z,r"}),
        case("1.5 2 3\n-4 0.5 6\n", 1, "3 fields.*radius=", {"radius": 0.5}, HALVES),
        case("7 1.5 2 3\n8 -4 0.5 6\n", 1, "4 fields.*columns=", {"columns": "id,x,y,z"}, HALVES, radius=0.5),
        case("1 1.5 2 -3\n", 1, "columns=", {"columns": "id,x,y,z", "radius": 1}, [[1.5, 2, -3, 1]]),
        case("x,y,z,d\n" + DIAMETERS, 1, "no column radius.*diameter:size", {"columns": "diameter:d"}),
        case("x,y,z\n1.5,2,3\n-4,0.5,6\n", 1, "no column radius.*radius=", {"radius": 0.5}, HALVES),
        case("X,Y,Z,Rvir\n" + ROWS, 1, "no column radius", {"columns": "r:Rvir"}),
        case("px,py,pz,r,m\n1.5,2,3,0.25,9\n-4,0.5,6,1,9\n", 2, "columns=", {"columns": "x,y,z,r,_"}),
        case("a,b,c,d\n" + ROWS, 1, "no column x.*x:Xc", {"columns": "x:a,y:b,z:c,r:d"}),
        case("# id x y z\n7 1.5 2 3\n8 -4 0.5 6\n", 1, "no column radius", {"radius": 0.5}, HALVES),
        case("u v w diameter\n" + BLANK_DIAMETERS, 1, "like a header", {"columns": "x,y,z,diameter"}),
        case("x,y,z,r\n" + ROWS, 1, "no column Rvir", {"columns": "r:r"}, columns="r:Rvir"),
        case("x,y,z,r\n" + ROWS, 1, "no column mass", {"channels": "mass:r"}, channels="mass"),
        case(
            "x,y,z,r,g,b,radius\n1.5,2,3,9,9,9,0.25\n-4,0.5,6,9,9,9,1\n", 1, "radius.? repeats", {"columns": "r:radius"}
        ),
        case("x,y,z,r,x\n1.5,2,3,0.25,0\n-4,0.5,6,1,0\n", 1, "repeats.*columns=", {"columns": "x,y,z,r,_"}),
        case(
            '"x" "y" "z" "r"\n"a" 1.5 2 3 0.25\n"b" -4 0.5 6 1\n',
            2,
            "header on line 1.*columns=",
            {"columns": "_,x,y,z,r"},
        ),
        case(
            "x (m),y (m),z (m),r (mm)\n1.5,2,3,250\n-4,0.5,6,1000\n",
            1,
            "units.*radius_factor=",
            {"radius_factor": 0.001},
        ),
        case("x (m),y (m),z (mm),r\n" + ROWS, 1, "units.*convert them to one", ("mm", "m")),
        case("x,y,z,r\nmm,mm,mm,mm\n" + ROWS, 2, "mm", ("mm,mm,mm,mm", "#mm,mm,mm,mm")),
        case("Box 10 10 10\n" + BLANK_ROWS, 1, "Box", ("Box", "# Box")),
        case("x;y;z;r\n1.500,0;2250;900;250\n", 2, "nothing between thousands", ("1.500,0", "1500"), THOUSANDS),
        case("x;y;z;r\n1\xa0500;2250;900;250\n", 2, "nothing between thousands", ("\xa0", ""), THOUSANDS),
        case("id,x,y,z,r\nA,1.5,2,3,0.25\nB,-4,0.5,6,1\n", 2, "columns=id:_|ids=False", {"columns": "id:_"}),
        case("id,x,y,z,r\n0,1.5,2,3,0.25\n1,-4,0.5,6,1\nSum,,,,\n", 4, "start it with #", ("Sum", "#Sum")),
        case("x;y;z;r\n1.500;2;3;0,25\n-4;0,5;6;1\n", 2, "one decimal mark", ("1.500", "1,5")),
        case('x,y,z,r\n"1,500",2250,900,250\n', 2, "nothing between thousands", ('"1,500"', "1500"), THOUSANDS),
    ],
)
def test_a_refusal_has_a_remedy_that_works(load, text, options, line, words, remedy, spheres):
    refusal = load(text, **options).refusal
    assert names_line(refusal, line)
    assert re.search(words, refusal)
    assert_quiet(follow(load, text, options, remedy), spheres)


def test_a_table_without_the_header_that_an_argument_needs(load):
    text = "1.5,2,3,0.25,7\n-4,0.5,6,1,8\n"
    assert re.search("no header with the column mass; add one, or .*columns=", load(text, channels="mass").refusal)
    assert "no header with the column size" in load(ROWS, columns="r:size").refusal
    assert_quiet(load("x,y,z,r,mass\n" + text, channels="mass"))
    assert_quiet(load(text, channels="mass", columns="x,y,z,r,mass"))


def test_a_repeated_id_is_named_by_its_line(load):
    text = 'note,id,x,y,z,r\n"two\nlines",7,1.5,2,3,0.25\n\nb,7,-4,0.5,6,1\n'
    assert re.search(r"line 5\b.*line 2\b|lines? 2 and (line )?5\b", load(text).said)
    assert_quiet(load(text, columns="id:_"))


@pytest.mark.parametrize("header", ["", "x,y,z,r\n", "Title\n# x y z r\n"], ids=short)
@pytest.mark.parametrize(
    "row",
    [
        "1,,3,1",
        "1,2,3",
        "1,2,3,1,5",
        "1,2,3,-1",
        "1,NA,NA,1",
        "nan,2,3,1",
        "#N/A,2,3,1",
        "1,2,3,1mm",
        '"1,2,3,1',
        "1_0,2,3,1",
        "1e101,2,3,1",
    ],
)
def test_a_bad_row_is_refused_by_its_line_wherever_it_stands(load, header, row):
    places = ((header, ROWS), (header + ROWS + "\n", ROWS), (header + ROWS, ""))
    for (above, below), ending in zip(places, ("\n", "\r\n", "\r"), strict=True):
        assert names_line(load(f"{above}{row}\n{below}".replace("\n", ending)).refusal, above.count("\n") + 1)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("Nothing here\n\n", {}, "lines 1 to 2 have no row of numbers"),
        ("x,y,z,r\n" + ROWS + "x,y,z,r\n" + ROWS, {}, "line 4"),
        ("x,y,z,r\n" + ROWS + "END\n", {}, "line 4"),
        ("x y z r mass\n1 2 3 4 5\n1 2 4 5\n", {}, "line 3"),
        ("x,y,z,r,mass\n1,2,3,4,5\n1,2,3,4,\n", {"channels": "mass"}, "line 3"),
        ("id,x,y,z,r\n9007199254740993,0,0,0,1\n", {}, "line 2"),
        ("id,x,y,z,r\n1.5,0,0,0,1\n", {}, "line 2"),
        (ROWS, {"columns": "x,y,_,r"}, "has no"),
        (ROWS, {"columns": "x,y,z,r,diameter"}, "repeats an earlier"),
        (ROWS, {"columns": "id,x,y,z,r"}, "4 fields"),
        (ROWS, {"columns": "x:a,y,z,r"}, "a role and a header's name"),
        (ROWS, {"columns": "mass:m"}, "a role and a header's name"),
        (ROWS, {"columns": "r:a,diameter:b"}, "already says"),
        (ROWS, {"columns": "r:a", "radius": 1}, "already says"),
        (ROWS, {"radius": -1}, "from 0 to 1e100"),
        (ROWS, {"radius_factor": float("inf")}, "from 0 to 1e100"),
        (ROWS, {"channels": "weight"}, "cannot name a channel"),
        (ROWS, {"channels": "2nd"}, "cannot name a channel"),
        (ROWS, {"channels": "a,a"}, "twice"),
        (ROWS, {"channels": ",".join(f"c{index}:x" for index in range(65))}, "one too many"),
        (b"PK\x03\x04\x14\x00\x06\x00" + bytes(range(255, 0, -1)), {}, "is binary"),
    ],
    ids=short,
)
def test_other_refusals(load, text, options, words):
    assert words in load(text, **options).refusal


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named(load, encoding):
    text = ("x\ty\tz\tr\n" + ROWS.replace(",", "\t")).encode(encoding)
    assert re.search("is UTF-16.*save it as CSV in UTF-8", load(text).refusal)
    assert_quiet(load(text.decode(encoding).encode()))


def random_table(choose):
    """A table with the quirks of the lists above in any mix, its arguments, and the spheres that it holds."""
    separator, mark = choose.choice(
        [(",", "."), (", ", "."), (";", ","), (";", "."), ("\t", ","), (" ", "."), ("\t", ".")]
    )
    spheres = [[choose.randint(1, 9999) / 16 + 1 / 32 for _ in range(4)] for _ in range(choose.randint(1, 5))]
    names, options = list("xyzr"), {}
    header = choose.choice(["", "{}", "{}", "# {}", "#{}", "# Columns: {}"])
    if header or choose.random() < 0.5:
        names += choose.sample(["note", "mass"], choose.randint(0, 2))
        choose.shuffle(names)
        if not header:
            options["columns"] = ",".join("_" if name in ("note", "mass") else name for name in names)
        elif "mass" in names:
            options["channels"] = "mass"

    def cell(name, sphere):
        if name == "note":
            return choose.choice(["a", "größe", '"b, c; d"', '"two\nlines"', '"say ""so"""', "no#3", '""'])
        value = sphere["xyzr".find(name)]
        number = choose.choice(["{}", "{}", "+{}", "{:.10e}", '"{}"', "{:.10E}"]).format(value)
        return number.replace(".", mark).replace("E", "D")

    spell = choose.choice([str, str.upper, "{} (mm)".format, '"{}"'.format][: 3 if "#" in header else 4])
    lines = choose.sample(["Packed bed 3", "Count: 5", "# by hand", "", "Box: 8 x 8 x 8 cm"], choose.randint(0, 2))
    lines.append(header.format(separator.join(map(spell, names))))
    for sphere in spheres:
        lines.append(separator.join(cell(name, sphere) for name in names) + choose.choice(["", "", " ", " # note"]))
        lines += choose.sample(["", "# a note", separator * 3], choose.randint(0, 1))
    return choose.choice(["\n", "\r\n", "\r"]).join(lines), options, spheres


def damaged(text, choose):
    pieces = [
        '"',
        "#",
        "# ",
        ",",
        ";",
        "\t",
        " ",
        "\n",
        ".",
        "-",
        "NA",
        "x",
        "r",
        "0",
        "",
        "",
        "(",
        ": ",
        "Total",
        "\n0,1,2,3\n",
    ]
    for _ in range(choose.randint(1, 3)):
        at = choose.randrange(len(text) + 1)
        text = text[:at] + choose.choice(pieces) + text[at + choose.choice([0, 0, 1, 4, 20]) :]
    return text


def gist(outcome):
    """All but the wording."""
    doubts = sorted(re.match(r"line \d+", warning)[0] for warning in outcome.warnings)
    return outcome.refusal is None, outcome.spheres, outcome.more, doubts


def test_random_tables_are_read_rightly_and_damaged_ones_alike(by_daemon, by_python, request):
    choose, verdicts = random.Random(request.config.getoption("seed")), set()
    for _ in range(150):
        text, options, spheres = random_table(choose)
        ours, theirs = by_python(text, **options), by_daemon(text, **options)
        assert (ours.said, ours.spheres, gist(ours)) == ("", spheres, gist(theirs)), (text, options)
        text = damaged(text, choose)
        ours, theirs = by_python(text, **options), by_daemon(text, **options)
        if "has no header: read as" not in ours.said:  # The input of Voro++, which only read_spheres takes.
            assert gist(ours) == gist(theirs), (text, options, ours.said, theirs.said)
        verdicts.add((ours.refusal is None, bool(ours.warnings)))
    assert verdicts == {(True, True), (True, False), (False, False)}
