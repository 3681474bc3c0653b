"""Clients that other tools generate from the OpenAPI document do the main job, with those tools' default settings."""

import importlib
import json
import re
import shutil
import sys
from pathlib import Path

from support.daemon import ROOT
from support.node import TOOLS, TSC, run

SPEC = ROOT / "schema/openapi.json"


def test_openapi_python_client(daemon, tmp_path, monkeypatch):
    (tmp_path / "unformatted.yaml").write_text("post_hooks: []")
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--meta=none", "--config=unformatted.yaml"]
    run(*command, "--path", SPEC, "--output-path=generated", cwd=tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    operations = re.findall(r'"operationId": "(\w+)"', SPEC.read_text())
    calls = {
        path.stem: importlib.import_module(f"generated.api.{path.parent.name}.{path.stem}")
        for path in tmp_path.glob("generated/api/*/[!_]*.py")
    }
    assert len(calls) == len(operations)
    models = importlib.import_module("generated.models")

    with importlib.import_module("generated").Client(daemon.url) as client:

        def call(operation, name="generated", **arguments):
            return calls[operation].sync(name, client=client, **arguments)

        channels = models.Channels.from_dict({"mass": [1, 5]})
        written = call("put_set", body=models.Spheres([[3, 0, 0, 1], [4, 0, 0, 1]], channels=channels), period="0,9,9")
        assert (written.count, written.channels, written.period) == (2, ["mass"], [0, 9, 9])

        [one] = call("get_ray", origin="0,0,0", end="9,0,0", fields="id,exit").results
        assert [(hit.id, hit.exit_) for hit in one.hits] == [(0, 4), (1, 5)]
        rays = [models.Ray([0, 0, 0], end=[9, 0, 0])]
        [merged] = call("post_rays", body=models.RayQuery(rays, mode=models.RayMode.INTERVALS)).results
        assert [(interval.distance, interval.exit_) for interval in merged.intervals] == [(2, 5)]
        grid = models.RayGrid([0, 0, 0], [[0, 2, 0]], [2], direction=[1, 0, 0])
        query = models.RayQuery(grid=grid, mode=models.RayMode.SUM, channels=["mass"], bins=2, max_distance=8)
        reply = call("post_rays", body=query, x_client_name="generated")
        assert [result.sum_ for result in reply.results] == [[[7], [5]], [[0], [0]]]
        [nearest] = call("get_point", point="0,0,0", mode=models.PointMode.NEAREST).results
        assert nearest.hits[0].gap == 2

        [row] = calls["list_queries"].sync(client=client, client_query="generated").queries
        assert (row.id, row.options["bins"]) == (reply.query_id, 2)
        assert call("get_spheres").channels["mass"] == [1, 5]
        assert call("get_set", "absent").code == "not_found"


def test_openapi_typescript(daemon, tmp_path):
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    run(TOOLS / "openapi-typescript", SPEC, "--output", "api.d.ts", cwd=tmp_path)
    run(*TSC, shutil.copy(Path(__file__).with_name("generated_use.mts"), tmp_path), cwd=tmp_path)
    printed = run("node", "generated_use.mjs", daemon.url, cwd=tmp_path)
    assert json.loads(printed) == [["mass"], [4, 5], [5], [[12], [0]], "not_found"]
