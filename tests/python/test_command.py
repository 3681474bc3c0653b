"""python -m raysphere, on a real daemon."""

import json

import numpy as np
import pytest

from raysphere.__main__ import main


@pytest.fixture
def run(daemon, tmp_path, monkeypatch, capsys):
    """Runs the command beside a few files, with the set py-cli loaded, and returns the lines that it prints."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAYSPHERE_URL", daemon.url)
    (tmp_path / "atoms.txt").write_text("7 C 3 0 0\n8 H 6 0 0\n")
    (tmp_path / "rays.csv").write_text("dx,dy,dz,x,y,z\n1,0,0,0,0,0\n0,1,0,6,-1,0\n")
    np.save(tmp_path / "points.npy", [[3, 0, 0], [0, 0, 0]])

    def command(line):
        main(line.split())
        return capsys.readouterr().out.splitlines()

    (reply,) = command("load py-cli atoms.txt --columns id,element,x,y,z --radius C=1,H=0.5 --in-memory")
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
    ],
)
def test_queries_print_csv(run, line, printed):
    assert run(line) == printed.split()


def test_output_saves_the_arrays(run):
    assert run("rays py-cli rays.csv --output hits.npz") == []
    with np.load("hits.npz") as saved:
        assert (saved["offsets"].tolist(), saved["id"].tolist()) == ([0, 2, 3], [7, 8, 8])


def test_sets_and_log(run):
    run("rays py-cli rays.csv")
    assert "py-cli" in [json.loads(line)["name"] for line in run("sets")]
    assert [json.loads(line)["hit_count"] for line in run("log --set py-cli --limit 1")] == [3]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("load py-cli atoms.txt", "atoms.txt: has 5 columns .* with --columns, such as"),
        ("load py-cli absent.txt", "No such file"),
        ("rays py-cli --origin 0,0,0", "either --direction or --end"),
        ("points py-cli atoms.txt", "say which are x, y, z with --columns"),
        ("points py-absent --point 0,0,0", "py-absent.*404"),
    ],
)
def test_errors_are_one_line(run, line, message):
    with pytest.raises(SystemExit, match=f"^raysphere: .*{message}"):
        run(line)
