"""The portable wheel. `make test-wheel` runs this. It needs micromamba, so its name keeps it out of `make test`."""

import re
import subprocess

import pytest

from support.daemon import Daemon
from support.packages import ANSWER, QUERY, install, make_wheel, run

GLIBC = {"libc", "libdl", "libm", "libpthread", "librt"}


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return install(folder, "--no-deps", "--no-index", make_wheel(folder))


@pytest.fixture(scope="module")
def packages(python):
    (folder,) = python.parents[1].glob("lib/*/site-packages")
    return folder


def plain_name(library):
    """Without the version, and the hash that auditwheel adds."""
    return re.sub(r"(-[0-9a-f]{8})?\.so.*", "", library)


def loaded_by(binary):
    """The libraries that come from the wheel, and the others."""
    found = re.findall(r"(\S+) => (.*)", run("ldd", binary, cwd=binary.parent))
    own = {plain_name(name) for name, place in found if "raysphere.libs" in place}
    return own, {plain_name(name) for name, _ in found} - own


def test_it_finds_the_systems_driver_and_answers(python, tmp_path):
    assert run(python, "-c", QUERY, cwd=tmp_path, OCL_ICD_VENDORS=None) == ANSWER


def test_its_daemon_speaks_tls(python, tmp_path):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", "cert", "-keyout", "key"], cwd=tmp_path, check=True, capture_output=True)
    options = ("--tls-cert", tmp_path / "cert", "--tls-key", tmp_path / "key")
    with Daemon(*options, binary=python.with_name("raysphere"), env={"PYTHONPATH": None}) as daemon:
        assert daemon.url.startswith("https://")
        assert run(python, "-c", QUERY, daemon.url, cwd=tmp_path, SSL_CERT_FILE=tmp_path / "cert") == ANSWER


def test_it_takes_only_glibc_from_the_system_and_bundles_only_what_it_loads(packages):
    in_process, from_system = loaded_by(packages / "raysphere/_native/libraysphere.so")
    assert in_process == {"libOpenCL", "libcjson", "libsqlite3"}
    assert from_system <= GLIBC
    in_daemon, from_system = loaded_by(packages / "raysphere/_native/raysphere")
    assert in_daemon == {plain_name(file.name) for file in (packages / "raysphere.libs").iterdir()}
    assert from_system <= GLIBC


def test_each_bundled_library_has_its_licence(packages):
    (index,) = packages.glob("raysphere-*.dist-info/licenses/INDEX.txt")
    folders = {plain_name(name): folder for name, folder in re.findall(r"^(lib\S+): (\S+)/", index.read_text(), re.M)}
    assert set(folders) == {plain_name(file.name) for file in (packages / "raysphere.libs").iterdir()}
    for folder in folders.values():
        assert any("copyright" in file.read_text().lower() for file in (index.parent / folder).iterdir())


def test_no_library_reads_settings_from_where_it_was_built(packages):
    for file in (*packages.glob("raysphere.libs/*"), *packages.glob("raysphere/_native/*")):
        assert b"build/portable/libraries/etc" not in file.read_bytes(), file
