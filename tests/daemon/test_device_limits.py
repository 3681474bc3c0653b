"""The limits of the device and of the process: what passes them is refused, and all else is answered."""

import numpy as np
import pytest

from faults import DeviceControls
from support.daemon import StartError
from support.scenes import X_RAY

MIB = 1 << 20


def generate(api, name, count, radius=0.01):
    return api.send("PUT", f"/v1/sets/{name}?durable=false", {"generate": {"count": count, "radius": [radius] * 2}})


def test_no_buffer_is_larger_than_the_device_allows(start_daemon, tmp_path, rng):
    device = DeviceControls.create(tmp_path)
    device.max_buffer = 1_000_000
    api = start_daemon(env=device.env).api
    assert generate(api, "fits", 31_000, 0.02).status == 201, "though its size class is larger than the limit"
    refusal = generate(api, "too-large", 32_000)
    assert refusal.status == 507
    assert "CL_DEVICE_MAX_MEM_ALLOC_SIZE" in refusal.decode()["detail"]

    rays = {"origins": rng.random((30_000, 3)), "directions": rng.normal(size=(30_000, 3))}
    hits = api.binary("POST", "/v1/sets/fits/rays", **rays)
    counts = api.binary("POST", "/v1/sets/fits/rays?mode=count", **rays)
    assert hits["distance"].nbytes > 2 * device.max_buffer
    assert np.array_equal(np.diff(hits["offsets"]), counts["count"])
    assert device.largest_buffer == device.max_buffer


@pytest.mark.parametrize("options", [(), ("--max-device-memory", "100G")])
def test_a_cpu_device_keeps_to_the_memory_of_the_process(start_daemon, options):
    cap = 1024 * MIB
    api = start_daemon("--device", "cpu", "--max-spheres", 10**8, *options, wrapper=("prlimit", f"--data={cap}")).api
    assert api.metrics()["raysphere_device_memory_limit_bytes"] < (cap if options else cap / 2)
    assert generate(api, "huge", 40_000_000).status == 507
    api.put("a", [[3, 0, 0, 1]])
    assert api.query("a", "rays", [X_RAY])[0]["count"] == 1


def test_without_a_device_the_error_says_what_to_install(start_daemon, tmp_path):
    with pytest.raises(StartError, match=r"pocl-opencl-icd.* without root .*conda-forge|nvidia\.icd"):
        start_daemon(env={"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None, "RAYSPHERE_DEVICE": None})
