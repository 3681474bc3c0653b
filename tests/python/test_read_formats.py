"""read_spheres on the formats of molecular and granular codes."""

import gzip
import io

import numpy as np
import pytest

from raysphere import FileFormatError

pytestmark = pytest.mark.filterwarnings("error")

SPHERES = [[1.5, 2, 3, 0.25], [-4, 0.5, 6, 1]]

PQR = """REMARK   1 Two atoms, 1 2 3 4 5
ATOM      7  N   ALA A  -1      67.253  25.892  -0.145  0.1850 1.8240
HETATM10661  H1  HOH B1000    -100.698-160.517-129.614 -0.4170 0.0000
ATOM     12  CA  GLY     3A   1000.5002000.2503000.125  0.0000 1.5000  C
ATOM 13 I ION 1 0 0 0 1 3
TER
END
"""


def test_pqr_with_columns_that_run_together(read):
    found = read(PQR, "protein.PQR")
    assert found.ids.tolist() == [7, 10661, 12, 13]
    assert found.spheres.tolist() == [
        [67.253, 25.892, -0.145, 1.824],
        [-100.698, -160.517, -129.614, 0],
        [1000.5, 2000.25, 3000.125, 1.5],
        [0, 0, 0, 3],
    ]


def test_pqr_serials_that_repeat_give_way_to_row_numbers(read):
    assert read(PQR.replace("ATOM 13", "ATOM 12"), "a.pqr").ids.tolist() == [0, 1, 2, 3]


def test_pqr_models_are_frames(read):
    text = "".join(f"MODEL {n}\nATOM 1 I ION 1 {n} 0 0 1 3\nENDMDL\n" for n in (1, 2)) + "END\n"
    assert [read(text, "a.pqr", frame=frame).spheres[:, 0].tolist() for frame in (0, None)] == [[1], [2]]


def test_pqr_refusals(read):
    with pytest.raises(FileFormatError, match="line 2 should end with"):
        read(PQR.replace(" 1.8240", ""), "a.pqr")
    with pytest.raises(FileFormatError, match="no ATOM"):
        read("REMARK\n", "a.pqr")
    with pytest.raises(FileFormatError, match="format='pqr'"):
        read(PQR, "occupancy-and-b-factor.pdb")
    assert len(read(PQR, "protein.txt", format="pqr")) == 4


@pytest.mark.parametrize("start", ["\x1b[31m", "\ufeff", '"', "12:"])
def test_a_pqr_record_behind_something_else_is_not_dropped(read, start):
    with pytest.raises(FileFormatError, match=r"line 3.*an atom or a remark"):
        read(PQR.replace("HETATM", start + "HETATM"), "a.pqr")
    assert len(read(PQR.replace("HETATM", "REMARK HETATM"), "a.pqr")) == 3


def test_pqr_charges_and_row_numbers(read):
    found = read(PQR, "a.pqr", channels="charge", ids=False)
    assert (found.channels["charge"].tolist(), found.ids.tolist()) == ([0.185, -0.417, 0, 1], [0, 1, 2, 3])


def in_pdb_columns(*pairs):
    record = "ATOM      1  N   ALA A   1       1.500   2.500   3.500{:6.2f}{:6.2f}\n"
    return "".join(record.format(*pair) for pair in pairs)


@pytest.mark.parametrize("pairs", [[(1, 18.4), (0.5, 2.75)], [(0, 0), (0, 0)], [(1, 118.4)]])
def test_temperature_factors_are_no_radii(read, pairs):
    with pytest.raises(FileFormatError, match="is a PDB file"):
        read(in_pdb_columns(*pairs), "a.pdb", format="pqr")


def test_a_pqr_file_in_the_columns_of_pdb(read):
    with pytest.raises(FileFormatError, match=r"format='pqr'.*temperature factors"):
        read(in_pdb_columns((1, 1.5), (1, 2.75)), "a.pqr")
    assert read(in_pdb_columns((1, 1.5), (1, 2.75)), "a.pqr", format="pqr").spheres[:, 3].tolist() == [1.5, 2.75]
    for pairs in ([(1, 3)], [(0.5, 1.5), (-0.5, 2)], [(0, 1.5), (0, 2)]):
        assert read(in_pdb_columns(*pairs), "a.pqr").spheres[:, 3].tolist() == [radius for _, radius in pairs]


def dump(headings, rows, box="pp pp ff\n-5 5\n0 4\n0 8"):
    atoms = "".join(f"{row} \n" for row in rows)
    return (
        f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(rows)}\nITEM: BOX BOUNDS {box}\n"
        f"ITEM: ATOMS {headings} \n{atoms}"
    )


@pytest.mark.parametrize(
    ("headings", "rows", "options"),
    [
        ("id type x y z radius", ["9 1 1.5 2 3 0.25", "4 2 -4 0.5 6 1"], {}),
        ("id diameter xu yu zu", ["9 0.5 1.5 2 3", "4 2 -4 0.5 6"], {}),
        ("id xs ys zs radius diameter", ["9 0.65 0.5 0.375 0.25 0.5", "4 0.1 0.125 0.75 1 2"], {}),
        ("id x y z c_size[1]", ["9 1.5 2 3 0.25", "4 -4 0.5 6 1"], {"radius": "c_size[1]"}),
        ("id xu yu z radius", ["9 1.5 2 3 0.25", "4 -4 0.5 6 1"], {}),
        ("id z xu yu zu radius", ["9 7 1.5 2 3 0.25", "4 7 -4 0.5 6 1"], {}),
        ("id xs y zsu radius", ["9 0.65 2 0.375 0.25", "4 0.1 0.5 0.75 1"], {}),
        ("id xs ys zs c_d", ["9 0.65 0.5 0.375 0.5", "4 0.1 0.125 0.75 2"], {"columns": "id,x,y,z,diameter"}),
        ("id xs ys zs c_d", ["9 0.65 0.5 0.375 0.5", "4 0.1 0.125 0.75 2"], {"columns": {"diameter": "c_d"}}),
        ("id x y z xs radius", ["9 7 2 3 0.65 0.25", "4 7 0.5 6 0.1 1"], {"columns": "x:xs"}),
        ("id v_a v_b v_c radius", ["9 0.65 0.5 0.375 0.25", "4 0.1 0.125 0.75 1"], {"columns": "id,xs,ys,zs,r"}),
        ("id type x y z", ["9 1 1.5 2 3", "4 2 -4 0.5 6"], {"radius": {1: 0.25, 2: 1}}),
    ],
)
def test_dump_columns(read, headings, rows, options):
    found = read(dump(headings, rows), **options)
    assert (found.spheres.tolist(), found.ids.tolist(), found.period) == (SPHERES, [9, 4], (10, 4, 0))


def test_dump_channels_are_put(read, client):
    text = dump("id x y z radius mass c_pe[1] vx", ["9 1.5 2 3 0.25 2 -1 7", "4 -4 0.5 6 1 5 -3 8"])
    client.put("py-dump", read(text, channels=["Mass", "c_pe[1]", "speed:vx"]), durable=False)
    stored = {name: values.tolist() for name, values in client.spheres("py-dump").channels.items()}
    assert stored == {"Mass": [2, 5], "c_pe_1": [-1, -3], "speed": [7, 8]}


def test_a_column_whose_name_no_channel_can_have(read):
    text = dump("x y z radius weight", ["1 2 3 1 7"])
    with pytest.raises(FileFormatError, match="channels='name:heading'"):
        read(text, channels="weight")
    assert read(text, channels="load:weight").channels["load"].tolist() == [7]


def test_dump_frames(read):
    text = "ITEM: UNITS\nsi\n" + "".join(dump("x y z radius", ["1 2 3 1"] * count) for count in (1, 0, 3))
    assert [len(read(text, frame=frame)) for frame in (None, 0, 1, 2, -1, -3)] == [3, 1, 0, 3, 3, 1]
    for frame in (3, -4):
        with pytest.raises(FileFormatError, match=f"no frame {frame}: the file has 3"):
            read(text, frame=frame)


@pytest.mark.parametrize("lost", [3, 9, 50])
def test_a_dump_that_is_still_being_written(read, lost):
    text = (dump("x y z radius", ["1 2 3 1"] * 2) * 2)[:-lost]
    with pytest.raises(FileFormatError, match="frame=-2"):
        read(text)
    assert len(read(text, frame=-2)) == 2


def test_a_dump_that_ends_inside_a_number(read):
    text = dump("x y z radius", ["1 2 3 0.125"]) * 2
    with pytest.raises(FileFormatError, match=r"line 20 has no line end.*end the line; frame=-2"):
        read(text[:-3])
    assert read(text[:-3], radius=1).spheres.tolist() == [[1, 2, 3, 1]]
    with pytest.raises(FileFormatError, match="no line end"):
        read(dump("x y z type", ["1 2 3 12"])[:-3], radius={1: 0.5, 12: 1})
    assert read(text[:-3], frame=-2).spheres.tolist() == [[1, 2, 3, 0.125]]


def test_an_earlier_frame_is_offered_only_if_there_is_one(read):
    with pytest.raises(FileFormatError, match=r"has 1 of its 2 atoms$"):
        read(dump("x y z radius", ["1 2 3 1"] * 2)[:-9])


def test_a_period_thinner_than_its_spheres_is_kept(read, client):
    found = read(dump("x y z radius", ["2 2 0 0.7"], "pp pp pp\n0 9\n0 9\n-0.5 0.5"))
    assert client.put("py-dump", found, durable=False)["period"] == list(found.period)


@pytest.mark.parametrize(
    "box", ["xy xz yz pp pp pp\n0 7 2\n0 5 -1\n0 8 1", "abc origin pp pp pp\n4 0 0 1\n2 4 0 0\n-1 1 8 0"]
)
def test_a_tilted_box_scales_coordinates_and_gives_its_cell(read, box):
    text = dump("xs ys zs radius", ["0 0 0 1", "0.5 1 1 1"], box)
    assert (read(text).period, read(text).cell) == (None, ((4, 0, 0), (2, 4, 0), (-1, 1, 8)))
    assert read(text.replace("pp pp pp", "pp pp fs")).cell == ((4, 0, 0), (2, 4, 0), (0, 0, 0))
    assert read(text, period=(1, 0, 2)).cell == ((1, 0, 0), (0, 0, 0), (0, 0, 2))
    found = read(text, period=(0, 0, 0))
    assert (found.spheres.tolist(), found.period, found.cell) == ([[1, 0, 0, 1], [4, 5, 8, 1]], None, None)


def test_the_words_of_a_box(read):
    assert read(dump("x y z radius", ["0 0 0 1"], "pp fm pp xy xz yz\n0 4 0\n0 5 0\n0 6 0")).period == (4, 0, 6)
    assert read(dump("x y z radius", ["0 0 0 1"], "\n0 4\n0 5\n0 6")).period is None
    with pytest.raises(FileFormatError, match="line 5: BOX BOUNDS has"):
        read(dump("x y z radius", ["0 0 0 1"], "pp pp pp 1.0 0.0 0.0\n0 4\n0 5\n0 6"))


def test_a_period_that_is_given_wins(read):
    assert read(dump("x y z radius", ["0 0 0 1"]), period=np.array([7, 0, 9])).period == (7, 0, 9)
    for period in (7, (7, -1, 9)):
        with pytest.raises(FileFormatError, match="period= must be"):
            read("1 2 3 4\n", period=period)


def test_a_tilted_box_takes_no_mix_of_scaled_and_plain(read):
    with pytest.raises(FileFormatError, match="all coordinates or none"):
        read(dump("xs ys z radius", ["0 0 0 1"], "xy xz yz pp pp pp\n0 7 2\n0 5 -1\n0 8 1"))


def test_a_dump_without_radii_asks_for_them(read):
    text = dump("id type x y z", ["1 3 0 0 0"], "ff ff ff\n0 1\n0 1\n0 1")
    with pytest.raises(FileFormatError, match="pass radius="):
        read(text)
    with pytest.raises(FileFormatError, match="line 10: radius= has no entry for 3"):
        read(text, radius={1: 0.5})
    assert read(text, radius=2).period is None


EXTENDED_XYZ = """1

H 0 0 0
2
Lattice="10 0 0 0 4 0 0 0 8" Properties=species:S:1:Z:I:1:pos:R:3:forces:R:3:radius:R:1:id:I:1 pbc="T T F" note="a=b"
H 1 1.5 2 3 0 0 0 0.25 9
C 6 -4 0.5 6 0 0 0 1 4

"""


def test_extended_xyz(read):
    found = read(EXTENDED_XYZ)
    assert (found.spheres.tolist(), found.ids.tolist(), found.period) == (SPHERES, [9, 4], (10, 4, 0))
    assert read(EXTENDED_XYZ.replace('pbc="T T F"', "")).period == (10, 4, 8)
    assert read(EXTENDED_XYZ, frame=0, radius={"H": 1.2}).spheres.tolist() == [[0, 0, 0, 1.2]]


def test_a_vector_of_extended_xyz_gives_three_channels(read):
    channels = read(EXTENDED_XYZ.replace("0 0 0 0.25", "4 5 6 0.25"), channels="f:Forces").channels
    assert {name: values.tolist() for name, values in channels.items()} == {"f_x": [4, 0], "f_y": [5, 0], "f_z": [6, 0]}


@pytest.mark.parametrize(
    ("comment", "period"),
    [
        ('"Lattice"="9 0 0 0 8 0 0 0 7" "pbc"="T F T"', (9, 0, 7)),
        ("lattice = '9 0 0 0 8 0 0 0 7' pbc=F", None),
        ("Lattice=[[9, 0, 0], [0, 8, 0], [0, 0, 7]] pbc=[False, True, True]", (0, 8, 7)),
        ('Lattice="9 0 0 4.9e-16 8 0 -3.06e-7 -3.06e-7 7"', (9, 8, 7)),
        ('Lattice="9 0 0 0 8 0 0 0 7" note="not \\" Lattice=1" super-lattice="1 0 0 0 1 0 0 0 1"', (9, 8, 7)),
        ("fcc aluminium, lattice = 4.05 A, properties = unknown", None),
        ('Bob\'s lattice="face centred"', None),
    ],
)
def test_comments_of_xyz(read, comment, period):
    found = read(f"1\n{comment}\nAl 1 2 3\n", "a.xyz", radius=1)
    assert (found.spheres.tolist(), found.period) == ([[1, 2, 3, 1]], period)


@pytest.mark.parametrize(
    ("comment", "cell"),
    [
        ('Lattice="9 0 0 0.001 8 0 0 0 7"', ((9, 0, 0), (0.001, 8, 0), (0, 0, 7))),
        ('Lattice="0 2 2 2 0 2 2 2 0"', ((0, 2, 2), (2, 0, 2), (2, 2, 0))),
        ('Lattice="0 0 4 20 0 0 0 20 0" pbc="T F F"', ((0, 0, 4), (0, 0, 0), (0, 0, 0))),
    ],
)
def test_a_lattice_in_any_orientation_goes_into_put(read, client, comment, cell):
    found = read(f"1\n{comment}\nAl 1 2 3\n", "a.xyz", radius=3)
    assert (found.period, found.cell) == (None, cell)
    client.put("py-lattice", found, durable=False)
    assert client.spheres("py-lattice").cell == cell
    assert client.put("py-lattice", found, period=(0, 0, 0), durable=False)["cell"] is None


@pytest.mark.parametrize("lattice", ["9 8 7", "9 0 0 nan 8 0 0 0 7"])
def test_a_lattice_that_gives_no_cell_says_so(read, lattice):
    text = f'1\nLattice="{lattice}"\nAl 1 2 3\n'
    with pytest.raises(FileFormatError, match=r"line 2.*period=\(0, 0, 0\)"):
        read(text, "a.xyz", radius=1)
    assert read(text, "a.xyz", radius=1, period=(0, 0, 0)).period is None


@pytest.mark.parametrize("options", [{}, {"radius": 0.25}])
@pytest.mark.parametrize("row", ["1.5 2 3 0.25", "-1 2.5 3 0.25", "1 2 3 0.25"])
def test_xyz_without_elements(read, row, options):
    with pytest.raises(FileFormatError, match="columns='x,y,z,r'"):
        read(f"1\nbed\n{row}\n", "a.xyz", **options)
    found = read(f"1\nbed\n{row}\n", "a.xyz", columns="x,y,z,r", **options)
    assert found.spheres.tolist() == [list(map(float, row.split()))]


def test_xyz_with_numbers_for_elements(read):
    assert read("1\n\n8 0.0 0.5 1.5\n", "a.xyz", radius=1).spheres.tolist() == [[0, 0.5, 1.5, 1]]
    assert read("1\n\n8 0 2 3\n", "a.xyz", radius=1, columns="type,x,y,z").spheres.tolist() == [[0, 2, 3, 1]]


def test_xyz_that_ends_inside_a_number(read):
    text = "2\n\nH 1.500 2.000 3.000\nC 4.000 0.500 6.125"
    assert len(read(text, "a.xyz", radius=1)) == 2
    with pytest.raises(FileFormatError, match="line 4 has no line end"):
        read(text[:-1], "a.xyz", radius=1)


def test_plain_xyz_with_a_fifth_column_is_ambiguous(read):
    text = "2\ncharges, or radii\nH 1.5 2 3 0.25\nC -4 0.5 6 1\n"
    with pytest.raises(FileFormatError, match="columns="):
        read(text, "a.xyz")
    assert read(text, "a.xyz", columns="element,x,y,z,r").spheres.tolist() == SPHERES
    with pytest.raises(FileFormatError, match="line 4 should begin a frame"):
        read("1" + text[1:], "a.xyz")


def test_json_and_binary_snapshots_are_named(read):
    with pytest.raises(FileFormatError, match="is JSON"):
        read('{"spheres": [[1.5, 2.5, 3.5, 0.5]]}')
    with pytest.raises(FileFormatError, match="binary snapshot"):
        read(np.array([256, 3, 0, 0], "<i4").tobytes())


def test_a_table_s_radii_by_name_or_by_type(read):
    assert read("x,y,z,r,size,radius\n1.5,2,3,9,0.25,9\n-4,0.5,6,9,1,9\n", radius="Size").spheres.tolist() == SPHERES
    assert read("element,x,y,z\nH,1.5,2,3\nC,-4,0.5,6\n", radius={"H": 0.25, "C": 1}).spheres.tolist() == SPHERES


@pytest.mark.parametrize("label", ["7", "A7", "-1"])
def test_row_numbers_stand_in_for_unusable_ids(read, label):
    text = f"id,x,y,z,r\n7,1.5,2,3,0.25\n{label},-4,0.5,6,1\n"
    with pytest.raises(FileFormatError, match=r"line 3.*ids=False"):
        read(text)
    assert read(text, ids=False).ids.tolist() == [0, 1]


def test_gzip(read):
    packed = gzip.compress(b"C 1.5 2 3 0.25\nN -4 0.5 6 1\n")
    with pytest.raises(FileFormatError, match=r"end its name with \.gz"):
        read(packed, "balls.xyzr")
    assert read(packed, "balls.xyzr.gz").spheres.tolist() == SPHERES
    with pytest.raises(FileFormatError, match="ended before"):
        read(packed[:-12], "balls.xyzr.gz")


def test_arguments_that_do_not_apply_are_refused(read):
    with pytest.raises(FileFormatError, match="frame= does not apply to the format table"):
        read("1 2 3 4\n", frame=0)
    with pytest.raises(FileFormatError, match="format must be one of"):
        read("1 2 3 4\n", format="csv")


def test_xyzr(read):
    assert read("1.5 2 3 0.25\n-4 0.5 6 1\n", "a.xyzr").spheres.tolist() == SPHERES
    assert read("A 1 N 1.5 2 3 0.25\nA 1 CA -4 0.5 6 1\n", "a.xyzr").spheres.tolist() == SPHERES
    with pytest.raises(FileFormatError, match="columns="):
        read("1.5 2 3 0.25 1 N_ALA_1\n", "a.xyzr")


def test_xyzd(read):
    binary = (np.array(SPHERES, "<f8") * [1, 1, 1, 2]).tobytes()
    assert read(binary, "a.xyzd").spheres.tolist() == SPHERES
    assert read("1.5 2 3 0.5\n-4 0.5 6 2\n", "a.xyzd").spheres.tolist() == SPHERES
    with pytest.raises(FileFormatError, match="UTF-16"):
        read("1.5 2 3 0.5000\n".encode("utf-16"), "a.xyzd")
    with pytest.raises(FileFormatError, match="63 bytes"):
        read(binary[:-1], "a.xyzd")
    with pytest.raises(FileFormatError, match="format='xyzd'"):
        read(binary, "a.bin")
    assert read(binary, "a.bin", format="xyzd").spheres.tolist() == SPHERES


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_npy(read):
    assert read(npy(np.array(SPHERES, ">f4", order="F"))).spheres.tolist() == SPHERES
    assert read(npy([[1, 2, 3]]), radius=0.5).spheres.tolist() == [[1, 2, 3, 0.5]]
    assert read(npy(np.rec.fromrecords([(7, 1, 2, 3, 1)], names="id,x,y,z,diameter"))).ids.tolist() == [7]
    assert read(npy([[7, 1, 2, 3, 1]]), columns="id,x,y,z,r").spheres.tolist() == [[1, 2, 3, 1]]
    assert read(npy([[1, 2, 3, 1, 7]]), columns="x,y,z,r,mass", channels="mass").channels["mass"].tolist() == [7]
    for array, message in (([[7, 1, 2, 3, 1]], "columns="), ([1, 2, 3, 4], "shape"), ([[None] * 4], "pickle")):
        with pytest.raises(FileFormatError, match=message):
            read(npy(array))
