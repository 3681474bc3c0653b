"""read_spheres on the HDF5 snapshots of cosmological codes."""

import h5py
import numpy as np
import pytest

from raysphere import FileFormatError, read_spheres

pytestmark = pytest.mark.filterwarnings("error")

SPHERES = [[1.5, 2, 3, 0.25], [-4, 0.5, 6, 1]]
CENTRES = np.array(SPHERES)[:, :3]
BOX = {"BoxSize": 50.0}


@pytest.fixture
def write(tmp_path):
    """Takes groups of attributes, and the gas' datasets."""

    def write_snapshot(groups, name="snap.hdf5", **datasets):
        with h5py.File(tmp_path / name, "w") as file:
            for group, values in ({"Header": BOX} | groups).items():
                file.create_group(group).attrs.update(values)
            for dataset, values in datasets.items():
                file[f"PartType0/{dataset}"] = values
        return tmp_path / name

    return write_snapshot


def write_parts(write, header):
    for index, (*centre, radius) in enumerate(SPHERES):
        datasets = {"Coordinates": [centre], "SmoothingLength": [radius], "ParticleIDs": np.uint64([9 - index])}
        path = write({"Header": header}, f"snap_007.{index}.hdf5", **datasets)
    return path


def test_a_gadget_snapshot_in_several_files(write):
    header = BOX | {"NumFilesPerSnapshot": 3, "MassTable": [0.5, 0, 0, 0, 0, 0]}
    path = write_parts(write, header)
    with pytest.raises(FileFormatError, match="one of 3 files"):
        read_spheres(path, smoothing_factor=1)
    write({"Header": header}, "snap_007.2.hdf5")
    with pytest.raises(FileFormatError, match="smoothing_factor="):
        read_spheres(path)
    found = read_spheres(path, smoothing_factor=1, channels="mass")
    assert (found.spheres.tolist(), found.ids.tolist()) == (SPHERES, [9, 8])
    assert (found.weights.tolist(), found.channels["mass"].tolist()) == ([0.5, 0.5], [0.5, 0.5])


@pytest.mark.parametrize("name", ["snap_007.hdf5", "snap_007.2.hdf5"])
def test_a_virtual_file_stands_for_its_parts(write, name):
    header = BOX | {"NumFilesPerSnapshot": [2]}
    last_part = write_parts(write, header)
    path = write({"Header": header}, name)
    with h5py.File(path, "a") as file:
        for dataset, shape in (("Coordinates", (3,)), ("SmoothingLength", ())):
            layout = h5py.VirtualLayout((2, *shape), float)
            for index in range(2):
                source = h5py.VirtualSource(f"snap_007.{index}.hdf5", f"PartType0/{dataset}", (1, *shape))
                layout[index : index + 1] = source
            file.create_virtual_dataset(f"PartType0/{dataset}", layout)
    for either in (path, last_part):
        assert read_spheres(either, smoothing_factor=1).spheres.tolist() == SPHERES
    last_part.unlink()
    with pytest.raises(FileFormatError, match=r"snap_007\.1\.hdf5 among others, which must lie beside it"):
        read_spheres(path, smoothing_factor=1)


def test_a_swift_snapshot_states_its_gamma(write):
    groups = {"HydroScheme": {"Kernel gamma": np.float32([2])}}
    path = write(groups, "output", Coordinates=CENTRES, SmoothingLengths=np.float32([0.125, 0.5]), Masses=[2, 3])
    found = read_spheres(path)
    assert (found.spheres.tolist(), found.weights.tolist()) == (SPHERES, [2, 3])
    assert read_spheres(path, smoothing_factor=4).spheres[:, 3].tolist() == [0.5, 2]
    assert read_spheres(path, radius=7).spheres[:, 3].tolist() == [7, 7]


@pytest.mark.parametrize(("mass", "density"), [("Masses", "Density"), ("Mass", "Density"), ("Masses", "Densities")])
def test_radii_from_mass_and_density(write, mass, density):
    masses = np.array([0.125, 0.5]) ** 3 * 4 / 3 * np.pi * [2, 5]
    path = write({}, Coordinates=CENTRES, **{mass: masses, density: np.float32([2, 5])})
    with pytest.raises(FileFormatError, match=r"no smoothing lengths; pass volume_factor=.*neighbours=48"):
        read_spheres(path, smoothing_factor=1)
    found = read_spheres(path, volume_factor=2)
    assert found.spheres == pytest.approx(np.array(SPHERES), rel=1e-14)
    assert found.weights.tolist() == masses.tolist()


def test_any_dataset_is_a_radius_or_a_channel(write, client):
    datasets = {"Velocities": [[1, 2, 3], [4, 5, 6]], "Metals": [[7, 8], [9, 10]], "Elements/Iron": np.float32([1, 2])}
    path = write({}, Coordinates=CENTRES, SubfindHsml=[0.125, 0.5], **datasets)
    with pytest.raises(FileFormatError, match="pass radius=, as a number or a dataset's name"):
        read_spheres(path)
    assert read_spheres(path, radius="subfindhsml").spheres[:, 3].tolist() == [0.125, 0.5]
    found = read_spheres(path, radius="SubfindHsml", smoothing_factor=2, channels="v:Velocities,Metals,Elements/Iron")
    client.put("py-snapshot", found, durable=False)
    stored = client.spheres("py-snapshot")
    assert stored.spheres.tolist() == SPHERES
    assert {name: values.tolist() for name, values in stored.channels.items()} == {
        "v_x": [1, 4],
        "v_y": [2, 5],
        "v_z": [3, 6],
        "Metals_0": [7, 9],
        "Metals_1": [8, 10],
        "Elements_Iron": [1, 2],
    }


@pytest.mark.parametrize(
    ("groups", "period"),
    [
        ({}, (50, 50, 50)),
        ({"Header": {"BoxSize": 0}}, None),
        ({"Header": {"BoxSize": [2.0, 4, 8]}, "Parameters": {"InitialConditions:periodic": np.bytes_("1")}}, (2, 4, 8)),
        ({"Parameters": {"InitialConditions:periodic": np.bytes_("0")}}, None),
        ({"RuntimePars": {"PeriodicBoundariesOn": [0]}}, None),
        ({"Parameters": {"PeriodicBoundariesOn": 0}, "Config": {"VORONOI": ""}}, None),
        ({"Config": {"HAVE_HDF5": "", "GRAVITY_NOT_PERIODIC": ""}}, None),
        ({"Config": {"HAVE_HDF5": "", "LONG_X": 2.0, "REFLECTIVE_Z": 1.0}}, (100, 50, 0)),
        ({"Config": {"SELFGRAVITY": ""}}, None),
        ({"Config": {"SELFGRAVITY": "", "PERIODIC": "", "LONG_Y_BITS": 2.0}}, (50, 12.5, 50)),
        ({"Config": {"PERIODIC": "", "GRAVITY_TALLBOX": 0.0}}, (0, 50, 50)),
        ({"Header": BOX | {"GIZMO_version": 2022}}, None),
    ],
    ids=str,
)
def test_each_code_s_periodic_flag(write, groups, period):
    assert read_spheres(write(groups, Coordinates=CENTRES), radius=0.5).period == period


@pytest.mark.parametrize("centres", [CENTRES, CENTRES / 10 + 900, CENTRES / 10 - 1])
def test_particles_outside_a_box_that_may_not_repeat(write, centres):
    path = write({"Header": {"BoxSize": 3.0}}, Coordinates=centres)
    with pytest.raises(FileFormatError, match=r"outside BoxSize.*period=\(3.0, 3.0, 3.0\).*period=\(0, 0, 0\)"):
        read_spheres(path, radius=1)
    assert [read_spheres(path, radius=1, period=[side] * 3).period for side in (3, 0)] == [(3, 3, 3), None]


@pytest.mark.parametrize(
    ("groups", "kernel", "factor"),
    [
        ({"HydroScheme": {"Kernel function": np.bytes_("Wendland C2"), "Kernel gamma": [2.0]}}, "wendland_c2", 2),
        ({"HydroScheme": {"Kernel function": "Another", "Kernel gamma": [2.0]}}, None, 2),
        ({"Header": {"GIZMO_version": 2022, "Kernel_Function_ID": 5}}, "quintic_spline", 1),
        ({"Config": {"WENDLAND_C6_KERNEL": ""}}, "wendland_c6", 1),
    ],
    ids=str,
)
def test_a_kernel_that_is_stated(write, groups, kernel, factor):
    found = read_spheres(write(groups, Coordinates=CENTRES, SmoothingLength=[1, 2]))
    assert (found.kernel, found.spheres[:, 3].tolist()) == (kernel, [factor, 2 * factor])


def test_the_header_comes_along(write, client):
    groups = {"Header": {"Redshift": [2.0], "Code": np.bytes_("SWIFT"), "MassTable": [0, 1]}, "Units": {"U_L": [3.0]}}
    found = read_spheres(write(groups, Coordinates=CENTRES), radius=1)
    assert found.header.pop("MassTable").tolist() == [0, 1]
    assert found.header == {"Redshift": 2, "Code": "SWIFT", "U_L": 3}
    assert client.put("py-snapshot", found, durable=False)["count"] == 2


@pytest.mark.parametrize("groups", [{"Header": {"Dimension": [2]}}, {"Config": {"TWODIMS": ""}}], ids=str)
def test_a_flat_run_has_no_volumes(write, groups):
    path = write(groups, Coordinates=CENTRES, SmoothingLength=[0.25, 1])
    with pytest.raises(FileFormatError, match=r"2 dimensions.*radius="):
        read_spheres(path, smoothing_factor=1)
    assert read_spheres(path, radius="SmoothingLength").spheres.tolist() == SPHERES


@pytest.mark.parametrize("lacking", [0, 1])
def test_masses_that_one_file_lacks(write, lacking):
    for index in range(2):
        masses = {} if index == lacking else {"Masses": [2, 3]}
        path = write({"Header": {"NumFilesPerSnapshot": 2}}, f"snap.{index}.hdf5", Coordinates=CENTRES, **masses)
    with pytest.raises(FileFormatError, match=f"snap.{lacking}.hdf5 has no Masses"):
        read_spheres(path, radius=1)


def test_a_cut_out_that_keeps_its_parent_s_count_of_files(write):
    header = {"NumFilesPerSnapshot": 680, "NumPart_ThisFile": [2, 0], "NumPart_Total": [2, 0]}
    assert len(read_spheres(write({"Header": header}, Coordinates=CENTRES), radius=1)) == 2
    with pytest.raises(FileFormatError, match="set its header's NumFilesPerSnapshot to 1"):
        read_spheres(write({"Header": header | {"NumPart_Total": [9, 0]}}, Coordinates=CENTRES), radius=1)


@pytest.mark.parametrize("ids", [[1, 2**60], [5, 5]])
def test_row_numbers_stand_in_for_unusable_ids(write, ids):
    path = write({}, Coordinates=CENTRES, ParticleIDs=np.uint64(ids))
    with pytest.raises(FileFormatError, match=r"particle 1.*ids=False"):
        read_spheres(path, radius=1)
    assert read_spheres(path, radius=1, ids=False).ids.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": 1, "volume_factor": 1}, "only one of"),
        ({"radius": 1, "channels": "Heat"}, r"no Heat among \(Coordinates, Density, Masses, Short\)"),
        ({"radius": 1, "channels": "Short"}, "Short does not have a row for each particle"),
        ({"radius": "Coordinates"}, "one number in each row"),
        ({"volume_factor": 1}, "particle 1: radius is inf"),
        ({"volume_factor": -1}, "volume_factor= must be a number from 0"),
    ],
    ids=str,
)
def test_refusals(write, options, message):
    with pytest.raises(FileFormatError, match=message):
        read_spheres(write({}, Coordinates=CENTRES, Masses=[1, 1], Density=[1, 0], Short=[1]), **options)


def test_a_snapshot_without_gas(write):
    with h5py.File(path := write({}), "a") as file:
        file["PartType4/Coordinates"] = CENTRES
    with pytest.raises(FileFormatError, match=r"no PartType0; choose among \(PartType4\) with particle_type="):
        read_spheres(path, radius=1)
    assert read_spheres(path, radius=1, particle_type=4).spheres[:, :3].tolist() == CENTRES.tolist()


def test_a_snapshot_that_is_cut_off(write, read):
    with pytest.raises(FileFormatError, match="truncated"):
        read(write({}, Coordinates=CENTRES).read_bytes()[:-100], radius=1)
