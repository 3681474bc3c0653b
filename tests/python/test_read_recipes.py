"""Formats that are not read: the message names each, and the recipe that it points to gives the right spheres."""

import io
import re
import warnings

import gsd.hoomd
import h5py
import numpy as np
import pytest

import raysphere
from raysphere import ApiError, FileFormatError, read_spheres
from support.daemon import ROOT

GRAINS = [[1.5, 2.5, 3.5, 0.5], [4.5, 5.5, 6.5, 0.25]]
OPEN = (0, 0, 0)
SHEAR = np.array([[1, 0, 0, 0], [0.5, 0.75**0.5, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])

PDB = """\
ATOM      1  N   ALA A   1       1.500   2.500   3.500  1.00 18.40           N
ATOM      2  CA AALA A   1       4.500   5.500   6.500  0.50122.75           C
ATOM      3  CA BALA A   1       4.600   5.500   6.500  0.50 22.75           C
END
"""
SITE = """group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id Cartn_x Cartn_y
Cartn_z occupancy B_iso_or_equiv auth_seq_id"""
MMCIF = "data_PAIR\nloop_\n" + "".join(f"_atom_site.{name}\n" for name in SITE.split())
MMCIF += "ATOM 1 N N . ALA A 1 1.5 2.5 3.5 1 18.4 1\nATOM 2 C CA . ALA A 1 4.5 5.5 6.5 1 22.75 1\n"
GRO = """Two atoms
    2
    1ALA      N    1   0.150   0.250   0.350
    1ALA     CA    2   0.450   0.550   0.650
   0.90000   0.90000   0.90000
"""
WATER = """Water with a virtual site, and an ion
    3
    1SOL     OW    1   0.150   0.250   0.350
    1SOL     MW    2   0.160   0.250   0.350
    2CL      CL    3   0.450   0.550   0.650
   0.90000   0.80000   0.70000
"""
CIF = "data_pair\n" + "".join(
    f"_cell_length_{edge} 10\n_cell_angle_{angle} 90\n"
    for edge, angle in zip("abc", ("alpha", "beta", "gamma"), strict=True)
)
CIF += "loop_\n_atom_site_label\n" + "".join(f"_atom_site_fract_{axis}\n" for axis in "xyz")
CIF += "N1 0.15 0.25 0.35\nC1 0.45 0.55 0.65\n"
SDF = """pair


  2  0  0  0  0  0  0  0  0  0999 V2000
    1.5000    2.5000    3.5000 N   0  0
    4.5000    5.5000    6.5000 C   0  0
M  END
"""
LAMMPS_DATA = """Two grains

2 atoms
1 atom types
0 9 xlo xhi
0 9 ylo yhi
0 9 zlo zhi

Atoms # sphere

1 1 1.0 2500 1.5 2.5 3.5 0 0 0
2 1 0.5 2500 4.5 5.5 6.5 0 0 0

Velocities

1 0 0 0 0 0 0
2 0 0 0 0 0 0
"""
MERCURY = "2 0 0 0 0 9 9 9\n1.5 2.5 3.5 0 0 0 0.5 0 0 0 0 0 0 0\n4.5 5.5 6.5 0 0 0 0.25 0 0 0 0 0 0 0\n" * 2
GENGEO = """LSMGeometry 1.2
BoundingBox 1 0 0 9 9 9
PeriodicBoundaries 1 0 0
Dimension 3D
BeginParticles
Simple
2
1.5 2.5 3.5 0.5 0 0
4.5 5.5 6.5 0.25 1 0
EndParticles
"""
VTK = "# vtk DataFile Version 3.0\nbed\n{}\nDATASET POLYDATA\nPOINTS 2 double\n{}\n"
VTK += "POINT_DATA 2\nSCALARS radius double 1\nLOOKUP_TABLE default\n{}\n"
BINARY_VTK = VTK.format(
    "BINARY", *(part.astype(">f8").tobytes().decode("latin-1") for part in np.hsplit(np.array(GRAINS), [3]))
)
VTP = """<?xml version="1.0"?>
<VTKFile type="PolyData"><PolyData><Piece NumberOfPoints="2">
<PointData><DataArray type="Float64" Name="radius" format="ascii">0.5 0.25</DataArray></PointData>
<Points><DataArray type="Float64" NumberOfComponents="3" format="ascii">
1.5 2.5 3.5 4.5 5.5 6.5
</DataArray></Points></Piece></PolyData></VTKFile>
"""
PLY = "ply\nformat ascii 1.0\nelement vertex 2\n" + "".join(f"property float {axis}\n" for axis in "xyz")
PLY += "end_header\n1.5 2.5 3.5\n4.5 5.5 6.5\n"


def with_radii(*radii):
    return np.column_stack([np.array(GRAINS)[:, :3], radii])


def follow_advice(path, format_name, **options):
    """Runs the recipe that the refusal points to, on this file."""
    with pytest.raises(FileFormatError, match=f"is an? {format_name}") as refusal:
        read_spheres(path, **options)
    page, heading = re.search(r'(docs/\S+) has under "(.*)"', str(refusal.value)).groups()
    section = (ROOT / page).read_text().split(f"\n### {heading}\n")[1]
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names := {"path": str(path)})
    return np.array(names["spheres"]), np.array(names.get("cell", np.diag(OPEN)))


@pytest.mark.parametrize(
    ("name", "content", "format_name", "spheres", "period"),
    [
        ("a.pdb", PDB, "PDB", with_radii(1.55, 1.7), OPEN),
        ("a.cif", MMCIF, "mmCIF", with_radii(1.55, 1.7), OPEN),
        ("a.gro", GRO, "GROMACS", with_radii(1.66, 1.77), (9, 9, 9)),
        ("a.gro", WATER, "GROMACS", with_radii(1.5, 1.82), (9, 8, 7)),
        ("a.cif", CIF, "CIF", with_radii(1.66, 1.77), (10, 10, 10)),
        (
            "a.gro",
            GRO.replace("0.90000\n", "0.7 0 0 0.3 0 0.4 0.2\n"),
            "GROMACS",
            with_radii(1.66, 1.77),
            [[9, 0, 0], [3, 9, 0], [4, 2, 7]],
        ),
        ("a.cif", CIF.replace("gamma 90", "gamma 60"), "CIF", with_radii(1.66, 1.77) @ SHEAR, 10 * SHEAR[:3, :3]),
        ("a.sdf", SDF, "SDF", with_radii(1.66, 1.77), OPEN),
        ("data.bed", LAMMPS_DATA, "LAMMPS data", GRAINS, OPEN),
        ("a.data", MERCURY, "MercuryDPM", GRAINS, OPEN),
        ("a.geo", GENGEO, "LSMGenGeo", GRAINS, (8, 0, 0)),
        ("a.vtk", VTK.format("ASCII", "1.5 2.5 3.5\n4.5 5.5 6.5", "0.5\n0.25"), "VTK", GRAINS, OPEN),
        ("a.vtk", BINARY_VTK, "VTK", GRAINS, OPEN),
        ("a.vtp", VTP, "VTK", GRAINS, OPEN),
        ("a.ply", PLY, "PLY", with_radii(0.5, 0.5), OPEN),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) and value.isprintable() else "",
)
def test_recipes(tmp_path, name, content, format_name, spheres, period):
    (tmp_path / name).write_bytes(content.encode("latin-1"))
    found = follow_advice(tmp_path / name, format_name)
    assert found[0] == pytest.approx(np.array(spheres), rel=1e-6)
    assert found[1] == pytest.approx(np.diag(period) if np.ndim(period) == 1 else np.array(period))


def test_a_recipe_stops_at_what_it_cannot_express(tmp_path):
    (tmp_path / "data.bed").write_text(LAMMPS_DATA.replace("# sphere", "# full"))
    with pytest.raises(AssertionError, match="no diameters"):
        follow_advice(tmp_path / "data.bed", "LAMMPS data")


def test_the_recipe_for_a_trajectory(tmp_path, library):
    """Two atoms are 3 apart across a tilted face in the first frame, and far apart in the larger box of the second."""
    atoms = "ATOM      1  CA  ALA A   1       1.000   1.000   1.000  1.00  0.00\n"
    atoms += "ATOM      2  CB  ALA A   1      11.000  15.321   1.000  1.00  0.00\n"
    box = "CRYST1{0:9.3f}{0:9.3f}{0:9.3f}  90.00  90.00  60.00 P 1           1\n"
    path = tmp_path / "run.pdb"
    path.write_text("".join(f"MODEL\n{box.format(side)}{atoms}ENDMDL\n" for side in (20, 40)))
    section = (ROOT / "docs/files.md").read_text().split("\n## Trajectories\n")[1]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names := {"topology": path, "trajectory": path})
    whole = 4 * np.pi * 3.1**2
    assert np.array(names["areas"]) == pytest.approx(whole * np.array([[0.5 + 1.5 / 6.2] * 2, [1, 1]]), rel=0.02)


def test_the_snippets_for_snapshots(tmp_path, monkeypatch, local):
    """Gas particles lie too far apart to overlap, and stars lie on a line with unit steps."""
    monkeypatch.chdir(tmp_path)
    with h5py.File("snapshot_0007.hdf5", "w") as file:
        file.create_group("Header")
        file.create_group("HydroScheme").attrs.update({"Kernel function": b"Wendland C2", "Kernel gamma": [2.0]})
        file["PartType0/Coordinates"], file["PartType0/SmoothingLengths"] = 9 * np.eye(3), np.full(3, 0.5)
        file["PartType4/Coordinates"] = np.arange(60.0)[:, None] * [1, 0, 0]
    section = (ROOT / "docs/files.md").read_text().split("\n## Snapshots\n")[1].split("\n## ")[0]
    script = "".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL))
    exec(script, names := {"raysphere": raysphere, "client": local})
    assert np.array(names["density"]) == pytest.approx([21 / (2 * np.pi)] * 3)
    assert local.spheres("stars").spheres[[0, 30], 3].tolist() == [48, 24]


def test_the_recipe_for_gsd(tmp_path):
    frame = gsd.hoomd.Frame()
    frame.particles.N, frame.particles.position, frame.particles.diameter = 2, np.array(GRAINS)[:, :3], [1, 0.5]
    frame.configuration.box = [20, 30, 40, 0.5, 0.25, -0.125]
    with gsd.hoomd.open(tmp_path / "a.gsd", "w") as file:
        file.append(frame)
    spheres, cell = follow_advice(tmp_path / "a.gsd", "GSD")
    assert (spheres.tolist(), cell.tolist()) == (GRAINS, [[20, 0, 0], [15, 30, 0], [10, -5, 40]])


@pytest.mark.parametrize("options", [{"radius": {"C": 1.7}}, {"columns": "x,y,z,r"}, {"frame": 0}])
def test_a_format_is_named_whatever_the_arguments_and_line_ends(read, options):
    for content, name in ((PDB, "PDB"), (GRO, "GROMACS"), (MERCURY, "MercuryDPM")):
        with pytest.raises(FileFormatError, match=f"is a {name}"):
            read("\ufeff" + content.replace("\n", "\r\n"), **options)


def test_such_a_file_is_a_table_only_on_request(read):
    with pytest.raises(FileFormatError, match="is a PLY file"):
        read(PLY, radius=1)
    assert len(read(PLY, radius=1, columns="x,y,z")) == 2


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


DUMP = "ITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS ff ff ff\n0 9\n0 9\n0 9\nITEM: ATOMS x y z radius\n"
ROWS = "{0}1.5 2.5 3.5 {1}0.5\n{0}4.5 5.5 6.5 {1}0.25\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.dump", (DUMP + ROWS.format("", "")).encode()),
        ("a.pqr", ROWS.format("ATOM      1  N   ALA     1 ", "-0.3 ").encode()),
        ("a.xyz", ("2\nProperties=species:S:1:pos:R:3:radius:R:1\n" + ROWS.format("C ", "")).encode()),
        ("a.npy", npy(GRAINS)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_daemon_points_to_read_spheres(client, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ApiError, match="read_spheres") as refusal:
        client.put_table("py-recipe", tmp_path / name)
    assert "columns=" not in refusal.value.detail
    assert read_spheres(tmp_path / name).spheres.tolist() == GRAINS
