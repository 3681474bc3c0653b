"""Text tables that both readers refuse, and the remedies that they name."""

import re

import pytest

from raysphere._readers.table_doubts import _UNITS
from support.daemon import ROOT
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

COUNTED = "".join(f"{row + 1} {x} {y} 2\n" for row, (x, y) in enumerate([(0.5, 1), (0.5, 2), (0.75, 1)]))
COUNTED_SPHERES = [[0.5, 1, 2, 0.5], [0.5, 2, 2, 0.5], [0.75, 1, 2, 0.5]]
NAMED = "name,x,y,z,r\na,1.5,2,3,0.25\nb,-4,0.5,6,1\n"
COLOURS = "x,y,z,r,g,b,size\n1.5,2,3,255,0,0,0.25\n-4,0.5,6,30,144,255,1\n"
HALOES = "#Rvir X Y Z\n{}\n250 1.5 2 3\n1000 -4 0.5 6\n"
KILO = {"columns": "r:Rvir", "radius_factor": 0.001}
SUMS = "-2.5,2.5,9,1.25\n"
THOUSANDS = [[1500, 2250, 900, 250]]


def case(text, line, words, remedy, spheres=SPHERES, **options):
    """`remedy` is the arguments that settle it, or what to replace in the text and by what."""
    return pytest.param(text, options, line, words, remedy, spheres, id=short(text))


def follow(load, text, options, remedy):
    return load(text, **options | remedy) if isinstance(remedy, dict) else load(text.replace(*remedy), **options)


@pytest.mark.parametrize(
    ("text", "options", "line", "words", "remedy", "spheres"),
    [
        case(COUNTED, 1, "with an id.*id,x,y,z.*radius=", {"columns": "id,x,y,z", "radius": 0.5}, COUNTED_SPHERES),
        case(
            "7 .5 1 2\n3 .5 2 2\n40 .75 1 2\n",
            1,
            "columns='?x,y,z,r",
            {"columns": "x,y,z,r"},
            [[7, 0.5, 1, 2], [3, 0.5, 2, 2], [40, 0.75, 1, 2]],
        ),
        case("0,1,2,3\n" + ROWS, 1, "numbers the columns.*x:0,y:1,z:2,r:3", {"columns": "x:0,y:1,z:2,r:3"}),
        case(",0,1,2,3\n0,1.5,2,3,0.25\n1,-4,0.5,6,1\n", 1, "x:0", {"columns": "x:0,y:1,z:2,r:3"}, columns="_,x,y,z,r"),
        case("# px py pz dia\n" + BLANK_DIAMETERS, 1, "like a header.*title.*columns=", {"columns": "x,y,z,diameter"}),
        case("# east, north, up, width\n" + DIAMETERS, 1, "like a header", {"columns": "x,y,z,diameter"}),
        case("# u v w size\n" + BLANK_DIAMETERS, 1, "like a header", {"columns": "x,y,z,diameter"}),
        case("# Sphere centres and diameters\n" + BLANK_DIAMETERS, 1, "like a header", {"columns": "x,y,z,diameter"}),
        case("V1 V2 V3 V4\n" + BLANK_DIAMETERS, 1, "like a header", {"columns": "x,y,z,diameter"}),
        case("NA,NA,NA,0.75\n" + ROWS, 1, 'title, or a row.*start a title with "# "', ("NA,NA,NA", "# NA,NA,NA")),
        case("lost,lost,lost,0.75\n" + ROWS, 1, "title, or a row", ("lost,lost,lost", "# ")),
        case("Bed\n? n/a null 0.75\n" + BLANK_ROWS, 2, "title, or a row", ("?", "# ?")),
        case("1.5 2\n-4 0.5 6 1\n", 1, "mend the row", ("1.5 2", "1.5 2 3 0.25")),
        case("1.5mm 2mm 3mm 0.25mm\n-4 0.5 6 1\n", 1, "mend the row", ("mm", "")),
        case("c,9,9,9,9\n" + NAMED, 1, "title, or a row", ("c,", "# c,")),
        case(NAMED.replace("\nb", "\n#0044cc"), 3, "comment or a row.*in double quotes", ("#0044cc", '"#0044cc"')),
        case(NAMED + "#c,9,9,9,9\n", 4, "comment or a row.*a blank after", ("#", "# ")),
        case("id,x,y,z,r\n#1,1.5,2,3,0.25\n#2,-4,0.5,6,1\n", 2, "comment or a row", ("#", "")),
        case("name,x,y,z,r\n# 1,1.5,2,3,0.25\n# 2,-4,0.5,6,1\n", 2, "comment or a row", ("# ", "")),
        case("# Halo positions Mpc, radii kpc\n1.5 2 3 250\n-4 0.5 6 1000\n", 1, "kpc.*Mpc", {"radius_factor": 0.001}),
        case(NAMED + "Total,-2.5,2.5,9,1.25\n", 4, 'sum up.*start it with "# "', ("Total", "# Total")),
        case(NAMED + "Mean (mm):,-1.25,1.25,4.5,0.625\n# end\n", 4, "sum up", ("Mean", "# Mean")),
        case(NAMED + ",-2.5,2.5,9,1.25\n", 4, "sum up", (",-2.5", "# ,-2.5")),
        case("x\ty\tz\tr\n1,500\t2,250\t900\t250\n", 2, "nothing between thousands", (",", ""), THOUSANDS),
        case("x;y;z;r\n1.500;2.250;900;250\n", 2, "nothing between thousands", (".", ""), THOUSANDS),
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
        case("# [0]size [1]east [2]north [3]up\n0.25 1.5 2 3\n1 -4 0.5 6\n", 1, "header", {"columns": "r,x,y,z"}),
        case("Bed of glass beads\n2\n" + BLANK_ROWS, 1, "If it is a title", {"columns": "x,y,z,r"}),
        case("0,1,2,3\n" + ROWS, 1, "0 as 0e0", ("0,1,2,3", "0e0,1,2,3"), [[0, 1, 2, 3], *SPHERES]),
        case(NAMED.replace("\nb", "\nmax"), 3, "change its label", ("max", "b")),
        case(ROWS + SUMS, 3, "move it up", (ROWS + SUMS, SUMS + ROWS), [[-2.5, 2.5, 9, 1.25], *SPHERES]),
        case("x;y;z;r\n1,500;2;3;1\n", 2, "add a 0", ("1,500", "1,5000"), [[1.5, 2, 3, 1]]),
        case("x,y,z,r,g,b\n1.5,2,3,0.25,0,0\n-4,0.5,6,1,0,0\n", 1, "r:r|radius='r'", {"columns": "r:r"}),
        case("Rvir(kpc) Xc Yc Zc\n250 1.5 2 3\n1000 -4 0.5 6\n", 1, "kpc.*none", KILO),
        case("Xc Yc Zc Rvir(kpc)\n" + BLANK_ROWS, 1, "kpc.*none", {"radius_factor": 1}, columns="x,y,z,r"),
        case("X,Y,Z,Diameter (µm)\n" + DIAMETERS, 1, "µm.*none.*which is 1", {"radius_factor": 1}),
        case("x,y,z,r,weight (kg)\n1.5,2,3,0.25,4\n-4,0.5,6,1,heavy\n", 3, "weight:_", {"columns": "weight:_"}),
        case("x,y,z,r,layers\n1.5,2,3,0.25,4\n-4,0.5,6,1,-1\n", 3, "layers:_", {"columns": "layers:_"}),
        case("0 1.5 2 3 0.25\n1 -4 0.5 6 1\n", 1, "5 fields.*id,x,y,z,r", {"columns": "id,x,y,z,r"}),
        case("1 1.5 2 3 0.25\n1 -4 0.5 6 1\n", 1, "5 fields.*columns=", {"columns": "_,x,y,z,r"}),
        case("A 1 N 1.5 2 3 0.25\nA 1 C -4 0.5 6 1\n", 1, "columns=", {"columns": "_,_,_,x,y,z,r"}),
        case("1.5 2 3\n-4 0.5 6\n", 1, "3 fields.*radius=", {"radius": 0.5}, HALVES),
        case("7 1.5 2 3\n8 -4 0.5 6\n", 1, "4 fields.*columns=", {"columns": "id,x,y,z"}, HALVES, radius=0.5),
        case("1 1.5 2 -3\n", 1, "columns=", {"columns": "id,x,y,z", "radius": 1}, [[1.5, 2, -3, 1]]),
        case("x,y,z,d\n" + DIAMETERS, 1, "no column radius.*diameter:size", {"columns": "diameter:d"}),
        case("x,y,z\n1.5,2,3\n-4,0.5,6\n", 1, "no column radius.*radius=", {"radius": 0.5}, HALVES),
        case("X,Y,Z,Rvir\n" + ROWS, 1, "no column radius", {"columns": "r:Rvir"}),
        case("px,py,pz,r,m\n1.5,2,3,0.25,9\n-4,0.5,6,1,9\n", 1, "like a header", {"columns": "x,y,z,r,_"}),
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


@pytest.mark.parametrize("heading", ["id", "ids"])
def test_a_repeated_id_is_named_by_its_line(load, heading):
    text = f'note,{heading},x,y,z,r\n"two\nlines",7,1.5,2,3,0.25\n\nb,7,-4,0.5,6,1\n'
    refusal = load(text).refusal
    assert re.search(r"line 5\b.*line 2\b|lines? 2 and (line )?5\b", refusal)
    assert re.search("columns=id:_|ids=False", refusal)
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


def test_both_readers_know_the_same_units():
    listed = re.search(r"units\[\] = \{(.*?)\};", (ROOT / "server/wire/text_table/doubts.c").read_text(), re.DOTALL)[1]
    in_the_daemon = [set(spellings.lower().split()) for spellings in re.findall(r'"(.*?)"', listed)]
    assert in_the_daemon == [set(spellings.split()) for spellings in _UNITS]


def test_each_spelling_of_a_unit_is_known_for_that_unit(load):
    for first, *others in map(str.split, _UNITS):
        other_unit = "au" if first == "pc" else "pc"
        for spelling in (first, *others):
            assert_quiet(load(f"# positions in {first}; radii in {spelling}\n{ROWS}"))
            assert spelling in load(f"# positions in {other_unit}; radii in {spelling}\n{ROWS}").refusal
