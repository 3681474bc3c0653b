"""read_spheres on tables, as people save them."""

import gzip

import numpy as np
import pytest

from raysphere import FileFormatError

SPHERES = [[1.5, 2, 3, 0.25], [-4, 0.5, 6, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z,r\n1.5,2,3,0.25\n-4,5e-1,6,1\n",
        "1.5 2 3 0.25\r-4 .5 6 1",
        "1.5, 2, 3, 0.25,\n-4, 0.5, 6, 1,\n",
        '\ufeff"Diameter", Z ,Y,X,note\r\n0.5,3,2,1.5,"a, b"\r\n\r\n2,6,0.5,-4,\r\n,,,,\r\n',
        "Packed bed, run 3 of 12 on 5 May\n2\nX;Y;Z;Radius\n1,5;2;3;0,25\n-4;0,5;6;1",
        "# made by hand\n# x y z r\n  1.5\t2   3 0.25 \n# half way\n-4 +0.5 6.0D+00 1 # the last\n",
        "# z y x r\n3,2,1.5,0.25\n6,0.5,-4,1\n",
        "1,5 2 3 0,25\n\N{MINUS SIGN}4 0,5 6 1\n",
        "name\tx [mm]\ty [mm]\tz [mm]\tr [mm]\nbead 1\t1.5\t2\t3\t0.25\n\t-4\t0.5\t6\t1\n",
        'name x (m) y (m) z (m) r (m)\n"bead 1" 1.5 2 3 0.25\n"" -4 0.5 6 1\n',
        ",x,y,z,r\n0,1.5,2,3,0.25\n1,-4,0.5,6,1\n",
        'x,y,z,r,note\n1.5,2,3,0.25,"two\nlines"\n-4,0.5,6,1,3" pipe\n',
        "#Xc(1)\tYc(2)\tZc(3)\tRvir(4)\tRmax(5)\n 1.5\t 2\t 3\t 0.25\t 9\t\n -4\t 0.5\t 6\t 1\t 9\t\n",
        "x,y,z,r,note\n1.5,2,3,0.25,caf\xe9\n-4,0.5,6,1,\n".encode("latin-1"),
    ],
)
def test_variants_of_one_table(read, text):
    found = read(text)
    assert found.spheres.tolist() == SPHERES
    assert found.ids.tolist() == [0, 1]
    assert (found.layers, found.weights, found.period) == (None, None, None)


def test_optional_columns(read):
    found = read(f"weight,layers,ID,x,y,z,r\n2.5,4294967295,{2**53 - 1},1.5,2,3,0.25\n-1,2,7e0,-4,0.5,6,1\n")
    assert found.spheres.tolist() == SPHERES
    assert found.ids.tolist() == [2**53 - 1, 7]
    assert found.layers.tolist() == [2**32 - 1, 2]
    assert found.weights.tolist() == [2.5, -1]


def test_numbers_keep_every_bit(read, rng):
    spheres = np.abs(rng.normal(size=(200, 4))) * 10.0 ** rng.integers(-90, 90, (200, 4))
    assert read("\n".join(" ".join(map(repr, row)) for row in spheres.tolist())).spheres.tobytes() == spheres.tobytes()


def test_a_header_alone_is_an_empty_set(read):
    assert read("x,y,z,r\n").spheres.shape == (0, 4)


def test_gzip(read):
    packed = gzip.compress(b"C 1.5 2 3 0.25\nN -4 0.5 6 1\n")
    assert read(packed, "balls.xyzr.gz").spheres.tolist() == SPHERES
    with pytest.raises(FileFormatError, match="ended before"):
        read(packed[:-12], "balls.xyzr.gz")


@pytest.mark.parametrize(
    ("text", "settled_by", "options"),
    [
        ("1 1.5 2 3 0.25\n1 -4 0.5 6 1\n", "columns=", {"columns": "_,x,y,z,r"}),
        ("px,py,pz,size\n1.5,2,3,0.5\n-4,0.5,6,2\n", "columns=", {"columns": ["x", "y", "z", "diameter"]}),
        ("# radius a b c\n0.25 1.5 2 3\n1 -4 0.5 6\n", "columns=", {"columns": "r x y z"}),
        ("x,y,z,r,x\n1.5,2,3,0.25,0\n-4,0.5,6,1,0\n", "columns=", {"columns": "x,y,z,r,_"}),
        ("x,y,z,size\n1.5,2,3,0.25\n-4,0.5,6,1\n", "radius=", {"radius": "Size"}),
        ("x,y,z,r,g,b,radius\n1.5,2,3,9,9,9,0.25\n-4,0.5,6,9,9,9,1\n", "radius=", {"radius": "radius"}),
        ("element,x,y,z\nH,1.5,2,3\nC,-4,0.5,6\n", "radius=", {"radius": {"H": 0.25, "C": 1}}),
    ],
)
def test_an_ambiguous_table_names_what_settles_it(read, text, settled_by, options):
    with pytest.raises(FileFormatError, match=settled_by):
        read(text)
    assert read(text, **options).spheres.tolist() == SPHERES


def test_one_radius_for_all(read):
    assert read("1 2 3\n4 5 6\n", radius=0.5).spheres.tolist() == [[1, 2, 3, 0.5], [4, 5, 6, 0.5]]
    with pytest.raises(FileFormatError, match="columns="):
        read("7 1 2 3\n8 4 5 6\n", radius=0.5)


def test_ids_before_four_columns_are_recognised_aloud(read):
    with pytest.warns(UserWarning, match="id,x,y,z,r"):
        found = read("3 1.5 2 3.5 0.25\n8 -4 0.5 6 1\n")
    assert (found.ids.tolist(), found.spheres[0].tolist()) == ([3, 8], [1.5, 2, 3.5, 0.25])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("x,y,z,r\n1,2,3,1\n\n1,,3,1\n", "line 4: y is '', not a number"),
        ("1,n/a,3,1\n1,2,3,1\n", "line 1: y is 'n/a'"),
        ("x,y,z,r\n1,2,3,1\n1,5,2,3,1\n", "line 3 has 5 fields, not 4"),
        ("x y z r mass\n1 2 3 1 5\n1 2 3 1\n", "line 3 has 4 fields, not 5"),
        ("x,y,z,r\n1,2,3,1\ntotal,2,3,1\n", "line 3: x is 'total'"),
        ("x,y,z,r\n#DIV/0!,2,3,1\n1,2,3,1\n", "line 2: x is '#DIV/0!'"),
        ("x,y,z,r\nm,m,m,mm\n1,2,3,1\n", "line 2: x is 'm'"),
        ("x,y,z,r\n1,2,nan,1\n", "line 2: z is nan"),
        ("x,y,z,r\n1,2,3,1\n1,2,3,-1\n", "line 3: radius is -1"),
        ("id,x,y,z,r\n1.5,1,2,3,1\n", "line 2: id is 1.5"),
        (f"id,x,y,z,r\n{2**53 + 1},1,2,3,1\n", "line 2: id"),
        ("x;y;z;r\n1.234;2;3;1\n1;2;3;0,5\n", "line 3 has a comma in a number and line 2 a point"),
        ("x (m),y (m),z (m),r (mm)\n1,2,3,1\n", r"different units \(m, mm\)"),
        ("x,y,z,r\n1,2,3,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_name_and_line(read, text, message):
    with pytest.raises(FileFormatError, match=rf"bed\.csv: .*{message}"):
        read(text, "bed.csv")


def test_arguments_that_do_not_apply_are_refused(read):
    with pytest.raises(FileFormatError, match="frame= does not apply to the format table"):
        read("1 2 3 4\n", frame=0)
    with pytest.raises(FileFormatError, match="format must be one of"):
        read("1 2 3 4\n", format="csv")
