"""Queries that keep the device busy, for tests of what happens meanwhile."""

import numpy as np

from support.client import SAFETENSORS, Client, pack
from support.daemon import wait_until
from support.raw import message

BINARY_BOTH_WAYS = {"Content-Type": SAFETENSORS, "Accept": SAFETENSORS}


def put_pile(api: Client, count: int) -> None:
    """The set `pile`, of identical spheres."""
    api.binary("PUT", "/v1/sets/pile?durable=false", spheres=np.tile(np.array([3, 0, 0, 1], "f4"), (count, 1)))


def rays_through_pile(count: int) -> bytes:
    """Every one of them hits every sphere."""
    return pack(origins=np.zeros((count, 3), "f4"), directions=np.tile(np.array([1, 0, 0], "f4"), (count, 1)))


def hog(ray_count: int = 1_000_000) -> bytes:
    """A whole request that stores no hits, so that only time limits it."""
    return message("POST", "/v1/sets/pile/rays?mode=sum", rays_through_pile(ray_count), BINARY_BOTH_WAYS)


def await_programs(api: Client) -> None:
    """Until the daemon has built those that it builds in the background."""
    wait_until(lambda: api.metrics()["raysphere_compiling"] == 0, "the usual programs to be built")


def await_metric(api: Client, name: str, value: float) -> None:
    wait_until(lambda: api.metrics().get(f"raysphere_{name}") == value, f"{name} to be {value}", timeout=120)
