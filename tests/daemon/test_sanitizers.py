"""The daemon under ASan, UBSan and TSan, and its kernels on Oclgrind. A sanitizer's finding fails the daemon's exit."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.client import assert_same_tensors
from support.daemon import BUILD, Daemon
from support.oclgrind import oclgrind
from support.scenes import cloud, random_rays
from support.tour import tour

pytestmark = pytest.mark.skipif("TEST_BINARY" in os.environ, reason="these test the builds that `make test` makes")


def assert_same_tours(checked, plain, sphere_count, batch_sizes):
    tours = (tour(api, sphere_count, batch_sizes) for api in (checked, plain))
    for (label, got), (_, want) in zip(*tours, strict=True):
        assert_same_tensors(got, want, label)


def test_every_variant_under_address_and_undefined_sanitizers(api, tmp_path):
    options = {"binary": BUILD / "asan/raysphere", "db": tmp_path / "sets.db"}
    with Daemon("--demo", **options) as checked:
        assert_same_tours(checked.api, api, 1000, [2, 1500])
        stored = checked.api.call("GET", "/v1/sets/demo/spheres?limit=10")
    with Daemon(**options) as restarted:
        assert restarted.api.call("GET", "/v1/sets/demo/spheres?limit=10") == stored


def test_every_variant_on_oclgrind_has_no_finding_and_the_same_bits(api, tmp_path):
    with oclgrind(tmp_path) as wrapper, Daemon(wrapper=wrapper, env={"RAYSPHERE_DEVICE": "auto"}) as simulated:
        assert "Oclgrind" in simulated.log
        assert_same_tours(simulated.api, api, 70, [2])


@pytest.mark.parametrize("build", ["tsan", "asan"])
def test_mixed_reads_writes_and_deletes(start_daemon, rng, build):
    api = start_daemon("--threads", 4, binary=BUILD / build / "raysphere").api
    spheres, rays = cloud(rng, 300, 0.1).tolist(), random_rays(rng, 3000)
    requests = [
        ("PUT", "/v1/sets/{}", {"spheres": spheres}),
        ("PUT", "/v1/sets/{}?durable=false", {"generate": {"count": 500, "radius": [0, 0.1]}}),
        ("PATCH", "/v1/sets/{}", {"spheres": spheres[:2], "ids": [1, 900], "delete": [2]}),
        ("DELETE", "/v1/sets/{}", None),
        ("POST", "/v1/sets/{}/rays", {"rays": rays[:2]}),
        ("POST", "/v1/sets/{}/rays", {"rays": rays, "mode": "count"}),
        ("GET", "/v1/sets/{}/points?point=0.5,0.5,0.5", None),
        ("GET", "/v1/sets/{}/spheres?limit=50", None),
        ("GET", "/v1/sets/{}", None),
        ("GET", "/v1/sets", None),
        ("GET", "/v1/queries?set={}&limit=5", None),
        ("GET", "/metrics", None),
        ("GET", "/readyz", None),
    ]

    def send(index, name):
        method, path, body = requests[index]
        return index, api.send(method, path.format(name), body).status

    with ThreadPoolExecutor(8) as pool:
        outcomes = set(pool.map(send, rng.integers(len(requests), size=1000), np.resize(["a", "b"], 1000)))
    assert {status for _, status in outcomes} == {200, 201, 204, 404}
    assert {index for index, status in outcomes if status < 300} == set(range(len(requests)))
