"""The example in docs/scaling.md."""

import os
import subprocess
import sys

from support.daemon import BINARY, ROOT
from support.docs import code_blocks


def test_the_example_runs(dask_client, daemon):
    (script,) = code_blocks("docs/scaling.md", "python", daemon)
    script = script.replace("tcp://scheduler:8786", dask_client.scheduler.address)
    script = script.replace("Cluster(workers)", f"Cluster(workers, command={str(BINARY)!r})")
    script += "assert hits.counts.min() > 0 and not (hits.counts % 2).any(), hits.counts"
    subprocess.run(
        [sys.executable, "-c", script], env={**os.environ, "PYTHONPATH": ROOT / "client/python/src"}, check=True
    )
