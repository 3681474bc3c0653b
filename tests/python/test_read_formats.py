"""read_spheres on the formats of molecular, granular and cosmological codes."""

import io

import h5py
import numpy as np
import pytest

from raysphere import FileFormatError, read_spheres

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
        ("id type x y z", ["9 1 1.5 2 3", "4 2 -4 0.5 6"], {"radius": {1: 0.25, 2: 1}}),
    ],
)
def test_dump_columns(read, headings, rows, options):
    found = read(dump(headings, rows), **options)
    assert (found.spheres.tolist(), found.ids.tolist(), found.period) == (SPHERES, [9, 4], (10, 4, 0))


def test_dump_frames(read):
    text = "ITEM: UNITS\nsi\n" + "".join(dump("x y z radius", ["1 2 3 1"] * count) for count in (1, 0, 3))
    assert [len(read(text, frame=frame)) for frame in (None, 0, 1, 2, -1, -3)] == [3, 1, 0, 3, 3, 1]
    for frame in (3, -4):
        with pytest.raises(FileFormatError, match=f"no frame {frame}: the file has 3"):
            read(text, frame=frame)


@pytest.mark.parametrize("lost", [9, 50])
def test_a_dump_that_is_still_being_written(read, lost):
    text = (dump("x y z radius", ["1 2 3 1"] * 2) * 2)[:-lost]
    with pytest.raises(FileFormatError, match="frame=-2"):
        read(text)
    assert len(read(text, frame=-2)) == 2


@pytest.mark.parametrize(
    "box", ["xy xz yz pp pp pp\n0 7 2\n0 5 -1\n0 8 1", "abc origin pp pp pp\n4 0 0 1\n2 4 0 0\n-1 1 8 0"]
)
def test_a_tilted_box_scales_coordinates_but_gives_no_period(read, box):
    with pytest.warns(UserWarning, match="tilted"):
        found = read(dump("xs ys zs radius", ["0 0 0 1", "0.5 1 1 1"], box))
    assert (found.spheres.tolist(), found.period) == ([[1, 0, 0, 1], [4, 5, 8, 1]], None)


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


def test_plain_xyz_with_a_fifth_column_is_ambiguous(read):
    text = "2\ncharges, or radii\nH 1.5 2 3 0.25\nC -4 0.5 6 1\n"
    with pytest.raises(FileFormatError, match="columns="):
        read(text, "a.xyz")
    assert read(text, "a.xyz", columns="element,x,y,z,r").spheres.tolist() == SPHERES
    with pytest.raises(FileFormatError, match="line 4 should begin a frame"):
        read("1" + text[1:], "a.xyz")


def test_xyzr(read):
    assert read("1.5 2 3 0.25\n-4 0.5 6 1\n", "a.xyzr").spheres.tolist() == SPHERES
    assert read("A 1 N 1.5 2 3 0.25\nA 1 CA -4 0.5 6 1\n", "a.xyzr").spheres.tolist() == SPHERES
    with pytest.raises(FileFormatError, match="columns="):
        read("1.5 2 3 0.25 1 N_ALA_1\n", "a.xyzr")


def test_xyzd(read):
    binary = (np.array(SPHERES, "<f8") * [1, 1, 1, 2]).tobytes()
    assert read(binary, "a.xyzd").spheres.tolist() == SPHERES
    assert read("1.5 2 3 0.5\n-4 0.5 6 2\n", "a.xyzd").spheres.tolist() == SPHERES
    with pytest.raises(FileFormatError, match="63 bytes"):
        read(binary[:-1], "a.xyzd")
    with pytest.raises(FileFormatError, match="format='xyzd'"):
        read(binary, "a.bin")


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_npy(read):
    assert read(npy(np.array(SPHERES, ">f4", order="F"))).spheres.tolist() == SPHERES
    assert read(npy([[1, 2, 3]]), radius=0.5).spheres.tolist() == [[1, 2, 3, 0.5]]
    assert read(npy(np.rec.fromrecords([(7, 1, 2, 3, 1)], names="id,x,y,z,diameter"))).ids.tolist() == [7]
    assert read(npy([[7, 1, 2, 3, 1]]), columns="id,x,y,z,r").spheres.tolist() == [[1, 2, 3, 1]]
    for array, message in (([[7, 1, 2, 3, 1]], "columns="), ([1, 2, 3, 4], "shape"), ([[None] * 4], "pickle")):
        with pytest.raises(FileFormatError, match=message):
            read(npy(array))


def write_snapshot(path, attributes, **datasets):
    with h5py.File(path, "w") as file:
        for group, values in attributes.items():
            file.create_group(group).attrs.update(values)
        for name, values in datasets.items():
            file[f"PartType0/{name}"] = values
    return path


def test_a_gadget_snapshot_in_several_files(tmp_path):
    header = {"Header": {"BoxSize": 20.0, "NumFilesPerSnapshot": 3, "MassTable": [0.5, 0, 0, 0, 0, 0]}}
    for index, (*centre, radius) in enumerate(SPHERES):
        datasets = {"Coordinates": [centre], "SmoothingLength": [radius], "ParticleIDs": np.uint64([9 - index])}
        path = write_snapshot(tmp_path / f"snap_007.{index}.hdf5", header, **datasets)
    with pytest.raises(FileFormatError, match="one of 3 files"):
        read_spheres(path, smoothing_factor=1)
    write_snapshot(tmp_path / "snap_007.2.hdf5", header)
    found = read_spheres(path, smoothing_factor=1)
    assert (found.spheres.tolist(), found.ids.tolist()) == (SPHERES, [9, 8])
    assert (found.weights.tolist(), found.period) == ([0.5, 0.5], (20, 20, 20))


@pytest.mark.parametrize(("periodic", "period"), [(b"1", (10, 4, 8)), (b"0", None)])
def test_a_swift_snapshot(tmp_path, periodic, period):
    attributes = {
        "Header": {"BoxSize": [10.0, 4, 8], "NumFilesPerSnapshot": [1]},
        "Parameters": {"InitialConditions:periodic": np.bytes_(periodic)},
    }
    datasets = {"Coordinates": np.array(SPHERES)[:, :3], "SmoothingLengths": np.float32([0.125, 0.5]), "Masses": [2, 3]}
    path = write_snapshot(tmp_path / "output", attributes, **datasets)
    found = read_spheres(path, smoothing_factor=2)
    assert (found.spheres.tolist(), found.weights.tolist(), found.period) == (SPHERES, [2, 3], period)
    assert read_spheres(path, radius=7).spheres[:, 3].tolist() == [7, 7]
    with pytest.raises(FileFormatError, match="smoothing_factor="):
        read_spheres(path)
    with pytest.raises(FileFormatError, match="no PartType1"):
        read_spheres(path, radius=1, particle_type=1)
