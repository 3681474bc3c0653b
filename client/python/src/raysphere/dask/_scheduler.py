"""What runs on the scheduler."""

import importlib
from collections.abc import Iterable

import dask.config
import distributed

from raysphere._errors import Error

_STEALING = "distributed.scheduler.work-stealing"


def forbid_stealing(prefixes: Iterable[str]) -> None:
    """Else an idle worker takes over a busy one's tasks, and with them a second shard that its GPU has no room for.

    Dask's only public way to pin a task, a strict restriction, would leave it waiting for ever if its worker died.
    """
    if not dask.config.get(_STEALING):
        return
    try:
        importlib.import_module("distributed.stealing").fast_tasks.update(prefixes)
    except (ImportError, AttributeError):
        raise Error(
            f"this version of distributed has no stealing.fast_tasks, which keeps shards on their workers:"
            f" start the scheduler with {_STEALING} set to false"
        ) from None


def enter(plugin: str, cluster: str, client: str, dask_scheduler: distributed.Scheduler) -> None:
    """Notes that a Cluster of a Dask client uses a plugin's daemons."""
    dask_scheduler.set_metadata([plugin, cluster], client)


def leave(plugin: str, cluster: str, dask_scheduler: distributed.Scheduler) -> bool:
    """Returns whether the daemons are now unused. A Cluster whose client has gone no longer counts."""
    users = dask_scheduler.get_metadata([plugin], {})
    others = {other: client for other, client in users.items() if other != cluster and client in dask_scheduler.clients}
    dask_scheduler.set_metadata([plugin], others)
    return not others
