"""The example in docs/scaling.md."""

import os
import subprocess
import sys

from support.daemon import ROOT
from support.docs import code_blocks


def test_the_example_runs(dask_client, daemon):
    (script,) = code_blocks("docs/scaling.md", "python", daemon)
    script = script.replace("tcp://scheduler:8786", dask_client.scheduler.address)
    script += "assert hits.counts.min() > 0 and not (hits.counts % 2).any(), hits.counts\n"
    script += "assert abs(image.sum() * view.pixel_area - 60_000) < 6, image.sum()"
    subprocess.run(
        [sys.executable, "-c", script], env={**os.environ, "PYTHONPATH": ROOT / "client/python/src"}, check=True
    )
