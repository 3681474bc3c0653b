"""Text tables that both readers, the daemon's and read_spheres, take without a word."""

import itertools

import numpy as np
import pytest

from support.tables import (
    BLANK_DIAMETERS,
    BLANK_ROWS,
    DIAMETERS,
    HALVES,
    ROWS,
    SPHERES,
    assert_quiet,
    names_line,
    short,
)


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
        "# made with a short script\n# x and y as measured here\n" + BLANK_ROWS,
        "Glass beads after a day of settling\n" + BLANK_ROWS,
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
        "# x y z r (mm)\n" + BLANK_ROWS,
        "# x, y, z and r in mm\nx,y,z,r\n" + ROWS,
        "Beads of radius 0.25 mm and more\n" + ROWS,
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
    outcome = load(f"{header}\n-2.5,{2**53 - 1},1.5,2,3,0.25,{2**32 - 1}\n1e-3,7.0,-4,0.5,6,1,0\n")
    assert_quiet(outcome)
    assert [outcome.more[name] for name in ("ids", "layers", "weights")] == [
        [2**53 - 1, 7],
        [2**32 - 1, 0],
        [-2.5, 1e-3],
    ]


@pytest.mark.parametrize(
    ("text", "options", "spheres"),
    [
        ("C 1.5 2 3 0.25\nN -4 0.5 6 1\n", {"columns": "_,x,y,z,r"}, SPHERES),
        ("x,y,z,r,m\n0.5,1.5,2,3,9\n2,-4,0.5,6,9\n", {"columns": "Diameter,X,Y,Z,_"}, SPHERES),
        (
            "Z,Y,X,r,Rvir (kpc)\n1.5,2,3,9,0.25\n-4,0.5,6,9,1\n",
            {"columns": "x:z,z:x,r:rvir", "radius_factor": 1},
            SPHERES,
        ),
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
    assert (outcome.refusal, outcome.spheres, outcome.more["period"]) == (None, SPHERES, [10, 8, 12])


def test_a_long_table_is_exact_and_names_a_late_line(load, rng):
    spheres = (np.abs(rng.normal(size=(3000, 4))) * 10.0 ** rng.integers(-90, 90, (3000, 4))).tolist()
    notes = ["a", '"b, c"', '"two\nlines"']
    lines = [f"{notes[row // 1000]},{','.join(map(repr, sphere))}\n" for row, sphere in enumerate(spheres)]
    assert_quiet(load("".join(["note,x,y,z,r\n", *lines])), spheres)
    assert names_line(load("".join(["note,x,y,z,r\n", *lines, "d,1,2,3,\n"])).refusal, 4002)
