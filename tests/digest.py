"""Prints a digest of the result bits for fixed scenes. Within a release, every device must print the same lines.

Sums are left out, since they agree only within their bound. tests/daemon/test_digest.py holds the total.
"""

import argparse
import contextlib
import hashlib

from support.client import SUMS, Client
from support.daemon import Daemon
from support.tour import tour


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", help="a running daemon, whose set `tour` is replaced; by default, a new one")
    url = parser.parse_args().url
    total = hashlib.sha256()
    with contextlib.ExitStack() as stack:
        api = Client(url) if url else stack.enter_context(Daemon()).api
        for label, tensors in tour(api, 5000, [3, 2000]):
            names = sorted(tensors.keys() - {"__metadata__", *SUMS})
            if bits := b"".join(tensors[name].tobytes() for name in names):
                total.update(bits)
                print(hashlib.sha256(bits).hexdigest()[:16], label)
    print(total.hexdigest()[:16], "total")


if __name__ == "__main__":
    main()
