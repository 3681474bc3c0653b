"""The command, on a real daemon."""

import json

import matplotlib.image
import numpy as np
import pytest

from raysphere.__main__ import main

GRID = '{"origin":[3,0,0],"steps":[[0,1,0],[3,0,0]],"shape":[1,2]}'


@pytest.fixture
def run(daemon, tmp_path, monkeypatch, capsys):
    """Runs the command beside a few files, with the set py-cli loaded, and returns the lines that it prints."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAYSPHERE_URL", daemon.url)
    (tmp_path / "atoms.txt").write_text("7 C 3 0 0 5\n8 H 6 0 0 2\n")
    (tmp_path / "rays.csv").write_text("dx,dy,dz,x,y,z\n1,0,0,0,0,0\n0,1,0,6,-1,0\n")
    np.save(tmp_path / "points.npy", [[3, 0, 0], [0, 0, 0]])

    def command(line):
        main(line.split())
        return capsys.readouterr().out.splitlines()

    (reply,) = command(
        "load py-cli atoms.txt --columns id,element,x,y,z,mass --radius C=1,H=0.5 --channels mass --in-memory"
    )
    assert (json.loads(reply)["count"], json.loads(reply)["durable"]) == (2, False)
    return command


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("rays py-cli --origin -1,0,0 --direction 1,0,0", "query,id,distance,exit 0,7,3.0,5.0 0,8,6.5,7.5"),
        ("rays py-cli --origin 0,0,0 --end 1,0,0 --end 3,0,0 --mode covered", "query,covered 0,0.0 1,1.0"),
        ("rays py-cli rays.csv --limit 1 --fields id", "query,id 0,7 1,8"),
        ("rays py-cli points.npy --direction 1,0,0 --inside skip --mode count", "query,count 0,1 1,2"),
        ("points py-cli points.npy --mode any", "query,any 0,1 1,0"),
        ("points py-cli rays.csv --radius 0.5 --fields id", "query,id 1,8"),
        ("points py-cli --point 6,0,0 --fields sphere", "query,sphere_x,sphere_y,sphere_z,sphere_r 0,6.0,0.0,0.0,0.5"),
        ("points py-cli --point 0,0,0 --mode nearest --max-distance 3 --limit 2", "query,id,gap 0,7,2.0"),
        ("points py-cli --surfaces 10 --offset 0.1 --radius 9 --mode any --group 10", "query,any 0,10 1,10"),
        (f"points py-cli --grid {GRID} --fields id", "query,id 0,7 1,8"),
        (
            f"points py-cli --grid {GRID} --mode sum --channels mass,weight",
            "query,sum_mass,sum_weight 0,5.0,1.0 1,2.0,1.0",
        ),
        (f"points py-cli --grid {GRID} --mode probes", "query,points_x,points_y,points_z 0,3.0,0.0,0.0 1,6.0,0.0,0.0"),
        ("rays py-cli --origin 0,0,0 --end 8,0,0 --mode sum --bins 2", "query,sum_0,sum_1 0,2.0,1.0"),
        ("rays py-cli --origin 0,0,0 --end 8,0,0 --mode sum --edges 0,3 --channels mass", "query,sum_0_mass 0,5.0"),
        ("rays py-cli --surfaces 3 --seed 1 --max-distance 1 --mode count --group 3", "query,count 0,0 1,0"),
    ],
)
def test_queries_print_csv(run, line, printed):
    assert run(line) == printed.split()


def test_output_saves_the_arrays(run):
    assert run("rays py-cli rays.csv --output hits.npz") == []
    with np.load("hits.npz") as saved:
        assert (saved["offsets"].tolist(), saved["id"].tolist()) == ([0, 2, 3], [7, 8, 8])


def test_a_map_of_the_whole_set(run):
    (said,) = run("map py-cli --shape 20,50 --profile wendland_c2 --channels mass --output m.npy")
    assert (np.load("m.npy").shape, json.loads(said)["width"]) == ((20, 50, 1), pytest.approx(5))
    assert np.load("m.npy").sum() * json.loads(said)["pixel_area"] == pytest.approx(7, 1e-4)


def test_a_map_of_centre_rays_and_a_slice(run):
    view = "--centre 3,0,0 --width 3 --depth 9 --shape 1"
    for how, value in (("--sampling centre", 2), ("--slice", 1), ("", 4 / 3 * np.pi / 9)):
        run(f"map py-cli {view} {how} --output m.npy")
        assert np.load("m.npy").tolist() == [[pytest.approx(value, 1e-4)]]


@pytest.mark.parametrize("scale", ["", "--linear"])
def test_a_maps_picture_is_brighter_where_the_map_is_higher(run, scale):
    view = "--centre 4,0.5,0 --direction 0,0,-1 --up 0,1,0 --width 6 --depth 4 --shape 40,60"
    (said,) = run(f"map py-cli {view} {scale} --output m.png --output m.npy")
    values, brightness = np.load("m.npy"), matplotlib.image.imread("m.png")[..., :3].sum(axis=2)
    assert json.loads(said)["colours"][1] == values.max() == pytest.approx(values[25, 20])
    assert np.diff(brightness.ravel()[values.argsort(axis=None)]).min() > -0.01
    assert brightness[0, 0] < 0.1 < 2.8 < brightness[25, 20]


def test_a_cell_and_radii_from_neighbours(run):
    (reply,) = run("load py-stars points.npy --neighbours 1 --cell 8,0,0,4,6,0,0,0,0 --in-memory")
    assert json.loads(reply)["bounds"] == [[-3, -3, -3], [6, 3, 3]]
    view = json.loads(*run("map py-stars --shape 1,2 --output m.npy"))
    assert [*view["centre"], view["width"], view["depth"]] == pytest.approx([6, 3, 0, 12, 6])


def test_without_a_daemon(run, library, start_daemon, tmp_path):
    run("load bed rays.csv --radius 2 --db own.db")
    assert run("points bed --point 0,0,0 --fields id --db own.db") == ["query,id", "0,0"]
    assert json.loads(*run(f"sets --url {start_daemon(db=tmp_path / 'own.db').url}"))["name"] == "bed"


def test_sets_and_log(run):
    run("rays py-cli rays.csv --client-name me")
    run("rays py-cli rays.csv --limit 1")
    assert "py-cli" in [json.loads(line)["name"] for line in run("sets")]
    assert [json.loads(line)["hit_count"] for line in run("log --set py-cli --client me --status 200")] == [3]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("load py-cli atoms.txt", "atoms.txt: .* --columns"),
        ("load py-cli absent.txt", "No such file"),
        ("rays py-cli --origin 0,0,0", "either --direction or --end"),
        ("points py-cli atoms.txt", "name all the columns with --columns"),
        ("load py-cli rays.csv --radius 1 --no-replace", "412"),
        ("points py-cli --point 0,0,0 --surfaces 3", "either a file, --point, --grid or --surfaces"),
        ("map py-cli --output m.npy --slice --sampling area", "takes no --sampling area"),
        ("map py-cli --output m.jpg", "must end in .npy or .png"),
        ("map py-cli --output m.png --channels mass,weight", "one channel"),
        ("map py-cli --output m.png --direction 0,1,0 --up 0,2,0", "up must not lie along direction"),
        ("points py-absent --point 0,0,0", "py-absent.*404"),
    ],
)
def test_errors_are_one_line(run, line, message):
    with pytest.raises(SystemExit, match=f"^raysphere: .*{message}"):
        run(line)


def test_transfer_as_a_table_and_as_a_map(run):
    light = "--absorption weight --emission mass,weight"
    grid = '{"origin":[3,0,-2],"steps":[[0,5,0],[3,0,0]],"shape":[2,1],"direction":[0,0,1]}'
    header, *rows = run(f"rays py-cli --grid {grid} --mode transfer {light} --tau 1")
    assert header == "query,transmission_weight,intensity_mass,intensity_weight,depth"
    seen = [np.exp(-2), 5 * (1 - np.exp(-2)), 1 - np.exp(-2)]
    np.testing.assert_allclose(np.loadtxt(rows, delimiter=","), [[0, *seen, 2], [1, 1, 0, 0, np.inf]], rtol=1e-4)

    view = "map py-cli --centre 3,0,0 --shape 1 --width 1 --depth 4 --sampling centre --output map.npy"
    run(f"{view} {light}")
    np.testing.assert_allclose(np.load("map.npy"), [[seen[1:]]], rtol=1e-4)
    run(f"{view} --absorption weight --output map.png")
    np.testing.assert_allclose(np.load("map.npy"), [[seen[:1]]], rtol=1e-4)


def test_a_spectrum_has_a_column_for_each_bin(run):
    ray = "rays py-cli --origin 3,0,-2 --direction 0,0,1 --mode spectrum"
    header, row = run(f"{ray} --velocity weight --width 0.01 --hubble -1 --bins 2 --span -0.5,3.5 --wrap")
    assert header == "query,spectrum_0,spectrum_1"
    np.testing.assert_allclose(np.loadtxt([row], delimiter=","), [0, 0.5, 1.5], rtol=1e-4)
