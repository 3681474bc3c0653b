"""Runs each C test beside this file: on the real device, and with small inputs on Oclgrind."""

import subprocess
from pathlib import Path

import pytest

from support.daemon import BUILD, environment
from support.oclgrind import oclgrind

pytestmark = pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("test_*.c")))


def run(name, *arguments, wrapper=()):
    subprocess.run([*wrapper, BUILD / "tests/device" / name, *arguments], env=environment(), check=True)


def test_on_the_device(name):
    run(name)


def test_on_oclgrind(name, tmp_path):
    with oclgrind(tmp_path) as wrapper:
        run(name, "small", wrapper=wrapper)
