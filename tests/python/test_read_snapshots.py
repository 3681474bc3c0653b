"""read_spheres on the HDF5 snapshots of cosmological codes."""

import h5py
import numpy as np
import pytest

from raysphere import FileFormatError, read_spheres

pytestmark = pytest.mark.filterwarnings("error")

SPHERES = [[1.5, 2, 3, 0.25], [-4, 0.5, 6, 1]]
CENTRES = np.array(SPHERES)[:, :3]
BOX = {"BoxSize": 20.0}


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
    with pytest.raises(FileFormatError, match="no smoothing lengths; pass volume_factor="):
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
        ({}, (20, 20, 20)),
        ({"Header": {"BoxSize": 0}}, None),
        ({"Header": {"BoxSize": [2.0, 4, 8]}, "Parameters": {"InitialConditions:periodic": np.bytes_("1")}}, (2, 4, 8)),
        ({"Parameters": {"InitialConditions:periodic": np.bytes_("0")}}, None),
        ({"RuntimePars": {"PeriodicBoundariesOn": [0]}}, None),
        ({"Parameters": {"PeriodicBoundariesOn": 0}, "Config": {"VORONOI": ""}}, None),
        ({"Config": {"HAVE_HDF5": "", "GRAVITY_NOT_PERIODIC": ""}}, None),
        ({"Config": {"HAVE_HDF5": "", "LONG_X": 2.0, "REFLECTIVE_Z": 1.0}}, (40, 20, 0)),
        ({"Config": {"SELFGRAVITY": ""}}, None),
        ({"Config": {"SELFGRAVITY": "", "PERIODIC": "", "LONG_Y_BITS": 2.0}}, (20, 5, 20)),
    ],
    ids=str,
)
def test_each_code_s_periodic_flag(write, groups, period):
    assert read_spheres(write(groups, Coordinates=CENTRES), radius=0.5).period == period


def test_a_box_smaller_than_its_particles_span_is_no_period(write, client):
    path = write({"Header": {"BoxSize": 3.0}}, Coordinates=CENTRES)
    with pytest.warns(UserWarning, match=r"more than BoxSize.*period=\(3.0, 3.0, 3.0\)"):
        found = read_spheres(path, radius=1)
    assert found.period is None
    assert client.put("py-snapshot", found, period=(3.0, 3.0, 3.0), durable=False)["period"] == [3, 3, 3]


@pytest.mark.parametrize("ids", [[1, 2**60], [5, 5]])
def test_row_numbers_stand_in_for_unusable_ids(write, ids):
    path = write({}, Coordinates=CENTRES, ParticleIDs=np.uint64(ids))
    with pytest.raises((FileFormatError, UserWarning), match=r"particle 1.*ids=False"):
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
