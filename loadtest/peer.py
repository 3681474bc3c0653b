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


def run_peer(program: Path, spheres: Array, rays: Rays, *arguments: str) -> dict[str, list[Document]]:
    """For each job of the program, its runs, each with a `count` of what it found, and `ms`."""
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "spheres"), Path(folder, "rays")
        spheres.astype(np.float32).tofile(files[0])
        np.hstack(rays).astype(np.float32).tofile(files[1])
        output = subprocess.check_output([program, *files, *arguments], env=environment(), text=True)
    return {job["name"]: job["runs"] for job in map(json.loads, output.splitlines())}
