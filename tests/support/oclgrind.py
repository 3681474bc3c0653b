"""Runs a program on Oclgrind, a simulated OpenCL device that finds races and bad memory accesses."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def oclgrind(folder: Path) -> Iterator[list[str]]:
    """Gives the start of a command, and afterwards fails on any finding, which Oclgrind's exit status does not show."""
    log = folder / "oclgrind.log"
    yield [
        "oclgrind",
        "--data-races",
        "--check-api",
        "--global-mem-size",
        str(2**28),
        "--max-errors",
        "10",
        "--log",
        str(log),
    ]
    findings = log.read_text()
    assert not findings, findings
