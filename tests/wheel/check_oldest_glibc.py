"""The wheel on RHEL 8's glibc, with conda-forge's Python and PoCL and nothing else of this system.

`make test-glibc` runs this. It compiles every kernel, so its name keeps it out of `make test`.
"""

import re
import sys

from support.daemon import BUILD, ROOT
from support.packages import make_wheel, run

PREFIX = BUILD / "versions" / "oldest-glibc"
SUMMARY = """
import hashlib, os
assert image.min() > 0
print(os.confstr("CS_GNU_LIBC_VERSION"), image.shape, hashlib.sha256(image.tobytes()).hexdigest())
"""


def test_the_wheel_draws_the_readmes_map(tmp_path):
    (system,) = BUILD.glob("portable/tools/*/sysroot")
    python = PREFIX / "bin" / "python"
    wheel = make_wheel(tmp_path)
    sandbox = [
        *("bwrap", "--unshare-net", "--clearenv", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
        *("--ro-bind", "/sys", "/sys", "--ro-bind", system / "lib64", "/lib64", "--ro-bind", PREFIX, PREFIX),
        *(
            "--bind",
            tmp_path,
            "/home",
            "--chdir",
            "/home",
            "--setenv",
            "HOME",
            "/home",
            "--setenv",
            "PATH",
            python.parent,
        ),
        *("--setenv", "OCL_ICD_VENDORS", PREFIX / "etc/OpenCL/vendors"),
    ]
    run(*sandbox, python, "-m", "pip", "install", "--user", "--no-index", wheel.name, cwd=tmp_path)
    assert "(cpu), the default" in run(*sandbox, "/home/.local/bin/raysphere", "devices", cwd=tmp_path)

    script = re.search(r"^```python\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)[1] + SUMMARY
    *_, drawn = run(*sandbox, python, "-c", script, cwd=tmp_path).splitlines()
    checkout = {"PYTHONPATH": ROOT / "client/python/src", "RAYSPHERE_LIBRARY": BUILD / "libraysphere.so"}
    *_, expected = run(sys.executable, "-c", script, cwd=tmp_path, **checkout).splitlines()
    assert drawn.startswith("glibc 2.28 (256, 256) ")
    assert drawn.split()[-1] == expected.split()[-1]
