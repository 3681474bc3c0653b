"""Puts the engine into the Python package. How it is built is the Makefile's business alone."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class EngineHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        included = build_data["force_include"]
        if prebuilt := os.environ.get("RAYSPHERE_PREBUILT"):  # By `make wheel`.
            included[str(Path(self.root, prebuilt, "package"))] = "raysphere/_native"
            included[str(Path(self.root, prebuilt, "licenses"))] = (
                f"raysphere-{self.metadata.version}.dist-info/licenses"
            )
        elif version == "editable":
            self.build_engine("client/python/src/raysphere/_native")
        else:
            self.build_engine("build/package")
            included[str(Path(self.root, "build/package"))] = "raysphere/_native"
        # ctypes loads the library, so one wheel serves every Python.
        build_data.update(pure_python=False, tag=f"py3-none-{sysconfig.get_platform().replace('-', '_')}")

    def build_engine(self, folder: str) -> None:
        if os.name != "posix" or os.uname().sysname != "Linux":
            raise SystemExit("raysphere's engine needs Linux. Elsewhere, install client/python and use a daemon.")
        if not shutil.which("make"):
            raise SystemExit("raysphere cannot be built without make. On Debian or Ubuntu: apt-get install make")
        command = ["make", "--silent", f"--jobs={len(os.sched_getaffinity(0))}", "BUILD=build", f"PACKAGE={folder}"]
        for target in ("check-build-tools", "package-files"):
            if subprocess.run([*command, target], cwd=self.root, check=False).returncode:
                raise SystemExit("raysphere's engine could not be built, as the lines above explain.")
