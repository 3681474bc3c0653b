"""Fixtures for the Python client's tests."""

from dataclasses import replace
from functools import partial

import pytest

import raysphere
from support.daemon import SHARED_SETTINGS
from support.tables import load_by_daemon, load_by_python


@pytest.fixture
def read(tmp_path):
    """Writes text or bytes to a file, and reads its spheres."""

    def write_and_read(content, name="spheres", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return raysphere.read_spheres(path, **options)

    return write_and_read


@pytest.fixture
def by_daemon(api):
    return partial(load_by_daemon, api)


@pytest.fixture
def by_python(read):
    return partial(load_by_python, read)


@pytest.fixture(params=["by_daemon", "by_python"])
def load(request):
    """Each reader of text tables."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def library():
    """Points `raysphere.local` at the build's library and the shared caches."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SHARED_SETTINGS.items():
            patch.setenv(name, str(value))
        yield


@pytest.fixture(scope="session")
def local(library):
    with raysphere.local() as client:
        yield client


@pytest.fixture
def remote(daemon):
    with raysphere.Client(daemon.url) as client:
        yield client


@pytest.fixture(params=["remote", "local"])
def client(request):
    """A client on each transport. Others' sets and log rows may be in its engine."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def in_parts(client):
    """Gives a client of the same engine that sends so many probes at a time."""

    def limited(size):
        twin = object.__new__(type(client))
        splitter = replace(client._splitter, batch_size=size, bundled_size=size, made_size=size)
        vars(twin).update(vars(client), _splitter=splitter)
        return twin

    return limited
