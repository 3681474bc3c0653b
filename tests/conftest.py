"""Fixtures for every test: real daemons, a client, and seeded random numbers."""

import contextlib

import numpy as np
import pytest

pytest.register_assert_rewrite("support")

from support.daemon import Daemon  # noqa: E402 - after the line above, so that its assertions explain themselves


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=1, help="seed of the random scenes")


def pytest_report_header(config):
    return f"seed: {config.getoption('seed')}"


@pytest.fixture
def rng(request):
    return np.random.default_rng(request.config.getoption("seed"))


@pytest.fixture(scope="session")
def daemon():
    """One daemon with default options, shared by all tests. Others' sets and log rows may be in it."""
    with Daemon() as shared:
        yield shared


@pytest.fixture
def api(daemon):
    return daemon.api


@pytest.fixture
def start_daemon():
    """Takes the arguments of Daemon, and starts one that lasts until the test ends."""
    with contextlib.ExitStack() as stack:
        yield lambda *options, **settings: stack.enter_context(Daemon(*options, **settings))
