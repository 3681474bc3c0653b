"""Builds and installs the Python package outside the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from support.daemon import ROOT, environment

QUERY = """
import raysphere, sys
assert raysphere.__file__.startswith(sys.prefix)
client = raysphere.Client(sys.argv[1]) if sys.argv[1:] else raysphere.local()
client.put("installed", [[3, 0, 0, 1], [6, 0, 0, 1]], durable=False)
print(client.rays("installed", [0, 0, 0], [1, 0, 0]).distance)
"""
ANSWER = "[2. 5.]\n"


def run(*command: str | Path, cwd: Path, check: bool = True, **variables: object) -> str:
    """Returns what the command prints: on stdout, and if it is to fail, on stderr too."""
    unset: dict[str, object] = {"PYTHONPATH": None, "MAKEFLAGS": None, "RAYSPHERE_LIBRARY": None}
    done = subprocess.run(command, cwd=cwd, env=environment(unset | variables), capture_output=True, text=True)
    assert (done.returncode == 0) == check, done.stdout + done.stderr
    return done.stdout if check else done.stdout + done.stderr


def install(folder: Path, *what: str | Path, **variables: str) -> Path:
    """Makes a virtual environment, and returns its Python. With --no-deps, it borrows the tests' packages."""
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    python = folder / "venv" / "bin" / "python"
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--quiet", "--no-compile", *what, cwd=folder, check=True, **variables)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    if "--no-deps" in what:
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert (packages / "raysphere" / "py.typed").exists()
    return python


def make_wheel(folder: Path) -> Path:
    run("make", "wheel", f"DIST={folder}", cwd=ROOT)
    (wheel,) = folder.glob("raysphere-*-py3-none-manylinux_2_28_*.whl")
    return wheel
