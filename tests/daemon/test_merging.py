"""Requests that wait together are merged only if one search answers each as it would alone."""

import contextlib
import json

from faults import DeviceControls
from support.client import SAFETENSORS, assert_same_tensors
from support.daemon import wait_until
from support.hogs import await_metric
from support.raw import Raw, message
from support.reference import Scene
from support.scenes import as_rays, cloud

ACCEPT = {"Accept": SAFETENSORS}
BATCHES = "raysphere_batch_requests_count"
SUM, BINS = {"mode": "sum"}, {"mode": "sum", "bins": 2}
TERMS, NEAREST = {"fields": ["term"]}, {"mode": "nearest"}

# Each differs from another in one option, and so needs a search of its own.
SHARED = [{}, {"limit": 1}, {"limit": 2}, {"layers": 0}, {"layers": 2}, {"layers": 1}, {"dtype": "f32"}]
SHARED += [{"method": "flat"}, {"fields": ["id"]}, TERMS, {**TERMS, "profile": "cubic_spline"}]
SHARED += [{"mode": "count"}, {"mode": "count", "group": 2}, {"mode": "any"}, {"mode": "any", "group": 1}]
SHARED += [SUM, {**SUM, "profile": "wendland_c2"}, {**SUM, "group": 2}, {**SUM, "group": 4}]
SHARED += [{**SUM, "channels": names} for names in (["weight"], ["a"], ["b"], ["a", "b"], ["b", "a"])]
RAYS = [*SHARED, {"inside": "skip"}, {"mode": "intervals"}, {"mode": "covered"}, BINS, {**SUM, "bins": 3}]
RAYS += [{**SUM, "edges": [0, 0.2, 0.5]}, {**SUM, "edges": [0, 0.2, 0.6]}, {**BINS, "channels": ["a", "b"], "group": 2}]
POINTS = [*SHARED, NEAREST, {**NEAREST, "limit": 3}]


def requests_to_merge(rng, scene):
    """Yields a list of paths and bodies for each search. Within a list they differ only in their probes' columns."""

    def places(count):
        return scene.spheres[rng.choice(len(scene.spheres), count), :3] + 0.01

    def rays(count, key):
        return as_rays(places(count), rng.uniform(0, 1, (count, 3)), key)

    each = {"radius": [0.05, 0, 0.1, 0.02], "exclude": rng.choice(scene.ids, 4).tolist()}
    for options in RAYS:
        mixed = [{**ray, "max_distance": 0.4} for ray in rays(3, "end") + rays(1, "direction")]
        ranged = {"rays": rays(8, "direction"), "min_distance": 0.1, "max_distance": 0.7, "radius": 0.03}
        yield [
            ("scene/rays", {**body, **options}) for body in ({"rays": rays(4, "end")}, ranged, {"rays": mixed, **each})
        ]
    for options in POINTS:
        most = {"max_distance": -0.02} if options.get("mode") == "nearest" else {}
        bodies = [{"points": places(4).tolist(), **more} for more in ({}, {"radius": 0.03, **most}, each)]
        yield [("scene/points", {**body, **options}) for body in bodies]
    yield [("scene/points", {"points": places(1).tolist(), "limit": 9, "radius": 0.1}) for _ in range(3)]
    yield [("other/rays", {"rays": rays(4, "end")})]

    grid = {"origin": [0.5, 0.5, 0], "steps": [[0.1, 0, 0], [0, 0.1, 0]], "shape": [2, 2], "direction": [0, 0, 1]}
    for made in ({"grid": grid}, {"grid": {**grid, "first": 1}}, {"grid": grid, "sampling": "area"}):
        yield [("scene/rays", {**made, **SUM})]
    yield [("scene/points", {"surfaces": {"samples": 2, "count": 4}, **SUM})]


def test_requests_in_one_batch_answer_as_they_do_alone(start_daemon, tmp_path, rng):
    device = DeviceControls.create(tmp_path)
    daemon = start_daemon(env=device.env)
    api, scene = daemon.api, Scene.labelled(rng, cloud(rng, 150, 0.2))
    scene.upload(api)
    api.call("PATCH", "/v1/sets/scene", {"channels": {name: rng.uniform(1, 2, 150).tolist() for name in "ab"}})
    api.put("other", cloud(rng, 150, 0.2))
    searches = list(requests_to_merge(rng, scene))
    requests = [(f"/v1/sets/{path}", body) for search in searches for path, body in search]
    requests = [requests[index] for index in rng.permutation(len(requests))]
    alone = [api.call("POST", path, body, ACCEPT) for path, body in requests]
    before = api.metrics()[BATCHES]

    with contextlib.ExitStack() as stack:

        def send(path, body):
            return stack.enter_context(Raw(daemon.port, message("POST", path, json.dumps(body).encode(), ACCEPT)))

        device.stalled = 1
        try:
            send("/v1/sets/other/points", {"points": [[0, 0, 0]]})
            wait_until(lambda: device.waiting, "the first search to reach the device")
            clients = [send(*request) for request in requests]
            await_metric(api, "queue_depth", 1 + len(requests))
        finally:
            device.stalled = 0
        for client, want, (_, body) in zip(clients, alone, requests, strict=True):
            assert_same_tensors(client.reply().decode(), want, str(body))

    # A request counts as waiting just before it joins the queue, so the last few may come too late.
    assert len(searches) < api.metrics()[BATCHES] - before < len(searches) + 10 < len(requests)
