"""Every result that is decided keeps its bits, from one change and one device to the next."""

import os
import subprocess
import sys

from support.daemon import BINARY, BUILD, ROOT

# It changes only when the tour grows, or when the changelog says that results do.
TOTAL = "55009af8a8631d17"


def test_the_digest_is_as_it_was():
    """`make test-setup` has usually made it already."""
    written, script = BUILD / "digest.txt", ROOT / "tests/digest.py"
    sources = [BINARY, script, ROOT / "tests/support/tour.py"]
    is_current = written.exists() and all(written.stat().st_mtime > path.stat().st_mtime for path in sources)
    if is_current and not os.environ.keys() & {"TEST_BINARY", "RAYSPHERE_DEVICE"}:
        digest = written.read_text()
    else:
        digest = subprocess.check_output([sys.executable, script], text=True)
    assert digest.splitlines()[-1] == f"{TOTAL} total", "compare the lines of tests/digest.py with an earlier commit's"
