"""Each example, run as a script on its sample file, against the closed form."""

import runpy
import sys
from statistics import NormalDist
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from scipy.special import voigt_profile

from support.daemon import ROOT, environment

CENTRAL_KELVIN = 48_500
LYMAN_ALPHA = 0.02654 * 0.4164 * 1.21567e-5  # The cross-section over velocity, in cm^3/s.
EXPANSION = 70 * np.sqrt(0.3 * 4**3 + 0.7)  # At redshift 3, in km/s for each megaparsec.
MEGAPARSEC = 3.0857e19  # In km.
ACROSS_A_FACE = (
    "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS pp ff ff\n0 20\n0 20\n0 20\n"
    "ITEM: ATOMS id x y z radius\n7 0.5 5 5 {}\n3 {} 5 5 {}\n"
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Returns the script's variables, once it has drawn its picture."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    for name, value in environment({"MPLBACKEND": "agg"}).items():
        monkeypatch.setenv(name, value)

    def run_script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        variables = runpy.run_path(ROOT / "examples" / f"{name}.py", run_name="__main__")
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        return SimpleNamespace(**variables)

    return run_script


def test_temperature_map_is_the_projection_of_a_plummer_sphere(run):
    example = run("temperature_map")
    ticks = ((np.arange(128) + 0.5) / 128 - 0.5) * example.width
    spread = 1 + ticks**2 + ticks[:, None] ** 2
    inner = spread < 2
    np.testing.assert_allclose(example.column[inner], 1 / (np.pi * spread[inner] ** 2), rtol=0.03)
    kelvin = CENTRAL_KELVIN * 9 * np.pi / 32 / np.sqrt(spread)
    np.testing.assert_allclose(example.temperature.filled(0)[inner], kelvin[inner], rtol=0.03)


def test_a_periodic_swift_snapshot_is_mapped_once_by_its_own_kernel_and_units(run):
    centres = (np.indices((6, 6, 6)).reshape(3, -1).T + 0.5) / 6
    with h5py.File("swift.hdf5", "w") as file:
        file.create_group("Header").attrs.update({"BoxSize": [1.0] * 3, "Scale-factor": [0.5]})
        file.create_group("Units").attrs.update({"Unit length in cgs (U_L)": [3e6], "Unit time in cgs (U_t)": [3.0]})
        file.create_group("HydroScheme").attrs.update({"Kernel function": b"Wendland C2", "Kernel gamma": [2.0]})
        file["PartType0/Coordinates"] = centres
        for name, value in {"Masses": 0.5, "SmoothingLengths": 0.15, "InternalEnergies": 2.0}.items():
            file[f"PartType0/{name}"] = np.full(len(centres), value)
    example = run("temperature_map", "swift.hdf5")
    assert (example.kernel, example.gas.spheres[0, 3]) == ("wendland_c2", 0.3)
    assert example.column.sum() * example.view.pixel_area == pytest.approx(108, rel=1e-3)
    np.testing.assert_allclose(example.temperature, 48.5 * 2 * (10 / 0.5) ** 2, rtol=1e-5)


def test_sightline_follows_a_plummer_sphere(run):
    example = run("sightline")
    inner = abs(example.distance) < 1
    density, kelvin, velocity = (np.ma.filled(values, 0)[inner] for values in example.profiles.values())
    spread = 1 + example.distance[inner] ** 2
    np.testing.assert_allclose(density, 3 / (4 * np.pi) * spread**-2.5, rtol=0.06)
    np.testing.assert_allclose(kelvin, CENTRAL_KELVIN / np.sqrt(spread), rtol=0.01)
    np.testing.assert_allclose(velocity, example.distance[inner], atol=0.015)


def test_a_disc_dims_its_own_light_and_the_bulge_behind_it(run):
    """The disc is a thin slab of stars and dust. What lies behind it of a Gaussian's line is an error function."""
    example = run("dusty_galaxy")
    view, heading = example.view, np.array(example.direction)
    starts = view.origin + np.moveaxis(np.indices(view.shape), 0, -1) @ view.steps
    crossings = starts - starts[..., 2:] / heading[2] * heading
    gas, stars = (
        column[..., None] / -heading[2] for column in example.samples.disc_columns(*crossings.T[:2].swapaxes(1, 2))
    )
    tau = gas * 440 * np.array([0.751, 1, 1.337])  # 210.6 cm^2/g in V, and 2.089 g/cm^2 to the unit.
    past_centre = crossings @ heading
    bulge = 0.5 / (2 * np.pi) * np.exp((past_centre**2 - (crossings**2).sum(axis=2)) / 2)[..., None]
    in_front = np.vectorize(NormalDist().cdf)(past_centre)[..., None]
    known = stars * -np.expm1(-tau) / tau + bulge * (in_front + (1 - in_front) * np.exp(-tau))
    inner = np.linalg.norm(crossings, axis=2) < 9
    assert tau[inner].max() > 2
    # The particles blur the arms. With the far side of the bulge in front, the two would differ by 29%.
    assert abs(example.seen.intensity - known)[inner].sum() < 0.04 * known[inner].sum()
    np.testing.assert_allclose(-np.log(example.seen.transmission[inner]), tau[inner], atol=0.07)


def test_each_atom_of_a_chain_loses_a_cap_to_each_neighbour(run):
    example = run("accessible_area")
    reach, bond = example.atoms[:, 3] + 1.4, np.linalg.norm(np.diff(example.atoms[:, :3], axis=0), axis=1)
    plane = (bond**2 + reach[:-1] ** 2 - reach[1:] ** 2) / (2 * bond)
    heights = np.append(reach[:-1] - plane, 0) + np.append(0, reach[1:] - (bond - plane))
    np.testing.assert_allclose(example.areas, 2 * np.pi * reach * (2 * reach - heights), rtol=0.015)


def test_an_example_reads_the_file_that_it_is_given(run, tmp_path):
    (tmp_path / "protein.pqr").write_text("ATOM 1 C ALA 1 0.0 0.0 0.0 0.1 1.6\nATOM 2 H ALA 1 9.0 9.0 9.0 0.1 0.6\n")
    np.testing.assert_allclose(run("accessible_area", "protein.pqr").areas, [36 * np.pi, 16 * np.pi])


def test_atoms_cover_each_other_across_a_periodic_face(run, tmp_path):
    (tmp_path / "two.dump").write_text(ACROSS_A_FACE.format(1.6, 16.5, 0.6))
    # Reaches of 3 and 2, whose centres are 4 apart, meet 2.625 from the first.
    caps = np.array([3 - 2.625, 2 - 1.375])
    expected = 2 * np.pi * np.array([3, 2]) * (np.array([6, 4]) - caps)
    np.testing.assert_allclose(run("accessible_area", "two.dump").areas, expected, rtol=0.01)


def test_view_factors_reach_across_a_periodic_face_and_follow_the_rows(run, tmp_path):
    (tmp_path / "two.dump").write_text(ACROSS_A_FACE.format(1, 18.5, 0.05))
    assert run("view_factors", "two.dump").factors[1, 0] == pytest.approx((1 - np.sqrt(0.75)) / 2, rel=0.05)


def test_pores_of_a_close_packing(run):
    """Up to a gap of 2 / sqrt(3) - 1, each swollen sphere overlaps its twelve neighbours and no three meet."""
    gaps = run("pore_sizes").gaps
    for gap in (0, 0.05, 0.1, 0.15):
        filled = np.pi / np.sqrt(18) * ((1 + gap) ** 3 - 3 * gap**2 * (3 + 2 * gap))
        assert (gaps > gap).mean() == pytest.approx(1 - filled, abs=0.002)
    assert gaps.max() == pytest.approx(np.sqrt(2) - 1, abs=0.04)


def test_a_powder_bed_absorbs_most_near_its_top_and_loses_no_light(run):
    example = run("powder_bed")
    assert example.shares.sum() + example.reflected + example.passed == pytest.approx(1)
    by_depth = np.histogram(example.depths, [0, 3, 6, 9, 13], weights=example.shares)[0]
    assert (np.diff(by_depth) < 0).all()


def test_a_lone_grain_absorbs_its_share_and_reflects_five_sixths_of_the_rest_upward(run, tmp_path):
    """Of the light that a diffuse surface reflects, (1 + cos) / 2 goes up, and the cosine's mean over a disc is 2/3."""
    box = "ITEM: BOX BOUNDS pp pp ff\n0 20\n0 20\n0 20\nITEM: ATOMS x y z radius\n"
    (tmp_path / "one.dump").write_text(f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n1\n{box}1 2 3 2\n")
    example, lit = run("powder_bed", "one.dump"), np.pi * 2**2 / 20**2
    assert (example.shares[0], example.reflected) == pytest.approx((0.3 * lit, 0.7 * lit * 5 / 6), rel=0.07)


def test_a_small_sphere_sees_a_large_one_by_its_solid_angle(run):
    example = run("view_factors")
    known = (1 - np.sqrt(1 - 1 / (example.spheres[1:, :3] ** 2).sum(axis=1))) / 2
    assert (abs(example.factors.toarray()[1:, 0] - known) < 4 * np.sqrt(known / example.rays_each)).all()
    assert not example.factors.diagonal().any()


def test_the_forests_mean_optical_depth_is_gunn_and_petersons(run):
    example = run("lyman_alpha")
    hydrogen = 0.76 * 0.045 * 1.8783e-29 * 0.7**2 * 4**3 / 1.6726e-24  # In 1/cm^3.
    neutral = hydrogen * example.gas.channels["NeutralHydrogenAbundance"].mean()
    assert example.tau.mean() == pytest.approx(LYMAN_ALPHA * neutral / (EXPANSION / MEGAPARSEC), rel=0.005)


def test_a_dense_cloud_has_a_voigt_profile_at_its_own_velocity(run):
    """It lies on the first sightline, and is so small that the flow does not broaden it."""
    pixel, radius, mass = 1e4 / 24, 1.0, 1e-7
    with h5py.File("cloud.hdf5", "w") as file:
        cosmology = {"Redshift": 3, "HubbleParam": 0.7, "Omega0": 0.3, "OmegaLambda": 0.7}
        file.create_group("Header").attrs.update({"BoxSize": 1e4, **cosmology})
        gas = {"Coordinates": [1e4 - pixel / 2, 1e4 - pixel / 2, 4000], "Velocities": [50, 70, 200], "Masses": mass}
        gas |= {
            "Density": 64 * mass * 3 / (4 * np.pi * radius**3),
            "InternalEnergy": 200,
            "NeutralHydrogenAbundance": 1,
        }
        for name, value in gas.items():
            file[f"PartType0/{name}"] = np.array([value], float)
    example, proper = run("lyman_alpha", "cloud.hdf5"), 1e-3 / 4 / 0.7  # Megaparsecs to the file's length.
    column = 0.76 * mass * 1.989e43 / 0.7 / 1.6726e-24 * 6 / np.pi / (radius * proper * MEGAPARSEC * 1e5) ** 2
    offsets = example.km_s - (EXPANSION * 4000 * proper + 200 / 2)
    laps = np.arange(-50, 51)[:, None] * EXPANSION * 1e4 * proper
    profile = voigt_profile(offsets + laps, 12.85 * np.sqrt(9700 / 1e4 / 2), 6.061e-3).sum(axis=0)
    known = LYMAN_ALPHA * column / 1e5 * profile
    np.testing.assert_allclose(example.flux[0], np.exp(-known), atol=0.005)
    np.testing.assert_allclose(example.tau[0].max(), known.max(), rtol=0.01)
    assert 0.1 < known[abs(offsets) > 100].max() < 10  # So the wings show.
