"""Fixtures for the Python client's tests."""

import pytest

import raysphere


@pytest.fixture
def read(tmp_path):
    """Writes text or bytes to a file, and reads its spheres."""

    def write_and_read(content, name="spheres", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return raysphere.read_spheres(path, **options)

    return write_and_read


@pytest.fixture
def client(daemon):
    with raysphere.Client(daemon.url) as connected:
        yield connected
