"""Runs Node.js and its tools for the tests of the JavaScript clients."""

import subprocess
from pathlib import Path

from support.daemon import ROOT, environment

TOOLS = ROOT / "node_modules/.bin"
TSC = [TOOLS / "tsc", "--strict", "--skipDefaultLibCheck", "--module", "nodenext"]


def run(*command: str | Path, cwd: Path, **settings: object) -> str:
    """The output of a command that must succeed. `settings` go into its environment."""
    done = subprocess.run(command, cwd=cwd, env=environment(settings), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
