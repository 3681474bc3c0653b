"""The daemon under ASan, UBSan and TSan. A finding fails the daemon's exit."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.daemon import BUILD, Daemon
from support.scenes import cloud, random_rays
from support.tour import assert_same_replies, tour

pytestmark = pytest.mark.skipif("TEST_BINARY" in os.environ, reason="these test the builds that `make test` makes")


def test_every_variant_under_address_and_undefined_sanitizers(api, tmp_path):
    options = {"binary": BUILD / "asan/raysphere", "db": tmp_path / "sets.db"}
    with Daemon("--demo", **options) as checked:
        assert_same_replies(lambda client: tour(client, 1000, [2, 5000]), checked.api, api)
        stored = checked.api.call("GET", "/v1/sets/demo/spheres?limit=10")
    with Daemon(**options) as restarted:
        assert restarted.api.call("GET", "/v1/sets/demo/spheres?limit=10") == stored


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
