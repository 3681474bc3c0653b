"""Runs the programs in peers/."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from loadtest.scenes import Rays
from support.client import Document
from support.daemon import environment
from support.oracle import Array


def run_program(program: Path, *arguments: object) -> dict[str, list[Document]]:
    """For each job of the program, its runs, each with a `count` of what it found or did, and `ms`."""
    command = [str(word) for word in (program, *arguments)]
    output = subprocess.run(command, env=environment(), stdout=subprocess.PIPE, text=True, check=True).stdout
    return {job["name"]: job["runs"] for job in map(json.loads, output.splitlines())}


def run_peer(program: Path, spheres: Array, rays: Rays, *arguments: str) -> dict[str, list[Document]]:
    """Runs a program that reads a scene."""
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "spheres"), Path(folder, "rays")
        spheres.astype(np.float32).tofile(files[0])
        np.hstack(rays).astype(np.float32).tofile(files[1])
        return run_program(program, *files, *arguments)
