"""Every result that is decided keeps its bits, from one change and one device to the next."""

import subprocess
import sys

from support.daemon import ROOT

# It changes only when the tour grows, or when the changelog says that results do.
TOTAL = "55009af8a8631d17"


def test_the_digest_is_as_it_was():
    digest = subprocess.check_output([sys.executable, ROOT / "tests/digest.py"], text=True)
    assert digest.splitlines()[-1] == f"{TOTAL} total", "compare the lines of tests/digest.py with an earlier commit's"
