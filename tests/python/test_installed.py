"""The client as users get it: installed outside the checkout, with a daemon from `make install`."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.daemon import ROOT, Daemon, environment
from support.docs import code_blocks

PACKAGE = ROOT / "client" / "python"
QUERY = """
import raysphere, sys
assert raysphere.__file__.startswith(sys.prefix)
client = raysphere.Client(sys.argv[1])
client.put("installed", [[3, 0, 0, 1], [6, 0, 0, 1]])
print(client.rays("installed", [0, 0, 0], [1, 0, 0]).distance)
"""


def run(*command, cwd, **variables):
    unset = {"PYTHONPATH": None, "MAKEFLAGS": None}
    return subprocess.run(
        command, cwd=cwd, env=environment(unset | variables), stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def install(folder, *what):
    """Makes a virtual environment, and returns its Python."""
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    python = folder / "venv" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile", *what, cwd=folder)
    return python


@pytest.fixture(scope="module")
def installed_daemon(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("make", "install", f"PREFIX={prefix}", cwd=ROOT)
    with Daemon("--demo", binary=prefix / "bin" / "raysphere") as daemon:
        yield daemon


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Has the built wheel, and borrows the other packages, Matplotlib and Dask among them, from the tests."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--installer", "uv", "--wheel", "--outdir", folder, PACKAGE, cwd=folder)
    python = install(folder, "--no-deps", *folder.glob("*.whl"))
    (packages,) = folder.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert (packages / "raysphere" / "py.typed").exists()
    return python


def test_wheel(python, installed_daemon, tmp_path):
    assert run(python, "-c", QUERY, installed_daemon.url, cwd=tmp_path) == "[2. 5.]\n"


def test_install_from_git_brings_all_it_needs(installed_daemon, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    python = install(tmp_path, f"git+{ROOT.as_uri()}#subdirectory=client/python")
    assert run(python, "-c", QUERY, installed_daemon.url, cwd=tmp_path) == "[2. 5.]\n"
    assert '"installed"' in run(python, "-m", "raysphere", "sets", "--url", installed_daemon.url, cwd=tmp_path)


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_example_checks_itself_and_plots(python, installed_daemon, tmp_path, example):
    run(python, example, cwd=tmp_path, RAYSPHERE_URL=installed_daemon.url)
    assert (tmp_path / f"{example.stem}.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def user_folder(tmp_path):
    """Holds the files that the docs read."""
    (tmp_path / "packing.dump").write_text(
        "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS ff ff ff\n0 9\n0 9\n0 9\n"
        "ITEM: ATOMS id x y z radius\n1 3 0 0 1\n2 6 0 0 1\n"
    )
    return tmp_path


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_in_the_docs_runs_and_prints_what_they_show(python, installed_daemon, user_folder, page):
    script = "".join(code_blocks(page, "python", installed_daemon))
    assert "raysphere.Client(" in script
    assert "raysphere.Client()" not in script, "the tests can only redirect a client that names its address"
    printed = iter(run(python, "-c", script, cwd=user_folder).splitlines())
    for shown in re.findall(r"print\(.*# prints (.*)", script):
        assert shown in printed


def test_commands_in_the_docs_run(python, installed_daemon, user_folder):
    (script,) = (block for block in code_blocks("docs/python.md", "sh", installed_daemon) if "-m raysphere" in block)
    path = f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"
    printed = run("bash", "-ec", script, cwd=user_folder, PATH=path, RAYSPHERE_URL=installed_daemon.url)
    assert "query,id,distance,exit\n0,1,2.0,4.0\n" in printed
