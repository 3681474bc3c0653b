"""Fixtures for the cluster tests: three Dask worker processes on loopback, each with its daemon."""

import os
from unittest import mock

import dask
import distributed
import pytest

import raysphere.dask
from support.daemon import BINARY, environment


@pytest.fixture(scope="session")
def dask_client(tmp_path_factory):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path_factory.mktemp("dask"))}
    with (
        mock.patch.dict(
            os.environ, environment({"PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"}), clear=True
        ),
        # Else LocalCluster gives up on a worker that two tests kill in a row.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(
            n_workers=3, threads_per_worker=1, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **settings
        ) as workers,
        distributed.Client(workers) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def cluster(dask_client):
    with raysphere.dask.Cluster(dask_client, command=str(BINARY), batch_size=500) as daemons:
        yield daemons


@pytest.fixture
def single(daemon):
    """The one daemon that the cluster must agree with."""
    with raysphere.Client(daemon.url) as client:
        yield client
