"""When there is no usable device, or no GPU, the message names the likely cause and its remedy."""

import re
import subprocess

import pytest

from support.daemon import BINARY, environment


@pytest.fixture
def advice(tmp_path):
    """Of `raysphere devices`, which sees only the drivers that are named in `tmp_path`, and must find no device."""

    def advice(*wrapper, **variables):
        env = environment({"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None, **variables})
        result = subprocess.run([*wrapper, BINARY, "devices"], env=env, capture_output=True, text=True)
        assert result.returncode == 1
        return result.stderr

    return advice


@pytest.fixture
def pocl(tmp_path):
    (tmp_path / "pocl.icd").symlink_to("/etc/OpenCL/vendors/pocl.icd")


def test_a_driver_that_does_not_load_is_named_with_the_linkers_reason(advice, tmp_path):
    (tmp_path / "maker.icd").write_text("libmaker.so.3\n")
    said = advice()
    assert "maker.icd did not load (libmaker.so.3: cannot open shared object file" in said
    assert said.endswith("/etc/OpenCL/vendors\n"), "the advice on what to install follows"


def test_many_causes_are_never_cut_short(advice, tmp_path):
    for number in range(20):
        (tmp_path / f"{number}.icd").write_text(f"lib{'x' * 20 * number}.so")
    assert advice().endswith("install it again\n")


def test_nvidias_driver_may_be_unregistered_or_lack_a_gpu(advice, tmp_path):
    subprocess.run(["cc", "-shared", "-o", tmp_path / "libnvidia-opencl.so.1", "-xc", "/dev/null"], check=True)
    assert re.search("not registered.*OCL_ICD_VENDORS", advice(LD_LIBRARY_PATH=tmp_path))
    (tmp_path / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    assert "CUDA_VISIBLE_DEVICES" in advice(LD_LIBRARY_PATH=tmp_path)


def test_pocl_needs_a_cache_that_it_can_write(advice, pocl):
    assert "cannot write its cache: set POCL_CACHE_DIR" in advice(POCL_CACHE_DIR="/dev/null/cache")


def test_pocl_needs_a_cache_that_it_can_execute(advice, pocl, tmp_path_factory):
    mount = 'mount -t tmpfs -o noexec none "$0" && exec "$@"'
    cache = tmp_path_factory.mktemp("noexec")
    wrapper = ("unshare", "--map-root-user", "--mount", "sh", "-c", mount, cache)
    if subprocess.run([*wrapper, "true"]).returncode:
        pytest.skip("this user may not mount in a namespace of its own")
    assert "mounted noexec: set POCL_CACHE_DIR" in advice(*wrapper, POCL_CACHE_DIR=None, XDG_CACHE_HOME=cache)


@pytest.mark.parametrize(("choice", "says_so"), [("auto", True), ("cpu", False)])
def test_the_daemon_says_when_it_falls_back_to_the_cpu(start_daemon, pocl, tmp_path, choice, says_so):
    (tmp_path / "maker.icd").write_text("libmaker.so.3\n")
    log = start_daemon("--device", choice, env={"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None}).log
    assert bool(re.search("found no GPU.* on the CPU.*maker.icd did not load", log)) == says_so
    assert log.count("maker.icd") == says_so
