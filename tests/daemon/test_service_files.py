"""The systemd unit and the compose file, as far as they can be checked without running them."""

import re
import subprocess

from support.daemon import BINARY, ROOT


def test_the_systemd_unit_is_valid(tmp_path):
    unit = tmp_path / "raysphere.service"
    unit.write_text((ROOT / "deploy" / unit.name).read_text().replace("/usr/local/bin/raysphere", str(BINARY)))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert unit.name not in result.stderr, "a mistyped setting only gets a warning"


def test_compose_passes_on_every_setting_that_the_image_leaves_open():
    usage = subprocess.run([BINARY, "--help"], capture_output=True, text=True, check=True).stdout
    settings = {name.upper().replace("-", "_") for name in re.findall(r"^  --([a-z-]+)", usage, re.MULTILINE)}
    passed = set(re.findall(r"^ +RAYSPHERE_(\w+):", (ROOT / "compose.yaml").read_text(), re.MULTILINE))
    of_the_image, instead_of_the_key = {"LISTEN", "DB", "KERNEL_CACHE"}, {"API_KEY_FILE", "NO_AUTH"}
    assert passed == settings - of_the_image - instead_of_the_key
