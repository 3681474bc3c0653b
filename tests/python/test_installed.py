"""The packages as users get them: built, and installed outside the checkout."""

import os
import re
import sys
from pathlib import Path

import pytest

import raysphere
from support.daemon import BINARY, ROOT, Daemon
from support.docs import code_blocks
from support.packages import ANSWER, QUERY, install, run

PURE = ROOT / "client" / "python"


@pytest.fixture
def git_url():
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Has a wheel built with the system's tools. tests/wheel checks the portable one."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, cwd=ROOT)
    (wheel,) = folder.glob(f"raysphere-{raysphere.__version__}-py3-none-linux*.whl")
    return install(folder, "--no-deps", "--no-index", wheel)


@pytest.fixture(scope="module")
def installed_daemon(python):
    with Daemon("--demo", binary=python.with_name("raysphere"), env={"PYTHONPATH": None}) as daemon:
        yield daemon


def test_the_wheel_answers_in_both_ways(python, installed_daemon, tmp_path):
    assert run(python, "-c", QUERY, cwd=tmp_path) == ANSWER
    assert run(python, "-c", QUERY, installed_daemon.url, cwd=tmp_path) == ANSWER


@pytest.mark.parametrize("words", ["devices", "--version", "serve --help"])
def test_the_wheels_command_is_the_daemon_too(python, tmp_path, words):
    assert run(python.with_name("raysphere"), *words.split(), cwd=tmp_path) == run(BINARY, *words.split(), cwd=tmp_path)


def test_the_engine_leaves_the_cpp_runtime_to_the_driver(python, tmp_path):
    binaries = list(python.parents[1].glob("lib/*/site-packages/raysphere/_native/*"))
    assert len(binaries) == 2
    loaded = run("ldd", *binaries, cwd=tmp_path)
    assert "libsqlite3" in loaded
    assert "libstdc++" not in loaded
    assert "libgcc_s" not in loaded


def test_dask_workers_find_the_wheels_daemon(python, tmp_path):
    script = """
import distributed, raysphere.dask
with distributed.Client(processes=False, dashboard_address=None) as dask, raysphere.dask.Cluster(dask) as cluster:
    cluster.put("row", [[3, 0, 0, 1], [6, 0, 0, 1]])
    print(cluster.rays("row", [0, 0, 0], [1, 0, 0]).distance)
"""
    assert run(python, "-c", script, cwd=tmp_path, PATH="/usr/bin:/bin") == ANSWER


def test_install_from_git_builds_the_engine_and_brings_all_it_needs(git_url, tmp_path):
    python = install(tmp_path, git_url, CFLAGS="-O0", CXXFLAGS="-O0")
    assert run(python, "-c", QUERY, cwd=tmp_path) == ANSWER


def test_the_pure_client_uses_a_daemon_and_says_how_to_get_the_engine(git_url, daemon, tmp_path):
    python = install(tmp_path, "--no-deps", f"{git_url}#subdirectory=client/python", CC="false")
    assert run(python, "-c", QUERY, daemon.url, cwd=tmp_path) == ANSWER
    assert '"installed"' in run(python, "-m", "raysphere", "sets", "--url", daemon.url, cwd=tmp_path)
    assert "pip install" in run(python, "-c", QUERY, cwd=tmp_path, check=False).splitlines()[-1]
    assert not python.with_name("raysphere").exists(), "it would hide the daemon of that name"


def test_both_packages_need_the_same():
    pure, whole = (
        re.search(r"^requires-python.*\n.*\n", text, re.MULTILINE)[0] + text.split("dependencies]")[1].split("\n\n")[0]
        for text in ((folder / "pyproject.toml").read_text() for folder in (PURE, ROOT))
    )
    assert "numpy" in pure
    assert pure == whole


def test_a_missing_compiler_or_header_is_named(tmp_path):
    build = (sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    assert "without a C compiler (no-cc)" in run(*build, cwd=tmp_path, check=False, CC="no-cc")
    (tmp_path / "microhttpd.h").write_text("#include <absent.h>\n")
    said = run(*build, cwd=tmp_path, check=False, CPPFLAGS=f"-I{tmp_path}")
    assert "without microhttpd.h.\nOn Debian or Ubuntu: apt-get install libmicrohttpd-dev\n" in said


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
    assert "import raysphere" in script
    assert "raysphere.Client()" not in script, "the tests can only redirect a client that names its address"
    printed = iter(run(python, "-c", script, cwd=user_folder).splitlines())
    for shown in re.findall(r"print\(.*# prints (.*)", script):
        assert shown in printed


def test_commands_in_the_docs_run(python, installed_daemon, user_folder):
    (script,) = code_blocks("docs/command.md", "sh", installed_daemon)
    path = f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"
    printed = run("bash", "-ec", script, cwd=user_folder, PATH=path, RAYSPHERE_URL=installed_daemon.url)
    assert "query,id,distance,exit\n0,1,2.0,4.0\n" in printed
    assert (user_folder / "bed.png").read_bytes().startswith(b"\x89PNG")
