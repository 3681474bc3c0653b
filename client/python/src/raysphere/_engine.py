"""Where the compiled engine is. The package built at the repository's root has it, and the pure client does not."""

import os
import shutil
from pathlib import Path

from raysphere._errors import Error

_NATIVE = Path(__file__).with_name("_native")
_ADVICE = (
    "this raysphere is the pure client, without the engine. On Linux, `pip install --force-reinstall` the wheel that"
    " `make wheel` builds, or the repository's root (`.` or its git URL) instead of client/python"
)


def daemon_command() -> str:
    """The package's own daemon, else the one on PATH."""
    if (own := _NATIVE / "raysphere").exists():
        return str(own)
    if found := shutil.which("raysphere"):
        return found
    raise Error(f"{_ADVICE}; or put the daemon that `make` builds on PATH")


def library_path() -> str:
    """The library that RAYSPHERE_LIBRARY names, else the package's own."""
    if named := os.environ.get("RAYSPHERE_LIBRARY"):
        return str(Path(named).absolute())
    if (own := _NATIVE / "libraysphere.so").exists():
        return str(own)
    raise Error(f"{_ADVICE}; or name libraysphere.so in RAYSPHERE_LIBRARY; or use raysphere.Client with a daemon")
